import json
import tomllib
from itertools import pairwise
from pathlib import Path

import pytest
from msgspec.structs import replace

from newscrawl.engine.check import MAX_REQUESTS, check_site
from newscrawl.settings import FetchSettings, Settings
from newscrawl.sites.load import load_one_site
from tests.support.command import Crawler
from tests.support.raw_servers import Script, answer, serve

HTML = b"Content-Type: text/html"
FAST_SETTINGS = Settings(fetch=FetchSettings(delay=0, timeout=5))
WELCOME = b"<html><title>The Courier</title><body><h1>The Courier</h1></body></html>"
STORY = b"<title>Ferry fares rise</title><article><h1>Ferry fares rise</h1>%s</article>" % b"".join(
    b"<p>Crossing %d will cost more from the spring, the harbour board said on Friday.</p>" % n
    for n in range(8)
)


def routes(robots: bytes = b"") -> dict[str, bytes | Script]:
    front = (
        b'<link rel="alternate" type="application/rss+xml" href="/feed"><a href="/about">About</a>'
        b'<a href="/world/">World</a><a href="/private/4821">Secret</a><a href="/a/1">Ferry</a>'
    )
    return {
        "/robots.txt": answer(b"User-agent: *\nDisallow: /private/\nSitemap: /map\n" + robots),
        "/": answer(b"", b"Location: /home/", status=302),
        "/home/": answer(front, HTML),
        "/feed": answer(b"<rss><item><link>/a/2</link><pubDate>3 May 2024</pubDate></item></rss>"),
        "/map": answer(b"<urlset><url><loc>/a/3</loc></url></urlset>"),
        "/a/1": answer(STORY, HTML),
        "/a/2": answer(STORY, HTML),
        "/a/3": answer(b"", b"Location: /private/3", status=302),
    }


async def test_check_finds_everything_politely() -> None:
    async with serve(routes(b"Crawl-delay: 0.05")) as server:
        check = await check_site(FAST_SETTINGS, load_one_site(None, server.url))
    assert [(source.url, source.links) for source in check.feeds + check.sitemaps] == [
        (f"{server.url}/feed", 1),
        (f"{server.url}/map", 1),
    ]
    assert check.links == {"article": 4, "hub": 1, "other": 1}
    first, second, barred = sorted(check.articles, key=lambda sample: sample.url)
    assert first.article and first.article.title == "Ferry fares rise"
    assert second.article and second.article.published == "2024-05-03"
    assert barred.problem == "robots: robots.txt says Disallow: /private/"
    assert sorted(server.targets) == sorted([*routes(), "/.well-known/tdmrep.json"])
    assert all(later.time - earlier.time >= 0.045 for earlier, later in pairwise(server.heard))
    assert tomllib.loads(check.toml)["start"] == [f"{server.url}/", f"{server.url}/feed"]


@pytest.mark.parametrize(
    ("path", "listing"),
    [
        ("/sitemap.xml", b"<urlset><url><loc>/a/1</loc></url></urlset>"),
        ("/atom.xml", b'<feed><entry><link href="/a/1"/></entry></feed>'),
    ],
)
async def test_check_tries_the_usual_addresses_as_a_harvest_does(path: str, listing: bytes) -> None:
    pages = {"/": answer(WELCOME, HTML), path: answer(listing), "/a/1": answer(STORY, HTML)}
    async with serve(pages) as server:
        check = await check_site(FAST_SETTINGS, load_one_site(None, server.url))
    assert [(source.url, source.links) for source in check.feeds + check.sitemaps] == [
        (server.url + path, 1)
    ]
    assert [sample.article.title for sample in check.articles] == ["Ferry fares rise"]
    assert not any("No link" in note for note in check.notes)


async def test_check_follows_a_start_page_into_what_the_site_excludes() -> None:
    async with serve(routes()) as server:
        check = await check_site(
            FAST_SETTINGS, replace(load_one_site(None, server.url), exclude=("/home/",))
        )
    assert (check.starts[0].final_url, check.starts[0].problem) == (f"{server.url}/home/", None)


@pytest.mark.parametrize("entries", [0, 50])
async def test_check_reads_only_a_few_of_many_sitemaps(entries: int) -> None:
    index = b"".join(b"<sitemap><loc>/maps/%d.xml</loc></sitemap>" % n for n in range(100))
    pages = {
        "/": answer(WELCOME, HTML),
        "/sitemap.xml": answer(b"<sitemapindex>%s</sitemapindex>" % index),
    }
    for n in range(100):
        urls = b"".join(b"<url><loc>/a/%d</loc></url>" % (100 * n + i) for i in range(entries))
        pages[f"/maps/{n}.xml"] = answer(b"<urlset>%s</urlset>" % urls)
    async with serve(pages) as server:
        check = await check_site(FAST_SETTINGS, load_one_site(None, server.url))
    assert check.requests == len(server.targets) <= MAX_REQUESTS
    if entries:
        assert sum(target.startswith("/maps/") for target in server.targets) == 2
        assert [sample.problem.split(":")[0] for sample in check.articles] == ["not_found"] * 3


async def test_check_leaves_a_host_alone_once_it_is_turned_away() -> None:
    async with serve(
        routes() | {"/a/1": answer(b"", status=429), "/a/2": answer(b"", status=429)}
    ) as server:
        check = await check_site(FAST_SETTINGS, load_one_site(None, server.url))
    assert len({"/a/1", "/a/2"} & set(server.targets)) == 1
    assert all("rate_limited" in sample.problem for sample in check.articles[:2])


async def test_check_of_a_dead_site_names_the_cause(tmp_path: Path) -> None:
    async with serve({}) as server:
        pass
    result = await Crawler(tmp_path).run("sites", "check", server.url, codes=[1])
    assert "did not answer: connect_failed" in result.stderr


async def test_check_stops_at_a_disallow_rule_and_at_a_long_crawl_delay() -> None:
    for robots, words in ((b"Disallow: /", "Disallow: /"), (b"Crawl-delay: 600", "too long")):
        async with serve(routes(robots)) as server:
            check = await check_site(FAST_SETTINGS, load_one_site(None, server.url))
        assert words in str(check.starts[0].problem)
        assert server.targets == ["/robots.txt"]


async def test_check_falls_back_to_http_and_stores_nothing(tmp_path: Path) -> None:
    async with serve(routes()) as server:
        crawler = Crawler(tmp_path, settings={"fetch.timeout": 2})
        result = await crawler.run("sites", "check", f"127.0.0.1:{server.port}")
    assert "Ferry fares rise" in result.stdout
    site_file = tomllib.loads(result.stdout[result.stdout.index("# A site file") :])
    assert site_file["start"][0] == server.url + "/"
    assert not list(tmp_path.iterdir())


async def test_list_hides_secrets_and_names_bad_rows(tmp_path: Path) -> None:
    crawler = Crawler(tmp_path)
    more = 'proxy = "http://me:secret@p.example:1"\ncookies.a = "secret"\nheaders.X-Key = "secret"'
    crawler.site("courier", "https://courier.example/", more=more)
    (tmp_path / "sites" / "list.txt").write_text("gazette.example\nhttp://me:secret@[broken\n")
    result = await crawler.run("sites", "list", "--json")
    sites = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(site["name"], site["start"]) for site in sites] == [
        ("courier", ["https://courier.example/"]),
        ("gazette.example", ["https://gazette.example/"]),
    ]
    assert "list.txt, line 2" in result.stderr
    assert "secret" not in result.stdout + result.stderr
