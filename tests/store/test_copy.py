import sqlite3
from contextlib import closing

import pytest

from newscrawl.errors import NewscrawlError, UsageError
from newscrawl.records import Downloads, Harvest, SiteHarvest
from newscrawl.sites.registry import KnownSite
from newscrawl.sites.site import Site
from newscrawl.store import open_store
from newscrawl.store.purge import erase, plan_erasure
from newscrawl.store.schema import TABLES, GapRow, MetaRow, MissingRow, RevisionRow
from newscrawl.store.words import index
from tests.support.stores import (
    ALL,
    copy,
    extract,
    listed,
    opened,
    page,
    prose,
    publish,
    rows_of,
    settings_for,
)

URLS = [f"https://site{number % 2}.example/news/{4820 + number}.html" for number in range(6)]


@pytest.fixture
async def origin(tmp_path):
    settings = settings_for(tmp_path / "origin")
    store = await open_store(settings, create=True)
    for number, url in enumerate(URLS[:4]):
        await publish(store, url, body=prose(number // 2), extra={"a.b": None}, authors=["Ann"])
    await store.put_pages([page(URLS[4])])
    await store.put_harvest(Harvest(number=1, started=0, updated=0))
    await store.put_note("pipeline", "3")
    await store.close()
    return settings


async def change(settings, action):
    store = await open_store(settings)
    result = await action(store)
    await store.close()
    return result


async def everything(settings):
    async def read(store):
        streams = await listed(store.pages(ALL)), await listed(store.articles(ALL))
        state = await store.totals(), await store.bans(), await store.unextracted(9)
        records = await store.harvests(9), await store.note("pipeline"), await store.last_seq()
        return store.identity, streams, state, records

    return await change(settings, read)


async def test_every_table_is_copied(origin, store_settings, monkeypatch):
    monkeypatch.setattr(index, "SEGMENT", 3)
    async with opened(origin) as store:
        await store.word_index.complete()
        await store.profiles([Site("site0.example", (), timezone="UTC")], remember=True)
        await store.put_rows([RevisionRow("a:1", "a", 1, "a", 0.5)])
        record = SiteHarvest(site="a", harvest=1, started=0, complete=True, downloads=Downloads())
        await store.put_harvest(Harvest(number=1, started=0, updated=0), [record])
        await store.put_rows([MissingRow("a", "a", 0.5), GapRow("a", "a", 0.5, 1.5, True)])
        await store.put_sites([KnownSite("a", "b")])
        await erase(store, await plan_erasure(store, [], URLS[:1]))
        await copy(origin, store_settings)
        async with opened(store_settings) as copied:
            for table in set(TABLES) - {MetaRow}:
                assert await rows_of(copied, table) == await rows_of(store, table) != []


async def test_there_and_back_again(origin, store_settings, tmp_path):
    assert (await copy(origin, store_settings)).pages == 5
    await copy(store_settings, settings_for(tmp_path / "back"))
    assert await everything(settings_for(tmp_path / "back")) == await everything(origin)
    assert (await copy(origin, store_settings)).written == 0


async def test_a_later_copy_brings_only_the_changes_and_the_erasures(origin, store_settings):
    async def work(store):
        await publish(store, URLS[5])
        await extract(store, URLS[3], title="Corrected")
        await erase(store, await plan_erasure(store, [], [URLS[2]]))

    await copy(origin, store_settings)
    await change(origin, work)
    copied = await copy(origin, store_settings)
    assert (copied.pages, copied.articles) == (1, 2)
    assert await everything(store_settings) == await everything(origin)


async def test_an_interrupted_copy_takes_no_harvest_and_resumes(origin, store_settings):
    def interrupt(copied):
        if copied.pages:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        await copy(origin, store_settings, report=interrupt)
    with pytest.raises(NewscrawlError, match="unfinished copy"):
        await open_store(store_settings, create=True)
    assert (await copy(origin, store_settings)).pages == 0
    assert await everything(store_settings) == await everything(origin)


async def test_newer_or_foreign_data_is_never_overwritten_unasked(origin, store_settings, tmp_path):
    await copy(origin, store_settings)
    await change(store_settings, lambda store: publish(store, URLS[5]))
    with pytest.raises(UsageError, match="has changes"):
        await copy(origin, store_settings)
    await copy(store_settings, origin)
    assert await everything(store_settings) == await everything(origin)
    await change(store_settings, lambda store: extract(store, URLS[4]))
    await copy(origin, store_settings, overwrite=True)
    assert await everything(store_settings) == await everything(origin)

    stranger = settings_for(tmp_path / "stranger")
    await (await open_store(stranger, create=True)).close()
    with pytest.raises(UsageError, match="another store"):
        await copy(stranger, origin, overwrite=True)


async def test_a_thorough_copy_mends_a_backup(origin, tmp_path):
    backup = settings_for(tmp_path / "backup")
    await copy(origin, backup)
    with closing(sqlite3.connect(backup.folder / "store.sqlite", isolation_level=None)) as raw:
        raw.execute("UPDATE contents SET data = x'00'")
    await copy(origin, backup, thorough=True)
    assert await everything(backup) == await everything(origin)
