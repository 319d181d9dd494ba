"""The MongoDB back end. It needs no replica set, as a journal makes its writes atomic.

One document holds the writers' turn and the journal. A writer takes the next turn, reads, and
commits by saving all of its writes in that document, provided that the turn is still its own.
Then it applies them. Whoever finds a journal left behind applies it first. Each written row
carries its turn, and a deleted row leaves a tombstone with its key and its turn, so applying a
journal twice, or late, changes nothing. The turn's expiry therefore only decides how long others
wait for a writer that died, never what is correct.
"""

import asyncio
import math
import random
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import parse_qs

import msgspec
from bson import Int64
from motor.motor_asyncio import AsyncIOMotorClient, AsyncIOMotorCollection, AsyncIOMotorDatabase
from pymongo import (
    DeleteMany,
    IndexModel,
    ReadPreference,
    ReturnDocument,
    UpdateMany,
    UpdateOne,
    WriteConcern,
    errors,
)

from newscrawl.compression import compress, decompress
from newscrawl.errors import NewscrawlError, StoreUnavailableError, UsageError
from newscrawl.store.backends.base import (
    HIDDEN,
    Index,
    R,
    Reader,
    ReadOnlyError,
    Span,
    Where,
    Writes,
    public_url,
)
from newscrawl.store.contents import orphans_among
from newscrawl.store.schema import (
    COUNTERS,
    TABLES,
    ArticleRow,
    ContentRow,
    IndexRow,
    PageRow,
    PostingsRow,
    Row,
    StoryRow,
    TotalsRow,
)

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

Document = dict[str, Any]

TURN_SECONDS = 2.0
LOCK_WAIT = 10.0
WRITER = {"_id": "writer"}
# The server's clock decides, as the writers' clocks may differ.
EXPIRED = {"$expr": {"$lte": ["$until", "$$NOW"]}}
NEW_EXPIRY = {"$add": ["$$NOW", int(TURN_SECONDS * 1000)]}
DURABLE = WriteConcern(w="majority", j=True, wtimeout=int(LOCK_WAIT * 1000))
MOSTLY_NEW = {table.table for table in (PageRow, ArticleRow, IndexRow, PostingsRow)}
TOMBSTONE = "_deleted"
UNAUTHORIZED = 13
DUPLICATE_KEY = 11000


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
                first = await self._database[name].find_one({}, {"_turn": 1})
                if first and "_turn" not in first:
                    raise NewscrawlError(
                        f"{self.name} has another program's collection {name!r}: "
                        "give newscrawl a database of its own"
                    )
            for table in TABLES:
                if indexes := [_index_model(table, index) for index in table.indexes]:
                    await self._database[table.table].create_indexes(indexes)

    async def read(self, work: Callable[[Reader], Awaitable[T]]) -> T:
        with self._explained():
            await self._journal.recover_now_and_then()
            return await work(self._reader)

    async def write(
        self, work: Callable[[Reader, Writes], Awaitable[T]], contents: Sequence[ContentRow] = ()
    ) -> T:
        ids = [row.id for row in contents]
        leftovers = self._possible_orphans.difference(ids)

        async def transaction(writes: Writes) -> T:
            if ids and await self._reader.count(ContentRow, {"id": ids}) < len(ids):
                raise StoreUnavailableError(f"a purge of {self.name} overtook a write: try again")
            writes.delete(ContentRow, await orphans_among(self._reader, leftovers))
            return await work(self._reader, writes)

        with self._explained():
            try:
                # The bulk goes ahead, so that many writers can send theirs at once.
                if contents:
                    await self._contents.insert_many(map(_document_of, contents))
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
            is_forbidden = isinstance(error, errors.OperationFailure) and error.code == UNAUTHORIZED
            kind = ReadOnlyError if is_forbidden else NewscrawlError
            raise kind(f"cannot use the store {self.name}: {cause}") from None

    def _cause(self, error: Exception) -> str:
        # The driver quotes what it took for the host or the database, which may be a secret.
        if self.name == HIDDEN:
            return f"{type(error).__name__}; {URL_ADVICE}"
        return str(error).partition(", full error")[0].partition(" (configured timeouts")[0][:300]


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
            sort=[(_key(table, order), -1 if descending else 1)] if order else None,
            limit=limit or 0,
            hint=_index_name(table, index) if index else None,
            batch_size=10_000,
        )
        fields = [_key(table, field) for field in table.__struct_fields__]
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
        field = _key(table, field)
        ends = {"_id": None, "least": {"$min": f"${field}"}, "greatest": {"$max": f"${field}"}}
        cursor = self._database[table.table].aggregate(
            [{"$match": _filter(table, where)}, {"$group": ends}], hint=_index_name(table, index)
        )
        found = await cursor.to_list(None)
        if not found or found[0]["least"] is None:
            return None
        return int(found[0]["least"]), int(found[0]["greatest"])


class Step(msgspec.Struct):
    """What one transaction does to one collection."""

    collection: str
    puts: list[Document] = []
    counts: dict[str, dict[str, int]] = {}
    deletes: list[str] = []


class Journal:
    def __init__(self, database: AsyncIOMotorDatabase[Any]) -> None:
        self._database = database
        self._writer = database["journal"]
        self._durable_writer = self._writer.with_options(write_concern=DURABLE)
        self._exists = False
        self._next_recovery = 0.0

    async def transact(self, work: Callable[[Writes], Awaitable[T]]) -> T:
        deadline = time.monotonic() + LOCK_WAIT
        while time.monotonic() < deadline:
            if (taken := await self._take_turn()) is None:
                await asyncio.sleep(random.uniform(0.002, 0.02))
                continue
            mine = WRITER | {"turn": taken["turn"], "holder": taken["holder"]}
            renewing = asyncio.create_task(self._keep_turn(mine))
            try:
                if "journal" in taken:
                    await self._apply(taken["journal_turn"], _decoded(taken["journal"]))
                writes = Writes()
                result = await work(writes)
                if await self._commit(mine, _steps(writes)):
                    return result
            finally:
                renewing.cancel()
        raise StoreUnavailableError("the store is unavailable: another writer keeps it locked")

    async def recover_now_and_then(self) -> None:
        """Finish a dead writer's commit, so that a reader need not wait for the next writer."""
        if time.monotonic() < self._next_recovery:
            return
        self._next_recovery = time.monotonic() + TURN_SECONDS
        if await self._writer.find_one({"journal": {"$exists": True}} | EXPIRED, {"_id": 1}):
            try:
                await self.transact(lambda writes: asyncio.sleep(0))
            except errors.OperationFailure as error:
                if error.code != UNAUTHORIZED:
                    raise

    async def _take_turn(self) -> Document | None:
        # A server that crashes can forget a turn and deal its number again, to another holder.
        turn = {"turn": {"$add": ["$turn", 1]}, "holder": uuid.uuid4().hex, "until": NEW_EXPIRY}
        taken: Document | None = await self._writer.find_one_and_update(
            WRITER | EXPIRED,
            [{"$set": turn}],
            return_document=ReturnDocument.AFTER,
        )
        if taken is None and not self._exists:
            await self._writer.update_one(WRITER, {"$setOnInsert": {"turn": 0}}, upsert=True)
        self._exists = True
        return taken

    async def _keep_turn(self, mine: Document) -> None:
        with suppress(errors.PyMongoError):  # the transaction itself will meet the same fault
            while True:
                await asyncio.sleep(TURN_SECONDS / 4)
                held = mine | {"until": {"$exists": True}}
                await self._writer.update_one(held, [{"$set": {"until": NEW_EXPIRY}}])

    async def _commit(self, mine: Document, steps: list[Step]) -> bool:
        turn = mine["turn"]
        journal = {"journal": compress(msgspec.msgpack.encode(steps)), "journal_turn": turn}
        if not (await self._durable_writer.update_one(mine, {"$set": journal})).matched_count:
            return False
        await self._apply(turn, steps)
        await self._writer.update_one(mine, {"$unset": dict.fromkeys([*journal, "until"], "")})
        return True

    async def _apply(self, turn: int, steps: list[Step]) -> None:
        for step in steps:
            collection = self._database[step.collection]
            puts: list[Document] = [document | {"_turn": turn} for document in step.puts]
            if step.collection in MOSTLY_NEW and puts:
                puts = await _insert_the_new(collection, puts)
            operations: list[UpdateOne | UpdateMany | DeleteMany] = [
                _update(document["_id"], turn, {"$literal": document}) for document in puts
            ]
            for site, amounts in step.counts.items():
                sums = {
                    name: {"$add": [{"$ifNull": [f"${name}", 0]}, amounts.get(name, 0)]}
                    for name in COUNTERS
                }
                operations.append(_update(site, turn, {"_id": "$_id", "_turn": turn, **sums}))
            if step.deletes:
                operations.append(_deletion(step, turn))
            if operations:
                await collection.bulk_write(operations)


def _may_pass(error: errors.PyMongoError) -> bool:
    if isinstance(error, errors.BulkWriteError):
        return all(fault["code"] in PASSING_FAULTS for fault in error.details["writeErrors"])
    if isinstance(error, errors.OperationFailure):
        return error.code in PASSING_FAULTS or isinstance(error, errors.WriteConcernError)
    return isinstance(error, errors.ConnectionFailure | errors._OperationCancelled)


def _key(table: type[Row], field: str) -> str:
    return "_id" if field == "id" else table.stored_name(field)


def _filter(table: type[Row], where: Where) -> dict[str, Any]:
    # A tombstone has a key alone, so any other term leaves it out, and an index can still answer.
    finds_tombstones = table is not ContentRow and where.keys() <= {"id"}
    terms: dict[str, Any] = {TOMBSTONE: {"$exists": False}} if finds_tombstones else {}
    for field, wanted in where.items():
        if isinstance(wanted, Span):
            bounds = {"$gte": wanted.low, "$lt": wanted.high}
            given = {operator: bound for operator, bound in bounds.items() if bound is not None}
            terms[_key(table, field)] = given or {"$exists": True}
        else:
            terms[_key(table, field)] = {"$in": wanted} if isinstance(wanted, list) else wanted
    return terms


def _index_name(table: type[Row], index: Index) -> str:
    return "_".join(map(table.stored_name, index))


def _index_model(table: type[Row], index: Index) -> IndexModel:
    return IndexModel(
        [(_key(table, field), 1) for field in index],
        name=_index_name(table, index),
        partialFilterExpression={_key(table, index[0]): {"$exists": True}},
    )


async def _insert_the_new(
    collection: AsyncIOMotorCollection[Any], documents: list[Document]
) -> list[Document]:
    """Inserts are several times as fast as upserts. Returns the documents that were not new."""
    try:
        await collection.insert_many(documents, ordered=False)
    except errors.BulkWriteError as error:
        faults = error.details["writeErrors"]
        if not faults or any(fault["code"] != DUPLICATE_KEY for fault in faults):
            raise
        return [documents[fault["index"]] for fault in faults]
    return []


def _document_of(row: Row) -> Document:
    fields = dict(zip(row.__struct_encode_fields__, msgspec.structs.astuple(row), strict=True))
    return {"_id": fields.pop("id")} | {k: v for k, v in fields.items() if v is not None}


def _update(key: str, turn: int, document: Document) -> UpdateOne:
    unless_done = {"$cond": [{"$lt": ["$_turn", turn]}, document, "$$ROOT"]}
    return UpdateOne({"_id": key}, [{"$replaceWith": unless_done}], upsert=True)


def _deletion(step: Step, turn: int) -> UpdateMany | DeleteMany:
    rows = {"_id": {"$in": step.deletes}}
    if step.collection == ContentRow.table:  # no journal writes these, so none brings them back
        return DeleteMany(rows)
    tombstone = {"_id": "$_id", "_turn": turn, TOMBSTONE: True}
    return UpdateMany(rows | {"_turn": {"$lte": turn}}, [{"$replaceWith": tombstone}])


def _steps(writes: Writes) -> list[Step]:
    """Readers see the steps one by one, so they are ordered to make sense at every point.

    Rows appear after the rows that they refer to and vanish before them, and stories appear
    by rising `seq`, before the duplicates that they replace are hidden.
    """
    steps = []
    for table in TABLES:
        if puts := [_document_of(row) for row in writes.puts[table].values()]:
            if table is StoryRow:
                puts.sort(key=lambda document: document.get("seq", math.inf))
            steps.append(Step(table.table, puts))
    if counts := {site: dict(sums) for site, sums in writes.counts.items() if any(sums.values())}:
        steps.append(Step(TotalsRow.table, counts=counts))
    for table in reversed(TABLES):
        if deletes := writes.deletes[table]:
            steps.append(Step(table.table, deletes=list(deletes)))
    return steps


def _decoded(journal: bytes) -> list[Step]:
    return msgspec.msgpack.decode(decompress(journal), type=list[Step])
