"""Finds the links of a page without building its tree.

One pattern cuts the page into link tags. What a tag means is remembered per site, so the menus
that every page repeats cost one dictionary look-up each. What it says regardless of the site is
remembered too, for the titles of one publisher and for sites that were forgotten meanwhile.
"""

import re
from collections import OrderedDict

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.discovery import markup
from newscrawl.discovery.pagers import PagerLink, turn_page
from newscrawl.discovery.tags import Target, read_tag
from newscrawl.records import Kind, Link, Reason
from newscrawl.scope.classify import is_service_host, link_kind
from newscrawl.scope.urls import clean_url
from newscrawl.scope.whitelist import Scope
from newscrawl.settings import Strictness

MAX_LINKS = 30_000
MAX_REMEMBERED = 150_000
MAX_SHARED = 50_000
MAX_REFRESH_SECONDS = 15
MAX_FORWARDING_TEXT = 400

# A host that cleaning would leave as it is can be refused without cleaning.
_PLAIN_HOST = re.compile(r"(?:https?:)?//([a-z0-9.-]+\.[a-z]+)(?:[/?#]|$)")
_FROM_ROOT = re.compile(r"/(?![/\\\s])")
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
        self._shared: dict[int, tuple[str, Target]] = {}

    def find(self, html: str, url: str, scope: Scope) -> Found:
        tags = markup.link_tags(html)
        base = _base_of(tags, url)
        found = Found()
        links: dict[str, Link] = {}
        refused: dict[str, Reason] = {}
        for meaning in self._meanings(tags.links[:MAX_LINKS], base, scope):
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
        if len(tags.links) > MAX_LINKS:
            found.dropped[Reason.TOO_MANY_LINKS] = len(tags.links) - MAX_LINKS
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
        shares = not is_service_host(origin.partition("://")[2])
        meanings = []
        for tag in tags:
            meaning = memory.get(hash(tag)) or memory.get(hash(tag) ^ folder)
            if meaning is None:
                href = markup.href_of(tag)
                if _FROM_ROOT.match(href):
                    target = self._target(tag, origin + href, base, origin if shares else None)
                    meaning = memory[hash(tag)] = _within(scope, target, href)
                elif href.startswith(("https://", "http://", "//")):
                    meaning = memory[hash(tag)] = self._absolute(tag, href, base, scope)
                else:
                    meaning = _within(scope, self._target(tag, href, base, None), href)
                    if not href.startswith("?"):
                        memory[hash(tag) ^ (0 if meaning is _NOTHING else folder)] = meaning
            meanings.append(meaning)
        self._remembered += len(memory) + 1 - before
        while self._remembered > MAX_REMEMBERED:
            self._remembered -= len(self._memories.popitem(last=False)[1]) + 1
        return meanings

    def _absolute(self, tag: str, href: str, base: str, scope: Scope) -> _Meaning:
        plain = _PLAIN_HOST.match(href)
        if plain and tag[0] in "aA" and not scope.covers(plain[1]):
            return _Meaning(href, None, Reason.WHITELIST)
        return _within(scope, self._target(tag, href, base, "" if href[0] == "h" else None), href)

    def _target(self, tag: str, href: str, base: str, origin: str | None) -> Target | None:
        """Read a tag. Given the origin that it leans on, the reading serves other sites too."""
        if origin is None:
            return read_tag(tag, href, base, self._strictness)
        if known := self._shared.get(hash(tag)):
            path, target = known
            return Target(origin + path, target.kind, target.date, target.label)
        fresh = read_tag(tag, href, base, self._strictness)
        if fresh and fresh.url:
            if len(self._shared) >= MAX_SHARED:
                self._shared.clear()
            self._shared[hash(tag)] = fresh.url.removeprefix(origin), fresh
        return fresh


def _within(scope: Scope, target: Target | None, href: str) -> _Meaning:
    if target is None:
        return _NOTHING
    url, kind = target.url, target.kind
    if url is None:
        return _Meaning(href, None, Reason.BAD_URL)
    if kind is None:
        return _Meaning(url, canonical=True)
    if refusal := scope.refusal(url, kind):
        return _Meaning(url, None, refusal)
    pager = None if target.label is None else PagerLink(url, target.label)
    return _Meaning(url, Link(url, kind, target.date), None, pager)


def _base_of(tags: markup.Tags, url: str) -> str:
    href = next((href for tag in tags.bases if (href := markup.attribute(tag, "href"))), None)
    return (href and clean_url(href, url)) or url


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
