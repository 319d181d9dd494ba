"""Making one store an exact copy of another, on either back end.

The two are compared table by table and only the differences are written, so a copy that was
interrupted goes on where it stopped, and a later one brings only what is new.
"""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from functools import partial

import msgspec
from msgspec import Struct

from newscrawl.errors import BusyError, NewscrawlError, UsageError
from newscrawl.store.backends.base import (
    BATCH,
    Backend,
    Reader,
    Span,
    Writes,
    batches,
    batches_by_weight,
    fetch,
    following,
    read_meta,
)
from newscrawl.store.schema import (
    COPYING,
    TABLES,
    ArticleRow,
    BanRow,
    ContentRow,
    HarvestRow,
    MetaRow,
    PageRow,
    Row,
    StoryRow,
)

PASSES = 3
CONTENTS_PER_READ = 32
COMMIT_BYTES = 6 << 20
COPIED = "copied"  # in `meta`: what `changes` was when this store last received a copy


class Copied(Struct):
    pages: int = 0
    articles: int = 0
    written: int = 0  # rows of any table
    deleted: int = 0


class Copier:
    def __init__(
        self,
        source: Backend,
        target: Backend,
        *,
        thorough: bool = False,
        report: Callable[[Copied], None] = lambda copied: None,
    ) -> None:
        """`thorough` also compares the HTML and the articles that an earlier copy verified."""
        self._source, self._target = source, target
        self._thorough = thorough
        self._report = report
        self._copied = Copied()

    async def run(self, *, overwrite: bool = False) -> Copied:
        meta = await self._source.read(read_meta)
        await self._require_safe(meta, overwrite)
        await self._commit([MetaRow("identity", meta["identity"]), MetaRow(COPYING, "1")])
        for _ in range(PASSES):
            await self._pass()
            before, meta = meta, await self._source.read(read_meta)
            if meta == before:
                break
        else:
            raise BusyError(
                f"{self._source.name} keeps changing: run the copy again when nothing writes to it"
            )
        meta[COPIED] = meta.get("changes", "0")
        outdated = (await self._target.read(read_meta)).keys() - meta.keys()
        await self._commit(
            [MetaRow(name, value) for name, value in meta.items()], MetaRow, outdated
        )
        if self._copied.deleted:
            await self._target.compact()
        return self._copied

    async def _require_safe(self, source: dict[str, str], overwrite: bool) -> None:
        target = await self._target.read(read_meta)
        if COPYING in source:
            raise NewscrawlError(f"{self._source.name} is itself an unfinished copy")
        if target["identity"] != source["identity"]:
            if await self._target.read(_holds_anything):
                raise UsageError(f"{self._target.name} already holds another store")
        elif not (overwrite or COPYING in target or _is_ancestor(target, source)):
            raise UsageError(
                f"{self._target.name} has changes that {self._source.name} lacks; "
                "copy the other way, or give --overwrite to lose them"
            )

    async def _pass(self) -> None:
        """Rows are added after the rows that they refer to, and deleted before them."""
        tables = [table for table in TABLES if table is not MetaRow]
        for table in tables:
            if table is ArticleRow and not self._thorough:
                continue  # an article changes only along with its story, and goes with it
            async for ids in _all_ids(self._source, table):
                if table is ContentRow:
                    await self._add_contents(ids)
                else:
                    await self._add(table, ids)
                self._report(self._copied)
        for table in reversed(tables):
            async for ids in _all_ids(self._target, table):
                if extra := await _absent(self._source, table, ids):
                    await self._commit([], table, extra)
                    self._copied.deleted += len(extra)

    async def _add(self, table: type[Row], ids: list[str]) -> None:
        rows = await self._differing(table, ids)
        if table is StoryRow:
            articles = await self._differing(ArticleRow, [row.id for row in rows])
            await self._write_verified(articles)
        await self._write_verified(rows)

    async def _add_contents(self, ids: list[str]) -> None:
        # A content row never changes, so having its id is having it.
        missing = await _absent(self._target, ContentRow, ids)
        for batch in batches(ids if self._thorough else missing, CONTENTS_PER_READ):
            rows = await self._differing(ContentRow, batch)
            if damaged := {row.id for row in rows}.difference(missing):
                await self._commit([], ContentRow, damaged)
            await self._write_verified(rows)

    async def _differing(self, table: type[Row], ids: list[str]) -> list[Row]:
        wanted, present = (
            await fetch(self._source, table, ids),
            await fetch(self._target, table, ids),
        )
        return [row for key, row in wanted.items() if present.get(key) != row]

    async def _write_verified(self, rows: list[Row]) -> None:
        for batch in batches_by_weight(rows, _size, COMMIT_BYTES):
            table = type(batch[0])
            await self._commit(batch)
            stored = await fetch(self._target, table, [row.id for row in batch])
            if wrong := [row.id for row in batch if stored.get(row.id) != row]:
                await self._commit([], table, wrong)
                raise NewscrawlError(
                    f"{self._target.name} does not give back what was written to {table.table}"
                )
            self._copied.written += len(batch)
            self._copied.pages += len(batch) * (table is PageRow)
            self._copied.articles += sum(isinstance(r, StoryRow) and bool(r.seq) for r in batch)

    async def _commit(
        self, rows: Sequence[Row], table: type[Row] = MetaRow, deleted: Iterable[str] = ()
    ) -> None:
        async def work(reader: Reader, writes: Writes) -> None:
            writes.delete(table, deleted)
            for row in rows:
                if not isinstance(row, ContentRow):
                    writes.put(row)

        await self._target.write(work, [row for row in rows if isinstance(row, ContentRow)])


def _is_ancestor(target: dict[str, str], source: dict[str, str]) -> bool:
    """Whether the target is unchanged since a copy between the two, in either direction."""
    changes = target.get("changes", "0")
    unchanged = changes in (target.get(COPIED), source.get(COPIED))
    return unchanged and int(changes) <= int(source.get("changes", "0"))


async def _holds_anything(reader: Reader) -> bool:
    return any([await reader.ids(table, {}, 1) for table in (PageRow, HarvestRow, BanRow)])


async def _all_ids(backend: Backend, table: type[Row]) -> AsyncIterator[list[str]]:
    start = ""
    while ids := await backend.read(partial(_ids, table=table, wanted=Span(start))):
        start = following(ids[-1])
        yield ids


async def _absent(backend: Backend, table: type[Row], ids: list[str]) -> list[str]:
    present = set(await backend.read(partial(_ids, table=table, wanted=ids)))
    return [key for key in ids if key not in present]


async def _ids(reader: Reader, table: type[Row], wanted: Span | list[str]) -> list[str]:
    return await reader.ids(table, {"id": wanted}, BATCH)


def _size(row: Row) -> int:
    return len(row.data if isinstance(row, ContentRow) else msgspec.msgpack.encode(row))
