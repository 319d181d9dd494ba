"""Finding a page's headline and prose in its markup, without parsing it."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import islice
from typing import NamedTuple

_MOST_HEADINGS = 6
_MOST_PARAGRAPHS = 60
_ENOUGH_PARAGRAPHS = 6
_LONGEST_PARAGRAPH = 6000  # characters of markup
_LOOSE_WINDOW = 30_000
_SHORTEST_PARAGRAPH = 60
_SHORTEST_STORY = 200

_TAG = re.compile(r"<[^<>]*+>")
_UNSEEN = re.compile(r"<(?:(script|style|noscript|svg|title|template)\b|!--)", re.IGNORECASE)
_LOOSE_TEXT = re.compile(r">([^<>{}]{25,}+)<(?!/a>|/h\d|/script|/style|/title|/option)")
# Between two paragraphs, these mean that each belongs to a teaser of its own.
_NEXT_ITEM = re.compile(r"<a\s|</(?:li|article|dd|tr)>|<time")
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


def find_headline(html: str) -> Headline:
    """The heading that <title> repeats, else the first long <h1>, else the title's echo."""
    title, after_title = "", 0
    if span := _content(html, "title", 0):
        title, after_title = plain(html[span[0] : span[1]]), span[1]
    known = _letters(title)
    fallback = None
    for tag in ("h1", "h2"):
        position = after_title
        for _ in range(_MOST_HEADINGS):
            if not (span := _content(html, tag, position)):
                break
            markup, position = html[span[0] : span[1]], span[1]
            text = plain(markup)
            key = _letters(text)
            if key in known and (3 * len(key) > len(known) or width(text) > 30):
                return Headline(title, text, span[0], position)
            if tag == "h1" and not fallback and width(text) > 20 and not _HOME_LINK.search(markup):
                fallback = Headline(title, text, span[0], position)
        if fallback:
            return fallback
    return _echo(html, title, after_title)


def _echo(html: str, title: str, position: int) -> Headline:
    """The first element in the body whose text begins as the title does."""
    position = max(html.find("<body", position), position)
    opening = _OPENING.match(title)
    if opening and width(opening[0]) >= 12:
        for _ in range(_MOST_HEADINGS):
            if (at := html.find(opening[0], position)) < 0:
                break
            position = max(html.find("<", at, at + 400), at + 1)
            text = plain(html[at:position])
            if html[max(at - 80, 0) : at].rstrip().endswith(">") and text in title:
                return Headline(title, text, at, position)
    return Headline(title, "", position, position)


def _letters(text: str) -> str:
    return "".join(_WORDS.findall(text.lower()))


def find_prose(html: str, start: int) -> Prose:
    """The paragraphs after `start`: those in <p>, or else the text between any tags."""
    prose = _gather(html, _paragraphs(html, start))
    if prose.start is None:
        loose = _gather(html, _loose_texts(html, start))
        if loose.start is not None or len(loose.paragraphs) > len(prose.paragraphs):
            return loose
    return prose


def text_runs(html: str) -> list[str]:
    """The pieces of visible text between tags."""
    visible = []
    position = 0
    while unseen := _UNSEEN.search(html, position):
        visible.append(html[position : unseen.start()])
        closer = f"</{unseen[1]}>" if unseen[1] else "-->"
        end = html.find(closer, unseen.end())
        position = len(html) if end < 0 else end + len(closer)
    visible.append(html[position:])
    pieces = map(str.strip, _TAG.split("<>".join(visible)))
    return [" ".join(unescape(piece).split()) for piece in pieces if piece and piece[0] != "<"]


def _content(html: str, tag: str, position: int) -> tuple[int, int] | None:
    """The span of what the next element of this name holds."""
    end = html.find(f"</{tag}>", position)
    if end < 0:
        return None
    opening = html.rfind(f"<{tag}", max(position, end - _LONGEST_PARAGRAPH), end)
    return (html.find(">", opening, end) + 1 or end if opening >= 0 else end), end


def _paragraphs(html: str, position: int) -> Spans:
    for _ in range(_MOST_PARAGRAPHS):
        end = html.find("</p>", position)
        if end < 0:
            return
        earliest = max(position, end - _LONGEST_PARAGRAPH)
        start = max(html.rfind("<p>", earliest, end), html.rfind("<p ", earliest, end))
        position = end + 4
        if start >= 0 and end - start > 25:
            yield start, position


def _loose_texts(html: str, position: int) -> Spans:
    texts = _LOOSE_TEXT.finditer(html, position, position + _LOOSE_WINDOW)
    return (found.span(1) for found in islice(texts, _MOST_PARAGRAPHS))


def _gather(html: str, spans: Spans) -> Prose:
    paragraphs: list[str] = []
    story_start = None
    stretch_start = stretch_end = stretch_width = stretch_count = 0
    for start, end in spans:
        markup = html[start:end]
        text = _TAG.sub("", markup).strip()
        if width(text) < _SHORTEST_PARAGRAPH or _is_link(markup, text):
            continue
        if not paragraphs and _is_unseen(html, start):
            continue
        paragraphs.append(text)
        if story_start is None:
            if not stretch_count or _NEXT_ITEM.search(html, stretch_end, start):
                stretch_start, stretch_width, stretch_count = start, 0, 0
            stretch_end, stretch_count = end, stretch_count + 1
            stretch_width += width(text)
            if stretch_width >= (_SHORTEST_STORY if stretch_count > 1 else 3 * _SHORTEST_STORY):
                story_start = stretch_start
        elif len(paragraphs) >= _ENOUGH_PARAGRAPHS:
            break
    return Prose(paragraphs, story_start)


def _is_unseen(html: str, position: int) -> bool:
    """Whether a place is inside a script, or in the notice that stands in for one."""
    earliest = max(position - _LOOSE_WINDOW, 0)
    script = html.rfind("<script", earliest, position)
    at = max(script, html.rfind("<noscript", max(script, earliest), position))
    return at >= 0 and html.find("script>", html.find(">", at), position) < 0


def _is_link(markup: str, text: str) -> bool:
    """Whether a paragraph begins with a long link, as a teaser in a list does."""
    end = markup.find("</a>")
    if end < 0:
        return False
    start = markup.rfind("<a ", 0, end)
    linked = width(plain(markup[max(start, 0) : end]))
    return 2 * linked > width(text) or (linked > 20 and len(plain(markup[: max(start, 0)])) < 25)
