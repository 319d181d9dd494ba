"""Two outlets over four nights. They answer as a proxy, so that no address holds a port.

The released data was harvested from these pages: add nights, but leave the first two as they are.
"""

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from zlib import crc32

from aiohttp import web

COURIER, HERALD = "http://courier.example", "http://herald.example"
WORDS = (
    "harbour ferry council bridge school market island railway budget library clinic orchard "
    "museum tunnel festival lighthouse factory theatre river village union court airport forest"
)
VERBS = "questioned praised delayed funded inspected replaced defended visited"


def start_of(night: int) -> datetime:
    return datetime(2025, 3, 10, 4, tzinfo=UTC) + timedelta(days=night)


@dataclass(frozen=True)
class Story:
    url: str
    night: int  # on which it is first listed
    text: int  # stories with the same number have the same words
    parts: int = 1

    @property
    def site(self) -> str:
        return "courier" if self.url.startswith(COURIER) else "herald"

    @property
    def published(self) -> datetime:
        return start_of(self.text // 100) - timedelta(hours=3, minutes=self.text % 100)

    @property
    def title(self) -> str:
        return self._sentences(0, 1)[0].removesuffix(".")

    @property
    def addresses(self) -> list[str]:
        return [self.url, *(f"{self.url}?page={n}" for n in range(2, self.parts + 1))]

    def paragraphs(self, part: int) -> list[str]:
        sentences = self._sentences(part, 12)
        return [" ".join(sentences[n : n + 3]) for n in range(0, 12, 3)]

    @property
    def body(self) -> str:
        return "\n\n".join(p for part in range(self.parts) for p in self.paragraphs(part + 1))

    def _sentences(self, part: int, count: int) -> list[str]:
        chance = random.Random(self.text * 10 + part)
        return [
            "The {} {} has {verb} the {} {} and its {} {}.".format(
                *chance.choices(WORDS.split(), k=6), verb=chance.choices(VERBS.split())[0]
            )
            for _ in range(count)
        ]


def _story(origin: str, text: int, parts: int = 1) -> Story:
    return Story(f"{origin}/news/{48000 + text}/local-report", text // 100, text, parts)


def _elsewhere(story: Story, slug: str, night: int) -> Story:
    return replace(story, url=story.url.replace("local-report", slug), night=night)


def _reprint(story: Story, night: int) -> Story:
    return replace(story, url=story.url.replace(COURIER, HERALD), night=night)


PLAIN, ORIGINAL, DOUBLED, ERASED, GONE = (_story(COURIER, text) for text in range(101, 106))
LONG = _story(COURIER, 106, parts=3)
OLD = replace(_story(COURIER, -3000), night=1)
FORBIDDEN = Story(f"{COURIER}/private/48107/local-report", 1, 107)
REPRINT, LATE_REPRINT = _reprint(ORIGINAL, 1), _reprint(PLAIN, 4)
DOUBLES = [_elsewhere(DOUBLED, "other-words", 1), _elsewhere(DOUBLED, "third-wording", 4)]

UNEXTRACTED = _story(COURIER, 201)
HALF_STORED = _story(COURIER, 202, parts=2)
RETRYING, IN_FLIGHT, QUEUED = (_story(HERALD, text) for text in (211, 212, 213))

# What an export is to hold once each.
WANTED = [
    *(PLAIN, ORIGINAL, DOUBLED, LONG, REPRINT, _story(HERALD, 111), _story(HERALD, 112)),
    *(UNEXTRACTED, HALF_STORED, RETRYING, IN_FLIGHT, QUEUED, _story(HERALD, 214)),
    *(_story(COURIER, 301), _story(HERALD, 311)),
    *(LATE_REPRINT, _story(COURIER, 401), _story(HERALD, 411)),
]
LISTED = [*WANTED, *DOUBLES, ERASED, GONE, OLD, FORBIDDEN]


def _page(title: str, main: str, head: str = "") -> str:
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title>{head}'
        '</head><body><nav><a href="/">Home</a> <a href="/local/">Local</a></nav>'
        f"<main>{main}</main><footer>Printed on the coast since 1887 ©</footer></body></html>"
    )


def story_page(story: Story, part: int = 1) -> str:
    published = story.published + timedelta(hours=story in (REPRINT, LATE_REPRINT))
    head = (
        f'<meta property="article:published_time" content="{published.isoformat()}">'
        '<meta property="og:type" content="article"><meta name="author" content="Zoë Marsh">'
        '<meta property="og:site_name" content="Coastal Papers">'
        '<meta property="og:image" content="/quay.jpg">'
        '<meta property="og:description" content="News from the coast.">'
        '<meta property="article:section" content="Local">'
    )
    text = "".join(f"<p>{paragraph}</p>" for paragraph in story.paragraphs(part))
    main = f'<article data-desk="City"><h1>{story.title}</h1>{text}</article>'
    if story.parts > 1:
        links = [f'<a href="{url}">{n}</a>' for n, url in enumerate(story.addresses, 1)]
        links[part - 1] = f"<span>{part}</span>"
        main += f'<div class="pagination">{" ".join(links)}</div>'
    return _page(story.title, main, head)


def _listing(stories: list[Story]) -> str:
    links = "".join(f'<li><a href="{story.url}">{story.title}</a></li>' for story in stories)
    links += '<li><a href="http://shop.example/offers/">Offers</a></li>'
    feed = '<link rel="alternate" type="application/rss+xml" href="/feed.xml">'
    return _page("Coastal Papers", f"<ul>{links}</ul>", feed)


def _feed(stories: list[Story]) -> str:
    items = "".join(
        f"<item><title>{story.title}</title><link>{story.url}</link>"
        f"<pubDate>{format_datetime(story.published)}</pubDate></item>"
        for story in stories
    )
    return f'<rss version="2.0"><channel><title>Coastal Papers</title>{items}</channel></rss>'


def _sitemap(stories: list[Story]) -> str:
    urls = "".join(
        f"<url><loc>{story.url}</loc><lastmod>{story.published.isoformat()}</lastmod></url>"
        for story in stories
    )
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>'


def _documents(origin: str, night: int) -> dict[str, tuple[str, str]]:
    """Each address with its type and text."""
    stories = [story for story in LISTED if story.url.startswith(origin) and story.night <= night]
    first = [story for story in stories if story.night == 1]
    # A later night lists none of the second's stories, so only the pool can still know them.
    latest = [story for story in stories if story.night == night and story != OLD]
    robots = (
        f"User-agent: *\nDisallow: /private/\nCrawl-delay: 0.01\nSitemap: {origin}/sitemap.xml\n"
    )
    return {
        f"{origin}/robots.txt": ("text/plain", robots),
        f"{origin}/sitemap.xml": ("application/xml", _sitemap(first)),
        f"{origin}/feed.xml": ("application/rss+xml", _feed(latest)),
        f"{origin}/": ("text/html", _listing(latest)),
        f"{origin}/local/": ("text/html", _listing([story for story in first if story != OLD])),
    } | {
        address: ("text/html", story_page(story, part))
        for story in stories
        if story != GONE
        for part, address in enumerate(story.addresses, 1)
    }


class Web:
    def __init__(self) -> None:
        self.proxy = ""
        self.night = 1
        self.requests: list[str] = []
        self.failing: set[str] = set()
        self.hanging: set[str] = set()

    async def answer(self, request: web.BaseRequest) -> web.Response:
        url = str(request.url)
        self.requests.append(url)
        if url in self.hanging:
            await asyncio.Event().wait()
        if url in self.failing:
            return web.Response(status=500)
        document = _documents(str(request.url.origin()), self.night).get(url)
        if not document:
            return web.Response(status=404)
        kind, text = document
        headers = {"ETag": f'"{crc32(text.encode())}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return web.Response(status=304, headers=headers)
        return web.Response(text=text, content_type=kind, headers=headers)


@asynccontextmanager
async def serve() -> AsyncIterator[Web]:
    outlets = Web()
    runner = web.ServerRunner(web.Server(outlets.answer, handler_cancellation=True))
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        outlets.proxy = f"http://127.0.0.1:{runner.addresses[0][1]}"
        yield outlets
    finally:
        await runner.cleanup()
