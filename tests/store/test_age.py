"""What returns the same rows costs the same in an older store. Work is counted, never timed."""

import sqlite3
from functools import partial

import pytest
from pymongo import MongoClient

from newscrawl.delivery.positions import Position
from newscrawl.delivery.rows import rows
from newscrawl.engine.registration import register
from newscrawl.health.report.client_data import read_outlets
from newscrawl.health.status import read_status
from newscrawl.records import Article, Gap, Harvest, MissingStory, Shortfall, SiteHarvest
from newscrawl.sites.site import Site
from newscrawl.store.coverage import put_shortfalls
from newscrawl.store.duplicates.reprints import minhash
from newscrawl.store.records import Extracted, Selection
from newscrawl.store.words import index
from newscrawl.times import DAY, iso
from newscrawl.urls.clean import story_id
from tests.support.site_history import EPOCH, downloads
from tests.support.stores import ALL, listed, opened, page, prose, revise

SITES = ("harbour.example", "valley.example")
PER_NIGHT = 8


@pytest.fixture
def work(store_settings, monkeypatch):
    """Gives the work so far: SQLite's steps, or the keys and documents that MongoDB examined."""
    if url := store_settings.store.url:
        with MongoClient(url) as client:

            def examined():
                counts = client.admin.command("serverStatus")["metrics"]["queryExecutor"]
                return counts["scanned"] + counts["scannedObjects"]

            yield examined
    else:
        steps, connect = [], sqlite3.connect

        def counting(*args, **options):
            connection = connect(*args, **options)
            connection.set_progress_handler(partial(steps.append, 1), 1)
            return connection

        monkeypatch.setattr(sqlite3, "connect", counting)
        yield steps.__len__


def url_of(night, number):
    return f"https://{SITES[number % 2]}/news/{night}{number:04}.html"


async def store_stories(store, night, count):
    """Among them a reprint, a page that is no news, and one story with a word of its own."""
    fetched, urls = iso(EPOCH + night * DAY), [url_of(night, n) for n in range(count)]
    await store.put_pages([page(url, fetched=fetched) for url in urls])
    results = []
    for story in await store.stories(await store.unextracted(count)):
        number = urls.index(url := story.pages[0].url)
        body = prose((night, number or 1), 30) + f" night{night}" * (number == 2)
        article = Article(
            url=url, site=story.site, title=prose(url, 3), body=body, is_article=number % 8 != 3,
            published=iso(EPOCH + night * DAY - 60 * number), fetched=fetched,
        )  # fmt: skip
        results.append(Extracted(story.id, story.generation, "1", article, None, minhash(body)))
    await store.put_extracted(results)


async def record(store, night):
    now = EPOCH + night * DAY
    missing = [MissingStory(url_of(night, 9998), now, "", "timeout")]
    await put_shortfalls(store, [Shortfall(SITES[0], now, missing, [], [Gap(now - 9, now)])])
    await store.put_harvest(
        Harvest(number=night, started=now, updated=now, ended="finished"),
        [
            SiteHarvest(site=s, harvest=night, started=now, complete=True, downloads=downloads())
            for s in SITES
        ],
    )


async def harvest(store, night):
    await register(store, [], [Site(name, (f"https://{name}/",)) for name in SITES])
    await store.profiles()
    await store_stories(store, night, PER_NIGHT)
    url, fetched = url_of(night, 4), iso(EPOCH + night * DAY + 60)
    await revise(store, url, fetched, title="Corrected", body=prose((night, 4), 30))
    await store.look_up([url])
    await store.withdraw([url_of(night, 6)], EPOCH + night * DAY)
    await store.site_history(1)
    await record(store, night)


async def costs_of_a_night(store, folder, work, night):
    now, site, url = EPOCH + night * DAY, SITES[0], url_of(night, 4)
    newest = await store.last_seq()
    learned = await store.sample(site, after=0, fewest=1)
    position = Position(store, "pipeline:test")
    position.cursor.seq = newest

    def export(**filters):
        return listed(rows(store, Selection(**filters), revisions=True))

    commands = {
        "harvest": lambda: harvest(store, night),
        "status": lambda: read_status(store, folder, now),
        "why": lambda: store.results([story_id(url)]),
        "history": lambda: store.revisions(url),
        "learning": lambda: store.sample(site, after=learned.newest, fewest=100),
        "--after": lambda: export(after=newest),
        "--site --after": lambda: export(sites=(site,), after=newest),
        "--since": lambda: export(since=now - 3600),
        "--site --since": lambda: export(sites=(site,), since=now - 3600),
        "--site --since --until": lambda: export(sites=SITES, since=now - 3600, until=now + 99),
        "pages": lambda: listed(store.pages(Selection(sites=(site,), since=now - 3600))),
        "pipeline": lambda: position.next_changes(100),
        "report": lambda: store.recent_revisions(now, 200),
        "client report": lambda: read_outlets(store, SITES, now - 3600, None),
        "extract": lambda: listed(store.story_ids(ALL, {"": "1"})),
        "extract's summary": lambda: store.break_down(ALL),
    }
    costs = {}
    for name, command in commands.items():
        before = work()
        await command()
        costs[name] = work() - before
    return costs


async def test_no_everyday_command_does_more_work_in_an_older_store(store_settings, work):
    async with opened(store_settings, create=True) as store:
        await harvest(store, 1)
        young = await costs_of_a_night(store, store_settings.folder, work, 10)
        await store_stories(store, 20, 200)
        for night in range(21, 41):
            await record(store, night)
        old = await costs_of_a_night(store, store_settings.folder, work, 70)
    assert all(young.values())
    # A look-up in a fuller index passes a few more keys.
    assert {name: cost for name, cost in old.items() if cost > 1.2 * young[name] + 5} == {}, young


async def test_a_search_reads_only_the_articles_that_have_the_word(
    store_settings, work, monkeypatch
):
    async with opened(store_settings, create=True) as store:
        await store_stories(store, 1, 200)

        async def cost():
            before = work()
            assert len(await listed(store.articles(Selection(words=("night1",))))) == 1
            return work() - before

        unindexed = await cost()
        monkeypatch.setattr(index, "SEGMENT", await store.last_seq())
        await store.word_index.complete()
        assert await cost() < unindexed / 10
