"""Atomic, ordered writes on a MongoDB that has no transactions.

One document holds the writers' turn and the journal. A writer takes the next turn, reads, and
commits by saving all of its changes in that document, provided that the turn is still its own.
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
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from motor.motor_asyncio import AsyncIOMotorCollection, AsyncIOMotorDatabase
from pymongo import DeleteMany, ReturnDocument, UpdateMany, UpdateOne, WriteConcern, errors

from newscrawl.compression import compress, decompress
from newscrawl.errors import StoreUnavailableError
from newscrawl.store.backend import Changes
from newscrawl.store.tables import (
    COUNTERS,
    TABLES,
    AnchorRow,
    ArticleRow,
    ContentRow,
    PageRow,
    Row,
    StoryRow,
    TotalsRow,
)

T = TypeVar("T")
Document = dict[str, Any]

TURN_SECONDS = 2.0
LOCK_WAIT = 10.0
WRITER = {"_id": "writer"}
# The server's clock decides, as the writers' clocks may differ.
EXPIRED = {"$expr": {"$lte": ["$until", "$$NOW"]}}
NEW_EXPIRY = {"$add": ["$$NOW", int(TURN_SECONDS * 1000)]}
DURABLE = WriteConcern(w="majority", j=True, wtimeout=int(LOCK_WAIT * 1000))
MOSTLY_NEW = {table.table for table in (PageRow, ArticleRow, AnchorRow)}
TOMBSTONE = "_deleted"
UNAUTHORIZED = 13
DUPLICATE_KEY = 11000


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

    async def transact(self, work: Callable[[Changes], Awaitable[T]]) -> T:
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
                changes = Changes()
                result = await work(changes)
                if await self._commit(mine, _steps(changes)):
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
                await self.transact(lambda changes: asyncio.sleep(0))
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


def document_of(row: Row) -> Document:
    fields = msgspec.structs.asdict(row)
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


def _steps(changes: Changes) -> list[Step]:
    """Readers see the steps one by one, so they are ordered to make sense at every point.

    Rows appear after the rows that they refer to and vanish before them, and stories appear
    by rising `seq`, before the doubles that they replace are hidden.
    """
    steps = []
    for table in TABLES:
        if puts := [document_of(row) for row in changes.puts[table].values()]:
            if table is StoryRow:
                puts.sort(key=lambda document: document.get("seq", math.inf))
            steps.append(Step(table.table, puts))
    if counts := {site: dict(sums) for site, sums in changes.counts.items() if any(sums.values())}:
        steps.append(Step(TotalsRow.table, counts=counts))
    for table in reversed(TABLES):
        if deletes := changes.deletes[table]:
            steps.append(Step(table.table, deletes=list(deletes)))
    return steps


def _decoded(journal: bytes) -> list[Step]:
    return msgspec.msgpack.decode(decompress(journal), type=list[Step])
