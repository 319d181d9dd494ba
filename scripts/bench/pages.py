"""Builds the benchmark's sites from real pages. Every link leads to the host that serves it."""

import gzip
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

from isal import igzip

SECTIONS = ("world", "business", "sport", "culture", "science")
ROBOTS = b"User-agent: *\nAllow: /$\nAllow: /news/\nAllow: /section/\nDisallow: /\n"
ANY_STORY = "*"  # the path of a page that stands for every other
SHORTEST_HEADLINE = 30  # bytes of anchor text, from which a link is taken for a teaser

_LEAVES_THE_HOST = re.compile(rb"<(?:base\s|meta\s[^<>]*?http-equiv=.?refresh)[^<>]*>", re.I)
_HREF = re.compile(
    rb"""(<(a|area|link)\s(?:[^<>]*?\s)?href\s*=\s*)("[^"]*"|'[^']*'|[^\s>]+)"""
    rb"(?=([^<>]*>)(.{0,1500}?</a>)?)",
    re.I | re.S,
)
_TAG = re.compile(rb"<[^<>]*>")
_PROSE = re.compile(rb"(?<=>)[^<>{}=]{120,}(?=<)")
_WORD = re.compile(r"[a-z]{3,9}")
_VOCABULARY = _WORD.findall(
    "council harbour ferry budget school river storm market strike court energy railway farmers "
    "museum election hospital bridge festival housing water rises falls opens delays wins plans"
)

Site = dict[str, bytes]  # gzipped pages by path


def read_corpus(folder: Path) -> list[bytes]:
    """Saved pages at any depth, in an order that is random but always the same."""
    files = sorted([*folder.rglob("*.html.gz"), *folder.rglob("*.html")])
    Random(0).shuffle(files)
    read = (gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in files)
    return [_LEAVES_THE_HOST.sub(b"", page) for page in read if b"<a " in page]


def is_story(path: str) -> bool:
    return path.startswith("/news/")


def one_layout(corpus: Sequence[bytes], number: int, stories: int) -> Site:
    """As real sites are: every story has the same menus, and its own prose and teasers.

    The menus keep their real paths, which robots.txt bars so that all crawlers fetch the same.
    """
    random = Random(number)
    paths = _story_paths(random, stories)
    layout = _Layout(corpus[number % len(corpus)])
    pages = {path: layout.fill(path, paths, _real_path, random) for path in paths}
    return _site({path: _reworded(page, random) for path, page in pages.items()})


def all_different(corpus: Sequence[bytes], number: int, stories: int) -> Site:
    """The worst case for caches and dictionaries: each story is another publisher's page."""
    random = Random(number)
    paths = _story_paths(random, stories)

    def menu(href: bytes) -> str:
        return (
            f"/section/{random.choice(SECTIONS)}/"
            if random.random() < 0.3
            else random.choice(paths)
        )

    layouts = (_Layout(corpus[(number * stories + n) % len(corpus)]) for n in range(stories))
    return _site({path: next(layouts).fill(path, paths, menu, random) for path in paths})


class _Layout:
    """A real page, cut at its links."""

    def __init__(self, page: bytes) -> None:
        self._links: list[tuple[bytes, str, bytes]] = []  # the markup before, role, real address
        position = 0
        for link in _HREF.finditer(page):
            href = link[3].strip(b"\"'")
            if href.startswith((b"#", b"mailto:", b"javascript:")):
                continue
            if link[2].lower() == b"link":
                role = "canonical" if b"canonical" in link[1] + link[4] else "asset"
            else:
                words = b" ".join(_TAG.sub(b"", link[5] or b"").split())
                role = "teaser" if len(words) >= SHORTEST_HEADLINE else "menu"
            self._links.append((page[position : link.end(1)], role, href))
            position = link.end()
        self._rest = page[position:]

    def fill(
        self, path: str, stories: Sequence[str], menu: Callable[[bytes], str], random: Random
    ) -> bytes:
        pieces = []
        for before, role, href in self._links:
            match role:
                case "canonical":
                    target = path
                case "teaser":
                    target = random.choice(stories)
                case "menu":
                    target = menu(href)
                case _:
                    target = "/static/site.css"
            pieces += [before, f'"{target}"'.encode("latin-1")]
        return b"".join([*pieces, self._rest])


def _story_paths(random: Random, stories: int) -> list[str]:
    today = f"{datetime.now(UTC):%Y/%m/%d}"
    slugs = ("-".join(random.sample(_VOCABULARY, 6)) for _ in range(stories))
    return [f"/news/{today}/{slug}-{100_000 + n}.html" for n, slug in enumerate(slugs)]


def _real_path(href: bytes) -> str:
    try:
        address = urlsplit(href.decode("latin-1").replace('"', "").replace("\\", ""))
    except ValueError:
        return "/"
    path = f"/{address.path.lstrip('/. ')}?{address.query}".rstrip("?")
    return re.sub(r"^/(news|section)/", r"/\1s/", path)


def _reworded(page: bytes, random: Random) -> bytes:
    def shuffled(prose: re.Match[bytes]) -> bytes:
        words = prose[0].split(b" ")
        return b" ".join(random.sample(words, len(words)))

    return _PROSE.sub(shuffled, page)


def _site(stories: dict[str, bytes]) -> Site:
    """Add a front page and sections, which list the stories between them."""
    hubs = ["/", *(f"/section/{name}/" for name in SECTIONS)]
    menu = "".join(f'<a href="{hub}">{hub.split("/")[-2].title() or "Home"}</a>' for hub in hubs)
    pages = {"/robots.txt": ROBOTS, **stories}
    for number, hub in enumerate(hubs):
        teasers = "".join(
            f'<li><a href="{path}">{" ".join(_WORD.findall(path)[1:-1])}</a></li>'
            for path in list(stories)[number :: len(hubs)]
        )
        pages[hub] = f"<html><title>News</title><nav>{menu}</nav><ul>{teasers}</ul></html>".encode()
    return {path: igzip.compress(page, 2) for path, page in pages.items()}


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
            f"<url><loc>{origin}/news/{day.replace('-', '/')}/{random.choice(slugs)}-{n}.html</loc>"
            f"<lastmod>{day}T{n % 24:02}:{n % 60:02}:{n % 59:02}+00:00</lastmod></url>\n"
            for n in range(first, min(first + per_sitemap, urls))
            for day in [f"{2010 + n // 9000 % 15}-{n // 700 % 12 + 1:02}-{n // 25 % 28 + 1:02}"]
        )
        pages[f"/sitemap-{first}.xml"] = f"<urlset>{entries}</urlset>".encode()
        index += (
            f"<sitemap><loc>{origin}/sitemap-{first}.xml</loc><lastmod>{today}</lastmod></sitemap>"
        )
    pages["/sitemap.xml"] = f"<sitemapindex>{index}</sitemapindex>".encode()
    return {path: igzip.compress(page, 1) for path, page in pages.items()}
