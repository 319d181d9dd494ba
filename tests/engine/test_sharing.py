"""How hosts are shared among downloaders, and cores between stages."""

from collections import Counter

import pytest

from newscrawl.engine.downloader_group import Shares
from newscrawl.engine.harvest import Load, share_cores

DOMAINS = [f"outlet{n}.example" for n in range(3000)]


def owners(shares, weights):
    shares.divide(weights)
    return [shares.owner(domain) for domain in DOMAINS]


def moves(before, after):
    return {pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]}


def test_domains_are_shared_evenly_and_only_a_lost_or_new_workers_share_moves():
    shares = Shares()
    first, second, third = (owners(shares, dict.fromkeys(n, 1)) for n in ("abc", "ab", "abd"))
    assert (Counter(first), Counter(third)) == (Counter("abc" * 1000), Counter("abd" * 1000))
    assert moves(first, second) == {("c", "a"), ("c", "b")}
    assert moves(second, third) == {("a", "d"), ("b", "d")}


def test_a_worker_of_half_the_weight_gets_half_the_share():
    assert owners(Shares(), {"a": 0.5, "b": 1}).count("a") == 1000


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
    ("queued", "seconds", "downloaders"), [(9999, 6, 1), (99_999, 6, 2), (9, 60, 2)]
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
