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

from newscrawl.delivery.positions import Position, TargetPosition
from newscrawl.delivery.rows import row_of
from newscrawl.delivery.sinks import Failure, ProgramSink, Sink, TargetDown, TargetSink
from newscrawl.errors import UsageError
from newscrawl.records import Article
from newscrawl.settings import Pipeline, Settings
from newscrawl.store.cursors import Cursor, DeadLetter
from newscrawl.store.outage import retry_outage
from newscrawl.store.queries import selection_of
from newscrawl.store.records import Deletion, Selection
from newscrawl.store.store import Store
from newscrawl.text import counted
from newscrawl.times import parse_until
from newscrawl.workers.plugins import check_program

log = logging.getLogger(__name__)

T = TypeVar("T")

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 60
DRAIN_SECONDS = 5  # how long the end of a run waits for a target that is down
ARTICLES_PER_READ = 200
MOST_ATTEMPTS = 3
MOST_PAUSES = 5  # for one article, while those behind it get through
MOST_DEAD_LETTERS = 1000


def check_pipelines(settings: Settings) -> None:
    """Refuse a pipeline that could never run, before a harvest depends on it."""
    for name, pipeline in settings.pipelines.items():
        try:
            if pipeline.to and (pipeline.command or pipeline.python):
                raise UsageError("give either a target in `to` or a program, not both")
            if _selection(pipeline) != Selection() and not pipeline.to:
                raise UsageError("filters are for a target in `to`; a program gets every article")
            if pipeline.to:
                TargetSink(pipeline.to, pipeline.timeout)
        except UsageError as error:
            raise UsageError(f"pipelines.{name}: {error}") from None
        if not pipeline.to:
            check_program(f"pipelines.{name}", pipeline)


def check_until(until: str | None) -> None:
    if until and parse_until(until, 0) != parse_until(until, 1):
        raise UsageError("with a target, `until` takes a date: an age would skip articles for good")


def target_runner(
    store: Store, settings: Settings, sink: TargetSink, selection: Selection, since: str | None
) -> "Runner":
    position = TargetPosition(store, sink, selection, since, settings.folder)
    return Runner(store, f"Target {sink.address}", sink, position, settings.store.outage)


def _selection(p: Pipeline) -> Selection:
    check_until(p.until)
    return selection_of(
        p.site, p.since, p.until, p.language, p.words, None, time.time(), p.unreserved, p.label
    )


class Pipelines:
    """The configured pipelines, beside a harvest or after an `extract`."""

    def __init__(self, store: Store, settings: Settings) -> None:
        check_pipelines(settings)
        self._folder = settings.folder

        def runner(name: str, pipeline: Pipeline) -> Runner:
            if pipeline.to:
                target = TargetSink(pipeline.to, pipeline.timeout)
                return target_runner(store, settings, target, _selection(pipeline), pipeline.since)
            sink, position = ProgramSink(name, pipeline), Position(store, f"pipeline:{name}")
            return Runner(store, f"Pipeline {name}", sink, position, settings.store.outage)

        self._runners = [runner(name, pipeline) for name, pipeline in settings.pipelines.items()]

    @property
    def targets(self) -> dict[str, str | None]:
        """By address, for each target that was tried: why it is failing, or None."""
        found: dict[str, str | None] = {}
        for runner in self._runners:
            if isinstance(runner.sink, TargetSink) and runner.has_tried:
                found[runner.sink.address] = found.get(runner.sink.address) or runner.paused_by
        return found

    @property
    def notes(self) -> list[str]:
        """For the summary: what was set aside, and what is left for the next run."""
        return [note for runner in self._runners for note in runner.notes]

    async def run(self, drain: asyncio.Event | None = None) -> None:
        """Deliver until `drain` is set and nothing is left; without it, just what is there now."""
        if not self._runners:
            return
        drain = drain or _already_set()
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

    def __init__(
        self, store: Store, name: str, sink: Sink, position: Position, outage: float
    ) -> None:
        self._store = store
        self._name = name
        self.sink = sink
        self._position = position
        self._outage = outage
        self.delivered = self.deleted = 0  # in this run
        self.has_tried = False
        self._whole_batches = 0
        self._retried: set[str] = set()  # in this run
        self._failed: dict[str, DeadLetter] = {}  # in this run
        self.paused_by: str | None = None
        self._overtaken = 0  # how often a batch's first article failed and a later one did not

    @property
    def _cursor(self) -> Cursor:
        return self._position.cursor

    @property
    def notes(self) -> list[str]:
        notes = []
        if failed := list(self._failed.values()):
            notes.append(
                f"{self._name} set aside {counted(len(failed), 'article')}, "
                f"such as {failed[0].url}: {failed[0].reason}"
            )
        if self.paused_by:
            notes.append(
                f"{self._name} stopped after seq {self._cursor.seq}, "
                f"and goes on from there next time: {self.paused_by}"
            )
        return notes

    async def run(self, drain: asyncio.Event | None = None) -> None:
        await self._retry(self._position.load)
        try:
            await self._follow(drain or _already_set())
            if self._retryable() and not self.paused_by:
                with contextlib.suppress(TargetDown):  # the next run tries them
                    async with self._position.locked():
                        await self._retry(self._position.load)
                        await self._retry_dead_letters(sink_works=False)
        finally:
            await self.sink.close()

    async def _follow(self, drain: asyncio.Event) -> None:
        pause, give_up = FIRST_PAUSE, None
        while True:
            draining = drain.is_set()  # read first: articles may be stored during the query
            before, more = self._whole_batches, True
            try:
                async with self._position.locked():
                    more = await self._deliver_next()
            except TargetDown as error:  # without the lock, nothing may be saved
                self.paused_by = str(error)
            self.has_tried = True
            if self._whole_batches > before or not self.paused_by:
                pause, give_up = FIRST_PAUSE, None
            if not self.paused_by:
                if draining and not more:
                    return
                await _wait(drain, 0 if more else self._position.interval)
                continue
            if pause == FIRST_PAUSE:
                seq = self._cursor.seq
                log.warning("%s pauses at seq %d: %s", self._name, seq, self.paused_by)
            await self.sink.close()
            if draining:
                give_up = give_up or time.monotonic() + DRAIN_SECONDS
                if time.monotonic() >= give_up:
                    return
                await asyncio.sleep(min(pause, 1))
            else:
                await _wait(drain, pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    async def _deliver_next(self) -> bool:
        """Deliver one read of the change log, and say whether more is waiting."""
        await self._retry(self._position.load)  # another command may have moved it
        most = max(ARTICLES_PER_READ, self.sink.batch)
        try:
            articles, end, more = await self._retry(partial(self._position.next_changes, most))
        except TargetDown as error:
            self.paused_by = str(error)
            await self._save()
            return True
        for start in range(0, len(articles), self.sink.batch):
            await self._deliver(articles[start : start + self.sink.batch])
            if self.paused_by:
                return True
            self._whole_batches += 1
        if end > self._cursor.seq or self.paused_by or not self.has_tried:
            self._cursor.seq, self.paused_by = max(end, self._cursor.seq), None
            await self._save()
        return more

    async def _deliver(self, articles: Sequence[Article]) -> None:
        """Send a batch and move the cursor. Sets `_paused_by` if the pipeline should pause."""
        failures = await self.sink.upsert(articles)
        works, self.paused_by = None in failures, None
        self._overtaken = self._overtaken + 1 if works and failures[0] else 0
        if failures[0] and self._overtaken >= MOST_PAUSES:
            # Some targets answer a bad article as they would during an outage.
            failures[0], self._overtaken = Failure(failures[0].reason), 0
        for article, failure in zip(articles, failures, strict=True):
            if failure and (failure.temporary or len(self._retryable()) >= MOST_DEAD_LETTERS):
                self.paused_by = failure.reason
                break
            self._cursor.seq = article.seq or 0
            self._record(article, failure)
            if failure and not works:  # all failed: skip just one, in case it caused that
                self.paused_by = failure.reason
                break
        await self._save()
        await self._retry_dead_letters(sink_works=True)

    async def _retry_dead_letters(self, *, sink_works: bool) -> None:
        if self.paused_by:
            return
        due = [letter for letter in self._retryable() if letter.story not in self._retried]
        for start in range(0, len(due), self.sink.batch):
            letters = due[start : start + self.sink.batch]
            seqs = {letter.story: letter.seq for letter in letters}
            found = await self._retry(partial(self._store.changes_at, list(seqs.values())))
            # An article that has left a filter is in the log as an article, not as a deletion.
            gone = {one.seq: Deletion(one.story, one.seq) for one in letters if one.deleted}
            articles = [row_of(gone.get(change.seq or 0, change)) for change in found]
            for story in seqs.keys() - {article.id for article in articles}:
                self._forget(story)  # its later change lies ahead of the cursor
            failures = await self.sink.upsert(articles)
            for article, failure in zip(articles, failures, strict=True):
                self._record(article, failure, counts=sink_works)
            self._retried |= self._failed.keys() & seqs
            await self._save()
            if any(failure and failure.temporary for failure in failures):
                await self.sink.close()
                return

    def _retryable(self) -> list[DeadLetter]:
        return [letter for letter in self._cursor.dead_letters if letter.attempts < MOST_ATTEMPTS]

    def _record(self, article: Article, failure: Failure | None, counts: bool = False) -> None:
        """`counts` says whether a failure that is not temporary uses up an attempt."""
        story, url = article.id or "", article.url or f"the deletion of {article.id}"
        is_known = story in self._failed
        attempts = self._forget(story)
        if failure is None:
            self.deleted += article.deleted
            self.delivered += not article.deleted
            return
        attempts += counts and not failure.temporary
        letter = DeadLetter(story, article.seq or 0, url, failure.reason, attempts, article.deleted)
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

    async def _save(self) -> None:
        await self._retry(partial(self._position.save, self.paused_by))

    async def _retry(self, call: Callable[[], Awaitable[T]]) -> T:
        return await retry_outage(call, self._outage)


def _already_set() -> asyncio.Event:
    event = asyncio.Event()
    event.set()
    return event


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
