"""A reader's position in the change log: which changes come next, and where its cursor is kept."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple

import filelock
import msgspec
from msgspec.structs import asdict, replace

from newscrawl.delivery.export import time_zones
from newscrawl.delivery.rows import row_of, rows
from newscrawl.delivery.sinks import TargetDown, TargetSink
from newscrawl.errors import UsageError
from newscrawl.records import Article
from newscrawl.store.cursors import TARGET_PREFIX, Cursor, TargetCursor, TargetState
from newscrawl.store.queries import select_stories
from newscrawl.store.records import Deletion, Selection
from newscrawl.store.store import Store
from newscrawl.store.values import digest_of

log = logging.getLogger(__name__)

CHARACTERS_PER_READ = 16 << 20


class Changes(NamedTuple):
    articles: list[Article]
    end: int  # the cursor's `seq` once they are delivered
    more: bool


class Position:
    """That of a program: it gets every change, and its cursor goes by its name."""

    interval: float = 1  # the seconds between two reads, once it has caught up

    def __init__(self, store: Store, key: str) -> None:
        self.cursor = Cursor()
        self._store = store
        self._key = key

    def locked(self) -> contextlib.AbstractAsyncContextManager[None]:
        """Held from `load` to `save`."""
        return contextlib.nullcontext()

    async def load(self) -> None:
        if stored := await self._store.note(self._key):
            self.cursor = msgspec.json.decode(stored, type=Cursor)

    async def save(self, problem: str | None) -> None:
        await self._store.put_note(self._key, msgspec.json.encode(self.cursor).decode())

    async def next_changes(self, most: int) -> Changes:
        return await self._read(Selection(), most, await self._store.last_seq())

    async def _read(self, selection: Selection, most: int, end: int) -> Changes:
        articles: list[Article] = []
        characters = 0
        stream = rows(self._store, replace(selection, after=self.cursor.seq, up_to=end))
        async with contextlib.aclosing(stream):
            async for article in stream:
                articles.append(article)
                characters += len(article.body or "")
                if len(articles) == most or characters >= CHARACTERS_PER_READ:
                    return Changes(articles, article.seq or 0, more=True)
        return Changes(articles, end, more=False)


class TargetPosition(Position):
    """That of a target with one filter. Commands that share a target take turns, batch by batch."""

    cursor: TargetCursor

    def __init__(
        self, store: Store, sink: TargetSink, selection: Selection, since: str | None, folder: Path
    ) -> None:
        """`since` is as the user wrote it, so that an age is the same filter in every run."""
        super().__init__(store, TARGET_PREFIX + sink.address)
        self.interval = sink.interval
        self._sink = sink
        self._selection = selection
        self._filter = _filter_key(selection, since)
        self._folder = folder
        self._state = TargetState(sink.address)
        self._is_checked = False

    @contextlib.asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        with contextlib.ExitStack() as stack:
            if self._folder.is_dir():
                # Who waits holds the first lock, so a long delivery cannot take every turn.
                with await self._acquire("queue"):
                    stack.enter_context(await self._acquire("lock"))
            yield

    async def _acquire(self, suffix: str) -> contextlib.AbstractContextManager[object]:
        path = self._folder / f"target-{digest_of(self._key)}.{suffix}"
        lock = filelock.FileLock(path, timeout=0, fallback_to_soft=False)
        give_up = time.monotonic() + self._sink.timeout
        while time.monotonic() < give_up:
            with contextlib.suppress(filelock.Timeout):
                return lock.acquire()
            await asyncio.sleep(0.05)
        raise TargetDown("another command is still writing to it")

    async def load(self) -> None:
        if stored := await self._store.note(self._key):
            self._state = msgspec.json.decode(stored, type=TargetState)
        first = TargetCursor(since=self._selection.since)
        self.cursor = self._state.cursors.setdefault(self._filter, first)

    async def save(self, problem: str | None) -> None:
        if self._is_checked and not (problem or self._state.identity):
            with contextlib.suppress(TargetDown):  # then the next check starts again from 0
                self._state.identity = await self._sink.prepare()
        self.cursor.problem, self.cursor.tried = problem, time.time()
        await self._save_state()

    async def _save_state(self) -> None:
        await self._store.put_note(self._key, msgspec.json.encode(self._state).decode())

    async def next_changes(self, most: int) -> Changes:
        cursor, last = self.cursor, await self._store.last_seq()
        if self._is_checked and cursor.seq >= last and not cursor.problem:
            return Changes([], cursor.seq, more=False)
        await self._check(last)
        selection = replace(self._selection, since=cursor.since)
        # An article that was changed may no longer pass the filter, and must then be deleted.
        changed = []
        if not selection.takes_whole_sites:
            changed = await self._changed(max(cursor.seq, cursor.empty_at), last, most)
        end = changed[-1].seq if len(changed) == most else last
        articles, end, _ = await self._read(selection, most, end)
        passed = {article.seq for article in articles}
        articles += [row_of(one) for one in changed if one.seq <= end and one.seq not in passed]
        return Changes(sorted(articles, key=lambda article: article.seq or 0), end, end < last)

    async def _check(self, last: int) -> None:
        """Start again if the target is not the one that the cursors speak of."""
        if not self._is_checked:
            try:
                await self._store.check_labels(replace(self._selection, after=0))
            except UsageError as error:
                raise TargetDown(str(error)) from None
        identity = await self._sink.prepare()
        if identity != self._state.identity:
            if self._state.identity:
                log.info("%s is empty or was created anew: filling it again", self._sink.address)
            self._state.identity = identity
            for cursor in self._state.cursors.values():
                cursor.seq, cursor.dead_letters = 0, []
            await self._save_state()  # before a write makes the target look whole again
        if not self.cursor.seq:
            self.cursor.empty_at = 0 if identity else last
        if not self._is_checked:
            self._sink.zones = time_zones(await self._store.profiles())
        self._is_checked = True

    async def _changed(self, after: int, up_to: int, most: int) -> list[Deletion]:
        keys = (await self._store.registry()).select(self._selection.sites, self._selection.labels)
        if keys == []:
            return []
        selection = Selection(sites=tuple(keys or ()), after=after, up_to=up_to)
        changed: list[Deletion] = []
        async for stories in select_stories(self._store.backend, selection, "seq"):
            changed += [Deletion(story.exported_id, story.seq or 0) for story in stories]
            if len(changed) >= most:
                break
        return changed[:most]


def _filter_key(selection: Selection, since: str | None) -> str:
    """Such as `languages=de,en since=2d`. It is also shown."""
    given = asdict(selection) | {"since": since, "labels": tuple(map(":".join, selection.labels))}
    return " ".join(
        f"{name}={','.join(sorted(map(str, value))) if isinstance(value, tuple) else value}"
        for name, value in sorted(given.items())
        if value
    )
