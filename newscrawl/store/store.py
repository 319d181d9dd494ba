"""The Store: all that the rest of the crawler asks of the stored pages and articles."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from functools import partial
from typing import TypeVar

from newscrawl.records import Article, Harvest, Hint, Page, SiteHarvest
from newscrawl.sites.site import Site
from newscrawl.store.articles import MOST_ARTICLE_BYTES, prepare, record_batch
from newscrawl.store.backends.base import (
    Backend,
    Reader,
    Span,
    Writes,
    batches,
    batches_by_weight,
    fetch,
    having,
    scan,
)
from newscrawl.store.history import harvest_rows, latest_harvests, site_history
from newscrawl.store.pages import PageStore
from newscrawl.store.profiles import (
    Learned,
    Sampled,
    profile_of,
    read_learned,
    read_profiles,
    sample_stories,
    write_learned,
    write_profiles,
)
from newscrawl.store.queries import select_stories, with_articles
from newscrawl.store.reading import (
    articles_of,
    history_of,
    look_up,
    recent_revisions,
    states_of,
    with_earlier_revisions,
)
from newscrawl.store.records import (
    Bans,
    Breakdown,
    Deletion,
    Effect,
    Extracted,
    Held,
    PageEntry,
    Selection,
    Story,
    Totals,
)
from newscrawl.store.revisions import withdraw
from newscrawl.store.schema import (
    COUNTERS,
    ArticleRow,
    BanRow,
    DeletionRow,
    MetaRow,
    NoteRow,
    PageRow,
    Row,
    StoryRow,
    TotalsRow,
)
from newscrawl.store.stories import add_hints, one_per_part
from newscrawl.store.transaction import Transaction
from newscrawl.store.versions import is_revision
from newscrawl.store.waiting import StoryPages, with_pages

T = TypeVar("T")

RESULTS_PER_COMMIT = 200
PAGES_PER_READ = 32
READ_BYTES = 8 << 20


class Store:
    """Every write is a durable upsert. An outage raises StoreUnavailableError."""

    def __init__(self, backend: Backend, identity: str) -> None:
        self.backend = backend
        self.identity = identity  # shared with the pool, and kept by a copy
        self.page_store = PageStore(backend)

    async def close(self) -> None:
        await self.backend.close()

    async def transact(self, work: Callable[[Transaction], Awaitable[T]]) -> T:
        async def in_transaction(reader: Reader, writes: Writes) -> T:
            transaction = await Transaction.open(reader, writes)
            result = await work(transaction)
            transaction.close()
            return result

        return await self.backend.write(in_transaction)

    async def put_pages(self, pages: Sequence[Page]) -> int:
        """Compress and commit the pages, and mark their stories as unextracted.

        Returns how many were stored: a page that is banned or already there is dropped. A further
        download of an address waits beside its story until extraction has compared the two.
        """
        return await self.page_store.put(pages)

    async def put_hints(self, hints: Mapping[str, Hint]) -> None:
        """Give a feed's entry to the pages that lack one, by their own or their story's id."""
        await self.transact(partial(add_hints, hints=hints))

    async def pages(self, selection: Selection) -> AsyncIterator[Page]:
        async for rows in self._page_rows(selection):
            for batch in batches_by_weight(rows, lambda r: r.raw_bytes, READ_BYTES, PAGES_PER_READ):
                for _, page in await self.page_store.load(batch):
                    yield page

    async def page_entries(self, selection: Selection) -> AsyncIterator[PageEntry]:
        async for stories in self._selected(selection):
            stories = [story for story in stories if not is_revision(story.id)]
            pages = await self._with_pages(stories)
            held = await self.backend.read(partial(states_of, stories=stories))
            for row in (page for stored in pages for page in stored.own):
                addresses = row.url, row.final_url, row.story_url
                yield PageEntry(*addresses, row.site, row.fetched, row.part, held[row.story].state)

    async def look_up(self, urls: Collection[str]) -> dict[str, Held]:
        """Those of the addresses that are a stored page's final one, or a story's."""
        return await self.backend.read(partial(look_up, urls=urls))

    async def unextracted(self, limit: int, without: Collection[str] = ()) -> list[str]:
        """Ids of stories with pages newer than their result, oldest first, less `without`."""
        taken = set(without)
        stories = await self.backend.read(
            lambda reader: reader.find(
                StoryRow, {"pending": Span(1)}, order="pending", limit=limit + len(taken)
            )
        )
        return [story.id for story in stories if story.id not in taken][:limit]

    async def story_ids(
        self, selection: Selection, unless_version: Mapping[str, str] | None = None
    ) -> AsyncIterator[str]:
        """Ids of stories with HTML, less those extracted by their site's extractor version.

        The version under the key "" serves the sites that are not named.
        """
        versions = unless_version or {}
        async for stories in self._selected(selection):
            for story in stories:
                extractor_version = versions.get(story.site, versions.get(""))
                is_current = (
                    extractor_version is not None and story.extractor_version == extractor_version
                )
                if story.pending or (story.has_html and not is_current):
                    yield story.id

    async def stories(self, ids: Sequence[str]) -> list[Story]:
        # The stories are read before their pages, so that a generation is never ahead of them.
        found = await fetch(self.backend, StoryRow, ids)
        stored = await self._with_pages([found[key] for key in ids if key in found])
        stored = [s for s in stored if s.can_be_extracted]
        compared = {s.story.id: s for s in stored if s.download and s.story.group}
        earlier = {key: one_per_part(s.own) for key, s in compared.items() if s.story.has_html}
        rows = {
            row.id: row
            for parts in (*(s.parts for s in stored), *earlier.values())
            for row in parts
        }
        pages = {row.id: page for row, page in await self.page_store.load(list(rows.values()))}
        results = await self.results([s.story.id for s in stored if s.story.digest])

        def loaded(parts: list[PageRow]) -> list[Page]:
            return [pages[row.id] for row in parts if row.id in pages]

        def story_of(stored: StoryPages) -> Story:
            story, key = stored.story, stored.story.id
            article = results[key].article if key in results else None
            is_purged = key in compared and key not in earlier
            before = article if is_purged else loaded(earlier.get(key, [])) or None
            parts = loaded(stored.parts)
            return Story(key, story.site, story.generation, parts, stored.has_more, before, article)

        return [story for story in map(story_of, stored) if story.pages]

    async def put_extracted(self, results: Sequence[Extracted]) -> dict[str, Effect]:
        """Commit results, number new and changed articles, merge duplicates and mark reprints.

        A result for an outdated generation is dropped. One without an article keeps the old one.
        Returns what became of the articles whose stories were downloaded again.
        """
        prepared = await asyncio.to_thread(lambda: [prepare(result) for result in results])
        effects: dict[str, Effect] = {}
        for batch in batches_by_weight(
            prepared, lambda item: item.size, MOST_ARTICLE_BYTES // 2, RESULTS_PER_COMMIT
        ):
            effects |= await record_batch(self.backend, self.page_store, batch)
        return effects

    async def articles(self, selection: Selection) -> AsyncIterator[Article]:
        """The stories that are news, by rising `seq`."""
        async for articles in self._articles(selection):
            for article in articles:
                yield article

    async def all_revisions(self, selection: Selection) -> AsyncIterator[Article]:
        """As `articles`, with each one's earlier revisions before it. Those have no `seq`."""
        async for articles in self._articles(selection):
            for batch in batches(articles, PAGES_PER_READ):
                for article in await self.with_revisions(batch):
                    yield article

    async def with_revisions(self, articles: Sequence[Article]) -> list[Article]:
        return await self.backend.read(partial(with_earlier_revisions, articles=articles))

    async def revisions(self, url: str) -> list[Article]:
        """Every revision of the exported story that has this address, oldest first."""
        return await self.backend.read(partial(history_of, url=url))

    async def recent_revisions(self, since: float, limit: int) -> list[tuple[Article, Article]]:
        """The article before and after each of the latest changes, newest first."""
        return await self.backend.read(partial(recent_revisions, since=since, limit=limit))

    async def withdraw(self, urls: Collection[str], now: float) -> int:
        """Mark the stories that are exported from these addresses as gone, and count them."""
        return await self.transact(partial(withdraw, urls=urls, now=now)) if urls else 0

    async def changes(self, selection: Selection) -> AsyncIterator[Article | Deletion]:
        """The change log after `selection.after`, by rising `seq`, up to the moment of the call.

        Of the other filters only `sites` applies to deletions, as no more is kept of them.
        """
        # On MongoDB a commit appears table by table. Up to this number, all of it is there.
        last = await self.last_seq() if selection.up_to is None else selection.up_to
        span = Span(min(selection.after or 0, last) + 1, last + 1)
        deletions = self._deletions(span, selection.sites)
        deletion = await anext(deletions, None)
        async for article in self.articles(selection):
            assert article.seq
            if article.seq > last:
                break
            while deletion and deletion.seq < article.seq:
                yield deletion
                deletion = await anext(deletions, None)
            yield article
        while deletion:
            yield deletion
            deletion = await anext(deletions, None)

    async def changes_at(self, seqs: list[int]) -> list[Article | Deletion]:
        """The change log's entries with these numbers, less those that later ones replaced."""
        stories = await self.backend.read(lambda r: having(r, StoryRow, "seq", seqs))
        deleted = await self.backend.read(lambda r: having(r, DeletionRow, "seq", seqs))
        return [*await self._news(stories), *(Deletion(row.id, row.seq) for row in deleted)]

    async def last_seq(self) -> int:
        """The greatest `seq` given out so far."""
        row = (await fetch(self.backend, MetaRow, ["seq"])).get("seq")
        return int(row.value) if row else 0

    async def results(self, ids: Sequence[str]) -> dict[str, Extracted]:
        """The stored results of these stories, news or not."""
        stories = await fetch(self.backend, StoryRow, ids)
        found = await with_articles(self.backend, list(stories.values()))
        read = await self.backend.read(partial(articles_of, found=found))
        articles = {story.id: article for (story, _), article in zip(found, read, strict=True)}
        return {
            key: Extracted(
                key,
                story.extracted,
                story.extractor_version or "",
                articles.get(key),
                story.error,
                story.signature or b"",
            )
            for key, story in stories.items()
            if story.extracted is not None
        }

    async def totals(self) -> dict[str, Totals]:
        """Counters by site; no table is scanned."""
        return {
            row.id: Totals(**counts)
            async for rows in scan(self.backend, TotalsRow)
            for row in rows
            if any((counts := {name: getattr(row, name) for name in COUNTERS}).values())
        }

    async def count_pages(self) -> int:
        return sum(site.pages for site in (await self.totals()).values())

    async def break_down(self, selection: Selection) -> Breakdown:
        counts = Counter[str]()
        async for stories in select_stories(self.backend, selection, "number"):
            stories = [story for story in stories if not is_revision(story.id)]
            counts["exported"] += sum(story.seq is not None for story in stories)
            others = [story for story in stories if story.seq is None]
            held = await self.backend.read(partial(states_of, stories=others))
            states = (held[story.id].state for story in others)
            counts.update("duplicates" if state == "exported" else state for state in states)
        return Breakdown(counts.total(), **counts)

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
        """The latest harvests, newest first."""
        return await latest_harvests(self.backend, limit)

    async def site_history(
        self, limit: int, sites: Collection[str] | None = None
    ) -> dict[str, list[SiteHarvest]]:
        """Each site's latest `limit` records, newest first."""
        return await site_history(self.backend, limit, sites)

    async def profiles(self, given: Sequence[Site] = (), *, remember: bool = False) -> list[Site]:
        """The sites that are not extracted generically: as given, else as last remembered."""
        profiles = await self.backend.read(read_profiles)
        changed = [site for site in given if profile_of(site) != profiles.get(site.name)]
        if remember:
            for batch in batches(changed):
                await self.transact(partial(write_profiles, sites=batch))
        profiles |= {site.name: profile_of(site) for site in changed}
        return [profile for name in sorted(profiles) if (profile := profiles[name])]

    async def learned(self, sites: Collection[str]) -> dict[str, Learned]:
        return await self.backend.read(partial(read_learned, sites=sites))

    async def put_learned(self, site: str, old: Learned, new: Learned) -> Learned:
        """Replace `old`, unless another process has. Returns what the store then holds."""
        return await self.transact(partial(write_learned, site=site, old=old, new=new))

    async def sample(self, site: str, *, after: int, fewest: int) -> Sampled | None:
        """Runs of stories to learn from, if `fewest` have come after that number."""
        return await self.backend.read(
            partial(sample_stories, site=site, after=after, fewest=fewest)
        )

    async def note(self, key: str) -> str | None:
        """A small named value, such as a pipeline's cursor."""
        row = (await fetch(self.backend, NoteRow, [key])).get(key)
        return row.value if row else None

    async def put_note(self, key: str, value: str) -> None:
        await self.put_rows([NoteRow(key, value)])

    async def put_rows(self, rows: Sequence[Row]) -> None:
        async def work(transaction: Transaction) -> None:
            for row in rows:
                transaction.writes.put(row)

        if rows:
            await self.transact(work)

    async def delete_rows(self, table: type[Row], ids: Collection[str]) -> None:
        async def work(transaction: Transaction) -> None:
            transaction.writes.delete(table, ids)

        if ids:
            await self.transact(work)

    async def _articles(self, selection: Selection) -> AsyncIterator[list[Article]]:
        async for stories in select_stories(self.backend, selection, "seq"):
            yield await self._news(stories, selection.words, selection.unreserved)

    async def _news(
        self, stories: Sequence[StoryRow], words: Sequence[str] = (), read_rights: bool = False
    ) -> list[Article]:
        found = await with_articles(self.backend, stories, words)
        # A story may have been extracted again between the two reads.
        news = [(story, row) for story, row in found if row.fields["is_article"]]
        for story, row in news if read_rights else ():
            if story.pending or row.fields.get("rights") is None:
                await self._read_rights(row)
        return await self.backend.read(partial(articles_of, found=news))

    async def _read_rights(self, row: ArticleRow) -> None:
        """Add what the story's pages say, where no extractor has yet read their rights."""
        from newscrawl.extraction.rights import rights_of  # other readers are spared the parser

        for story in await self.stories([row.id]):
            stated = (right for page in story.pages for right in rights_of(page))
            row.fields["rights"] = sorted({*stated, *(row.fields.get("rights") or ())})

    async def _deletions(self, span: Span, sites: Collection[str]) -> AsyncIterator[Deletion]:
        async for rows in scan(self.backend, DeletionRow, {"seq": span}, order="seq"):
            for row in rows:
                if not sites or row.site in sites:
                    yield Deletion(row.id, row.seq)

    async def _selected(self, selection: Selection) -> AsyncIterator[list[StoryRow]]:
        async for stories in select_stories(self.backend, selection, "number"):
            if selection.words:
                found = await with_articles(self.backend, stories, selection.words)
                stories = [story for story, _ in found]
            yield stories

    async def _page_rows(self, selection: Selection) -> AsyncIterator[list[PageRow]]:
        async for stories in self._selected(selection):
            yield [page for s in await self._with_pages(stories) for page in s.own + s.waiting]

    async def _with_pages(self, stories: Sequence[StoryRow]) -> list[StoryPages]:
        return list((await self.backend.read(partial(with_pages, stories=stories))).values())
