"""Reads tags straight from a page's text. Every pattern takes linear time on any input."""

import re
from functools import cache
from html import unescape
from html.entities import html5
from typing import NamedTuple

MAX_ANCHOR_MARKUP = 4000

# A quote counts only after "=", and one that is never closed is an ordinary character.
_ATTRIBUTES = r"""[^>=]*+(?:=\s*+(?:"[^"]{0,8192}+"|'[^']{0,8192}+')?+[^>=]*+)*+"""
_COMMENT = r"!--(?:[^-]*+(?:-(?!->)[^-]*+)*+)"
_SCRIPT = r"[sS](?i:cript)\b[^<]*+(?:<(?!/(?i:script))[^<]*+)*+"
_STYLE = r"[sS](?i:tyle)\b[^<]*+"
_ENDS_ANCHOR = r"/?[aA][\s>]|!--|(?i:script|(?:area|link|meta|base)\s)"
_TAGS = re.compile(
    rf"""<(?=[aAlLsS!bBmM])(?:
        ( [aA]\s{_ATTRIBUTES}>?+[^<]*+(?:<(?!{_ENDS_ANCHOR})[^<]*+){{0,60}}+
        | (?:[lL](?i:ink)|[aA](?i:rea)|[bB](?i:ase))\s{_ATTRIBUTES}
        | [mM](?i:eta\s(?=[^<>]{{0,2000}}?http-equiv)){_ATTRIBUTES}
        ) | {_SCRIPT} | {_COMMENT}
    )""",
    re.VERBOSE,
)
_USUAL_LINK = re.compile(
    rf'''[a-z]++ (?:(?!href=)[a-z-]++="[^"]*+" )*+href="([^"&\s]*+)"{_ATTRIBUTES}>?'''
)
_OPENING = re.compile(rf"\w+{_ATTRIBUTES}>?")
_INVISIBLE = re.compile(rf"<(?:{_SCRIPT}|{_STYLE}|{_COMMENT}|[^>]*+>?)")
_ENTITY = re.compile(r"&(?:#\d{1,7};?|#[xX][0-9a-fA-F]{1,6};?|(\w{2,32};))")


class Tags(NamedTuple):
    """Distinct tags in document order, each without its "<"."""

    links: list[str]  # <a> with its content, <area> and <link>
    bases: list[str]
    refreshes: list[str]


def link_tags(html: str) -> Tags:
    tags = Tags([], [], [])
    for tag in dict.fromkeys(_TAGS.findall(html)):
        initial = tag[:1]
        if not initial:  # a script or a comment
            continue
        if initial in "aAlL":
            tags.links.append(tag)
        elif initial in "bB":
            tags.bases.append(tag)
        elif attribute(tag, "http-equiv").lower() == "refresh":
            tags.refreshes.append(tag)
    return tags


def split_link(tag: str) -> tuple[str, str]:
    """A link's address, and the markup that it encloses."""
    if usual := _USUAL_LINK.match(tag):
        return usual[1], tag[usual.end() :]
    opening = _OPENING.match(tag)
    return attribute(tag, "href"), tag[opening.end() :] if opening else ""


def attribute(tag: str, name: str) -> str:
    """The value as a browser reads it, or "" where the tag has none."""
    found = _attribute_pattern(name).match(tag)
    if not found:
        return ""
    value = (found[1] or found[2] or found[3] or "").strip()
    return resolve_entities(value)


@cache
def _attribute_pattern(name: str) -> re.Pattern[str]:
    other = rf"""(?!{name}\s*=)[^\s=>]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+"""
    return re.compile(
        rf"""\w++(?:\s*+{other})*+\s*+{name}\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+))""", re.I
    )


def resolve_entities(text: str) -> str:
    return _ENTITY.sub(_resolve_entity, text) if "&" in text else text


def _resolve_entity(found: re.Match[str]) -> str:
    """A name needs its semicolon here, so that `?id=7&copy=1` stays as it is."""
    return html5.get(found[1], found[0]) if found[1] else unescape(found[0])


def shown_text(content: str) -> str:
    text = content[:MAX_ANCHOR_MARKUP]
    if "<" in text:
        text = _INVISIBLE.sub(" ", text)
    return " ".join(resolve_entities(text).split())


def described_text(tag: str, content: str) -> str:
    """What the title, label or picture says of a link that shows no text."""
    picture = content[content.find("<img") + 1 :][:MAX_ANCHOR_MARKUP] if "<img" in content else ""
    text = attribute(tag, "title") or attribute(tag, "aria-label") or attribute(picture, "alt")
    return " ".join(resolve_entities(text).split())


def text_length(html: str) -> int:
    """How many visible characters a page has, spaces aside."""
    return sum(map(len, _INVISIBLE.sub("", html).split()))
