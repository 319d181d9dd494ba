"""Says what became of a URL, or what would."""

from collections.abc import Sequence

from msgspec import Struct

from newscrawl.fetch.robots import Robots
from newscrawl.pool.entries import Entry, Seen, State
from newscrawl.pool.ledger import Ledger
from newscrawl.records import Kind, Reason
from newscrawl.settings import Strictness
from newscrawl.sites.scope import Scope
from newscrawl.sites.site import Site
from newscrawl.times import iso
from newscrawl.urls.classify import link_kind
from newscrawl.urls.clean import host_of
from newscrawl.urls.patterns import date_in_url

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


def explain(
    ledger: Ledger | None, url: str, sites: Sequence[Site], strictness: Strictness
) -> Explanation:
    """`sites` are today's definitions; the pool remembers those of earlier harvests."""
    if ledger and (seen := ledger.seen(url)):
        return _explain_seen(ledger, url, seen)
    remembered = [site for _, site in ledger.definitions.scan()] if ledger else []
    records = ledger.sites_by_name if ledger else {}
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
    robots = Robots((ledger and ledger.robots.get(host.encode())) or "")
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


def _explain_seen(ledger: Ledger, url: str, seen: Seen) -> Explanation:
    record = ledger.sites[seen.site]
    referrer = ledger.referrers.get(seen.referrer.to_bytes(5))
    entry = ledger.entries.get(seen.place) if seen.place else None
    detail = seen.detail or (_MEANINGS.get(seen.reason, "") if seen.reason else "")
    if seen.reason is Reason.TOO_OLD and entry and entry.date and record.cutoff is not None:
        detail = _too_old(entry.date, record.cutoff)
    reason = seen.reason
    if seen.state is State.QUEUED and entry and not reason:
        reason, detail = _holdup(ledger, entry)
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


def _holdup(ledger: Ledger, entry: Entry) -> tuple[Reason | None, str]:
    host = ledger.hosts.get(host_of(entry.address).encode())
    if host and host.blocks:
        return Reason.BLOCKED, f"its host is blocking us: {host.trouble}"
    if host and host.trouble:
        return None, f"it waits for its host: {host.trouble}"
    return None, "it waits for its turn"


def _too_old(date: float, cutoff: float) -> str:
    return f"it dates from {iso(date)} at the latest, and the harvest took {iso(cutoff)} onwards"
