"""Reduces a page to what tells a wall from a story: headings, links, forms and text by role."""

import re
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto

from lxml import etree

from newscrawl.fetch.blocks.phrases import load_phrases, normalise, weight

BANNER = ""  # among the blocks, where a box begins that is laid over the page
SENTENCE = 40  # by phrases.weight, like every amount here

_MAX_CHARACTERS = 1 << 20
_MAX_BLOCKS = 300
_OPENING = 15

_INVISIBLE = frozenset({"script", "style", "svg", "template", "select", "textarea", "title"})
_NAVIGATION = frozenset({"nav", "footer"})
_INLINE = frozenset(
    {"a", "b", "i", "u", "em", "strong", "span", "small", "font", "code", "abbr", "sup", "q", "br"}
)
_PUBLISHED = re.compile(r"published_?time|datepublished|pubdate|publishdate|\"newsarticle\"", re.I)
_BYLINE = re.compile(r"byline|author|dateline|publish|pubtime|\bdate\b", re.I)
_WIDGET = re.compile(r"captcha|turnstile|geetest", re.I)
_OVERLAY = re.compile(r"cookie|consent|gdpr|banner|notice|overlay|modal|popup|dialog", re.I)
_STORY_ADDRESS = re.compile(r"\d\d\d|\w-\w+-\w|/\d+(?:\.html?)?/?$")
_COMMENTS = re.compile(r"\bcomments?\b|\brespond\b|newsletter", re.I)
_QUOTED = re.compile(
    r'"[^"]{1,300}"|[“„«「『‘][^“”„«»「」『』]{1,300}[”“»」』’](?![a-z])'
    r"|(?<!\w)'[^']{1,200}'(?!\w)"
)
_DATE = re.compile(r"(?:19|20)\d\d[-/.年]\d|\d.{1,15}\b(?:19|20)\d\d\b")


@dataclass(slots=True)
class PageSummary:
    title: str = ""
    headings: list[str] = field(default_factory=list)  # every h1
    subheading: str = ""  # the first h2 or h3
    leads: list[int] = field(default_factory=list)  # for each h1, the index of the next block
    blocks: list[str] = field(default_factory=list)  # text outside links, menus and comments
    story_links: int = 0  # links with a headline for their text, or a story's address
    published: bool = False  # the metadata gives a publication time
    byline: bool = False  # a date or an author follows the heading
    captcha: bool = False
    password: bool = False
    other_form: bool = False  # it asks for a message or an e-mail address


def summarise(html: str) -> PageSummary:
    html = html[:_MAX_CHARACTERS]
    walker = _Walker()
    parser = etree.HTMLParser(target=walker, encoding="utf-8")  # type: ignore[call-overload]
    parser.feed(html.encode(errors="replace") or b" ")
    parser.close()
    summary = walker.summary
    summary.published = _PUBLISHED.search(html) is not None
    return summary


class Role(Enum):
    """What a block of text does."""

    WALL = auto()  # has one of a wall's phrases
    SMALL_PRINT = auto()  # addresses the reader about cookies, browsers and the like
    PERSONAL = auto()  # addresses the reader about something else
    TECHNICAL = auto()  # reports on cookies, browsers and the like
    NARRATIVE = auto()  # reports on anything else
    LABEL = auto()  # too short to tell


@dataclass(slots=True)
class TextRoles:
    """How much text of each role a page has."""

    roles: list[Role] = field(default_factory=list)  # block by block
    amount: Counter[Role] = field(default_factory=Counter)
    wall_text: Counter[str] = field(default_factory=Counter)  # Role.WALL, by wall
    dated: bool = False  # a dateline comes before any report

    @property
    def wall_like(self) -> int:
        return self.amount[Role.WALL] + self.amount[Role.SMALL_PRINT]

    @property
    def personal(self) -> int:
        return self.amount[Role.PERSONAL]

    @property
    def reported(self) -> int:
        return self.amount[Role.NARRATIVE] + self.amount[Role.TECHNICAL]


def classify_text(blocks: list[str], first_under_heading: int) -> TextRoles:
    prose = TextRoles()
    for index, block in enumerate(blocks[:_MAX_BLOCKS]):
        size = weight(block)
        role, wall = _role_of(block, size)
        if not wall and is_dateline(block):
            role = Role.LABEL
            # One above the heading is the masthead's.
            prose.dated |= index >= first_under_heading and not prose.reported and "©" not in block
        prose.roles.append(role)
        prose.amount[role] += size
        if wall:
            prose.wall_text[wall] += size
    return prose


def is_dateline(block: str) -> bool:
    return weight(block) < 1.5 * SENTENCE and _DATE.search(block) is not None


def addresses_reader(block: str) -> bool:
    return load_phrases().personal.find(_unquoted(block)) is not None


def _unquoted(block: str) -> str:
    return normalise(_QUOTED.sub(" ", block[:1000]))


def _role_of(block: str, size: int) -> tuple[Role, str | None]:
    phrases = load_phrases()
    text = _unquoted(block)
    personal = phrases.personal.find(text) is not None
    match = phrases.says.find(text)
    # A report has the phrase somewhere within a sentence about other people.
    opens = match and match.start < _OPENING and size < 3 * SENTENCE
    is_wall_text = match and (personal or opens or match.length * 3 > len(text))
    if match and is_wall_text and not (match.wall == "region" and "video" in text):
        return Role.WALL, match.wall
    if size < SENTENCE:
        return Role.LABEL, None
    if phrases.topics.find(text):
        return Role.SMALL_PRINT if personal else Role.TECHNICAL, None
    return Role.PERSONAL if personal else Role.NARRATIVE, None


class _Walker:
    """A parser target: no tree is built, so depth costs nothing."""

    def __init__(self) -> None:
        self.summary = PageSummary()
        self._open: list[str] = []
        self._skip_below: int | None = None
        self._text: list[str] = []
        self._linked = 0
        self._in_link = 0
        self._to_story = False
        self._in_heading = ""
        self._after_teaser = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(tag)
        if self._skip_below is not None:
            return
        if tag not in _INLINE:
            self._end_block()
        names = f"{attributes.get('class', '')} {attributes.get('id', '')}"
        side_box = tag in ("div", "section", "form") and _COMMENTS.search(names)
        if tag == "textarea" and not _WIDGET.search(names + attributes.get("name", "")):
            self.summary.other_form = True
        if tag in _INVISIBLE or tag in _NAVIGATION or (side_box and self.summary.blocks):
            self._skip_below = len(self._open)
        elif tag in ("h1", "h2", "h3"):
            self._in_heading = tag
        elif tag == "a":
            self._in_link += 1
            self._to_story |= _STORY_ADDRESS.search(attributes.get("href", "")[:300]) is not None
        elif tag == "br":
            self._text.append(" ")
        else:
            self._note_marks(tag, attributes, names)

    def end(self, tag: str) -> None:
        depth = len(self._open)
        del self._open[-1:]
        if self._skip_below is not None:
            if depth <= self._skip_below:
                self._skip_below = None
        elif tag == "a":
            self._in_link -= 1
        elif tag not in _INLINE:
            self._end_block()
            if tag == self._in_heading:
                self._in_heading = ""

    def data(self, text: str) -> None:
        if self._skip_below is None:
            self._text.append(text)
            self._linked += len(text.strip()) if self._in_link else 0
        elif self._open[-1] == "title" and "svg" not in self._open[-3:]:
            self.summary.title = (self.summary.title + text)[:300]

    def close(self) -> None:
        self._end_block()

    def _note_marks(self, tag: str, attributes: dict[str, str], names: str) -> None:
        summary = self.summary
        if summary.headings and tag in ("div", "aside", "section") and _OVERLAY.search(names):
            summary.blocks.append(BANNER)
        if tag == "input":
            kind = attributes.get("type", "").lower()
            summary.password |= kind == "password"
            summary.other_form |= kind == "email"
        if tag in ("div", "iframe", "img", "input", "form"):
            source = attributes.get("src") or attributes.get("name") or ""
            summary.captcha |= _WIDGET.search(f"{names} {source[:200]}") is not None
        if not summary.story_links and (summary.headings or "article" in self._open[-4:]):
            summary.byline |= tag == "time" or _BYLINE.search(names) is not None

    def _end_block(self) -> None:
        text = " ".join("".join(self._text).split())
        linked, self._linked = self._linked, 0
        to_story, self._to_story = self._to_story, False
        self._text.clear()
        if not text:
            return
        after_teaser, self._after_teaser = self._after_teaser, False
        if self._in_heading == "h1":
            self.summary.headings.append(text)
            self.summary.leads.append(len(self.summary.blocks))
        elif linked * 2 > len(text):
            if to_story or len(text.encode()) >= 25:
                self.summary.story_links += 1
                self._after_teaser = bool(self._in_heading)
        elif not after_teaser:
            if self._in_heading:
                self.summary.subheading = self.summary.subheading or text
            self.summary.blocks.append(text)
