"""Finds the links of a page without building its tree.

What a tag means is remembered per site, so a tag that comes again costs one dictionary look-up.
"""

import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.discovery import anchors, feeds, scan
from newscrawl.discovery.cache import HostCache
from newscrawl.discovery.canonical import is_language_version
from newscrawl.discovery.entries import checksum
from newscrawl.discovery.pagination import (
    Direction,
    PagerLink,
    label_by_rel,
    label_by_text,
    turn_page,
)
from newscrawl.extraction.page_source import PageSource
from newscrawl.records import Kind, Link, Reason
from newscrawl.settings import Strictness
from newscrawl.sites.scope import Scope
from newscrawl.urls.classify import NO_ANCHOR, is_service_host, is_story_headline, link_kind, weigh
from newscrawl.urls.clean import (
    MAX_URL_LENGTH,
    clean_url,
    may_have_lost_id,
    path_of,
    query_of,
    urls_kept_apart,
)

MAX_LINKS = 30_000
MAX_REMEMBERED = 300_000  # tags, at about 300 bytes each
MAX_REFRESH_SECONDS = 15
MAX_FORWARDING_TEXT = 400

# A host that cleaning would leave as it is can be refused without cleaning.
_PLAIN_HOST = re.compile(r"(?:https?:)?//([a-z0-9.-]+\.[a-z]+)(?:[/?#]|$)")
_FROM_ROOT = re.compile(r"/(?![/\\\s])")
_FROM_ANYWHERE = re.compile(r"/(?![\\\s])|https?://")
_FORMAT = re.compile(r"(?:\b(?:alt|type|format)=)?\b(?:rss2?|atom|rdf|json|xml)\b|\W")
_SHORTLINK = re.compile(rb"shortlink[^<>]{0,300}\?p=\d")
_REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.I)


_PREFERENCE = {Kind.FEED: 0, Kind.SITEMAP: 0, Kind.ARTICLE: 1, Kind.HUB: 2, Kind.OTHER: 3}


class FoundLinks(Struct):
    """What a page links to."""

    links: list[Link] = []
    dropped: dict[Reason, int] = {}
    canonical: str | None = None
    refresh: str | None = None  # where a forwarding page leads; not yet checked against the scope
    pager: list[PagerLink] = []


class LinkNote(Struct, frozen=True, gc=False):
    """What a tag says that is more, or less, than a link."""

    url: str
    link: Link | None = None
    refusal: Reason | None = None
    pager: PagerLink | None = None
    canonical: bool = False
    feed_type: str = ""  # of a feed that the head declares
    query: str = ""  # as it was written, where cleaning may have taken an id from it
    headline: int = 0  # with `query`: a hash of the anchor, if that is long enough for one


ParsedLink = Link | LinkNote
_NOTHING = LinkNote("")


class _Origin(Struct, frozen=True, gc=False):
    """A scheme and a host, as one site sees them."""

    prefix: str
    is_service: bool
    is_open: bool  # the site's scope refuses nothing there but attachments


class LinkFinder:
    """Keep one per process: it gets faster as it learns each site's menus."""

    def __init__(self, strictness: Strictness = "normal") -> None:
        self._strictness = strictness
        self._memory = HostCache(MAX_REMEMBERED, dict[int, ParsedLink])

    def find(
        self, page: PageSource, url: str, scope: Scope, *, is_story: bool = False
    ) -> FoundLinks:
        """A story is not searched for "load more" buttons."""
        link_tags = scan.link_tags(page)
        if not is_story:
            link_tags += _load_more_buttons(page)
        base = _base_of(page, url)
        meanings = self._meanings(link_tags[:MAX_LINKS], base, scope)
        links, remarks = _sort_out(meanings)
        found = FoundLinks(dropped=_count_refusals(remarks, links))
        found.pager = [remark.pager for remark in remarks if remark.pager]
        found.canonical = next((remark.url for remark in remarks if remark.canonical), None)
        if found.canonical not in (None, url) and is_language_version(page, url):
            found.canonical = None
        links = _with_stories_apart(links, remarks)
        links.pop(url, None)
        _mark_needless_feeds(page, url, links, remarks)
        if found.pager:
            _follow_pager(url, found.pager, links)
        found.links = list(links.values())
        if len(link_tags) > MAX_LINKS:
            found.dropped[Reason.TOO_MANY_LINKS] = len(link_tags) - MAX_LINKS
        found.refresh = _forwarding(page, url, base)
        return found

    def _meanings(self, link_tags: list[bytes], base: str, scope: Scope) -> list[ParsedLink]:
        home = _origin_of(base, scope)
        key = (scope.fingerprint, home.prefix)
        memory = self._memory.take(key)  # by the tags' hashes: the tags themselves are long
        # A relative link means one thing per folder.
        folder = hash(base.partition("?")[0].rpartition("/")[0])

        def learn(raw: bytes) -> ParsedLink:
            if meaning := memory.get(hash(raw) ^ folder):
                return meaning
            tag, href, content = scan.split_link(raw.decode(errors="replace"))
            meaning = self._read(tag, href, content, base, home, scope)
            if meaning is _NOTHING or _FROM_ANYWHERE.match(href):
                memory[hash(raw)] = meaning
            elif not href.startswith("?"):
                memory[hash(raw) ^ folder] = meaning
            return meaning

        meanings = [memory.get(hash(raw)) or learn(raw) for raw in link_tags]
        self._memory.keep(key, memory)
        return meanings

    def _read(
        self, tag: str, href: str, content: str, base: str, home: _Origin, scope: Scope
    ) -> ParsedLink:
        if (rel := anchors.rel_of(tag)) is None:
            return _NOTHING
        in_head = tag[0] in "lL"
        if _FROM_ROOT.match(href):
            origin, path = home, anchors.read_path(href)
        elif href.startswith(home.prefix + "/"):
            origin, path = home, anchors.read_path(href.removeprefix(home.prefix))
        elif not anchors.leads_to_a_page(href):
            return LinkNote(href, None, Reason.BAD_URL) if anchors.is_route(href) else _NOTHING
        elif not in_head and (plain := _PLAIN_HOST.match(href)) and not scope.covers(plain[1]):
            return LinkNote(href, None, Reason.WHITELIST)
        elif not anchors.is_placeholder(href) and (whole := clean_url(href, base)):
            origin, path = _origin_of(whole, scope), anchors.read_path(path_of(whole))
        else:
            origin, path = home, None
        if path is None or len(url := origin.prefix + path.cleaned) > MAX_URL_LENGTH:
            return LinkNote(href, None, Reason.BAD_URL)
        if in_head and "canonical" in rel:
            return LinkNote(url, canonical=True)
        if in_head and rel == feeds.API_RELATION:
            return _declared(Link(feeds.posts_listing(url), Kind.FEED, guess=True), "", scope)

        anchor = anchors.read_anchor(tag, content)
        label = anchor.label
        if label is None:
            label = (rel and label_by_rel(rel, anchor.text)) or path.label
        is_declared = in_head and "alternate" in rel
        kind = anchors.listing_kind(path, anchor.text, is_declared)
        if is_declared and kind is Kind.FEED:
            return _declared(Link(url, kind, path.date), scan.attribute(tag, "type"), scope)
        if kind is None and path.is_file:
            kind = Kind.ARTICLE if is_story_headline(scan.shown_text(content)) else Kind.OTHER
        elif kind is None and _is_auxiliary(path, rel, content):
            kind, label = Kind.OTHER, None
        elif kind is None:
            signs = anchor.signs if label is None or label is Direction.UNLABELLED else NO_ANCHOR
            kind = weigh(path.signs, signs, origin.is_service, self._strictness)
        if (path.is_file or not origin.is_open) and (refusal := scope.refusal(url, kind)):
            return LinkNote(url, None, refusal)
        shows_headline = path.may_be_reused and kind is Kind.ARTICLE and anchor.signs.headline
        link = Link(url, kind, path.date, headline=checksum(anchor.text) if shows_headline else 0)
        if anchors.is_route(href):
            return LinkNote(href, link, Reason.BAD_URL)
        if label is not None:
            return LinkNote(url, link, pager=PagerLink(url, label))
        if "?" in href and kind is not Kind.OTHER and may_have_lost_id(href, url):
            headline = hash(anchor.text) if anchor.signs.points > 1 else 0
            return LinkNote(url, link, query=query_of(href), headline=headline)
        return link


def _load_more_buttons(page: PageSource) -> list[bytes]:
    buttons = scan.buttons_as_links(page)
    return [tag for tag, text in buttons if label_by_text(text) is Direction.NEXT_PAGE]


def _is_auxiliary(path: anchors.Path, rel: str, content: str) -> bool:
    is_marked = "attachment" in rel or "shortlink" in rel
    return is_marked or path.signs.auxiliary or anchors.shows_attachment(path, content)


def _declared(feed: Link, feed_type: str, scope: Scope) -> LinkNote:
    """A site may keep its feed on another domain. Whether to go there is the pool's decision."""
    refusal = scope.refusal(feed.url, Kind.FEED)
    if refusal and refusal is not Reason.WHITELIST:
        return LinkNote(feed.url, None, refusal)
    return LinkNote(feed.url, feed, feed_type=feed_type)


def _mark_needless_feeds(
    page: PageSource, url: str, links: dict[str, Link], remarks: list[LinkNote]
) -> None:
    """Those that repeat another in a second format, and that of the comments on this page."""
    formats: dict[str, LinkNote] = {}
    for feed in remarks:
        if feed.feed_type:
            first = formats.setdefault(_FORMAT.sub("", feed.url), feed)
            if first.feed_type != feed.feed_type and first.url != feed.url and feed.url in links:
                links[feed.url] = replace(links[feed.url], spare=True, guess=True)
    # /ferry/feed/ looks like a section's feed, but only a single post has a shortlink.
    for own in (f"{url}feed/", f"{url}/feed") if formats else ():
        if own in links and _SHORTLINK.search(page.markup):
            links[own] = replace(links[own], kind=Kind.OTHER)


def _with_stories_apart(links: dict[str, Link], remarks: list[LinkNote]) -> dict[str, Link]:
    """Links that cleaning made one are several stories if they show several headlines."""
    headlines: dict[str, dict[str, int]] = {}
    for remark in remarks:
        if remark.query:
            by_query = headlines.setdefault(remark.url, {})
            by_query[remark.query] = by_query.get(remark.query) or remark.headline
    restored = {}
    for url, by_query in headlines.items():
        several = len(set(by_query.values()) - {0})
        # A headline, a teaser and a caption may all lead to one story, each with its own tag.
        if several > 3 or (several > 1 and link_kind(url, "", "strict") is not Kind.ARTICLE):
            restored[url] = urls_kept_apart(url, by_query).values()
    if not restored:
        return links
    return {
        own: replace(link, url=own, kind=Kind.ARTICLE) if url in restored else link
        for url, link in links.items()
        for own in restored.get(url, (url,))
    }


def _origin_of(url: str, scope: Scope) -> _Origin:
    scheme, _, host, _ = url.split("/", 3)
    return _Origin(f"{scheme}//{host}", is_service_host(host), scope.takes_all(host))


def _base_of(page: PageSource, url: str) -> str:
    for tag in scan.tags_named(page, b"base"):
        if href := scan.attribute(tag.decode(errors="replace"), "href"):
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
    for content in scan.refreshes(page):
        found = _REFRESH.match(content)
        if not found or int(found[1]) > MAX_REFRESH_SECONDS:
            continue
        target = clean_url(found[2], base)
        if target and target != url and scan.text_length(page) <= MAX_FORWARDING_TEXT:
            return target
    return None


def _sort_out(meanings: Iterable[ParsedLink]) -> tuple[dict[str, Link], list[LinkNote]]:
    """The links by address, in the page's order. Of two to one address, the more telling counts."""
    links: dict[str, Link] = {}
    remarks = []
    for meaning in meanings:
        if isinstance(meaning, Link):
            link = meaning
        else:
            remarks.append(meaning)
            if meaning.link is None:
                continue
            link = meaning.link
        known = links.setdefault(link.url, link)
        if known is not link and _PREFERENCE[link.kind] < _PREFERENCE[known.kind]:
            links[link.url] = link
    return links, remarks


def _count_refusals(remarks: list[LinkNote], links: dict[str, Link]) -> dict[Reason, int]:
    """Each address once, and none that another tag makes a link of."""
    counts: dict[Reason, int] = {}
    for target, reason in {r.url: r.refusal for r in remarks if r.refusal}.items():
        if target not in links:
            counts[reason] = counts.get(reason, 0) + 1
    return counts


def set_aside_others(
    links: Iterable[Link], dropped: dict[Reason, int]
) -> tuple[list[Link], dict[Reason, int]]:
    """The links that may lead to news, and the counts of drops with the others added."""
    every = list(links)
    wanted = [link for link in every if link.kind is not Kind.OTHER]
    others = len(every) - len(wanted)
    return wanted, dropped | {Reason.NOT_NEWS: others} if others else dropped
