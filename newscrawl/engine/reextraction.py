"""`newscrawl extract`: stored stories are read again, to be stored, compared or written out."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from newscrawl.engine.extractor_crew import BATCH, Crew
from newscrawl.engine.extractor_messages import Outcome
from newscrawl.engine.extractor_tally import Tally
from newscrawl.engine.patience import patiently
from newscrawl.extraction.article import stamp
from newscrawl.records import Article
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.store.protocol import Selection, Store
from newscrawl.workers.runtime import Runtime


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
        self.tally = Tally()
        self._store = store
        self._outage = settings.store.outage
        self._crew = Crew(settings, sites, runtime)
        self._selection = selection
        stamps = {"": stamp(None)} | {site.name: stamp(site) for site in sites}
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
                await patiently(partial(self._store.put_extracted, results), self._outage)
                self.tally.add(outcomes)

    async def pairs(self) -> AsyncGenerator[tuple[Article | None, Article], None]:
        """Each story's stored article, if it has one, and its new one."""
        async with aclosing(self._outcomes(in_order=True)) as batches:
            async for outcomes in batches:
                ids = [outcome.result.story for outcome in outcomes]
                stored = await patiently(partial(self._store.results, ids), self._outage)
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
