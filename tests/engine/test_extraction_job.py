import asyncio
import math
import os
import signal

import pytest
from msgspec.structs import replace

from newscrawl.engine.extraction_job import ExtractionJob
from newscrawl.engine.extractor_group import Started
from newscrawl.settings import ExtractSettings, Program, Rule
from newscrawl.sites.site import Site, Template
from newscrawl.store import open_store
from newscrawl.store.schema import PageRow
from newscrawl.urls.clean import story_id
from newscrawl.workers.runtime import LocalRuntime
from tests.support.mongo import Mongod
from tests.support.processes import is_running, until
from tests.support.programs import story_page
from tests.support.stores import exported, settings_for

BACKTRACKING = Template(rules={"code": Rule(regex="(z+)+y")})


class Watched(LocalRuntime):
    def __init__(self):
        self.pids = []

    async def start(self, machine, target, *args):
        child = await super().start(machine, target, *args)
        self.pids.append(child.pid)
        return child


@pytest.fixture
def settings(tmp_path):
    return replace(settings_for(tmp_path), extract=ExtractSettings(workers=1))


@pytest.fixture
async def store(settings):
    opened = await open_store(settings, create=True)
    yield opened
    await opened.close()


async def drained(store, settings, *sites, runtime=None) -> ExtractionJob:
    extraction = ExtractionJob(store, settings, sites, runtime or LocalRuntime())
    drain = asyncio.Event()
    drain.set()
    await extraction.follow(drain)
    return extraction


async def error_of(store, page) -> str:
    [result] = (await store.results([story_id(page.url)])).values()
    return result.error


async def test_pages_are_extracted_as_they_come_and_a_killed_worker_costs_nothing(store, settings):
    rules = {"desk": Rule(css="b.desk"), "source": Rule(css="b.absent")}
    site, runtime = Site("courier", (), templates=(Template(rules=rules),)), Watched()
    extraction = ExtractionJob(store, settings, [site], runtime)
    drain = asyncio.Event()
    running = asyncio.create_task(extraction.follow(drain))
    await store.put_pages([story_page(n) for n in range(100)])
    await until(lambda: extraction.stats.sites)
    os.kill(runtime.pids[-1], signal.SIGKILL)
    await store.put_pages([story_page(n) for n in range(100, 110)])
    drain.set()
    await running

    assert len(await exported(store)) == 110
    counts = extraction.stats.sites["courier"]
    assert (counts.stories, counts.articles, counts.failed, extraction.backlog) == (110, 110, 0, 0)
    assert (counts.template_hits, counts.template_misses) == ({"desk": 110}, {"source": 110})
    assert (counts.fields["title"], set(counts.delays)) == (110, {3600})
    assert len(runtime.pids) == 2
    assert not any(map(is_running, runtime.pids))


async def test_a_story_that_changes_during_the_last_batch_is_extracted_again(store, settings):
    class Changing(LocalRuntime):
        async def start(self, *arguments):
            child = await super().start(*arguments)
            receive = child.receive

            async def change_once_loaded():
                message = await receive()
                if isinstance(message, Started):
                    await store.put_pages([story_page(1, more="An addition.")])
                return message

            child.receive = change_once_loaded
            return child

    await store.put_pages([story_page(1)])
    await drained(store, settings, runtime=Changing())
    assert await store.unextracted(10) == {}
    assert await exported(store) == [story_page(1).url]


async def test_no_worker_starts_for_nothing(store, settings):
    runtime = Watched()
    await drained(store, settings, runtime=runtime)
    assert runtime.pids == []


async def test_a_page_that_hangs_costs_only_itself(store, settings):
    poison = story_page("poison", more="z" * 200)
    await store.put_pages([story_page(1), poison, story_page(2)])
    settings = replace(settings, extract=ExtractSettings(workers=1, timeout=2))
    extraction = await drained(store, settings, Site("courier", (), templates=(BACKTRACKING,)))
    assert len(await exported(store)) == 2
    assert await error_of(store, poison) == "took over 2 s (extract.timeout)"
    assert extraction.stats.sites["courier"].failed == 1
    assert await store.unextracted(10) == {}


async def test_a_page_that_kills_its_worker_costs_only_itself(store, settings):
    poison = story_page("fatal")
    await store.put_pages([story_page(1), poison])
    killer = Program(python="tests.support.programs:kill_the_extractor")
    settings = replace(settings, parsers={"mine": killer})
    await drained(store, settings, Site("courier", (), parser="mine"))
    assert await exported(store) == [story_page(1).url]
    assert await error_of(store, poison) == "crashed the extractor each time"


async def test_a_damaged_page_costs_only_itself(store, settings, caplog):
    damaged = story_page(2)
    await store.put_pages([story_page(1), damaged, story_page(3)])
    key = story_id(damaged.url)
    [row] = await store.backend.read(lambda reader: reader.find(PageRow, {"id": [key]}))
    await store.put_rows([replace(row, content="gone")])
    await drained(store, settings)
    assert len(await exported(store)) == 2
    assert f"the HTML of {damaged.url} is missing" in caplog.text


async def test_cancelling_does_not_wait_for_a_hung_worker(store, settings):
    await store.put_pages([story_page("poison", more="z" * 200)])
    settings, runtime = replace(settings, extract=ExtractSettings(timeout=1000)), Watched()
    site = Site("courier", (), templates=(BACKTRACKING,))
    extraction = ExtractionJob(store, settings, [site], runtime)
    drain = asyncio.Event()
    running = asyncio.create_task(extraction.follow(drain))
    await until(lambda: extraction.extractors.active)
    running.cancel()
    await asyncio.wait([running])
    assert not is_running(runtime.pids[0])
    assert len(await store.unextracted(10)) == 1


async def test_an_outage_of_the_store_is_ridden_out(tmp_path):
    with Mongod(tmp_path / "mongod") as mongod:
        url = f"{mongod.url}?serverSelectionTimeoutMS=300"
        settings = replace(settings_for(tmp_path, url), extract=ExtractSettings(workers=1))
        store = await open_store(settings, create=True)
        await store.put_pages([story_page(n) for n in range(100)])
        extraction, drain = ExtractionJob(store, settings, [], LocalRuntime()), asyncio.Event()
        drain.set()
        running = asyncio.create_task(extraction.follow(drain))
        await until(lambda: extraction.stats.sites)
        mongod.kill()
        await asyncio.to_thread(mongod.start)
        await running
        assert len(await exported(store)) == 100
        await store.close()


@pytest.mark.parametrize(("brief", "started"), [(math.inf, 1), (0, 2)])
async def test_only_a_lasting_backlog_starts_a_further_extractor(
    store, settings, monkeypatch, brief, started
):
    monkeypatch.setattr("newscrawl.engine.extractor_group._BRIEF_RUSH", brief)
    monkeypatch.setattr("newscrawl.workers.runtime.available_cores", lambda: 2)
    await store.put_pages([story_page(n, site=f"site{n}") for n in range(70)])
    runtime = Watched()
    extraction = await drained(store, replace(settings, extract=ExtractSettings()), runtime=runtime)
    assert (extraction.stats.stories, len(runtime.pids)) == (70, started)
