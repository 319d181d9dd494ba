"""Keeps the stories and periods that harvests have missed, for as long as they stay missed.

Rows, and the selections that read them, have a site's key. A `Shortfall` has its name.
"""

from collections import Counter
from collections.abc import AsyncIterator, Collection, Sequence
from datetime import datetime
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.records import Shortfall
from newscrawl.store.backends.base import Reader, Span, Where, batches, fetch, get, scan
from newscrawl.store.queries import BY_TIME, with_articles
from newscrawl.store.records import Selection
from newscrawl.store.schema import (
    ArticleRow,
    BanRow,
    GapRow,
    MissingRow,
    RevisionRow,
    Row,
    StoryRow,
)
from newscrawl.store.store import Store
from newscrawl.store.transaction import Transaction
from newscrawl.store.values import DAY, storable
from newscrawl.urls.clean import story_id

MOST_NAMED = 1000  # newly, for one site in one harvest. The rest are counted by day.
SITES_PER_READ = 100


class Arrival(Struct, frozen=True, gc=False):
    """An exported story."""

    site: str
    time: float  # of publication, else of its download
    delay: float | None  # None unless its time of publication is exact
    requested: Sequence[str]  # other addresses that led to it


async def put_shortfalls(store: Store, shortfalls: Sequence[Shortfall]) -> None:
    key = (await store.registry()).key
    for some in batches((replace(s, site=key(s.site)) for s in shortfalls), SITES_PER_READ):
        changes = await store.backend.read(partial(_changes, shortfalls=some))
        for batch in batches(changes):
            await store.transact(partial(_apply, changes=batch))


async def erase_missing(store: Store, sites: list[str], urls: Collection[str]) -> None:
    await store.delete_rows(MissingRow, [story_id(url) for url in urls])
    for table in (MissingRow, GapRow) if sites else ():
        async for rows in scan(store.backend, table, {"site": sites}):
            await store.delete_rows(table, [row.id for row in rows])


async def arrivals(store: Store, selection: Selection) -> AsyncIterator[Arrival]:
    async for stories in _exported(store, selection):
        firsts = await fetch(store.backend, RevisionRow, [f"{s.exported_id}:1" for s in stories])
        for story, article in await with_articles(store.backend, stories):
            first = firsts.get(f"{story.exported_id}:1")
            had = min(story.first_fetched, first.seen) if first else story.first_fetched
            delay = max(had - story.time, 0) if _has_exact_time(article) else None
            yield Arrival(story.site, story.time, delay, article.fields.get("requested") or ())


async def missing_stories(store: Store, selection: Selection) -> AsyncIterator[MissingRow]:
    """Less those that have come since a harvest last looked, as by `extract` or an import."""
    erased = (await store.bans()).urls
    for sites in batches(selection.sites, SITES_PER_READ):
        rows = await store.backend.read(
            partial(_missing, sites=sites, period=Span(selection.since, selection.until))
        )
        held = await store.look_up([row.url for row in rows if row.url and not row.is_shared])
        for row in rows:
            has_come = row.url in held and held[row.url].state in ("exported", "not_news")
            if not has_come and row.id not in erased:
                yield row


async def gaps(store: Store, selection: Selection) -> AsyncIterator[GapRow]:
    """Those that touch the period."""
    joined = {site.key for site in (await store.registry()).by_key.values() if site.joined}
    for sites in batches(selection.sites, SITES_PER_READ):
        for row in await store.backend.read(partial(_gaps, sites=sites, since=selection.since)):
            is_current = row.has_scrolled or row.site not in joined  # no harvest would close it
            if is_current and (selection.until is None or row.start < selection.until):
                yield row


async def _exported(store: Store, selection: Selection) -> AsyncIterator[list[StoryRow]]:
    """Site by site: to order thousands of sites' stories together would take far longer."""
    period, index = Span(selection.since, selection.until), ("site", "seq", "time")
    first = 1
    if selection.since is not None:
        extent = await store.backend.read(
            lambda reader: reader.extent(StoryRow, "seq", {"time": period}, BY_TIME)
        )
        if extent is None:
            return
        first = extent[0]
    for site in selection.sites:
        where: Where = {"site": site, "seq": Span(first), "time": period}
        async for stories in scan(store.backend, StoryRow, where, order="seq", index=index):
            yield stories


def _has_exact_time(article: ArticleRow) -> bool:
    published = article.fields["published"]
    return bool(published and datetime.fromisoformat(published).tzinfo)


async def _missing(reader: Reader, sites: list[str], period: Span) -> list[MissingRow]:
    return await reader.find(MissingRow, {"site": sites, "time": period})


async def _gaps(reader: Reader, sites: list[str], since: float | None) -> list[GapRow]:
    return await reader.find(GapRow, {"site": sites, "end": Span(since)})


class _Change(Struct, frozen=True):
    row: Row
    is_deleted: bool = False


async def _changes(reader: Reader, shortfalls: list[Shortfall]) -> list[_Change]:
    changes = []
    for shortfall in shortfalls:
        site = storable(shortfall.site)
        changes += await _story_changes(reader, site, shortfall)
        changes += await _gap_changes(reader, site, shortfall)
    return changes


async def _story_changes(reader: Reader, site: str, shortfall: Shortfall) -> list[_Change]:
    since = shortfall.since or 0
    first_day = since - since % DAY
    rows = {
        (key := story_id(story.url)): MissingRow(
            key, site, story.time, story.url, storable(story.title), story.reason, story.is_shared
        )
        for story in sorted(shortfall.missing, key=lambda story: -story.time)
    }
    kept = await get(reader, MissingRow, [*rows, *map(story_id, shortfall.settled)])
    surplus = [key for key in rows if key not in kept][MOST_NAMED:]
    unnamed = Counter(int(rows.pop(key).time // DAY * DAY) for key in surplus)
    counted = await reader.find(MissingRow, {"site": site, "time": Span(first_day), "url": ""})
    for row in counted:
        kept[row.id] = row
        if row.time < since:  # this harvest saw only a part of that day
            unnamed[int(row.time)] = max(unnamed[int(row.time)], row.stories)
    for day, count in unnamed.items():
        rows[f"{day}:{site}"] = MissingRow(f"{day}:{site}", site, float(day), stories=count)
    return [
        *(_Change(row) for key, row in rows.items() if row != kept.get(key)),
        *(_Change(row, is_deleted=True) for key, row in kept.items() if key not in rows),
    ]


async def _gap_changes(reader: Reader, site: str, shortfall: Shortfall) -> list[_Change]:
    changes = [
        _Change(GapRow(f"{gap.start:.0f}-{gap.end:.0f}:{site}", site, gap.start, gap.end, True))
        for gap in shortfall.scrolled
    ]
    key = f"unread:{site}"
    if gap := shortfall.unread:
        return [*changes, _Change(GapRow(key, site, gap.start, gap.end, False))]
    closed = (await get(reader, GapRow, [key])).values()
    return [*changes, *(_Change(row, is_deleted=True) for row in closed)]


async def _apply(transaction: Transaction, changes: list[_Change]) -> None:
    erased = await get(transaction.reader, BanRow, (f"url:{c.row.id}" for c in changes))
    for change in changes:
        if change.is_deleted:
            transaction.writes.delete(type(change.row), [change.row.id])
        elif f"url:{change.row.id}" not in erased:
            transaction.writes.put(change.row)
