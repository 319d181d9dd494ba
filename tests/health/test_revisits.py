"""Whatever a site answers to revisits, its verdicts and its baseline are as without them."""

from contextlib import closing

import pytest

from newscrawl.records import Reason, Wall
from tests.support.pools import DAY, A, Rig, listing, stored, story
from tests.support.site_history import SiteHistory


def harvests(folder, ages, answer):
    """Ten new stories a night, and a second round a minute later, as under --forever."""
    folder.mkdir()
    rig, history, revisits = Rig(folder, f"harvest.revisit={ages}"), SiteHistory(), 0
    for night in range(4):
        links = [story(night * 10 + number) for number in range(10)]
        rig.web[A.start[0]] = listing(*links)
        rig.web |= {link.url: [stored(0, story_url=link.url), answer] for link in links}
        for pause in (DAY, 60):
            rig.now += pause
            rig.harvest(keep_pauses=True)
            assert not rig.pool.hosts["a.example"].record.blocks
            history.harvest(rig.downloads)
            revisits += rig.downloads.revisits
    with closing(rig.frontier):
        return revisits, [(record.verdict, record.memory) for record in history.records]


@pytest.mark.parametrize(
    "answer",
    [
        stored(0),
        {"reason": Reason.NOT_MODIFIED},
        {"reason": Reason.NOT_FOUND, "status": 410},
        {"reason": Reason.SERVER_ERROR, "status": 500},
        {"reason": Reason.FORBIDDEN, "status": 403},
        {"reason": Reason.BLOCKED, "wall": Wall.LOGIN},
        {"reason": Reason.BLOCKED, "wall": Wall.CAPTCHA},
    ],
    ids=lambda answer: answer.get("wall") or answer["reason"],
)
def test_revisits_change_no_verdict_and_block_no_host(tmp_path, answer):
    revisits, judged = harvests(tmp_path / "on", "12h", answer)
    assert revisits
    assert harvests(tmp_path / "off", "[]", answer) == (0, judged)
