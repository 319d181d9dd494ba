"""Finding a page's headline and prose in its markup, without parsing it."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import islice
from typing import NamedTuple

from newscrawl.extraction.page_source import PageSource

_MOST_HEADINGS = 6
_MOST_PARAGRAPHS = 60
_ENOUGH_PARAGRAPHS = 6
_LONGEST_PARAGRAPH = 8000  # bytes of markup
_LOOSE_WINDOW = 30_000
_SHORTEST_PARAGRAPH = 60
_SHORTEST_STORY = 200

_TAG = re.compile(r"<[^<>]*+>")
_UNSEEN = re.compile(r"<(noscript|svg|title|template)\b", re.IGNORECASE)
_LOOSE_TEXT = re.compile(rb">([^<>{}]{%d,}+)<(?!/a>|/h\d|/title|/option)" % _SHORTEST_PARAGRAPH)
# Between two paragraphs, these mean that each belongs to a teaser of its own.
_NEXT_ITEM = re.compile(rb"<a\s|</(?:li|article|dd|tr)>|<time")
_HOME_LINK = re.compile(r"""href=["']?(?:https?://[^/"']+)?/?["'>]""")
_OPENING = re.compile(r"[\w ]{1,16}")
_WORDS = re.compile(r"\w+")

Spans = Iterator[tuple[int, int]]


class Headline(NamedTuple):
    title: str  # the page's <title>
    text: str  # empty where no heading agrees with the title
    start: int
    end: int


class Prose(NamedTuple):
    paragraphs: list[str]
    start: int | None  # of the first unbroken stretch that is long enough for a story


def width(text: str) -> int:
    """A length that is fair to every script: a Han, kana or Hangul character counts as three."""
    if text.isascii():
        return len(text)
    size = len(text.encode(errors="replace"))
    return size if size > 2 * len(text) else len(text)


def plain(markup: str) -> str:
    return " ".join(unescape(_TAG.sub("", markup)).split())


def find_headline(page: PageSource) -> Headline:
    """The heading that <title> repeats, else the first long <h1>, else the title's echo."""
    title, after_title = "", 0
    if span := _content(page, b"title", 0):
        title, after_title = plain(page.text(*span)), span[1]
    known = _letters(title)
    fallback = None
    for tag in (b"h1", b"h2"):
        position = after_title
        for _ in range(_MOST_HEADINGS):
            if not (span := _content(page, tag, position)):
                break
            markup, position = page.text(*span), span[1]
            text = plain(markup)
            key = _letters(text)
            if key in known and (3 * len(key) > len(known) or width(text) > 30):
                return Headline(title, text, span[0], position)
            if tag == b"h1" and not fallback and width(text) > 20 and not _HOME_LINK.search(markup):
                fallback = Headline(title, text, span[0], position)
        if fallback:
            return fallback
    return _echo(page, title, after_title)


def _echo(page: PageSource, title: str, position: int) -> Headline:
    """The first element in the body whose text begins as the title does."""
    position = max(page.find(b"<body", position), position)
    opening = _OPENING.match(title)
    if opening and width(opening[0]) >= 12:
        for _ in range(_MOST_HEADINGS):
            if (at := page.find(opening[0].encode().lower(), position)) < 0:
                break
            position = max(page.find(b"<", at, at + 600), at + 1)
            text = plain(page.text(at, position))
            if page.markup[max(at - 80, 0) : at].rstrip().endswith(b">") and text in title:
                return Headline(title, text, at, position)
    return Headline(title, "", position, position)


def _letters(text: str) -> str:
    return "".join(_WORDS.findall(text.lower()))


def find_prose(page: PageSource, start: int) -> Prose:
    """The paragraphs after `start`: those in <p>, or else the text between any tags."""
    prose = _gather(page, _paragraphs(page, start))
    if prose.start is None:
        loose = _gather(page, _loose_texts(page, start))
        if loose.start is not None or len(loose.paragraphs) > len(prose.paragraphs):
            return loose
    return prose


def text_runs(html: str) -> list[str]:
    """The pieces of visible text in some of a page's markup."""
    visible = []
    position = 0
    while unseen := _UNSEEN.search(html, position):
        visible.append(html[position : unseen.start()])
        closer = f"</{unseen[1]}>"
        end = html.find(closer, unseen.end())
        position = len(html) if end < 0 else end + len(closer)
    visible.append(html[position:])
    pieces = map(str.strip, _TAG.split("<>".join(visible)))
    return [" ".join(unescape(piece).split()) for piece in pieces if piece and piece[0] != "<"]


def _content(page: PageSource, tag: bytes, position: int) -> tuple[int, int] | None:
    """The span of what the next element of this name holds."""
    end = page.find(b"</%s>" % tag, position)
    if end < 0:
        return None
    opening = page.rfind(b"<" + tag, max(position, end - _LONGEST_PARAGRAPH), end)
    return (page.find(b">", opening, end) + 1 or end if opening >= 0 else end), end


def _paragraphs(page: PageSource, position: int) -> Spans:
    for _ in range(_MOST_PARAGRAPHS):
        end = page.find(b"</p>", position)
        if end < 0:
            return
        earliest = max(position, end - _LONGEST_PARAGRAPH)
        start = max(page.rfind(b"<p>", earliest, end), page.rfind(b"<p ", earliest, end))
        position = end + 4
        if start >= 0 and end - start > _SHORTEST_PARAGRAPH:
            yield start, position


def _loose_texts(page: PageSource, position: int) -> Spans:
    texts = _LOOSE_TEXT.finditer(page.markup, position, position + _LOOSE_WINDOW)
    return (found.span(1) for found in islice(texts, _MOST_PARAGRAPHS))


def _gather(page: PageSource, spans: Spans) -> Prose:
    paragraphs: list[str] = []
    story_start = None
    stretch_start = stretch_end = stretch_width = stretch_count = 0
    for start, end in spans:
        markup = page.text(start, end)
        text = _TAG.sub("", markup).strip()
        if (size := width(text)) < _SHORTEST_PARAGRAPH or _is_link(markup, text):
            continue
        if not paragraphs and _is_in_noscript(page, start):
            continue
        paragraphs.append(text)
        if story_start is None:
            if not stretch_count or _NEXT_ITEM.search(page.markup, stretch_end, start):
                stretch_start, stretch_width, stretch_count = start, 0, 0
            stretch_end, stretch_count = end, stretch_count + 1
            stretch_width += size
            if stretch_width >= (_SHORTEST_STORY if stretch_count > 1 else 3 * _SHORTEST_STORY):
                story_start = stretch_start
        elif len(paragraphs) >= _ENOUGH_PARAGRAPHS:
            break
    return Prose(paragraphs, story_start)


def _is_in_noscript(page: PageSource, position: int) -> bool:
    opening = page.rfind(b"<noscript", max(position - _LOOSE_WINDOW, 0), position)
    return opening >= 0 and page.find(b"</noscript", opening, position) < 0


def _is_link(markup: str, text: str) -> bool:
    """Whether a paragraph begins with a long link, as a teaser in a list does."""
    end = markup.find("</a>")
    if end < 0:
        return False
    start = markup.rfind("<a ", 0, end)
    linked = width(plain(markup[max(start, 0) : end]))
    return 2 * linked > width(text) or (linked > 20 and len(plain(markup[: max(start, 0)])) < 25)
