"""Writers that stall or fail half-way, and readers that cannot lock."""

import pytest
from pymongo import errors

from newscrawl.errors import StoreUnavailableError
from newscrawl.store import open_store
from newscrawl.store.backends import mongo, sqlite
from newscrawl.store.backends.mongo import Journal
from newscrawl.store.purge import drop_old_html, drop_orphans, erase, lift_bans, plan_erasure
from newscrawl.store.records import Extracted
from newscrawl.store.schema import TABLES, ContentRow
from newscrawl.store.values import instant
from tests.support.stores import ALL, exported, listed, page, publish, result, rows_of, settings_for

A, B = "https://harbour.example/news/4821.html", "https://valley.example/news/4822.html"
LATER = instant("2030-01-01")


@pytest.fixture
async def writers(tmp_path, mongo_url, monkeypatch):
    """Two writers on one MongoDB, where a turn expires at once."""
    monkeypatch.setitem(mongo.NEW_EXPIRY, "$add", ["$$NOW", 0])
    stores = [await open_store(settings_for(tmp_path, mongo_url), create=True) for _ in "ab"]
    yield stores
    for store in stores:
        await store.close()


@pytest.mark.parametrize(("sites", "urls"), [([], [A]), (["harbour.example"], [])])
async def test_a_stalled_writer_brings_back_nothing_erased(writers, monkeypatch, sites, urls):
    slow, purger = writers
    journals, apply = [], Journal._apply

    async def remembered(journal, turn, steps):
        journals.append((journal, turn, steps))
        await apply(journal, turn, steps)

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "_apply", remembered)
        await publish(slow, A)
    await erase(purger, await plan_erasure(purger, sites, urls))
    left = await rows_of(purger, *TABLES)
    for journal in journals:
        await apply(*journal)
    assert await rows_of(purger, *TABLES) == left
    assert (await exported(purger), await purger.totals()) == ([], {})

    await lift_bans(purger, sites, urls)
    await publish(purger, A)
    assert await exported(purger) == [A]
    assert (await purger.totals())["harbour.example"].articles == 1


async def fail_to_store(store, monkeypatch, at):
    async def cut_off(*_):
        raise errors.AutoReconnect

    with monkeypatch.context() as patch, pytest.raises(StoreUnavailableError):
        patch.setattr(Journal, at, cut_off)
        await store.put_pages([page(A), page(f"{A}?id=2")])


@pytest.mark.parametrize("at", ["_commit", "_apply"], ids=["lost", "saved unawares"])
async def test_a_retry_leaves_one_copy_of_the_html(writers, monkeypatch, at):
    store = writers[0]
    await fail_to_store(store, monkeypatch, at)
    await store.put_pages([page(A), page(f"{A}?id=2")])
    assert len(await rows_of(store, ContentRow)) == 2
    assert await listed(store.pages(ALL)) == [page(A), page(f"{A}?id=2")]


async def test_a_purge_drops_the_html_that_a_dead_writer_left(writers, monkeypatch):
    dead, purger = writers
    await fail_to_store(dead, monkeypatch, "_commit")
    await purger.put_pages([page(B), page(f"{B}?id=2")])
    await drop_old_html(purger, LATER)
    assert len(await rows_of(purger, ContentRow)) == 2
    assert await listed(purger.pages(ALL)) == [page(B), page(f"{B}?id=2")]


async def test_no_page_is_committed_whose_html_a_purge_took(writers, monkeypatch):
    writer, purger = writers
    transact = writer.backend._journal.transact

    async def overtaken(work):
        await drop_orphans(purger.backend)
        return await transact(work)

    with monkeypatch.context() as patch, pytest.raises(StoreUnavailableError):
        patch.setattr(writer.backend._journal, "transact", overtaken)
        await writer.put_pages([page(A)])
    assert await writer.put_pages([page(A)]) == 1
    assert await listed(purger.pages(ALL)) == [page(A)]


async def test_a_story_that_failed_keeps_its_html(store):
    await store.put_pages([page(A)])
    good = await result(store, A)
    await store.put_extracted([Extracted(good.story, good.generation, "1", None, "timed out")])
    dropped = await drop_old_html(store, LATER)
    assert (dropped.pages, dropped.waiting) == (0, 1)
    assert await listed(store.pages(ALL)) == [page(A)]


@pytest.mark.parametrize("writer_stays", [False, True])
async def test_a_reader_without_write_access_follows_a_writer(tmp_path, monkeypatch, writer_stays):
    settings = settings_for(tmp_path)
    pages = [page(f"{A}?id={n}", content=b"%d" % n) for n in range(600)]
    writer = await open_store(settings, create=True)
    await writer.put_pages(pages[:300])
    await writer.close()

    access = sqlite.os.access
    monkeypatch.setattr(sqlite.os, "access", lambda *_: False)
    reader = await open_store(settings)
    reading = reader.pages(ALL)
    first = await anext(reading)
    with monkeypatch.context() as patch:
        patch.setattr(sqlite.os, "access", access)
        writer = await open_store(settings)
        await writer.put_pages(pages[300:])
    if not writer_stays:
        await writer.close()
    assert [first, *await listed(reading)] == pages
    await reader.close()
    await writer.close()
