"""The Store, on the tables of either back end. `protocol` documents its methods."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from functools import partial
from typing import TypeVar

from newscrawl.records import Article, Harvest, Page, SiteHarvest
from newscrawl.store.backend import (
    Backend,
    Changes,
    Reader,
    Span,
    batches,
    batches_by_weight,
    fetch,
    having,
    scan,
)
from newscrawl.store.history import harvest_rows, latest_harvests, site_history
from newscrawl.store.holdings import look_up, states_of
from newscrawl.store.ledger import Ledger
from newscrawl.store.pages import PageKeeper
from newscrawl.store.protocol import Bans, Extracted, Held, PageEntry, Selection, Story, Totals
from newscrawl.store.results import MOST_ARTICLE_BYTES, article_of, prepare, record_results
from newscrawl.store.selecting import select_stories, with_articles
from newscrawl.store.stories import add_hints, by_story, one_per_part
from newscrawl.store.tables import (
    COUNTERS,
    ArticleRow,
    BanRow,
    MetaRow,
    NoteRow,
    PageRow,
    Row,
    StoryRow,
    TotalsRow,
)

T = TypeVar("T")

RESULTS_PER_COMMIT = 200
PAGES_PER_READ = 32
READ_BYTES = 8 << 20


class TableStore:
    def __init__(self, backend: Backend, identity: str) -> None:
        self.backend = backend
        self.identity = identity
        self.keeper = PageKeeper(backend)

    async def close(self) -> None:
        await self.backend.close()

    async def transact(self, work: Callable[[Ledger], Awaitable[T]]) -> T:
        async def with_ledger(reader: Reader, changes: Changes) -> T:
            ledger = await Ledger.open(reader, changes)
            result = await work(ledger)
            ledger.close()
            return result

        return await self.backend.write(with_ledger)

    async def put_pages(self, pages: Sequence[Page]) -> int:
        return await self.keeper.put(pages)

    async def put_hints(self, hints: Mapping[str, str]) -> None:
        await self.transact(partial(add_hints, hints=hints))

    async def pages(self, selection: Selection) -> AsyncIterator[Page]:
        async for rows in self._page_rows(selection):
            for batch in batches_by_weight(rows, lambda r: r.raw_bytes, READ_BYTES, PAGES_PER_READ):
                for _, page in await self.keeper.load(batch):
                    yield page

    async def page_entries(self, selection: Selection) -> AsyncIterator[PageEntry]:
        async for stories in self._selected(selection):
            pages = await self._pages_by_story(stories)
            held = await self.backend.read(partial(states_of, stories=stories))
            for row in (page for story in stories for page in pages.get(story.id, ())):
                addresses = row.url, row.final_url, row.story_url
                yield PageEntry(*addresses, row.site, row.fetched, row.part, held[row.story].state)

    async def look_up(self, urls: Collection[str]) -> dict[str, Held]:
        return await self.backend.read(partial(look_up, urls=urls))

    async def unextracted(self, limit: int, without: Collection[str] = ()) -> list[str]:
        taken = set(without)
        stories = await self.backend.read(
            lambda reader: reader.find(
                StoryRow, {"pending": Span(1)}, order="pending", limit=limit + len(taken)
            )
        )
        return [story.id for story in stories if story.id not in taken][:limit]

    async def story_ids(
        self, selection: Selection, unless_stamped: Mapping[str, str] | None = None
    ) -> AsyncIterator[str]:
        stamps = unless_stamped or {}
        async for stories in self._selected(selection):
            for story in stories:
                stamp = stamps.get(story.site, stamps.get(""))
                if story.has_html and (story.pending or stamp is None or story.stamp != stamp):
                    yield story.id

    async def stories(self, ids: Sequence[str]) -> list[Story]:
        # The stories are read before their pages, so that a revision is never ahead of them.
        found = await fetch(self.backend, StoryRow, ids)
        stories = [found[key] for key in ids if key in found and found[key].has_html]
        rows = await self._pages_by_story(stories)
        parts = [row for story in rows.values() for row in one_per_part(story)]
        pages: dict[str, list[Page]] = {}
        for row, page in await self.keeper.load(parts):
            pages.setdefault(row.story, []).append(page)
        return [Story(s.id, s.site, s.revision, pages[s.id]) for s in stories if s.id in pages]

    async def put_extracted(self, results: Sequence[Extracted]) -> None:
        prepared = await asyncio.to_thread(lambda: [prepare(result) for result in results])
        for batch in batches_by_weight(
            prepared, lambda item: item.size, MOST_ARTICLE_BYTES // 2, RESULTS_PER_COMMIT
        ):
            await self.transact(partial(record_results, batch=batch))

    async def articles(self, selection: Selection) -> AsyncIterator[Article]:
        async for stories in select_stories(self.backend, selection, "seq"):
            for story, row in await with_articles(self.backend, stories, selection.words):
                # The story may have been extracted again between the two reads.
                if row.fields["is_article"]:
                    yield article_of(story, row)

    async def last_seq(self) -> int:
        row = (await fetch(self.backend, MetaRow, ["seq"])).get("seq")
        return int(row.value) if row else 0

    async def results(self, ids: Sequence[str]) -> dict[str, Extracted]:
        stories = await fetch(self.backend, StoryRow, ids)
        rows = await fetch(self.backend, ArticleRow, ids)
        return {
            key: Extracted(
                key,
                story.extracted,
                story.stamp or "",
                article_of(story, rows[key]) if key in rows else None,
                story.error,
                story.sketch or b"",
            )
            for key, story in stories.items()
            if story.extracted is not None
        }

    async def totals(self) -> dict[str, Totals]:
        return {
            row.id: Totals(**counts)
            async for rows in scan(self.backend, TotalsRow)
            for row in rows
            if any((counts := {name: getattr(row, name) for name in COUNTERS}).values())
        }

    async def bans(self) -> Bans:
        bans = [row.id.partition(":") async for rows in scan(self.backend, BanRow) for row in rows]
        return Bans(
            sites=frozenset(name for kind, _, name in bans if kind == "site"),
            urls=frozenset(name for kind, _, name in bans if kind == "url"),
        )

    async def put_harvest(self, harvest: Harvest, sites: Sequence[SiteHarvest] = ()) -> None:
        for batch in batches(await asyncio.to_thread(harvest_rows, harvest, sites)):
            await self.put_rows(batch)

    async def harvests(self, limit: int) -> list[Harvest]:
        return await latest_harvests(self.backend, limit)

    async def site_history(
        self, limit: int, sites: Collection[str] | None = None
    ) -> dict[str, list[SiteHarvest]]:
        return await site_history(self.backend, limit, sites)

    async def note(self, key: str) -> str | None:
        row = (await fetch(self.backend, NoteRow, [key])).get(key)
        return row.value if row else None

    async def put_note(self, key: str, value: str) -> None:
        await self.put_rows([NoteRow(key, value)])

    async def put_rows(self, rows: Sequence[Row]) -> None:
        async def work(ledger: Ledger) -> None:
            for row in rows:
                ledger.changes.put(row)

        if rows:
            await self.transact(work)

    async def delete_rows(self, table: type[Row], ids: Collection[str]) -> None:
        async def work(ledger: Ledger) -> None:
            ledger.changes.delete(table, ids)

        if ids:
            await self.transact(work)

    async def _selected(self, selection: Selection) -> AsyncIterator[list[StoryRow]]:
        async for stories in select_stories(self.backend, selection, "number"):
            if selection.words:
                found = await with_articles(self.backend, stories, selection.words)
                stories = [story for story, _ in found]
            yield stories

    async def _page_rows(self, selection: Selection) -> AsyncIterator[list[PageRow]]:
        async for stories in self._selected(selection):
            pages = await self._pages_by_story(stories)
            yield [page for story in stories for page in pages.get(story.id, ())]

    async def _pages_by_story(self, stories: Sequence[StoryRow]) -> dict[str, list[PageRow]]:
        ids = [story.id for story in stories]
        return by_story(await self.backend.read(lambda r: having(r, PageRow, "story", ids)))
