"""What a site's queues get at the start of a harvest."""

from collections.abc import Iterable
from itertools import islice

from msgspec.structs import replace

from newscrawl.pool import policy
from newscrawl.pool.entries import Entry, Hub, Lane, Rank, Shelf, State
from newscrawl.pool.exploration import Exploration
from newscrawl.pool.ledger import Ledger, newest_first, shelf_prefix, site_key
from newscrawl.pool.queues import lane_of
from newscrawl.pool.runs import SiteRun
from newscrawl.pool.trials import Trials
from newscrawl.records import Kind, Reason
from newscrawl.urls.patterns import is_endless

_REREAD_PAGES = 5  # later pages of a listing are reached only through the page before


def open_site(
    ledger: Ledger, exploration: Exploration, trials: Trials, run: SiteRun, strictness: str
) -> None:
    record, site = run.record, run.site
    scope = f"{run.scope.fingerprint} {strictness} {site.downloader}"
    rescoped = scope != record.scope
    widened = record.cutoff is not None and (run.cutoff is None or run.cutoff < record.cutoff)

    put_back(ledger, run, Shelf.LATER)
    if rescoped:
        put_back(ledger, run, Shelf.BARRED)
    if widened:
        _release_old(ledger, trials, run)
    _sample_unexplored(ledger, trials, run, None if widened else 2 * exploration.budget)
    if not widened:
        trials.resample(run)
    for key, hub in ledger.hubs.scan(run.id.to_bytes(4)):
        if rescoped and run.scope.refusal(hub.url, hub.kind) is Reason.WHITELIST:
            ledger.hubs.delete(key)  # if the site keeps a feed there, it will name it again
            continue
        run.has_feed |= hub.kind is Kind.FEED and hub.pinned
        if rescoped:  # links that were dropped are only seen again in a whole answer
            hub.etag = hub.last_modified = None
            exploration.save_hub(run, hub)
        goes_back = run.reaches_further and hub.page == 1 and (hub.proven or hub.menu)
        if rescoped or goes_back or policy.is_due(hub, ledger.meta.harvest):
            _revisit(ledger, run, hub)
        ledger.commit_if_large()
    for url in site.start:
        seen = ledger.seen(url)
        # Start URLs that differ only in scheme or `www.`, or that two sites share, are one.
        ledger.queue(Entry(url, run.id, Kind.HUB, Lane.SOURCES, start=True), 0, seen)

    record.cutoff, record.scope = run.cutoff, scope
    without_secrets = replace(site, headers={}, cookies={}, proxy=None, templates=())
    ledger.definitions.put(run.id.to_bytes(4), without_secrets)
    ledger.commit_if_large()


def wake_hubs(ledger: Ledger, run: SiteRun) -> None:
    """A quiet site has published again: its hubs sank for the weekend, not for their worth."""
    run.record.quiet = False
    for _, hub in ledger.hubs.scan(run.id.to_bytes(4)):
        seen = ledger.seen(hub.url)
        is_idle = seen and seen.state is State.DONE and seen.ended < ledger.meta.harvest
        if hub.proven and is_idle:
            _revisit(ledger, run, hub)


def reread(ledger: Ledger, run: SiteRun, url: str) -> None:
    """Have a listing read once more in this harvest, and whole."""
    hub, seen = ledger.hubs.get(key := site_key(run.id, url)), ledger.seen(url)
    if hub and seen and seen.state is State.DONE:
        hub.etag = hub.last_modified = None
        ledger.hubs.put(key, hub)
        entry = _entry_of(run, hub)
        entry.start = url in run.site.start
        ledger.queue(entry, newest_first(run.started), seen)


def reread_unchanged(ledger: Ledger, run: SiteRun) -> None:
    """The site's 304s have proved false, so those of this harvest count for nothing."""
    ledger.commit()  # a scan sees only what is committed
    for _, hub in ledger.hubs.scan(run.id.to_bytes(4)):
        if hub.unchanged and hub.visited == run.harvest:
            reread(ledger, run, hub.url)


def fetch_again(ledger: Ledger, run: SiteRun, urls: Iterable[str]) -> None:
    """These stories were marked done on the word of a hint that has proved false."""
    for url in urls:
        if (seen := ledger.seen(url)) and seen.state is State.DONE:
            entry = Entry(url, run.id, Kind.ARTICLE, Lane.FRESH, seen.referrer, vouched=True)
            ledger.queue(entry, newest_first(run.started), seen)
            if row := ledger.listed.get(key := site_key(run.id, url)):
                ledger.listed.put(key, replace(row, story=None))


def put_back(ledger: Ledger, run: SiteRun, shelf: Shelf) -> None:
    for entry in ledger.shelved(shelf, run.id):
        seen = ledger.seen(entry.url)
        if seen and policy.is_resting(entry, seen.at, run.started):
            continue
        entry.tries, entry.refusals, entry.paid = 0, 0, False
        entry.start = False  # start URLs are queued afresh, so a former one is no longer special
        rank = (
            Rank.SAMPLE if entry.lane is Lane.EXPLORE else newest_first(entry.date or run.started)
        )
        ledger.queue(entry, rank, seen)
        ledger.commit_if_large()


def _release_old(ledger: Ledger, trials: Trials, run: SiteRun) -> None:
    prefix = shelf_prefix(Shelf.OLD, run.id)
    for place, entry in ledger.entries.scan(prefix):
        rank = int.from_bytes(place[len(prefix) :][:4])
        if run.cutoff is not None and rank > newest_first(run.cutoff):
            break
        if entry.kind is Kind.HUB and entry.page == 1:
            ledger.queue(entry, Rank.SAMPLE, ledger.seen(entry.url))
        else:
            trials.release(run, entry, Lane.ARCHIVE)
        ledger.commit_if_large()
    trials.reopen(run)


def _sample_unexplored(ledger: Ledger, trials: Trials, run: SiteRun, limit: int | None) -> None:
    """Those that the budget refuses again go to the end of the shelf, so all get their turn."""
    for entry in islice(ledger.shelved(Shelf.UNEXPLORED, run.id), limit):
        if run.cutoff is None and (entry.kind in (Kind.ARTICLE, Kind.SITEMAP) or entry.page > 1):
            trials.release(run, entry, Lane.ARCHIVE)
        else:
            entry.lane = Lane.EXPLORE
            late = entry.kind is not Kind.ARTICLE and is_endless(entry.url)
            ledger.queue(entry, Rank.SAMPLE if late else Rank.REVISIT, ledger.seen(entry.url))
        ledger.commit_if_large()


def _revisit(ledger: Ledger, run: SiteRun, hub: Hub) -> None:
    if hub.page > _REREAD_PAGES or (hub.page > 1 and hub.kind is not Kind.HUB):
        return
    if hub.page > 1 and hub.level > 0 and not hub.proven:
        return
    seen = ledger.seen(hub.url)
    is_queued = seen and seen.state is State.QUEUED and seen.site in ledger.active
    if seen and is_queued and (hub.level or lane_of(seen.place) is Lane.SOURCES):
        return
    entry = _entry_of(run, hub)
    if hub.pinned or (hub.level == 0 and not hub.continues_start):
        ledger.queue(entry, newest_first(run.started) + (hub.kind is Kind.HUB) * hub.page, seen)
    else:
        entry.lane = Lane.EXPLORE
        ledger.queue(entry, Rank.REVISIT + hub.level if hub.proven else Rank.UNPROVEN_REVISIT, seen)


def _entry_of(run: SiteRun, hub: Hub) -> Entry:
    entry = Entry(hub.url, run.id, hub.kind, Lane.SOURCES, menu=hub.menu, page=hub.page)
    entry.depth = hub.depth
    return entry
