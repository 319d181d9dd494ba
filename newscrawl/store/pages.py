"""Writing and reading pages. Compression runs outside any transaction."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from cachetools import LRUCache
from isal.isal_zlib import crc32

from newscrawl.compression import DamagedError
from newscrawl.records import Page
from newscrawl.store.backends.base import Backend, Reader, Writes, batches_by_weight, fetch, get
from newscrawl.store.contents import payload_of, read_frames, split_payload
from newscrawl.store.dictionaries import (
    BatchDictionaries,
    DictionaryCache,
    Packed,
    SiteDictionary,
    add_dictionary,
    latest_dictionary,
    pack,
    unpack,
)
from newscrawl.store.schema import BanRow, ContentRow, DictionaryRow, PageRow
from newscrawl.store.stories import replace_page, update_stories
from newscrawl.store.transaction import Transaction
from newscrawl.store.values import instant, storable
from newscrawl.store.versions import (
    address_id,
    as_page_of,
    keep_stories,
    pages_to_keep,
    with_older_pages_as_versions,
)
from newscrawl.urls.clean import story_id

BATCH_PAGES = 128
BATCH_BYTES = 24 << 20
SITES_REMEMBERED = 50_000


class PageStore:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._cache = DictionaryCache()
        self._current = LRUCache[str, SiteDictionary](SITES_REMEMBERED)
        self._writing = asyncio.Lock()

    async def put(self, pages: Iterable[Page]) -> int:
        """Store the pages that are neither banned nor known, and count them."""
        stored = 0
        async with self._writing:
            for downloads in _rounds(pages):
                for batch in batches_by_weight(
                    downloads.items(), lambda item: len(item[1].content), BATCH_BYTES, BATCH_PAGES
                ):
                    stored += await self._put_batch(dict(batch))
        return stored

    async def load(self, rows: Sequence[PageRow]) -> list[tuple[PageRow, Page]]:
        """The pages of these rows, less those whose HTML is purged."""
        rows = [row for row in rows if row.codec]
        while rows:
            dictionaries = await self._dictionaries(
                row.dictionary for row in rows if row.dictionary
            )
            sizes = {row.content: row.stored_bytes for row in rows if row.content}
            frames = await self._frames(sizes)
            lost = [
                row
                for row in rows
                if (row.content and row.content not in frames)
                or (row.dictionary and row.dictionary not in dictionaries)
            ]
            if not lost:
                return await asyncio.to_thread(_unpack_all, rows, frames, dictionaries)
            # Either they were replaced or purged just now, or their bytes are really missing.
            again = await fetch(self._backend, PageRow, [row.id for row in rows])
            if again.get(lost[0].id) == lost[0]:
                raise DamagedError(f"the HTML of {lost[0].final_url} is missing")
            rows = [again[row.id] for row in rows if row.id in again and again[row.id].codec]
        return []

    async def repack(self, rows: Sequence[PageRow], without: Collection[str]) -> None:
        """Compress stored pages anew, with none of these dictionaries."""
        pages = {row.id: page for row, page in await self.load(rows)}
        current = {s: known for s, known in self._current.items() if known.row.id not in without}
        dictionaries = await self._dictionaries(known.row.id for known in current.values())
        payloads = ((row, payload_of(pages[row.id])) for row in rows if row.id in pages)
        packed = pack(payloads, current, dictionaries)

        async def work(reader: Reader, writes: Writes) -> bool:
            old = await get(reader, PageRow, (row.id for row in rows))
            if any(old.get(row.id) != row for row in rows) or await _lacks_any(reader, packed):
                writes.delete(ContentRow, (row.id for row in packed.contents))
                return False
            _enter(writes, packed, old)
            return True

        is_written = await self._backend.write(work, packed.contents)
        self._current.clear()
        if is_written:
            self._current.update(current)

    async def _dictionaries(self, ids: Iterable[str]) -> BatchDictionaries:
        wanted = set(ids)
        texts = self._cache.held(wanted)
        missing = wanted - texts.keys()

        async def read(reader: Reader) -> dict[str, bytes]:
            rows = await get(reader, DictionaryRow, missing)
            return await read_frames(reader, {key: row.stored_bytes for key, row in rows.items()})

        return BatchDictionaries(
            self._cache, texts, await self._backend.read(read) if missing else {}
        )

    async def _frames(self, sizes: dict[str, int]) -> dict[str, bytes]:
        return await self._backend.read(lambda reader: read_frames(reader, sizes))

    async def _put_batch(self, pages: dict[str, Page]) -> int:
        described = [_describe(key, page) for key, page in pages.items()]
        while True:
            rows, kept, current = await self._backend.read(partial(self._plan, rows=described))
            if not rows:
                # They may be there by a dead writer's commit, which any write first completes.
                return await self._backend.write(_nothing)
            dictionaries = await self._dictionaries(known.row.id for known in current.values())
            earlier = [
                (as_page_of(version, row), page)
                for version, version_rows in kept.items()
                for row, page in await self.load(version_rows)
            ]
            both = (*earlier, *((row, pages[address_id(row.id)]) for row in rows))
            packed = pack(((row, payload_of(page)) for row, page in both), current, dictionaries)
            if await self._commit(rows, kept, packed):
                self._current.update(current)
                return len(rows)
            self._current.clear()

    async def _plan(
        self, reader: Reader, rows: list[PageRow]
    ) -> tuple[list[PageRow], dict[str, list[PageRow]], dict[str, SiteDictionary]]:
        old = await get(reader, PageRow, (row.id for row in rows))
        rows = await with_older_pages_as_versions(reader, rows, old)
        old |= await get(reader, PageRow, (row.id for row in rows if row.id != address_id(row.id)))
        for row in rows:
            # A page that is fetched again no longer comes by way of its feed.
            if row.id in old and row.published_hint is None:
                row.published_hint = old[row.id].published_hint
        rows = await _admitted(reader, rows, old)
        current = {}
        for site in {row.site for row in rows}:
            if site in self._current:
                current[site] = self._current[site]
            elif dictionary := await latest_dictionary(reader, site):
                current[site] = SiteDictionary(dictionary)
        return rows, await pages_to_keep(reader, rows, old), current

    async def _commit(
        self, rows: list[PageRow], kept: dict[str, list[PageRow]], packed: Packed
    ) -> bool:
        """False if a purge or another writer has overtaken the plan since it was made."""

        async def work(reader: Reader, writes: Writes) -> bool:
            old = await get(reader, PageRow, (row.id for row in rows))
            if (
                len(await _admitted(reader, rows, old)) < len(rows)
                or await pages_to_keep(reader, rows, old) != kept
                or await _lacks_any(reader, packed)
            ):
                writes.delete(ContentRow, (row.id for row in packed.contents))
                return False
            transaction = await Transaction.open(reader, writes)
            _enter(writes, packed, old)
            for version, earlier in kept.items():
                for purged in (row for row in earlier if not row.codec):
                    writes.put(as_page_of(version, purged))
            await keep_stories(transaction, list(kept))
            stories = dict.fromkeys(page.story for page in (*rows, *old.values()))
            await update_stories(transaction, stories)
            transaction.close()
            return True

        return await self._backend.write(work, packed.contents)


def _rounds(pages: Iterable[Page]) -> list[dict[str, Page]]:
    """The pages by their ids. Each further download of an address goes into a later round."""
    rounds: defaultdict[int, dict[str, Page]] = defaultdict(dict)
    downloads: Counter[str] = Counter()
    for page in sorted(pages, key=lambda page: instant(page.fetched)):
        key = story_id(page.final_url)
        rounds[downloads[key]][key] = page
        downloads[key] += 1
    return list(rounds.values())


async def _nothing(reader: Reader, writes: Writes) -> int:
    return 0


async def _lacks_any(reader: Reader, packed: Packed) -> bool:
    """Whether a dictionary that the pages need has been deleted."""
    needed = {page.dictionary for page in packed.pages if page.dictionary}
    needed -= {row.id for row in packed.dictionaries}
    return bool(needed) and await reader.count(DictionaryRow, {"id": list(needed)}) < len(needed)


def _enter(writes: Writes, packed: Packed, old: dict[str, PageRow]) -> None:
    for dictionary in packed.dictionaries:
        add_dictionary(writes, dictionary)
    for page in packed.pages:
        replace_page(writes, old.get(page.id), page)


def bans_against(page: PageRow) -> set[str]:
    addresses = address_id(page.id), address_id(page.story), story_id(page.url)
    return {f"site:{page.site}", *(f"url:{key}" for key in addresses)}


async def _admitted(reader: Reader, rows: list[PageRow], old: dict[str, PageRow]) -> list[PageRow]:
    rows = [row for row in rows if row.id not in old or _supersedes(row, old[row.id])]
    if not await reader.ids(BanRow, {}, limit=1):
        return rows
    bans = await get(reader, BanRow, (ban for row in rows for ban in bans_against(row)))
    return [row for row in rows if bans_against(row).isdisjoint(bans)]


def _supersedes(new: PageRow, old: PageRow) -> bool:
    if new.fetched != old.fetched:
        return instant(new.fetched) >= instant(old.fetched)
    facts = ("checksum", "site", "story_url", "part", "published_hint")
    return old.codec is None or any(getattr(new, name) != getattr(old, name) for name in facts)


def _describe(key: str, page: Page) -> PageRow:
    return PageRow(
        id=key,
        story=key if page.story_url == page.final_url else story_id(page.story_url),
        url=storable(page.url),
        final_url=storable(page.final_url),
        story_url=storable(page.story_url),
        part=page.part,
        site=storable(page.site),
        status=page.status,
        fetched=page.fetched,
        published_hint=storable(page.published_hint),
        checksum=crc32(page.content),
        raw_bytes=len(page.content),
    )


def _unpack_all(
    rows: Sequence[PageRow], frames: dict[str, bytes], dictionaries: BatchDictionaries
) -> list[tuple[PageRow, Page]]:
    return [(row, _page(row, *split_payload(unpack(row, frames, dictionaries)))) for row in rows]


def _page(row: PageRow, headers: dict[str, str], content: bytes) -> Page:
    return Page(
        url=row.url,
        final_url=row.final_url,
        site=row.site,
        status=row.status,
        headers=headers,
        fetched=row.fetched,
        content=content,
        story_url=row.story_url,
        part=row.part,
        published_hint=row.published_hint,
    )
