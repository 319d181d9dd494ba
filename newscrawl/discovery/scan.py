"""Reads tags straight from a page's source. Every search takes linear time on any input."""

import re
from collections.abc import Iterator
from functools import cache
from html import unescape
from html.entities import html5

from newscrawl.extraction.page_source import PageSource
from newscrawl.urls.clean import clean_url

MAX_ANCHOR_MARKUP = 4000

# A quote counts only after "=", and one that is never closed is an ordinary character.
_ATTRIBUTES = r"""[^>=]*+(?:=\s*+(?:"[^"]{0,8192}+"|'[^']{0,8192}+')?+[^>=]*+)*+"""
_SPACES = frozenset(b" \t\n\r\f")
_ANCHOR = re.compile(
    rf"""<( a\s{_ATTRIBUTES}>?+[^<]*+(?:<(?!/?a[\s>]|area\s)[^<]*+){{0,60}}+
          | area\s{_ATTRIBUTES} )""".encode(),
    re.VERBOSE | re.IGNORECASE,
)
_BUTTON = re.compile(
    rf"<button(\s{_ATTRIBUTES})>?+([^<]*+(?:<(?!/?button)[^<]*+){{0,20}}+)".encode()
)
_ADDRESS_TO_LOAD = re.compile(
    rb"""\s(?:hx-get|data-[\w-]{1,30})=("(?:[/?]|https?:)[^"]*"|'(?:[/?]|https?:)[^']*')"""
)
_OPENING = re.compile(rf"\w+{_ATTRIBUTES}>?")
_ANY_TAG = re.compile(r"<[^>]*+>?")
_ENTITY = re.compile(r"&(?:#\d{1,7};?|#[xX][0-9a-fA-F]{1,6};?|(\w{2,32};))")


def link_tags(page: PageSource) -> list[bytes]:
    """The distinct <link> and <area> tags, and <a> tags with their content, less the first "<"."""
    markup, find = page.markup, page.find
    tags = dict.fromkeys(_tags_named(page, b"link"))
    start = find(b"<a")
    while start >= 0:
        following = find(b"<a", start + 2)
        # Most links are closed before anything else begins with "a". The pattern reads the others.
        if (end := find(b"</a", start, following)) >= 0 and markup[start + 2] in _SPACES:
            tags[markup[start + 1 : end]] = None
        elif found := _ANCHOR.match(markup, start):
            tags[found[1]] = None
            following = find(b"<a", found.end())
        start = following
    return list(tags)


def buttons_as_links(page: PageSource) -> Iterator[tuple[bytes, str]]:
    """Each button that holds an address for a script to load: a link to that, and its text."""
    for found in _BUTTON.finditer(page.markup):
        if address := _ADDRESS_TO_LOAD.search(found[1]):
            text = shown_text(found[2].decode(errors="replace"))
            yield b"a href=%s>%s" % (address[1], found[2]), text


def tags_holding(page: PageSource, name: bytes, word: bytes) -> Iterator[str]:
    """The tags of this name that hold a word. Only the word is searched for, which is quick."""
    position = 0
    while (at := page.find(word, position)) >= 0:
        start = page.rfind(b"<" + name, position, at)
        found = _tag_pattern(name).match(page.markup, start) if start >= 0 else None
        position = max(at + 1, found.end() if found else 0)
        if found and found.end() > at:
            yield found[1].decode(errors="replace")


def base_of(page: PageSource, url: str) -> str:
    """What the page's relative links are resolved against."""
    for tag in _tags_named(page, b"base"):
        if href := attribute(tag.decode(errors="replace"), "href"):
            return clean_url(href, url) or url
    return url


def split_link(tag: str) -> tuple[str, str, str]:
    """A link's opening tag, its address, and the markup that it encloses."""
    opening, _, content = tag.partition(">")
    before, _, rest = opening.partition(' href="')
    href, closed, after = rest.partition('"')
    # Paired quotes of one kind show that neither the ">" nor the "href" is inside a value.
    if closed and "'" not in opening and before.count('"') % 2 == after.count('"') % 2 == 0:
        return opening, resolve_entities(href.strip()), content
    end = found.end() if (found := _OPENING.match(tag)) else len(tag)
    return tag[:end], attribute(tag, "href"), tag[end:]


def attribute(tag: str, name: str) -> str:
    """The value as a browser reads it, or "" where the tag has none."""
    found = _attribute_pattern(name).match(tag)
    if not found:
        return ""
    value = (found[1] or found[2] or found[3] or "").strip()
    return resolve_entities(value)


def resolve_entities(text: str) -> str:
    return _ENTITY.sub(_resolve_entity, text) if "&" in text else text


def shown_text(content: str) -> str:
    text = content[:MAX_ANCHOR_MARKUP]
    if "<" in text:
        text = _ANY_TAG.sub(" ", text)
    return " ".join(resolve_entities(text).split())


def described_text(tag: str, content: str) -> str:
    """What the title, label or picture says of a link that shows no text."""
    picture = content[content.find("<img") + 1 :][:MAX_ANCHOR_MARKUP] if "<img" in content else ""
    for holder, name in ((tag, "title"), (tag, "aria-label"), (picture, "alt")):
        if name in holder.lower() and (text := attribute(holder, name)):
            return " ".join(resolve_entities(text).split())
    return ""


def text_length(page: PageSource) -> int:
    """How many visible characters a page has, spaces aside."""
    return sum(map(len, _ANY_TAG.sub("", page.text()).split()))


def _tags_named(page: PageSource, name: bytes) -> Iterator[bytes]:
    """Those that have attributes, less the first "<"."""
    opening, pattern, position = b"<" + name, _tag_pattern(name), 0
    while (start := page.find(opening, position)) >= 0:
        found = pattern.match(page.markup, start)
        position = found.end() if found else start + 1
        if found:
            yield found[1]


@cache
def _tag_pattern(name: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"<((?i:%s)\s%s)" % (name, _ATTRIBUTES.encode()))


@cache
def _attribute_pattern(name: str) -> re.Pattern[str]:
    other = rf"""(?!{name}\s*=)[^\s=>]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+"""
    return re.compile(
        rf"""\w++(?:\s*+{other})*+\s*+{name}\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+))""", re.I
    )


def _resolve_entity(found: re.Match[str]) -> str:
    """A name needs its semicolon here, so that `?id=7&copy=1` stays as it is."""
    return html5.get(found[1], found[0]) if found[1] else unescape(found[0])
