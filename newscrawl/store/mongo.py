"""The MongoDB back end. It needs no replica set: `mongo_journal` makes its writes atomic."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import parse_qs

from bson import Int64
from motor.motor_asyncio import AsyncIOMotorClient, AsyncIOMotorDatabase
from pymongo import IndexModel, ReadPreference, WriteConcern, errors

from newscrawl.errors import NewscrawlError, StoreUnavailableError, UsageError
from newscrawl.store.backend import Changes, Index, R, Reader, Span, Where
from newscrawl.store.contents import orphans_among
from newscrawl.store.mongo_journal import DURABLE, TOMBSTONE, Journal, document_of
from newscrawl.store.tables import TABLES, ContentRow, Row
from newscrawl.store.urls import HIDDEN, public_url

T = TypeVar("T")

DEFAULT_DATABASE = "newscrawl"
# Heartbeats notice a frozen server, so a query itself may take as long as it needs.
DEFAULT_OPTIONS = {
    "serverSelectionTimeoutMS": 3000,
    "connectTimeoutMS": 4000,
    "heartbeatFrequencyMS": 2000,
    "retryReads": False,
    "appname": "newscrawl",
}
# Shutting down, stepping down, interrupted, out of disk space, over quota.
PASSING_FAULTS = {6, 7, 28, 50, 89, 91, 189, 262, 9001, 10107, 11600, 11602, 12501, 14031}
URL_ADVICE = (
    "write the URL as mongodb://user:password@host/database?option=value, "
    "and percent-escape the user name, the password and the values"
)


class MongoReader:
    def __init__(self, database: AsyncIOMotorDatabase[Any]) -> None:
        self._database = database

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
        if limit == 0:  # which MongoDB takes for no limit
            return []
        cursor = self._database[table.table].find(
            _filter(table, where),
            sort=[(_key(order), -1 if descending else 1)] if order else None,
            limit=limit or 0,
            hint=_index_name(index) if index else None,
            batch_size=10_000,
        )
        fields = [_key(field) for field in table.__struct_fields__]
        make: Callable[..., R] = table
        return [
            make(*[int(v) if type(v) is Int64 else v for v in map(document.get, fields)])
            for document in await cursor.to_list(None)
        ]

    async def count(self, table: type[Row], where: Where) -> int:
        return await self._database[table.table].count_documents(_filter(table, where))

    async def ids(self, table: type[Row], where: Where, limit: int) -> list[str]:
        cursor = self._database[table.table].find(
            _filter(table, where), {"_id": 1}, sort=[("_id", 1)], limit=limit, batch_size=limit
        )
        return [document["_id"] for document in await cursor.to_list(None)]

    async def extent(
        self, table: type[Row], field: str, where: Where, index: Index
    ) -> tuple[int, int] | None:
        ends = {"_id": None, "least": {"$min": f"${field}"}, "greatest": {"$max": f"${field}"}}
        cursor = self._database[table.table].aggregate(
            [{"$match": _filter(table, where)}, {"$group": ends}], hint=_index_name(index)
        )
        found = await cursor.to_list(None)
        if not found or found[0]["least"] is None:
            return None
        return int(found[0]["least"]), int(found[0]["greatest"])


class MongoBackend:
    def __init__(self, url: str) -> None:
        self.name = public_url(url)
        given = {option.lower() for option in parse_qs(url.partition("?")[2])}
        options: dict[str, Any] = {
            name: value for name, value in DEFAULT_OPTIONS.items() if name.lower() not in given
        }
        try:
            self._client: AsyncIOMotorClient[Any] = AsyncIOMotorClient(url, **options)
            self._database = self._client.get_default_database(
                DEFAULT_DATABASE,
                read_preference=ReadPreference.PRIMARY,
                write_concern=WriteConcern(w=1),
            )
        except (errors.PyMongoError, ValueError) as error:
            cause = self._cause(error)
            raise UsageError(f"cannot use the store's URL, {self.name}: {cause}") from None
        self._reader = MongoReader(self._database)
        self._contents = self._database.get_collection(ContentRow.table, write_concern=DURABLE)
        self._journal = Journal(self._database)
        self._possible_orphans: set[str] = set()  # the contents of writes that failed

    async def prepare(self) -> None:
        with self._explained():
            for name in (table.table for table in TABLES if table is not ContentRow):
                if await self._database[name].find_one({"_turn": {"$exists": False}}, {"_id": 1}):
                    raise NewscrawlError(
                        f"{self.name} has another program's collection {name!r}: "
                        "give newscrawl a database of its own"
                    )
            for table in TABLES:
                if indexes := [_index_model(index) for index in table.indexes]:
                    await self._database[table.table].create_indexes(indexes)

    async def read(self, work: Callable[[Reader], Awaitable[T]]) -> T:
        with self._explained():
            await self._journal.recover_now_and_then()
            return await work(self._reader)

    async def write(
        self, work: Callable[[Reader, Changes], Awaitable[T]], contents: Sequence[ContentRow] = ()
    ) -> T:
        ids = [row.id for row in contents]
        leftovers = self._possible_orphans.difference(ids)

        async def transaction(changes: Changes) -> T:
            if ids and await self._reader.count(ContentRow, {"id": ids}) < len(ids):
                raise StoreUnavailableError(f"a purge of {self.name} overtook a write: try again")
            changes.delete(ContentRow, await orphans_among(self._reader, leftovers))
            return await work(self._reader, changes)

        with self._explained():
            try:
                # The bulk goes ahead, so that many writers can send theirs at once.
                if contents:
                    await self._contents.insert_many(map(document_of, contents))
                result = await self._journal.transact(transaction)
            except BaseException:
                self._possible_orphans.update(ids)
                raise
        self._possible_orphans -= leftovers
        return result

    async def compact(self) -> None:
        """Nothing to do: the server reuses freed space by itself."""

    async def close(self) -> None:
        await asyncio.to_thread(self._client.close)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except errors.PyMongoError as error:
            cause = self._cause(error)
            if _may_pass(error):
                raise StoreUnavailableError(
                    f"the store {self.name} is unavailable: {cause}"
                ) from None
            raise NewscrawlError(f"cannot use the store {self.name}: {cause}") from None

    def _cause(self, error: Exception) -> str:
        # The driver quotes what it took for the host or the database, which may be a secret.
        if self.name == HIDDEN:
            return f"{type(error).__name__}; {URL_ADVICE}"
        return str(error).partition(", full error")[0].partition(" (configured timeouts")[0][:300]


def _may_pass(error: errors.PyMongoError) -> bool:
    if isinstance(error, errors.BulkWriteError):
        return all(fault["code"] in PASSING_FAULTS for fault in error.details["writeErrors"])
    if isinstance(error, errors.OperationFailure):
        return error.code in PASSING_FAULTS or isinstance(error, errors.WriteConcernError)
    return isinstance(error, errors.ConnectionFailure | errors._OperationCancelled)


def _key(field: str) -> str:
    return "_id" if field == "id" else field


def _filter(table: type[Row], where: Where) -> dict[str, Any]:
    # A tombstone has a key alone, so any other term leaves it out, and an index can still answer.
    finds_tombstones = table is not ContentRow and where.keys() <= {"id"}
    terms: dict[str, Any] = {TOMBSTONE: {"$exists": False}} if finds_tombstones else {}
    for field, wanted in where.items():
        if isinstance(wanted, Span):
            bounds = {"$gte": wanted.low, "$lt": wanted.high}
            given = {operator: bound for operator, bound in bounds.items() if bound is not None}
            terms[_key(field)] = given or {"$exists": True}
        else:
            terms[_key(field)] = {"$in": wanted} if isinstance(wanted, list) else wanted
    return terms


def _index_name(index: Index) -> str:
    return "_".join(index)


def _index_model(index: Index) -> IndexModel:
    return IndexModel(
        [(field, 1) for field in index],
        name=_index_name(index),
        partialFilterExpression={index[0]: {"$exists": True}},
    )
