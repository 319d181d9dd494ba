"""The real command on sites that withhold stories, rest, or ask for a pause."""

import time
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from newscrawl.demo.outlet import Style
from newscrawl.demo.server import Reply, not_found
from newscrawl.demo.web import NewsWeb
from tests.support.command import Crawler


@asynccontextmanager
async def ten_stories(crawler):
    async with NewsWeb() as web:
        outlet = await web.add_outlet(Style(feed="rss"))
        outlet.publish(10, time.time() - 86_400, time.time() - 600)
        outlet.stories[:] = [replace(story, route="feed") for story in outlet.stories]
        crawler.follow([outlet])
        yield web


async def test_four_forbidden_stories_of_ten_stay_missing_until_they_come(tmp_path):
    crawler = Crawler(tmp_path)
    async with ten_stories(crawler) as web:
        withheld = {story.url for story in list(web.stories)[3:7]}
        web.faults[web.outlets[0].name] = lambda visit, reply: (
            Reply(b"Forbidden", status=403) if reply.story in withheld else reply
        )
        for code in (0, 3):
            [site] = (await crawler.harvest("--json", codes=[code])).json()["sites"]
            assert (site["verdict"], site["listed"], site["missing"]) == ("incomplete", 10, 4)
            assert any(url in site["evidence"] for url in withheld)
        web.faults.clear()
        [site] = (await crawler.harvest("--json")).json()["sites"]
        assert (site["verdict"], site["listed"], site["missing"]) == ("healthy", 10, 0)


@pytest.mark.parametrize("start", ["/", "/sitemap.xml"])
async def test_a_news_sitemap_that_empties_over_a_holiday_is_quiet(tmp_path, start):
    crawler = Crawler(tmp_path)
    shell = b'<!doctype html><title>News</title><div id="root"></div><script src="/a.js"></script>'
    async with ten_stories(crawler) as web:
        [outlet] = web.outlets
        crawler.site(outlet.name, outlet.url.rstrip("/") + start)
        for stories, verdict in ((web.stories, "healthy"), ([], "quiet")):
            urls = "".join(f"<url><loc>{story.url}</loc></url>" for story in stories)
            sitemap = Reply(f"<urlset>{urls}</urlset>".encode(), content_type="application/xml")
            pages = {"/": Reply(shell), "/sitemap.xml": sitemap}
            web.faults[outlet.name] = lambda visit, reply, pages=pages: (
                reply if reply.story else pages.get(visit.path, not_found())
            )
            [site] = (await crawler.harvest("--json")).json()["sites"]
            assert site["verdict"] == verdict


async def test_a_page_limit_is_incomplete_and_no_alarm(tmp_path):
    crawler = Crawler(tmp_path)
    async with ten_stories(crawler):
        [site] = (await crawler.harvest("--max-pages", "3", "--json")).json()["sites"]
    assert (site["verdict"], site["missing_reasons"]) == ("incomplete", {"queued": 7})


async def test_a_pause_past_the_end_of_the_harvest_is_named(tmp_path):
    crawler = Crawler(tmp_path)
    async with ten_stories(crawler) as web:
        busy = Reply(b"", status=503, headers={"Retry-After": "86400"})
        web.faults[web.outlets[0].name] = lambda visit, reply: busy if reply.story else reply
        for _ in range(2):
            [site] = (await crawler.harvest("--json")).json()["sites"]
            assert site["verdict"] in ("incomplete", "behind")
            assert "Retry-After" in site["evidence"]
