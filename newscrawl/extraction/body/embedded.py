"""Stories that a page holds only as data, for its scripts to show."""

import json
import re
from collections.abc import Iterator
from html import unescape
from itertools import filterfalse, islice
from typing import Any, NamedTuple

from newscrawl.extraction.body.cues import MARK, marks_of
from newscrawl.extraction.document import Block, Document
from newscrawl.extraction.render import paragraphs_of
from newscrawl.extraction.structured_data import visible
from newscrawl.text import text_size

_SHORTEST_SCRIPT = 100
_MOST_ATTEMPTS = 20  # at reading data from one script
_MOST_CANDIDATES = 200
_DEEPEST = 10

_STORY_KEY = re.compile(
    r"(?:article|story|post|news|full|main|rich|raw|html)?[_-]?"
    r"(?:body|content|text|html|paragraphs|blocks)"
    r"[_-]?(?:s|html|text|json|elements|blocks|parts)?|article|story",
    re.IGNORECASE,
)
_TEXT_KEYS = (
    *("text", "html", "content", "value", "rendered", "body", "children", "items"),
    *("blocks", "paragraphs", "data", "model", "attributes", "json"),
)
_TITLE_KEYS = ("title", "headline", "headlines", "name", "heading", "subject")
_NOT_STORY = re.compile(
    r"image|photo|video|galler|caption|embed|^ad$|advert|promo|relat|teaser|newsletter|link$",
    re.IGNORECASE,
)
_PARAGRAPH = re.compile(r"^p$|paragraph|head|^h\d|^block$", re.IGNORECASE)
_DATA_START = re.compile(r"""[=(]\s{0,9}(?=\{\s{0,99}"|\[\s{0,99}[{\d])|JSON\.parse\((?=")""")
_LITERAL = re.compile(
    r"""\b(?P<key>\w{4,20})["']?\s{0,9}[:=]\s{0,9}"""
    r"""(?:"(?P<double>(?:[^"\\]++|\\.)*+)"|'(?P<single>(?:[^'\\]++|\\.)*+)')"""
)
_MARKUP = re.compile(r"</?(?:p|div|br|h[1-6]|li|span|a|b|i|em|strong)\b[^<>]{0,999}>")
_SENTENCE_END = re.compile(r"[.!?][\"”’»]?(?:\s|$)|[。！？।؟]|[\u0e00-\u0e7f] ")
_SLOT = re.compile(r"(?:\$\$|%%|##|\{\{|\[\[) ?[\w.:-]+ ?(?:\$\$|%%|##|\}\}|\]\])")  # for an advert
_SURROGATE = re.compile("[\ud800-\udfff]")
_CLUTTER = sum(MARK[name] for name in ("caption", "figure_tag", "advert", "related", "share"))
_HEX_ESCAPE, _UNICODE_ESCAPE = "\\x", "\\u00"
_DECODER = json.JSONDecoder(strict=False)


class Embedded(NamedTuple):
    paragraphs: list[str]
    size: int
    titled: bool  # its record bears the page's headline, or calls it the article's body
    value: object  # what the paragraphs were read from


def embedded_stories(document: Document, title: str, clue: str = "") -> Iterator[Embedded]:
    """Yield every stretch of prose that the page's scripts keep under a story-like name.

    With a `clue`, a word of the story, only the scripts that have it are read.
    """
    scripts = (node.text() for node in document.scripts)
    if clue:
        escaped = json.dumps(clue)[1:-1]
        scripts = (
            text for text in scripts if clue in text or (escaped != clue and escaped in text)
        )
    found = (
        pair for script in scripts if len(script) > _SHORTEST_SCRIPT for pair in _in(script, title)
    )
    for value, titled in islice(found, _MOST_CANDIDATES):
        paragraphs = paragraphs_in(value)
        text = " ".join(paragraphs)
        if _SENTENCE_END.search(text) and text.count("{") + text.count("=") < len(text) / 100 + 1:
            yield Embedded(paragraphs, text_size(text), titled, value)


def paragraphs_in(value: object) -> list[str]:
    """Read a body that is plain text, HTML, or a tree of blocks."""
    paragraphs = (paragraph for text in _clean_texts(value) for paragraph in _split(text))
    return list(filterfalse(_SLOT.fullmatch, paragraphs))


def html_in(value: object) -> list[str]:
    """The stretches of such a body that are HTML."""
    return [text for text in _clean_texts(value) if _MARKUP.search(text) or "<img" in text]


def _clean_texts(value: object) -> Iterator[str]:
    for text in _texts(value, 0):
        yield _SURROGATE.sub("", unescape(text) if "&lt;" in text and "<" not in text else text)


def _in(script: str, title: str) -> Iterator[tuple[object, bool]]:
    found = False
    for data in _data_in(script):
        for pair in _story_values(data, title):
            found = True
            yield pair
    if not found and ("<p" in script or "\\u003" in script or (title and title[:20] in script)):
        for match in _LITERAL.finditer(script):  # JavaScript that is not JSON
            literal = match["double"] or match["single"] or ""
            if len(literal) > _SHORTEST_SCRIPT and _STORY_KEY.fullmatch(match["key"]):
                yield _unquote(literal), bool(title) and title[:20] in script


def _data_in(script: str) -> Iterator[object]:
    """The JSON values in a script: all of it, or what it assigns, passes or parses."""
    position = len(script) - len(script.lstrip())
    for _ in range(_MOST_ATTEMPTS):
        try:
            value, position = _DECODER.raw_decode(script, position)
            yield _DECODER.decode(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            pass
        if not (start := _DATA_START.search(script, position)):
            return
        position = start.end()


def _story_values(data: object, title: str) -> Iterator[tuple[object, bool]]:
    pending: list[tuple[Any, bool]] = [(data, False)]
    while pending:
        value, titled = pending.pop()
        if isinstance(value, list):
            pending += [(item, False) for item in value if isinstance(item, dict | list)]
            # Streaming frameworks send a long text on its own, with no name.
            yield from ((s, False) for s in value if isinstance(s, str) and s.count("</p>") > 1)
        elif isinstance(value, dict):
            if names := [value[key] for key in _TITLE_KEYS if key in value]:
                titled = bool(title) and any(title[:30] in _name(name) for name in names)
            for key, item in value.items():
                if isinstance(item, dict | list):
                    pending.append((item, titled))
                elif not isinstance(item, str) or len(item) < 30:
                    continue
                if _STORY_KEY.fullmatch(key) and _is_worth_reading(item, titled):
                    yield item, titled or key == "articleBody"


def _is_worth_reading(value: object, titled: bool) -> bool:
    if isinstance(value, str):
        return titled or len(value) > _SHORTEST_SCRIPT
    return titled or (isinstance(value, list) and len(value) > 1)


def _name(value: object) -> str:
    if isinstance(value, dict):
        return " ".join(text for text in value.values() if isinstance(text, str))
    return unescape(value) if isinstance(value, str) else ""


def _texts(value: object, depth: int) -> list[str]:
    if isinstance(value, str):
        return [value]
    if depth > _DEEPEST:
        return []
    if isinstance(value, list):
        return [text for item in value for text in _texts(item, depth + 1)]
    if not isinstance(value, dict):
        return []
    kind = next((str(value[key]) for key in ("type", "_type", "nodeType") if key in value), "")
    if depth and (_NOT_STORY.search(kind) or ("title" in value and "url" in value)):
        return []
    if _PARAGRAPH.search(kind):  # its children are runs of one line, links among them
        return ["".join(_runs(value, depth))]
    texts = (_texts(value[key], depth + 1) for key in _TEXT_KEYS if key in value)
    return next(filter(None, texts), [])


def _runs(value: object, depth: int) -> list[str]:
    if isinstance(value, list) and depth <= _DEEPEST:
        return [run for item in value for run in _runs(item, depth + 1)]
    if isinstance(value, dict) and depth <= _DEEPEST:
        runs = (_runs(value[key], depth + 1) for key in _TEXT_KEYS if key in value)
        return next(filter(None, runs), [])
    return [value] if isinstance(value, str) else []


def _unquote(literal: str) -> str:
    as_json = re.sub(r"\\.|\"", lambda m: {"\\'": "'", '"': '\\"'}.get(m[0], m[0]), literal)
    try:
        return str(_DECODER.decode(f'"{as_json.replace(_HEX_ESCAPE, _UNICODE_ESCAPE)}"'))
    except ValueError:
        return ""


def _split(text: str) -> list[str]:
    if _MARKUP.search(text):
        blocks = Document(f"<body>{text}").blocks
        return paragraphs_of(block for block in blocks if not _is_clutter(block))
    return [line for raw in unescape(text).splitlines() if (line := visible(raw))]


def _is_clutter(block: Block) -> bool:
    around = filter(None, (block.holder, block.element, block.element.parent))
    return block.link_share > 0.9 or any(marks_of(element) & _CLUTTER for element in around)
