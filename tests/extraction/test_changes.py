"""What a second download means for a story."""

from dataclasses import replace

import pytest

from newscrawl.extraction.article import extract_story
from newscrawl.extraction.changes import Change, compare, compare_articles
from newscrawl.records import Page

URL = "https://harbour.example/news/ferry-returns-after-repairs"
TITLE = "Island ferry returns to the harbour after repairs"
TEXT = [
    "The island ferry returned to the harbour on Friday after six weeks of repairs to its engine.",
    "About 240 passengers made the first crossing, which left the northern quay at dawn in fog.",
    "The council paid for the repairs from its reserves, and expects the insurer to refund half.",
    "Islanders had relied on a chartered launch, which could carry neither cars nor livestock.",
    "The captain said that the engine now runs more quietly than at any time since its launch.",
    "A second ferry has been ordered, but the shipyard will not deliver it before next winter.",
    "Fares stay as they are until the council reviews the timetable at its meeting in autumn.",
]
OTHER_TEXT = [
    "Teachers at three schools walked out on Monday in a dispute over pay and the size of classes.",
    "Their union said that talks had broken down late on Sunday, and that more strikes may follow.",
    "Parents were told to keep younger children at home, although examinations will go ahead.",
    "The ministry called the schools strike needless, and said that its offer to teachers stands.",
    "Both sides have agreed to meet a mediator on Thursday, at a hotel outside the capital.",
]
TEASERS = [
    "Wolves have been seen in the eastern forest for the first time in a century, rangers say.",
    "A baker who began with one oven now sends her bread to forty shops across the province.",
]


def page(
    text=TEXT,
    *,
    title=TITLE,
    time="2024-05-03T09:15:00+01:00",
    author="Mara Quill",
    top="",
    inset="",
    foot="",
    box="entry-content",
    fetched="2024-05-03T12:00:00+00:00",
):
    paragraphs = [f"<p>{one}</p>" for one in text]
    paragraphs.insert(2, inset)
    dated = f'<meta property="article:published_time" content="{time}">' if time else ""
    byline = f'<p class="byline">By <a rel="author" href="/by/m">{author}</a></p>' if author else ""
    html = f"""<html lang="en"><head><title>{title} | Harbour Post</title>{dated}</head><body>
    <nav><a href="/">Home</a><a href="/news">News</a><a href="/sport">Sport</a></nav>
    <article class="in-{box}"><h1>{title}</h1>{byline}{top}
    <div class="{box}">{"".join(paragraphs)}</div></article>{foot}</body></html>"""
    return Page(
        url=URL,
        final_url=URL,
        site="harbour.example",
        status=200,
        headers={"content-type": "text/html; charset=utf-8"},
        fetched=fetched,
        content=html.encode(),
        story_url=URL,
    )


def change(old, new):
    return compare([old], [replace(new, fetched="2024-05-04T12:00:00+00:00")], None).change


def notice(text, title="Harbour Post"):
    return page([text], title=title, time="", author="")


def edited(old, new):
    return [one.replace(old, new) for one in TEXT]


@pytest.mark.parametrize(
    "markup",
    [
        "<div><h4><a href='/n/{n}'>Story number {n} of the day is here</a></h4><p>{text}</p></div>",
        "<h3><a href='/n/{n}'>Story number {n} of the day is here</a></h3><p>{text}</p>",
        "<p>{text} <a href='https://shop.example/{n}'>Order now</a></p>",
        "<div><small>Advertisement</small><p>{text}</p></div>",
        "<p>Read also: {text}</p>",
        "<p>{n} people are reading this</p>",
        "<p>Updated {n} hours ago</p>",
        "<p>Boats may moor at the quay again from Monday. <span>{n} shares</span></p>",
        "<section id='comments'><p>{text}</p></section>",
    ],
)
def test_what_rotates_within_the_story_is_no_revision(markup):
    old, new = (page(inset=markup.format(n=n + 2, text=text)) for n, text in enumerate(TEASERS))
    assert change(old, new) is Change.SAME


@pytest.mark.parametrize(
    "new",
    [
        page(box="post-body", author=""),
        page(time="2024-05-03"),
        page(time="2024-05-03T08:15:27Z"),
        page([" ".join(TEXT[:2]), *TEXT[2:]]),
        page(TEXT[:-1], foot=f"<footer>{TEXT[-1]}</footer>"),
    ],
)
def test_the_same_story_in_another_form_is_no_revision(new):
    assert change(page(), new) is change(new, page()) is Change.SAME


def test_a_relative_time_is_no_new_time_of_publication():
    dated = page(time="", top="<p class='date'>3 hours ago</p>")
    assert extract_story([dated], None).article.published_from == "relative"
    assert change(dated, dated) is Change.SAME


@pytest.mark.parametrize(
    "new",
    [
        page(edited("240", "2.40")),
        page(edited("Friday", "Thursday")),
        page(edited("will not", "will")),
        page([*TEXT, "Correction: We misspelled a name."]),
        page([*TEXT, "The mayor declined to say anything when she was reached by telephone."]),
        page(top="<div class='note'>Retraction: This article has been retracted.</div>"),
        page(TEXT[:2] + TEXT[4:]),
        page(TEXT[:-2]),
        page(title="Island ferry returns to the harbour"),
        page(author="Ivo Brandt"),
        page(time="2024-05-03T11:40:00+01:00"),
        page(OTHER_TEXT, title="Teachers strike at three schools"),
    ],
)
def test_a_change_to_the_story_is_a_revision(new):
    assert change(page(), new) is Change.REVISED


@pytest.mark.parametrize("said", ["had <b>{} views</b> by noon", "was made {} years ago"])
def test_a_figure_in_a_sentence_is_no_counter(said):
    old, new = (page([*TEXT, f"A film of the ferry {said.format(n)}."]) for n in (3, 4))
    assert change(old, new) is Change.REVISED


@pytest.mark.parametrize(
    "new",
    [
        page(TEXT[:1]),
        page(TEXT[:4]),
        page([*TEXT[:5], "Subscribe to continue reading."]),
        page([*TEXT[:5], TEXT[5][:40] + "…"]),
        page([]),
        page([], inset="<form class='post-password-form'><input type='password'></form>"),
        replace(page(), content=page().content.partition(b"Fares")[0]),
        notice("This site is down for maintenance. Please try again later."),
        notice("This page has been removed temporarily, for maintenance."),
        notice("This content is no longer available in your region."),
        notice("The page may have been removed.", "Page not found"),
        notice("Sign in or subscribe to read all our reports on any device.", "Members only"),
    ],
)
def test_less_than_the_story_does_not_replace_it(new):
    assert change(page(), new) is Change.LESS


@pytest.mark.parametrize(
    "text",
    [
        "Content removed",
        "This article has been withdrawn because it did not meet our standards.",
        "Dieser Artikel wurde aus rechtlichen Gründen entfernt.",
        "Cet article a été retiré.",
        "Esta noticia ha sido eliminada.",
        "Материал удалён по требованию суда.",
        "该文章已被删除。",
        "この記事は削除されました。",
    ],
)
def test_a_notice_in_the_place_of_the_text_is_a_removal(text):
    assert change(page(), notice(text)) is change(page(), page([text])) is Change.REMOVED


def test_the_next_briefing_at_an_address_is_another_story():
    old = page(title="Morning briefing")
    new = page(OTHER_TEXT, title="Morning briefing", time="2024-05-04T06:00:00+01:00")
    assert change(old, new) is Change.OTHER


def test_a_whole_story_replaces_its_teaser():
    assert change(page([TEXT[0], "Subscribe to continue reading."]), page()) is Change.REVISED


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (page(), Change.SAME),
        (page(edited("240", "250")), Change.REVISED),
        (page(TEXT[:1]), Change.LESS),
        (notice("This article has been removed."), Change.REMOVED),
    ],
)
def test_an_article_stands_in_for_purged_pages(new, expected):
    old = extract_story([page()], None).article
    found, reading = compare(old, [new], None)
    assert found is compare_articles(old, reading.article) is expected


def test_what_an_earlier_extractor_left_out_is_no_revision():
    old = replace(extract_story([page(TEXT[:-1])], None).article, extractor="1")
    assert compare(old, [page()], None).change is Change.SAME


def test_an_edit_below_an_empty_advert_is_a_revision():
    slot = "<div class='slot'><span>Advertisement</span></div>"
    assert change(page(inset=slot), page(edited("half", "all"), inset=slot)) is Change.REVISED
