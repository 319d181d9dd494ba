"""A pool that is lost, damaged or another store's; `requeue`; `why`."""

import shutil
from pathlib import Path

import pytest

from newscrawl.delivery.warc import writer
from newscrawl.demo.server import Reply, Server
from newscrawl.demo.web import news_web
from tests.scenarios import audit
from tests.support.command import Crawler
from tests.support.faulty_web import answering
from tests.support.scripted import headline, hub, page, scripted_site, story


async def test_a_bad_pool_is_named_and_rebuilt_from_the_store(tmp_path: Path) -> None:
    crawler, stranger = Crawler(tmp_path / "ours"), Crawler(tmp_path / "theirs")
    pool = crawler.data / "pool"

    def lose() -> None:
        shutil.rmtree(pool)

    def damage() -> None:
        for manifest in pool.glob("MANIFEST-*"):
            manifest.write_bytes(b"\xff" * manifest.stat().st_size)

    def swap() -> None:
        lose()
        shutil.copytree(stranger.data / "pool", pool)

    async with news_web(sites=2, stories=10) as web:
        stranger.follow(web.outlets)
        await stranger.harvest("--no-extract")
        web.log.clear()
        crawler.follow(web.outlets)
        await crawler.harvest("--no-extract")
        for mishap in (lose, damage, swap):
            mishap()
            assert "newscrawl rebuild" in (await crawler.harvest(codes=[1])).stderr, mishap.__name__
            await crawler.run("rebuild")
        web.advance(4)
        await crawler.harvest()
        assert not audit.missing(web.stories, await crawler.articles())
        assert not audit.downloaded_twice(web.log)


@pytest.mark.slow
async def test_a_section_that_looks_like_a_story_is_read_after_a_rebuild(tmp_path: Path) -> None:
    crawler, section = Crawler(tmp_path), "/local-news-and-views"
    paths = [f"/news/{number}.html" for number in range(4821, 4825)]

    def listing(count):
        return page("Local", "".join(f'<p><a href="{path}">Read on</a>' for path in paths[:count]))

    async with Server() as server:
        site = await scripted_site(server)
        site.pages = {"/": hub([section]), section: listing(3)} | {p: story(p) for p in paths}
        crawler.site("courier", f"{site.origin}/")
        await crawler.harvest()
        await crawler.run("rebuild")
        site.pages[section] = listing(4)
        await crawler.harvest()
    assert len(await crawler.articles()) == 4
    assert [site.targets.count(path) for path in paths] == [1, 1, 1, 1]


@pytest.mark.slow
async def test_a_stored_storys_canonical_address_is_not_downloaded_after_a_rebuild(tmp_path):
    crawler, archive = Crawler(tmp_path), tmp_path / "page.warc"
    canonical, reply = "/news/4821/ferry-fares-rise", story(1)
    async with Server() as server:
        site = await scripted_site(server)
        site.pages = {"/": hub([canonical]), canonical: reply}
        crawler.site("courier", f"{site.origin}/")
        headers = {
            "WARC-Type": "resource",
            "WARC-Date": "2024-05-03T09:00:00Z",
            "WARC-Target-URI": f"{site.origin}/news/4821",
            "Content-Type": "text/html",
            "Content-Length": len(reply.body),
            writer.SITE: "courier",
            writer.STORY_URL: site.origin + canonical,
        }
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        archive.write_bytes(f"WARC/1.1\r\n{head}\r\n".encode() + reply.body + b"\r\n\r\n")
        await crawler.run("import", str(archive))
        await crawler.run("rebuild")
        await crawler.harvest()
    assert [row["url"] for row in await crawler.articles()] == [site.origin + canonical]
    assert canonical not in site.targets


@pytest.mark.slow
async def test_pages_imported_after_a_harvest_are_not_downloaded(tmp_path: Path) -> None:
    crawler, colleague = Crawler(tmp_path / "ours"), Crawler(tmp_path / "theirs")
    first, second, archive = "/news/4821.html", "/news/4822.html", str(tmp_path / "pages.warc.gz")
    async with Server() as server:
        site = await scripted_site(server)
        site.pages = {"/": hub([first]), first: story(first), second: story(second)}
        for one in (crawler, colleague):
            one.site("courier", f"{site.origin}/")
        await crawler.harvest()
        site.pages["/"] = hub([second, first])
        await colleague.harvest()
        await colleague.run("export", "-o", archive)
        await crawler.run("import", archive)
        await crawler.harvest()
    assert len(await crawler.articles()) == 2
    assert site.targets.count(second) == 1


async def test_requeue_replaces_a_page_only_once_the_new_one_is_safe(tmp_path: Path) -> None:
    crawler = Crawler(tmp_path, settings={"fetch.retries": 0, "harvest.alarm_share": 1})
    async with Server() as server:
        site = await scripted_site(server)
        kept, gone = "/news/4821.html", "/news/4822.html"
        site.pages = {"/": hub([kept, gone]), kept: story("draft")}
        crawler.site("courier", f"{site.origin}/")

        async def titles_after(*requeue: str) -> set[str]:
            await crawler.run("requeue", *requeue)
            await crawler.harvest()
            return {row["title"] for row in await crawler.articles()}

        await crawler.harvest()
        site.pages |= {kept: lambda visit: answering(500)(visit, story("draft"))}
        assert await titles_after("--site", "courier", "--stored") == {headline("draft")}
        final = story("draft").body.replace(headline("draft").encode(), b"Fares rise, after all")
        site.pages |= {kept: Reply(final), gone: story("late")}
        titles = await titles_after("--reason", "not_found")
        assert titles == {"Fares rise, after all", headline("late")}


async def test_why_names_the_fate_or_the_rule(tmp_path: Path) -> None:
    crawler = Crawler(tmp_path)
    async with news_web(sites=1, stories=6, old=6) as web:
        [outlet] = web.outlets
        crawler.site("courier", outlet.url, more='exclude = ["/video/"]')
        await crawler.harvest("--no-extract")

    latest = await crawler.why(f"{outlet.listed()[0].url}?utm_source=mail#top")
    assert (latest["url"], latest["state"]) == (outlet.listed()[0].url, "done")
    reasons = {
        outlet.listed()[-1].url: "too_old",
        f"{outlet.url}members/90417.html": "robots",
        f"{outlet.url}print/never-met.html": "robots",
        f"{outlet.url}files/48210.pdf": "attachment",
        f"{outlet.url}video/48210.html": "excluded",
        f"{web.elsewhere}/offers/71503.html": "whitelist",
    }
    assert {url: (await crawler.why(url))["reason"] for url in reasons} == reasons
