import pytest

from newscrawl.records import Kind, Link, Menu, Reason
from tests.support.pools import A, hub, listing, stored, story


def test_a_menu_that_an_old_story_brought_is_still_followed_from_a_fresh_one(rig):
    menu = Menu(1, [story(9)], {})
    rig.web = {
        A.start[0]: listing(story(1), story(2)),
        story(1).url: stored(age=400, menu=menu),
        story(2).url: stored(menu=menu),
    }
    assert rig.harvest()[-3:] == [story(1).url, story(2).url, story(9).url]


def test_the_drops_of_a_menu_count_for_every_story(rig):
    answer = stored(menu=Menu(1, [], {Reason.WHITELIST: 2}), dropped={Reason.WHITELIST: 1})
    rig.web = {A.start[0]: listing(story(1), story(2)), story(1).url: answer, story(2).url: answer}
    rig.harvest()
    [run] = rig.pool.runs.values()
    assert run.downloads.dropped == {Reason.WHITELIST: 6}


@pytest.mark.parametrize("kinds", [(Kind.HUB, Kind.ARTICLE), (Kind.ARTICLE, Kind.HUB)])
def test_of_a_link_in_the_menu_and_in_the_story_the_more_telling_counts(rig, kinds):
    url = hub("ferry").url
    own, in_menu = (Link(url, kind) for kind in kinds)
    rig.web = {
        A.start[0]: listing(story(1)),
        story(1).url: stored(links=[own], menu=Menu(1, [in_menu], {})),
    }
    rig.harvest()
    assert [request.kind for _, request in rig.log if request.url == url] == [Kind.ARTICLE]
