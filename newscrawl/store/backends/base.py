"""The few operations that a database must offer. The store's logic is written once, above them."""

import re
from collections import Counter, defaultdict
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Iterable,
    Mapping,
    Sequence,
)
from itertools import islice
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from newscrawl.errors import NewscrawlError
from newscrawl.store.schema import TABLES, ContentRow, MetaRow, Row

R = TypeVar("R", bound=Row)
T = TypeVar("T")

BATCH = 500


HIDDEN = "mongodb://***"

_HOST = r"(?:[\w.%-]+|\[[\w:.%]+\])(?::\d{1,5})?"
_URL = re.compile(
    rf"""(?P<scheme>[\w+]+://) (?:[^/?]*@)? (?P<hosts>{_HOST}(?:,{_HOST})*)
    (?: (?P<database>/[\w.%-]*) (?:\?(?:\w+=.*)?)? | \?[^@]* )?""",
    re.VERBOSE,
)


class ReadOnlyError(NewscrawlError):
    """The file's permissions, or the database user's, do not allow the operation."""


class Span(Struct, frozen=True):
    """From `low` up to, but without, `high`. It never holds None."""

    low: float | str | None = None
    high: float | str | None = None


# Per field: a Span, a list of allowed values, or the one allowed value.
Where = Mapping[str, Span | list[Any] | str | int]
Index = tuple[str, ...]


class Reader(Protocol):
    async def find(
        self,
        table: type[R],
        where: Where,
        *,
        order: str | None = None,
        descending: bool = False,
        limit: int | None = None,
        index: Index | None = None,
    ) -> list[R]: ...

    async def count(self, table: type[Row], where: Where) -> int: ...

    async def ids(self, table: type[Row], where: Where, limit: int) -> list[str]:
        """The first matching ids in order, without reading the rows."""

    async def extent(
        self, table: type[Row], field: str, where: Where, index: Index
    ) -> tuple[int, int] | None:
        """The least and the greatest value of a field among the matching rows."""


class Writes:
    """The writes of one transaction. Its own reads do not see them."""

    def __init__(self) -> None:
        self.puts: dict[type[Row], dict[str, Row]] = {table: {} for table in TABLES}
        self.deletes: dict[type[Row], set[str]] = {table: set() for table in TABLES}
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def put(self, row: Row) -> None:
        self.deletes[type(row)].discard(row.id)
        self.puts[type(row)][row.id] = row

    def delete(self, table: type[Row], ids: Iterable[str]) -> None:
        for row_id in ids:
            self.puts[table].pop(row_id, None)
            self.deletes[table].add(row_id)

    def count(self, site: str, **amounts: int) -> None:
        """Add to a site's counters."""
        self.counts[site].update(amounts)


class Backend(Protocol):
    """`work` may await its reader and nothing else, and may be run more than once."""

    name: str  # for messages; holds no password

    async def prepare(self) -> None:
        """Create whatever tables and indexes are missing."""

    async def read(self, work: Callable[[Reader], Awaitable[T]]) -> T: ...

    async def write(
        self, work: Callable[[Reader, Writes], Awaitable[T]], contents: Sequence[ContentRow] = ()
    ) -> T:
        """Run `work` as the only writer, and commit its changes durably, all or none.

        The new `contents` are safe before the changes are.
        """

    async def compact(self) -> None:
        """Give the space of deleted rows back."""

    async def close(self) -> None: ...


def batches(items: Iterable[T], size: int = BATCH) -> Iterable[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def batches_by_weight(
    items: Iterable[T], weigh: Callable[[T], int], most: int, size: int = BATCH
) -> Iterable[list[T]]:
    batch: list[T] = []
    weight = 0
    for item in items:
        if batch and (len(batch) >= size or weight + weigh(item) > most):
            yield batch
            batch, weight = [], 0
        batch.append(item)
        weight += weigh(item)
    if batch:
        yield batch


async def having(
    reader: Reader, table: type[R], field: str, values: Iterable[str | int]
) -> list[R]:
    """The rows whose indexed `field` has one of the values."""
    rows: list[R] = []
    for batch in batches(set(values)):
        rows += await reader.find(table, {field: batch})
    return rows


async def get(reader: Reader, table: type[R], ids: Iterable[str]) -> dict[str, R]:
    return {row.id: row for row in await having(reader, table, "id", ids)}


async def fetch(backend: Backend, table: type[R], ids: Collection[str]) -> dict[str, R]:
    """Like `get`, outside a transaction."""
    return await backend.read(lambda reader: get(reader, table, ids))


async def read_meta(reader: Reader) -> dict[str, str]:
    return {row.id: row.value for row in await reader.find(MetaRow, {})}


def following(key: Any) -> Any:
    """The least key that sorts after this one."""
    return key + ("\0" if isinstance(key, str) else 1)


def prefixed(prefix: str) -> Span:
    return Span(prefix, prefix[:-1] + chr(ord(prefix[-1]) + 1))


async def scan(
    backend: Backend,
    table: type[R],
    where: Where | None = None,
    *,
    order: str = "id",
    index: Index | None = None,
    size: int = BATCH,
) -> AsyncIterator[list[R]]:
    """Page through rows by a unique field, holding nothing open between the batches."""
    terms = dict(where or {})
    span = terms.get(order, Span())
    assert isinstance(span, Span)
    while rows := await backend.read(
        lambda reader: reader.find(table, terms, order=order, limit=size, index=index)
    ):
        terms[order] = Span(following(getattr(rows[-1], order)), span.high)
        yield rows
        if len(rows) < size:
            return


def public_url(url: str) -> str:
    """A store's URL as it may be shown, without its password and options, which can hold secrets.

    HIDDEN where a piece of a secret could pass for the hosts or the database.
    """
    parts = _URL.fullmatch(url)
    return parts.expand(r"\g<scheme>\g<hosts>\g<database>") if parts else HIDDEN
