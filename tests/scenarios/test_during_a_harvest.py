"""What goes on while a long harvest runs: sites with `every`, `requeue`, erasures, a new list."""

import asyncio
import contextlib
import json
import signal

import pytest

import newscrawl
from newscrawl.demo.server import Reply, Server
from newscrawl.errors import NewscrawlError
from tests.support.command import Crawler
from tests.support.scripted import headline, hub, rss, scripted_site, story

FEED = '<link rel="alternate" type="application/rss+xml" href="/rss">'


def publish(site, count, *, feed=True):
    paths = [f"/news/{60146000 + n}.html" for n in range(count)][::-1]
    site.pages |= {path: lambda _, path=path: story(path) for path in paths}
    site.pages |= {"/": hub([], head=FEED), "/rss": rss(paths)} if feed else {"/": hub(paths)}
    return paths


async def exported(crawler, site, path):
    def titles():
        with (
            contextlib.suppress(NewscrawlError),
            newscrawl.open(crawler.folder / "data") as archive,
        ):
            return [article.title for article in archive.articles(site=site)]
        return []

    async with asyncio.timeout(90):
        while headline(path) not in await asyncio.to_thread(titles):
            await asyncio.sleep(0.2)


async def urls_of(crawler, *options):
    lines = (await crawler.run("urls", "--json", *options)).stdout.splitlines()
    urls = {row["url"]: row["reason"] for row in map(json.loads, lines)}
    assert len(urls) == len(lines)
    return urls


async def test_a_backfill_holds_up_nothing(tmp_path):
    crawler = Crawler(tmp_path, settings={"fetch.delay": 0.2})
    async with Server() as server:
        archive, key, other = [await scripted_site(server) for _ in range(3)]
        publish(archive, 2000, feed=False)
        [first] = publish(key, 1)
        erased, refused = publish(other, 2)
        other.pages[refused] = Reply(b"Forbidden", 403)
        crawler.site("archive", f"{archive.origin}/")
        crawler.site("key", f"{key.origin}/", more='every = "2s"')
        crawler.site("other", f"{other.origin}/")
        async with crawler.start("harvest", "--since", "all") as run:
            await exported(crawler, "key", first)
            await exported(crawler, "key", publish(key, 2)[0])
            assert key.targets.count(first) == 1

            await exported(crawler, "other", erased)
            await crawler.run("purge", "--erase-url", other.origin + erased)
            assert (await crawler.why(other.origin + erased))["reason"] == "purged"
            assert await urls_of(crawler, "--site", "other", "--state", "failed") == {
                other.origin + refused: "forbidden"
            }
            other.pages[refused] = story(refused)
            assert "no site" in (await crawler.run("requeue", "--site", "x", codes=[2])).stderr
            assert "1 URL" in (await crawler.run("requeue", "--site", "other")).stdout
            await exported(crawler, "other", refused)
            assert not run.ended
            run.signal(signal.SIGTERM)
            await run.wait(0)
    assert other.targets.count("/") == 1
    counts = {site["name"]: site["urls"] for site in (await crawler.status())["sites"]}
    assert len(await urls_of(crawler)) == sum(sum(site.values()) for site in counts.values())
    assert await urls_of(crawler, "--state", "done", "--since", "2999-01-01") == {}
    assert [row["title"] for row in await crawler.articles("--site", "other")] == [
        headline(refused)
    ]


@pytest.mark.slow
async def test_forever_keeps_each_sites_interval_and_takes_up_a_new_one(tmp_path):
    crawler = Crawler(tmp_path, settings={"fetch.delay": 0.05, "harvest.interval": 60})
    async with Server() as server:
        key, other, added = [await scripted_site(server) for _ in range(3)]
        [first], _, [late] = (publish(site, 1) for site in (key, other, added))
        crawler.site("key", f"{key.origin}/", more='every = "1s"')
        crawler.site("other", f"{other.origin}/")
        async with crawler.start("harvest", "--forever") as run:
            await exported(crawler, "key", first)
            crawler.site("added", f"{added.origin}/")
            await exported(crawler, "key", publish(key, 2)[0])
            await exported(crawler, "added", late)
            run.signal(signal.SIGTERM)
            await run.wait(0)
    assert key.targets.count("/") > other.targets.count("/")
