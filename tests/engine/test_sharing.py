"""How hosts are shared among downloaders, and cores between stages."""

from collections import Counter

import pytest

from newscrawl.engine.downloader_group import HashRing
from newscrawl.engine.harvest import Load, share_cores

DOMAINS = [f"outlet{n}.example" for n in range(3000)]


def test_the_ring_shares_evenly_and_moves_only_a_lost_workers_hosts():
    before, after = HashRing(dict.fromkeys("abc", 1)), HashRing(dict.fromkeys("ab", 1))
    shares = Counter(map(before.owner, DOMAINS))
    assert all(850 < share < 1150 for share in shares.values())
    assert {before.owner(d) for d in DOMAINS if before.owner(d) != after.owner(d)} == {"c"}


def test_a_worker_of_half_the_weight_gets_half_the_share():
    shares = Counter(map(HashRing({"a": 0.5, "b": 1}).owner, DOMAINS))
    assert 850 < shares["a"] < 1150


@pytest.mark.parametrize(
    ("downloaders", "load", "share"),
    [
        (2, Load(unextracted=0, busy=1, urls_due=True, queued=0, seconds=60), (3, 5)),
        (4, Load(unextracted=50_000, busy=1, urls_due=True, queued=0, seconds=60), (3, 5)),
        (1, Load(unextracted=500_000, busy=1, urls_due=True, queued=0, seconds=60), (1, 8)),
        (3, Load(unextracted=0, busy=0.1, urls_due=False, queued=0, seconds=60), (2, 8)),
        (7, Load(unextracted=0, busy=1, urls_due=True, queued=0, seconds=60), (7, 1)),
        (7, Load(unextracted=None, busy=1, urls_due=True, queued=0, seconds=60), (8, 0)),
    ],
    ids=["urls wait", "pages pile up", "far behind", "idle", "one stays", "no extraction"],
)
def test_cores_follow_the_backlogs(downloaders, load, share):
    assert share_cores(8, downloaders, load) == share


@pytest.mark.parametrize(
    ("queued", "seconds", "downloaders"), [(9, 6, 1), (9999, 6, 2), (9, 60, 2)]
)
def test_a_brief_rush_starts_no_process(queued, seconds, downloaders):
    assert share_cores(8, 1, Load(None, 1, True, queued, seconds)).downloaders == downloaders


def test_a_number_that_the_user_fixed_is_kept():
    assert (
        share_cores(
            8, 3, Load(50_000, 1, urls_due=True, queued=0, seconds=60), fixed=True
        ).downloaders
        == 3
    )
