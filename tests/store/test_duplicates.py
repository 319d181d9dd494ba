"""One story, one row: from HTML through the real extractor, on both back ends."""

import gzip
import itertools
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from newscrawl.records import Harvest
from newscrawl.store import open_store
from newscrawl.store.backends.sqlite import FILE_NAME
from newscrawl.store.purge import drop_old_html, erase, lift_bans, plan_erasure
from newscrawl.store.records import Held, Selection
from newscrawl.store.values import instant
from newscrawl.urls.clean import story_id
from tests.support.downloads import (
    BRIEFING,
    ERROR,
    NEW,
    OLD,
    SITE,
    download,
    harvest,
    read,
    text_of,
    title_of,
)
from tests.support.stores import ALL, extract, listed, prose, publish, settings_for


async def test_a_renamed_story_keeps_its_id_and_shows_the_newer_page(store):
    [first] = await harvest(store, download(OLD))
    title, text = f"{title_of('ferry')} again", [*text_of("ferry"), "The council has no comment."]
    [second] = await harvest(store, download(NEW, night=11, title=title, text=text))
    assert (second.id, second.url, second.title) == (first.id, NEW, title)
    assert (second.body, second.duplicate_of) == ("\n\n".join(text), None)
    assert second.seq > first.seq
    held = Held("exported", first.id, 2, instant(second.fetched))
    assert await store.look_up([OLD, NEW]) == dict.fromkeys([OLD, NEW], held)
    assert await store.revisions(OLD) == [replace(first, seq=None), second]


async def test_a_move_alone_gives_the_new_address_and_no_revision(store):
    [first] = await harvest(store, download(OLD))
    moved = OLD.replace("harbour", "courier")
    [second] = await harvest(store, download(moved, night=11))
    assert (second.id, second.seq, second.url, second.revision) == (first.id, 2, moved, 1)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
async def test_the_canonical_address_is_shown_under_the_first_id(tmp_path, order):
    store = await open_store(settings_for(tmp_path), create=True)
    head = f'<link rel="canonical" href="{OLD}">'
    urls = [[OLD, f"{SITE}/?p=12", f"{OLD}amp/"][number] for number in order]
    for night, url in enumerate(urls, 10):
        [article] = await harvest(store, download(url, night=night, head=head))
        assert article.id == story_id(urls[0])
    assert article.url == OLD
    await store.close()


async def test_one_canonical_link_for_all_merges_nothing(store):
    urls = [f"{SITE}/politics/6014600{number}.html" for number in range(6)]
    head = f'<link rel="canonical" href="{urls[0]}">'
    articles = await harvest(store, *(download(url, url, head=head) for url in urls))
    assert {a.url: a.title for a in articles} == {url: title_of(url) for url in urls}


async def test_a_page_leaves_a_canonical_address_that_proved_wrong(store):
    head = f'<link rel="canonical" href="{NEW}">'
    [first] = await harvest(store, download(OLD, head=head, story_url=NEW))
    [second] = await harvest(store, download(OLD, head=head, night=11))
    assert (first.url, second.url, second.id) == (NEW, OLD, first.id)


async def test_bulletins_that_are_up_together_stay_apart_on_later_nights_too(store):
    def bulletin(day, night):
        return download(f"{SITE}/2024/05/0{day}/ferries-today/", day=day, night=night)

    start = instant("2024-05-10T01:59:00")
    await store.put_harvest(Harvest(number=1, started=start, updated=start + 99, ended="finished"))
    assert len(await harvest(store, bulletin(3, 10), bulletin(4, 10))) == 2
    assert len(await harvest(store, bulletin(5, 11))) == 3


async def test_a_cursor_gets_one_id_whichever_duplicate_is_extracted_first(store):
    await store.put_pages([download(OLD), download(NEW, night=11)])
    ids, cursor = [], 0
    for result in reversed(await read(store)):
        await store.put_extracted([result])
        ids += [article.id for article in await listed(store.articles(Selection(after=cursor)))]
        cursor = await store.last_seq()
    assert ids == [story_id(NEW)]


async def test_a_duplicate_stands_in_for_a_story_that_stops_being_news(store):
    x, y = (f"{SITE}/story/8841/{slug}" for slug in "xy")
    for url in (x, y):
        await publish(store, url, body=prose("same"))
    await extract(store, x, is_article=False)
    assert [(a.id, a.url) for a in await listed(store.articles(ALL))] == [(story_id(x), y)]


async def test_an_edit_at_the_same_address_replaces_the_row(store):
    [first] = await harvest(store, download(OLD, text=text_of("ferry")[:2]))
    whole = download(OLD, night=11)
    [second] = await harvest(store, whole)
    assert (second.id, second.body) == (first.id, "\n\n".join(text_of("ferry")))
    [third] = await harvest(store, download(OLD, night=12, head="<!-- served in 3 ms -->"))
    assert third == second
    [fourth] = await harvest(store, download(OLD, night=13, day=12))
    assert (fourth.id, fourth.published[:10]) == (first.id, "2024-05-12")


@pytest.mark.parametrize("purged", [False, True])
async def test_each_new_story_at_an_old_address_gets_a_row(store, purged):
    before, pages = [], []
    for night in range(10, 14):
        pages.append(download(BRIEFING, night, night=night, day=night - 1))
        await store.put_pages(pages)  # as after a kill, and an import of the same file
        articles = await harvest(store, *pages)
        assert articles[:-1] == before
        assert (articles[-1].title, articles[-1].url) == (title_of(night), BRIEFING)
        assert (await store.look_up([BRIEFING]))[BRIEFING].story == articles[-1].id
        before = articles
        if purged:
            await drop_old_html(store, instant("2025-01-01"))
    assert await listed(store.pages(ALL)) == ([] if purged else pages)


async def test_stories_at_one_address_survive_without_extraction_in_between(store):
    pages = [download(BRIEFING, night, night=night, day=night - 1) for night in range(10, 14)]
    assert {a.title for a in await harvest(store, *pages)} == set(map(title_of, range(10, 14)))


async def test_an_older_capture_is_kept_only_if_it_is_another_story(store):
    latest = download(BRIEFING, "tuesday", night=12, day=4)
    draft = download(BRIEFING, "tuesday", night=11, day=4, text=text_of("tuesday")[:5])
    monday = download(BRIEFING, "monday")
    [before] = await harvest(store, latest)
    first, second = await harvest(store, monday, draft)
    assert (first, second.title) == (before, title_of("monday"))
    assert await store.put_pages([monday, latest]) == 0
    assert await harvest(store, draft) == [first, second]
    assert await listed(store.pages(ALL)) == [latest, monday]


@pytest.mark.parametrize("bad", [{"content": ERROR}, {"text": text_of("ferry")[:2]}], ids=list)
async def test_a_bad_answer_destroys_nothing(store, bad):
    good = download(OLD)
    before = await harvest(store, good)
    for night in (11, 12):
        assert await harvest(store, download(OLD, night=night, head=str(night), **bad)) == before
        assert good in await listed(store.pages(ALL))
    again = download(OLD, night=13)
    assert await harvest(store, again) == before
    assert await listed(store.pages(ALL)) == [good]


async def test_an_edited_first_part_keeps_the_later_ones(store):
    rest = download(f"{OLD}2/", text=text_of("rest"), story_url=OLD, part=2)
    [first] = await harvest(store, download(OLD), rest)
    edited = download(OLD, night=11, title="Fares: an update")
    [second] = await harvest(store, edited)
    assert (second.id, second.title, second.body) == (first.id, "Fares: an update", first.body)
    assert await listed(store.pages(ALL)) == [download(OLD), rest, edited, rest]


async def test_erasing_takes_duplicates_and_earlier_versions_and_holds_at_a_new_address(store):
    await harvest(store, download(OLD), download(BRIEFING, 1))
    await harvest(store, download(NEW, night=11), download(BRIEFING, 2, night=11, day=4))
    erasure = await plan_erasure(store, [], [OLD, BRIEFING])
    assert erasure.articles == 3
    await erase(store, erasure)
    assert await listed(store.pages(ALL)) == []
    third = f"{SITE}/?p=12"
    assert await harvest(store, download(third, night=12)) == []
    await lift_bans(store, [], erasure.urls)
    assert [a.url for a in await harvest(store, download(third, night=13))] == [third]


@pytest.mark.parametrize("seed", range(8))
async def test_any_order_of_moves_and_results_gives_one_lasting_row_a_story(tmp_path, seed):
    store = await open_store(settings_for(tmp_path), create=True)
    chance, ids, late = Random(seed), {}, []
    days = {title_of(key): key for key in range(1, 5)}
    for night in range(10, 24):
        key = chance.choice(list(days.values()))
        url = chance.choice(
            [BRIEFING, f"{SITE}/news/{prose((key, night % 2), 3).replace(' ', '-')}/"]
        )
        await store.put_pages([download(url, key, night=night, day=key, head=f"<!--{night}-->")])
        ids.setdefault(title_of(key), set())
        if chance.random() < 0.2:
            await store.put_pages([download(url, night=night, content=ERROR)])
        late += await read(store)
        chance.shuffle(late)
        cut = chance.randrange(len(late) + 1)
        await store.put_extracted(late[:cut])
        del late[:cut]
        for article in await listed(store.articles(ALL)):
            ids[article.title].add(article.id)
    articles = await harvest(store)
    assert sorted(article.title for article in articles) == sorted(ids)
    assert all(ids[article.title] <= {article.id} for article in articles)
    await store.close()


async def test_rows_of_version_0_1_0_are_found_as_the_earlier_copy(tmp_path):
    """That version wrote the file, from the first night's downloads below."""
    packed = Path(__file__).with_name("duplicates-0.1.0.sqlite.gz").read_bytes()
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress(packed))
    store = await open_store(settings_for(tmp_path))
    before = await harvest(store)
    assert [a.id for a in before] == [story_id(p.url) for p in first_night()[:3]]
    after = await harvest(
        store,
        download(NEW, night=11),
        download(BRIEFING, "tuesday", night=11, day=4),
        download(f"{SITE}/story/8841/z", "bridge", night=11),
    )
    kept = {a.id: a for a in after}
    assert [(kept[a.id].url, kept[a.id].body) for a in before] == [
        (NEW, before[0].body),
        (BRIEFING, before[1].body),
        (f"{SITE}/story/8841/z", before[2].body),
    ]
    assert (len(after), kept[before[1].id].seq) == (4, before[1].seq)
    await store.close()


def first_night():
    duplicates = [download(f"{SITE}/story/8841/{slug}", "bridge") for slug in "xy"]
    return [download(OLD), download(BRIEFING, "monday"), *duplicates]
