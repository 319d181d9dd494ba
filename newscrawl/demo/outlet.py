"""A simulated news outlet: its style, and the stories that it publishes.

The text is made up from the small grammars in languages.toml.
"""

import re
import tomllib
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from importlib.resources import files
from random import Random
from typing import Literal, NamedTuple, get_args
from zoneinfo import ZoneInfo

_SLOT = re.compile(r"\{(\w+)\}")

SECTIONS = ("local", "business", "culture")
URL_PATTERNS = (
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
ENCODINGS = (
    ("en", "utf-8", "utf-8"),
    ("zh", "gbk", "gb2312"),
    ("de", "cp1252", "iso-8859-1"),
    ("ja", "cp932", "Shift_JIS"),
    ("ru", "cp1251", "windows-1251"),
    ("fr", "cp1252", ""),
    ("en", "utf-8", ""),
    ("zh", "utf-8", "utf-8"),
    ("ru", "cp1251", ""),
)
Layout = Literal["semantic", "portal", "table", "blog"]
Dates = Literal["json-ld", "meta", "time", "dateline", "none"]
Feed = Literal["rss", "atom", "rdf", "json"]
Sitemap = Literal["plain", "index", "gzip", "news"]
Canonical = Literal["self", "none", "front"]
# "section" stories are listed on the site's pages; the others can be found in that one way alone.
Route = Literal["section", "feed", "sitemap", "link"]


class Labels(NamedTuple):
    home: str
    about: str
    next_page: str
    most_read: str
    related: str
    by: str
    source: str
    search: str
    calendar: str
    rights: str


@dataclass(frozen=True)
class Language:
    zone: str
    space: str
    dateline: str
    months: list[str]
    sections: list[str]
    labels: Labels
    wire: str
    words: dict[str, list[str]]

    def date(self, time: datetime) -> str:
        return self.dateline.format(
            year=time.year,
            month=time.month,
            month_name=self.months[time.month - 1] if self.months else "",
            day=time.day,
            time=f"{time:%H:%M}",
        )


@cache
def language(code: str) -> Language:
    entry = tomllib.loads((files("newscrawl.demo") / "languages.toml").read_text("utf-8"))[code]
    return Language(
        zone=entry["zone"],
        space=entry["space"],
        dateline=entry["dateline"],
        months=entry["months"].split("|") if entry["months"] else [],
        sections=entry["sections"].split("|"),
        labels=Labels(*entry["labels"].split("|")),
        wire=entry["wire"],
        words={name: choices.split("|") for name, choices in entry["words"].items()},
    )


class Writer:
    """Writes about one topic in one place. The same seed gives the same text."""

    def __init__(self, code: str, seed: object) -> None:
        self._language = language(code)
        self._random = Random(str(seed))
        self._subject: dict[str, str] = {}
        self._subject.update(place=self.write("town"), topic=self.write("thing"))

    def write(self, name: str) -> str:
        """One entry of the grammar, such as "title", "person" or "outlet"."""
        if name == "n":
            return str(self._random.randint(2, 97))
        if name in self._subject:
            return self._subject[name]
        pattern = self._random.choice(self._language.words[name])
        return _SLOT.sub(lambda slot: self.write(slot[1]), pattern)

    def paragraphs(self, count: int) -> tuple[str, ...]:
        return tuple(self._paragraph() for _ in range(count))

    def _paragraph(self) -> str:
        sentences = [self.write("sentence") for _ in range(self._random.randint(2, 3))]
        return self._language.space.join(sentences).replace("..", ".")


@dataclass(frozen=True, kw_only=True)
class Style:
    language: str = "en"
    encoding: str = "utf-8"
    declared: str = "utf-8"
    layout: Layout = "semantic"
    dates: Dates = "json-ld"
    url_pattern: str = URL_PATTERNS[0]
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
    code, encoding, declared = ENCODINGS[index % len(ENCODINGS)]
    return Style(
        language=code,
        encoding=encoding,
        declared=declared,
        layout=get_args(Layout)[index % 4],
        dates=("json-ld", "dateline", "meta", "time", "dateline")[index % 5],
        url_pattern=URL_PATTERNS[(index + seed) % len(URL_PATTERNS)],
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


class Outlet:
    """Set `style` at any time for a redesign: published stories keep their addresses."""

    def __init__(self, name: str, origin: str, style: Style, seed: int = 0) -> None:
        self.name = name
        self.origin = origin
        self.style = style
        self.seed = f"{seed} {name}"
        self.masthead = Writer(style.language, self.seed).write("outlet")
        self.zone = language(style.language).zone
        self.stories: list[Story] = []  # oldest first
        self.pages: dict[str, tuple[Story, int]] = {}  # story and part, by path and query
        self.next_number = 48_210

    @property
    def url(self) -> str:
        return f"{self.origin}/"

    @property
    def host(self) -> str:
        return self.origin.partition("://")[2]

    def publish(self, count: int, start: float, end: float) -> list[Story]:
        """Publish stories at even steps from `start` to `end`, each to be found in some way."""
        batch: list[Story] = []
        for index in range(count):
            # A story that only another links to needs a next one, which must itself be listed.
            orphans = [story for story in batch[-1:] if story.route == "link"]
            story = self._write(start + (end - start) * (index + 1) / count)
            if orphans or (story.route == "link" and index == count - 1):
                story = replace(story, route="section")
            batch.append(self._add(replace(story, related=(*orphans, *story.related))))
        return batch

    def reprint(self, original: Story, at: float) -> Story:
        """Publish another outlet's story under a new headline, crediting an agency."""
        return self._add(
            replace(
                self._write(at),
                paragraphs=original.paragraphs,
                source=language(self.style.language).wire,
                route="section",
                reprint_of=original.url,
            )
        )

    def listed(self, section: str | None = None) -> list[Story]:
        """The stories that the outlet's own pages list, newest first."""
        return [
            story
            for story in reversed(self.stories)
            if story.route == "section" and section in (None, story.section)
        ]

    def _add(self, story: Story) -> Story:
        self.stories.append(story)
        for part in range(1, story.parts + 1):
            self.pages[story.part_target(part)] = story, part
        return story

    def _write(self, at: float) -> Story:
        number, style = self.next_number, self.style
        self.next_number += 1
        seed = f"{self.seed} {number}"
        random, writer = Random(f"plan {seed}"), Writer(style.language, seed)
        title = writer.write("title")
        published = datetime.fromtimestamp(at // 60 * 60, ZoneInfo(self.zone))
        section = random.choices(SECTIONS, weights=(4, 2, 1))[0]
        target = style.url_pattern.format(
            when=published,
            number=number,
            section=section,
            slug="-".join(re.findall("[a-z]+", Writer("en", seed).write("title").lower())),
            token="".join(random.choices("abcdefghjkmnpqrstuvwxyz0123456789", k=12)),
        )
        routes: list[Route] = ["section" for _ in range(7)]
        routes += ["link"]
        routes += ["feed"] if style.feed else []
        routes += ["sitemap"] if style.sitemap else []
        parts = random.choice((1, 1, 1, 1, 1, 1, 2, 3)) if style.multi_page else 1
        earlier = self.listed()
        return Story(
            url=self.origin + target,
            site=self.name,
            title=title,
            published=published,
            source=self.masthead,
            authors=(writer.write("person"),),
            paragraphs=writer.paragraphs(random.randint(4, 6) + 3 * (parts - 1)),
            number=number,
            section=section,
            route=random.choice(routes),
            parts=parts,
            related=tuple(random.sample(earlier, min(len(earlier), 1))),
        )
