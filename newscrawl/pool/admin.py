"""Says what became of a URL, or what would."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import UNSET, Struct, UnsetType

from newscrawl.dates.in_url import date_in_url
from newscrawl.fetch.robots import Robots
from newscrawl.pool.frontier import Frontier, newest_first, site_key
from newscrawl.pool.queues import QUEUE
from newscrawl.pool.revisits import due_key
from newscrawl.pool.schema import Entry, Seen, State, Tier, Until
from newscrawl.records import Kind, Reason
from newscrawl.settings import Strictness
from newscrawl.sites.scope import Scope
from newscrawl.sites.site import Site
from newscrawl.times import iso
from newscrawl.urls.classify import link_kind
from newscrawl.urls.clean import host_of

_MEANINGS = {
    Reason.STORED: "its page is in the store",
    Reason.READ: "it was read for its links",
    Reason.NOT_MODIFIED: "it had not changed since it was last read",
    Reason.PROTECTED: "the site lists it as protected by a password",
    Reason.AMONG_OLD: "it has no date, and was found among old stories",
}


class Explanation(Struct, kw_only=True):
    url: str  # cleaned
    state: str = "unseen"
    site: str | None = None
    reason: str | None = None
    detail: str = ""
    tries: int = 0
    found_on: str | None = None
    time: str | None = None  # of the last outcome, or of the next try
    # `why` adds these from the store, for an exported story.
    revision: int | UnsetType | None = UNSET
    withdrawn: str | UnsetType | None = UNSET


def explain(
    frontier: Frontier | None, url: str, sites: Sequence[Site], strictness: Strictness
) -> Explanation:
    """`sites` are today's definitions; the pool remembers those of earlier harvests."""
    if frontier and (seen := frontier.seen(url)):
        return _explain_seen(frontier, url, seen)
    remembered = [site for _, site in frontier.definitions.scan()] if frontier else []
    records = frontier.sites_by_name if frontier else {}
    kind, host = link_kind(url, "", strictness), host_of(url)
    scopes = [
        Scope(site, records[name].widened if name in records else ())
        for name, site in {site.name: site for site in (*remembered, *sites)}.items()
    ]
    covering = [scope for scope in scopes if scope.covers(host)]
    if not covering:
        detail = f"{host} is on no site's whitelist"
        return Explanation(url=url, reason=Reason.WHITELIST.value, detail=detail)

    scope = min(covering, key=lambda scope: scope.refusal(url, kind) is not None)
    robots = Robots((frontier and frontier.robots.get(host.encode())) or "")
    record, date = records.get(scope.site.name), date_in_url(url)
    if reason := scope.refusal(url, kind):
        detail = scope.explain(url, kind)
    elif not robots.allows(url):
        reason, detail = Reason.ROBOTS, f"robots.txt says {robots.rule_for(url)}"
    elif record and record.cutoff is not None and date is not None and date < record.cutoff:
        reason, detail = Reason.TOO_OLD, _too_old(date, record.cutoff)
    elif kind is Kind.OTHER:
        reason, detail = Reason.NOT_NEWS, "it looks like neither a story nor a list of stories"
    else:
        detail = "no rule drops it, but no page, feed or sitemap that was read links to it"
    return Explanation(url=url, site=scope.site.name, reason=reason and reason.value, detail=detail)


def named_urls(frontier: Frontier, sites: Collection[str], *, done: bool) -> Iterator[str]:
    """The URLs that the pool has in full. Of a stored page it keeps only a hash."""
    records = [record for record in frontier.sites.values() if not sites or record.name in sites]
    ids = {record.id for record in records}
    for queue in list(frontier.queues.values()):
        if queue.record.site in ids:
            prefix = QUEUE + queue.record.id.to_bytes(4)
            yield from (entry.url for _, entry in frontier.entries.scan(prefix))
    yield from (entry.url for entry, _ in deferred_urls(frontier, sites))
    for id in ids if done else ():
        for hubs in (frontier.hubs, frontier.idle_hubs):
            yield from (hub.url for _, hub in hubs.scan(id.to_bytes(4)))
        yield from (url for _, url in frontier.aliases.scan(id.to_bytes(4)))


def _explain_seen(frontier: Frontier, url: str, seen: Seen) -> Explanation:
    record = frontier.sites[seen.site]
    referrer = frontier.referrers.get(seen.referrer.to_bytes(5))
    entry = frontier.entries.get(seen.place) if seen.place else None
    detail = seen.detail or (_MEANINGS.get(seen.reason, "") if seen.reason else "")
    if seen.redirect:
        detail = f"it redirects to {seen.redirect}"
    if seen.reason is Reason.TOO_OLD and entry and entry.date and record.cutoff is not None:
        detail = _too_old(entry.date, record.cutoff)
    reason = seen.reason
    if seen.state is State.QUEUED and entry and not reason:
        reason, detail = _holdup(frontier, entry)
    return Explanation(
        url=url,
        state=seen.state.name.lower(),
        site=record.name,
        reason=reason and reason.value,
        detail=detail,
        tries=seen.tries + (seen.state is State.DONE),
        found_on=referrer.url if referrer else None,
        time=iso(seen.at) if seen.at else None,
    )


def _holdup(frontier: Frontier, entry: Entry) -> tuple[Reason | None, str]:
    host = frontier.hosts.get(host_of(entry.address).encode())
    if host and host.blocks:
        return Reason.BLOCKED, f"its host is blocking us: {host.trouble}"
    if host and host.trouble:
        return None, f"it waits for its host: {host.trouble}"
    return None, "it waits for its turn"


def _too_old(date: float, cutoff: float) -> str:
    return f"it dates from {iso(date)} at the latest, and the harvest took {iso(cutoff)} onwards"


# Changes to the pool between harvests: rebuilding, requeueing and erasing.


def remember_stored(frontier: Frontier, site: str, urls: Iterable[str], now: float) -> None:
    for url in dict.fromkeys(urls):
        entry = Entry(url, frontier.site(site).id, Kind.ARTICLE, Tier.FRESH)
        frontier.mark_done(entry, Reason.STORED, now, story=True)
    frontier.commit_if_large()


def deferred_urls(frontier: Frontier, sites: Collection[str]) -> Iterator[tuple[Entry, Seen]]:
    """The failed and skipped URLs of these sites, or of all."""
    for record in list(frontier.sites.values()):
        for until in Until if not sites or record.name in sites else ():
            for entry in frontier.deferred(until, record.id):
                if seen := frontier.seen(entry.url):
                    yield entry, seen


def requeue(frontier: Frontier, entry: Entry, now: float) -> bool:
    """Have the next harvest fetch the URL, whatever its age. False if it is queued already."""
    seen = frontier.seen(entry.url)
    if seen and seen.state is State.QUEUED:
        return False
    entry.tier, entry.date, entry.declared = Tier.FRESH, None, True
    entry.tries = entry.blocked_attempts = entry.failed_harvests = entry.failed_at = 0
    entry.guess, entry.check = False, ""
    frontier.queue(entry, newest_first(now))
    frontier.commit_if_large()
    return True


def erase(frontier: Frontier, sites: Collection[str], urls: Collection[str], now: float) -> None:
    """Drop these sites' and URLs' addresses. The store's bans keep them from coming back."""
    erased = {record.id for record in frontier.sites.values() if record.name in sites}
    for id in erased:
        for table in frontier.tables_by_site:
            for key, _ in table.scan(id.to_bytes(4)):
                table.delete(key)
    if erased:
        frontier.forget_sites(erased)
    for url in urls:
        if seen := frontier.seen(url):
            if story := frontier.tracked.get(site_key(seen.site, url)):
                frontier.revisits.delete(due_key(seen.site, story))
            for table in frontier.tables_by_site:
                table.delete(site_key(seen.site, url))
            entry = Entry(url, seen.site, Kind.ARTICLE, Tier.FRESH)
            detail = "it was erased with `purge`"
            frontier.defer(
                entry, Until.REQUEUED, State.SKIPPED, Reason.PURGED, detail=detail, at=now
            )
    frontier.commit(sync=True)
