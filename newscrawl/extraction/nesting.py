"""Limits on markup for which the HTML parsing algorithm is quadratic, in time or in memory."""

import re
from collections import Counter
from itertools import accumulate

from stringzilla import Str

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
_STEP = {b"": 1, b"/": -1}

# Left open, these are copied with their attributes into every later paragraph.
_FORMATTING = rb"(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/>])"
_ATTRIBUTES = rb"""(?:[^<>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+"""
_FORMATTING_NAME = re.compile(rb"<(/?)%b" % _FORMATTING, re.IGNORECASE)
_LONG_LINK = re.compile(rb"<[aA]\s(?=[^>]{1000})%b" % _ATTRIBUTES)
# One pass finds the formatting tags that are not closed nearby and, with empty groups, long links.
# Its first two letters rule out most other tags cheaply.
_LEFT_OPEN = re.compile(
    rb"<(?=[abcefinstu][\s/>imot])(?:a\s(?=[^>]{1000})|((%b)%b)"
    rb"(?!>(?:[^<]++|<(?!\2)/?(?:a|br|img|span|%b)\b[^<>]*+>){0,12}?</\2>))"
    % (_FORMATTING, _ATTRIBUTES, _FORMATTING),
    re.IGNORECASE,
)
_MOST_ALIKE = 3  # the parser itself keeps no more of one tag open
_BYTES_OF_A_NODE = 200
_FEW_OPEN = 4
_MOST_COPIES = 50_000


def limit_nesting(html: bytes, block_tags: frozenset[str]) -> bytes:
    """The page, changed only where its tree would grow faster than its size."""
    tags = Str(html).count(b"<")
    html = _without_open_formatting(html, tags)
    return html if tags < _FEW_TAGS else _flattened(html, block_tags)


def _without_open_formatting(html: bytes, tags: int) -> bytes:
    """Turn formatting tags into <span>, which the parser never copies, if many may stay open."""

    def is_costly(nodes: int) -> bool:
        return nodes > _FEW_OPEN and nodes * tags > _MOST_COPIES

    def shortened(link: re.Match[bytes]) -> bytes:
        return b'<a href="#"' if is_costly(len(link[0]) // _BYTES_OF_A_NODE) else link[0]

    left_open = Counter(tag for tag, _ in _LEFT_OPEN.findall(html))
    long_links = left_open.pop(b"", 0)
    copies = sum(
        min(count, _MOST_ALIKE) * (1 + len(tag) // _BYTES_OF_A_NODE)
        for tag, count in left_open.items()
    )
    if is_costly(copies):
        html = _FORMATTING_NAME.sub(rb"<\1span", html)
    return _LONG_LINK.sub(shortened, html) if long_links else html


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
