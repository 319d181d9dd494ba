"""Finds the links of a page without building its tree.

What a tag means is remembered per site, so a tag that comes again costs one dictionary look-up.
"""

import re

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.discovery import markup, tags
from newscrawl.discovery.canonical import is_language_version
from newscrawl.discovery.meanings import NOTHING, Meaning, Remark, count_refusals, sort_out
from newscrawl.discovery.memory import Memory
from newscrawl.discovery.menus import MenuLearner
from newscrawl.discovery.pagers import PagerLink, Turn, label_by_rel, turn_page
from newscrawl.extraction.page_source import PageSource
from newscrawl.records import Kind, Link, Menu, Reason
from newscrawl.scope.classify import NO_ANCHOR, is_service_host, link_kind, weigh
from newscrawl.scope.urls import MAX_URL_LENGTH, clean_url, path_of
from newscrawl.scope.whitelist import Scope
from newscrawl.settings import Strictness

MAX_LINKS = 30_000
MAX_REMEMBERED = 300_000  # tags, at about 300 bytes each
MAX_REFRESH_SECONDS = 15
MAX_FORWARDING_TEXT = 400

# A host that cleaning would leave as it is can be refused without cleaning.
_PLAIN_HOST = re.compile(r"(?:https?:)?//([a-z0-9.-]+\.[a-z]+)(?:[/?#]|$)")
_FROM_ROOT = re.compile(r"/(?![/\\\s])")
_FROM_ANYWHERE = re.compile(r"/(?![\\\s])|https?://")
_REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.I)


class Found(Struct):
    """What a page links to."""

    links: list[Link] = []
    dropped: dict[Reason, int] = {}
    canonical: str | None = None
    refresh: str | None = None  # where a forwarding page leads; not yet checked against the scope
    pager: list[PagerLink] = []
    menu: Menu | None = None  # further links and drops, where it was to be set apart


class _Known(dict[int, Meaning]):
    """What the tags of one host mean, by their hashes: the tags themselves are long."""

    def __init__(self) -> None:
        self.menus = MenuLearner()


class _Origin(Struct, frozen=True, gc=False):
    """A scheme and a host, as one site sees them."""

    prefix: str
    is_service: bool
    is_open: bool  # the site's scope refuses nothing there but attachments


class LinkFinder:
    """Keep one per process: it gets faster as it learns each site's menus."""

    def __init__(self, strictness: Strictness = "normal") -> None:
        self._strictness = strictness
        self._memory = Memory(MAX_REMEMBERED, _Known)

    def find(self, page: PageSource, url: str, scope: Scope, *, menu_apart: bool = False) -> Found:
        """`menu_apart` is for stories, whose links need no order."""
        link_tags = markup.link_tags(page)
        base = _base_of(page, url)
        meanings, menu = self._read_all(link_tags[:MAX_LINKS], base, scope, menu_apart)
        links, remarks = sort_out(meanings)
        found = Found(dropped=count_refusals(remarks, links), menu=menu)
        found.pager = [remark.pager for remark in remarks if remark.pager]
        found.canonical = next((remark.url for remark in remarks if remark.canonical), None)
        if found.canonical not in (None, url) and is_language_version(page, url):
            found.canonical = None
        links.pop(url, None)
        if found.pager:
            _follow_pager(url, found.pager, links)
        found.links = list(links.values())
        if len(link_tags) > MAX_LINKS:
            found.dropped[Reason.TOO_MANY_LINKS] = len(link_tags) - MAX_LINKS
        found.refresh = _forwarding(page, url, base)
        return found

    def _read_all(
        self, link_tags: list[bytes], base: str, scope: Scope, menu_apart: bool
    ) -> tuple[list[Meaning], Menu | None]:
        home = _origin_of(base, scope)
        key = (scope.fingerprint, home.prefix)
        known = self._memory.take(key)
        if menu_apart and (own := known.menus.own_tags(link_tags)) is not None:
            meanings, menu = self._meanings(own, known, base, home, scope), known.menus.menu
        else:
            meanings, menu = self._meanings(link_tags, known, base, home, scope), None
            if menu_apart:
                known.menus.learn(link_tags, known)
        self._memory.keep(key, known)
        return meanings, menu

    def _meanings(
        self, link_tags: list[bytes], memory: _Known, base: str, home: _Origin, scope: Scope
    ) -> list[Meaning]:
        # A relative link means one thing per folder.
        folder = hash(base.partition("?")[0].rpartition("/")[0])

        def learn(raw: bytes) -> Meaning:
            if meaning := memory.get(hash(raw) ^ folder):
                return meaning
            tag, href, content = markup.split_link(raw.decode(errors="replace"))
            meaning = self._read(tag, href, content, base, home, scope)
            if meaning is NOTHING or _FROM_ANYWHERE.match(href):
                memory[hash(raw)] = meaning
            elif not href.startswith("?"):
                memory[hash(raw) ^ folder] = meaning
            return meaning

        return [memory.get(hash(raw)) or learn(raw) for raw in link_tags]

    def _read(
        self, tag: str, href: str, content: str, base: str, home: _Origin, scope: Scope
    ) -> Meaning:
        if (rel := tags.rel_of(tag)) is None:
            return NOTHING
        in_head = tag[0] in "lL"
        if _FROM_ROOT.match(href):
            origin, path = home, tags.read_path(href)
        elif href.startswith(home.prefix + "/"):
            origin, path = home, tags.read_path(href.removeprefix(home.prefix))
        elif not tags.leads_to_a_page(href):
            return NOTHING
        elif not in_head and (plain := _PLAIN_HOST.match(href)) and not scope.covers(plain[1]):
            return Remark(href, None, Reason.WHITELIST)
        elif not tags.is_placeholder(href) and (whole := clean_url(href, base)):
            origin, path = _origin_of(whole, scope), tags.read_path(path_of(whole))
        else:
            origin, path = home, None
        if path is None or len(url := origin.prefix + path.cleaned) > MAX_URL_LENGTH:
            return Remark(href, None, Reason.BAD_URL)
        if in_head and "canonical" in rel:
            return Remark(url, canonical=True)

        anchor = tags.read_anchor(tag, content)
        label = anchor.label
        if label is None:
            label = (rel and label_by_rel(rel, anchor.text)) or path.label
        kind = tags.listing_kind(path, anchor.text, in_head and "alternate" in rel)
        if kind is None:
            signs = anchor.signs if label is None or label is Turn.UNLABELLED else NO_ANCHOR
            kind = weigh(path.signs, signs, origin.is_service, self._strictness)
        if (path.is_file or not origin.is_open) and (refusal := scope.refusal(url, kind)):
            return Remark(url, None, refusal)
        link = Link(url, kind, path.date)
        return link if label is None else Remark(url, link, pager=PagerLink(url, label))


def _origin_of(url: str, scope: Scope) -> _Origin:
    scheme, _, host, _ = url.split("/", 3)
    return _Origin(f"{scheme}//{host}", is_service_host(host), scope.takes_all(host))


def _base_of(page: PageSource, url: str) -> str:
    for tag in markup.tags_named(page, b"base"):
        if href := markup.attribute(tag.decode(errors="replace"), "href"):
            return clean_url(href, url) or url
    return url


def _follow_pager(url: str, pager: list[PagerLink], links: dict[str, Link]) -> None:
    following, further, numbered = turn_page(url, pager)
    if (following or numbered) and link_kind(url, "", "strict") is not Kind.ARTICLE:
        for page in links.keys() & {following, *numbered}:
            links[page] = replace(links[page], kind=Kind.HUB)
    if following in links:
        links[following] = replace(links[following], next_page=True)
        for page in further:
            links.pop(page, None)


def _forwarding(page: PageSource, url: str, base: str) -> str | None:
    """A refresh forwards when it soon leads elsewhere from a page with nothing to read."""
    for content in markup.refreshes(page):
        found = _REFRESH.match(content)
        if not found or int(found[1]) > MAX_REFRESH_SECONDS:
            continue
        target = clean_url(found[2], base)
        if target and target != url and markup.text_length(page) <= MAX_FORWARDING_TEXT:
            return target
    return None
