import pytest

from newscrawl.compression import decompress
from newscrawl.records import Downloads, Harvest, Missing, SiteHarvest
from newscrawl.sites.site import Site
from newscrawl.store import open_store, purge
from newscrawl.store.purge import drop_old_html, erase, lift_bans, plan_erasure
from newscrawl.store.schema import TABLES, BanRow, ContentRow, DictionaryRow, RevisionRow
from newscrawl.store.values import instant
from newscrawl.urls.clean import story_id
from tests.support.stores import (
    ALL,
    exported,
    extract,
    listed,
    page,
    prose,
    publish,
    rows_of,
    settings_for,
)

A, B, C = (f"https://harbour.example/news/{number}.html" for number in (4821, 4822, 4823))
REPRINT = "https://valley.example/news/1.html"
JUNE, JULY = "2024-06-01T00:00:00+00:00", "2024-07-01T00:00:00+00:00"


async def add_history(store):
    downloads = Downloads(examples={"timeout": f"{A}: slow", "blocked": f"{A}x: captcha"})
    downloads.missing_examples = [Missing(A, "timeout"), Missing(f"{A}x", "blocked")]
    site = SiteHarvest(
        site="harbour.example", harvest=1, started=0, complete=True, downloads=downloads
    )
    notes = ["harbour.example was slow", "a worker was lost"]
    await store.put_harvest(Harvest(number=1, started=0, updated=0, notes=notes), [site])


async def test_old_html_goes_and_articles_and_entries_stay(store):
    await publish(store, A)
    await publish(store, REPRINT)
    await store.put_pages([page(B)])
    await publish(store, C, fetched=JULY)
    articles = await listed(store.articles(ALL))

    planned = await drop_old_html(store, instant(JUNE), ["harbour.example"], dry_run=True)
    assert (planned.pages, planned.waiting, len(await listed(store.pages(ALL)))) == (1, 1, 4)
    assert await drop_old_html(store, instant(JUNE), ["harbour.example"]) == planned
    assert await listed(store.pages(ALL)) == [page(REPRINT), page(B), page(C, fetched=JULY)]
    assert await listed(store.articles(ALL)) == articles
    assert len(await listed(store.page_entries(ALL))) == 4
    assert len(await listed(store.story_ids(ALL))) == 3

    await extract(store, B)
    await drop_old_html(store, instant("2025-01-01"))
    assert await rows_of(store, ContentRow) == await rows_of(store, DictionaryRow) == []
    assert {(t.pages, t.raw_bytes, t.stored_bytes) for t in (await store.totals()).values()} == {
        (0, 0, 0)
    }
    await store.put_pages([page(A, fetched=JULY)])
    assert await listed(store.pages(ALL)) == [page(A, fetched=JULY)]


async def test_an_erased_story_leaves_its_dictionary_its_reprints_and_history(
    store, store_settings
):
    secret = prose("secret")
    await store.put_pages([page("https://harbour.example/go/1", secret, final_url=A)])
    await store.put_pages([page(f"{A}?page=2", story_url=A, part=2), page(B), page(C)])
    await extract(store, A, body=secret, published="2024-05-01")
    await publish(store, REPRINT, body=prose("secret", 100))
    await add_history(store)
    last_seq = await store.last_seq()

    purger = await open_store(store_settings)
    plan = await plan_erasure(purger, [], ["http://www.harbour.example/go/1"])
    assert (plan.pages, plan.articles, plan.unknown) == (2, 1, [])
    await erase(purger, plan)
    await purger.close()

    [reprint] = await listed(store.articles(ALL))
    assert (reprint.url, reprint.duplicate_of, reprint.seq) == (REPRINT, None, last_seq + 1)
    frames = {row.id: row.data for row in await rows_of(store, ContentRow)}
    for dictionary in await rows_of(store, DictionaryRow):
        assert secret.encode() not in decompress(frames[f"{dictionary.id}.0"])
    [record] = (await store.site_history(1))["harbour.example"]
    assert record.downloads.examples == {"timeout": "[erased]: slow", "blocked": f"{A}x: captcha"}
    assert [story.url for story in record.downloads.missing_examples] == [f"{A}x"]

    # This writer still has the erased page as its dictionary.
    fresh = page("https://harbour.example/news/5000.html")
    assert await store.put_pages([page(A, fetched=JULY), page(f"{A}?amp", story_url=A), fresh]) == 1
    reader = await open_store(store_settings)
    assert [p.url for p in await listed(reader.pages(ALL))] == [B, C, REPRINT, fresh.url]
    await reader.close()
    await lift_bans(store, [], [A])
    assert await store.put_pages([page(A)]) == 1


async def test_an_erased_site_leaves_only_its_ban_even_after_an_interruption(store, monkeypatch):
    for url in (A, B):
        await publish(store, url)
    await add_history(store)
    await store.profiles([Site("harbour.example", (), timezone="UTC")], remember=True)
    key = story_id(A)
    await store.put_rows([RevisionRow(f"{key}:1", key, 1, key, 0)])

    async def interrupted(store):
        raise InterruptedError

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(purge, "_retire_banned_dictionaries", interrupted)
        await erase(store, await plan_erasure(store, ["harbour.example"], []))
    await erase(store, await plan_erasure(store, ["harbour.example"], []))

    assert await store.put_pages([page(C)]) == 0
    left = {table.table for table in TABLES if await rows_of(store, table)}
    assert left == {"bans", "deletions", "harvests", "meta"}
    assert await rows_of(store, BanRow) == [BanRow("site:harbour.example")]
    assert (await store.harvests(1))[0].notes == ["a worker was lost"]


async def test_the_file_shrinks_and_keeps_no_trace(tmp_path):
    store = await open_store(settings_for(tmp_path), create=True)
    await publish(store, REPRINT)
    await store.put_pages([page(f"{A}?id={number}", prose(number, 3000)) for number in range(60)])
    await store.backend.compact()
    size = sum(file.stat().st_size for file in tmp_path.iterdir())
    await erase(store, await plan_erasure(store, ["harbour.example"], []))
    left = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert len(left) < size / 2
    assert b"harbour.example/news" not in left
    assert await exported(store) == [REPRINT]
    await store.close()
