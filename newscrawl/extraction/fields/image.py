"""The story's picture. Where a story has none, sites name their logo or a placeholder instead."""

import re
from collections.abc import Iterator
from urllib.parse import unquote, urljoin, urlsplit

from newscrawl.extraction.fields.outlets import SiteNames
from newscrawl.extraction.structured_data import StructuredData

_METAS = ("og:image", "og:image:url", "twitter:image", "twitter:image:src")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_STAND_IN = re.compile(
    r"logo(?:s|type|tipo)?\b|\blogo(?![pns])|favicon|placeholder|platzhalter|fallback"
    r"|\b(?:no ?(?:image|img|photo|pic|thumb)|default (?:image|img|thumb|share|og)|touch icon)"
)
_STAND_IN_PLACE = re.compile(
    r"gravatar\.com/|/(?:avatars?|favicons?|placeholders?)/|\.(?:ico|svg)$"
)
# A name made of these and the site's name says what a picture is for, and not what it shows.
_PURPOSE = re.compile(
    r"default|standard|blank|generic|dummy|icon|share|sharing|social|og|opengraph"
)
_FILLER = re.compile(
    r"\w\w?|image|img|pic|picture|photo|thumb|thumbnail|card|banner|media|meta|site|home|homepage"
    r"|facebook|twitter|new|min|large|small|square|cropped"
)
# An address with none of these need not be taken apart.
_MAY_STAND_IN = re.compile(
    r"logo|icon|placeholder|platzhalter|fallback|no[^a-z]{0,3}(?:im|p|th)|avatar|\.ico|\.svg|"
    + _PURPOSE.pattern
)
_ID = re.compile(r"\d{5}|[0-9a-f]{12}")


def lead_image(
    data: StructuredData, site: SiteNames, title: str | None, url: str | None
) -> str | None:
    for address in _stated(data):
        try:
            if not address.startswith("https://"):
                address = urljoin(url or data.meta("og:url") or "", address)
            is_web = address.lower().startswith(("http://", "https://"))
            if is_web and not _is_stand_in(address, data, site, title or ""):
                return address
        except ValueError:
            continue
    return None


def _stated(data: StructuredData) -> Iterator[str]:
    for name in _METAS:
        yield from data.texts(data.metas.get(name))
    for story in data.stories[:3]:
        yield from data.texts(story.get("image"), "url")
        yield from data.texts(story.get("thumbnailUrl"))


def _is_stand_in(address: str, data: StructuredData, site: SiteNames, title: str) -> bool:
    if address in _logos(data):
        return True
    if not _MAY_STAND_IN.search(address.lower()):
        return False
    parts = urlsplit(address)
    path = unquote(parts.path)
    if _STAND_IN_PLACE.search(f"{parts.netloc}{path}".lower()):
        return True
    folder, _, name = path.rpartition("/")
    words = [word.lower() for word in _WORD.findall(name.rpartition(".")[0] or name)]
    words = [word for word in words if not site.resembles(word)]
    if _STAND_IN.search(" ".join(words)):
        # A story about a company may well show that company's logo.
        return not _shares_word(words, title)
    purposes = [word for word in words if _PURPOSE.fullmatch(word)]
    if not purposes or not all(word in purposes or _FILLER.fullmatch(word) for word in words):
        return False
    is_own = _ID.search(f"{path} {parts.query}") or _shares_word(_WORD.findall(folder), title)
    return not is_own


def _logos(data: StructuredData) -> list[str]:
    owners = [*data.objects, *(story.get("publisher") for story in data.stories)]
    logos = [owner["logo"] for owner in owners if isinstance(owner, dict) and "logo" in owner]
    return data.texts(logos, "url")


def _shares_word(words: list[str], title: str) -> bool:
    named = set(re.findall(r"\w{3,}", title.lower())) - {"the", "and", "for", "new", "news"}
    return not named.isdisjoint(words)
