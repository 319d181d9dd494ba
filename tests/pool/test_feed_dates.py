"""A feed's date reaches its story, whichever of the two the harvest meets first."""

import pytest

from newscrawl.pool.feed_dates import FeedDates
from newscrawl.records import Hint, Kind, Labels, Link, Reason
from newscrawl.urls.clean import story_id
from tests.support.pools import DAY, START, redirect, stored, story

WHEN = "2027-01-14T09:00:00+01:00"
STORY = story(1).url
OTHER = "https://a.example/go/1"


LABELS = Labels("Ferry fares rise", "Mara Holm")


def in_feed(rig, url):
    rig.pool.add("a", [Link(url, Kind.ARTICLE, START - DAY, WHEN, labels=LABELS)])


def on_page(rig, url):
    rig.pool.add("a", [Link(url, Kind.ARTICLE)])


def due(rig):
    return {key: hint.published for key, hint in FeedDates(rig.frontier).due(10).items()}


def work_off(rig):
    while requests := rig.pool.take(1, rig.now):
        rig.answer(requests[0])


@pytest.mark.parametrize(
    ("linked", "listed", "other"),
    [
        (STORY, STORY, None),
        (STORY, OTHER, redirect(STORY)),
        (OTHER, OTHER, redirect(STORY)),
        (OTHER, STORY, redirect(STORY)),
        (STORY, OTHER, stored(story_url=STORY)),
        (OTHER, STORY, stored(story_url=STORY)),
    ],
)
def test_the_story_is_stored_before_the_feed_is_read(rig, linked, listed, other):
    rig.web[OTHER] = other
    rig.open()
    on_page(rig, linked)
    work_off(rig)
    assert due(rig) == {}
    in_feed(rig, listed)
    work_off(rig)
    assert due(rig) == {story_id(STORY): WHEN}
    assert rig.requested().count(STORY) <= 1


@pytest.mark.parametrize("crash", [False, True])
def test_the_story_is_on_its_way(rig, crash):
    rig.open()
    on_page(rig, STORY)
    request = rig.run_until(STORY)
    in_feed(rig, STORY)
    assert due(rig) == {}
    if crash:
        rig.harvest()
    else:
        rig.answer(request)
    assert due(rig) == {story_id(STORY): WHEN}


def test_the_story_waits_for_another_try(rig):
    rig.web[STORY] = [{"reason": Reason.SERVER_ERROR}, stored()]
    rig.open()
    on_page(rig, STORY)
    rig.answer(rig.run_until(STORY))
    in_feed(rig, STORY)
    rig.run()
    assert due(rig) == {story_id(STORY): WHEN}


def test_an_alias_overtakes_the_feeds_address(rig):
    rig.web[OTHER] = stored(story_url=STORY)
    rig.open()
    on_page(rig, OTHER)
    request = rig.run_until(OTHER)
    in_feed(rig, STORY)
    rig.answer(request)
    assert due(rig) == {story_id(OTHER): WHEN}


def test_a_date_that_came_in_time_is_not_sent_again(rig):
    rig.open()
    in_feed(rig, STORY)
    assert rig.run_until(STORY).published == WHEN
    rig.harvest()
    in_feed(rig, STORY)
    assert due(rig) == {}


def test_an_earlier_nights_story_is_left_alone(rig):
    rig.open()
    on_page(rig, STORY)
    rig.run()
    rig.open()
    in_feed(rig, STORY)
    assert due(rig) == {}


def test_title_and_author_go_with_the_request_or_follow_it(rig):
    rig.open()
    in_feed(rig, OTHER)
    request = rig.run_until(OTHER)
    assert request.labels == LABELS
    rig.answer(request)
    on_page(rig, STORY)
    work_off(rig)
    in_feed(rig, STORY)
    assert FeedDates(rig.frontier).due(10) == {story_id(STORY): Hint(WHEN, LABELS)}


@pytest.mark.parametrize("state", ["queued", "on its way", "stored"])
def test_the_author_arrives_though_a_news_sitemap_has_dated_the_story(rig, state):
    def in_sitemap():
        rig.pool.add("a", [Link(STORY, Kind.ARTICLE, START - DAY, WHEN, labels=Labels("Fares"))])

    rig.open()
    in_sitemap()
    request = None if state == "queued" else rig.run_until(STORY)
    if state == "stored":
        rig.answer(request)
    in_feed(rig, STORY)
    in_sitemap()
    if state == "queued":
        assert rig.run_until(STORY).labels == LABELS
        return
    if state == "on its way":
        rig.answer(request)
    assert FeedDates(rig.frontier).due(10) == {story_id(STORY): Hint(WHEN, LABELS)}
