"""The Store: all that the rest of the crawler asks of the stored pages and articles."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, TypeVar

from msgspec import structs

from newscrawl.errors import UsageError
from newscrawl.records import Article, Harvest, Hint, Page, SiteHarvest
from newscrawl.sites.labels import has_labels, merged, require_labels
from newscrawl.sites.registry import KnownSite, Registry
from newscrawl.sites.site import Site
from newscrawl.store.articles import MOST_ARTICLE_BYTES, prepare, record_batch
from newscrawl.store.backends.base import (
    Backend,
    Reader,
    Span,
    Where,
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
from newscrawl.store.queries import (
    outdated_sites,
    select_stories,
    unextracted_stories,
    with_articles,
)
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
from newscrawl.store.registry import RegistryCache, announce_some, write_sites
from newscrawl.store.revisions import withdraw
from newscrawl.store.schema import (
    LEFT_OUT,
    ArticleRow,
    BanRow,
    DeletionRow,
    MetaRow,
    NoteRow,
    PageRow,
    RegistryRow,
    Row,
    SiteRow,
    StoryRow,
    TotalsRow,
)
from newscrawl.store.stories import add_hints, one_per_part
from newscrawl.store.transaction import Transaction
from newscrawl.store.versions import counter_of, is_revision
from newscrawl.store.waiting import StoryPages, with_pages
from newscrawl.store.words.index import WordIndex

T = TypeVar("T")
Change = Article | Deletion

RESULTS_PER_COMMIT = 200
PAGES_PER_READ = 32
READ_BYTES = 8 << 20


class Store:
    """Every write is a durable upsert. An outage raises StoreUnavailableError.

    Callers know a site by its name, and the rows by its key: `sites.registry` has both.
    """

    def __init__(self, backend: Backend, identity: str) -> None:
        self.backend = backend
        self.identity = identity  # shared with the pool, and kept by a copy
        self.page_store = PageStore(backend)
        self.word_index = WordIndex(backend)
        self.registry = RegistryCache(backend).read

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
        key = (await self.registry()).key
        return await self.page_store.put([replace(page, site=key(page.site)) for page in pages])

    async def put_hints(self, hints: Mapping[str, Hint]) -> None:
        """Give a feed's entry to the pages that lack one, by their own or their story's id."""
        await self.transact(partial(add_hints, hints=hints))

    async def pages(self, selection: Selection) -> AsyncIterator[Page]:
        name = (await self.registry()).name
        async for rows in self._page_rows(selection):
            for batch in batches_by_weight(rows, lambda r: r.raw_bytes, READ_BYTES, PAGES_PER_READ):
                for _, page in await self.page_store.load(batch):
                    yield replace(page, site=name(page.site))

    async def page_entries(self, selection: Selection) -> AsyncIterator[PageEntry]:
        name = (await self.registry()).name
        async for stories in self._selected(selection):
            stories = [story for story in stories if not is_revision(story.id)]
            pages = await self._with_pages(stories)
            held = await self.backend.read(partial(states_of, stories=stories))
            for row in (page for stored in pages for page in stored.own):
                addresses = row.url, row.final_url, row.story_url
                state = held[row.story].state
                yield PageEntry(*addresses, name(row.site), row.fetched, row.part, state)

    async def look_up(self, urls: Collection[str]) -> dict[str, Held]:
        """Those of the addresses that are a stored page's final one, or a story's."""
        return await self.backend.read(partial(look_up, urls=urls))

    async def unextracted(self, limit: int, without: Collection[str] = ()) -> dict[str, str]:
        """Stories' sites by id, where a page is newer than the result. Oldest first."""
        taken, name = set(without), (await self.registry()).name
        stories = await self.backend.read(
            lambda reader: reader.find(
                StoryRow, {"pending": Span(1)}, order="pending", limit=limit + len(taken)
            )
        )
        waiting = [story for story in stories if story.id not in taken][:limit]
        return {story.id: name(story.site) for story in waiting}

    async def story_ids(
        self, selection: Selection, unless_version: Mapping[str, str] | None = None
    ) -> AsyncIterator[str]:
        """Ids of stories with HTML, less those extracted by their site's extractor version.

        The version under the key "" serves the sites that are not named.
        """
        versions, name = unless_version or {}, (await self.registry()).name

        def version_of(site: str) -> str | None:
            return versions.get(name(site), versions.get(""))

        if versions and selection.takes_whole_sites:
            found = self._perhaps_outdated(selection, version_of)
        else:
            found = self._selected(selection)
        async for stories in found:
            for story in stories:
                version = version_of(story.site)
                is_current = version is not None and story.extractor_version == version
                if story.pending or (story.has_html and not is_current):
                    yield story.id

    async def stories(self, ids: Collection[str]) -> list[Story]:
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
        name = (await self.registry()).name
        pages = {
            row.id: replace(page, site=name(page.site))
            for row, page in await self.page_store.load(list(rows.values()))
        }
        results = await self.results([s.story.id for s in stored if s.story.digest])

        def loaded(parts: list[PageRow]) -> list[Page]:
            return [pages[row.id] for row in parts if row.id in pages]

        def story_of(stored: StoryPages) -> Story:
            story, key = stored.story, stored.story.id
            article = results[key].article if key in results else None
            is_purged = key in compared and key not in earlier
            before = article if is_purged else loaded(earlier.get(key, [])) or None
            parts = loaded(stored.parts)
            site = name(story.site)
            return Story(key, site, story.generation, parts, stored.has_more, before, article)

        return [story for story in map(story_of, stored) if story.pages]

    async def put_extracted(self, results: Sequence[Extracted]) -> dict[str, Effect]:
        """Commit results, number new and changed articles, merge duplicates and mark reprints.

        A result for an outdated generation is dropped. One without an article keeps the old one.
        Returns what became of the articles whose stories were downloaded again.
        """
        await self.word_index.extend()  # first, so that its failure never hides a commit
        registry = await self.registry()
        prepared = await asyncio.to_thread(lambda: [prepare(_keyed(r, registry)) for r in results])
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
        found = await self.backend.read(partial(with_earlier_revisions, articles=articles))
        # The given ones have their names already, and a name may be another site's key.
        registry, given = await self.registry(), set(map(id, articles))
        return [a if id(a) in given else _labelled(a, registry) for a in found]

    async def revisions(self, url: str) -> list[Article]:
        """Every revision of the exported story that has this address, oldest first."""
        return await self._read_articles(partial(history_of, url=url))

    async def recent_revisions(self, since: float, limit: int) -> list[tuple[Article, Article]]:
        """The article before and after each of the latest changes, newest first."""
        pairs = await self.backend.read(partial(recent_revisions, since=since, limit=limit))
        registry = await self.registry()
        return [(_labelled(old, registry), _labelled(new, registry)) for old, new in pairs]

    async def withdraw(self, urls: Collection[str], now: float) -> int:
        """Mark the stories that are exported from these addresses as gone, and count them."""
        return await self.transact(partial(withdraw, urls=urls, now=now)) if urls else 0

    async def changes(self, selection: Selection) -> AsyncIterator[Article | Deletion]:
        """The change log after `selection.after`, by rising `seq`, up to the moment of the call.

        Only `sites` and `labels` apply to deletions, as no more is kept of them. The articles of
        a site that these no longer select come as deletions, since the reader may have them.
        """
        # On MongoDB a commit appears table by table. Up to this number, all of it is there.
        last = await self.last_seq() if selection.up_to is None else selection.up_to
        span = Span(min(selection.after or 0, last) + 1, last + 1)
        registry = await self.registry()
        keys = registry.select(selection.sites, selection.labels)
        former = registry.once_selected(selection.sites, selection.labels)
        deletions = _by_seq(
            self._deletions(span, None if keys is None else {*keys, *former}),
            self._deselected(span, former),
        )
        async for change in _by_seq(self.articles(selection), deletions):
            if (change.seq or 0) > last:
                break
            yield change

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
        read = await self._read_articles(partial(articles_of, found=found))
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
        name, sums = (await self.registry()).name, defaultdict[str, Counter[str]](Counter)
        async for rows in scan(self.backend, TotalsRow):
            for row in rows:
                sums[name(row.id)].update({c: getattr(row, c) for c in Totals.__struct_fields__})
        return {site: Totals(**counts) for site, counts in sums.items() if any(counts.values())}

    async def site_names(self) -> set[str]:
        """The sites that have pages or a history, or that a harvest has begun on."""
        registry = await self.registry()
        keys = [row.id async for rows in scan(self.backend, SiteRow) for row in rows]
        listed = (name for name, site in registry.by_name.items() if site.lists)
        return {*map(registry.name, keys), *listed, *await self.totals()}

    async def put_sites(self, sites: Sequence[KnownSite]) -> None:
        """Also finishes what a process that was killed had begun to announce."""
        for batch in batches(sites):
            await self.transact(partial(write_sites, sites=batch))
        while await self.backend.read(lambda r: r.count(RegistryRow, {"outdated": Span(0)})):
            await self.transact(announce_some)

    async def check_labels(self, selection: Selection) -> None:
        """Raise UsageError if they select nothing. The change log also knows former labels."""
        if not selection.labels:
            return
        registry, is_log = await self.registry(), selection.after is not None
        labels = {
            key: merged([site.labels, site.former_labels]) if is_log else site.labels
            for key, site in registry.by_key.items()
        }
        require_labels(selection.labels, labels.values())
        named = (labels.get(key, {}) for key in registry.keys(selection.sites))
        if selection.sites and not any(has_labels(own, selection.labels) for own in named):
            raise UsageError(f"none of these sites has the labels: {', '.join(selection.sites)}")

    async def count_pages(self) -> int:
        return sum(site.pages for site in (await self.totals()).values())

    async def break_down(self, selection: Selection) -> Breakdown:
        counts = Counter[str]()
        if selection.takes_whole_sites:
            for row in await self._totals_of(selection):
                counts.update({name: getattr(row, name) for name in ("articles", *LEFT_OUT)})
        else:
            async for stories in self._stories(selection, "number"):
                counts.update(filter(None, map(counter_of, stories)))
        return Breakdown(counts.total(), *(counts[name] for name in ("articles", *LEFT_OUT)))

    async def bans(self) -> Bans:
        bans = [row.id.partition(":") async for rows in scan(self.backend, BanRow) for row in rows]
        registry = await self.registry()
        return Bans(
            sites=frozenset(registry.name(key) for kind, _, key in bans if kind == "site"),
            urls=frozenset(name for kind, _, name in bans if kind == "url"),
        )

    async def put_harvest(self, harvest: Harvest, sites: Sequence[SiteHarvest] = ()) -> None:
        if sites:
            key = (await self.registry()).key
            sites = [structs.replace(site, site=key(site.site)) for site in sites]
        for batch in batches(await asyncio.to_thread(harvest_rows, harvest, sites)):
            await self.put_rows(batch)

    async def harvests(self, limit: int) -> list[Harvest]:
        """The latest harvests, newest first."""
        return await latest_harvests(self.backend, limit)

    async def site_history(
        self, limit: int, sites: Collection[str] | None = None
    ) -> dict[str, list[SiteHarvest]]:
        """Each site's latest `limit` records, newest first."""
        registry, history = await self.registry(), defaultdict[str, list[SiteHarvest]](list)
        keys = None if sites is None else registry.keys(sites)
        for key, records in (await site_history(self.backend, limit, keys)).items():
            name = registry.name(key)
            history[name] += (structs.replace(record, site=name) for record in records)
        return {n: sorted(rs, key=lambda r: -r.harvest)[:limit] for n, rs in history.items()}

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
        key = (await self.registry()).key(site)
        return await self.backend.read(
            partial(sample_stories, site=key, after=after, fewest=fewest)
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

    async def _totals_of(self, selection: Selection) -> list[TotalsRow]:
        keys = (await self.registry()).select(selection.sites, selection.labels)
        totals = [row async for rows in scan(self.backend, TotalsRow) for row in rows]
        return totals if keys is None else [row for row in totals if row.id in keys]

    async def _perhaps_outdated(
        self, selection: Selection, version_of: Callable[[str], str | None]
    ) -> AsyncIterator[list[StoryRow]]:
        """Of a site whose results are all up to date, only the unextracted stories are read."""
        versions = {row.id: version_of(row.id) for row in await self._totals_of(selection)}
        outdated = await self.backend.read(partial(outdated_sites, versions=versions))
        if outdated:
            sites = Selection(sites=tuple(outdated))
            async for stories in select_stories(self.backend, sites, "number"):
                yield stories
        others = versions.keys() - outdated
        async for stories in unextracted_stories(self.backend):
            yield [story for story in stories if story.site in others]

    async def _articles(self, selection: Selection) -> AsyncIterator[list[Article]]:
        async for stories in self._stories(selection, "seq"):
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
        return await self._read_articles(partial(articles_of, found=news))

    async def _read_articles(
        self, read: Callable[[Reader], Awaitable[list[Article]]]
    ) -> list[Article]:
        # In this order, the labels are never older than the `seq` that announces them.
        articles, registry = await self.backend.read(read), await self.registry()
        return [_labelled(article, registry) for article in articles]

    async def _read_rights(self, row: ArticleRow) -> None:
        """Add what the story's pages say, where no extractor has yet read their rights."""
        from newscrawl.extraction.rights import rights_of  # other readers are spared the parser

        for story in await self.stories([row.id]):
            stated = (right for page in story.pages for right in rights_of(page))
            row.fields["rights"] = sorted({*stated, *(row.fields.get("rights") or ())})

    async def _deletions(self, span: Span, keys: Collection[str] | None) -> AsyncIterator[Deletion]:
        async for rows in scan(self.backend, DeletionRow, {"seq": span}, order="seq"):
            for row in rows:
                if keys is None or row.site in keys:
                    yield Deletion(row.id, row.seq)

    async def _deselected(self, span: Span, keys: list[str]) -> AsyncIterator[Deletion]:
        if keys:
            where: Where = {"site": keys, "seq": span}
            index = "site", "seq", "time"
            async for stories in scan(self.backend, StoryRow, where, order="seq", index=index):
                for story in stories:
                    yield Deletion(story.exported_id, story.seq or 0)

    async def _stories(
        self, selection: Selection, order: Literal["seq", "number"]
    ) -> AsyncIterator[list[StoryRow]]:
        keys = (await self.registry()).select(selection.sites, selection.labels)
        if keys != []:
            by_key = structs.replace(selection, sites=tuple(keys or ()))
            async for stories in select_stories(self.backend, by_key, order):
                yield stories

    async def _selected(self, selection: Selection) -> AsyncIterator[list[StoryRow]]:
        async for stories in self._stories(selection, "number"):
            if selection.words:
                found = await with_articles(self.backend, stories, selection.words)
                stories = [story for story, _ in found]
            yield stories

    async def _page_rows(self, selection: Selection) -> AsyncIterator[list[PageRow]]:
        async for stories in self._selected(selection):
            yield [page for s in await self._with_pages(stories) for page in s.own + s.waiting]

    async def _with_pages(self, stories: Sequence[StoryRow]) -> list[StoryPages]:
        return list((await self.backend.read(partial(with_pages, stories=stories))).values())


def _labelled(article: Article, registry: Registry) -> Article:
    site = registry.by_key.get(article.site or "")
    if not site or (site.name, site.labels) == (article.site, article.labels):
        return article
    return replace(article, site=site.name, labels=dict(site.labels))


def _keyed(result: Extracted, registry: Registry) -> Extracted:
    """So a new name changes no article's digest."""
    article = result.article
    if not article or not article.site or (key := registry.key(article.site)) == article.site:
        return result
    return structs.replace(result, article=replace(article, site=key))


async def _by_seq(
    first: AsyncIterator[Change], second: AsyncIterator[Change]
) -> AsyncIterator[Change]:
    waiting = await anext(second, None)
    async for change in first:
        while waiting and (waiting.seq or 0) < (change.seq or 0):
            yield waiting
            waiting = await anext(second, None)
        yield change
    while waiting:
        yield waiting
        waiting = await anext(second, None)
