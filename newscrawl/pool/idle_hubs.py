"""Bounds the hubs that a harvest considers, however many tags and calendar pages were ever read.

The budget lets only a few of each URL pattern through. So those that were read longest ago are set
aside as idle, and each harvest takes some of them back in turn.
"""

from collections import Counter
from itertools import islice

from newscrawl.pool.frontier import Frontier
from newscrawl.pool.schema import Hub, Until
from newscrawl.pool.site_run import SiteRun
from newscrawl.records import Kind, Reason
from newscrawl.urls.patterns import is_endless, pattern_of


def hubs_in_turn(frontier: Frontier, run: SiteRun, most: int | None) -> dict[bytes, Hub]:
    """By key: those in use, `most` minor ones of each pattern, and `most` idle ones. None: all."""
    hubs = dict(frontier.hubs.scan(run.id.to_bytes(4)))
    returning = _take_idle(frontier, run, most)
    for key in _surplus(hubs, most) if most is not None else ():
        if _leaves_the_queues(frontier, hubs[key]):
            frontier.hubs.delete(key)
            frontier.idle_hubs.put(key, hubs.pop(key))
            returning.pop(key, None)
    for key in returning.keys() - hubs.keys():
        frontier.hubs.put(key, returning[key])
    return returning | hubs


def _take_idle(frontier: Frontier, run: SiteRun, most: int | None) -> dict[bytes, Hub]:
    cursor = b"" if most is None else run.record.idle_cursor
    hubs = dict(islice(frontier.idle_hubs.scan(run.id.to_bytes(4), cursor), most))
    run.record.idle_cursor = max(hubs, default=b"") if len(hubs) == most else b""
    for key in hubs:
        frontier.idle_hubs.delete(key)
    return hubs


def _surplus(hubs: dict[bytes, Hub], most: int) -> list[bytes]:
    minor = [key for key, hub in hubs.items() if _is_minor(hub)]
    minor.sort(key=lambda key: (hubs[key].proven, hubs[key].visited), reverse=True)
    counts: Counter[str] = Counter()
    surplus = []
    for key in minor:
        counts[pattern := pattern_of(hubs[key].url)] += 1
        if counts[pattern] > most:
            surplus.append(key)
    return surplus


def _is_minor(hub: Hub) -> bool:
    is_section = hub.proven and not is_endless(hub.url)
    return hub.kind is Kind.HUB and hub.level > 0 and not is_section


def _leaves_the_queues(frontier: Frontier, hub: Hub) -> bool:
    """Only one that the budget has refused does. A later page waits for the page before it."""
    seen = frontier.seen(hub.url)
    if seen and seen.reason is Reason.UNEXPLORED and (entry := frontier.entries.get(seen.place)):
        frontier.defer(
            entry, Until.REQUEUED, seen.state, seen.reason, detail=seen.detail, at=seen.at
        )
        return True
    return hub.page > 1
