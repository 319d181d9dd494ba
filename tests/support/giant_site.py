"""A site as large as real ones. Its pages are computed from their addresses."""

import re
import time
import zlib
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from random import Random

from newscrawl.demo import listings
from newscrawl.demo.listings import Entry
from newscrawl.demo.outlet import Writer
from newscrawl.demo.server import Reply, Server, Visit, not_found
from newscrawl.demo.website import bullets, conditional, link
from newscrawl.times import DAY
from tests.support import scripted

PAGE_SIZE = 20
FIRST_ID = 700_000


@dataclass(frozen=True, kw_only=True)
class Build:
    tags: int = 5000
    subdomains: int = 50
    sitemaps: int = 500
    archive: int = 10_000  # stories of the ten years before this week
    week: int = 350
    dated_urls: bool = True
    dated_sitemaps: bool = True
    seed: int = 0


class GiantSite:
    """Stories are numbered from the oldest. One in eleven is in the sitemaps alone."""

    def __init__(self, build: Build) -> None:
        self.build = build
        self.port = 0
        now = time.time()
        self.times = [now - (3650 - 3641 * n / build.archive) * DAY for n in range(build.archive)]
        self.times += [now - (6 - 5.9 * n / build.week) * DAY for n in range(build.week)]
        self._per_sitemap = -(-len(self.times) // build.sitemaps)
        towns = dict.fromkeys(Writer("en", n).write("town").lower() for n in range(2000))
        self._desks = list(towns)[: build.subdomains]

    async def serve(self, server: Server) -> None:
        self.port = await server.serve(lambda visit: conditional(visit, self._respond(visit)))

    def origin(self, subdomain: str = "www") -> str:
        return f"http://{subdomain}.giant.localhost:{self.port}"

    def publish(self, count: int) -> range:
        self.times += [time.time() - 60] * count
        return range(len(self.times) - count, len(self.times))

    def url(self, number: int) -> str:
        origin = self.origin(self._desks[number % len(self._desks)])
        if self.build.dated_urls:
            return f"{origin}/{self._date(number):%Y/%m/%d}/{FIRST_ID + number}.html"
        # The hash keeps the address from telling the story's age by its size.
        return f"{origin}/article/{zlib.crc32(b'%d' % number):08x}{number:x}"

    def _date(self, number: int) -> datetime:
        return datetime.fromtimestamp(int(self.times[number]), UTC)

    def _respond(self, visit: Visit) -> Reply:
        subdomain, path, everything = visit.host.split(".")[0], visit.path, range(len(self.times))
        page = int(visit.query.get("page", 1))
        if path == "/robots.txt":
            text = f"User-agent: *\nDisallow: /members/\nSitemap: {self.origin()}/sitemap.xml\n"
            return Reply(text.encode(), content_type="text/plain")
        if path == "/" and subdomain in self._desks:
            desk = everything[self._desks.index(subdomain) :: len(self._desks)]
            return self._listing(path, desk, page)
        if path == "/":
            return self._listing(path, everything[-PAGE_SIZE:], page)
        if path == "/sitemap.xml":
            children = range(self.build.sitemaps)
            return listings.sitemap_index(
                self._entry(f"{self.origin()}/sitemaps/part-{child + 1}.xml", stories[-1])
                for child in children
                if (stories := self._in_sitemap(child))
            )
        if match := re.fullmatch(r"/sitemaps/part-(\d+)\.xml", path):
            stories = self._in_sitemap(int(match[1]) - 1)
            return listings.sitemap(self._entry(self.url(n), n) for n in stories)
        if match := re.fullmatch(r"/topic/[a-z]+-(\d+)/", path):
            return self._listing(path, everything[int(match[1]) :: self.build.tags], page)
        if match := re.fullmatch(r"/[\d/]{11}(\d+)\.html|/article/\w{8}([0-9a-f]+)", path):
            number = int(match[1]) - FIRST_ID if match[1] else int(match[2], 16)
            if number in everything and self.url(number) == visit.url:
                return self._story(number)
        return not_found()

    def _in_sitemap(self, child: int) -> range:
        """The last sitemap takes all that is published later."""
        last = (self.build.archive + self.build.week - 1) // self._per_sitemap
        stories = range(len(self.times))[child * self._per_sitemap :]
        return stories if child == last else stories[: self._per_sitemap if child < last else 0]

    def _entry(self, url: str, number: int) -> Entry:
        return Entry(url, self._date(number) if self.build.dated_sitemaps else None)

    def _listing(self, path: str, stories: range, page: int) -> Reply:
        listed = [number for number in reversed(stories) if number % 11]
        shown = listed[(page - 1) * PAGE_SIZE :][:PAGE_SIZE]
        more = link(f"{path}?page={page + 1}", "Next page") if listed[page * PAGE_SIZE :] else ""
        return scripted.page("The Giant", self._links(shown) + more + self._around(path, 20))

    def _story(self, number: int) -> Reply:
        random = Random(f"{self.build.seed} {number}")
        # A fresh story's links are always followed, so each undated one must cost a request.
        links = min(number, 3 if self.build.dated_urls else 1)
        older = [n for n in random.sample(range(number), links) if n % 11]
        more = f"<aside>{self._links(older)}</aside>{self._around(number, 3)}"
        reply = scripted.story(number, more=more, when=self._date(number))
        return replace(reply, story=self.url(number))

    def _links(self, numbers: list[int]) -> str:
        return bullets(link(self.url(number), scripted.headline(number)) for number in numbers)

    def _around(self, page: int | str, tags: int) -> str:
        """The menu of every subdomain, and some tags."""
        menu = [link(f"{self.origin(desk)}/", desk.title()) for desk in ("www", *self._desks)]
        for tag in Random(f"{self.build.seed} {page}").sample(range(self.build.tags), tags):
            name = self._desks[tag % len(self._desks)]
            menu.append(link(f"{self.origin()}/topic/{name}-{tag}/", name))
        return f"<nav>{bullets(menu)}</nav>"
