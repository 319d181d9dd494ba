import json
import tomllib
from itertools import pairwise
from pathlib import Path

from newscrawl.engine.site_check import check_site
from newscrawl.scope.loading import load_one_site
from newscrawl.settings import FetchSettings, Settings
from tests.support.command import Crawler
from tests.support.wire import Script, answer, serve

HTML = b"Content-Type: text/html"
BRISK = Settings(fetch=FetchSettings(delay=0, timeout=5))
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
        check = await check_site(BRISK, load_one_site(None, server.url))
    assert [(source.url, source.links) for source in check.feeds + check.sitemaps] == [
        (f"{server.url}/feed", 1),
        (f"{server.url}/map", 1),
    ]
    assert check.links == {"article": 4, "hub": 1, "other": 1}
    first, second, barred = check.articles
    assert first.article and first.article.title == "Ferry fares rise"
    assert second.article and second.article.published == "2024-05-03"
    assert barred.problem == "robots: barred by Disallow: /private/"
    assert server.targets == ["/robots.txt", "/", "/home/", "/feed", "/map", "/a/1", "/a/2", "/a/3"]
    assert all(later.time - earlier.time >= 0.045 for earlier, later in pairwise(server.heard))
    assert tomllib.loads(check.toml)["start"] == [f"{server.url}/", f"{server.url}/feed"]


async def test_check_stops_at_a_bar_and_at_a_pace_that_nobody_would_wait_for() -> None:
    for robots, words in ((b"Disallow: /", "Disallow: /"), (b"Crawl-delay: 600", "too long")):
        async with serve(routes(robots)) as server:
            check = await check_site(BRISK, load_one_site(None, server.url))
        assert words in str(check.starts[0].problem)
        assert server.targets == ["/robots.txt"]


async def test_check_falls_back_to_http_and_stores_nothing(tmp_path: Path) -> None:
    async with serve(routes()) as server:
        crawler = Crawler(tmp_path, settings={"fetch.timeout": 2})
        result = await crawler.run("sites", "check", f"127.0.0.1:{server.port}")
    assert "Ferry fares rise" in result.stdout
    assert f'start = ["{server.url}/"' in result.stdout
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
