"""Finds the links of a page without building its tree.

One pattern cuts the page into link tags. What a tag means is remembered per site, so the menus
that every page repeats cost one dictionary look-up each.
"""

import re
from collections import OrderedDict

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.discovery import markup
from newscrawl.discovery.pagers import PagerLink, Turn, pager_label, turn_page
from newscrawl.records import Kind, Link, Reason
from newscrawl.scope.classify import link_kind
from newscrawl.scope.dates import date_in_url
from newscrawl.scope.urls import clean_url, path_of
from newscrawl.scope.whitelist import Scope
from newscrawl.settings import Strictness

MAX_LINKS = 20_000
MAX_REMEMBERED = 150_000
MAX_REFRESH_SECONDS = 15
MAX_FORWARDING_TEXT = 400

_OTHER_SCHEME = re.compile(r"(?!https?:)[a-z][a-z0-9+.-]*:", re.IGNORECASE)
# A host that cleaning would leave as it is can be refused without cleaning.
_PLAIN_HOST = re.compile(r"(?:https?:)?//([a-z0-9.-]+\.[a-z]+)(?:[/?#]|$)")
_FROM_ROOT = re.compile(r"/(?![/\\\s])")
_TURNS = re.compile(r"""rel\s*=\s*["']?[\w ]{0,30}?(?:next|prev)""")
_FEED_TYPE = re.compile(r"(?:rss|atom|rdf)\+xml|feed\+json|(?:text|application)/xml")
_FEED_PATH = re.compile(
    r"(?:/(?:feed|rss2?|atom)/?|\.(?:rss|atom|rdf)|(?:rss|feed|atom)[^?]*\.xml|/(?:feed|rss)\.\w+"
    r"|/index\.xml)(?:\?|$)|[?&](?:feed|format|output|type)=(?:rss|atom|feed)"
)
_FEED_ANCHOR = re.compile(r"(?:\w+ )?(?:rss|atom|xml)(?:[ -]?\w+)?|feeds?", re.IGNORECASE)
_SITEMAP_PATH = re.compile(r"sitemap[^?]*\.xml(?:\.gz)?(?:\?|$)")
_COMMENT_FEED = re.compile(r"comments\b|comments?[_-](?:feed|rss)|oembed|wp-json")
_REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.I)
_PREFERENCE = {Kind.FEED: 0, Kind.SITEMAP: 0, Kind.ARTICLE: 1, Kind.HUB: 2, Kind.OTHER: 3}


class Found(Struct):
    """What a page links to."""

    links: list[Link] = []
    dropped: dict[Reason, int] = {}
    canonical: str | None = None
    refresh: str | None = None  # where a forwarding page leads; not yet checked against the scope
    pager: list[PagerLink] = []


class _Meaning(Struct, frozen=True, gc=False):
    """What one tag says."""

    url: str
    link: Link | None = None
    refusal: Reason | None = None
    pager: PagerLink | None = None
    canonical: bool = False


_NOTHING = _Meaning("")


class LinkFinder:
    """Keep one per process: it gets faster as it learns each site's menus."""

    def __init__(self, strictness: Strictness = "normal") -> None:
        self._strictness = strictness
        self._memories: OrderedDict[tuple[str, str], dict[int, _Meaning]] = OrderedDict()
        self._remembered = 0

    def find(self, html: str, url: str, scope: Scope) -> Found:
        tags = markup.link_tags(html)
        base = _base_of(tags, url)
        found = Found()
        links: dict[str, Link] = {}
        refused: dict[str, Reason] = {}
        for meaning in self._meanings(tags.links, base, scope):
            if link := meaning.link:
                known = links.setdefault(link.url, link)
                if known is not link and _PREFERENCE[link.kind] < _PREFERENCE[known.kind]:
                    links[link.url] = link
                if meaning.pager:
                    found.pager.append(meaning.pager)
            elif meaning.refusal:
                refused[meaning.url] = meaning.refusal
            elif meaning.canonical and not found.canonical:
                found.canonical = meaning.url
        for target, reason in refused.items():
            if target not in links:
                found.dropped[reason] = found.dropped.get(reason, 0) + 1
        links.pop(url, None)
        if found.pager:
            _follow_pager(url, found.pager, links)
        found.links = list(links.values())
        if len(links) > MAX_LINKS:
            found.dropped[Reason.TOO_MANY_LINKS] = len(links) - MAX_LINKS
            del found.links[MAX_LINKS:]
        found.refresh = _forwarding(tags, html, url, base)
        return found

    def _meanings(self, tags: list[str], base: str, scope: Scope) -> list[_Meaning]:
        origin = base[: base.find("/", 8)]
        key = (scope.fingerprint, origin)
        before = len(self._memories[key]) + 1 if key in self._memories else 0
        memory = self._memories.setdefault(key, {})
        self._memories.move_to_end(key)
        # Hashes stand for the tags, which are long. A relative link means one thing per folder.
        folder = hash(base.partition("?")[0].rpartition("/")[0])
        meanings = []
        for tag in tags:
            meaning = memory.get(hash(tag)) or memory.get(hash(tag) ^ folder)
            if meaning is None:
                href = markup.href_of(tag)
                if _FROM_ROOT.match(href):
                    href = origin + href
                meaning = self._read(tag, href, base, scope)
                if meaning is _NOTHING or href.startswith(("//", "http://", "https://")):
                    memory[hash(tag)] = meaning
                elif not href.startswith("?"):
                    memory[hash(tag) ^ folder] = meaning
            meanings.append(meaning)
        self._remembered += len(memory) + 1 - before
        while self._remembered > MAX_REMEMBERED:
            self._remembered -= len(self._memories.popitem(last=False)[1]) + 1
        return meanings

    def _read(self, tag: str, href: str, base: str, scope: Scope) -> _Meaning:
        in_head = tag[0] in "lL"
        if plain := _PLAIN_HOST.match(href):
            if not in_head and not scope.covers(plain[1]):
                return _Meaning(href, None, Reason.WHITELIST)
        elif not href or href[0] == "#" or _OTHER_SCHEME.match(href):
            return _NOTHING
        rel = markup.attribute(tag, "rel").lower() if in_head or _TURNS.search(tag) else ""
        if in_head and not _is_navigation(tag, rel):
            return _NOTHING
        url = None if _is_placeholder(href) else clean_url(href, base)
        if url is None:
            return _Meaning(href, None, Reason.BAD_URL)
        if in_head and "canonical" in rel:
            return _Meaning(url, canonical=True)
        anchor = markup.anchor_text(tag)
        label = pager_label(url, anchor, rel)
        kind = _listing_kind(url, anchor, declared=in_head and "alternate" in rel)
        if kind is None:
            telling = anchor if label in (None, Turn.UNLABELLED) else ""
            kind = link_kind(url, telling, self._strictness)
        if refusal := scope.refusal(url, kind):
            return _Meaning(url, None, refusal)
        pager = None if label is None else PagerLink(url, label)
        return _Meaning(url, Link(url, kind, date_in_url(url)), None, pager)


def _is_placeholder(href: str) -> bool:
    """Templates that a script is meant to fill in."""
    return "{" in href and ("{{" in href or "${" in href or "{%" in href)


def _base_of(tags: markup.Tags, url: str) -> str:
    href = next((href for tag in tags.bases if (href := markup.attribute(tag, "href"))), None)
    return (href and clean_url(href, url)) or url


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


def _follow_pager(url: str, pager: list[PagerLink], links: dict[str, Link]) -> None:
    following, further, numbered = turn_page(url, pager)
    if (following or numbered) and link_kind(url, "", "strict") is not Kind.ARTICLE:
        for page in links.keys() & {following, *numbered}:
            links[page] = replace(links[page], kind=Kind.HUB)
    if following in links:
        links[following] = replace(links[following], next_page=True)
        for page in further:
            links.pop(page, None)


def _forwarding(tags: markup.Tags, html: str, url: str, base: str) -> str | None:
    """A refresh forwards when it soon leads elsewhere from a page with nothing to read."""
    for tag in tags.refreshes:
        found = _REFRESH.match(markup.attribute(tag, "content"))
        if not found or int(found[1]) > MAX_REFRESH_SECONDS:
            continue
        target = clean_url(found[2], base)
        if target and target != url and markup.text_length(html) <= MAX_FORWARDING_TEXT:
            return target
    return None
