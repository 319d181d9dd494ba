"""Reads the two halves of a link: its path and its anchor text.

Neither depends on the other or on the site, so each is cached by itself.
"""

import re
from functools import lru_cache

from msgspec import Struct

from newscrawl.dates.in_url import date_in_url
from newscrawl.discovery import feeds, scan
from newscrawl.discovery.entries import checksum
from newscrawl.discovery.pagination import Direction, label_by_address, label_by_text
from newscrawl.records import Kind
from newscrawl.urls.attachments import attachment_type
from newscrawl.urls.classify import (
    STRONG,
    AnchorSigns,
    PathSigns,
    anchor_signs,
    link_kind,
    path_signs,
)
from newscrawl.urls.clean import clean_url

_CACHE_SIZE = 25_000  # each of paths and texts
_LONGEST_CACHED = 400

_ANY_ORIGIN = "http://a.invalid"
_OTHER_SCHEME = re.compile(r"(?!https?:)[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_TELLING_REL = re.compile(r"""rel\s*=\s*["']?[\w ]{0,30}?(?:next|prev|attachment|shortlink)""")
_HEAD_RELS = frozenset({"next", "prev", "sitemap", feeds.API_RELATION})
_FEED_TYPE = re.compile(r"(?:rss|atom|rdf)\+xml|feed\+json|(?:text|application)/xml")
_FEED_HINT = re.compile(r"feed|rss|atom|\.xml|\.rdf")
_FEED_PATH = re.compile(
    r"(?:/(?:feed|rss2?|atom)/?|\.(?:rss|atom|rdf)|(?:rss|feed|atom)[^?]*\.xml|/(?:feed|rss)\.\w+"
    r"|/index\.xml)(?:\?|$)|[?&](?:feed|format|output|type)=(?:rss|atom|feed)"
)
_FEED_ANCHOR = re.compile(r"(?:\w+ )?(?:rss|atom|xml)(?:[ -]?\w+)?|feeds?", re.IGNORECASE)
_SITEMAP_PATH = re.compile(r"sitemap[^?]*\.xml(?:\.gz)?(?:\?|$)")
_COMMENT_FEED = re.compile(
    r"comments\b|comments?[_-](?:feed|rss)|oembed|wp-json|/attachment/"
    r"|\?(?=(?:.*&)?feed=)(?:.*&)?(?:p|page_id|attachment_id|name|pagename)="
)
_ROUTE = re.compile(r"#!?/\w|#!\w")
_OF_ONE_STORY = re.compile(r"\d{4}|(?:[-_][^-_/]++){4}")
_UPLOAD = re.compile(r"wp-image-\d|attachment-(?:thumbnail|medium|large|full)")


class Path(Struct, frozen=True, gc=False):
    """A path with its query, on any host."""

    cleaned: str
    signs: PathSigns
    date: int | None
    label: Direction | None
    listing: Kind | None  # where the path alone says that it is a feed or a sitemap
    hints_at_feed: bool
    is_file: bool
    may_be_reused: bool  # no id, date or long slug ties it to one story


class Anchor(Struct, frozen=True, gc=False):
    text: str
    signs: AnchorSigns
    label: int | Direction | None
    headline: int  # its checksum, if it is long enough for one


def read_path(path: str) -> Path | None:
    """None where it is not valid."""
    return _cached_path(path) if len(path) <= _LONGEST_CACHED else _read_path(path)


def read_anchor(tag: str, content: str) -> Anchor:
    """What the link shows, or else what its title, label or picture says."""
    text = scan.shown_text(content) or scan.described_text(tag, content)
    return _cached_text(text) if len(text) <= _LONGEST_CACHED else _read_text(text)


def leads_to_a_page(href: str) -> bool:
    """Not so a fragment or `mailto:`."""
    return bool(href) and href[0] != "#" and not _OTHER_SCHEME.match(href)


def is_route(href: str) -> bool:
    """Whether a fragment names the page, as in `#!/story/1`, which only a script can follow."""
    return "#" in href and _ROUTE.search(href) is not None


def shows_attachment(path: Path, content: str) -> bool:
    """Whether a link is a picture in a story, and leads to that picture's page below the story."""
    if (start := content.find("<img")) < 0 or "?" in path.cleaned:
        return False
    story, _, name = path.cleaned.rstrip("/").rpartition("/")
    is_short = name.count("-") < 3 and not name.isdigit()
    if not (is_short or "wp-image-" in content or "attachment-" in content):
        return False
    picture = content[start:].lower()
    is_named_after = f"/{name}." in picture or f"/{name}-" in picture
    is_upload = _UPLOAD.search(picture) and "wp-post-image" not in picture
    if bool(is_upload) + is_named_after + is_short < 2 or scan.shown_text(content):
        return False
    above = read_path(f"{story}/")
    return above is not None and above.signs.points >= (0 if is_upload else STRONG)


def is_placeholder(href: str) -> bool:
    """Templates that a script is meant to fill in."""
    return "{" in href and ("{{" in href or "${" in href or "{%" in href)


def rel_of(tag: str) -> str | None:
    """The `rel` where it matters. None for a <link> that names a style, icon or translation."""
    if tag[0] not in "lL":
        tells = "rel" in tag and _TELLING_REL.search(tag)
        return scan.attribute(tag, "rel").lower() if tells else ""
    rel = scan.attribute(tag, "rel").lower()
    if "alternate" in rel:
        return rel if _FEED_TYPE.search(scan.attribute(tag, "type").lower()) else None
    return None if _HEAD_RELS.isdisjoint(rel.split()) else rel


def listing_kind(path: Path, anchor: str, declared: bool) -> Kind | None:
    """`declared`: the page's head calls it a feed."""
    if path.listing is None and (
        declared or (path.hints_at_feed and _FEED_ANCHOR.fullmatch(anchor))
    ):
        return _feed_kind(path.cleaned)
    return path.listing


def _read_path(path: str) -> Path | None:
    if is_placeholder(path) or (url := clean_url(_ANY_ORIGIN + path)) is None:
        return None
    path = url.removeprefix(_ANY_ORIGIN)
    lower = path.lower()
    hints = _FEED_HINT.search(lower) is not None
    listing = None
    if "sitemap" in lower and _SITEMAP_PATH.search(lower):
        listing = Kind.SITEMAP
    elif hints and _FEED_PATH.search(lower):
        listing = _feed_kind(path)
    is_file = attachment_type(url) is not None
    signs, date, label = path_signs(url), date_in_url(url), label_by_address(url)
    return Path(path, signs, date, label, listing, hints, is_file, not _OF_ONE_STORY.search(path))


def _read_text(text: str) -> Anchor:
    kept, signs = text[:_LONGEST_CACHED], anchor_signs(text)
    return Anchor(kept, signs, label_by_text(text), checksum(kept) if signs.headline else 0)


def _feed_kind(path: str) -> Kind:
    """A feed under one story's address carries the comments on that story."""
    story = path.partition("?")[0].rpartition("/feed")[0]
    under_story = story and link_kind(_ANY_ORIGIN + story, "", "strict") is Kind.ARTICLE
    return Kind.OTHER if under_story or _COMMENT_FEED.search(path.lower()) else Kind.FEED


_cached_path = lru_cache(_CACHE_SIZE)(_read_path)
_cached_text = lru_cache(_CACHE_SIZE)(_read_text)
