"""Reads what one link tag says, whichever site it stands on."""

import re

from msgspec import Struct

from newscrawl.discovery import markup
from newscrawl.discovery.pagers import Turn, pager_label
from newscrawl.records import Kind
from newscrawl.scope.classify import link_kind
from newscrawl.scope.dates import date_in_url
from newscrawl.scope.urls import clean_url, path_of
from newscrawl.settings import Strictness

_OTHER_SCHEME = re.compile(r"(?!https?:)[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_TURNS = re.compile(r"""rel\s*=\s*["']?[\w ]{0,30}?(?:next|prev)""")
_FEED_TYPE = re.compile(r"(?:rss|atom|rdf)\+xml|feed\+json|(?:text|application)/xml")
_FEED_PATH = re.compile(
    r"(?:/(?:feed|rss2?|atom)/?|\.(?:rss|atom|rdf)|(?:rss|feed|atom)[^?]*\.xml|/(?:feed|rss)\.\w+"
    r"|/index\.xml)(?:\?|$)|[?&](?:feed|format|output|type)=(?:rss|atom|feed)"
)
_FEED_ANCHOR = re.compile(r"(?:\w+ )?(?:rss|atom|xml)(?:[ -]?\w+)?|feeds?", re.IGNORECASE)
_SITEMAP_PATH = re.compile(r"sitemap[^?]*\.xml(?:\.gz)?(?:\?|$)")
_COMMENT_FEED = re.compile(r"comments\b|comments?[_-](?:feed|rss)|oembed|wp-json")


class Target(Struct, frozen=True, gc=False):
    url: str | None  # cleaned; None where the address is not valid
    kind: Kind | None = None  # None for the canonical link
    date: int | None = None
    label: int | Turn | None = None


def read_tag(tag: str, href: str, base: str, strictness: Strictness) -> Target | None:
    """None for a tag that leads to no page: a style sheet, a fragment, `mailto:`."""
    if not href or href[0] == "#" or _OTHER_SCHEME.match(href):
        return None
    in_head = tag[0] in "lL"
    rel = markup.attribute(tag, "rel").lower() if in_head or _TURNS.search(tag) else ""
    if in_head and not _is_navigation(tag, rel):
        return None
    url = None if _is_placeholder(href) else clean_url(href, base)
    if url is None or (in_head and "canonical" in rel):
        return Target(url)
    anchor = markup.anchor_text(tag)
    label = pager_label(url, anchor, rel)
    kind = _listing_kind(url, anchor, declared=in_head and "alternate" in rel)
    if kind is None:
        kind = link_kind(url, anchor if label in (None, Turn.UNLABELLED) else "", strictness)
    return Target(url, kind, date_in_url(url), label)


def _is_placeholder(href: str) -> bool:
    """Templates that a script is meant to fill in."""
    return "{" in href and ("{{" in href or "${" in href or "{%" in href)


def _is_navigation(tag: str, rel: str) -> bool:
    """Most <link> tags name styles, icons and translations."""
    if "alternate" in rel:
        return _FEED_TYPE.search(markup.attribute(tag, "type").lower()) is not None
    return not {"canonical", "next", "prev", "sitemap"}.isdisjoint(rel.split())


def _listing_kind(url: str, anchor: str, declared: bool) -> Kind | None:
    path = path_of(url).lower()
    if "sitemap" in path and _SITEMAP_PATH.search(path):
        return Kind.SITEMAP
    hinted = "feed" in path or "rss" in path or "atom" in path or ".xml" in path or ".rdf" in path
    if not declared and not (
        hinted and (_FEED_PATH.search(path) or _FEED_ANCHOR.fullmatch(anchor))
    ):
        return None
    # A feed under one story's address carries the comments on that story.
    story, feed, _ = url.partition("?")[0].rpartition("/feed")
    under_story = feed and story.count("/") > 2 and link_kind(story, "", "strict") is Kind.ARTICLE
    return Kind.OTHER if under_story or _COMMENT_FEED.search(path) else Kind.FEED
