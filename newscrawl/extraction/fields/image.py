"""The story's picture. Where a story has none, sites name their logo or a placeholder instead."""

import re
from collections.abc import Iterator
from urllib.parse import unquote, urljoin

from newscrawl.extraction.fields.outlets import SiteNames
from newscrawl.extraction.structured_data import StructuredData

_METAS = ("og:image", "og:image:url", "twitter:image", "twitter:image:src")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_STAND_IN = re.compile(
    r"logo(?:s|type|tipo)?\b|\blogo(?![pns])|favicon|placeholder|platzhalter|fallback"
    r"|\b(?:no ?(?:image|img|photo|pic|thumb|preview)"
    r"|default (?:image|img|thumb|share|og)|touch icon)"
)
_STAND_IN_PLACE = re.compile(
    r"gravatar\.com/|/(?:avatars?|profile_images|favicons?|placeholders?)/"
    r"|/wp-content/(?:themes|plugins)/"
    r"|\.(?:ico|svg)$|/[a-z]{0,4}[-_]?(180|192|256|512)x\1\.png$"  # the sizes of icons
)
# A name made of these and the site's name says what a picture is for, and not what it shows.
_PURPOSE = re.compile(
    r"default|standard|blank|generic|dummy|spacer|clear|transparent|pixel|icon|share|sharing|social|og|opengraph"
)
_FILLER = re.compile(
    r"\w\w?|image|img|pic|picture|photo|thumb|thumbnail|card|banner|media|meta|site|home|homepage"
    r"|facebook|twitter|new|min|large|small|square|cropped"
)
_SIZE = re.compile(r"[-_]\d+x\d+$|@\dx$")
_MOST_WORDS = 6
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
    path, _, query = unquote(address).partition("#")[0].partition("?")
    is_front_page = not query and path.rstrip("/").count("/") == 2
    if is_front_page or _STAND_IN_PLACE.search(path.lower()) or address in _logos(data):
        return True
    folder, _, name = path.rpartition("/")
    stem = _SIZE.sub("", name.rpartition(".")[0] or name)
    if any(_is_crop(icon, folder, stem) for icon in data.metas.get("msapplication-tileimage", ())):
        return True  # the site's icon
    words = " ".join(_WORD.findall(stem)).lower().split()
    if _STAND_IN.search(" ".join(words)):
        # A story about a company may well show that company's logo.
        return not _shares_word([word for word in words if not site.resembles(word)], title)
    if len(words) > _MOST_WORDS:
        return False
    others = [word for word in words if not site.resembles(word)]
    is_site = len(others) < len(words) and not any(map(str.isdigit, stem))
    if not (is_site or any(map(_PURPOSE.fullmatch, others))):
        return False
    if not all(_PURPOSE.fullmatch(word) or _FILLER.fullmatch(word) for word in others):
        return False
    folder = "".join(folder.split("/", 3)[3:])
    is_own = _ID.search(f"{folder} {name} {query}") or _shares_word(_WORD.findall(folder), title)
    return not is_own


def _is_crop(address: str, folder: str, stem: str) -> bool:
    other_folder, _, name = address.partition("?")[0].rpartition("/")
    other = _SIZE.sub("", name.rpartition(".")[0])
    return other_folder == folder and other.removeprefix("cropped-") == stem.removeprefix(
        "cropped-"
    )


def _logos(data: StructuredData) -> list[str]:
    owners = [*data.objects, *(story.get("publisher") for story in data.stories)]
    logos = [owner["logo"] for owner in owners if isinstance(owner, dict) and "logo" in owner]
    return data.texts(logos, "url")


def _shares_word(words: list[str], title: str) -> bool:
    named = set(re.findall(r"\w{3,}", title.lower())) - {"the", "and", "for", "new", "news"}
    return not named.isdisjoint(words)
