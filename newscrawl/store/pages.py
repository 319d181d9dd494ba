"""Writing and reading pages. Compression runs outside any transaction."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from cachetools import LRUCache
from isal.isal_zlib import crc32
from msgspec.structs import replace

from newscrawl.compression import DamagedError, as_dictionary, compress, decompress
from newscrawl.records import Labels, Page
from newscrawl.store.backends.base import Backend, Reader, Writes, batches_by_weight, fetch, get
from newscrawl.store.contents import (
    new_content_id,
    payload_of,
    pieces_of,
    read_frames,
    split_payload,
)
from newscrawl.store.dictionaries import (
    DELTA,
    BatchDictionaries,
    DictionaryCache,
    Packed,
    SiteDictionary,
    add_dictionary,
    latest_dictionary,
    pack,
    unpack,
)
from newscrawl.store.revisits import Move
from newscrawl.store.schema import BanRow, ContentRow, DictionaryRow, PageRow
from newscrawl.store.stories import replace_page, update_stories
from newscrawl.store.transaction import Transaction
from newscrawl.store.values import instant, storable
from newscrawl.store.versions import address_id, is_waiting
from newscrawl.store.waiting import mark_waiting, placed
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
        return [(row, _page(row, *split_payload(data))) for row, data in await self._payloads(rows)]

    async def copies(self, moves: Sequence[Move]) -> Packed:
        """The pages under their new ids, less those that have gone meanwhile."""
        sources = {move.source.id: move.source for move in moves}
        frames = await self._frames(
            {p.content: p.stored_bytes for p in sources.values() if p.content}
        )
        pairs = [page for move in moves if move.base for page in (move.source, move.base.source)]
        payloads = {row.id: payload for row, payload in await self._payloads(pairs)}
        packed = Packed()
        for move in moves:
            page, frame = move.target, frames.get(move.source.content or "")
            if move.base and payloads.keys() >= {move.source.id, move.base.source.id}:
                frame = compress(
                    payloads[move.source.id], as_dictionary(payloads[move.base.source.id])
                )
                page = replace(page, codec=DELTA, dictionary=move.base.target.id)
            if frame:
                content = new_content_id(page.id)
                page = replace(page, content=content, stored_bytes=len(frame))
                packed.contents += pieces_of(content, frame)
            if frame or not page.content:
                packed.pages.append(page)
        return packed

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

    async def _payloads(self, rows: Sequence[PageRow]) -> list[tuple[PageRow, bytes]]:
        rows = [row for row in rows if row.codec]
        while rows:
            needed = {row.dictionary: row.codec for row in rows if row.dictionary}
            earlier = [key for key, codec in needed.items() if codec == DELTA]
            dictionaries = await self._dictionaries(needed.keys() - earlier)
            base_rows = await fetch(self._backend, PageRow, earlier) if earlier else {}
            bases = {row.id: data for row, data in await self._payloads(list(base_rows.values()))}
            sizes = {row.content: row.stored_bytes for row in rows if row.content}
            frames = await self._frames(sizes)
            lost = [
                row
                for row in rows
                if (row.content and row.content not in frames)
                or (
                    row.dictionary
                    and row.dictionary not in dictionaries
                    and row.dictionary not in bases
                )
            ]
            if not lost:
                return await asyncio.to_thread(_unpack_all, rows, frames, dictionaries, bases)
            # Either they were replaced or purged just now, or their bytes are really missing.
            again = await fetch(self._backend, PageRow, [row.id for row in rows])
            if again.get(lost[0].id) == lost[0]:
                raise DamagedError(f"the HTML of {lost[0].final_url} is missing")
            rows = [again[row.id] for row in rows if row.id in again and again[row.id].codec]
        return []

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
            rows, current = await self._backend.read(partial(self._plan, rows=described))
            if not rows:
                # They may be there by a dead writer's commit, which any write first completes.
                return await self._backend.write(_nothing)
            dictionaries = await self._dictionaries(known.row.id for known in current.values())
            payloads = ((row, payload_of(pages[address_id(row.id)])) for row in rows)
            if await self._commit(described, rows, pack(payloads, current, dictionaries)):
                self._current.update(current)
                return len(rows)
            self._current.clear()

    async def _plan(
        self, reader: Reader, rows: list[PageRow]
    ) -> tuple[list[PageRow], dict[str, SiteDictionary]]:
        rows = await _admitted(reader, rows)
        current = {}
        for site in {row.site for row in rows}:
            if site in self._current:
                current[site] = self._current[site]
            elif dictionary := await latest_dictionary(reader, site):
                current[site] = SiteDictionary(dictionary)
        return rows, current

    async def _commit(self, described: list[PageRow], rows: list[PageRow], packed: Packed) -> bool:
        """False if a purge or another writer has overtaken the plan since it was made."""

        async def work(reader: Reader, writes: Writes) -> bool:
            if await _admitted(reader, described) != rows or await _lacks_any(reader, packed):
                writes.delete(ContentRow, (row.id for row in packed.contents))
                return False
            old = await get(reader, PageRow, (row.id for row in rows))
            transaction = await Transaction.open(reader, writes)
            _enter(writes, packed, old)
            stories = dict.fromkeys(page.story for page in (*rows, *old.values()))
            await update_stories(transaction, stories)
            await mark_waiting(transaction, (p for p in packed.pages if is_waiting(p.id)))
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


async def _admitted(reader: Reader, rows: list[PageRow]) -> list[PageRow]:
    if await reader.ids(BanRow, {}, limit=1):
        bans = await get(reader, BanRow, (ban for row in rows for ban in bans_against(row)))
        rows = [row for row in rows if bans_against(row).isdisjoint(bans)]
    return await placed(reader, rows)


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
        title_hint=storable(page.labels.title) if page.labels else None,
        author_hint=storable(page.labels.author) if page.labels else None,
    )


def _unpack_all(
    rows: Sequence[PageRow],
    frames: dict[str, bytes],
    dictionaries: BatchDictionaries,
    bases: dict[str, bytes],
) -> list[tuple[PageRow, bytes]]:
    def payload(row: PageRow) -> bytes:
        if row.codec == DELTA and row.content and row.dictionary:
            return decompress(frames[row.content], as_dictionary(bases[row.dictionary]))
        return unpack(row, frames, dictionaries)

    return [(row, payload(row)) for row in rows]


def _page(row: PageRow, headers: dict[str, str], rights: tuple[str, ...], content: bytes) -> Page:
    labels = Labels(row.title_hint or "", row.author_hint or "")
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
        site_rights=rights,
        labels=labels if labels != Labels() else None,
    )
