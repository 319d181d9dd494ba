"""What further downloads do to a story: from HTML through the real extractor, on both back ends."""

import json
import re
from collections import Counter
from dataclasses import asdict, replace
from datetime import UTC, datetime
from random import Random

import pytest
from msgspec import structs

from newscrawl.engine.extractor import StoryExtractor
from newscrawl.settings import Settings
from newscrawl.store.dictionaries import DELTA
from newscrawl.store.purge import drop_old_html, erase, lift_bans, plan_erasure
from newscrawl.store.records import Deletion, Extracted, Selection
from newscrawl.store.schema import (
    ArticleRow,
    ContentRow,
    DictionaryRow,
    PageRow,
    RevisionRow,
    StoryRow,
)
from newscrawl.store.values import instant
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
)
from tests.support.stores import ALL, copy, extract, listed, opened, prose, rows_of, settings_for

NOTICE = {"title": "Content removed", "text": ["This article has been removed."]}
ACTIONS = "same edit edit edit move both less notice gone reuse reprint erase extract purge"
TEASER = {"text": text_of("ferry")[:2]}


def edited(number, url=OLD, key="ferry", **fields):
    text = [*text_of(key), f"The council has now had {number} complaints about it from residents."]
    return download(url, key, **({"night": 10 + number, "text": text} | fields))


async def extract_again(store, **changes):
    extractor = StoryExtractor(Settings(), [])
    for story in await store.stories(await listed(store.story_ids(ALL))):
        result = (await extractor.extract(story)).extracted
        article = replace(result.article, **changes)
        await store.put_extracted([structs.replace(result, article=article)])


async def check_totals(store):
    pages = [row for row in await rows_of(store, PageRow) if row.codec]
    stories, totals = await rows_of(store, StoryRow), (await store.totals()).values()
    assert len(await listed(store.pages(ALL))) == len(pages) == sum(t.pages for t in totals)
    assert sum(t.articles for t in totals) == sum(story.seq is not None for story in stories)
    assert sum(t.unextracted for t in totals) == sum(bool(story.pending) for story in stories)
    stored = sum(len(row.data) for row in await rows_of(store, ContentRow))
    assert sum(t.stored_bytes for t in totals) == stored


async def test_an_unchanged_story_stores_nothing(store):
    before = await harvest(store, download(OLD))
    totals = await store.totals()
    await store.put_pages([download(OLD, night=11, head="<!-- served in 3 ms -->")])
    assert (await store.look_up([OLD]))[OLD].state == "unextracted"
    assert await listed(store.articles(ALL)) == before
    assert await store.put_extracted(await read(store)) == {before[0].id: "kept"}
    assert (await listed(store.articles(ALL)), await store.totals()) == (before, totals)


async def test_every_revision_is_kept_and_compressed_against_the_one_before(store):
    pages = [edited(number, head=f"<!-- {prose(number // 99, 900)} -->") for number in range(10)]
    [latest] = await harvest(store, *pages)
    history = await store.revisions(OLD)
    assert [(a.id, a.revision, a.fetched) for a in history] == [
        (latest.id, number, page.fetched) for number, page in enumerate(pages, 1)
    ]
    assert history[-1] == latest
    assert await listed(store.all_revisions(ALL)) == history
    recent = await store.recent_revisions(instant(pages[8].fetched), 9)
    assert [(a.body, b.revision) for a, b in recent] == [
        (history[8].body, 10),
        (history[7].body, 9),
    ]
    assert await listed(store.pages(ALL)) == pages
    sizes = [row.stored_bytes for row in await rows_of(store, PageRow) if row.codec == DELTA]
    assert (len(sizes), max(sizes) < 100) == (8, True)
    assert await store.put_pages(pages) == 0
    assert (await store.break_down(ALL)).stories == 1


async def test_earlier_revisions_are_extracted_again_and_change_nothing_else(store):
    await harvest(store, edited(0), edited(1))
    [latest] = await harvest(store, edited(2, NEW))
    for story in await store.stories(await listed(store.story_ids(ALL))):
        if story.pages[0].url == OLD:
            article = replace(latest, url=OLD, title="Read anew", body=prose(story.id))
            await store.put_extracted([Extracted(story.id, story.generation, "next", article)])
    assert await listed(store.articles(ALL)) == [latest]
    assert [a.title for a in await store.revisions(NEW)] == ["Read anew"] * 2 + [latest.title]


async def test_a_new_extractor_makes_no_revision(store):
    await harvest(store, download(OLD))
    await extract_again(store, body="What an earlier extractor read.", extractor="0")
    before = await listed(store.articles(ALL))
    assert await harvest(store, download(OLD, night=11, head="<!-- 11 -->")) == before


@pytest.mark.parametrize("first", [TEASER, {"content": b"<div id=app></div>"}], ids=list)
@pytest.mark.parametrize("night", [11, 13])
async def test_the_whole_story_replaces_less_even_if_it_is_older(store, first, night):
    await harvest(store, download(OLD, night=12, **first))
    [article] = await harvest(store, download(OLD, night=night))
    assert article.body == "\n\n".join(text_of("ferry"))


async def test_a_withdrawn_story_keeps_its_text_and_may_return(store):
    [first] = await harvest(store, download(OLD))
    removal = download(OLD, night=11, **NOTICE)
    assert await harvest(store, removal) == [replace(first, seq=2, withdrawn=removal.fetched)]
    assert await store.withdraw([OLD], instant("2024-05-12")) == 0
    assert (await harvest(store, download(OLD, night=12, **TEASER)))[0].withdrawn
    assert await harvest(store, download(OLD, night=13)) == [replace(first, seq=3)]
    assert await store.withdraw([OLD, NEW], instant("2024-05-14")) == 1
    assert (await store.look_up([OLD]))[OLD].withdrawn
    [moved] = await harvest(store, download(NEW, night=15))
    assert (moved.id, moved.url, moved.revision, moved.withdrawn) == (first.id, NEW, 1, None)
    assert await store.withdraw([OLD], instant("2024-05-16")) == 0


async def test_the_parts_of_one_visit_make_one_revision(store):
    def second(number):
        return edited(number + 5, f"{OLD}2/", "rest", night=10 + number, story_url=OLD, part=2)

    await harvest(store, edited(0), second(0))
    await harvest(store, edited(1))
    [article] = await harvest(store, second(1))
    assert (article.revision, re.findall(r"had (.) compl", article.body)) == (2, ["1", "6"])
    assert re.findall(r"had (.) compl", (await store.revisions(OLD))[0].body) == ["0", "5"]
    assert (await harvest(store, second(2)))[0].revision == 3


async def test_a_purge_leaves_later_revisions_readable(store):
    await harvest(store, *map(edited, range(3)))
    history = await store.revisions(OLD)
    assert (await drop_old_html(store, instant("2024-05-11"))).pages == 1
    assert await listed(store.pages(ALL)) == [edited(1), edited(2)]
    await drop_old_html(store, instant("2025-01-01"))
    assert await harvest(store, edited(2, night=13, **TEASER)) == history[-1:]
    assert await harvest(store, edited(2, night=14)) == history[-1:]
    assert await listed(store.pages(ALL)) == [edited(2, night=14)]
    assert await store.revisions(OLD) == history
    await check_totals(store)


async def test_erasure_takes_every_revision_and_what_waits(store):
    await harvest(store, edited(0), edited(1))
    await harvest(store, edited(2, NEW), edited(3, NEW))
    await store.put_pages([edited(4, NEW), edited(5)])
    await erase(store, await plan_erasure(store, [], [NEW]))
    tables = PageRow, ContentRow, DictionaryRow, StoryRow, ArticleRow, RevisionRow
    assert (await rows_of(store, *tables), await store.totals()) == ([], {})


async def test_a_result_counts_only_for_the_download_that_it_was_made_from(store):
    before = await harvest(store, download(OLD))
    await store.put_pages([download(OLD, night=11, **TEASER)])
    [result] = await read(store)
    await store.put_extracted([result])
    [story] = await store.stories([result.story])
    await store.put_extracted([structs.replace(result, generation=story.generation)])
    assert await listed(store.articles(ALL)) == before


async def test_erasure_takes_the_revisions_of_a_story_that_was_merged_into_it(store):
    await harvest(store, download(OLD), edited(0, NEW, "bus", day=5), edited(1, NEW, "bus", day=5))
    [first, _] = await listed(store.articles(ALL))
    for is_article in (False, True):
        await extract(
            store,
            NEW,
            is_article=is_article,
            title=first.title,
            body=first.body,
            published=first.published,
        )
    assert len(await listed(store.articles(ALL))) == 1
    await erase(store, await plan_erasure(store, [], [OLD]))
    assert await rows_of(store, PageRow, ArticleRow, RevisionRow) == []


async def test_a_download_that_fails_waits_and_holds_up_no_other(store):
    async def fail():
        [story] = await store.stories([first.id])
        await store.put_extracted([Extracted(story.id, story.generation, "", None, "it hung")])

    [first] = await harvest(store, edited(0))
    await store.put_pages([edited(1)])
    await fail()
    assert await harvest(store) == [first]
    await store.put_pages([edited(2)])
    await fail()
    [latest] = await harvest(store)
    assert (latest.revision, latest.fetched) == (2, edited(2).fetched)
    assert edited(1) in await listed(store.pages(ALL))
    await check_totals(store)


async def test_a_copy_and_an_import_of_the_pages_have_the_same_history(
    store, store_settings, tmp_path
):
    await harvest(store, *map(edited, range(3)))
    history = await store.revisions(OLD)
    await copy(store_settings, settings_for(tmp_path / "copy"))
    async with opened(settings_for(tmp_path / "copy")) as copied:
        assert await copied.revisions(OLD) == history
        pages = await listed(copied.pages(ALL))
    async with opened(settings_for(tmp_path / "import"), create=True) as imported:
        await harvest(imported, *reversed(pages))
        assert await imported.revisions(OLD) == history


class Newsroom:
    """Does random things to a few stories, and to the store that holds them."""

    def __init__(self, seed):
        self.chance, self.now = Random(seed), instant("2024-05-10")
        self.edits, self.moves, self.late = Counter(), Counter(), []

    def url(self, key):
        return f"{SITE}/news/{prose((key, self.moves[key] % 2), 3).replace(' ', '-')}/"

    def page(self, key, url=None, **fields):
        fields = {"night": 10, "day": key, "head": f"<!--{self.now}-->"} | fields
        page = edited(self.edits[key], url or self.url(key), key, **fields)
        return replace(page, fetched=datetime.fromtimestamp(self.now, UTC).isoformat())

    async def act(self, store):
        self.now += 3600
        key = self.chance.randint(1, 3)
        action = self.chance.choice(ACTIONS.split())
        self.edits[key] += action in ("edit", "both")
        self.moves[key] += action in ("move", "both")
        match action:
            case "less":
                less = self.chance.choice([{"text": text_of(key)[:2]}, {"content": ERROR}])
                await store.put_pages([self.page(key, **less)])
            case "notice":
                await store.put_pages([self.page(key, **NOTICE)])
            case "gone":
                await store.withdraw([self.url(key)], self.now)
            case "reuse":
                await store.put_pages([self.page(key + 3, BRIEFING)])
            case "reprint":
                await store.put_pages([self.page(key, f"https://vale.example/{key}", site="vale")])
            case "erase":
                plan = await plan_erasure(store, [], [self.url(key)])
                await erase(store, plan)
                await lift_bans(store, [], plan.urls)
            case "extract":
                changes = [{}, {"section": str(key)}, {"modified": "2024-05-09"}]
                await extract_again(store, extractor=str(self.now), **self.chance.choice(changes))
            case "purge":
                await drop_old_html(store, self.now - 5 * 3600)
            case _:
                await store.put_pages([self.page(key)])
        # Results come late, twice, or never, as they do when workers are killed.
        if self.chance.random() < 0.8:
            self.late = self.late[-2:] + await read(store)
            await store.put_extracted(self.late)


async def follow_random_run(settings, seed, steps):
    newsroom, followed, cursor, seen = Newsroom(seed), {}, 0, Counter()
    for _ in range(steps // 10):
        async with opened(settings, create=True) as store:
            for _ in range(10):
                await newsroom.act(store)
                async for change in store.changes(Selection(after=cursor)):
                    cursor = change.seq
                    if isinstance(change, Deletion):
                        seen["deleted"] += followed.pop(change.id, None) is not None
                        continue
                    if before := followed.get(change.id):
                        assert change.revision >= before.revision
                        assert len(change.body) > len(before.body) * 0.8
                        seen.update(k for k, v in asdict(change).items() if v != getattr(before, k))
                    followed[change.id] = change
                assert followed == {a.id: a async for a in store.articles(ALL)}
            numbers = [(a.id, a.revision) async for a in store.all_revisions(ALL)]
            assert sorted(numbers) == sorted(
                (a.id, number + 1) for a in followed.values() for number in range(a.revision)
            )
            await check_totals(store)
    return +seen


async def test_a_follower_equals_the_export_in_every_key(store_settings):
    seen = await follow_random_run(store_settings, seed=1, steps=100)
    assert seen.keys() >= {"deleted", "revision", "withdrawn", "url", "duplicate_of", "modified"}


async def test_a_live_blog_keeps_the_entries_that_scrolled_out_of_sight(store):
    def showing(*minutes):
        updates = [
            {"datePublished": f"2024-05-03T09:{n}:00Z", "articleBody": f"Boat {n} has left."}
            for n in minutes
        ]
        data = json.dumps({"@type": "LiveBlogPosting", "liveBlogUpdate": updates})
        head = f'<script type="application/ld+json">{data}</script>'
        return download(OLD, night=minutes[0], head=head)

    for page in showing(12, 11), showing(14, 13, 12), showing(16, 15, 14):
        (article,) = await harvest(store, page)
    assert re.findall(r"Boat (\d+)", article.body) == ["16", "15", "14", "13", "12", "11"]
    assert article.revision == 3
    await extract_again(store)
    assert await listed(store.articles(ALL)) == [article]
    bodies = [revision.body for revision in await store.revisions(OLD)]
    assert [body.count("has left") for body in bodies] == [2, 4, 6]


async def test_a_first_part_that_comes_again_with_the_second_makes_no_revision(store):
    """As after a kill between storing the first part and queueing the second."""
    first = edited(0)
    rest = edited(5, f"{OLD}2/", "rest", night=11, story_url=OLD, part=2)
    await harvest(store, first)
    [article] = await harvest(store, replace(first, fetched=rest.fetched), rest)
    assert (article.revision, re.findall(r"had (.) compl", article.body)) == (1, ["0", "5"])


async def test_a_part_that_is_added_to_a_changed_story_makes_a_revision(store):
    await harvest(store, edited(0))
    rest = edited(5, f"{OLD}2/", "rest", night=11, story_url=OLD, part=2)
    assert (await harvest(store, edited(1), rest))[0].revision == 2
