"""Sums up a harvest from the pool's counters, without reading a single URL."""

from collections import Counter
from collections.abc import Iterable

from newscrawl.pool import window
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.hints.trust import FULL_LISTINGS
from newscrawl.pool.pool import UrlPool
from newscrawl.pool.schema import SiteRecord, State, Tier
from newscrawl.records import SUCCESSES, Kind, Reason


def by_state(records: Iterable[SiteRecord], fetching: int = 0) -> dict[str, int]:
    totals = [sum(column) for column in zip(*(r.counts for r in records), strict=True)]
    counts = {state.name.lower(): totals[state] if totals else 0 for state in State}
    return counts | {"queued": counts["queued"] - fetching, "fetching": fetching}


def urls_by_state(frontier: Frontier, pool: UrlPool) -> dict[str, int]:
    entries = (lease.entry for lease in pool.leased.values())
    fetching = sum(entry.kind is not Kind.ROBOTS and not entry.revisit for entry in entries)
    return by_state(frontier.sites.values(), fetching)


def close_harvest(
    frontier: Frontier, pool: UrlPool, usual_delay: float, now: float, *, finished: bool
) -> set[str]:
    """Fill in how each site was left. Returns the names of those that were seen to their end."""
    urgent: Counter[int] = Counter()
    fresh: Counter[int] = Counter()
    archive: Counter[int] = Counter()
    for host in pool.hosts.values():
        for _, queue in host.queues:
            run, counts = pool.runs[queue.record.site], queue.record.counts
            fresh[run.id] += counts[Tier.FRESH]
            if (
                host.serves_start or not host.closed
            ):  # a dead subdomain would hold its site for ever
                urgent[run.id] += sum(counts[: Tier.ARCHIVE])
                archive[run.id] += counts[Tier.ARCHIVE]
            if host.record.not_before > now and any(counts):
                run.downloads.paused = f"{host.name}: {host.record.trouble}"
            if host.record.blocks and any(counts):
                run.downloads.blocked, run.downloads.wall = host.record.trouble, host.record.wall
            if (delay := host.record.crawl_delay) > usual_delay:
                run.downloads.crawl_delay = max(run.downloads.crawl_delay or 0, delay)
            standstill = Reason.BLOCKED if host.record.blocks else host.closed
            for url in run.site.start if standstill and counts[Tier.SOURCES] else ():
                run.downloads.starts.setdefault(url, str(standstill))

    complete = set()
    for run in pool.runs.values():
        retrying = pool.retries.retrying[run.id]
        run.downloads.left = fresh[run.id] + retrying
        run.downloads.urls = by_state([run.record])
        run.downloads.unread = sorted(run.unread)
        if gap := window.left_open(run.record, run.cutoff):
            run.downloads.gaps.append(gap)
        if not urgent[run.id] + retrying:
            if run.coverage.is_contradicted:
                run.hints.refute(FULL_LISTINGS)
            record = frontier.site(run.site.name)
            record.completed, record.quiet = frontier.meta.harvest, not run.downloads.fresh
            is_read = not SUCCESSES.isdisjoint(run.downloads.starts.values())
            if is_read and not (archive[run.id] or run.unread):
                run.downloads.gaps += run.listings.gaps()
                window.mark_covered(record, run.cutoff, run.started, run.listings.newest)
        if finished or not urgent[run.id] + retrying:
            complete.add(run.site.name)
    frontier.meta.closed_at = now
    frontier.commit(sync=True)
    return complete
