"""Whether two articles are one story, in both directions, on seeded text."""

from dataclasses import asdict
from random import Random

import pytest

from newscrawl.demo.outlet import Writer
from newscrawl.extraction.same_story import Copy, are_one_story, is_teaser_of
from newscrawl.records import Article
from newscrawl.store.values import EVIDENCE

SITE = "https://harbour.example"
NINE, NEXT_DAY = "2024-05-03T09:15:00+01:00", "2024-05-04T09:15:00+01:00"
SEEDS = range(40)
LANGUAGES = pytest.mark.parametrize("language", ["en", "de", "zh", "ja"])
PLUG = (
    "This article is for subscribers. Take out a subscription today to read on, and get every "
    "report, column and puzzle on all of your devices. You can cancel whenever you like, and "
    "the first month is on us. If you are a subscriber already, sign in with your password."
)


def copy(path, title, paragraphs, published=NINE, **fields):
    evidence = {name: fields.pop(name) for name in EVIDENCE if name in fields}
    url, body = SITE + path if path[0] == "/" else path, "\n\n".join(paragraphs)
    article = Article(url=url, title=title, body=body, published=published, **fields)
    return Copy(asdict(article) | evidence)


def one(first, second, same_harvest=False, recurring=False):
    ways = ((first, second), (second, first))
    [verdict] = {are_one_story(*w, same_harvest=same_harvest, recurring=recurring) for w in ways}
    return verdict


def story(language, seed, length=6):
    writer = Writer(language, seed)
    if length:
        return writer.write("title"), list(writer.paragraphs(length))
    return writer.write("title"), [writer.write("sentence"), writer.write("sentence")]


def reworded(paragraphs, seed, language):
    """One of the paragraphs gains a word."""
    chance, edited = Random(seed), list(paragraphs)
    place = chance.randrange(len(edited))
    text = edited[place]
    if language in ("zh", "ja"):
        at = chance.choice([at for at, letter in enumerate(text) if not letter.isdigit()])
        edited[place] = f"{text[:at]}最新{text[at:]}"
    else:
        words = text.split()
        words.insert(chance.randrange(len(words)), "reportedly")
        edited[place] = " ".join(words)
    return edited


MOVES = {
    "slug": ("/news/ferry-fares-rise/", "/news/ferry-fares-go-up/"),
    "slug beside an id": ("/news/ferry-fares-48211.html", "/news/dearer-boats-48211.html"),
    "section": ("/local/ferry-fares-rise/", "/business/ferry-fares-rise/"),
    "scheme": ("/?p=12", "/2024/05/03/ferry-fares-rise/"),
    "domain": ("/news/ferry-fares-rise/", "https://courier.example/news/ferry-fares-rise/"),
}


@LANGUAGES
@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("length", [0, 6], ids=["brief", "story"])
def test_a_moved_story_is_one_story_though_it_was_edited(language, move, length):
    old, new = MOVES[move]
    for seed in SEEDS:
        title, text = story(language, seed, length)
        before, edited = copy(old, title, text), reworded(text, seed, language)
        assert one(before, copy(new, title, text)), seed
        assert one(before, copy(new, title, edited)), seed
        assert one(before, copy(new, f"{title} (更新)", edited)), seed
        if length:
            added = [*text, *story(language, -seed, 1)[1]]
            assert one(before, copy(new, title, added)), seed
            assert one(before, copy(new, title, text[:2] + text[3:])), seed


@LANGUAGES
@pytest.mark.parametrize("length", [0, 6], ids=["brief", "story"])
def test_a_story_with_a_new_date_is_one_story(language, length):
    for seed in SEEDS:
        title, text = story(language, seed, length)
        before = copy("/2024/05/03/ferry/", title, text)
        edited = reworded(text, seed, language) if length else text
        for path in ("/2024/05/03/ferry/", "/2024/05/04/ferry/"):
            assert one(before, copy(path, title, edited, NEXT_DAY)), seed


@LANGUAGES
@pytest.mark.parametrize("published", [NINE, NEXT_DAY, "2024-05-03", None])
def test_different_stories_in_one_style_stay_apart(language, published):
    for seed in SEEDS:
        for length in (0, 6):
            title, text = story(language, seed, length)
            other_title, other_text = story(language, f"other {seed}", length)
            first = copy("/news/ferry-fares-rise/", title, text, published and NINE)
            for headline in (title, other_title):
                second = copy("/news/bridge-is-shut/", headline, other_text, published)
                assert not one(first, second), seed


REPORTS = {
    "weather": "Highs of {0} degrees and lows of {1} are expected along the coast, with winds of "
    "{2} knots off the harbour. High water is at {3} minutes past the hour.",
    "lottery": "The winning numbers are {0}, {1}, {2} and {3}. Check your ticket with care.",
    "market": "The index closed at {0} points, on a turnover of {1} million. Of its shares {2} "
    "rose, and the others fell.",
    "天气": "今天白天最高气温{0}度，夜间最低气温{1}度，沿海风力{2}级，请市民注意添加衣物。",
}


@pytest.mark.parametrize("name", REPORTS)
@pytest.mark.parametrize("notice", [[], [PLUG], [PLUG, *story("en", 0)[1]]], ids=len)
def test_reports_from_one_template_stay_apart(name, notice):
    for seed in SEEDS:
        figures = Random(seed).sample(range(100, 999), 8)
        monday, tuesday = ([REPORTS[name].format(*figures[n:]), *notice] for n in (0, 4))
        for old, new in [
            ("/report/", "/report/"),
            ("/2024/05/03/report/", "/2024/05/04/report/"),
            ("/report/", "/report-2/"),
            ("/news/48211.html", "/news/48212.html"),
        ]:
            for dates in [(NINE, NEXT_DAY), ("2024-05-03", "2024-05-04"), (None, None)]:
                assert not one(
                    copy(old, name, monday, dates[0]), copy(new, name, tuesday, dates[1])
                )
        assert not one(copy("/ashby/report/", name, monday), copy("/colby/report/", name, tuesday))


def test_notices_that_differ_in_a_name_stay_apart():
    text = "The school in {} stays shut on Friday, as the heating has failed again. " + PLUG
    first, second = (
        copy(f"/school-shut-in-{town}/", f"School shut in {town}", [text.format(town)])
        for town in ("Ashby", "Colby")
    )
    assert not one(first, second)


def test_a_daily_notice_stays_apart_though_its_text_is_the_same():
    text = ["All ferries are running to the timetable today, and no delays are expected."]
    first = copy("/2024/05/03/ferries/", "Ferries today", text)
    second = copy("/2024/05/04/ferries/", "Ferries today", text, NEXT_DAY)
    assert not one(first, second, same_harvest=True)
    assert not one(first, second, recurring=True)


@LANGUAGES
@pytest.mark.parametrize("dates", [(NINE, NEXT_DAY), ("2024-05-03", "2024-05-03")])
def test_a_follow_up_that_repeats_the_background_stays_apart(language, dates):
    for seed in SEEDS:
        title, text = story(language, seed)
        new_title, lead = story(language, f"next {seed}", 1)
        first = copy("/ferry-fares-rise/", title, text, dates[0])
        assert not one(first, copy("/fares-again/", new_title, lead + text[1:], dates[1])), seed


@pytest.mark.parametrize("paywalled", [False, True])
@pytest.mark.parametrize("with_lead", [False, True])
def test_teasers_that_share_a_plug_stay_apart(paywalled, with_lead):
    first, second = (
        copy(f"/{title.replace(' ', '-')}/", title, [lead * with_lead, PLUG], paywalled=paywalled)
        for title, lead in [
            ("Ferry fares rise", "A crossing costs more from June."),
            ("Library to close", "Readers lose their only branch."),
        ]
    )
    assert not one(first, second)


def test_a_translation_stays_apart_whatever_its_page_claims():
    claims = {"canonical": f"{SITE}/ferry-4826.html", "shortlink": f"{SITE}/?p=4826"}
    english = copy("/ferry-4826.html", "Brexit", story("en", 1)[1], language="en", **claims)
    german = copy("/de/ferry-4826.html", "Brexit", story("de", 1)[1], language="de", **claims)
    assert not one(english, german)


def test_a_reprint_weeks_later_stays_apart():
    title, text = story("en", 1)
    again = copy("/from-the-archive/", "From the archive", text, "2024-06-01T09:15:00+01:00")
    assert not one(copy("/ferry-fares-rise/", title, text), again)


@pytest.mark.parametrize(
    "edition", ["/ferry/amp/", "/amp/ferry/", "/ferry/?print=1", "/ferry/comment-page-1/"]
)
def test_an_edition_is_the_story_though_it_adds_text_and_lacks_the_date(edition):
    title, text = story("en", 1, 0)
    printed = copy(edition, f"Print: {title}", [*text, PLUG], None)
    assert one(copy("/ferry/", title, text), printed, same_harvest=True)


def test_a_post_id_or_a_redirect_outlasts_a_rewrite():
    old, new = story("en", 1), story("en", 2)
    link = {"shortlink": f"{SITE}/?p=12"}
    assert one(copy("/ferry/", *old, **link), copy("/boats/", *new, **link))
    assert one(copy("/ferry/", *old), copy("/boats/", *new, requested=[f"{SITE}/ferry/"]))
    successor = copy("/boats/", *new, NEXT_DAY, requested=[f"{SITE}/ferry/"])
    assert not one(copy("/ferry/", *old), successor)


def test_a_rewritten_page_is_another_story_once_its_feed_gives_a_later_date():
    old, new = story("en", 1), story("en", 2)
    assert one(copy("/today/", *old), copy("/today/", *new, listed=NINE))
    assert not one(copy("/today/", *old), copy("/today/", *new, listed=NEXT_DAY))


def test_a_teaser_is_told_from_an_edit():
    title, text = story("en", 1)
    whole = copy("/ferry/", title, text)
    assert is_teaser_of(copy("/ferry/", title, [text[0], PLUG]), whole)
    assert is_teaser_of(copy("/ferry/", title, text[:5], paywalled=True), whole)
    assert not is_teaser_of(copy("/ferry/", title, text[:5]), whole)
    assert not is_teaser_of(whole, copy("/ferry/", title, text[:1]))


@pytest.mark.parametrize("seed", SEEDS)
def test_texts_from_one_template_are_two_stories_even_in_one_minute(seed):
    random, nouns = Random(seed), PLUG.replace(".", "").replace(",", "").split()
    template = "The {} said on Friday that the {} and the {} would discuss the {} with the {}."
    first, second = (
        copy(path, title, [template.format(*random.sample(nouns, 5)) for _ in range(15)])
        for path, title in (("/ferry-fares-rise", "Ferry fares rise"), ("/new-light", "New light"))
    )
    assert not one(first, second)
