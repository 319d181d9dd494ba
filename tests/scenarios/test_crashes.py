"""Small, seeded versions of `python -m scripts.crashes`, and the other ways that a run ends."""

import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from newscrawl.demo.web import NewsWeb, news_web
from tests.scenarios import audit
from tests.scenarios.crashes import killed_harvests, killed_workers, store_outage
from tests.support.command import Crawler
from tests.support.mongo import Mongod
from tests.support.processes import until

# A loaded test machine stretches the quarter of a second; the script holds the real limit.
QUICK = {"kills": 4, "sites": 3, "stories": 40, "unsaved_seconds": 5}


@pytest.fixture
def mongod_to_kill(tmp_path: Path) -> Iterator[Mongod]:
    with Mongod(tmp_path / "mongod") as server:
        yield server


async def under_way(web: NewsWeb) -> None:
    await until(lambda: sum(bool(visit.story) for visit in web.log) >= 5)


async def test_kills_lose_nothing_on_sqlite(tmp_path: Path) -> None:
    (await killed_harvests(tmp_path, None, **QUICK)).check()


@pytest.mark.slow
async def test_kills_lose_nothing_on_mongodb(tmp_path: Path, mongo_url: str) -> None:
    (await killed_harvests(tmp_path, mongo_url, seed=1, **QUICK)).check()


@pytest.mark.slow
async def test_killed_workers_are_replaced(tmp_path: Path) -> None:
    (await killed_workers(tmp_path, None, kills=3, sites=4, stories=30)).check()


async def test_a_harvest_outlasts_its_store(tmp_path: Path, mongod_to_kill: Mongod) -> None:
    (await store_outage(tmp_path, mongod_to_kill, seconds=2, sites=3, stories=20)).check()


@pytest.mark.slow
async def test_a_long_outage_ends_in_exit_1_and_loses_nothing(
    tmp_path: Path, mongod_to_kill: Mongod
) -> None:
    crawler = Crawler(tmp_path, mongod_to_kill.url, {"store.outage": 1})
    async with news_web(sites=2, stories=20, latency=0.03) as web:
        crawler.follow(web.outlets)
        async with crawler.start("harvest") as run:
            await under_way(web)
            mongod_to_kill.kill()
            assert "mongo" in (await run.wait(1)).stderr.lower()
        mongod_to_kill.start()
        await crawler.harvest()
        assert not audit.missing(web.stories, await crawler.articles())


async def test_a_full_disk_ends_in_exit_1_and_loses_nothing(tmp_path: Path) -> None:
    more_than_is_free = shutil.disk_usage(tmp_path).free // 2**20 * 2
    full = Crawler(tmp_path, settings={"store.min_free_mb": more_than_is_free, "store.outage": 0.5})
    async with news_web(sites=1, stories=6) as web:
        full.follow(web.outlets)
        assert "store.min_free_mb" in (await full.harvest(codes=[1])).stderr
        roomy = Crawler(tmp_path)
        await roomy.harvest()
        assert not audit.missing(web.stories, await roomy.articles())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
async def test_a_signal_ends_the_harvest_cleanly(tmp_path: Path, stop: signal.Signals) -> None:
    crawler = Crawler(tmp_path)
    async with news_web(sites=2, stories=30) as web:
        crawler.follow(web.outlets)
        async with Crawler(tmp_path, settings={"fetch.delay": 0.2}).start("harvest") as run:
            await under_way(web)
            run.signal(stop)
            await run.wait(0)
            assert not run.children()
        assert sum(bool(visit.story) for visit in web.log) < len(web.stories)

        await crawler.harvest()
        assert not audit.missing(web.stories, await crawler.articles())
        assert not audit.downloaded_twice(web.log)


async def test_a_running_harvest_admits_readers_but_no_second_harvest(tmp_path: Path) -> None:
    crawler = Crawler(tmp_path, settings={"fetch.delay": 0.2})
    async with news_web(sites=1, stories=8) as web:
        crawler.follow(web.outlets)
        async with crawler.start("harvest", "--forever") as run:
            await under_way(web)
            assert "another harvest" in (await crawler.harvest(codes=[75])).stderr
            first = next(visit.story for visit in web.log if visit.story)
            assert (await crawler.why(first))["state"] == "done"
            assert (await crawler.status())["urls"]
            await crawler.run("extract")
            assert first in [row["url"] for row in await crawler.articles()]
            assert not run.ended
            run.signal(signal.SIGTERM)
            await run.wait(0)
