import time
from datetime import UTC, datetime

import pytest

from newscrawl.demo.writing import Writer
from newscrawl.engine.judging import CONVINCING, SPOT_CHECK, Judge
from newscrawl.extraction.page_source import PageSource
from newscrawl.records import Kind, Request
from newscrawl.scope.site import Site
from tests.support import scripted

SITE = Site("harbour", ("https://harbour.example/",))
URL = "https://harbour.example/news/ferry-fares-rise-again-this-winter"
PROSE = "".join(f"<p>{text}</p>" for text in Writer("en", 1).paragraphs(5))
STORY = scripted.story(1)
STANDING_PAGE = scripted.page("Privacy policy", f"<h1>Privacy policy</h1>{PROSE}")
LINKS_ONLY = scripted.hub(f"/news/{number}.html" for number in range(20))


def look(judge, reply, url=URL, kind=Kind.ARTICLE, continues=False, any_age=True):
    request = Request(1, url, SITE.name, kind, url, any_age=any_age)
    return judge.look(request, PageSource(reply.body), SITE, time.time(), continues)


@pytest.fixture
def convinced():
    judge = Judge()
    assert all(look(judge, STORY).story for _ in range(CONVINCING))
    return judge


def test_a_doubtful_page_of_a_new_shape_is_examined(convinced):
    assert not look(convinced, STANDING_PAGE, "https://harbour.example/x/81").story


def test_a_proven_shape_is_believed_until_a_spot_check_fails(convinced):
    verdicts = [look(convinced, STANDING_PAGE).story for _ in range(2 * SPOT_CHECK)]
    believed = SPOT_CHECK - CONVINCING
    assert verdicts == [True] * believed + [False] * (len(verdicts) - believed)


def test_a_page_with_a_next_page_is_never_believed(convinced):
    assert not look(convinced, STANDING_PAGE, continues=True).story


def test_a_page_without_prose_is_never_believed(convinced):
    assert not look(convinced, scripted.page("Ferries", "<h1>Ferries</h1>")).story


def test_the_date_is_still_sought_where_only_the_page_can_give_it(convinced):
    title = scripted.headline(1)
    old = scripted.page(title, f"<h1>{title}</h1>{PROSE}<p>Published 3 March 2019</p>")
    assert look(convinced, old).published is None
    assert datetime.fromtimestamp(look(convinced, old, any_age=False).published, UTC).year == 2019


def test_a_story_is_found_under_a_section_s_address():
    url = "https://harbour.example/ferry/"
    assert look(Judge(), STORY, url, Kind.HUB).story
    assert not look(Judge(), LINKS_ONLY, url, Kind.HUB).story


def convinced_of(folder):
    judge = Judge()
    for number in range(CONVINCING):
        assert look(judge, STORY, f"https://harbour.example/{folder}/{4800 + number}/a").story
    return judge, f"https://harbour.example/{folder}/4821/a"


@pytest.mark.parametrize(("folder", "day"), [("2019/03/17", 18), ("2019/03", 20)])
def test_a_proven_shape_is_dated_by_its_address_if_that_names_a_day(folder, day):
    judge, url = convinced_of(folder)
    seen = look(judge, scripted.story(1, when=datetime(2019, 3, 20, 9, tzinfo=UTC)), url)
    assert (seen.story, datetime.fromtimestamp(seen.published, UTC).day) == (True, day)


def test_a_dated_address_does_not_make_a_story_of_a_page_without_paragraphs():
    judge, url = convinced_of("2019/03/17")
    seen = look(judge, scripted.page("Harbour", '<div id="app"></div><script></script>'), url)
    assert (seen.story, seen.script_shell) == (False, True)


def test_one_story_under_many_dated_addresses_gets_its_fingerprint():
    judge, url = convinced_of("2019/03/17")
    _, second, third = (look(judge, STORY, url + end).fingerprint for end in "bcd")
    assert second == third != look(judge, scripted.story(2), url).fingerprint
