"""What every store does, run against SQLite and MongoDB."""

import random
from dataclasses import replace

from msgspec import structs

from newscrawl.records import Downloads, Harvest, Hint, Labels, SiteHarvest
from newscrawl.store import open_store
from newscrawl.store.records import Extracted, Held, Selection
from newscrawl.store.values import instant
from newscrawl.urls.clean import story_id
from tests.support.stores import (
    ALL,
    FETCHED,
    exported,
    extract,
    extract_waiting,
    listed,
    page,
    prose,
    publish,
    result,
)

A, B, C = (f"https://harbour.example/news/{number}.html" for number in (4821, 4822, 4823))
LATER = "2024-05-11T02:00:00+00:00"


async def test_pages_and_identity_outlive_the_connection(store, store_settings):
    pages = [
        page(A, published_hint="2024-05-03", headers={"x.odd$": "caf\udce9\0\n"}),
        page("http://harbour.example/go/7", final_url=B),
        page(C, content=b""),
    ]
    assert await store.put_pages(pages) == 3
    again = await open_store(store_settings)
    assert (again.identity, await listed(again.pages(ALL))) == (store.identity, pages)
    await again.close()


async def test_a_page_too_large_for_one_document(store):
    large = page(A, content=random.Random(1).randbytes(17 << 20))
    await store.put_pages([large])
    assert await listed(store.pages(ALL)) == [large]


async def test_only_a_newer_download_replaces_a_page(store):
    first, second = page(A), page(A.replace("https://", "http://www."), "new", fetched=LATER)
    stored = [await store.put_pages([p]) for p in (first, first, second, first)]
    assert stored == [1, 0, 1, 0]
    await extract_waiting(store, is_article=False)
    assert await listed(store.pages(ALL)) == [second]
    [(site, totals)] = [item for item in (await store.totals()).items() if item[1].pages]
    assert (site, totals.pages, totals.raw_bytes) == (second.site, 1, len(second.content))


async def test_a_page_fetched_again_keeps_its_feeds_date(store):
    await store.put_pages([page(A, published_hint="2024-05-03")])
    await store.put_pages([page(A, fetched=LATER)])
    assert await listed(store.pages(ALL)) == [page(A, fetched=LATER, published_hint="2024-05-03")]


async def test_a_feeds_date_may_follow_its_page(store):
    await store.put_pages([page(A), page(B, story_url=C), page(A + "?x", published_hint="2024")])
    for url in (A, C, A + "?x"):
        await extract(store, url)
    await store.put_hints({story_id(url): Hint("2024-05-03") for url in (A, C, A + "?x", A + "?y")})
    hints = {p.final_url: p.published_hint for p in await listed(store.pages(ALL))}
    assert hints == {A: "2024-05-03", B: "2024-05-03", A + "?x": "2024"}
    assert set(await store.unextracted(9)) == {story_id(A), story_id(C)}


async def test_a_feeds_title_and_author_stay_with_the_page(store):
    labels = Labels("Ferry fares rise", "Mara Holm")
    await store.put_pages([page(A, labels=labels), page(B)])
    await store.put_hints({story_id(B): Hint("2024-05-03", labels)})
    await store.put_pages([page(C, published_hint="2024-05-03", labels=Labels(labels.title))])
    await store.put_hints({story_id(C): Hint("2024-05-03", labels)})
    assert [one.labels for one in await listed(store.pages(ALL))] == [labels] * 3


async def test_a_story_has_its_parts_in_order_and_the_preferred_page_for_each(store):
    pages = [
        page(f"{A}?page=2&b", story_url=A, part=2),
        page(f"{A}?page=2&a", story_url=A, part=2),
        page("https://harbour.example/amp/4821", story_url=A),
        page(A),
    ]
    for one in pages:
        await store.put_pages([one])
    assert list(await store.unextracted(10)) == [story_id(A)]
    [story] = await store.stories([story_id(A), "unknown"])
    assert story.pages == [pages[3], pages[1]]
    assert len(await listed(store.page_entries(ALL))) == 4


async def test_a_page_fetched_again_stays_with_its_story(store):
    await publish(store, A)
    await store.put_pages([page(A, story_url=B, fetched=LATER)])
    [story] = await store.stories(await store.unextracted(9))
    assert (story.earlier, story.pages) == ([page(A)], [page(A, fetched=LATER)])


async def test_a_story_waits_until_its_latest_generation_is_extracted(store):
    await store.put_pages([page(A), page(B), page(C)])
    assert list(await store.unextracted(1, without=[story_id(A)])) == [story_id(B)]
    outdated = await result(store, A)
    await store.put_pages([page(f"{A}?page=2", story_url=A, part=2)])
    await store.put_extracted([outdated, await result(store, B)])
    assert list(await store.unextracted(10)) == [story_id(C), story_id(A)]
    totals = (await store.totals())["harbour.example"]
    assert (totals.pages, totals.articles, totals.unextracted) == (4, 1, 2)


async def test_seq_is_renewed_only_when_content_changes(store):
    for url in (A, B):
        await publish(store, url)
    first, last = await listed(store.articles(ALL))
    await publish(store, A, fetched=LATER, extractor="2")
    await extract(store, A, extractor="2", published_from="meta")
    assert await listed(store.articles(ALL)) == [first, last]
    await extract(store, A, extra={"desk.name": "$city"})
    [changed] = await listed(store.articles(Selection(after=last.seq)))
    assert (changed.id, changed.extra) == (first.id, {"desk.name": "$city"})


async def test_a_failure_keeps_the_old_article_and_other_pages_are_not_exported(store):
    await publish(store, A, title="half \ud83d a character")
    await publish(store, B, is_article=False)
    before = await listed(store.articles(ALL))
    generation = (await result(store, A)).generation
    await store.put_extracted([Extracted(story_id(A), generation, "2", None, "it hung")])
    assert await listed(store.articles(ALL)) == before
    assert [article.title for article in before] == ["half ? a character"]
    results = await store.results([story_id(A), story_id(B), story_id(C)])
    assert [(r.error, r.article.is_article) for r in map(results.get, map(story_id, (A, B)))] == [
        ("it hung", True),
        (None, False),
    ]
    assert (await store.totals())["harbour.example"].failed == 1
    await extract(store, A, is_article=False)
    totals = (await store.totals())["harbour.example"]
    assert (await exported(store), totals.articles, totals.failed) == ([], 0, 0)


async def test_versions_select_what_to_extract_again(store):
    other = "https://valley.example/news/1.html"
    await publish(store, A, version="old")
    await publish(store, B, version="new")
    await publish(store, other, version="templated")
    await store.put_pages([page(C)])
    stale = store.story_ids(ALL, {"": "new", "valley.example": "templated"})
    assert await listed(stale) == [story_id(A), story_id(C)]
    assert len(await listed(store.story_ids(ALL))) == 4


async def test_selections(store):
    other = "https://valley.example/news/1.html"
    await publish(store, A, published="2024-05-03T23:40:00-07:00", language="en", body="Art fair.")
    await publish(store, B, published="2024-05-03", language="zh-TW", body="大桥封闭 party")
    await publish(store, other, language="en", title="BRÜCKE closed")
    may_4, may_9 = instant("2024-05-04"), instant("2024-05-09")
    for filters, urls in [
        ({"sites": ("valley.example",)}, [other]),
        ({"sites": ("valley.example", "harbour.example"), "since": may_4}, [A, other]),
        ({"since": may_9}, [other]),
        ({"until": may_4}, [B]),
        ({"since": may_4, "until": may_9}, [A]),
        ({"since": may_9, "until": may_4}, []),
        ({"after": 1, "until": may_9}, [B]),
        ({"after": 10**30}, []),
        ({"languages": ("ZH",)}, [B]),
        ({"words": ("art",)}, [A]),
        ({"words": ("*art*",)}, [A, B]),
        ({"words": ("大桥", "ferry  fares")}, [B]),
        ({"words": ("brücke",)}, [other]),
        ({"words": ("a.t",)}, []),
    ]:
        assert await exported(store, **filters) == urls, filters
        assert [p.url for p in await listed(store.pages(Selection(**filters)))] == urls, filters


async def test_long_selections_come_whole_and_in_order(store):
    urls = [f"https://site{n % 3}.example/news/{n}.html" for n in range(450)]
    await store.put_pages([page(url, content=url.encode()) for url in urls])
    first = await result(store, urls[0], body="")
    stories = await store.stories([story_id(url) for url in urls])
    await store.put_extracted(
        [
            Extracted(s.id, s.generation, "1", replace(first.article, url=s.pages[0].url))
            for s in stories
        ]
    )
    assert await exported(store) == urls
    assert await exported(store, sites=("site1.example", "site0.example"), since=0) == [
        url for url in urls if "site2" not in url
    ]


async def test_one_story_under_two_addresses_is_exported_once(store):
    first, second, third = (f"https://harbour.example/story/8841/{slug}" for slug in "bac")
    await store.put_pages([page(first, fetched=LATER), page(second), page(third)])
    for url in (second, first, third, second):
        await extract(store, url, body=prose("same"))
    assert [(a.url, a.duplicate_of) for a in await listed(store.articles(ALL))] == [(first, None)]
    assert (await store.totals())["harbour.example"].articles == 1
    await extract(store, third, body=prose("after all, another story"))
    assert await exported(store) == [first, third]


async def test_looking_up_what_became_of_addresses(store):
    first, duplicate = (f"https://harbour.example/story/8841/{slug}" for slug in "ab")
    waiting, amp = "https://harbour.example/news/1.html", "https://harbour.example/amp/1.html"
    await store.put_pages([page(f"{A}?page=2", story_url=A, part=2), page(C)])
    await store.put_pages([page(amp, story_url=waiting)])
    for url in (first, duplicate):
        await publish(store, url, body=prose("same"))
    await publish(store, A)
    await publish(store, B, is_article=False)
    await store.put_extracted(
        [Extracted(story_id(C), (await result(store, C)).generation, "1", None, "it hung")]
    )
    expected = {
        A: Held("exported", story_id(A)),
        f"{A}?page=2": Held("exported", story_id(A)),
        B: Held("not_news", story_id(B)),
        C: Held("failed", story_id(C)),
        duplicate: Held("exported", story_id(first)),
        amp: Held("unextracted", story_id(waiting)),
        waiting: Held("unextracted", story_id(waiting)),
    }
    found = await store.look_up([*expected, "https://harbour.example/unknown"])
    assert found == {u: structs.replace(h, fetched=instant(FETCHED)) for u, h in expected.items()}


async def test_history_and_notes(store):
    def record(site, number):
        return SiteHarvest(
            site=site, harvest=number, started=1, complete=True, downloads=Downloads(stored=number)
        )

    for number in (9, 10, 11):
        harvest = Harvest(number=number, started=1, updated=2)
        await store.put_harvest(harvest)
        harvest.ended = "finished"
        await store.put_harvest(harvest, [record("a", number), record(f"b{number}", number)])
    assert [(h.number, h.ended) for h in await store.harvests(2)] == [
        (11, "finished"),
        (10, "finished"),
    ]
    assert await store.site_history(2, ["a", "z"]) == {"a": [record("a", 11), record("a", 10)]}
    assert set(await store.site_history(1)) == {"a", "b9", "b10", "b11"}
    assert await store.note("place") is None
    await store.put_note("place", "$7")
    assert await store.note("place") == "$7"
