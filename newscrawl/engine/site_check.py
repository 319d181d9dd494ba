"""A dry run of one site: what a harvest would find there. Nothing is stored."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.engine.visitor import Visit, Visitor
from newscrawl.extraction.article import extract_story
from newscrawl.extraction.glance import glance
from newscrawl.fetch.downloaders import check_downloaders
from newscrawl.records import Article, Kind, Link, Page
from newscrawl.scope.shapes import shape_of
from newscrawl.scope.site import Site
from newscrawl.scope.site_text import site_as_toml
from newscrawl.scope.urls import clean_url, domain_of, host_of
from newscrawl.settings import Settings
from newscrawl.times import iso

MAX_STARTS = 5
MAX_LISTINGS = 3  # of each kind
MAX_HUBS = 2
MAX_ARTICLES = 3
MAX_EXAMPLES = 3

_WITHOUT_OFFSET = re.compile(r"T[\d:]+$")


class RobotsFinding(Struct):
    url: str
    state: str
    crawl_delay: float | None
    sitemaps: list[str]


class Source(Struct):
    """A start page, feed or sitemap. `links` is None where it was not read."""

    url: str
    final_url: str | None = None
    links: int | None = None
    problem: str | None = None


class Sample(Struct):
    url: str
    article: Article | None = None
    problem: str | None = None
    template_misses: list[str] = []


class SiteCheck(Struct):
    site: str
    reachable: bool = False
    requests: int = 0
    robots: list[RobotsFinding] = []
    starts: list[Source] = []
    feeds: list[Source] = []
    sitemaps: list[Source] = []
    links: dict[str, int] = {}  # by class
    examples: dict[str, list[str]] = {}
    dropped: dict[str, int] = {}  # by rule
    articles: list[Sample] = []
    notes: list[str] = []
    toml: str = ""


async def check_site(settings: Settings, site: Site) -> SiteCheck:
    check_downloaders(settings, [site])
    visitor = Visitor(settings, site)
    try:
        return await _Survey(visitor).run()
    finally:
        await visitor.close()


class _Survey:
    def __init__(self, visitor: Visitor) -> None:
        self._visitor = visitor
        self._check = SiteCheck(visitor.site.name)
        self._links: dict[str, Link] = {}
        self._visited: set[str] = set()
        self._dropped: Counter[str] = Counter()
        self._needs_browser = False

    async def run(self) -> SiteCheck:
        site, check = self._visitor.site, self._check
        for url in site.start[:MAX_STARTS]:
            await self._read_start(url)
        check.starts += map(Source, site.start[MAX_STARTS:])
        for kind, sources in ((Kind.FEED, check.feeds), (Kind.SITEMAP, check.sitemaps)):
            await self._read_listings(kind, sources)
        for hub in self._waiting(Kind.HUB)[:MAX_HUBS]:
            if not self._waiting(Kind.ARTICLE):
                self._take_links(await self._visit(hub.url, Kind.HUB))
        for link in self._unlike_articles()[:MAX_ARTICLES]:
            check.articles.append(await self._sample(link))
        self._sum_up()
        return check

    async def _visit(self, url: str, kind: Kind, *, is_start: bool = False) -> Visit:
        visit = await self._visitor.visit(url, kind, is_start=is_start)
        self._visited |= {url, visit.url}
        if visit.source and glance(visit.source, visit.url, time.time()).script_shell:
            self._needs_browser = True
        return visit

    async def _read_start(self, url: str) -> None:
        visitor = self._visitor
        if url in visitor.site.bare and (await visitor.rules_for(url)).robots is None:
            plain = clean_url(url.replace("https:", "http:", 1)) or url
            if (await visitor.rules_for(plain)).robots is not None:
                del visitor.rules[(await visitor.rules_for(url)).url]
                url = plain
        visit = await self._visit(url, Kind.HUB, is_start=True)
        if visit.listing and visit.listing.kind is Kind.FEED:
            self._widen_to_items(visit.listing.links)
        source = self._source(url, visit)
        self._check.starts.append(source)
        if visit.listing:
            is_feed = visit.listing.kind is Kind.FEED
            (self._check.feeds if is_feed else self._check.sitemaps).append(source)
        if visitor.scope.covers(host_of(visit.url)):
            address, robots, _ = await visitor.rules_for(visit.url)
            named = [clean_url(line, address) for line in robots.sitemaps] if robots else []
            self._admit([Link(sitemap, Kind.SITEMAP) for sitemap in named if sitemap])

    def _widen_to_items(self, items: list[Link]) -> None:
        domains = Counter(domain_of(host_of(item.url)) for item in items)
        for domain, count in domains.most_common(1):
            if count * 2 > len(items) and not self._visitor.scope.covers(domain):
                self._visitor.widen(domain)

    async def _read_listings(self, kind: Kind, sources: list[Source]) -> None:
        for _ in range(MAX_LISTINGS):
            if waiting := self._waiting(kind):
                newest = max(waiting, key=lambda link: link.date or 0)
                sources.append(self._source(newest.url, await self._visit(newest.url, kind)))
        sources += [Source(link.url) for link in self._waiting(kind)]

    def _source(self, url: str, visit: Visit) -> Source:
        final_url = visit.url if visit.url != url else None
        return Source(url, final_url, self._take_links(visit), visit.problem)

    def _take_links(self, visit: Visit) -> int | None:
        found = visit.listing or visit.found
        if found is None:
            return None
        self._dropped.update({reason.value: count for reason, count in found.dropped.items()})
        self._admit(found.links)
        return len(found.links)

    def _admit(self, links: list[Link]) -> None:
        for link in links:
            if refusal := self._visitor.scope.refusal(link.url, link.kind):
                self._dropped[refusal.value] += 1
            elif link.url not in self._links or link.published:
                self._links[link.url] = link

    def _waiting(self, kind: Kind) -> list[Link]:
        links = self._links.values()
        return [link for link in links if link.kind is kind and link.url not in self._visited]

    def _unlike_articles(self) -> list[Link]:
        """One of each shape first, the commonest shapes foremost, and none that is barred."""
        shapes: dict[str, list[Link]] = {}
        for link in self._waiting(Kind.ARTICLE):
            if self._visitor.may_visit(link.url):
                shapes.setdefault(shape_of(link.url), []).append(link)
        groups = sorted(shapes.values(), key=len, reverse=True)
        return [link for row in zip_longest(*groups) for link in row if link]

    async def _sample(self, link: Link) -> Sample:
        visit = await self._visit(link.url, Kind.ARTICLE)
        if visit.problem or not visit.response or visit.listing:
            return Sample(link.url, problem=visit.problem or "a feed or a sitemap, not a page")
        site = self._visitor.site
        page = Page(
            url=link.url,
            final_url=visit.url,
            site=site.name,
            status=visit.response.status,
            headers=visit.response.headers,
            fetched=iso(time.time()),
            content=visit.response.content,
            story_url=visit.url,
            published_hint=link.published,
        )
        reading = extract_story([page], site)
        return Sample(visit.url, reading.article, None, reading.template_misses)

    def _sum_up(self) -> None:
        check, visitor = self._check, self._visitor
        check.reachable, check.requests = visitor.answers > 0, visitor.requests
        check.robots = [
            RobotsFinding(url, state, robots.delay, robots.sitemaps)
            if robots
            else RobotsFinding(url, state, None, [])
            for url, robots, state in visitor.rules.values()
        ]
        for kind in (Kind.ARTICLE, Kind.HUB, Kind.OTHER):
            urls = [link.url for link in self._links.values() if link.kind is kind]
            check.links[kind.name.lower()] = len(urls)
            check.examples[kind.name.lower()] = urls[:MAX_EXAMPLES]
        self._dropped["robots"] = sum(not visitor.may_visit(url) for url in self._links)
        check.dropped = dict(+self._dropped)
        check.notes = list(self._notes())
        check.toml = site_as_toml(self._suggested_site())

    def _suggested_site(self) -> Site:
        site, check = self._visitor.site, self._check
        urls = [source.url for source in check.starts]
        urls += [feed.url for feed in check.feeds if feed.links]
        site = replace(site, start=tuple(dict.fromkeys(urls)))
        if self._visitor.widened:
            site = replace(site, domains=tuple(sorted(self._visitor.scope.domains)))
        if self._needs_browser and site.downloader == "http":
            site = replace(site, downloader="browser")
        return site

    def _notes(self) -> Iterator[str]:
        check, site = self._check, self._visitor.site
        if self._visitor.widened:
            yield f"The start URLs lead to {', '.join(self._visitor.widened)}."
        if self._needs_browser and site.downloader == "http":
            yield 'Pages are empty until JavaScript runs: set downloader = "browser".'
        elif not check.links["article"] and any(start.links is not None for start in check.starts):
            yield "No link looks like an article: start from a section or a feed."
        times = [sample.article.published or "" for sample in check.articles if sample.article]
        if not site.timezone and any(map(_WITHOUT_OFFSET.search, times)):
            yield "Times come without an offset: set timezone."
        if times and not any(times):
            yield "No publication time was found: add a [[template]] with a rule for published."
