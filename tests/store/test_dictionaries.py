import pytest

from newscrawl.compression import as_dictionary, compress
from newscrawl.store import dictionaries, open_store
from newscrawl.store.schema import DictionaryRow
from tests.support.stores import ALL, listed, page, prose, rows_of, settings_for


def pages_of(site, numbers, **fields):
    return [page(f"https://{site}.example/news/{number}.html", **fields) for number in numbers]


async def test_a_redesign_brings_a_new_dictionary_and_old_pages_stay_readable(store):
    pages = pages_of("harbour", range(30)) + pages_of("harbour", range(30, 60), layout="new")
    for start in range(0, 60, 7):
        await store.put_pages(pages[start : start + 7])
    assert len(await rows_of(store, DictionaryRow)) == 2
    plain = sum(len(compress(one.content)) for one in pages)
    assert (await store.totals())["harbour.example"].stored_bytes < plain / 3
    assert await listed(store.pages(ALL)) == pages


async def test_a_later_writer_takes_up_the_dictionary_until_it_is_old(store, store_settings):
    await store.put_pages(pages_of("harbour", [1]))
    later = await open_store(store_settings)
    await later.put_pages(pages_of("harbour", [2]))
    assert len(await rows_of(store, DictionaryRow)) == 1
    await later.put_pages(pages_of("harbour", [3], fetched="2024-08-01T00:00:00+00:00"))
    assert len(await rows_of(store, DictionaryRow)) == 2
    await later.close()


async def test_pages_that_share_nothing_cost_no_more_than_plain_zstd(tmp_path):
    store = await open_store(settings_for(tmp_path), create=True)
    pages = [pages_of("harbour", [n], content=prose(n, 800).encode())[0] for n in range(200)]
    await store.put_pages(pages)
    plain = sum(len(compress(one.content)) for one in pages)
    assert (await store.totals())["harbour.example"].stored_bytes < plain * 1.03
    assert len(await rows_of(store, DictionaryRow)) < 10
    await store.close()


async def test_more_sites_than_the_cache_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(dictionaries, "CACHE_BYTES", 12_000)
    store = await open_store(settings_for(tmp_path), create=True)
    pages = [one for n in range(4) for site in "abcdef" for one in pages_of(site, [n])]
    await store.put_pages(pages[:12])
    await store.put_pages(pages[12:])
    assert len(await rows_of(store, DictionaryRow)) == 6
    assert await listed(store.pages(ALL)) == pages
    await store.close()


@pytest.mark.parametrize(("idle_after", "held"), [(3600, {"a", "b"}), (0, {"a", "c"})])
def test_a_full_cache_gives_up_only_idle_dictionaries(monkeypatch, idle_after, held):
    monkeypatch.setattr(dictionaries, "CACHE_BYTES", 250)
    monkeypatch.setattr(dictionaries, "IDLE_SECONDS", idle_after)
    cache = dictionaries.DictionaryCache()
    for key in "abc":
        cache.held("a")
        cache.offer(key, as_dictionary(bytes(100)))
    assert cache.held("abc").keys() == held
