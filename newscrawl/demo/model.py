"""What an outlet is like, and what it has published."""

from dataclasses import dataclass
from datetime import datetime
from random import Random
from typing import Literal, get_args

SECTIONS = ("local", "business", "culture")

SHAPES = (
    "/{when:%Y/%m/%d}/{slug}/",
    "/{section}/{number}.html",
    "/a/{when:%Y%m%d}/{number}_0.shtml",
    "/show.html?id={number}",
    "/{section}/{slug}",
    "/articles/{token}",
    "/?p={number}",
    "/{section}/{slug}-{number}.html",
    "/{section}/{when:%Y-%m/%d}/c_{number}.htm",
    "/story/{number}/{slug}",
    "/{slug}/",
    "/news/{number}",
    "/index.php?option=com_content&view=article&id={number}",
)
PAGERS = ("/{section}/page/{page}/", "/{section}/?page={page}", "/{section}/index_{page}.html")
TRACKING = (
    "utm_source=home&utm_medium=web&utm_campaign={value}",
    "spm=a2c4.{value}.0.0",
    "fbclid=IwAR{value}",
    "_zbs_baidu_news",
    "gclid={value}#comments",
)
# Language, the encoding of the bytes, and the charset that the site claims.
SCRIPTS = (
    ("en", "utf-8", "utf-8"),
    ("zh", "gbk", "gb2312"),
    ("de", "cp1252", "iso-8859-1"),
    ("ja", "cp932", "Shift_JIS"),
    ("ru", "cp1251", "windows-1251"),
    ("fr", "utf-8", "iso-8859-1"),
    ("en", "utf-8", ""),
    ("zh", "utf-8", "utf-8"),
    ("ru", "cp1251", "utf-8"),
)

Layout = Literal["semantic", "portal", "table", "blog"]
Dates = Literal["json-ld", "meta", "time", "dateline", "none"]
Feed = Literal["rss", "atom", "rdf", "json"]
Sitemap = Literal["plain", "index", "gzip", "news"]
Canonical = Literal["self", "none", "front"]
# "section" stories are listed on the site's pages; the others can be found in that one way alone.
Route = Literal["section", "feed", "sitemap", "link"]


@dataclass(frozen=True, kw_only=True)
class Style:
    language: str = "en"
    encoding: str = "utf-8"
    declared: str = "utf-8"
    layout: Layout = "semantic"
    dates: Dates = "json-ld"
    shape: str = SHAPES[0]
    pager: str = PAGERS[0]
    tracking: str = TRACKING[0]
    feed: Feed | None = "rss"
    sitemap: Sitemap | None = None
    canonical: Canonical = "self"
    feed_redirects: bool = False  # the feed's links pass through a click counter
    multi_page: bool = False
    etags: bool = True


def style_of(index: int, seed: int = 0) -> Style:
    """The style of a web's nth outlet. Neighbours differ in nearly everything."""
    random = Random(f"style {seed} {index}")
    code, encoding, declared = SCRIPTS[index % len(SCRIPTS)]
    return Style(
        language=code,
        encoding=encoding,
        declared=declared,
        layout=get_args(Layout)[index % 4],
        dates=("json-ld", "dateline", "meta", "time", "dateline")[index % 5],
        shape=SHAPES[(index + seed) % len(SHAPES)],
        pager=random.choice(PAGERS),
        tracking=random.choice(TRACKING),
        feed=(*get_args(Feed), None)[(index + index // 5) % 5],
        sitemap=(None, *get_args(Sitemap), None)[index % 6],
        canonical=random.choice(("self", "self", "none", "front")),
        feed_redirects=index % 4 == 2,
        multi_page=index % 3 == 1,
        etags=index % 7 != 3,
    )


@dataclass(frozen=True, kw_only=True)
class Story:
    """A published story: the right answer for its article."""

    url: str
    site: str
    title: str
    published: datetime
    source: str
    authors: tuple[str, ...]
    paragraphs: tuple[str, ...]
    number: int = 0
    section: str = SECTIONS[0]
    route: Route = "section"
    parts: int = 1
    related: tuple["Story", ...] = ()
    reprint_of: str | None = None

    @property
    def body(self) -> str:
        return "\n\n".join(self.paragraphs)

    @property
    def target(self) -> str:
        return "/" + self.url.split("/", 3)[3]

    def part_target(self, part: int) -> str:
        if part == 1:
            return self.target
        if self.target.endswith(".html"):
            return f"{self.target.removesuffix('.html')}_{part}.html"
        return f"{self.target}{'&' if '?' in self.target else '?'}page={part}"

    def part_paragraphs(self, part: int) -> tuple[str, ...]:
        count = len(self.paragraphs)
        return self.paragraphs[count * (part - 1) // self.parts : count * part // self.parts]
