"""The Scrapy spider that newscrawl is compared with: python spider.py SITES [--extract] EACH

It obeys robots.txt, follows each link once, and commits zstd-compressed pages to SQLite in
groups. It is tuned as Scrapy's guide to broad crawls advises, and is told which links matter.
It takes the first EACH stories that it finds on every host.
"""

import json
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.http import TextResponse
from scrapy.linkextractors import LinkExtractor

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PAGES_PER_COMMIT = 100
SETTINGS = {
    "CONCURRENT_REQUESTS": 100,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
    "DOWNLOAD_DELAY": 0,
    "ROBOTSTXT_OBEY": True,
    "COOKIES_ENABLED": False,
    "REFERER_ENABLED": False,
    "METAREFRESH_ENABLED": False,
    "HTTPPROXY_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "LOG_LEVEL": "WARNING",
}


class News(scrapy.Spider):
    name = "news"

    def __init__(
        self, origins: list[str], each: int, database: sqlite3.Connection, extract: bool
    ) -> None:
        super().__init__()
        self.start_urls = [f"{origin}/" for origin in origins]
        self._links = LinkExtractor(allow=r"^http://127\.[\d.:]+/(?:stories|sections)/")
        self._seen: set[str] = set()  # far cheaper than building a request for the filter to drop
        self._each = each
        self._found: Counter[str] = Counter()  # stories by host
        self._database = database
        self._extract = extract
        self._stored = 0

    def parse(self, response: TextResponse) -> Iterator[scrapy.Request]:
        if "/stories/" in response.url:
            self._store(response)
        for link in self._links.extract_links(response):
            if (url := link.url.partition("#")[0]) not in self._seen:
                self._seen.add(url)
                if self._is_wanted(url):
                    yield scrapy.Request(url, dont_filter=True)

    def _is_wanted(self, url: str) -> bool:
        host, is_story, _ = url.partition("/stories/")
        self._found[host] += bool(is_story)
        return self._found[host] <= self._each

    def _store(self, response: TextResponse) -> None:
        article = None
        if self._extract:
            import trafilatura

            article = trafilatura.extract(
                response.text, response.url, output_format="json", with_metadata=True
            )
        row = (response.url, zstd.compress(response.body), article)
        self._database.execute("INSERT INTO pages VALUES (?, ?, ?)", row)
        self._stored += 1
        if self._stored % PAGES_PER_COMMIT == 0:
            self._database.commit()


def main() -> None:
    database = sqlite3.connect("pages.sqlite")
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("CREATE TABLE pages (url TEXT PRIMARY KEY, html BLOB, article TEXT)")
    process = CrawlerProcess(SETTINGS)
    origins, each = Path(sys.argv[1]).read_text().split(), int(sys.argv[-1])
    process.crawl(News, origins, each, database, "--extract" in sys.argv)
    process.start()
    database.commit()
    print(json.dumps({"stored": database.execute("SELECT count(*) FROM pages").fetchone()[0]}))


if __name__ == "__main__":
    main()
