import json

import pytest

from newscrawl.records import Kind, Reason
from tests.support.pools import DAY, A, listing, redirect, story

ROBOTS = "https://a.example/robots.txt"
FILE = "https://a.example/.well-known/tdmrep.json"
RULES = [
    {"location": "/news/*2.html$", "tdm-reservation": 0},
    {"location": "/news/", "tdm-reservation": 1},
]


def text(content):
    return {"reason": Reason.READ, "robots": content}


def rights(rig):
    return {r.url: r.site_rights for _, r in rig.log if r.kind is Kind.ARTICLE}


@pytest.mark.parametrize(
    ("answer", "nights"),
    [
        ({"reason": Reason.NOT_FOUND}, [0, 30]),
        (text("<html>Not here"), [0, 30]),
        (redirect(A.start[0]), [0, 30]),
        (text(json.dumps(RULES)), [0, 7, 14, 21, 28]),
        ({"reason": Reason.SERVER_ERROR}, [0, 0, 1, 3, 6, 12, 24]),
        ({"reason": Reason.BLOCKED}, [0, 1, 3, 6, 12, 24]),
    ],
)
def test_it_is_asked_for_rarely(rig, answer, nights):
    rig.web[FILE], asked = answer, []
    for night in range(31):
        assert A.start[0] in rig.harvest()
        asked += [night] * (len(rig.tdmrep_log) - len(asked))
        rig.now += DAY
    assert asked == nights


def test_stories_wait_for_it_and_it_holds_while_it_fails(rig):
    moved = FILE.replace("a.example", "www.a.example")
    rig.web = {
        ROBOTS: text("User-agent: *\nContent-Signal: ai-train=no"),
        FILE: redirect(moved),
        moved: [text(json.dumps(RULES)), {"reason": Reason.TIMEOUT}],
        A.start[0]: [listing(story(1), story(2)), listing(story(3))],
    }
    rig.harvest()
    both = ("ai-train=no", "tdm-reservation")
    assert rights(rig) == {story(1).url: both, story(2).url: ("ai-train=no",)}
    rig.now += 8 * DAY
    rig.harvest()
    assert len(rig.tdmrep_log) == 4
    assert rights(rig)[story(3).url] == both


def test_robots_txt_can_forbid_it(rig):
    rig.web[ROBOTS] = text("User-agent: *\nDisallow: /.well-known/")
    assert A.start[0] in rig.harvest()
    assert rig.tdmrep_log == []
