"""Builds the benchmark's sites from real pages."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import NamedTuple

from isal import igzip

import newscrawl
from scripts.bench.layout import Layout, Source, Story

SECTIONS = ("world", "business", "sport")
# The layouts' real links are barred, so that all crawlers fetch the same pages.
ROBOTS = b"User-agent: *\nAllow: /$\nAllow: /stories/\nAllow: /sections/\nDisallow: /\n"
ANY_STORY = "*"  # the path of a page that stands for every other
URL_STYLES = (
    "/stories/{today:%Y/%m/%d}/{slug}/",
    "/stories/{section}/{slug}-{id}",
    "/stories/{slug}/",
    "/stories/{today:%Y/%m}/{slug}.html",
    "/stories/{section}/{id}.html",
    "/stories/article.php?id={id}",
)
FEWEST_LINKS, FEWEST_PARAGRAPHS = 10, 3  # of a page that can be a layout
FEWEST_SENTENCES = 300  # of a language that has stories of its own
LONGEST_HEADLINE, SHORTEST_BODY = 90, 500

_VOCABULARY = (
    "council", "harbour", "ferry", "budget", "school", "river", "storm", "market", "strike",
    "court", "energy", "railway", "farmers", "museum", "election", "hospital", "bridge",
    "festival", "housing", "water", "rises", "falls", "opens", "delays", "wins", "plans",
)  # fmt: skip


class Site(NamedTuple):
    pages: dict[str, bytes]  # gzipped, by path
    encoding: str = "utf-8"


class Corpus:
    """Saved pages at any depth. They give the layouts, and the sentences of the stories."""

    def __init__(self, folder: Path) -> None:
        sources = [Source(read_page(file)) for file in page_files(folder)]
        self._sources = sorted(filter(_can_be_layout, sources), key=lambda source: source.size)
        self._sentences: dict[object, list[str]] = defaultdict(list)
        for source in self._sources:
            self._sentences[source.language] += source.sentences
        self._commonest = max(self._sentences.values(), key=len, default=[])

    def __bool__(self) -> bool:
        return bool(self._commonest)

    def sites(self, origins: Sequence[str], stories: int, elsewhere: int) -> list[Site]:
        """The layouts are spread evenly from the smallest page to the largest."""
        sites = []
        for number, origin in enumerate(origins):
            first = int((number + 0.5) * len(self._sources) / len(origins))
            sources = self._sources[first:] + self._sources[:first][::-1]
            tried = (self._site(source, number, origin, stories, elsewhere) for source in sources)
            if not (site := next(filter(None, tried), None)):
                raise SystemExit("no page of the corpus is a story")
            sites.append(site)
        return sites

    def _site(
        self, source: Source, number: int, origin: str, count: int, elsewhere: int
    ) -> Site | None:
        """None where the saved page is no story, but a listing or an "about us"."""
        random = Random(number)
        sentences = self._sentences[source.language]
        if len(sentences) < FEWEST_SENTENCES:
            sentences = self._commonest
        style = URL_STYLES[number % len(URL_STYLES)]
        stories = [_story(style, 4_100_000 + 7 * n, sentences, random) for n in range(count)]
        layout = Layout(source, origin, elsewhere)
        pages = {story.path: layout.fill(story, stories, sentences, random) for story in stories}
        for path, _ in stories[:2]:
            article = newscrawl.extract(pages[path].decode(source.encoding), origin + path)
            if not article.is_article or len(article.body.encode()) < SHORTEST_BODY:
                return None
        for path, hub in _hubs(stories).items():
            pages[path] = hub.encode(source.encoding, errors="xmlcharrefreplace")
        pages["/robots.txt"] = ROBOTS
        return Site(
            {path: igzip.compress(page, 2) for path, page in pages.items()}, source.encoding
        )


def page_files(folder: Path) -> list[Path]:
    return sorted([*folder.rglob("*.html.gz"), *folder.rglob("*.html")])


def read_page(file: Path) -> bytes:
    return igzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()


def is_story(path: str) -> bool:
    return path.startswith("/stories/")


def _can_be_layout(source: Source) -> bool:
    return source.html.count("<a ") >= FEWEST_LINKS and len(source.prose) >= FEWEST_PARAGRAPHS


def _story(style: str, number: int, sentences: Sequence[str], random: Random) -> Story:
    slug, section = "-".join(random.sample(_VOCABULARY, 6)), random.choice(SECTIONS)
    path = style.format(today=datetime.now(UTC), slug=slug, section=section, id=number)
    headline = " ".join(random.choices(sentences, k=2))[:LONGEST_HEADLINE]
    return Story(path, " ".join(headline.split()))


def _hubs(stories: Sequence[Story]) -> dict[str, str]:
    """A front page and sections, which list the stories between them."""
    paths = ["/", *(f"/sections/{name}/" for name in SECTIONS)]
    menu = "".join(f'<a href="{hub}">{hub.split("/")[-2].title() or "Home"}</a>' for hub in paths)
    hubs = {}
    for number, path in enumerate(paths):
        listed = stories[number :: len(paths)]
        teasers = "".join(f'<li><a href="{path}">{headline}</a></li>' for path, headline in listed)
        hubs[path] = f"<html><title>News</title><nav>{menu}</nav><ul>{teasers}</ul></html>"
    return hubs


def sitemaps_only(origin: str, urls: int, per_sitemap: int = 50_000) -> Site:
    """An archive that is known from its sitemaps alone."""
    today = f"{datetime.now(UTC):%Y-%m-%d}"
    pages = {
        "/": b"<html><title>Archive</title></html>",
        ANY_STORY: b"<html><title>A story</title></html>",
        "/robots.txt": f"Sitemap: {origin}/sitemap.xml\n".encode(),
    }
    index = ""
    for first in range(0, urls, per_sitemap):
        random = Random(first)
        slugs = ["-".join(random.sample(_VOCABULARY, 6)) for _ in range(1000)]
        entries = "".join(
            f"<url><loc>{origin}/stories/{day.replace('-', '/')}/"
            f"{random.choice(slugs)}-{n}.html</loc>"
            f"<lastmod>{day}T{n % 24:02}:{n % 60:02}:{n % 59:02}+00:00</lastmod></url>\n"
            for n in range(first, min(first + per_sitemap, urls))
            for day in [f"{2010 + n // 9000 % 15}-{n // 700 % 12 + 1:02}-{n // 25 % 28 + 1:02}"]
        )
        pages[f"/sitemap-{first}.xml"] = f"<urlset>{entries}</urlset>".encode()
        index += (
            f"<sitemap><loc>{origin}/sitemap-{first}.xml</loc><lastmod>{today}</lastmod></sitemap>"
        )
    pages["/sitemap.xml"] = f"<sitemapindex>{index}</sitemapindex>".encode()
    return Site({path: igzip.compress(page, 1) for path, page in pages.items()})
