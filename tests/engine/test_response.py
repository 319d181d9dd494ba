import time
from datetime import UTC, datetime

import pytest

from newscrawl.demo.outlet import Writer
from newscrawl.engine.response import CONVINCING, SPOT_CHECK, ExtractorChild, PageClassifier
from newscrawl.extraction.page_source import PageSource
from newscrawl.records import Kind, PageType, Request
from newscrawl.sites.site import Site
from tests.support import scripted

SITE = Site("harbour", ("https://harbour.example/",))
URL = "https://harbour.example/news/ferry-fares-rise-again-this-winter"
PROSE = "".join(f"<p>{text}</p>" for text in Writer("en", 1).paragraphs(5))
STORY = scripted.story(1)
STANDING_PAGE = scripted.page("Privacy policy", f"<h1>Privacy policy</h1>{PROSE}")
LINKS_ONLY = scripted.hub(f"/news/{number}.html" for number in range(20))


async def look(judge, reply, url=URL, kind=Kind.ARTICLE, closely=False, **known):
    request = Request(1, url, SITE.name, kind, url, **{"any_age": True} | known)
    return await judge.look(request, PageSource(reply.body), SITE, time.time(), closely=closely)


async def is_story(*arguments, **options):
    return (await look(*arguments, **options)).type is PageType.STORY


@pytest.fixture
async def examiner():
    examiner = ExtractorChild(timeout=60)
    yield examiner
    examiner.close()


@pytest.fixture
async def convinced(examiner):
    judge = PageClassifier(examiner)
    for _ in range(CONVINCING):
        assert await is_story(judge, STORY)
    return judge


async def test_a_doubtful_page_of_a_new_shape_is_examined(convinced):
    assert not await is_story(convinced, STANDING_PAGE, "https://harbour.example/x/81")


async def test_a_proven_shape_is_believed_until_a_spot_check_fails(convinced):
    verdicts = [await is_story(convinced, STANDING_PAGE) for _ in range(2 * SPOT_CHECK)]
    believed = SPOT_CHECK - CONVINCING
    assert verdicts == [True] * believed + [False] * (len(verdicts) - believed)


@pytest.mark.parametrize("doubt", ["closely", "doubted"])
async def test_a_page_in_doubt_is_never_believed(convinced, doubt):
    assert not await is_story(convinced, STANDING_PAGE, **{doubt: True})


async def test_a_page_without_prose_is_never_believed(convinced):
    assert not await is_story(convinced, scripted.page("Ferries", "<h1>Ferries</h1>"))


async def test_the_date_is_still_sought_where_only_the_page_can_give_it(convinced):
    title = scripted.headline(1)
    old = scripted.page(title, f"<h1>{title}</h1>{PROSE}<p>Published 3 March 2019</p>")
    assert (await look(convinced, old)).published is None
    seen = await look(convinced, old, any_age=False)
    assert datetime.fromtimestamp(seen.published, UTC).year == 2019


async def test_a_story_is_found_under_a_section_s_address(examiner):
    url = "https://harbour.example/ferry/"
    assert await is_story(PageClassifier(examiner), STORY, url, Kind.HUB)
    assert not await is_story(PageClassifier(examiner), LINKS_ONLY, url, Kind.HUB)


async def convinced_of(examiner, folder, page=STORY):
    judge = PageClassifier(examiner)
    for number in range(CONVINCING):
        assert await is_story(judge, page, f"https://harbour.example/{folder}/{4800 + number}/a")
    return judge, f"https://harbour.example/{folder}/4821/a"


@pytest.mark.parametrize(
    ("folder", "dated", "day"),
    [("2019/03/17", True, 18), ("2019/03/17", False, 20), ("2019/03", True, 20)],
)
async def test_a_proven_shape_is_dated_by_a_believed_day_in_its_address(
    examiner, folder, dated, day
):
    judge, url = await convinced_of(examiner, folder)
    page = scripted.story(1, when=datetime(2019, 3, 20, 9, tzinfo=UTC))
    seen = await look(judge, page, url, dated=dated)
    assert datetime.fromtimestamp(seen.published, UTC).day == day


async def test_a_dated_address_does_not_make_a_story_of_a_script_shell(examiner):
    judge, url = await convinced_of(examiner, "2019/03/17")
    shell = scripted.page("Harbour", '<div id="app"></div><script></script>')
    seen = await look(judge, shell, url, dated=True)
    assert (seen.type, seen.script_shell) == (PageType.EMPTY, True)


async def test_a_frame_is_not_believed_for_the_paragraphs_in_its_footer(examiner):
    footer = "<footer>" + '<p><a href="/about">About the Courier</a></p>' * 6 + "</footer>"
    judge, url = await convinced_of(examiner, "2019/03/17", scripted.story(1, more=footer))
    frame = scripted.page("Harbour Courier", f"<main></main>{footer}")
    assert (await look(judge, frame, url, dated=True)).type is PageType.EMPTY


async def test_one_story_under_many_dated_addresses_gets_its_fingerprint(examiner):
    judge, url = await convinced_of(examiner, "2019/03/17")
    _, second, third = [(await look(judge, STORY, url + e, dated=True)).fingerprint for e in "bcd"]
    assert second == third != (await look(judge, scripted.story(2), url, dated=True)).fingerprint


async def test_a_page_that_outlasts_the_timeout_costs_only_its_own_answer(examiner):
    examiner._timeout = 1e-6
    assert await examiner.examine(STORY.body * 200, URL, None, None) is None
    examiner._timeout = 60
    assert (await examiner.examine(STANDING_PAGE.body, URL, None, None)).type is PageType.OTHER
