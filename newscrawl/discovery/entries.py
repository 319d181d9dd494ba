"""What feeds and sitemaps have in common: entries, and XML that need not be well-formed."""

import re
from html import escape

from msgspec import Struct

from newscrawl.discovery.markup import resolve_entities
from newscrawl.records import Kind, Link, Reason
from newscrawl.scope.urls import clean_url

MAX_ENTRIES = 500_000

_COMMENT_OR_CDATA = re.compile(r"<!(?:--.*?(?:-->|\Z)|\[CDATA\[(.*?)(?:\]\]>|\Z))", re.DOTALL)


class Listing(Struct):
    """A feed's or sitemap's links: cleaned, but not yet checked against a site's scope."""

    kind: Kind
    links: list[Link] = []
    dropped: dict[Reason, int] = {}


class Collector:
    """Builds a listing of distinct links, and counts what it has to leave out."""

    def __init__(self, kind: Kind, base: str) -> None:
        self.listing = Listing(kind)
        self._base = base
        self._seen: set[str] = set()

    def admit(self, address: str, base: str | None = None) -> str | None:
        """The cleaned address, if it is good, new and within the limit."""
        if len(self._seen) >= MAX_ENTRIES:
            self.drop(Reason.TOO_MANY_LINKS)
            return None
        is_placeholder = address.lower() in ("", "none", "null", "undefined")
        url = None if is_placeholder else clean_url(address, base or self._base)
        if url is None:
            self.drop(Reason.BAD_URL)
        elif url not in self._seen:
            self._seen.add(url)
            return url
        return None

    def add(self, link: Link) -> None:
        self.listing.links.append(link)

    def drop(self, reason: Reason) -> None:
        self.listing.dropped[reason] = self.listing.dropped.get(reason, 0) + 1


def only_tags(xml: str) -> str:
    """The XML without comments and with CDATA escaped, so that every "<" opens a tag."""
    if "<!" not in xml:
        return xml
    return _COMMENT_OR_CDATA.sub(lambda found: escape(found[1] or "", quote=False), xml)


def element(names: str) -> re.Pattern[str]:
    """Finds the text of an element. One that is cut off before its end tag is not found."""
    return re.compile(rf"<(?:{names})(?:\s[^<>]*+(?<!/))?>([^<]*+)</", re.IGNORECASE)


def text_of(pattern: re.Pattern[str], xml: str) -> str:
    found = pattern.search(xml)
    return plain(found[1]) if found else ""


def plain(text: str) -> str:
    """Entities that the document declares itself are never expanded."""
    text = text.strip()
    return resolve_entities(text).replace("&amp;", "&") if "&" in text else text
