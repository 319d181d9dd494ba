from newscrawl.store.records import Breakdown, Extracted, Selection
from newscrawl.store.values import instant
from tests.support.stores import exported, page, prose, publish, result


async def test_nightly_exports_of_a_day_miss_no_date_that_lacks_a_zone(store):
    """Harvests run at 02:00 UTC, and exports of the last 24 hours at 02:30."""
    nights = {
        10: ["2024-05-09", "2024-05-10", "2024-05-09T01:00:00", "2024-05-09T03:00:00+00:00"],
        11: ["2024-05-09", "2024-05-09T23:00:00"],  # late evening in California
    }
    for day, dates in nights.items():
        urls = [f"https://harbour.example/{day}/{number}" for number in range(len(dates))]
        for url, published in zip(urls, dates, strict=True):
            await publish(store, url, f"2024-05-{day}T02:00:00+00:00", published=published)
        assert await exported(store, since=instant(f"2024-05-{day - 1:02}T02:30")) == urls


async def test_what_is_certainly_older_is_left_out(store):
    for number, published in enumerate(["2024-05-07", "2024-05-08T12:00", "2024-05-09T02:00Z"]):
        await publish(store, f"https://harbour.example/{number}", published=published)
    assert await exported(store, since=instant("2024-05-09T02:30")) == []


async def test_a_date_is_compared_with_dates_as_written(store):
    for published in ("2024-05-08", "2024-05-08T23:00", "2024-05-09"):
        await publish(store, f"https://harbour.example/{published}", published=published)
    since = instant("2024-05-09")
    assert await exported(store, since=since) == ["https://harbour.example/2024-05-09"]


async def test_the_breakdown_accounts_for_every_story(store):
    home = "https://harbour.example"
    for slug in ("x", "y"):
        await publish(store, f"{home}/story/8841/{slug}", body=prose("one story"))
    await publish(store, f"{home}/about", is_article=False)
    await publish(store, "https://valley.example/news/1")
    await store.put_pages([page(f"{home}/news/2"), page(f"{home}/news/3")])
    failing = await result(store, f"{home}/news/3")
    await store.put_extracted(
        [Extracted(failing.story, failing.generation, "1", None, "timed out")]
    )
    for since in (None, 1):  # without a filter, the counters answer
        assert await store.break_down(
            Selection(sites=("harbour.example",), since=since)
        ) == Breakdown(5, exported=1, duplicates=1, not_news=1, failed=1, unextracted=1)
