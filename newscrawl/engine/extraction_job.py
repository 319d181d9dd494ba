"""Extraction of stored stories, during a harvest and for `newscrawl extract`, with its counts."""

import asyncio
import contextlib
import logging
import math
import random
import time
from collections.abc import (
    AsyncGenerator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Mapping,
    Sequence,
)
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from cachetools import FIFOCache
from msgspec import structs

from newscrawl.engine.extractor_group import Batch, ExtractorGroup, FirstBatch, StoryResult, ids_in
from newscrawl.engine.learning import Learning
from newscrawl.engine.new_sites import NewSites
from newscrawl.engine.saver import Saver
from newscrawl.records import Article, Extractions
from newscrawl.settings import Settings
from newscrawl.sites.site import Site, with_shared_rules
from newscrawl.store.backends.base import batches as batches_of
from newscrawl.store.outage import retry_outage
from newscrawl.store.records import Effect, Selection
from newscrawl.store.store import Store
from newscrawl.store.values import instant
from newscrawl.store.versions import is_revision
from newscrawl.text import counted, printable
from newscrawl.workers.runtime import Runtime

log = logging.getLogger(__name__)

T = TypeVar("T")
B = TypeVar("B", bound=Batch)
# Batches of story ids. A source with nothing for now yields an empty one, so that errors surface.
Batches = AsyncGenerator[list[str], None]

_BATCH = 32
_POLL_SECONDS = 0.3  # a trickle of pages waits this long, to share one read and one commit
_RECOUNT_SECONDS = 2
_SETTLE_SECONDS = 0.02

_FIELDS = ("title", "published", "source", "authors", "body")
_DELAYS_KEPT = 50
_FAILURES_LOGGED = 20
_ARTICLES_REMEMBERED = 20_000
_ODD_PAGES = 2  # so many failures may be the pages' own fault
_ODD_SHARE = 0.05  # and so may this share of a larger harvest


async def stored_stories(
    store: Store,
    settings: Settings,
    sites: Sequence[Site],
    selection: Selection,
    *,
    everything: bool,
) -> Batches:
    """The selected stories: all of them, or those whose result is out of date."""
    from newscrawl.extraction.article import extractor_version  # a harvest is spared this import

    shared = settings.template
    versions = {site.name: extractor_version(with_shared_rules(site, shared)) for site in sites}
    versions[""] = extractor_version(with_shared_rules(None, shared))  # for all other sites
    ids: list[str] = []
    async for key in store.story_ids(selection, None if everything else versions):
        ids.append(key)
        if len(ids) == _BATCH:
            yield ids
            ids = []
    yield ids


class ExtractionJob:
    """Runs batches of stories through the extractors. To stop it, cancel it.

    Each batch is committed with its extractor version, so an interrupted job is not repeated.
    """

    def __init__(
        self, store: Store, settings: Settings, sites: Sequence[Site], runtime: Runtime
    ) -> None:
        self.stats = ExtractionStats()
        self.extractors = ExtractorGroup(settings, sites, runtime)
        self.backlog = 0  # unextracted stories, as far as `follow` knows
        self._store = store
        self._outage = settings.store.outage
        self._saver = Saver(store, self._outage)
        self._first: list[str] = []
        self._learning = Learning(store, settings, self.extractors)
        self._new_sites = NewSites(lambda names: self._retry(partial(store.learned, names)))
        self._in_progress: set[str] = set()
        self._again: set[str] = set()  # those of them that are only read with a new profile
        self._unreadable: set[str] = set()  # the store cannot record these, so it offers them again

    async def follow(self, drain: asyncio.Event) -> None:
        """Extract stories as they are stored, until `drain` is set and none is left."""
        # A story may get a further page while it is extracted, so the last pass must find nothing.
        while await self.commit(self._unextracted(drain), refresh=False):
            pass
        self.backlog = 0

    def put_first(self, story: str) -> None:
        """Have a story that was just stored go before any backlog."""
        if self.backlog > len(self._in_progress):
            self._first.append(story)

    async def learn(self, names: Sequence[str], *, save: bool) -> list[Site]:
        """Bring these sites' profiles up to date. Returns the job's sites with their profiles."""
        sites = {site.name: site for site in self.extractors.sites}
        for name, profile in (await self._learning.catch_up(names, save=save)).items():
            sites[name] = structs.replace(sites.get(name, Site(name, ())), profile=profile)
        if not save:  # the extractors cannot read them from the store
            await self.extractors.stop()
            self.extractors.sites = list(sites.values())
        return list(sites.values())

    async def commit(self, batches: AsyncGenerator[Batch, None], *, refresh: bool = True) -> int:
        """Extract the stories and store the results. Returns how many there were.

        With `refresh`, a story is extracted once more after its downloads have been compared, as
        one that changed nothing leaves the article of an earlier extractor.
        """
        work = partial(self._commit_batch, refresh=refresh)
        async with aclosing(self._map(work, batches, in_order=False)) as sizes:
            return sum([size async for size in sizes])

    async def pairs(self, batches: Batches) -> AsyncGenerator[tuple[Article | None, Article], None]:
        """Each story's stored article, if it has one, and its new one. Nothing is stored."""
        async with aclosing(self._map(self.extractors.extract, batches, in_order=True)) as stream:
            async for results in stream:
                results = [result for result in results if not is_revision(result.story.id)]
                ids = [result.story.id for result in results]
                stored = await self._retry(partial(self._store.results, ids))
                self.stats.add(results, {})
                for result in results:
                    if new := result.extracted.article:
                        old = stored[key].article if (key := result.story.id) in stored else None
                        if old and result.extracted.change in ("less", "removed"):
                            new = old
                        yield old, _in_place_of(old, new) if old else new

    async def articles(self, batches: Batches) -> AsyncGenerator[Article, None]:
        """What `export` would give after a commit, with `seq` and `duplicate_of` as stored."""
        async with aclosing(self.pairs(batches)) as pairs:
            async for old, new in pairs:
                is_alias = old is not None and old.is_article and old.seq is None
                if new.is_article and not is_alias:
                    yield replace(new, seq=old.seq, duplicate_of=old.duplicate_of) if old else new

    async def _map(
        self,
        work: Callable[[B], Coroutine[Any, Any, T]],
        batches: AsyncGenerator[B, None],
        in_order: bool,
    ) -> AsyncGenerator[T, None]:
        """Run `work` on twice as many batches as there are extractors, so that none waits."""
        running: list[asyncio.Task[T]] = []

        def next_in_line() -> list[asyncio.Task[T]]:
            return running[:1] if in_order else running

        async def next_result() -> T:
            await asyncio.wait(next_in_line(), return_when=asyncio.FIRST_COMPLETED)
            task = next(task for task in running if task.done())
            running.remove(task)
            return task.result()

        try:
            async for batch in batches:
                if batch:
                    running.append(asyncio.create_task(work(batch)))
                most = 2 * max(await self.extractors.capacity(), 1)
                while len(running) > most or any(task.done() for task in next_in_line()):
                    yield await next_result()
            while running:
                yield await next_result()
            await self.extractors.stop()
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
            await self.extractors.stop(grace=0)
            await batches.aclose()

    async def _commit_batch(self, batch: Batch, refresh: bool) -> int:
        ids = ids_in(batch)
        rest, redone = ids, self._again.intersection(ids)
        while rest:  # a story's downloads are compared with it one after the other
            results = await self.extractors.extract(batch if rest is ids else rest)
            effects = await self._saver.save([result.extracted for result in results])
            self.stats.add(
                (r for r in results if r.story.id not in redone - effects.keys()), effects
            )
            self._learning.note(r for r in results if r.story.id not in redone | effects.keys())
            self._unreadable |= set(rest) - {r.story.id for r in results if r.story.generation >= 0}
            again = effects if refresh else ()
            rest = [r.story.id for r in results if r.story.more or r.story.id in again]
        if isinstance(batch, FirstBatch):
            self._learning.note_first(batch)
            self._new_sites.finish(batch.site)
        self._again -= redone
        self._in_progress.difference_update(ids)
        self.backlog = max(0, self.backlog - len(ids))
        return len(ids)

    async def _unextracted(self, drain: asyncio.Event) -> AsyncGenerator[Batch, None]:
        recounted = -math.inf
        while True:
            draining = drain.is_set()  # read first: pages may be stored during the query
            most = _BATCH * max(await self.extractors.capacity(), 1)
            without = self._in_progress | self._unreadable
            found = await self._retry(partial(self._store.unextracted, most, without))
            caught_up = len(found) < most
            is_last = caught_up and draining
            first = [key for key in dict.fromkeys(self._first) if key not in without]
            self._first = []
            self._in_progress.update(first, found)
            others = {key: site for key, site in found.items() if key not in first}
            ids = [*first, *await self._new_sites.hold(others)]
            released, first_batches = self._new_sites.release(caught_up=caught_up, last=is_last)
            ids += released
            if caught_up:
                self.backlog = len(self._in_progress) - self._new_sites.waiting
            elif time.monotonic() - recounted >= _RECOUNT_SECONDS:
                totals = await self._retry(self._store.totals)
                self.backlog = sum(site.unextracted for site in totals.values())
                recounted = time.monotonic()
            for start in range(0, len(ids) or 1, _BATCH):
                yield ids[start : start + _BATCH]
            for batch in first_batches:
                yield batch
            while is_last and len(self._in_progress) > self._new_sites.waiting:
                await asyncio.sleep(_SETTLE_SECONDS)
                yield []
            if is_last and self._new_sites.waiting:  # they came while their site was learned
                continue
            outdated = await self._learning.outdated(last=is_last)
            for ids in batches_of(
                (key for key in outdated if key not in self._in_progress), _BATCH
            ):
                self._in_progress.update(ids)
                self._again.update(ids)
                yield ids
            if is_last:
                return
            if caught_up:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        await drain.wait()

    async def _retry(self, call: Callable[[], Awaitable[T]]) -> T:
        return await retry_outage(call, self._outage)


class ExtractionStats:
    """What the extractors made of each site's stories."""

    def __init__(self) -> None:
        self.sites: dict[str, Extractions] = {}
        self.stories = 0
        self.failed = 0
        self._random = random.Random(0)
        # A story is extracted again when a further part arrives, and is still one article.
        self._counted: FIFOCache[str, None] = FIFOCache(_ARTICLES_REMEMBERED)
        self._failed: set[str] = set()

    def add(self, results: Iterable[StoryResult], effects: Mapping[str, Effect]) -> None:
        """A story that was downloaded again counts by its effect alone."""
        for result in results:
            story, article = result.story.id, result.extracted.article
            counts = self.sites.setdefault(result.story.site, Extractions())
            if story in effects or (article and is_revision(story)):
                counts.kept += effects.get(story) == "kept"
                counts.revised += effects.get(story) == "revised"
                counts.withdrawn += effects.get(story) == "withdrawn"
                continue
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
                level = logging.WARNING if self.failed <= _FAILURES_LOGGED else logging.DEBUG
                log.log(level, "Not extracted: %s: %s", result.story.url, result.extracted.error)
            elif article.is_article and story not in self._counted:
                # A rule is not expected to match an About page.
                _count(counts.template_hits, result.template_hits)
                _count(counts.template_misses, result.template_misses)
                self._add_article(counts, article)
                self._counted[story] = None

    def _add_article(self, counts: Extractions, article: Article) -> None:
        counts.articles += 1
        counts.paywalled += article.paywalled
        counts.body_characters += len(article.body)
        _count(counts.fields, (name for name in _FIELDS if getattr(article, name)))
        published = datetime.fromisoformat(article.published) if article.published else None
        if published and published.tzinfo and article.fetched:
            delay = max(0, round(instant(article.fetched) - published.timestamp()))
            if len(counts.delays) < _DELAYS_KEPT:
                counts.delays.append(delay)
            elif (index := self._random.randrange(counts.articles)) < _DELAYS_KEPT:
                counts.delays[index] = delay


def extraction_failure(
    sites: Mapping[str, Extractions], *, unextracted: int, out_of_time: bool
) -> str | None:
    """What went wrong, if it was the extraction as such and not the odd page."""
    tried = sum(map(_tried, sites.values()))
    failed = sum(counts.failed for counts in sites.values())
    # A time limit explains a backlog, as long as the extractors were getting on.
    left = 0 if out_of_time and tried else unextracted
    advice = "The log has the errors. Fix their cause, and run `newscrawl extract`."
    if failed + left > max(_ODD_PAGES, _ODD_SHARE * (tried + left)) or 0 < failed == tried:
        pages = counted(tried + left, "page")
        return f"Extraction failed for {failed + left:,} of {pages}. {advice}"
    for name, counts in sites.items():
        if counts.failed > max(_ODD_PAGES, _tried(counts) / 2):
            pages = f"{_tried(counts):,} pages of {printable(name)}"
            return f"Extraction failed for {counts.failed:,} of {pages}. {advice}"
    return None


def _tried(counts: Extractions) -> int:
    return counts.stories + counts.kept + counts.revised + counts.withdrawn


def _in_place_of(old: Article, new: Article) -> Article:
    return replace(new, id=old.id, revision=old.revision, withdrawn=old.withdrawn)


def _count(counts: dict[str, int], names: Iterable[str]) -> None:
    for name in names:
        counts[name] = counts.get(name, 0) + 1
