"""Changes to the pool between harvests: rebuilding, requeueing and erasing."""

from collections.abc import Collection, Iterable, Iterator

from newscrawl.pool.entries import Entry, Lane, Seen, Shelf, State
from newscrawl.pool.ledger import Ledger, newest_first, site_key
from newscrawl.records import Kind, Reason


def remember_stored(ledger: Ledger, site: str, urls: Iterable[str], now: float) -> None:
    for url in dict.fromkeys(urls):
        entry = Entry(url, ledger.site(site).id, Kind.ARTICLE, Lane.FRESH)
        ledger.settle(entry, Reason.STORED, now, story=True)
    ledger.commit_if_large()


def set_aside(ledger: Ledger, sites: Collection[str]) -> Iterator[tuple[Entry, Seen]]:
    """The failed and skipped URLs of these sites, or of all."""
    for record in list(ledger.sites.values()):
        for shelf in Shelf if not sites or record.name in sites else ():
            for entry in ledger.shelved(shelf, record.id):
                if seen := ledger.seen(entry.url):
                    yield entry, seen


def requeue(ledger: Ledger, entry: Entry, now: float) -> bool:
    """Have the next harvest fetch the URL, whatever its age. False if it is queued already."""
    seen = ledger.seen(entry.url)
    if seen and seen.state is State.QUEUED:
        return False
    entry.lane, entry.date, entry.vouched = Lane.FRESH, None, True
    entry.tries = entry.refusals = entry.nights = entry.failed_at = 0
    entry.guess, entry.check = False, ""
    ledger.queue(entry, newest_first(now), seen)
    ledger.commit_if_large()
    return True


def erase(ledger: Ledger, sites: Collection[str], urls: Collection[str], now: float) -> None:
    """Drop these sites' and URLs' addresses. The store's bans keep them from coming back."""
    erased = {record.id for name, record in ledger.sites_by_name.items() if name in sites}
    for id in erased:
        for table in (ledger.hubs, ledger.shapes, ledger.definitions, ledger.hints, ledger.listed):
            for key, _ in table.scan(id.to_bytes(4)):
                table.delete(key)
    if erased:
        ledger.forget_sites(erased)
    for url in urls:
        if seen := ledger.seen(url):
            ledger.hubs.delete(site_key(seen.site, url))
            ledger.listed.delete(site_key(seen.site, url))
            entry = Entry(url, seen.site, Kind.ARTICLE, Lane.FRESH)
            detail = "it was erased with `purge`"
            ledger.shelve(
                entry, Shelf.FINAL, State.SKIPPED, Reason.PURGED, seen, detail=detail, at=now
            )
    ledger.commit(sync=True)
