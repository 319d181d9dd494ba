"""Crashes, rivals, outages and damage."""

import asyncio
import itertools
import random
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest
from msgspec.structs import replace
from pymongo import MongoClient

from newscrawl.errors import NewscrawlError, StoreUnavailableError, UsageError
from newscrawl.settings import StoreSettings
from newscrawl.store import open_store
from newscrawl.store.backends import mongo, sqlite
from newscrawl.store.records import Selection
from newscrawl.store.schema import SegmentRow
from tests.support.mongo import Mongod
from tests.support.store_writer import url_of
from tests.support.stores import (
    ALL,
    exported,
    listed,
    page,
    prose,
    publish,
    result,
    rows_of,
    settings_for,
)

URL = url_of(0)


async def start_writer(settings, first, last):
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tests.support.store_writer"),
        *(settings.data, settings.store.url, str(first), str(last)),
        stdout=asyncio.subprocess.PIPE,
        cwd=Path(__file__).parents[2],
    )


async def assert_holds_exactly(store, count):
    pages, articles = await listed(store.pages(ALL)), await listed(store.articles(ALL))
    expected = [page(url_of(number)) for number in range(count)]
    assert sorted(pages, key=str) == sorted(expected, key=str)
    assert sorted(a.url for a in articles) == sorted(p.url for p in expected)
    assert len({article.seq for article in articles}) == count
    assert sum(article.duplicate_of is not None for article in articles) == count // 2
    words = " OR ".join(prose(number).split()[0] for number in range((count + 1) // 2))
    assert await exported(store, words=(words,)) == [article.url for article in articles]
    totals = (await store.totals()).values()
    assert [sum(getattr(t, n) for t in totals) for n in ("pages", "articles", "unextracted")] == [
        count,
        count,
        0,
    ]


async def test_a_follower_misses_nothing_while_processes_write_at_once(store_settings):
    writers = [await start_writer(store_settings, first, first + 40) for first in (0, 40, 80)]
    await writers[0].stdout.readline()
    store = await open_store(store_settings)
    followed, last, ended = {}, 0, False
    while not ended:
        ended = all(writer.returncode is not None for writer in writers)
        async for article in store.articles(Selection(after=last)):
            followed[article.id], last = article, article.seq
        await asyncio.sleep(0.05)
    assert [await writer.wait() for writer in writers] == [0, 0, 0]
    assert followed == {article.id: article for article in await listed(store.articles(ALL))}
    await assert_holds_exactly(store, 120)
    assert await rows_of(store, SegmentRow)
    await store.close()


async def test_kills_lose_and_repeat_nothing(store_settings):
    chance, acknowledged = random.Random(1), 0
    for _ in range(2):
        writer = await start_writer(store_settings, acknowledged, 60)
        first = await writer.stdout.readline()
        await asyncio.sleep(chance.uniform(0, 0.03))
        if writer.returncode is None:
            writer.kill()
        acknowledged = max(map(int, [acknowledged, *(first + await writer.stdout.read()).split()]))
        await writer.wait()
    assert await (await start_writer(store_settings, acknowledged, 60)).wait() == 0
    store = await open_store(store_settings)
    await assert_holds_exactly(store, 60)
    assert await rows_of(store, SegmentRow)
    await store.close()


async def test_mongo_recovers_from_a_writer_that_dies_at_any_step(tmp_path, mongo_url, monkeypatch):
    monkeypatch.setitem(mongo.NEW_EXPIRY, "$add", ["$$NOW", 0])
    store = await open_store(settings_for(tmp_path, mongo_url), create=True)
    apply = mongo.Journal._apply

    async def write(number):
        await store.put_pages([page(url_of(number))])
        await store.put_extracted([await result(store, url_of(number), body=prose(number // 2))])

    for number in itertools.count():
        done = itertools.count()

        async def dying(journal, turn, steps, done=done, fatal=number):
            for step in steps:
                await apply(journal, turn, [step])
                if next(done) == fatal:
                    raise InterruptedError

        try:
            with monkeypatch.context() as patch:
                patch.setattr(mongo.Journal, "_apply", dying)
                await write(number)
            break
        except InterruptedError:
            await write(number)
    assert number > 8
    await assert_holds_exactly(store, number + 1)
    await store.close()


async def test_a_mongo_writer_that_lost_its_turn_starts_over(tmp_path, mongo_url, monkeypatch):
    monkeypatch.setitem(mongo.NEW_EXPIRY, "$add", ["$$NOW", 0])
    slow, quick = [await open_store(settings_for(tmp_path, mongo_url), create=True) for _ in "ab"]
    numbers = []

    async def overtaken(transaction):
        numbers.append(transaction.next_number("seq"))
        if len(numbers) == 1:
            await publish(quick, URL)

    await slow.transact(overtaken)
    assert numbers == [1, 2]
    await slow.close()
    await quick.close()


async def test_a_mongo_outage_is_passing_and_loses_nothing(tmp_path):
    with Mongod(tmp_path / "server") as server:
        url = f"{server.url}?serverSelectionTimeoutMS=1000"
        store = await open_store(settings_for(tmp_path, url), create=True)
        await publish(store, URL)
        server.kill()
        with pytest.raises(StoreUnavailableError):
            await store.put_pages([page(url_of(1))])
        with pytest.raises(StoreUnavailableError) as caught:
            await open_store(settings_for(tmp_path, url.replace("//", "//ann:s3cret@")))
        assert "s3cret" not in str(caught.value)
        server.start()
        while True:
            with suppress(StoreUnavailableError):
                await publish(store, url_of(1))
                break
        assert await exported(store) == [URL, url_of(1)]
        await store.close()


@pytest.mark.parametrize(
    "url", ["ann:s3cret@127.0.0.1/news", "mongodb://ann:s3cret@:/x@127.0.0.1:1"]
)
async def test_a_bad_url_is_refused_without_its_password(tmp_path, url):
    with pytest.raises(UsageError) as caught:
        await open_store(settings_for(tmp_path, url))
    assert "s3cret" not in str(caught.value)


async def test_opening_for_reading_makes_nothing(store_settings):
    for _ in range(2):
        with pytest.raises(NewscrawlError, match="there is no store"):
            await open_store(store_settings)
    assert not store_settings.folder.exists()


async def test_a_damaged_or_foreign_file_is_named_and_left_alone(tmp_path):
    file = tmp_path / sqlite.FILE_NAME
    with closing(sqlite3.connect(file)) as other:
        other.execute("CREATE TABLE orders (name)")
    with pytest.raises(NewscrawlError, match="another program's"):
        await open_store(settings_for(tmp_path), create=True)
    file.write_bytes(b"noise" * 1000)
    with pytest.raises(NewscrawlError, match="is damaged"):
        await open_store(settings_for(tmp_path), create=True)
    assert file.read_bytes() == b"noise" * 1000


async def test_another_programs_mongo_database_is_left_alone(tmp_path, mongo_url):
    with MongoClient(mongo_url) as client:
        client.get_default_database().articles.insert_one({"title": "Theirs"})
        with pytest.raises(NewscrawlError, match="another program's"):
            await open_store(settings_for(tmp_path, mongo_url), create=True)
        assert client.get_default_database().list_collection_names() == ["articles"]


async def test_damaged_html_is_never_passed_on(tmp_path):
    store = await open_store(settings_for(tmp_path), create=True)
    await store.put_pages([page(URL), page(url_of(3))])
    with closing(sqlite3.connect(tmp_path / sqlite.FILE_NAME, isolation_level=None)) as raw:
        for damage in ("UPDATE contents SET data = substr(data, 1, 99)", "DELETE FROM contents"):
            raw.execute(damage)
            with pytest.raises(NewscrawlError, match="is damaged"):
                await listed(store.pages(ALL))
    await store.close()


async def test_a_lock_or_a_full_disk_stops_writes_but_not_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_WAIT", 0.05)
    settings = settings_for(tmp_path)
    store = await open_store(settings, create=True)
    await publish(store, URL)
    with closing(sqlite3.connect(tmp_path / sqlite.FILE_NAME)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreUnavailableError, match="locked"):
            await store.put_pages([page(url_of(1))])
        assert await exported(store) == [URL]
    cramped = await open_store(replace(settings, store=StoreSettings(min_free_mb=2**40)))
    with pytest.raises(StoreUnavailableError, match="nearly full"):
        await cramped.put_pages([page(url_of(1))])
    await cramped.close()
    await store.put_pages([page(url_of(1))])
    assert await listed(store.pages(ALL)) == [page(URL), page(url_of(1))]
    await store.close()
