import time
from datetime import UTC, datetime, timedelta

import pytest
from lxml import html

from newscrawl.demo.server import Reply, Server
from newscrawl.errors import UsageError
from newscrawl.health.report.client_data import period_of, read_outlets
from newscrawl.health.report.client_page import render_client_report
from newscrawl.records import Gap, MissingStory, Shortfall
from newscrawl.sites.registry import KnownSite
from newscrawl.store import coverage
from newscrawl.store.coverage import put_shortfalls
from newscrawl.store.purge import erase, plan_erasure
from newscrawl.store.schema import GapRow, MissingRow
from newscrawl.store.values import instant
from newscrawl.times import DAY
from tests.support.command import Crawler
from tests.support.scripted import rss, scripted_site, story
from tests.support.stores import publish, revise, rows_of, store, store_settings

__all__ = ["store", "store_settings"]

SITE = "harbour.example"
MAY_9 = instant("2024-05-09")


def url(number):
    return f"https://{SITE}/news/{number}"


def lost(number, title="", time=MAY_9, **fields):
    return MissingStory(url(number), time, title, "server_error", **fields)


def texts(page, path):
    nodes = html.fromstring(page).xpath(path)
    return [" | ".join(child.text_content() for child in node) or node.text for node in nodes]


def days(page):
    return texts(page, "//section[@class='outlet']//tbody/tr")


async def report(store, since=None, until=None):
    outlets = await read_outlets(store, [SITE], since, until)
    return render_client_report(outlets, since, until, time.time())


async def test_each_day_has_its_counts_and_delays(store):
    await publish(store, url(1), published="2024-05-10T03:50:00+02:00")
    await publish(store, url(2), published="2024-05-10T00:30:00+00:00")
    await publish(store, url(3), published="2024-05-09T08:00:00")  # in an unknown zone
    later = {"published": "2024-05-10T03:50:00+02:00", "title": "Fares fall"}
    await revise(store, url(1), "2024-05-12T00:00:00+00:00", **later)
    for _ in range(2):
        await put_shortfalls(store, [Shortfall(SITE, missing=[lost(4, "<b>渡轮</b>"), lost(5)])])
    page = await report(store)
    assert days(page) == [
        "2024-05-09 | 3 | 1 | 2 | – | –",
        "2024-05-10 | 2 | 2 | 0 | 10 min | 90 min",
        "Total | 5 | 3 | 2 | 10 min | 90 min",
    ]
    assert texts(page, "//li") == [
        "2024-05-09 | <b>渡轮</b> | server error",
        f"2024-05-09 | {url(5)} | server error",
    ]
    assert days(await report(store, MAY_9 + DAY)) == [days(page)[1]]
    assert days(await report(store, None, MAY_9 + DAY)) == [days(page)[0]]


async def test_a_story_is_missing_until_it_comes_or_is_erased(store):
    stories = [lost(1), lost(2), lost(3), lost(4), lost(5, is_shared=True)]
    await put_shortfalls(store, [Shortfall(SITE, missing=stories)])
    await put_shortfalls(store, [Shortfall(SITE, MAY_9 + 30 * DAY, settled=[url(1)])])
    await publish(store, url(2))
    await publish(store, url(5))
    await erase(store, await plan_erasure(store, [], [url(3)]))
    await put_shortfalls(store, [Shortfall(SITE, missing=[lost(3)], unread=Gap(1, 2))])
    assert html.fromstring(await report(store)).xpath("//li/a/@href") == [url(4), url(5)]
    assert url(3) not in str(await rows_of(store, MissingRow))
    await erase(store, await plan_erasure(store, [SITE], []))
    assert not await rows_of(store, MissingRow, GapRow)


async def test_stories_beyond_the_bound_are_counted_and_later_named(store, monkeypatch):
    monkeypatch.setattr(coverage, "MOST_NAMED", 2)
    for named in (2, 4, 5):
        await put_shortfalls(store, [Shortfall(SITE, missing=[lost(n) for n in range(5)])])
        page = await report(store)
        assert days(page) == ["2024-05-09 | 5 | 0 | 5 | – | –"]
        assert len(texts(page, "//li/a")) == named


async def test_a_scrolled_gap_stays_and_an_unread_one_closes(store):
    feed = f"https://{SITE}/rss?key=secret"
    scrolled = [Gap(MAY_9, MAY_9 + 3600, feed), Gap(MAY_9, MAY_9 + 7200, feed)]
    unread = Gap(MAY_9 + DAY, MAY_9 + 2 * DAY)
    await put_shortfalls(store, [Shortfall(SITE, scrolled=scrolled, unread=unread)])

    async def gaps(since=None):
        page = await report(store, since)
        assert "secret" not in page
        return [gap.text_content() for gap in html.fromstring(page).find_class("gap")]

    first, second = await gaps()
    assert "2024-05-09 00:00 to 2024-05-09 02:00" in first
    assert await gaps(MAY_9 + DAY) == [second]
    await put_shortfalls(store, [Shortfall(SITE)])
    assert await gaps() == [first]


async def test_a_renamed_outlet_stays_one(store):
    await publish(store, url(1), published="2024-05-09")
    await put_shortfalls(store, [Shortfall(SITE, missing=[lost(2)])])
    await store.put_sites([KnownSite(SITE, "Harbour Times")])
    await put_shortfalls(store, [Shortfall("Harbour Times", missing=[lost(2), lost(3)])])
    [outlet] = await read_outlets(store, ["Harbour Times"], None, None)
    assert (outlet.name, outlet.total.stored, outlet.total.missing) == ("Harbour Times", 1, 2)


def test_the_period():
    now = MAY_9 + 3600
    assert period_of(None, None, now) == (MAY_9 - 7 * DAY, None)
    assert period_of("all", "1h", now) == (None, MAY_9)
    with pytest.raises(UsageError, match="period is empty"):
        period_of("1d", "2d", now)


async def test_harvests_give_a_client_only_its_own_outlets(tmp_path):
    crawler = Crawler(tmp_path)
    now = datetime.now(UTC)

    def publish(site, numbers, when):
        paths = [f"/news/{60146000 + n}.html" for n in numbers]
        site.pages |= {path: story(path, when=when) for path in paths}
        date = f"<pubDate>{when:%a, %d %b %Y %H:%M:%S} GMT</pubDate>"
        site.pages["/rss"] = rss(f"<link>{path}</link>{date}" for path in paths)
        return paths

    async def client_page():
        return (await crawler.run("report", "--label", "client=acme")).stdout

    async with Server() as server:
        ours, theirs = [await scripted_site(server) for _ in range(2)]
        crawler.site("harbour", f"{ours.origin}/rss", more='labels = {client = "acme"}')
        crawler.site("rival", f"{theirs.origin}/rss", more='labels = {client = "globex"}')
        _, late, never = publish(ours, range(3), now - timedelta(hours=5.5))
        recovered = ours.pages[late]
        ours.pages[late] = ours.pages[never] = Reply(b"Not found", 404)
        theirs.pages[publish(theirs, range(3), now)[1]] = Reply(b"Not found", 404)
        await crawler.harvest(codes=(0, 3))
        page = await client_page()
        assert texts(page, "//dd") == ["3", "1", "2", "6 h", "6 h", "0"]
        assert [line[13:] for line in texts(page, "//li")] == ["News | not found"] * 2

        ours.pages[late] = recovered
        publish(ours, range(10, 13), now)  # the feed has scrolled past all that it listed
        await crawler.harvest(codes=(0, 3))
        page = await client_page()
    assert texts(page, "//dd")[:3] == ["6", "5", "1"]
    assert html.fromstring(page).xpath("//li/a/@href") == [ours.origin + never]
    assert "had moved on" in page
    for private in ("rival", "globex", "acme", theirs.origin, str(tmp_path), "/rss"):
        assert private not in page
    unknown = await crawler.run("report", "--site", "harbor", codes=(2,))
    assert "no site 'harbor'" in unknown.stderr
