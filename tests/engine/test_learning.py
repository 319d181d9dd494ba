import asyncio

import pytest
from msgspec.structs import replace

from newscrawl.engine.extraction_job import ExtractionJob
from newscrawl.settings import ExtractSettings
from newscrawl.store import open_store
from newscrawl.store.backends.base import fetch
from newscrawl.store.profiles import SAMPLE
from newscrawl.store.schema import ProfileRow
from newscrawl.workers.group import WorkerFault
from newscrawl.workers.runtime import LocalRuntime
from tests.support.command import Crawler
from tests.support.raw_servers import serve
from tests.support.stores import ALL, listed, settings_for
from tests.support.templated_site import DISCLAIMER, SITE, site_page


@pytest.fixture
def settings(tmp_path):
    return replace(settings_for(tmp_path / "data"), extract=ExtractSettings(workers=1))


@pytest.fixture
async def store(settings):
    opened = await open_store(settings, create=True)
    yield opened
    await opened.close()


async def night(store, settings, pages):
    await store.put_pages(pages)
    job, drain = ExtractionJob(store, settings, [], LocalRuntime()), asyncio.Event()
    drain.set()
    await job.follow(drain)
    assert job.stats.stories == job.stats.sites[SITE].articles == len(pages)
    return await listed(store.articles(ALL)), (await store.learned([SITE]))[SITE].version


async def test_the_first_night_benefits_and_only_a_redesign_brings_a_version(store, settings):
    first, version = await night(store, settings, [site_page(n) for n in range(10)])
    assert version == 1 and len(first) == 10
    assert not any(DISCLAIMER in article.body or article.revision > 1 for article in first)

    second, version = await night(store, settings, [site_page(n) for n in range(10, 30)])
    assert version == 1 and second[:10] == first

    plug = "Our newsroom stands on the old quay, and its doors are open to all on Fridays at noon."
    redesigned = [site_page(n, design="new", ending=(plug,)) for n in range(30, 40)]
    third, version = await night(store, settings, redesigned)
    assert version == 2 and third[:30] == second
    assert not any(plug in article.body for article in third)
    [row] = (await fetch(store.backend, ProfileRow, [SITE])).values()
    assert b"quay" not in row.learned


async def test_a_first_harvest_exports_each_story_once(store, settings):
    job, drain = ExtractionJob(store, settings, [], LocalRuntime()), asyncio.Event()
    following = asyncio.create_task(job.follow(drain))
    for start in range(0, 40, 4):
        await store.put_pages([site_page(n) for n in range(start, start + 4)])
        await asyncio.sleep(0.05)
    drain.set()
    await following
    articles = await listed(store.articles(ALL))
    assert len(articles) == max(article.seq for article in articles) == 40
    assert not any(DISCLAIMER in article.body for article in articles)


async def test_first_stories_that_taught_nothing_are_read_by_a_later_profile(store, settings):
    job, drain = ExtractionJob(store, settings, [], LocalRuntime()), asyncio.Event()
    await store.put_pages([site_page(n, design="abcd"[n % 4]) for n in range(SAMPLE)])
    following = asyncio.create_task(job.follow(drain))
    while job.stats.stories < SAMPLE:
        await asyncio.sleep(0.05)
    assert await store.learned([SITE]) == {}
    await store.put_pages([site_page(n, design="a") for n in range(SAMPLE, 3 * SAMPLE)])
    drain.set()
    await following
    assert not any(DISCLAIMER in article.body for article in await listed(store.articles(ALL)))


async def test_a_first_batch_whose_extractor_is_killed_is_still_learned_from(store, settings):
    job, drain = ExtractionJob(store, settings, [], LocalRuntime()), asyncio.Event()
    await store.put_pages([site_page(n) for n in range(SAMPLE)])
    run, faults = job.extractors._run, [WorkerFault("killed")]

    async def run_after_a_fault(task):
        if faults:
            raise faults.pop()
        return await run(task)

    job.extractors._run = run_after_a_fault
    drain.set()
    await job.follow(drain)
    assert not faults
    assert max(article.seq for article in await listed(store.articles(ALL))) == SAMPLE


async def test_extract_learns_from_an_archive_and_a_diff_stores_nothing(store, tmp_path):
    crawler = Crawler(tmp_path)
    await store.put_pages([site_page(n) for n in range(4)])
    await crawler.run("extract")
    await store.put_pages([site_page(n) for n in range(4, 10)])

    assert DISCLAIMER[:30] in (await crawler.run("extract", "--diff")).stdout
    assert await store.learned([SITE]) == {}
    assert (await crawler.run("extract", "--json")).json()["stories"] == 10
    assert not any(DISCLAIMER in article.body for article in await listed(store.articles(ALL)))
    assert (await crawler.run("extract", "--json")).json()["stories"] == 0

    async with serve({}) as server:
        (tmp_path / f"{SITE}.toml").write_text(f'start = ["{server.url}/"]')
        check = await crawler.run("sites", "check", SITE, "--sites", f"{SITE}.toml")
    assert "Profile, version 1" in check.stdout and "div.story-text" in check.stdout
