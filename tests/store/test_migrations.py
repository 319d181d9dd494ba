"""Upgrading the stores that version 0.1.0 wrote."""

import asyncio
import itertools
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace
from pymongo import MongoClient

import newscrawl
from newscrawl.errors import NewscrawlError
from newscrawl.store import open_store
from newscrawl.store.backends import sqlite
from newscrawl.store.backends.base import read_meta
from newscrawl.store.records import Selection
from newscrawl.store.schema import FORMAT, LEFT_OUT, TABLES, MetaRow, NoteRow, ProfileRow, TotalsRow
from newscrawl.store.words import index
from tests.released.saved import SAVED, unpack
from tests.support.mongo import Mongod
from tests.support.stores import (
    ALL,
    copy,
    exported,
    listed,
    opened,
    page,
    publish,
    rows_of,
    settings_for,
)

URL = "https://harbour.example/news/4821.html"
EVERY_STORY = Selection(since=1)  # which is answered from the stories, not from counters


def released(folder, url=""):
    crawler = unpack(SAVED / ("mongodb" if url else "sqlite") / "data.tar.xz", folder, url)
    return settings_for(crawler.data, url)


@pytest.fixture
def old(store_settings, tmp_path):
    return released(tmp_path, store_settings.store.url)


async def tables_of(settings):
    async with opened(settings, upgrade=False) as store:
        return {table: await rows_of(store, table) for table in TABLES}


async def format_of(settings):
    async with opened(settings, upgrade=False) as store:
        return int((await store.backend.read(read_meta))["format"])


async def contents_of(store):
    streams = [await listed(read(ALL)) for read in (store.pages, store.articles, store.changes)]
    return streams, await store.profiles(), await store.totals(), await store.last_seq()


async def start_upgrader(settings, killed_at=-1):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tests.support.store_upgrader"),
        *(settings.data, settings.store.url, str(killed_at)),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        cwd=Path(__file__).parents[2],
    )
    await process.stdout.readline()
    return process


async def nothing(reader, writes):
    pass


async def finish(process):
    await process.communicate(b"\n")
    return process.returncode


async def assert_upgraded(settings, before):
    """Only the format number, the place of the profiles and some new counters differ."""
    after = await tables_of(settings)
    assert after == before | {
        MetaRow: [MetaRow("format", "3") if r.id == "format" else r for r in before[MetaRow]],
        NoteRow: [row for row in before[NoteRow] if row.id != "recipes"],
        ProfileRow: after[ProfileRow],
        TotalsRow: [
            replace(row, **{name: getattr(new, name) for name in LEFT_OUT})
            for row, new in zip(before[TotalsRow], after[TotalsRow], strict=True)
        ],
    }
    async with opened(settings) as store:
        assert await store.break_down(ALL) == await store.break_down(EVERY_STORY)
        [courier] = [site for site in await store.profiles() if site.name == "courier"]
    assert list(courier.templates[0].rules) == ["desk"]


async def test_opening_upgrades_and_changes_nothing_else(old):
    before = await tables_of(old)
    async with opened(old, upgrade=False) as store:
        contents = await contents_of(store)
    async with opened(old) as store:
        assert await contents_of(store) == contents
    await assert_upgraded(old, before)


def take_back_to_format_2(settings):
    if url := settings.store.url:
        with MongoClient(url) as client:
            database = client.get_default_database()
            database.drop_collection("segments")
            database.stories.drop_index("site_has_html_stamp")
            database.totals.update_many({}, {"$unset": dict.fromkeys(LEFT_OUT, "")})
            database.meta.update_one({"_id": "format"}, {"$set": {"value": "2"}})
    else:
        with closing(sqlite3.connect(settings.folder / sqlite.FILE_NAME)) as connection:
            connection.executescript(
                "DROP TABLE segments; DROP TABLE postings; DROP INDEX stories_site_has_html_stamp;"
                + "".join(f"ALTER TABLE totals DROP COLUMN {name};" for name in LEFT_OUT)
                + "UPDATE meta SET value = '2' WHERE id = 'format'"
            )


async def test_format_2_is_searched_as_it_is_and_gets_its_counters_and_index(
    store_settings, monkeypatch
):
    async with opened(store_settings, create=True) as store:
        await publish(store, URL)
        await publish(store, "https://harbour.example/about", is_article=False)
        await store.put_pages([page("https://harbour.example/news/2")])
        contents, breakdown = await contents_of(store), await store.break_down(EVERY_STORY)
    take_back_to_format_2(store_settings)
    async with opened(store_settings, upgrade=False) as store:
        assert await contents_of(store) == contents
        assert await exported(store, words=("ferry",)) == [URL]
        assert len(await listed(store.story_ids(ALL, {"": "1"}))) == 1
    monkeypatch.setattr(index, "SEGMENT", 1)
    async with opened(store_settings) as store:
        assert (await contents_of(store), await store.break_down(ALL)) == (contents, breakdown)
        await store.word_index.complete()
        assert (await anext(index.candidates(store.backend, ["ferry"], 1, None)))[1] == {1}


@pytest.mark.slow
async def test_an_upgrade_that_is_killed_at_any_step_is_finished_by_the_next(
    store_settings, tmp_path
):
    url = store_settings.store.url
    for step in itertools.count():
        old = released(tmp_path / str(step), url)
        before = await tables_of(old)
        status = await finish(await start_upgrader(old, killed_at=step))
        async with opened(old) as store:
            assert await store.profiles()
            await store.backend.write(nothing)  # on MongoDB, this completes a dead writer's commit
        await assert_upgraded(old, before)
        if status != -signal.SIGKILL:
            break
        if url:
            with MongoClient(url) as client:
                client.drop_database(client.get_default_database())
    assert status == 0
    assert step > 5


async def test_several_processes_upgrade_at_once(old):
    before = await tables_of(old)
    processes = await asyncio.gather(*(start_upgrader(old) for _ in range(4)))
    assert await asyncio.gather(*map(finish, processes)) == [0] * 4
    await assert_upgraded(old, before)


async def test_a_newer_format_is_refused_also_by_a_store_that_is_open(store, store_settings):
    await store.put_rows([MetaRow("format", str(FORMAT + 1))])
    refusal = f"has format {FORMAT + 1}.*upgrade newscrawl"
    with pytest.raises(NewscrawlError, match=refusal):
        await open_store(store_settings)
    with pytest.raises(NewscrawlError, match=refusal):
        await store.put_pages([page(URL)])
    assert await listed(store.pages(ALL)) == []


async def test_the_library_leaves_the_format_alone(old):
    assert list(newscrawl.open(old.store.url or old.data).articles())
    assert await format_of(old) == 1


async def test_nothing_is_written_to_a_store_that_was_not_upgraded(old):
    async with opened(old, upgrade=False) as store:
        with pytest.raises(NewscrawlError, match="until it is upgraded"):
            await store.put_pages([page(URL)])


async def assert_only_read(settings, folder):
    async with opened(settings) as store:
        contents = await contents_of(store)
    with pytest.raises(NewscrawlError, match=r"readonly database|not authorized"):
        await open_store(settings, create=True)
    assert await format_of(settings) == 1
    await copy(settings, settings_for(folder))
    async with opened(settings_for(folder)) as store:
        assert await contents_of(store) == contents
    return contents


async def test_a_folder_without_write_access_is_read_and_copied_as_it_is(tmp_path, monkeypatch):
    old = released(tmp_path)
    await format_of(old)  # SQLite tidies up after the harvest that was killed
    with monkeypatch.context() as patch:
        patch.setattr(sqlite.os, "access", lambda path, _: path != old.folder)
        contents = await assert_only_read(old, tmp_path / "copy")
    async with opened(old) as store:
        assert await contents_of(store) == contents


async def test_a_mongo_user_who_may_only_read_reads_and_copies_it_as_it_is(tmp_path):
    with Mongod(tmp_path / "server", "--auth") as server:
        owner, reader = (
            server.url.replace("//", f"//{user}:word@") + "?authSource=admin" for user in "ab"
        )
        with MongoClient(server.url) as client:
            client.admin.command("createUser", "a", pwd="word", roles=["root"])
        with MongoClient(owner) as client:
            client.admin.command("createUser", "b", pwd="word", roles=["readAnyDatabase"])
        old = released(tmp_path, owner)
        contents = await assert_only_read(settings_for(tmp_path, reader), tmp_path / "copy")
        async with opened(old) as store:
            assert await contents_of(store) == contents


async def test_a_backup_of_format_1_can_still_be_brought_up_to_date(tmp_path, monkeypatch):
    old, backup = released(tmp_path), settings_for(tmp_path / "backup")
    await format_of(old)
    with monkeypatch.context() as patch:
        patch.setattr(sqlite.os, "access", lambda path, _: path != old.folder)
        await copy(old, backup)
    assert await format_of(backup) == 1
    async with opened(old) as store:
        await store.put_pages([page(URL)])
    assert (await copy(old, backup)).pages == 1
    assert await format_of(backup) == FORMAT
