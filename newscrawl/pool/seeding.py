"""What a site's queues get at the start of a harvest."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from newscrawl.pool import retry_rules
from newscrawl.pool.exploration import Exploration, is_hub_due
from newscrawl.pool.frontier import Frontier, deferred_prefix, newest_first, site_key
from newscrawl.pool.idle_hubs import hubs_in_turn
from newscrawl.pool.queues import tier_of
from newscrawl.pool.sampling import Sampler
from newscrawl.pool.schema import Entry, Hub, Rank, State, Tier, Until
from newscrawl.pool.site_run import SiteRun
from newscrawl.records import Kind, Link, Reason
from newscrawl.times import parse_duration
from newscrawl.urls.clean import path_of
from newscrawl.urls.patterns import is_endless

_POLL_SHARE = 0.75
_REREAD_PAGES = 5  # later pages of a listing are reached only through the page before


def open_site(
    frontier: Frontier, exploration: Exploration, sampler: Sampler, run: SiteRun, strictness: str
) -> None:
    record, site = run.record, run.site
    scope = f"{run.scope.fingerprint} {strictness} {site.downloader}"
    rescoped = scope != record.scope
    widened = record.cutoff is not None and (run.cutoff is None or run.cutoff < record.cutoff)

    needs_all = rescoped or run.reaches_further
    hubs = hubs_in_turn(frontier, run, None if needs_all else exploration.budget)
    put_back(frontier, run, Until.NEXT_TRY)
    if rescoped:
        put_back(frontier, run, Until.RULES_CHANGE)
    if widened:
        _release_old(frontier, sampler, run)
    _sample_unexplored(frontier, sampler, run, None if widened else 2 * exploration.budget)
    if not widened:
        sampler.resample(run)
    for key, hub in hubs.items():
        if rescoped and run.scope.refusal(hub.url, hub.kind) is Reason.WHITELIST:
            frontier.hubs.delete(key)  # if the site keeps a feed there, it will name it again
            continue
        run.has_feed |= hub.kind is Kind.FEED and hub.pinned
        if rescoped:  # links that were dropped are only seen again in a whole answer
            hub.etag = hub.last_modified = None
            exploration.save_hub(run, hub)
        goes_back = run.reaches_further and hub.page == 1 and (hub.proven or hub.menu)
        if rescoped or goes_back or is_hub_due(hub, frontier.meta.harvest):
            _revisit(frontier, run, hub)
        frontier.commit_if_large()
    for url in site.start:
        # Start URLs that differ only in scheme or `www.`, or that two sites share, are one.
        frontier.queue(Entry(url, run.id, Kind.HUB, Tier.SOURCES, start=True), 0)

    record.cutoff, record.scope = run.cutoff, scope
    without_secrets = replace(site, headers={}, cookies={}, proxy=None, templates=())
    frontier.definitions.put(run.id.to_bytes(4), without_secrets)
    frontier.commit_if_large()


def poll_interval(every: str) -> float:
    """A story that just misses one reading must still be exported within `every`."""
    return parse_duration(every) * _POLL_SHARE


def poll_site(frontier: Frontier, run: SiteRun) -> None:
    """Queue the listings that bring its new stories, and its fresh stories that have failed."""
    frontier.commit()  # a scan sees only what is committed
    hubs = (hub for _, hub in frontier.hubs.scan(run.id.to_bytes(4)))
    entries = [_entry_of(run, hub) for hub in hubs if hub.pinned or (hub.level, hub.page) == (0, 1)]
    starts = [Entry(url, run.id, Kind.HUB, Tier.SOURCES, start=True) for url in run.site.start]
    for entry in starts + entries:
        seen = frontier.seen(entry.url)
        if seen and seen.state in (State.DONE, State.FAILED):
            entry.is_poll = True
            frontier.queue(entry, 0)
    for entry in frontier.deferred(Until.NEXT_TRY, run.id):
        if entry.tier is Tier.FRESH:
            _put_back(frontier, run, entry, run.polled)


def wake_hubs(frontier: Frontier, run: SiteRun) -> None:
    """A quiet site has published again: its hubs sank for the weekend, not for their worth."""
    run.record.quiet = False
    for _, hub in frontier.hubs.scan(run.id.to_bytes(4)):
        seen = frontier.seen(hub.url) if hub.proven else None
        if seen and seen.state is State.DONE and seen.ended < frontier.meta.harvest:
            _revisit(frontier, run, hub)


def reread(frontier: Frontier, run: SiteRun, url: str) -> None:
    """Have a listing read once more in this harvest, and whole."""
    hub, seen = frontier.hubs.get(key := site_key(run.id, url)), frontier.seen(url)
    if hub and seen and seen.state is State.DONE:
        hub.etag = hub.last_modified = None
        frontier.hubs.put(key, hub)
        entry = _entry_of(run, hub)
        entry.start = url in run.site.start
        frontier.queue(entry, newest_first(run.started))


def reread_unchanged(frontier: Frontier, run: SiteRun) -> None:
    """The site's 304s have proved false, so those of this harvest count for nothing."""
    frontier.commit()  # a scan sees only what is committed
    for _, hub in frontier.hubs.scan(run.id.to_bytes(4)):
        if hub.unchanged and hub.visited == run.harvest:
            reread(frontier, run, hub.url)


def fetch_again(frontier: Frontier, run: SiteRun, urls: Iterable[str]) -> None:
    """These stories were marked done on the word of a hint that has proved false."""
    for url in urls:
        if (seen := frontier.seen(url)) and seen.state is State.DONE:
            entry = Entry(url, run.id, Kind.ARTICLE, Tier.FRESH, seen.referrer, declared=True)
            frontier.queue(entry, newest_first(run.started))
            if row := frontier.listed.get(key := site_key(run.id, url)):
                frontier.listed.put(key, replace(row, story=None))


def put_back(frontier: Frontier, run: SiteRun, until: Until) -> None:
    for entry in frontier.deferred(until, run.id):
        _put_back(frontier, run, entry, run.started)


def _put_back(frontier: Frontier, run: SiteRun, entry: Entry, now: float) -> None:
    seen = frontier.seen(entry.url)
    if seen and retry_rules.is_resting(entry, seen.at, now):
        return
    if seen and seen.state is State.RETRYING and run.polled:
        return  # this harvest has it in hand
    entry.tries, entry.blocked_attempts, entry.paid = 0, 0, False
    entry.start = entry.is_poll = False  # start URLs are queued afresh
    rank = Rank.SAMPLE if entry.tier is Tier.EXPLORE else newest_first(entry.date or now)
    frontier.queue(entry, rank)
    frontier.commit_if_large()


def _release_old(frontier: Frontier, sampler: Sampler, run: SiteRun) -> None:
    prefix = deferred_prefix(Until.WIDER_WINDOW, run.id)
    for place, entry in frontier.entries.scan(prefix):
        rank = int.from_bytes(place[len(prefix) :][:4])
        if run.cutoff is not None and rank > newest_first(run.cutoff):
            break
        if entry.kind is Kind.HUB and entry.page == 1:
            frontier.queue(entry, Rank.SAMPLE)
        else:
            sampler.release(run, entry, Tier.ARCHIVE)
        frontier.commit_if_large()
    sampler.reopen(run)


def _sample_unexplored(
    frontier: Frontier, sampler: Sampler, run: SiteRun, limit: int | None
) -> None:
    """Those that the budget refuses again go to the back, so all get their turn."""
    for entry in islice(frontier.deferred(Until.MORE_BUDGET, run.id), limit):
        if run.cutoff is None and (entry.kind in (Kind.ARTICLE, Kind.SITEMAP) or entry.page > 1):
            sampler.release(run, entry, Tier.ARCHIVE)
        else:
            entry.tier = Tier.EXPLORE
            late = entry.kind is not Kind.ARTICLE and is_endless(entry.url)
            frontier.queue(entry, Rank.SAMPLE if late else Rank.REVISIT)
        frontier.commit_if_large()


def _revisit(frontier: Frontier, run: SiteRun, hub: Hub) -> None:
    if hub.page > _REREAD_PAGES or (hub.page > 1 and hub.kind is not Kind.HUB):
        return
    if hub.page > 1 and hub.level > 0 and not hub.proven:
        return
    seen = frontier.seen(hub.url)
    is_queued = seen and seen.state is State.QUEUED and seen.site in frontier.active
    if seen and is_queued and (hub.level or tier_of(seen.place) is Tier.SOURCES):
        return
    entry = _entry_of(run, hub)
    if hub.pinned or (hub.level == 0 and not hub.continues_start):
        frontier.queue(entry, newest_first(run.started) + (hub.kind is Kind.HUB) * hub.page)
    else:
        entry.tier = Tier.EXPLORE
        frontier.queue(entry, Rank.REVISIT + hub.level if hub.proven else Rank.UNPROVEN_REVISIT)


def _entry_of(run: SiteRun, hub: Hub) -> Entry:
    entry = Entry(hub.url, run.id, hub.kind, Tier.SOURCES, menu=hub.menu, page=hub.page)
    entry.depth = hub.depth
    return entry


# The usual addresses of feeds and sitemaps, for a site that names none.


_FEEDS = ("feed", "rss.xml", "feed.xml", "rss", "atom.xml", "index.xml", "feed/")
_FEEDS_IN_A_FOLDER = 3  # so many of them are also tried below a start page that is a folder
_HARVESTS_TO_WAIT = {Kind.SITEMAP: 3, Kind.FEED: 30}  # before an absent one is tried again


def usual_addresses(frontier: Frontier, start: str, kind: Kind) -> Iterator[Link]:
    """Those that are due. The rest of the feeds are dropped as soon as one has answered."""
    root = start.removesuffix(path_of(start)) + "/"
    if kind is Kind.SITEMAP:
        urls = [root + "sitemap.xml"]
    else:
        is_folder = start != root and start.endswith("/") and "?" not in start
        urls = [start + name for name in _FEEDS[:_FEEDS_IN_A_FOLDER] if is_folder]
        urls += [root + name for name in _FEEDS]
    links = (Link(url, kind, guess=True) for url in urls)
    return (link for link in links if is_guess_due(frontier, link))


def is_usual_feed(url: str) -> bool:
    return url.endswith(tuple(f"/{name}" for name in _FEEDS))


def is_guess_due(frontier: Frontier, guess: Link) -> bool:
    seen = frontier.seen(guess.url)
    return seen is None or 0 < seen.ended <= frontier.meta.harvest - _HARVESTS_TO_WAIT[guess.kind]
