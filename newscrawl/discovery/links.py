"""Finds the links of a page without building its tree.

Parsed tags are cached per host, so a tag that comes again costs one dictionary look-up.
"""

import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.discovery import anchors, feeds, scan
from newscrawl.discovery.cache import HostCache
from newscrawl.discovery.canonical import canonical_of, is_language_version, shortlink_of
from newscrawl.discovery.pagination import (
    Direction,
    PagerLink,
    label_by_rel,
    label_by_text,
    read_pager,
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
MAX_CACHED_TAGS = 300_000  # tags, at about 300 bytes each
MAX_REFRESH_SECONDS = 15
MAX_FORWARDING_TEXT = 400

# A host that cleaning would leave as it is can be refused without cleaning.
_PLAIN_HOST = re.compile(r"(?:https?:)?//([a-z0-9.-]+\.[a-z]+(?::[1-9]\d{0,4})?)(?:[/?#]|$)")
_FROM_ROOT = re.compile(r"/(?![/\\\s])")
_FROM_ANYWHERE = re.compile(r"/(?![\\\s])|https?://")
_FORMAT = re.compile(r"(?:\b(?:alt|type|format)=)?\b(?:rss2?|atom|rdf|json|xml)\b|\W")
_REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.I)


_PREFERENCE = {Kind.FEED: 0, Kind.SITEMAP: 0, Kind.ARTICLE: 1, Kind.HUB: 2, Kind.OTHER: 3}


class FoundLinks(Struct):
    """What a page links to."""

    links: list[Link] = []
    dropped: dict[Reason, int] = {}
    canonical: str | None = None
    refresh: str | None = None  # where a forwarding page leads; not yet checked against the scope
    pager: list[PagerLink] = []
    is_live_blog: bool = False  # by its JSON-LD; asked only of a page with a pager


class LinkNote(Struct, frozen=True, gc=False):
    """A tag that is more than a plain link, or that was refused."""

    url: str
    link: Link | None = None
    refusal: Reason | None = None
    pager: PagerLink | None = None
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
    """Keep one per process: it gets faster as it caches the links that a site repeats."""

    def __init__(self, strictness: Strictness = "normal") -> None:
        self._strictness = strictness
        self._cache = HostCache(MAX_CACHED_TAGS, dict[int, ParsedLink])

    def find(
        self, page: PageSource, url: str, scope: Scope, *, is_story: bool = False
    ) -> FoundLinks:
        """A story is not searched for "load more" buttons."""
        link_tags = scan.link_tags(page)
        if not is_story:
            link_tags += _load_more_buttons(page)
        base = scan.base_of(page, url)
        parsed_links = self._parse_all(link_tags[:MAX_LINKS], base, scope)
        links, notes = _links_and_notes(parsed_links)
        found = FoundLinks(dropped=_count_refusals(notes, links))
        found.pager = [note.pager for note in notes if note.pager]
        found.canonical = canonical_of(page, url)
        if found.canonical not in (None, url) and is_language_version(page, url):
            found.canonical = None
        links = _split_merged_stories(links, notes)
        links.pop(url, None)
        _mark_needless_feeds(page, url, links, notes)
        if found.pager:
            _follow_pager(url, found.pager, links)
            found.is_live_blog = page.find_in_whole(b"LiveBlogPosting") >= 0
        found.links = list(links.values())
        if len(link_tags) > MAX_LINKS:
            found.dropped[Reason.TOO_MANY_LINKS] = len(link_tags) - MAX_LINKS
        found.refresh = _refresh_target(page, url, base)
        return found

    def _parse_all(self, link_tags: list[bytes], base: str, scope: Scope) -> list[ParsedLink]:
        home = _origin_of(base, scope)
        key = (scope.fingerprint, home.prefix)
        known = self._cache.take(key)  # by the tags' hashes: the tags themselves are long
        # A relative link means one thing per folder.
        folder = hash(base.partition("?")[0].rpartition("/")[0])

        def parse(raw: bytes) -> ParsedLink:
            if parsed := known.get(hash(raw) ^ folder):
                return parsed
            tag, href, content = scan.split_link(raw.decode(errors="replace"))
            parsed = self._parse(tag, href, content, base, home, scope)
            if parsed is _NOTHING or _FROM_ANYWHERE.match(href):
                known[hash(raw)] = parsed
            elif not href.startswith("?"):
                known[hash(raw) ^ folder] = parsed
            return parsed

        parsed_links = [known.get(hash(raw)) or parse(raw) for raw in link_tags]
        self._cache.keep(key, known)
        return parsed_links

    def _parse(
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
        headline = anchor.headline if kind is Kind.ARTICLE else 0
        link = Link(url, kind, path.date, headline=headline, reusable=path.may_be_reused)
        if anchors.is_route(href):
            return LinkNote(href, link, Reason.BAD_URL)
        if label is not None:
            return LinkNote(url, link, pager=PagerLink(url, label))
        if "?" in href and kind is not Kind.OTHER and may_have_lost_id(href, url):
            headline = hash(anchor.text) if anchor.signs.points > 1 else 0
            return LinkNote(url, link, query=query_of(href), headline=headline)
        return link


def drop_non_news(
    links: Iterable[Link], dropped: dict[Reason, int]
) -> tuple[list[Link], dict[Reason, int]]:
    """The links that may lead to news, and the counts of drops with the others added."""
    every = list(links)
    wanted = [link for link in every if link.kind is not Kind.OTHER]
    others = len(every) - len(wanted)
    return wanted, dropped | {Reason.NOT_NEWS: others} if others else dropped


def _links_and_notes(parsed_links: Iterable[ParsedLink]) -> tuple[dict[str, Link], list[LinkNote]]:
    """The links by address, in the page's order. Of two to one address, _PREFERENCE picks one."""
    links: dict[str, Link] = {}
    notes = []
    for parsed in parsed_links:
        if isinstance(parsed, Link):
            link = parsed
        else:
            notes.append(parsed)
            if parsed.link is None:
                continue
            link = parsed.link
        known = links.setdefault(link.url, link)
        if known is not link and _PREFERENCE[link.kind] < _PREFERENCE[known.kind]:
            links[link.url] = link
    return links, notes


def _count_refusals(notes: list[LinkNote], links: dict[str, Link]) -> dict[Reason, int]:
    """Each address once, and none that another tag makes a link of."""
    counts: dict[Reason, int] = {}
    for target, reason in {r.url: r.refusal for r in notes if r.refusal}.items():
        if target not in links:
            counts[reason] = counts.get(reason, 0) + 1
    return counts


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
    page: PageSource, url: str, links: dict[str, Link], notes: list[LinkNote]
) -> None:
    """Mark feeds that repeat another in a second format, and the feed of this page's comments."""
    formats: dict[str, LinkNote] = {}
    for feed in notes:
        if feed.feed_type:
            first = formats.setdefault(_FORMAT.sub("", feed.url), feed)
            if first.feed_type != feed.feed_type and first.url != feed.url and feed.url in links:
                links[feed.url] = replace(links[feed.url], spare=True, guess=True)
    # /ferry/feed/ looks like a section's feed, but only a single post has a shortlink.
    for own in (f"{url}feed/", f"{url}/feed") if formats else ():
        if own in links and "?p=" in (shortlink_of(page, url) or ""):
            links[own] = replace(links[own], kind=Kind.OTHER)


def _split_merged_stories(links: dict[str, Link], notes: list[LinkNote]) -> dict[str, Link]:
    """Links that cleaning made one are several stories if they show several headlines."""
    headlines: dict[str, dict[str, int]] = {}
    for note in notes:
        if note.query:
            by_query = headlines.setdefault(note.url, {})
            by_query[note.query] = by_query.get(note.query) or note.headline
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


def _follow_pager(url: str, pager: list[PagerLink], links: dict[str, Link]) -> None:
    following, further, numbered = read_pager(url, pager)
    if (following or numbered) and link_kind(url, "", "strict") is not Kind.ARTICLE:
        for page in links.keys() & {following, *numbered}:
            links[page] = replace(links[page], kind=Kind.HUB)
    if following in links:
        links[following] = replace(links[following], next_page=True)
        for page in further:
            links.pop(page, None)


def _refresh_target(page: PageSource, url: str, base: str) -> str | None:
    """A refresh forwards when it soon leads elsewhere from a page with nothing to read."""
    for tag in scan.tags_holding(page, b"meta", b"refresh"):
        is_refresh = scan.attribute(tag, "http-equiv").lower() == "refresh"
        found = _REFRESH.match(scan.attribute(tag, "content")) if is_refresh else None
        if not found or int(found[1]) > MAX_REFRESH_SECONDS:
            continue
        target = clean_url(found[2], base)
        if target and target != url and scan.text_length(page) <= MAX_FORWARDING_TEXT:
            return target
    return None
