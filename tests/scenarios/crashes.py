"""Harvests that are killed, or lose their store, compared with an undisturbed one."""

import asyncio
import os
import signal
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from random import Random

from newscrawl.demo.server import Visit
from newscrawl.demo.web import NewsWeb, news_web
from tests.scenarios import audit
from tests.scenarios.scorecard import Scorecard
from tests.support.command import Crawler, Run
from tests.support.mongo import Mongod
from tests.support.processes import until

LATENCY = 0.03


async def killed_harvests(
    folder: Path,
    store: str | None,
    *,
    kills: int,
    sites: int,
    stories: int,
    processes: int = 1,
    unsaved_seconds: float = 0.25,
    seed: int = 0,
) -> Scorecard:
    """`kill -9` of the main process alone, so that its children have to notice by themselves."""
    card, random = Scorecard(), Random(seed)
    crawler = Crawler(folder / "killed", store, {"fetch.processes": processes})
    async with news_web(sites, stories, seed=seed) as web:
        expected = await _undisturbed(folder, web)
        crawler.follow(web.outlets)
        moments, orphans = [], []
        for kill in range(kills):
            async with crawler.start("harvest") as run:
                if kill % 5 == 0:  # while it starts, and creates or reopens its files
                    await until(crawler.data.exists)
                    await asyncio.sleep(random.uniform(0, 0.1 if kill == 0 else 1))
                else:
                    await _stories_later(web, run, random.randint(1, sites * stories // kills))
                    await asyncio.sleep(random.uniform(0, 0.05))
                moment = time.monotonic()
                run.signal(signal.SIGKILL)
                if (await run.wait(0, -signal.SIGKILL)).code:
                    moments.append(moment)
                orphans += await _survivors(run)
        await crawler.harvest()

        card.at_least("kills", len(moments), kills)
        card.none("processes that outlived the harvest", orphans)
        _score_export(card, web, expected, await crawler.articles())
        ages = _ages_of_lost_downloads(web.log, moments)
        card.note("downloads repeated per kill", len(ages) / kills)
        card.at_most("oldest download that a kill cost, s", max(ages, default=0), unsaved_seconds)
    return card


async def killed_workers(
    folder: Path, store: str | None, *, kills: int, sites: int, stories: int, seed: int = 0
) -> Scorecard:
    """One harvest, whose downloader and extractor processes are killed at random."""
    card, random = Scorecard(), Random(seed)
    crawler = Crawler(folder / "killed", store, {"fetch.processes": 2})
    async with news_web(sites, stories, seed=seed) as web:
        expected = await _undisturbed(folder, web)
        crawler.follow(web.outlets)
        killed = 0
        async with crawler.start("harvest") as run:
            while killed < kills and not run.ended:
                await _stories_later(web, run, random.randint(1, sites * stories // (kills + 2)))
                with suppress(IndexError, ProcessLookupError):
                    os.kill(random.choice(run.children()), signal.SIGKILL)
                    killed += 1
            await run.wait(0)
            card.none("processes that outlived the harvest", await _survivors(run))
        card.at_least("kills", killed, kills)
        _score_export(card, web, expected, await crawler.articles())
        card.note("downloads repeated per kill", _repeats(web.log) / kills)
    return card


async def store_outage(
    folder: Path, mongod: Mongod, *, seconds: float, sites: int, stories: int, seed: int = 0
) -> Scorecard:
    card, crawler = Scorecard(), Crawler(folder, mongod.fresh_url())
    async with news_web(sites, stories, seed=seed, latency=LATENCY) as web:
        crawler.follow(web.outlets)
        async with crawler.start("harvest") as run:
            await _stories_later(web, run, len(web.stories) // 3)
            mongod.kill()
            await asyncio.sleep(seconds)
            mongod.start()
            card.at_most("exit code", (await run.wait()).code, 0)
        articles = await crawler.articles()
        card.none(f"stories lost, of {len(web.stories)}", audit.missing(web.stories, articles))
        card.none("exported twice", audit.repeated(row["url"] for row in articles))
        card.none("downloaded twice", audit.downloaded_twice(web.log))
    return card


async def _undisturbed(folder: Path, web: NewsWeb) -> list[audit.Row]:
    """The export to match. The web is slow from then on, so that kills find work in flight."""
    crawler = Crawler(folder / "undisturbed")
    crawler.follow(web.outlets)
    await crawler.harvest()
    web.log.clear()
    web.latency = LATENCY
    return await crawler.articles()


async def _stories_later(web: NewsWeb, run: Run, count: int) -> None:
    start = len(web.log)
    await until(lambda: run.ended or sum(bool(v.story) for v in web.log[start:]) >= count)


async def _survivors(run: Run) -> list[int]:
    with suppress(TimeoutError):
        await until(lambda: not run.children(), seconds=10)
    return run.children()


def _score_export(
    card: Scorecard, web: NewsWeb, expected: list[audit.Row], articles: list[audit.Row]
) -> None:
    card.none(f"stories lost, of {len(web.stories)}", audit.missing(web.stories, articles))
    card.none("articles unlike the undisturbed run's", audit.differences(expected, articles))
    # Which of two copies counts as the original may depend on their order, but not how many do.
    usual, marked = (sum(bool(r["duplicate_of"]) for r in rows) for rows in (expected, articles))
    card.at_most("marked as reprints", marked, usual)
    card.none("sequence numbers used twice", audit.repeated(str(row["seq"]) for row in articles))


def _repeats(log: Sequence[Visit]) -> int:
    return sum(count - 1 for count in Counter(v.story for v in log if v.story).values())


def _ages_of_lost_downloads(log: Sequence[Visit], kills: Sequence[float]) -> list[float]:
    """For each download that was repeated, the seconds from its answer to its harvest's end."""
    ends = [*kills, time.monotonic()]
    earlier: dict[str, Visit] = {}
    ages = []
    for visit in log:
        if visit.story:
            if (lost := earlier.get(visit.story)) and lost.answered:
                # A request that was sent just before a kill may be read just after it.
                ages.append(ends[bisect_left(ends, lost.started - 0.1)] - lost.answered)
            earlier[visit.story] = visit
    return ages
