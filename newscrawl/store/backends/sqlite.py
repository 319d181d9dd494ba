"""The embedded back end: one SQLite file that several processes may write."""

import asyncio
import os
import shutil
import sqlite3
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

import msgspec
from msgspec.structs import astuple, fields

from newscrawl.compression import compress, decompress
from newscrawl.errors import NewscrawlError, StoreUnavailableError
from newscrawl.store.backends.base import (
    Index,
    R,
    Reader,
    ReadOnlyError,
    Span,
    Where,
    Writes,
    batches,
)
from newscrawl.store.schema import COUNTERS, TABLES, ArticleRow, ContentRow, MetaRow, Row, TotalsRow

T = TypeVar("T")

FILE_NAME = "store.sqlite"
APPLICATION_ID = 0x4E435257  # "NCRW"
LOCK_WAIT = 5.0
MOST_REOPENINGS = 10
PASSING_FAULTS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PROTOCOL,
}
DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}

COLUMN_TYPES = {str: "TEXT", int: "INTEGER", bool: "INTEGER", float: "REAL"}
# Each statement lets go of the GIL and must win it back, so one statement carries many rows.
ROWS_PER_STATEMENT = 32


class SqliteBackend:
    """Reads have a session of their own, so that they never queue behind a waiting write."""

    def __init__(self, path: Path, min_free_mb: int) -> None:
        self.name = str(path)
        self._path = path
        self._min_free_mb = min_free_mb
        self._reading = Session(path)
        self._writing = Session(path)

    async def prepare(self) -> None:
        await self._writing.run(_create_tables)

    async def read(self, work: Callable[[Reader], Awaitable[T]]) -> T:
        def job(connection: sqlite3.Connection) -> T:
            with _transaction(connection, "BEGIN"):
                return _finish(work(SqliteReader(connection)))

        return await self._reading.run(job)

    async def write(
        self, work: Callable[[Reader, Writes], Awaitable[T]], contents: Sequence[ContentRow] = ()
    ) -> T:
        def job(connection: sqlite3.Connection) -> T:
            with _transaction(connection, "BEGIN IMMEDIATE"):
                writes = Writes()
                result = _finish(work(SqliteReader(connection), writes))
                if contents or writes.puts[ArticleRow]:
                    self._require_room()
                _put(connection, ContentRow, contents)
                _apply(connection, writes)
            return result

        return await self._writing.run(job)

    async def compact(self) -> None:
        while await self._writing.run(_release_some_space):
            pass

    async def close(self) -> None:
        await self._reading.close()
        await self._writing.close()

    def _require_room(self) -> None:
        try:
            free_mb = shutil.disk_usage(self._path.parent).free >> 20
        except OSError as error:
            raise StoreUnavailableError(f"cannot reach the store {self.name}: {error}") from error
        if free_mb < self._min_free_mb:
            raise StoreUnavailableError(
                f"the disk of {self.name} is nearly full: {free_mb} MB are free, "
                f"and store.min_free_mb is {self._min_free_mb}"
            )


class SqliteReader:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    async def find(
        self,
        table: type[R],
        where: Where,
        *,
        order: str | None = None,
        descending: bool = False,
        limit: int | None = None,
        index: Index | None = None,
    ) -> list[R]:
        tail = (
            f"ORDER BY {table.stored_name(order)} {'DESC' if descending else ''}" if order else ""
        )
        if limit is not None:
            tail += f" LIMIT {limit:d}"
        decode = _decoder(table)  # the columns that an earlier format lacks take their defaults
        return [decode(*values) for values in self._select("*", table, where, index, tail)]

    async def count(self, table: type[Row], where: Where) -> int:
        return int(self._select("count(*)", table, where)[0][0])

    async def ids(self, table: type[Row], where: Where, limit: int) -> list[str]:
        rows = self._select("id", table, where, tail=f"ORDER BY id LIMIT {limit:d}")
        return [row_id for (row_id,) in rows]

    async def extent(
        self, table: type[Row], field: str, where: Where, index: Index
    ) -> tuple[int, int] | None:
        field = table.stored_name(field)
        [(least, greatest)] = self._select(f"min({field}), max({field})", table, where, index)
        return None if least is None else (least, greatest)

    def _select(
        self, what: str, table: type[Row], where: Where, index: Index | None = None, tail: str = ""
    ) -> list[Any]:
        condition, values = _condition(table, where)
        source = f"{table.table} INDEXED BY {_index_name(table, index)}" if index else table.table
        query = f"SELECT {what} FROM {source} WHERE {condition} {tail}"
        try:
            return self._connection.execute(query, values).fetchall()
        except sqlite3.OperationalError:
            # `meta` is missing where the file was made, and then its maker was killed.
            if (table is MetaRow or table.since_format > 1) and not self._exists(table):
                return []
            raise

    def _exists(self, table: type[Row]) -> bool:
        return bool(self._connection.execute(f"PRAGMA table_info({table.table})").fetchall())


class Session:
    """A connection and the one thread that uses it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="store")
        self._connection: sqlite3.Connection | None = None
        self._opened_at: FileState | None = None

    async def run(self, job: Callable[[sqlite3.Connection], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._run, job)

    async def close(self) -> None:
        if self._connection:
            await self.run(sqlite3.Connection.close)
            self._connection = None
        self._thread.shutdown(wait=False)

    def _run(self, job: Callable[[sqlite3.Connection], T]) -> T:
        for _ in range(MOST_REOPENINGS):
            try:
                result = job(self._connected())
            except Exception as error:
                if not self._is_stale():
                    if isinstance(error, sqlite3.Error):
                        raise _explained(error, self._path) from error
                    raise
            else:
                if not self._is_stale():
                    return result
            if self._connection:
                self._connection.close()
                self._connection = None
        raise StoreUnavailableError(f"the store {self._path} keeps changing while it is read")

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            # WAL mode wants to write beside the file, unless a writer has the log open already.
            state = None if os.access(self._path.parent, os.W_OK) else FileState.of(self._path)
            self._opened_at = state
            self._connection = _connect(self._path, immutable=bool(state and not state.has_log))
        return self._connection

    def _is_stale(self) -> bool:
        """An immutable connection takes no locks, so what it read beside a writer may be wrong."""
        if self._opened_at is None or (self._opened_at.has_log and self._connection):
            return False
        return FileState.of(self._path) != self._opened_at


class FileState(NamedTuple):
    """What any writer changes."""

    size: int
    modified: int
    has_log: bool

    @classmethod
    def of(cls, path: Path) -> "FileState":
        has_log = Path(f"{path}-wal").exists()
        try:
            status = path.stat()
        except OSError as error:
            raise NewscrawlError(f"cannot use the store {path}: {error.strerror}") from None
        return cls(status.st_size, status.st_mtime_ns, has_log)


def _connect(path: Path, *, immutable: bool) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path.as_uri() + ("?immutable=1" if immutable else ""),
        uri=True,
        timeout=LOCK_WAIT,
        isolation_level=None,
        cached_statements=64,
    )
    try:
        connection.executescript("""
            PRAGMA synchronous = FULL;
            PRAGMA secure_delete = ON;
            PRAGMA cache_size = -8000;
            PRAGMA wal_autocheckpoint = 8000;
            PRAGMA journal_size_limit = 67108864;
        """)
        owner, tables = connection.execute(
            "SELECT application_id, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id"
        ).fetchone()
        if tables and owner != APPLICATION_ID:
            raise NewscrawlError(f"{path} is another program's database, not a newscrawl store")
    except BaseException:
        connection.close()
        raise
    return connection


def _create_tables(connection: sqlite3.Connection) -> None:
    deadline = time.monotonic() + LOCK_WAIT
    while True:
        try:
            connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # SQLite does not wait for the lock when two processes switch to WAL at once.
            if _code(error) not in PASSING_FAULTS or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    with _transaction(connection, "BEGIN IMMEDIATE"):
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        for table in TABLES:
            for statement in _definitions(table):
                connection.execute(statement)
            present = connection.execute(f"PRAGMA table_info({table.table})").fetchall()
            for column in _columns(table)[len(present) :]:
                connection.execute(f"ALTER TABLE {table.table} ADD COLUMN {column}")


def _release_some_space(connection: sqlite3.Connection) -> bool:
    """Shrink the file by a bounded step, and say whether more is left to do."""
    free_pages = "PRAGMA freelist_count"
    (before,) = connection.execute(free_pages).fetchone()
    connection.executescript("PRAGMA incremental_vacuum(8000); PRAGMA wal_checkpoint(TRUNCATE)")
    (after,) = connection.execute(free_pages).fetchone()
    return bool(0 < after < before)


@contextmanager
def _transaction(connection: sqlite3.Connection, begin: str) -> Iterator[None]:
    connection.execute(begin)
    try:
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def _finish(work: Awaitable[T]) -> T:
    """Run a coroutine that awaits only a SqliteReader, and so never has to wait."""
    try:
        next(work.__await__())
    except StopIteration as done:
        result: T = done.value
        return result
    raise RuntimeError("a transaction awaited something other than its reader")


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _explained(error: sqlite3.Error, path: Path) -> NewscrawlError:
    code = _code(error)
    if code == sqlite3.SQLITE_READONLY:
        return ReadOnlyError(f"cannot use the store {path}: {error}")
    if code in PASSING_FAULTS:
        return StoreUnavailableError(f"the store {path} is unavailable: {error}")
    if code in DAMAGE:
        return NewscrawlError(f"the store {path} is damaged ({error}); restore it from a backup")
    return NewscrawlError(f"cannot use the store {path}: {error}")


def _columns(table: type[Row]) -> list[str]:
    return [f"{field.encode_name} {_column_type(field.type)}" for field in fields(table)]


def _definitions(table: type[Row]) -> Iterator[str]:
    columns = ", ".join(_columns(table))
    # Rows that are large, or that indexes point to, are cheaper under an integer key.
    layout = "" if table.bulky or table.indexes else "WITHOUT ROWID"
    yield f"CREATE TABLE IF NOT EXISTS {table.table} ({columns}, PRIMARY KEY (id)) {layout}"
    for index in table.indexes:
        indexed = list(map(table.stored_name, index))
        yield (
            f"CREATE INDEX IF NOT EXISTS {_index_name(table, index)} "
            f"ON {table.table} ({', '.join(indexed)}) WHERE {indexed[0]} IS NOT NULL"
        )


def _apply(connection: sqlite3.Connection, writes: Writes) -> None:
    for table in TABLES:
        _put(connection, table, writes.puts[table].values())
        for ids in batches(writes.deletes[table]):
            connection.execute(f"DELETE FROM {table.table} WHERE id IN {_marks(len(ids))}", ids)
    amounts = [
        (site, *(counts[name] for name in COUNTERS))
        for site, counts in writes.counts.items()
        if any(counts.values())
    ]
    sums = ", ".join(f"{name} = {name} + excluded.{name}" for name in COUNTERS)
    _insert(connection, TotalsRow, amounts, f"DO UPDATE SET {sums}")


def _put(connection: sqlite3.Connection, table: type[Row], rows: Collection[Row]) -> None:
    if rows:
        updates = ", ".join(
            f"{name} = excluded.{name}" for name in table.__struct_encode_fields__[1:]
        )
        action = f"DO UPDATE SET {updates}" if updates else "DO NOTHING"
        _insert(connection, table, [_encode(row) for row in rows], action)


def _insert(
    connection: sqlite3.Connection,
    table: type[Row],
    rows: Sequence[tuple[Any, ...]],
    on_conflict: str,
) -> None:
    columns = ", ".join(table.__struct_encode_fields__)
    for batch in batches(rows, ROWS_PER_STATEMENT):
        marks = ", ".join([_marks(len(batch[0]))] * len(batch))
        connection.execute(
            f"INSERT INTO {table.table} ({columns}) VALUES {marks} ON CONFLICT (id) {on_conflict}",
            [value for row in batch for value in row],
        )


def _encode(row: Row) -> tuple[Any, ...]:
    if isinstance(row, ArticleRow):
        return row.id, compress(msgspec.json.encode(row.fields))
    return astuple(row)


@cache
def _decoder(table: type[Row]) -> Callable[..., Any]:
    if table is ArticleRow:
        return lambda row_id, data: ArticleRow(row_id, msgspec.json.decode(decompress(data)))
    return table


def _condition(table: type[Row], where: Where) -> tuple[str, list[object]]:
    terms: list[str] = []
    values: list[object] = []
    for name, wanted in where.items():
        field = table.stored_name(name)
        if isinstance(wanted, Span):
            terms.append(f"{field} IS NOT NULL")
            for operator, bound in ((">=", wanted.low), ("<", wanted.high)):
                if bound is not None:
                    terms.append(f"{field} {operator} ?")
                    values.append(bound)
        elif isinstance(wanted, list):
            terms.append(f"{field} IN {_marks(len(wanted))}")
            values += wanted
        else:
            terms.append(f"{field} = ?")
            values.append(wanted)
    return " AND ".join(terms) or "1", values


def _marks(count: int) -> str:
    return f"({','.join('?' * count)})"


def _index_name(table: type[Row], index: Index) -> str:
    return "_".join((table.table, *map(table.stored_name, index)))


def _column_type(annotation: Any) -> str:
    optional = type(None) in get_args(annotation)
    return COLUMN_TYPES.get(get_args(annotation)[0] if optional else annotation, "BLOB")
