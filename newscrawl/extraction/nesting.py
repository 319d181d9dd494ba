"""Limits on markup for which the HTML parsing algorithm is quadratic, in time or in memory."""

import re
from collections import Counter
from itertools import accumulate

import numpy as np

MAX_DEPTH = 200
_FEW_TAGS = 7_000  # so few are parsed in moments however they nest

# Elements that are empty, hold raw text or close at the next of their kind cannot nest.
_FLAT = (
    rb"a|area|base|body|br|button|col|embed|h[1-6r]|head|html|iframe|image|img|input|link|meta"
    rb"|option|p|param|script|select|source|style|textarea|title|track|wbr"
)
_SLASH_OF_TAG = re.compile(rb"<(/?)(?!(?:%b)[\s/>])[a-z]" % _FLAT, re.IGNORECASE)
_TAG_OR_RAW_TEXT = re.compile(
    rb"<(?:!--.*?(?:-->|\Z)|(script|style)\b.*?(?:</\1|\Z)"
    rb"|(/?)(?!(?:%b)[\s/>])([a-z][^\s/<>]*+)[^<>]*+>)" % _FLAT,
    re.IGNORECASE | re.DOTALL,
)
_CLOSED_BY_SIBLING = frozenset({b"li", b"dd", b"dt", b"td", b"th", b"tr"})
_LOWER_CASE = 0x20  # the bit that an ASCII letter has in lower case
_LONG_TAG = 1000
_STEP = {b"": 1, b"/": -1}

# Left open, these are copied with their attributes into every later paragraph.
_FORMATTING_TAGS = b"b big code em font i nobr s small strike strong tt u".split()
_FORMATTING = rb"(?:%b)(?=[\s/>])" % b"|".join(_FORMATTING_TAGS)
_ATTRIBUTES = rb"""(?:[^<>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+"""
_FORMATTING_NAME = re.compile(rb"<(/?)%b" % _FORMATTING, re.IGNORECASE)
_LONG_LINK = re.compile(rb"<[aA]\s(?=[^>]{%d})%b" % (_LONG_TAG, _ATTRIBUTES))
_LEFT_OPEN = re.compile(
    rb"<(%b)%b(?!>(?:[^<]++|<(?!\1)/?(?:a|br|img|span|%b)\b[^<>]*+>){0,12}?</\1>)"
    % (_FORMATTING, _ATTRIBUTES, _FORMATTING),
    re.IGNORECASE,
)
# By a tag's first two bytes, whether it may be a formatting tag.
_MAY_FORMAT = np.zeros((256, 256), bool)
for _name in _FORMATTING_TAGS:
    _MAY_FORMAT[_name[0], [byte | _LOWER_CASE for byte in _name[1:2] or b" \t\n\v\f\r/>"]] = True
_MOST_ALIKE = 3  # the parser itself keeps no more of one tag open
_BYTES_OF_A_NODE = 200
_FEW_OPEN = 4
_MOST_COPIES = 50_000


def limit_nesting(html: bytes, block_tags: frozenset[str]) -> bytes:
    """The page, changed only where its tree would grow faster than its size."""
    tags, formatting, has_long_link = _find_tags(html)
    html = _without_open_formatting(html, tags, formatting, has_long_link)
    return html if tags < _FEW_TAGS else _flattened(html, block_tags)


def _find_tags(html: bytes) -> tuple[int, list[int], bool]:
    """The number of tags, where formatting tags may start, and whether a link's tag is long.

    Every page is searched, and arrays do that faster than a pattern does.
    """
    page = np.frombuffer(html, np.uint8)
    starts, ends = (page == ord("<")).nonzero()[0], (page == ord(">")).nonzero()[0]
    first, second = (page.take(starts + n, mode="clip") | _LOWER_CASE for n in (1, 2))
    links = starts[first == ord("a")]
    lengths = np.append(ends, len(html))[ends.searchsorted(links)] - links
    return (
        len(starts),
        starts[_MAY_FORMAT[first, second]].tolist(),
        bool((lengths > _LONG_TAG).any()),
    )


def _without_open_formatting(
    html: bytes, tags: int, formatting: list[int], has_long_link: bool
) -> bytes:
    """Turn formatting tags into <span>, which the parser never copies, if many may stay open."""

    def is_costly(nodes: int) -> bool:
        return nodes > _FEW_OPEN and nodes * tags > _MOST_COPIES

    def shortened(link: re.Match[bytes]) -> bytes:
        return b'<a href="#"' if is_costly(len(link[0]) // _BYTES_OF_A_NODE) else link[0]

    left_open: Counter[bytes] = Counter()
    done = 0
    for start in formatting:
        if start >= done and (tag := _LEFT_OPEN.match(html, start)):
            left_open[tag[0]] += 1
            done = tag.end()
    copies = sum(
        min(count, _MOST_ALIKE) * (1 + len(text) // _BYTES_OF_A_NODE)
        for text, count in left_open.items()
    )
    if is_costly(copies):
        html = _FORMATTING_NAME.sub(rb"<\1span", html)
    return _LONG_LINK.sub(shortened, html) if has_long_link else html


def _flattened(html: bytes, block_tags: frozenset[str]) -> bytes:
    """Drop the tags of wrappers deeper than MAX_DEPTH, keeping their text and its breaks."""
    steps = map(_STEP.__getitem__, _SLASH_OF_TAG.findall(html))
    if max(accumulate(steps), default=0) < 5 * MAX_DEPTH:
        return html

    stack: list[bytes] = []
    open_tags: Counter[bytes] = Counter()

    def rewrite(match: re.Match[bytes]) -> bytes:
        if match[3] is None or match[0].endswith(b"/>"):
            return match[0]
        name, closing = match[3].lower(), bool(match[2])
        if closing and not open_tags[name]:
            return match[0]
        if closing or (name in _CLOSED_BY_SIBLING and stack[-1:] == [name]):
            while (closed := stack.pop()) != name:
                open_tags[closed] -= 1
            open_tags[name] -= 1
        too_deep = len(stack) >= MAX_DEPTH
        if not closing:
            stack.append(name)
            open_tags[name] += 1
        if not too_deep:
            return match[0]
        return b"<br>" if name.decode("latin-1") in block_tags else b""

    return _TAG_OR_RAW_TEXT.sub(rewrite, html)
