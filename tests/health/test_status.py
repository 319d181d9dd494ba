import asyncio
import signal
import time
from pathlib import Path

import pytest

from newscrawl.demo.web import news_web
from newscrawl.engine.folder import hold
from newscrawl.health.status import read_status, size, status_json, status_text
from newscrawl.records import Harvest
from newscrawl.settings import Settings
from newscrawl.store import open_store
from tests.support.command import Crawler
from tests.support.site_history import (
    EPOCH,
    SiteHistory,
    put_article,
    save,
    start_failed,
    with_missing,
)

LOCKS_ARE_LISTED = Path("/proc/locks").exists()
NO_URLS = dict.fromkeys(("queued", "fetching", "retrying", "done", "failed", "skipped"), 0)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


@pytest.fixture
async def store(folder):
    store = await open_store(Settings(data=str(folder)), create=True)
    yield store
    await store.close()


def under_way(updated: float) -> Harvest:
    return Harvest(
        number=1,
        started=updated - 9,
        updated=updated,
        urls={"queued": 70, "fetching": 3},
        download_backlog=70,
        downloaders=1,
        extractors=2,
    )


async def test_a_store_that_was_only_imported_into(store, folder):
    await put_article(store, "https://archive.example/1", "archive")
    status = await read_status(store, folder, EPOCH)
    found = status_json(status)
    assert (found["harvest"], found["urls"], found["articles"]) == (None, NO_URLS, 1)
    assert [(site["name"], site["verdict"]) for site in found["sites"]] == [("archive", None)]
    assert status_text(status).startswith("No harvest has run yet.\nStore: 1 article, 1 page")


async def test_the_command_gives_each_site_s_latest_verdict(store, tmp_path):
    dying = SiteHistory(9, name="dying")
    dying.harvest(start_failed("timeout"))
    await save(store, [SiteHistory(9, 9, name="busy"), dying])
    crawler = Crawler(tmp_path)
    found = await crawler.status()
    assert found["urls"] == NO_URLS | {"done": 90, "failed": 2}
    assert [site["verdict"] for site in found["sites"]] == ["unreachable", "healthy"]
    text = (await crawler.run("status")).stdout
    assert text.index("dying: unreachable") < text.index("busy: healthy")


async def test_missing_stories_are_counted_over_each_site_s_latest_harvest(store, folder):
    walled = SiteHistory(name="walled")
    walled.harvest(with_missing(4, "forbidden", new=6))
    await save(store, [walled])
    await save(store, [SiteHistory(9, 9, name="busy")])
    status = await read_status(store, folder, EPOCH)
    found = status_json(status)
    assert [(part["listed"], part["missing"]) for part in (found, *found["sites"])] == [
        (40, 4),
        (10, 4),
        (30, 0),
    ]
    assert "Stories: 40 listed, 4 missing (4 forbidden)." in status_text(status)


async def test_a_killed_harvest_is_not_running(store, folder):
    await store.put_harvest(under_way(time.time()))
    with hold(folder):
        status = await read_status(store, folder, time.time())
    assert status_json(status)["workers"] == {"download": 1, "extraction": 2}
    assert "70 URLs for 1 downloader" in status_text(status)

    status = await read_status(store, folder, time.time() + (0 if LOCKS_ARE_LISTED else 600))
    found = status_json(status)
    assert (found["running"], found["harvest"]["ended"]) == (False, "killed")
    assert found["workers"] == {"download": 0, "extraction": 0}
    assert found["urls"] == NO_URLS | {"queued": 73}
    assert "was killed" in status_text(status)


@pytest.mark.skipif(not LOCKS_ARE_LISTED, reason="elsewhere a kill shows after two minutes")
async def test_a_real_harvest_while_it_runs_and_after_kill_9(tmp_path):
    crawler = Crawler(tmp_path, settings={"fetch.delay": 60})
    async with news_web(sites=1, stories=3) as web:
        crawler.follow(web.outlets)
        async with crawler.start("harvest") as run:
            while not web.log and not run.ended:
                await asyncio.sleep(0.1)
            assert (await crawler.status())["running"]
            run.signal(signal.SIGKILL)
            await run.wait()
            assert (await crawler.status())["harvest"]["ended"] == "killed"


async def test_a_harvest_on_another_machine_is_known_by_its_reports(store, folder):
    await store.put_harvest(under_way(EPOCH))
    assert (await read_status(store, folder, EPOCH + 5)).running
    assert (await read_status(store, folder, EPOCH + 600)).killed


async def test_the_text_is_bounded(store, folder):
    await save(store, [SiteHistory(5, name=f"site-{number}") for number in range(300)])
    status = await read_status(store, folder, EPOCH)
    assert len(status_text(status).splitlines()) < 50
    assert len(status_json(status)["sites"]) == 300


@pytest.mark.parametrize("command", ["status", "report"])
async def test_reading_creates_nothing(tmp_path, command):
    result = await Crawler(tmp_path).run(command, codes=(1, 2))
    assert "no store" in result.stderr
    assert not list(tmp_path.iterdir())


def test_sizes():
    assert [size(n) for n in (0, 999, 999_999, 2.5e12)] == [
        "0 bytes",
        "999 bytes",
        "1 MB",
        "2.5 TB",
    ]
