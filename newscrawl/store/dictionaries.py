"""Compression against an earlier page of the same site, and when to choose a new such page.

The page that becomes a dictionary is stored as that dictionary and nowhere else, so a
dictionary costs no space of its own.
"""

import threading
from collections.abc import Iterable, Mapping

from cachetools import LRUCache, TTLCache
from msgspec import Struct
from msgspec.structs import replace

from newscrawl.compression import (
    DamagedError,
    Dictionary,
    as_dictionary,
    compress,
    compress_quickly,
    decompress,
)
from newscrawl.store.backends.base import Reader, Writes
from newscrawl.store.contents import new_content_id, piece_ids, pieces_of
from newscrawl.store.schema import ContentRow, DictionaryRow, PageRow
from newscrawl.store.values import instant
from newscrawl.store.versions import address_id, is_waiting

ZSTD = "zstd"
IS_DICTIONARY = "dictionary"
DELTA = "delta"  # against the same page of the revision before

USEFUL_SIZES = range(256, 4 << 20)
MOST_USES = 500
MOST_AGE = 14 * 86400  # menus and teasers drift even where the layout stays
LEAST_MISS_LIMIT, MOST_MISS_LIMIT = 2, 64
PROVEN_FITS = 16
TRY_EVERY = 4  # pages, once so many in a row have not fitted

CACHE_BYTES = 64 << 20
IDLE_SECONDS = 8


class SiteDictionary(Struct):
    """The dictionary that this process uses for a site, and how well it has been doing."""

    row: DictionaryRow
    miss_limit: int = LEAST_MISS_LIMIT  # so many pages in a row that fit badly end its use
    uses: int = 0
    fits: int = 0
    misses: int = 0

    def record(self, raw_bytes: int, stored_bytes: int) -> None:
        plain_estimate = raw_bytes * self.row.stored_bytes / self.row.raw_bytes
        self.uses += 1
        if stored_bytes > plain_estimate / 2:
            self.fits, self.misses = 0, self.misses + 1
        else:
            self.fits, self.misses = self.fits + 1, 0
        if self.fits >= PROVEN_FITS:
            self.miss_limit = LEAST_MISS_LIMIT

    @property
    def is_worth_trying(self) -> bool:
        return self.misses < TRY_EVERY or self.misses % TRY_EVERY == 0

    def needs_replacing(self, now: float) -> bool:
        return (
            self.misses >= self.miss_limit
            or self.uses >= MOST_USES
            or now - self.row.created > MOST_AGE
        )


class Packed(Struct):
    """Compressed pages, ready to be committed."""

    pages: list[PageRow] = []
    dictionaries: list[DictionaryRow] = []
    contents: list[ContentRow] = []


class DictionaryCache:
    """A process's cache. When it is full, only idle dictionaries make way for new ones.

    Sites take turns, and evicting the least recent would always evict the one needed next.
    """

    def __init__(self) -> None:
        self._texts = LRUCache[str, Dictionary](CACHE_BYTES, getsizeof=len)
        # The sizes of those that are not idle. While these fit, only idle ones are evicted.
        self._in_use: TTLCache[str, int] = TTLCache(CACHE_BYTES, IDLE_SECONDS, getsizeof=int)
        self._lock = threading.Lock()

    def held(self, ids: Iterable[str]) -> dict[str, Dictionary]:
        with self._lock:
            texts = {key: self._texts[key] for key in ids if key in self._texts}
            self._in_use.update((key, len(text)) for key, text in texts.items())
            return texts

    def offer(self, key: str, text: Dictionary) -> bool:
        """Returns whether the text was taken in."""
        with self._lock:
            if self._in_use.currsize + len(text) > CACHE_BYTES:
                return False
            self._texts[key], self._in_use[key] = text, len(text)
            return True


class BatchDictionaries:
    """The dictionaries of one batch: the cached ones as text, the others as frames."""

    def __init__(
        self, cache: DictionaryCache, texts: dict[str, Dictionary], frames: dict[str, bytes]
    ) -> None:
        self._cache = cache
        self._texts = texts
        self._frames = frames
        self._last: dict[str, Dictionary] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._texts or key in self._frames

    def __getitem__(self, key: str) -> Dictionary:
        if key in self._texts:
            return self._texts[key]
        if key not in self._last:
            self.add(key, self._frames[key], decompress(self._frames[key]))
        return self._last[key]

    def add(self, key: str, frame: bytes, text: bytes) -> None:
        self._frames[key] = frame
        self._last = {key: as_dictionary(text)}
        if self._cache.offer(key, self._last[key]):
            self._texts |= self._last


async def latest_dictionary(reader: Reader, site: str) -> DictionaryRow | None:
    rows = await reader.find(
        DictionaryRow, {"site": site}, order="created", descending=True, limit=1
    )
    return rows[0] if rows else None


def pack(
    pages: Iterable[tuple[PageRow, bytes]],
    current: dict[str, SiteDictionary],
    dictionaries: BatchDictionaries,
) -> Packed:
    """Compress payloads, and update `current` with the dictionaries that this makes."""
    packed = Packed()
    for page, payload in pages:
        content_id = new_content_id(page.id)
        fetched = instant(page.fetched)
        known = current.get(page.site)
        if known and known.row.id not in dictionaries:
            known = None
        # A waiting page is usually dropped, and as a dictionary it would stay.
        may_serve = len(payload) in USEFUL_SIZES and not is_waiting(page.id)
        if may_serve and (not known or known.needs_replacing(fetched)):
            frame = compress(payload)
            address = address_id(page.id)
            row = DictionaryRow(content_id, page.site, fetched, address, len(payload), len(frame))
            # Where pages share little, no dictionary fits: try new ones ever more rarely.
            miss_limit = min(known.miss_limit * 2, MOST_MISS_LIMIT) if known else LEAST_MISS_LIMIT
            current[page.site] = SiteDictionary(row, miss_limit)
            dictionaries.add(row.id, frame, payload)
            packed.dictionaries.append(row)
            page = replace(page, codec=IS_DICTIONARY, dictionary=row.id, content=None)
            page.stored_bytes = 0
        else:
            used = known.row.id if known and known.is_worth_trying else None
            frame = compress(payload, dictionaries[used]) if used else compress_quickly(payload)
            if known:
                known.record(len(payload), len(frame))
            page = replace(page, codec=ZSTD, content=content_id, stored_bytes=len(frame))
            page.dictionary = used
        packed.pages.append(page)
        packed.contents += pieces_of(content_id, frame)
    return packed


def unpack(page: PageRow, frames: Mapping[str, bytes], dictionaries: BatchDictionaries) -> bytes:
    dictionary = dictionaries[page.dictionary] if page.dictionary else None
    if page.codec == IS_DICTIONARY and dictionary:
        return dictionary.dict_content
    if page.codec == ZSTD and page.content:
        return decompress(frames[page.content], dictionary)
    raise DamagedError(f"{page.final_url} has the unknown codec {page.codec}")


def add_dictionary(writes: Writes, row: DictionaryRow) -> None:
    writes.put(row)
    writes.count(row.site, stored_bytes=row.stored_bytes)


def remove_dictionary(writes: Writes, row: DictionaryRow) -> None:
    writes.delete(DictionaryRow, [row.id])
    writes.delete(ContentRow, piece_ids(row.id, row.stored_bytes))
    writes.count(row.site, stored_bytes=-row.stored_bytes)
