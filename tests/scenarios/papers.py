"""Small sites with one quirk each, harvested together night after night.

A quirk is a function that lays its paper out anew before each night.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from newscrawl.demo import listings
from newscrawl.demo.server import Reply, Responder, Server
from tests.support.command import Crawler
from tests.support.scripted import ScriptedSite, headline, hub, scripted_site, story

NOW = datetime.now(UTC).replace(second=0, microsecond=0)
LONG_AGO = NOW - timedelta(days=270)
FEED_TAG = '<link rel="alternate" type="application/rss+xml" href="{}">'
PER_NIGHT = 4


@dataclass
class Piece:
    number: int
    path: str
    when: datetime
    key: str

    @property
    def title(self) -> str:
        return headline(self.key)

    def page(self, **more) -> Reply:
        return story(self.key, when=self.when, **more)


@dataclass
class Night:
    summary: dict
    rows: list[dict]
    owed: list[str]
    requests: list[str]

    @property
    def titles(self) -> list[str]:
        return sorted(row["title"] for row in self.rows)


@dataclass
class Paper:
    name: str
    site: ScriptedSite
    other: ScriptedSite  # on another domain
    night: int = 0
    owed: list[str] = field(default_factory=list)  # the titles that it has published
    nights: list[Night] = field(default_factory=list)

    def __setitem__(self, path: str, reply: Reply | Responder) -> None:
        self.site.pages[path] = reply

    def url(self, path: str) -> str:
        return self.site.origin + path

    def asked(self, path: str) -> int:
        return self.site.targets.count(path)

    def stories(self, path: str = "/news/{n}.html", first: int = 60146000) -> list[Piece]:
        """Publish all stories up to tonight's, and return them newest first."""
        numbers = range(first, first + PER_NIGHT * self.night)
        when = NOW - timedelta(days=2)
        return [self.publish(n, path, when + timedelta(hours=n - first)) for n in numbers][::-1]

    def archive(self, count: int, path: str = "/news/{n}.html") -> list[Piece]:
        ages = ((50146000 - n, LONG_AGO - timedelta(days=n)) for n in range(count))
        return [self.publish(n, path, when, owed=False) for n, when in ages]

    def publish(self, number: int, path: str, when: datetime, *, owed: bool = True) -> Piece:
        piece = Piece(number, path.format(n=number, when=when), when, f"{self.name} {number}")
        self[piece.path] = piece.page()
        self.owed += [piece.title] * owed
        return piece

    def front(self, pieces: Iterable[Piece] = (), *, feed: str = "", more: str = "") -> None:
        self["/"] = listing(pieces, head=FEED_TAG.format(feed) if feed else "", more=more)

    def entries(self, pieces: Iterable[Piece], date: datetime | None = None) -> list:
        return [listings.Entry(self.url(p.path), date or p.when, p.title) for p in pieces]

    def feed(self, pieces: Iterable[Piece], date: datetime | None = None) -> Reply:
        return listings.feed("rss", self.name, self.url("/"), self.entries(pieces, date))

    def sitemap(self, pieces: Iterable[Piece], date: datetime | None = None) -> Reply:
        return listings.sitemap(self.entries(pieces, date))


def listing(pieces: Iterable[Piece], **more) -> Reply:
    return hub((piece.path for piece in pieces), **more)


Quirk = Callable[[Paper], None]
QUIRKS: list[Quirk] = []


def quirk(function: Quirk) -> Quirk:
    QUIRKS.append(function)
    return function


def canonical(url: str) -> str:
    return f'<link rel="canonical" href="{url}">'


async def harvest_papers(folder: Path, quirks: Iterable[Quirk], nights: int) -> dict[str, Paper]:
    crawler = Crawler(folder, settings={"fetch.allow_private": True, "fetch.block_pause": 0.2})
    async with Server() as server:
        papers = {}
        for quirk in quirks:
            sites = await scripted_site(server), await scripted_site(server)
            papers[quirk] = paper = Paper(quirk.__name__, *sites)
            crawler.site(paper.name, paper.url("/"))
        for night in range(1, nights + 1):
            for quirk, paper in papers.items():
                paper.night, paper.owed, paper.site.pages, paper.other.pages = night, [], {}, {}
                quirk(paper)
            before = Counter({paper.name: len(paper.site.visits) for paper in papers.values()})
            summary = (await crawler.harvest("--json", codes=(0, 3))).json()
            summaries, rows = {s["name"]: s for s in summary["sites"]}, await crawler.articles()
            for paper in papers.values():
                own = [row for row in rows if row["site"] == paper.name]
                requests = paper.site.targets[before[paper.name] :]
                paper.nights.append(Night(summaries[paper.name], own, sorted(paper.owed), requests))
    return {paper.name: paper for paper in papers.values()}
