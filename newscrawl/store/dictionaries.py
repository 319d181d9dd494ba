"""Compression against an earlier page of the same site, and when to choose a new such page.

The page that becomes a dictionary is stored as that dictionary and nowhere else, so a
dictionary costs no space of its own.
"""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.compression import DamagedError, compress, compress_quickly, decompress
from newscrawl.store.backend import Changes, Reader
from newscrawl.store.contents import new_content_id, piece_ids, pieces_of
from newscrawl.store.shelf import Shelf
from newscrawl.store.tables import ContentRow, DictionaryRow, PageRow
from newscrawl.store.values import instant
from newscrawl.store.versions import address_id

ZSTD = "zstd"
IS_DICTIONARY = "dictionary"

USEFUL_SIZES = range(256, 4 << 20)
MOST_USES = 500
MOST_AGE = 14 * 86400  # menus and teasers drift even where the layout stays
LEAST_PATIENCE, MOST_PATIENCE = 2, 64
PROVEN_FITS = 16
TRY_EVERY = 4  # pages, once so many in a row have not fitted


class Current(Struct):
    """The dictionary that this process uses for a site, and how well it has been doing."""

    row: DictionaryRow
    patience: int = LEAST_PATIENCE  # misfits in a row that end it
    uses: int = 0
    fits: int = 0
    misfits: int = 0

    def record(self, raw_bytes: int, stored_bytes: int) -> None:
        plain_estimate = raw_bytes * self.row.stored_bytes / self.row.raw_bytes
        self.uses += 1
        if stored_bytes > plain_estimate / 2:
            self.fits, self.misfits = 0, self.misfits + 1
        else:
            self.fits, self.misfits = self.fits + 1, 0
        if self.fits >= PROVEN_FITS:
            self.patience = LEAST_PATIENCE

    @property
    def is_worth_trying(self) -> bool:
        return self.misfits < TRY_EVERY or self.misfits % TRY_EVERY == 0

    def is_spent(self, now: float) -> bool:
        return (
            self.misfits >= self.patience
            or self.uses >= MOST_USES
            or now - self.row.created > MOST_AGE
        )


class Packed(Struct):
    """Compressed pages, ready to be committed."""

    pages: list[PageRow] = []
    dictionaries: list[DictionaryRow] = []
    contents: list[ContentRow] = []


async def latest_dictionary(reader: Reader, site: str) -> DictionaryRow | None:
    rows = await reader.find(
        DictionaryRow, {"site": site}, order="created", descending=True, limit=1
    )
    return rows[0] if rows else None


def pack(
    pages: Iterable[tuple[PageRow, bytes]], current: dict[str, Current], shelf: Shelf
) -> Packed:
    """Compress payloads, and update `current` with the dictionaries that this makes."""
    packed = Packed()
    for page, payload in pages:
        content_id = new_content_id(page.id)
        fetched = instant(page.fetched)
        known = current.get(page.site)
        if known and known.row.id not in shelf:
            known = None
        if len(payload) in USEFUL_SIZES and (not known or known.is_spent(fetched)):
            frame = compress(payload)
            address = address_id(page.id)
            row = DictionaryRow(content_id, page.site, fetched, address, len(payload), len(frame))
            # Where pages share little, no dictionary fits: try new ones ever more rarely.
            patience = min(known.patience * 2, MOST_PATIENCE) if known else LEAST_PATIENCE
            current[page.site] = Current(row, patience)
            shelf.add(row.id, frame, payload)
            packed.dictionaries.append(row)
            page = replace(page, codec=IS_DICTIONARY, dictionary=row.id, content=None)
            page.stored_bytes = 0
        else:
            used = known.row.id if known and known.is_worth_trying else None
            frame = compress(payload, shelf[used]) if used else compress_quickly(payload)
            if known:
                known.record(len(payload), len(frame))
            page = replace(page, codec=ZSTD, content=content_id, stored_bytes=len(frame))
            page.dictionary = used
        packed.pages.append(page)
        packed.contents += pieces_of(content_id, frame)
    return packed


def unpack(page: PageRow, frames: Mapping[str, bytes], shelf: Shelf) -> bytes:
    dictionary = shelf[page.dictionary] if page.dictionary else None
    if page.codec == IS_DICTIONARY and dictionary:
        return dictionary.dict_content
    if page.codec == ZSTD and page.content:
        return decompress(frames[page.content], dictionary)
    raise DamagedError(f"{page.final_url} has the unknown codec {page.codec}")


def add_dictionary(changes: Changes, row: DictionaryRow) -> None:
    changes.put(row)
    changes.count(row.site, stored_bytes=row.stored_bytes)


def remove_dictionary(changes: Changes, row: DictionaryRow) -> None:
    changes.delete(DictionaryRow, [row.id])
    changes.delete(ContentRow, piece_ids(row.id, row.stored_bytes))
    changes.count(row.site, stored_bytes=-row.stored_bytes)
