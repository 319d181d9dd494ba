"""A page's source, ready for the searches that a downloader makes in place of parsing it.

Decoding a whole page, or running one pattern over it, costs as much as receiving it. So the page
stays bytes, StringZilla finds the places that matter, and only those are decoded.
"""

import re
from collections.abc import Callable
from functools import cached_property

from stringzilla import Str, translate

from newscrawl.text import as_utf8

Search = Callable[..., int]  # like `bytes.find`

_LOWER_CASE = bytes(range(256)).lower()
_ENDS_A_NAME = (b">", b" ", b"/", b"\n", b"\r", b"\t", b"\f")
_HOLD_ONLY_TEXT = ((b"<textarea", b"</textarea"), (b"<title", b"</title"))
_ONLY_END_TAGS = re.compile(rb"[^<]*+(?:</\w++>[^<]*+)*+").fullmatch
_TAG = re.compile(
    rb"""<(?:(textarea|title)(?=[\s>])[^<>]*+(?<!/)>(?:[^<]++|<(?!/?\1))*+</\1"""
    rb"""|[a-z](?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+|)""",
    re.IGNORECASE,
)


class PageSource:
    """`markup` is the page in UTF-8, without its comments and what its scripts and styles hold.

    `find`, `rfind` and `count` search the markup in any case, for a needle in lower case.
    """

    def __init__(self, content: bytes, content_type: str = "") -> None:
        self.whole = as_utf8(content, content_type)
        self.find_in_whole: Search = Str(self.whole).find
        self.markup = _without_code(self.whole)
        folded = _folded(self.markup)
        self.find: Search = folded.find
        self.rfind: Search = folded.rfind
        self.count: Search = folded.count

    def text(self, start: int = 0, end: int | None = None) -> str:
        """The markup, or a part of it, decoded."""
        return self.markup[start:end].decode(errors="replace")

    @cached_property
    def html(self) -> str:
        """The whole page as text."""
        return self.whole.decode(errors="replace")


def _folded(data: bytes) -> Str:
    return Str(translate(data, _LOWER_CASE))


def _without_code(page: bytes) -> bytes:
    folded = _folded(page)
    find = folded.find
    end = len(page)
    view = memoryview(page)
    kept = []
    position = 0
    outside = 0  # the last place known to lie outside any tag
    script = style = comment = -1  # where the next of each kind begins
    while position < end:
        # The remainder turns the -1 of a search that fails into the page's end.
        if script < position:
            script = find(b"<script", position) % (end + 1)
        if style < position:
            style = find(b"<style", position) % (end + 1)
        if comment < position:
            comment = find(b"<!--", position) % (end + 1)
        start = script if script < comment else comment
        if style < start:
            start = style
        after = next_tag = page.find(b"<", start + 1) % (end + 1)
        if start == comment:
            after = find(b"-->", start + 2) % (end + 1) + 3
        elif start == script and not page.startswith(b"</script", next_tag):
            after = find(b"</script", start) % (end + 1)
        # A style may close itself, or never, so it is only cut up to the next tag.
        if start == script and not page.startswith(_ENDS_A_NAME, start + len(b"<script")):
            start = after = start + 1
        elif after > next_tag or start == style:  # only then can a mistake cost a link
            if _may_be_text(page, folded.rfind, outside, start):
                around = _end_of_markup_around(page, outside, start)
                if around > start:
                    start = after = around
            outside = after
        kept.append(view[position:start])
        position = after
    return b"".join(kept)


def _may_be_text(page: bytes, rfind: Search, since: int, at: int) -> bool:
    """A quick test for a place inside an attribute's value, a <textarea> or a <title>."""
    if _ONLY_END_TAGS(page, since, at):
        return False
    if rfind(b"<", since, at) > rfind(b">", since, at):
        return True
    for quote in (b'"', b"'"):
        last = page.rfind(quote, since, at)
        if last > 0 and page[max(last - 8, 0) : last].rstrip().endswith(b"="):
            return True
    for opening, closing in _HOLD_ONLY_TEXT:
        if (opened := rfind(opening, since, at)) >= 0 and rfind(closing, opened, at) < 0:
            return True
    return False


def _end_of_markup_around(page: bytes, since: int, at: int) -> int:
    """Read tag by tag, and give the end of the one that holds a place; else the place itself."""
    for tag in _TAG.finditer(page, since):
        if tag.end() > at:
            return tag.end() if tag.start() < at else at
    return at
