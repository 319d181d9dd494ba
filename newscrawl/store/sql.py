"""The tables and queries of `backend`, spelled in SQL."""

import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import Any, get_args

import msgspec
from msgspec.structs import astuple, fields

from newscrawl.compression import compress, decompress
from newscrawl.store.backend import Changes, Index, R, Span, Where, batches
from newscrawl.store.tables import COUNTERS, TABLES, ArticleRow, MetaRow, Row

COLUMN_TYPES = {str: "TEXT", int: "INTEGER", bool: "INTEGER", float: "REAL"}
# Each statement lets go of the GIL and must win it back, so one statement carries many rows.
ROWS_PER_STATEMENT = 32


class SqlReader:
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
        tail = f"ORDER BY {order} {'DESC' if descending else ''}" if order else ""
        if limit is not None:
            tail += f" LIMIT {limit:d}"
        columns = ", ".join(table.__struct_fields__)
        decode = _decoder(table)
        return [decode(*values) for values in self._select(columns, table, where, index, tail)]

    async def count(self, table: type[Row], where: Where) -> int:
        return int(self._select("count(*)", table, where)[0][0])

    async def ids(self, table: type[Row], where: Where, limit: int) -> list[str]:
        rows = self._select("id", table, where, tail=f"ORDER BY id LIMIT {limit:d}")
        return [row_id for (row_id,) in rows]

    async def extent(
        self, table: type[Row], field: str, where: Where, index: Index
    ) -> tuple[int, int] | None:
        [(least, greatest)] = self._select(f"min({field}), max({field})", table, where, index)
        return None if least is None else (least, greatest)

    def _select(
        self, what: str, table: type[Row], where: Where, index: Index | None = None, tail: str = ""
    ) -> list[Any]:
        condition, values = _condition(where)
        source = f"{table.table} INDEXED BY {_index_name(table, index)}" if index else table.table
        query = f"SELECT {what} FROM {source} WHERE {condition} {tail}"
        try:
            return self._connection.execute(query, values).fetchall()
        except sqlite3.OperationalError as error:
            if table is MetaRow and "no such table" in str(error):
                return []  # the file was made, and then its maker was killed
            raise


def definitions(table: type[Row]) -> Iterator[str]:
    columns = ", ".join(f"{field.name} {_column_type(field.type)}" for field in fields(table))
    # Rows that are large, or that indexes point to, are cheaper under an integer key.
    layout = "" if table.bulky or table.indexes else "WITHOUT ROWID"
    yield f"CREATE TABLE IF NOT EXISTS {table.table} ({columns}, PRIMARY KEY (id)) {layout}"
    for index in table.indexes:
        yield (
            f"CREATE INDEX IF NOT EXISTS {_index_name(table, index)} "
            f"ON {table.table} ({', '.join(index)}) WHERE {index[0]} IS NOT NULL"
        )


def apply(connection: sqlite3.Connection, changes: Changes) -> None:
    for table in TABLES:
        insert(connection, table, changes.puts[table].values())
        for ids in batches(changes.deletes[table]):
            connection.execute(f"DELETE FROM {table.table} WHERE id IN {_marks(len(ids))}", ids)
    amounts = [
        (site, *(counts[name] for name in COUNTERS))
        for site, counts in changes.counts.items()
        if any(counts.values())
    ]
    sums = ", ".join(f"{name} = {name} + excluded.{name}" for name in COUNTERS)
    _insert(connection, "totals", amounts, f"DO UPDATE SET {sums}")


def insert(connection: sqlite3.Connection, table: type[Row], rows: Collection[Row]) -> None:
    if rows:
        updates = ", ".join(f"{name} = excluded.{name}" for name in table.__struct_fields__[1:])
        action = f"DO UPDATE SET {updates}" if updates else "DO NOTHING"
        _insert(connection, table.table, [_encode(row) for row in rows], action)


def _insert(
    connection: sqlite3.Connection, table: str, rows: Sequence[tuple[Any, ...]], on_conflict: str
) -> None:
    for batch in batches(rows, ROWS_PER_STATEMENT):
        marks = ", ".join([_marks(len(batch[0]))] * len(batch))
        connection.execute(
            f"INSERT INTO {table} VALUES {marks} ON CONFLICT (id) {on_conflict}",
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


def _condition(where: Where) -> tuple[str, list[object]]:
    terms: list[str] = []
    values: list[object] = []
    for field, wanted in where.items():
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
    return "_".join((table.table, *index))


def _column_type(annotation: Any) -> str:
    optional = type(None) in get_args(annotation)
    return COLUMN_TYPES.get(get_args(annotation)[0] if optional else annotation, "BLOB")
