"""A limit on nesting, as browsers have: the HTML parsing algorithm is quadratic in depth."""

import re
from collections import Counter
from itertools import accumulate

MAX_DEPTH = 200
_SAMPLING = (101, 103, 107)  # primes, so that no repeated tag slips between all the samples
_FEW_TAGS = 7_000  # so few are parsed in moments however they nest

# Elements that are empty, hold raw text or close at the next of their kind cannot pile up.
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
# The parser opens these again in every later paragraph, so they pile up much faster.
_FORMATTING = frozenset({b"font", b"b", b"i", b"u", b"em", b"strong", b"small", b"big"})
_DEEPEST_FORMATTING = 20
_STEP = {b"": 1, b"/": -1}


def limit_nesting(html: bytes, block_tags: frozenset[str]) -> bytes:
    """Drop the tags of wrappers deeper than MAX_DEPTH, keeping their text and its breaks."""
    if max(html[::step].count(b"<") * step for step in _SAMPLING) < _FEW_TAGS:
        return html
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
        too_deep = len(stack) >= (_DEEPEST_FORMATTING if name in _FORMATTING else MAX_DEPTH)
        if not closing:
            stack.append(name)
            open_tags[name] += 1
        if not too_deep:
            return match[0]
        return b"<br>" if name.decode("latin-1") in block_tags else b""

    return _TAG_OR_RAW_TEXT.sub(rewrite, html)
