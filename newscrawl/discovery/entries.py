"""Collects the entries of a feed or a sitemap as distinct, cleaned links."""

import re
import unicodedata
import zlib
from html import unescape

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.dates.in_url import date_in_url
from newscrawl.dates.parse import FeedDate, parse_feed_date
from newscrawl.records import Kind, Labels, Link, Reason
from newscrawl.text import ASCII_MARKS
from newscrawl.urls.clean import clean_url, query_of, urls_kept_apart

MAX_ENTRIES = 500_000
_LONGEST_LABEL = 300
_DAY_IN_ANY_ZONE = 50 * 3600  # from its start in the first zone to its end in the last

_TAG = re.compile(r"</?[a-z][^<>]*+>")


class LinkList(Struct):
    """A feed's or sitemap's links: cleaned, but not yet checked against a site's scope."""

    kind: Kind
    links: list[Link] = []
    dropped: dict[Reason, int] = {}


class LinkListBuilder:
    """Gathers links, and counts what it has to leave out."""

    def __init__(self, kind: Kind, url: str) -> None:
        self._result = LinkList(kind)
        self._url = url
        self._entries: list[tuple[Link, str]] = []  # each with its address as it was written

    @property
    def has_links(self) -> bool:
        return bool(self._entries)

    def admit(self, address: str, base: str | None = None) -> str | None:
        """The cleaned address, if it is good and within the limit."""
        if len(self._entries) >= MAX_ENTRIES:
            self.drop(Reason.TOO_MANY_LINKS)
            return None
        is_placeholder = address.lower() in ("", "none", "null", "undefined")
        url = None if is_placeholder else clean_url(address, base or self._url)
        if url is None:
            self.drop(Reason.BAD_URL)
        return url

    def add(self, link: Link, address: str) -> None:
        self._entries.append((link, address))

    def add_story(
        self,
        address: str,
        title: str,
        published: str,
        updated: str = "",
        base: str | None = None,
        protected: bool | None = None,
        author: str = "",
    ) -> None:
        """What a feed or a news sitemap lists is a story, whatever its address looks like."""
        if url := self.admit(address, base):
            first = parse_feed_date(published)
            changed = parse_feed_date(updated) if updated else None
            known = first or changed
            date, iso = known.latest if known else date_in_url(url), first.iso if first else None
            link = Link(url, Kind.ARTICLE, date, iso, headline=checksum(title), protected=protected)
            if title or author:
                link = replace(link, labels=Labels(_as_label(title), _as_label(author)))
            self.add(with_modified(link, changed), address)

    def add_next_page(self, address: str, *, guess: bool = False) -> None:
        if address and (url := self.admit(address)) and url != self._url:
            self.add(Link(url, Kind.FEED, next_page=True, guess=guess), url)

    def drop(self, reason: Reason) -> None:
        self._result.dropped[reason] = self._result.dropped.get(reason, 0) + 1

    def finish(self) -> LinkList:
        """The links in the order of their entries, each address once."""
        restored = self._restored()
        links: dict[str, tuple[Link, str]] = {}
        for link, address in self._entries:
            if link.url in restored:
                kind = Kind.ARTICLE if link.kind is Kind.HUB else link.kind
                link = replace(link, url=restored[link.url][query_of(address)], kind=kind)
            _, first = links.setdefault(link.url, (link, address))
            if first.partition("#")[2] != address.partition("#")[2]:
                self.drop(Reason.BAD_URL)  # a server never sees what tells these two apart
        self._result.links = [link for link, _ in links.values()]
        return self._result

    def _restored(self) -> dict[str, dict[str, str]]:
        """Entries that cleaning made one are several stories, unless they share a headline."""
        headlines: dict[str, dict[str, int]] = {}
        for link, address in self._entries:
            if "?" in address:
                headlines.setdefault(link.url, {})[query_of(address)] = link.headline
        return {
            url: urls_kept_apart(url, by_query)
            for url, by_query in headlines.items()
            if len(by_query) > 1 and len({own or query for query, own in by_query.items()}) > 1
        }


def with_modified(link: Link, changed: FeedDate | None) -> Link:
    if changed is None:
        return link
    is_instant = len(changed.iso) > len("YYYY-MM-DDThh:mm:ss")
    return replace(
        link, modified=changed.latest if is_instant else changed.latest - _DAY_IN_ANY_ZONE
    )


def _as_label(markup: str) -> str:
    text = " ".join(unescape(_TAG.sub("", markup)).split())
    return text if len(text) <= _LONGEST_LABEL else ""


def checksum(title: str) -> int:
    """The same for a title in any feed's markup, case and punctuation. 0 where there is none."""
    text = unicodedata.normalize("NFKC", unescape(title)).casefold()
    # Most marks are ASCII, and bytes lose those much faster than a string does.
    letters = _TAG.sub("", text).encode(errors="ignore").translate(None, ASCII_MARKS).decode()
    if not letters.isalnum():
        letters = "".join(filter(str.isalnum, letters))
    return (zlib.crc32(letters.encode()) or 1) if letters else 0
