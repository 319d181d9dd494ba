"""Small, seeded versions of `python -m scripts.completeness`."""

from pathlib import Path

import pytest

from newscrawl.demo.web import news_web
from tests.scenarios import audit
from tests.scenarios.giant import giant_nights
from tests.scenarios.nights import two_nights
from tests.support.command import Crawler
from tests.support.giant_site import Build


async def test_two_nights_bring_every_story_once(tmp_path: Path) -> None:
    (await two_nights(tmp_path, {"SQLite": None}, sites=13, stories=40)).check()


@pytest.mark.slow
async def test_both_stores_give_the_same_articles(tmp_path: Path, mongo_url: str) -> None:
    stores = {"SQLite": None, "MongoDB": mongo_url}
    (await two_nights(tmp_path, stores, sites=3, stories=40, seed=1)).check()


@pytest.mark.parametrize("dated", [True, False], ids=["dated", "undated"])
@pytest.mark.slow
async def test_a_giant_site_costs_what_is_new(tmp_path: Path, dated: bool) -> None:
    build = Build(
        tags=100,
        subdomains=8,
        sitemaps=40,
        archive=600,
        week=120,
        dated_urls=dated,
        dated_sitemaps=dated,
    )
    (await giant_nights(tmp_path, build, nights=4)).check()


@pytest.mark.slow
async def test_a_busy_night_after_a_short_one_and_quiet_ones(tmp_path: Path) -> None:
    crawler = Crawler(tmp_path, settings={"fetch.per_host": 4})
    async with news_web(sites=3, stories=20, seed=3) as web:
        hosts = [outlet.host for outlet in web.outlets]
        await crawler.harvest(*hosts, "--no-extract", "--max-pages", "10")
        for _ in range(4):
            await crawler.harvest(*hosts, "--no-extract")
        web.advance(20)
        await crawler.harvest(*hosts)
        assert not audit.missing(web.stories, await crawler.articles())
        assert not audit.downloaded_twice(web.log)
