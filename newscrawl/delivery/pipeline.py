"""One pipeline: every article at least once, in the order of `seq`, from where it stopped.

A program that fails on an article may have met poison, or its target may be down. So an article
is only set aside at first, and given up when it fails again while other articles get through.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar, cast

import msgspec
from msgspec import Struct

from newscrawl.delivery.export import record_of
from newscrawl.records import Article
from newscrawl.settings import Program
from newscrawl.store.outage import retry_outage
from newscrawl.store.records import Selection
from newscrawl.store.store import Store
from newscrawl.text import counted
from newscrawl.workers.program import RecordFailed, Supervisor, Unavailable

log = logging.getLogger(__name__)

T = TypeVar("T")

POLL_SECONDS = 1
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 60
LAST_PATIENCE = 5  # seconds that a finished run waits for a target that is down
ARTICLES_PER_READ = 200
STRIKES = 3
MOST_PAUSES = 5  # for one article, while those behind it get through
MOST_ASIDE = 1000


class Aside(Struct):
    story: str
    seq: int
    url: str
    reason: str
    strikes: int = 0  # the runs in which it failed while other articles got through


class Place(Struct):
    """Kept in the store. Every article up to `seq` is delivered or set aside."""

    seq: int = 0
    aside: list[Aside] = []


class Delivery:
    def __init__(
        self, store: Store, name: str, program: Program, outage: float, finishing: asyncio.Event
    ) -> None:
        self._store = store
        self._name = name
        self._batch = program.batch
        self._outage = outage
        self._finishing = finishing
        self._program = Supervisor("pipeline", name, program)
        self._place = Place()
        self._retried: set[str] = set()  # in this run
        self._failed: dict[str, Aside] = {}  # in this run
        self._trouble: str | None = None
        self._overtaken = 0  # how often the first article was put off and a later one was not

    @property
    def notes(self) -> list[str]:
        notes = []
        if aside := list(self._failed.values()):
            notes.append(
                f"Pipeline {self._name} set aside {counted(len(aside), 'article')}, "
                f"such as {aside[0].url}: {aside[0].reason}"
            )
        if self._trouble:
            notes.append(
                f"Pipeline {self._name} stopped after seq {self._place.seq}, "
                f"and goes on from there next time: {self._trouble}"
            )
        return notes

    async def run(self) -> None:
        if stored := await self._retry_outage(lambda: self._store.note(self._key)):
            self._place = msgspec.json.decode(stored, type=Place)
        try:
            await self._deliver_all()
            await self._retry_aside(program_works=False)
        finally:
            await self._program.close()

    @property
    def _key(self) -> str:
        return f"pipeline:{self._name}"

    async def _deliver_all(self) -> None:
        pause, give_up = FIRST_PAUSE, None
        while True:
            last_look = self._finishing.is_set()
            articles = await self._retry_outage(self._next_articles)
            if not articles:
                self._trouble = None
                if last_look:
                    return
                await self._sleep(POLL_SECONDS)
                continue
            before = self._place.seq
            for start in range(0, len(articles), self._batch):
                if not await self._deliver(articles[start : start + self._batch]):
                    break
                pause, give_up = FIRST_PAUSE, None
            else:
                continue
            if pause == FIRST_PAUSE:
                log.warning("Pipeline %s pauses at seq %d: %s", self._name, before, self._trouble)
            await self._program.close()
            if last_look:
                give_up = give_up or time.monotonic() + LAST_PATIENCE
                if time.monotonic() >= give_up:
                    return
                await asyncio.sleep(min(pause, 1))
            else:
                await self._sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    async def _deliver(self, articles: Sequence[Article]) -> bool:
        """Send a batch and move the place. False if the pipeline should pause."""
        failures = await self._send(articles)
        works, self._trouble = None in failures, None
        self._overtaken = self._overtaken + 1 if works and failures[0] else 0
        if self._overtaken >= MOST_PAUSES:  # a target may answer poison as it does an outage
            failures[0], self._overtaken = RecordFailed(str(failures[0])), 0
        for article, failure in zip(articles, failures, strict=True):
            waiting = sum(aside.strikes < STRIKES for aside in self._place.aside) if failure else 0
            if failure and (isinstance(failure, Unavailable) or waiting >= MOST_ASIDE):
                self._trouble = str(failure)
                break
            self._place.seq = article.seq or 0
            self._record(article, failure)
            if not works:  # step past one, in case it is poison, and spare the others
                self._trouble = str(failure)
                break
        await self._save()
        if works and not self._trouble:
            await self._retry_aside(program_works=True)
        return self._trouble is None

    async def _retry_aside(self, *, program_works: bool) -> None:
        due = [a for a in self._place.aside if a.strikes < STRIKES and a.story not in self._retried]
        if self._trouble or not due:
            return
        for start in range(0, len(due), self._batch):
            ids = [aside.story for aside in due[start : start + self._batch]]
            found = await self._retry_outage(partial(self._store.results, ids))
            articles = [r.article for r in found.values() if r.article and r.article.seq]
            for story in set(ids) - {article.id for article in articles}:
                self._forget(story)  # purged, or no longer news
            failures = await self._send(articles)
            for article, failure in zip(articles, failures, strict=True):
                self._record(
                    article, failure, program_works and not isinstance(failure, Unavailable)
                )
            self._retried |= self._failed.keys() & ids
            await self._save()
            if any(isinstance(failure, Unavailable) for failure in failures):
                await self._program.close()
                return

    def _record(self, article: Article, failure: RecordFailed | None, strike: bool = False) -> None:
        story, url = article.id or "", article.url or ""
        known = story in self._failed
        strikes = self._forget(story) + strike
        if failure is None:
            return
        aside = self._failed[story] = Aside(story, article.seq or 0, url, str(failure), strikes)
        self._place.aside.append(aside)
        if not known:
            log.warning("Set aside %s (seq %d): %s", url, aside.seq, failure)
        given_up = [aside for aside in self._place.aside if aside.strikes >= STRIKES]
        if len(given_up) > MOST_ASIDE:
            self._forget(given_up[0].story)

    def _forget(self, story: str) -> int:
        """Take a story off the list, and return its strikes."""
        strikes = sum(aside.strikes for aside in self._place.aside if aside.story == story)
        self._place.aside = [aside for aside in self._place.aside if aside.story != story]
        self._failed.pop(story, None)
        return strikes

    async def _send(self, articles: Sequence[Article]) -> list[RecordFailed | None]:
        async def send(article: Article) -> RecordFailed | None:
            item = {"id": article.id, "item_name": "article", "pipeline": self._name}
            try:
                await self._program.ask(item | {"value": record_of(article)}, dict)
            except RecordFailed as failure:
                return failure
            return None

        return await asyncio.gather(*map(send, articles))

    async def _next_articles(self) -> list[Article]:
        # By id, since a story that changes during the read is met twice.
        articles: dict[str | None, Article] = {}
        stream = self._store.articles(Selection(after=self._place.seq))
        async with contextlib.aclosing(cast(AsyncGenerator[Article, None], stream)):
            async for article in stream:
                if article.id in articles or len(articles) >= max(ARTICLES_PER_READ, self._batch):
                    break
                articles[article.id] = article
        return list(articles.values())

    async def _save(self) -> None:
        text = msgspec.json.encode(self._place).decode()
        await self._retry_outage(lambda: self._store.put_note(self._key, text))

    async def _sleep(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._finishing.wait(), seconds)

    async def _retry_outage(self, call: Callable[[], Awaitable[T]]) -> T:
        return await retry_outage(call, self._outage)
