"""Counts what the extractors made of each site's stories."""

import asyncio
import contextlib
import logging
import random
import time
from collections import OrderedDict
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Mapping,
    Sequence,
)
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TypeVar

from newscrawl.engine.aborting import until_aborted
from newscrawl.engine.extractor_group import BATCH, Crew, Outcome
from newscrawl.extraction.article import extractor_version
from newscrawl.records import Article, Extractions
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.store.outage import retry_outage
from newscrawl.store.records import Selection
from newscrawl.store.store import Store
from newscrawl.store.values import instant
from newscrawl.text import counted, printable
from newscrawl.workers.plugins import check_parsers
from newscrawl.workers.runtime import LocalRuntime, Runtime

log = logging.getLogger(__name__)

FIELDS = ("title", "published", "source", "authors", "body")
DELAYS_KEPT = 50
FAILURES_LOGGED = 20
ARTICLES_REMEMBERED = 20_000
ODD_PAGES = 2  # so many failures may be the pages' own fault
ODD_SHARE = 0.05  # and so may this share of a larger harvest


class ExtractionStats:
    def __init__(self) -> None:
        self.sites: dict[str, Extractions] = {}
        self.stories = 0
        self.failed = 0
        self._chance = random.Random(0)
        # A story is extracted again when a further part arrives, and is still one article.
        self._counted: OrderedDict[str, None] = OrderedDict()
        self._failed: set[str] = set()

    def add(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            story, article = outcome.heading.story, outcome.result.article
            counts = self.sites.setdefault(outcome.heading.site, Extractions())
            if story in self._failed:
                self._failed.remove(story)
                counts.failed -= 1
                self.failed -= 1
            elif story not in self._counted:
                counts.stories += 1
                self.stories += 1
            if article is None:
                self._failed.add(story)
                counts.failed += 1
                self.failed += 1
                level = logging.WARNING if self.failed <= FAILURES_LOGGED else logging.DEBUG
                log.log(level, "Not extracted: %s: %s", outcome.heading.url, outcome.result.error)
            elif article.is_article and story not in self._counted:
                # A rule is not expected to match an About page.
                _count(counts.template_hits, outcome.template_hits)
                _count(counts.template_misses, outcome.template_misses)
                self._add_article(counts, article)
                self._counted[story] = None
                if len(self._counted) > ARTICLES_REMEMBERED:
                    self._counted.popitem(last=False)

    def _add_article(self, counts: Extractions, article: Article) -> None:
        counts.articles += 1
        counts.paywalled += article.paywalled
        counts.body_characters += len(article.body)
        _count(counts.fields, (name for name in FIELDS if getattr(article, name)))
        published = datetime.fromisoformat(article.published) if article.published else None
        if published and published.tzinfo and article.fetched:
            delay = max(0, round(instant(article.fetched) - published.timestamp()))
            if len(counts.delays) < DELAYS_KEPT:
                counts.delays.append(delay)
            elif (place := self._chance.randrange(counts.articles)) < DELAYS_KEPT:
                counts.delays[place] = delay


def extraction_failure(
    sites: Mapping[str, Extractions], *, unextracted: int, out_of_time: bool
) -> str | None:
    """What went wrong, if it was the extraction as such and not the odd page."""
    tried = sum(counts.stories for counts in sites.values())
    failed = sum(counts.failed for counts in sites.values())
    # A time limit explains a backlog, as long as the extractors were getting on.
    left = 0 if out_of_time and tried else unextracted
    advice = "The log has the errors. Mend their cause, and run `newscrawl extract`."
    if failed + left > max(ODD_PAGES, ODD_SHARE * (tried + left)) or 0 < failed == tried:
        pages = counted(tried + left, "page")
        return f"Extraction failed for {failed + left:,} of {pages}. {advice}"
    for name, counts in sites.items():
        if counts.failed > max(ODD_PAGES, counts.stories / 2):
            pages = f"{counts.stories:,} pages of {printable(name)}"
            return f"Extraction failed for {counts.failed:,} of {pages}. {advice}"
    return None


def _count(counts: dict[str, int], names: Iterable[str]) -> None:
    for name in names:
        counts[name] = counts.get(name, 0) + 1


# Extraction during a harvest: whatever the store holds unextracted goes to the extractors.


T = TypeVar("T")

GATHER_SECONDS = 0.3  # a trickle of pages waits this long, to share one read and one commit
POLL_SECONDS = 2


class Extraction:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        sites: Sequence[Site],
        runtime: Runtime | None = None,
    ) -> None:
        check_parsers(settings, sites)
        self.backlog = 0
        self._store = store
        self._settings = settings
        self._sites = sites
        self._runtime = runtime or LocalRuntime()
        self._crew: Crew | None = None
        self._limit: int | None = None
        self._tally = ExtractionStats()
        self._batches: set[asyncio.Task[None]] = set()
        self._taken: set[str] = set()
        self._unreadable: set[str] = set()  # the store cannot record these, so it offers them again
        self._counted = float("-inf")
        self._woken = asyncio.Event()
        self._finishing = asyncio.Event()
        self._aborted = asyncio.Event()

    @property
    def workers(self) -> int:
        return self._crew.workers if self._crew else 0

    @property
    def tallies(self) -> dict[str, Extractions]:
        return self._tally.sites

    def wake(self) -> None:
        """Pages were stored."""
        self._woken.set()

    def resize(self, workers: int) -> None:
        """Use at most so many extractors on each machine, until `finish` frees all cores."""
        if not self._finishing.is_set():
            self._set_limit(workers)

    def finish(self) -> None:
        """No more pages will come: `run` returns once all are extracted."""
        self._finishing.set()
        self._set_limit(None)

    def abort(self) -> None:
        """`run` returns at once. What was not committed waits for the next run."""
        self._aborted.set()

    async def run(self) -> None:
        try:
            await until_aborted(self._work(), self._aborted, self._batches)
        finally:
            if self._crew:
                self._crew.kill()

    def _set_limit(self, workers: int | None) -> None:
        self._limit = workers
        if self._crew:
            self._crew.resize(workers)
        self._woken.set()

    async def _work(self) -> None:
        recipes = await self._retry_outage(lambda: self._store.profiles(self._sites, remember=True))
        crew = self._crew = Crew(self._settings, recipes, self._runtime)
        crew.resize(self._limit)
        while True:
            self._woken.clear()
            for done in [batch for batch in self._batches if batch.done()]:
                self._batches.remove(done)
                done.result()
            last_look = self._finishing.is_set() and not self._batches
            drained = await self._hand_out(crew)
            if last_look and not self._batches:
                self.backlog = 0
                await crew.stop()
                return
            if drained:
                await _wait(self._finishing, GATHER_SECONDS)
            await _wait(self._woken, POLL_SECONDS)

    async def _hand_out(self, crew: Crew) -> bool:
        """Start the batches that there is room for. True if no story is left waiting."""
        capacity = max(1, await crew.capacity())
        # Twice the extractors, so that none waits for a commit.
        room = 2 * capacity - len(self._batches)
        drained = False
        if room > 0:
            without = self._taken | self._unreadable
            ids = await self._retry_outage(lambda: self._store.unextracted(room * BATCH, without))
            drained = len(ids) < room * BATCH
            self._taken.update(ids)
            for start in range(0, len(ids), BATCH):
                batch = asyncio.create_task(self._extract(crew, ids[start : start + BATCH]))
                batch.add_done_callback(lambda _: self._woken.set())
                self._batches.add(batch)
        if drained:
            self.backlog = len(self._taken)
        elif time.monotonic() - self._counted >= POLL_SECONDS:
            totals = await self._retry_outage(self._store.totals)
            self.backlog = sum(site.unextracted for site in totals.values())
            self._counted = time.monotonic()
        return drained

    async def _extract(self, crew: Crew, ids: list[str]) -> None:
        outcomes = await crew.read(ids)
        results = [outcome.result for outcome in outcomes]
        await self._retry_outage(lambda: self._store.put_extracted(results))
        self._tally.add(outcomes)
        self._unreadable |= set(ids) - {r.story for r in results if r.generation >= 0}
        self._taken.difference_update(ids)
        self.backlog = max(0, self.backlog - len(ids))

    async def _retry_outage(self, call: Callable[[], Awaitable[T]]) -> T:
        return await retry_outage(call, self._settings.store.outage)


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


# `newscrawl extract`: stored stories are read again, to be stored, compared or written out.


class Reextraction:
    """One pass over the selected stories: all of them, or those whose result is out of date."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        sites: Sequence[Site],
        runtime: Runtime,
        selection: Selection,
        *,
        everything: bool,
    ) -> None:
        self.tally = ExtractionStats()
        self._store = store
        self._outage = settings.store.outage
        self._crew = Crew(settings, sites, runtime)
        self._selection = selection
        stamps = {"": extractor_version(None)} | {
            site.name: extractor_version(site) for site in sites
        }
        self._stamps = None if everything else stamps

    async def count(self) -> int:
        total = 0
        async for ids in self._batches():
            total += len(ids)
        return total

    async def commit(self) -> None:
        """Each batch is committed with its stamps, so an interrupted run is not repeated."""
        async with aclosing(self._outcomes(in_order=False)) as batches:
            async for outcomes in batches:
                results = [outcome.result for outcome in outcomes]
                await retry_outage(partial(self._store.put_extracted, results), self._outage)
                self.tally.add(outcomes)

    async def pairs(self) -> AsyncGenerator[tuple[Article | None, Article], None]:
        """Each story's stored article, if it has one, and its new one."""
        async with aclosing(self._outcomes(in_order=True)) as batches:
            async for outcomes in batches:
                ids = [outcome.result.story for outcome in outcomes]
                stored = await retry_outage(partial(self._store.results, ids), self._outage)
                self.tally.add(outcomes)
                for result in (outcome.result for outcome in outcomes):
                    if result.article:
                        old = stored[result.story].article if result.story in stored else None
                        yield old, replace(result.article, id=old.id) if old else result.article

    async def articles(self) -> AsyncGenerator[Article, None]:
        """What `export` would give after a commit, with `seq` and `duplicate_of` as stored."""
        async with aclosing(self.pairs()) as pairs:
            async for old, new in pairs:
                is_alias = old is not None and old.is_article and old.seq is None
                if new.is_article and not is_alias:
                    yield replace(new, seq=old.seq, duplicate_of=old.duplicate_of) if old else new

    async def _batches(self) -> AsyncIterator[list[str]]:
        ids: list[str] = []
        async for key in self._store.story_ids(self._selection, self._stamps):
            ids.append(key)
            if len(ids) == BATCH:
                yield ids
                ids = []
        if ids:
            yield ids

    async def _outcomes(self, *, in_order: bool) -> AsyncGenerator[list[Outcome], None]:
        reads: list[asyncio.Task[list[Outcome]]] = []

        async def next_read() -> list[Outcome]:
            candidates = reads[:1] if in_order else reads
            await asyncio.wait(candidates, return_when=asyncio.FIRST_COMPLETED)
            read = next(read for read in candidates if read.done())
            reads.remove(read)
            return read.result()

        try:
            async for ids in self._batches():
                reads.append(asyncio.create_task(self._crew.read(ids)))
                if len(reads) > 2 * await self._crew.capacity():
                    yield await next_read()
            while reads:
                yield await next_read()
            await self._crew.stop()
        finally:
            for read in reads:
                read.cancel()
            await asyncio.gather(*reads, return_exceptions=True)
            self._crew.kill()
