"""Runs pipelines: each gets every change at least once, by rising `seq`, from where it stopped.

When a sink fails on an article, either the article is bad or the target is down. So the article
becomes a dead letter, which is tried again in later runs. It is given up only when it keeps
failing while other articles get through.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

import filelock
import msgspec
from msgspec import Struct, field

from newscrawl.delivery.rows import row_of, rows
from newscrawl.delivery.sinks import Failure, ProgramSink, Sink
from newscrawl.records import Article
from newscrawl.settings import Settings
from newscrawl.store.outage import retry_outage
from newscrawl.store.records import Selection
from newscrawl.store.store import Store
from newscrawl.text import counted
from newscrawl.workers.plugins import check_pipelines

log = logging.getLogger(__name__)

T = TypeVar("T")

POLL_SECONDS = 1
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 60
DRAIN_SECONDS = 5  # how long the end of a run waits for a target that is down
ARTICLES_PER_READ = 200
MOST_ATTEMPTS = 3
MOST_PAUSES = 5  # for one article, while those behind it get through
MOST_DEAD_LETTERS = 1000


class DeadLetter(Struct):
    story: str
    seq: int
    url: str
    reason: str
    # The runs in which it failed while other articles got through.
    attempts: int = field(default=0, name="strikes")


class Cursor(Struct):
    """Kept in the store. Every article up to `seq` is delivered or a dead letter."""

    seq: int = 0
    dead_letters: list[DeadLetter] = field(default_factory=list, name="aside")


class Pipelines:
    """The configured pipelines, beside a harvest or after an `extract`."""

    def __init__(self, store: Store, settings: Settings) -> None:
        check_pipelines(settings)
        self._folder = settings.folder
        self._runners = [
            Runner(store, name, ProgramSink(name, program), settings.store.outage)
            for name, program in settings.pipelines.items()
        ]

    @property
    def notes(self) -> list[str]:
        """For the summary: what was set aside, and what is left for the next run."""
        return [note for runner in self._runners for note in runner.notes]

    async def run(self, drain: asyncio.Event | None = None) -> None:
        """Deliver until `drain` is set and nothing is left; without it, just what is there now."""
        if not self._runners:
            return
        if drain is None:
            drain = asyncio.Event()
            drain.set()
        if not self._folder.is_dir():
            await self._run_all(drain)
            return
        # Without the lock, an `extract` beside a harvest would send the same articles again.
        lock = filelock.FileLock(self._folder / "pipelines.lock", timeout=0, fallback_to_soft=False)
        while True:
            try:
                held = lock.acquire()
                break
            except filelock.Timeout:
                if drain.is_set():
                    return
                await asyncio.sleep(0.5)
        with held:
            await self._run_all(drain)

    async def _run_all(self, drain: asyncio.Event) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for runner in self._runners:
                    group.create_task(runner.run(drain))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None


class Runner:
    """Feeds one sink, and owns its cursor, its retries and its dead letters."""

    def __init__(self, store: Store, name: str, sink: Sink, outage: float) -> None:
        self._store = store
        self._name = name
        self._key = f"pipeline:{name}"
        self._sink = sink
        self._outage = outage
        self._cursor = Cursor()
        self._retried: set[str] = set()  # in this run
        self._failed: dict[str, DeadLetter] = {}  # in this run
        self._paused_by: str | None = None
        self._overtaken = 0  # how often a batch's first article failed and a later one did not

    @property
    def notes(self) -> list[str]:
        notes = []
        if failed := list(self._failed.values()):
            notes.append(
                f"Pipeline {self._name} set aside {counted(len(failed), 'article')}, "
                f"such as {failed[0].url}: {failed[0].reason}"
            )
        if self._paused_by:
            notes.append(
                f"Pipeline {self._name} stopped after seq {self._cursor.seq}, "
                f"and goes on from there next time: {self._paused_by}"
            )
        return notes

    async def run(self, drain: asyncio.Event) -> None:
        if stored := await self._retry(partial(self._store.note, self._key)):
            self._cursor = msgspec.json.decode(stored, type=Cursor)
        try:
            await self._follow(drain)
            await self._retry_dead_letters(sink_works=False)
        finally:
            await self._sink.close()

    async def _follow(self, drain: asyncio.Event) -> None:
        pause, give_up = FIRST_PAUSE, None
        while True:
            draining = drain.is_set()  # read first: articles may be stored during the query
            articles = await self._retry(self._next_articles)
            if not articles:
                self._paused_by = None
                if draining:
                    return
                await _wait(drain, POLL_SECONDS)
                continue
            before = self._cursor.seq
            for start in range(0, len(articles), self._sink.batch):
                await self._deliver(articles[start : start + self._sink.batch])
                if self._paused_by:
                    break
                pause, give_up = FIRST_PAUSE, None
            if not self._paused_by:
                continue
            if pause == FIRST_PAUSE:
                log.warning("Pipeline %s pauses at seq %d: %s", self._name, before, self._paused_by)
            await self._sink.close()
            if draining:
                give_up = give_up or time.monotonic() + DRAIN_SECONDS
                if time.monotonic() >= give_up:
                    return
                await asyncio.sleep(min(pause, 1))
            else:
                await _wait(drain, pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    async def _deliver(self, articles: Sequence[Article]) -> None:
        """Send a batch and move the cursor. Sets `_paused_by` if the pipeline should pause."""
        failures = await self._sink.upsert(articles)
        works, self._paused_by = None in failures, None
        self._overtaken = self._overtaken + 1 if works and failures[0] else 0
        if failures[0] and self._overtaken >= MOST_PAUSES:
            # Some targets answer a bad article as they would during an outage.
            failures[0], self._overtaken = Failure(failures[0].reason), 0
        for article, failure in zip(articles, failures, strict=True):
            if failure and (failure.temporary or len(self._retryable()) >= MOST_DEAD_LETTERS):
                self._paused_by = failure.reason
                break
            self._cursor.seq = article.seq or 0
            self._record(article, failure)
            if failure and not works:  # all failed: skip just one, in case it caused that
                self._paused_by = failure.reason
                break
        await self._save()
        await self._retry_dead_letters(sink_works=True)

    async def _retry_dead_letters(self, *, sink_works: bool) -> None:
        if self._paused_by:
            return
        due = [letter for letter in self._retryable() if letter.story not in self._retried]
        for start in range(0, len(due), self._sink.batch):
            seqs = {letter.story: letter.seq for letter in due[start : start + self._sink.batch]}
            found = await self._retry(partial(self._store.changes_at, list(seqs.values())))
            articles = [row_of(change) for change in found]
            for story in seqs.keys() - {article.id for article in articles}:
                self._forget(story)  # its later change lies ahead of the cursor
            failures = await self._sink.upsert(articles)
            for article, failure in zip(articles, failures, strict=True):
                self._record(article, failure, counts=sink_works)
            self._retried |= self._failed.keys() & seqs
            await self._save()
            if any(failure and failure.temporary for failure in failures):
                await self._sink.close()
                return

    def _retryable(self) -> list[DeadLetter]:
        return [letter for letter in self._cursor.dead_letters if letter.attempts < MOST_ATTEMPTS]

    def _record(self, article: Article, failure: Failure | None, counts: bool = False) -> None:
        """`counts` says whether a failure that is not temporary uses up an attempt."""
        story, url = article.id or "", article.url or f"the deletion of {article.id}"
        is_known = story in self._failed
        attempts = self._forget(story)
        if failure is None:
            return
        attempts += counts and not failure.temporary
        letter = DeadLetter(story, article.seq or 0, url, failure.reason, attempts)
        self._failed[story] = letter
        self._cursor.dead_letters.append(letter)
        if not is_known:
            log.warning("Set aside %s (seq %d): %s", url, letter.seq, failure.reason)
        given_up = [old for old in self._cursor.dead_letters if old.attempts >= MOST_ATTEMPTS]
        if len(given_up) > MOST_DEAD_LETTERS:
            self._forget(given_up[0].story)

    def _forget(self, story: str) -> int:
        """Remove the story's dead letter, and return its attempts."""
        letters = self._cursor.dead_letters
        self._cursor.dead_letters = [letter for letter in letters if letter.story != story]
        self._failed.pop(story, None)
        return sum(letter.attempts for letter in letters if letter.story == story)

    async def _next_articles(self) -> list[Article]:
        articles = []
        most = max(ARTICLES_PER_READ, self._sink.batch)
        stream = rows(self._store, Selection(after=self._cursor.seq))
        async with contextlib.aclosing(stream):
            async for article in stream:
                articles.append(article)
                if len(articles) == most:
                    break
        return articles

    async def _save(self) -> None:
        text = msgspec.json.encode(self._cursor).decode()
        await self._retry(partial(self._store.put_note, self._key, text))

    async def _retry(self, call: Callable[[], Awaitable[T]]) -> T:
        return await retry_outage(call, self._outage)


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
