"""The change log: whoever follows it holds what an export gives."""

from random import Random

from newscrawl.store.purge import erase, lift_bans, plan_erasure
from newscrawl.store.records import Deletion, Selection
from newscrawl.urls.clean import story_id
from tests.support.stores import ALL, extract, listed, prose, publish

A, B, C = (f"https://harbour.example/news/{name}-fares-rise/" for name in ("ferry", "bus", "tram"))
OTHER = "https://valley.example/news/4822.html"
LATER, MORNING = "2024-05-11T02:00:00+00:00", "2024-05-03T09:15:00+01:00"


async def changes(store, after, **filters):
    return await listed(store.changes(Selection(after=after, **filters)))


async def erase_url(store, url):
    await erase(store, await plan_erasure(store, [], [url]))


async def test_an_erasure_comes_in_order_with_the_articles(store):
    for url in (A, B):
        await publish(store, url, title=url)
    await erase_url(store, A)
    await publish(store, C, title=C)
    second, third = await listed(store.articles(ALL))
    deletion = Deletion(story_id(A), 3)
    assert await changes(store, 0) == [second, deletion, third]
    assert await changes(store, 2) == [deletion, third]
    assert await changes(store, 3) == [third]
    assert await changes(store, 2**70) == []


async def test_an_erased_site_reaches_its_own_readers_whatever_their_other_filters(store):
    for url in (A, OTHER):
        await publish(store, url)
    await erase(store, await plan_erasure(store, ["harbour.example"], []))
    found = await changes(store, 0, sites=("harbour.example",), words=("ferry",))
    assert found == [Deletion(story_id(A), 3)]
    assert await changes(store, 2, sites=("valley.example",)) == []


async def test_a_story_that_proves_no_news_is_deleted_until_it_returns(store):
    await publish(store, A)
    await extract(store, A, is_article=False)
    assert await changes(store, 0) == [Deletion(story_id(A), 2)]
    await extract(store, A)
    [article] = await changes(store, 0)
    assert (article.id, article.seq, article.url) == (story_id(A), 3, A)


async def test_a_story_that_moved_is_deleted_under_its_exported_id(store):
    await publish(store, A, body=prose(1), published=MORNING)
    await publish(store, B, LATER, body=prose(1), published=MORNING)
    [article] = await changes(store, 0)
    assert (article.id, article.url) == (story_id(A), B)
    await erase_url(store, B)
    assert await changes(store, article.seq) == [Deletion(story_id(A), 3)]


async def test_a_story_that_is_merged_into_another_is_deleted(store):
    await publish(store, A, body=prose(1), published=MORNING)
    await publish(store, B, title="Other news", body=prose(2))
    await extract(store, B, is_article=False)
    await extract(store, B, body=prose(1), published=MORNING)
    assert [a.id for a in await listed(store.articles(ALL))] == [story_id(A)]
    assert await changes(store, 2) == [Deletion(story_id(B), 3)]


async def test_what_is_committed_during_a_read_is_left_for_the_next(store):
    for url in (A, B):
        await publish(store, url, title=url)
    reading = store.changes(ALL)
    await anext(reading)
    await erase_url(store, A)
    await publish(store, C, title=C)
    assert [change.seq for change in await listed(reading)] == [2]
    assert [change.seq for change in await changes(store, 2)] == [3, 4]


async def test_a_follower_equals_the_export_after_every_step(store):
    chance, followed, cursor, deletions = Random(1), {}, 0, 0
    for step in range(50):
        url, text, action = chance.choice([A, B, C, OTHER]), chance.randrange(3), chance.random()
        fields = {
            "title": prose(text, 5),
            "body": prose(text, chance.choice([120, 130])),
            "published": f"2024-05-0{text + 1}T09:15:00+01:00",
            "is_article": chance.random() < 0.8,
        }
        if action < 0.15:
            plan = await plan_erasure(store, [], [url])
            await erase(store, plan)
            await lift_bans(store, [], plan.urls)
        elif action < 0.5 and await store.stories([story_id(url)]):
            await extract(store, url, **fields)
        else:
            await publish(store, url, f"2024-05-10T02:{step:02}:00Z", **fields)

        for change in await changes(store, cursor):
            assert change.seq > cursor
            cursor = change.seq
            if isinstance(change, Deletion):
                del followed[change.id]
                deletions += 1
            else:
                followed[change.id] = change.seq, change.body
        assert followed == {a.id: (a.seq, a.body) async for a in store.articles(ALL)}
    assert deletions > 4
