"""How many stories one main process can drive: its own CPU time, while others do the work.

The pages are small, so that the workers take little of the machine, and have a real page's links.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import psutil
from isal import igzip

from newscrawl.demo.website import link
from scripts.bench.pages import ROBOTS, Site
from scripts.bench.web import Web
from tests.scenarios.cluster import Lab
from tests.scenarios.scorecard import Scorecard
from tests.support.command import Crawler
from tests.support.scripted import hub, story

MENU_LINKS, TEASERS = 100, 10


async def engine_rate(lab: Lab, sites: int, stories: int) -> Scorecard:
    card, total = Scorecard(), sites * stories
    await lab.grow_to(3)
    with Web(sites) as web:
        web.serve([_site(number, stories) for number in range(sites)])
        for name, store, cluster in (
            ("one machine with SQLite", None, ()),
            ("three nodes with MongoDB", lab.mongod.fresh_url(), lab.cluster),
        ):
            # With only one downloader, the main process would run it itself.
            crawler = Crawler(lab.folder / name, store, {"fetch.processes": 1 if cluster else 2})
            harvest = ("harvest", *web.origins, "--no-extract", *cluster)
            downloading = await _cpu_for_work(crawler, harvest)
            served = web.take_log()[1]
            extracting = await _cpu_for_work(crawler, ("extract", *cluster))
            card.at_least(f"stories exported on {name}", len(await crawler.articles()), total)
            card.note("  downloaded in a second", total / (served[-1] - served[0]))
            card.note("  downloaded for a CPU-second of the main process", total / downloading)
            card.note("  downloaded and extracted for one", total / (downloading + extracting))
    return card


def _site(number: int, stories: int) -> Site:
    paths = [f"/stories/ferry-fares-rise-again-{number}-{n + 10_000}.html" for n in range(stories)]
    menu = "".join(link(f"/menu/{n}/", "Section") for n in range(MENU_LINKS))
    pages = {"/robots.txt": ROBOTS, "/": hub(paths).body}
    for n, path in enumerate(paths):
        teasers = "".join(link(paths[n - back], "Read on") for back in range(1, TEASERS + 1))
        pages[path] = story(path, more=f"<nav>{menu}{teasers}</nav>").body
    return Site({path: igzip.compress(page) for path, page in pages.items()})


async def _cpu_for_work(crawler: Crawler, command: Sequence[str]) -> float:
    """A second run finds nothing to do, and so shows what starting and ending cost."""
    return await _own_cpu(crawler, command) - await _own_cpu(crawler, command)


async def _own_cpu(crawler: Crawler, command: Sequence[str]) -> float:
    seconds = 0.0
    async with crawler.start(*command) as run:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(run.process.pid)
            while not run.ended:
                seconds = sum(process.cpu_times()[:2])
                await asyncio.sleep(0.02)
        await run.wait(0)
    return seconds
