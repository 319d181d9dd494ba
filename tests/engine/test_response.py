import time
from datetime import UTC, datetime

import pytest

from newscrawl.demo.outlet import Writer
from newscrawl.engine.extractor_child import ExtractorChild
from newscrawl.engine.response import PROVEN_AFTER, SPOT_CHECK, PageClassifier
from newscrawl.extraction.page_source import PageSource
from newscrawl.records import Kind, PageType, Request
from newscrawl.sites.site import Site
from tests.support import scripted

SITE = Site("harbour", ("https://harbour.example/",))
URL = "https://harbour.example/news/ferry-fares-rise-again-this-winter"
PROSE = "".join(f"<p>{text}</p>" for text in Writer("en", 1).paragraphs(5))
STORY = scripted.story(1)
STATIC_PAGE = scripted.page("Privacy policy", f"<h1>Privacy policy</h1>{PROSE}")
LINKS_ONLY = scripted.hub(f"/news/{number}.html" for number in range(20))


async def classify(classifier, reply, url=URL, kind=Kind.ARTICLE, in_doubt=False, **known):
    request = Request(1, url, SITE.name, kind, url, **{"any_age": True} | known)
    return await classifier.classify(
        request, PageSource(reply.body), SITE, time.time(), in_doubt=in_doubt
    )


async def is_story(*arguments, **options):
    return (await classify(*arguments, **options)).type is PageType.STORY


@pytest.fixture
async def extractor():
    extractor = ExtractorChild(timeout=60)
    yield extractor
    extractor.close()


@pytest.fixture
async def trusting(extractor):
    classifier = PageClassifier(extractor)
    for _ in range(PROVEN_AFTER):
        assert await is_story(classifier, STORY)
    return classifier


async def test_a_doubtful_page_of_a_new_pattern_goes_to_the_extractor(trusting):
    assert not await is_story(trusting, STATIC_PAGE, "https://harbour.example/x/81")


async def test_a_proven_pattern_is_trusted_until_a_spot_check_fails(trusting):
    verdicts = [await is_story(trusting, STATIC_PAGE) for _ in range(2 * SPOT_CHECK)]
    trusted = SPOT_CHECK - PROVEN_AFTER
    assert verdicts == [True] * trusted + [False] * (len(verdicts) - trusted)


@pytest.mark.parametrize("doubt", ["in_doubt", "doubted"])
async def test_a_page_in_doubt_is_never_trusted(trusting, doubt):
    assert not await is_story(trusting, STATIC_PAGE, **{doubt: True})


async def test_a_page_without_prose_is_never_trusted(trusting):
    assert not await is_story(trusting, scripted.page("Ferries", "<h1>Ferries</h1>"))


async def test_the_date_is_still_sought_where_only_the_page_can_give_it(trusting):
    title = scripted.headline(1)
    old = scripted.page(title, f"<h1>{title}</h1>{PROSE}<p>Published 3 March 2019</p>")
    assert (await classify(trusting, old)).published is None
    seen = await classify(trusting, old, any_age=False)
    assert datetime.fromtimestamp(seen.published, UTC).year == 2019


async def test_a_story_is_found_under_a_section_s_address(extractor):
    url = "https://harbour.example/ferry/"
    assert await is_story(PageClassifier(extractor), STORY, url, Kind.HUB)
    assert not await is_story(PageClassifier(extractor), LINKS_ONLY, url, Kind.HUB)


async def trusting_in(extractor, folder, page=STORY):
    classifier = PageClassifier(extractor)
    for number in range(PROVEN_AFTER):
        assert await is_story(
            classifier, page, f"https://harbour.example/{folder}/{4800 + number}/a"
        )
    return classifier, f"https://harbour.example/{folder}/4821/a"


@pytest.mark.parametrize(
    ("folder", "dated", "day"),
    [("2019/03/17", True, 18), ("2019/03/17", False, 20), ("2019/03", True, 20)],
)
async def test_a_proven_pattern_is_dated_by_a_trusted_day_in_its_address(
    extractor, folder, dated, day
):
    classifier, url = await trusting_in(extractor, folder)
    page = scripted.story(1, when=datetime(2019, 3, 20, 9, tzinfo=UTC))
    seen = await classify(classifier, page, url, dated=dated)
    assert datetime.fromtimestamp(seen.published, UTC).day == day


@pytest.mark.parametrize(("any_age", "is_read"), [(True, False), (False, True)])
async def test_a_proven_pattern_is_dated_by_its_metadata_unread(extractor, any_age, is_read):
    """An old page is read all the same where its age would keep its links from being followed."""
    classifier, url = await trusting_in(extractor, "news")
    when = datetime(2019, 3, 20, 9, tzinfo=UTC)
    seen = await classify(classifier, scripted.story(1, when=when), url, any_age=any_age)
    assert 0 <= seen.published - when.timestamp() <= 60
    assert bool(seen.fingerprint) == is_read


@pytest.mark.parametrize("kind", ["CollectionPage", "Article"])
async def test_a_topics_dated_page_is_no_story_for_an_address_like_a_storys(extractor, kind):
    classifier, url = await trusting_in(extractor, "news")
    data = f'{{"@type": "{kind}", "datePublished": "2019-03-01T10:00:00+00:00"}}'
    teasers = "".join(
        f'<div><h2><a href="/news/{5000 + n}/a">{scripted.headline(n)}</a></h2>'
        f"<p>A short teaser of story {n} stands here, and it ends soon after it began.</p></div>"
        for n in range(20)
    )
    title = "Election results and coverage"
    head = f'<script type="application/ld+json">{data}</script>'
    page = scripted.page(title, f"<h1>{title}</h1>{teasers}", head)
    assert (await classify(classifier, page, url, any_age=False)).type is PageType.LISTING


async def test_metadata_that_has_proved_too_early_dates_no_page(extractor):
    def with_teaser(day):
        title, teased = scripted.headline(1), '<meta itemprop="datePublished" content="2019-03-20">'
        teasers = "".join(f'<h3><a href="/{n}">{scripted.headline(n)}</a></h3>' for n in range(3))
        head = f'<meta name="dcterms.issued" content="{day}"><meta name="pubdate" content="{day}">'
        dateline = f'<p class="byline">Published <time datetime="{day}">{day}</time></p>'
        story = f"<article><h1>{title}</h1>{dateline}{teasers}{PROSE}</article>"
        return scripted.page(title, f"{story}<aside>{teased}</aside>", head)

    classifier, url = await trusting_in(extractor, "news", with_teaser("2024-05-03"))
    seen = await classify(classifier, with_teaser("2024-06-03"), url, any_age=False)
    assert seen.published >= datetime(2024, 6, 3, tzinfo=UTC).timestamp()


async def test_a_dated_address_does_not_make_a_story_of_a_script_shell(extractor):
    classifier, url = await trusting_in(extractor, "2019/03/17")
    shell = scripted.page("Harbour", '<div id="app"></div><script></script>')
    seen = await classify(classifier, shell, url, dated=True)
    assert (seen.type, seen.script_shell) == (PageType.EMPTY, True)


async def test_a_frame_is_not_trusted_for_the_paragraphs_in_its_footer(extractor):
    footer = "<footer>" + '<p><a href="/about">About the Courier</a></p>' * 6 + "</footer>"
    classifier, url = await trusting_in(extractor, "2019/03/17", scripted.story(1, more=footer))
    frame = scripted.page("Harbour Courier", f"<main></main>{footer}")
    assert (await classify(classifier, frame, url, dated=True)).type is PageType.EMPTY


async def test_one_story_under_many_dated_addresses_gets_its_fingerprint(extractor):
    classifier, url = await trusting_in(extractor, "2019/03/17")
    _, second, third = [
        (await classify(classifier, STORY, url + e, dated=True)).fingerprint for e in "bcd"
    ]
    assert (
        second
        == third
        != (await classify(classifier, scripted.story(2), url, dated=True)).fingerprint
    )


async def test_a_page_that_outlasts_the_timeout_costs_only_its_own_answer(extractor):
    extractor._timeout = 1e-6
    assert await extractor.summarise(STORY.body * 200, URL, None, None) is None
    extractor._timeout = 60
    assert (await extractor.summarise(STATIC_PAGE.body, URL, None, None)).type is PageType.OTHER


async def test_a_child_that_died_is_replaced_for_the_same_page(extractor):
    first = await extractor.summarise(STORY.body, URL, None, None)
    extractor._child.kill()
    assert await extractor.summarise(STORY.body, URL, None, None) == first
    assert first.type is PageType.STORY
