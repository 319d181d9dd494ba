"""Reads RSS, RDF, Atom and JSON feeds, and WordPress's REST listing of posts.

Of a broken feed, whatever is whole is taken.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timezone
from itertools import takewhile
from typing import Any

from newscrawl.discovery.entries import LinkList, LinkListBuilder
from newscrawl.discovery.lenient_xml import Element, only_tags, read_elements
from newscrawl.records import Kind, Reason
from newscrawl.urls.clean import clean_url
from newscrawl.urls.patterns import number_in_query, with_number

_ITEMS = ("item", "entry")
_ORIGINAL = re.compile(r"(?:feedburner|pheedo):origlink")
_LINK = re.compile(r"(?:rss:)?link")
_GUID = re.compile(r"guid|(?:atom:)?id")
_TITLE = re.compile(r"(?!media:|itunes:)(?:\w+:)?title")
_PUBLISHED = re.compile(r"pubdate|(?:\w+:)?(?:published|issued)|dc:date")
_UPDATED = re.compile(r"(?:\w+:)?(?:updated|modified)")
_AUTHOR = re.compile(r"(?:atom:)?author|dc:creator")
_NAME = re.compile(r"(?:atom:)?name")
_MAILBOX = re.compile(r"^\S+@\S+(?: \((.*)\))?$")
_LONGEST_AUTHOR = 400
_FIRST_INDEX = re.compile(r"opensearch:startindex")
_TOTAL = re.compile(r"opensearch:totalresults")
_REGISTERED_RELATION = "http://www.iana.org/assignments/relation/"
_COMMENT = re.compile(r"#comment-\d+$")
_JSON_ITEMS = re.compile(r'\A\s*\[|"items"\s*:\s*\[')
_JSON_GAP = re.compile(r"[\s,]*")

API_RELATION = "https://api.w.org/"
_POSTS_ROUTE = "wp/v2/posts"
_PASSWORD_FORM = "action=postpass"

_LISTING_QUERY = "per_page=100&_fields=link,date,date_gmt,modified_gmt,title,content.protected"
_DEFAULT_PAGE_SIZE = 10
_REST_ROUTE = re.compile(r"(?<=[?&])rest_route=([^&]*)")
# Many sites hide the generator. The namespaces of WordPress's RSS template stay.
_FEED_HEAD = re.compile(
    r"<generator[^<>]{0,200}>?[^<>]{0,200}wordpress"
    r"|wellformedweb\.org/CommentAPI/[^<>]{0,500}/modules/slash/",
    re.IGNORECASE,
)


def read_xml_feed(text: str, url: str) -> LinkList:
    xml = only_tags(text)
    feed = LinkListBuilder(Kind.FEED, url)
    outermost, is_whole = read_elements(xml)
    if not is_whole:
        feed.drop(Reason.TOO_LARGE)
    items, about = [], []
    for element, base in _outside_items(outermost, url):
        if element.local_name in _ITEMS:
            items.append(element)
            _add_item(feed, element, xml, base)
        else:
            about.append((element, base))
    for element, base in about:
        if element.local_name == "link" and _relation(element) in ("next", "prev-archive"):
            feed.add_next_page(_resolved(element.get("href"), base))
            return feed.finish()
    if feed.has_links:
        head = xml[: items[0].start]
        following = _next_wordpress_page(head, url) or _next_by_index(
            [element for element, _ in about], len(items), xml, url
        )
        feed.add_next_page(following or "", guess=True)
    return feed.finish()


def read_json_feed(text: str, url: str) -> LinkList | None:
    try:
        document = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        whole = list(_whole_items(text))
        if not whole and text.lstrip().startswith("["):
            return None
        document = whole if text.lstrip().startswith("[") else {"items": whole}
    if isinstance(document, list):
        return _read_wordpress_posts(document, url)
    items = document.get("items") if isinstance(document, dict) else None
    if not isinstance(items, list):
        return None
    feed = LinkListBuilder(Kind.FEED, url)
    for item in items:
        permalink = _field(item, "id") if _field(item, "id").startswith("http") else ""
        address = _field(item, "url") or permalink or _field(item, "external_url")
        published, updated = _field(item, "date_published"), _field(item, "date_modified")
        feed.add_story(address, _field(item, "title"), published, updated, author=_names_in(item))
    if not feed.has_links and "jsonfeed.org" not in text:
        return None
    feed.add_next_page(_field(document, "next_url"))
    return feed.finish()


def _names_in(item: Any) -> str:
    people = item.get("authors") or [item.get("author")] if isinstance(item, dict) else None
    names = (_field(person, "name") for person in people) if isinstance(people, list) else ()
    return ", ".join(filter(None, names))


def posts_listing(api_root: str) -> str:
    """The address of the newest posts, from `/wp-json/` or `/?rest_route=/`."""
    if route := _REST_ROUTE.search(api_root):
        root = route[1].replace("%2F", "/").rstrip("/")
        before, after = api_root[: route.start(1)], api_root[route.end(1) :]
        return f"{before}{root}/{_POSTS_ROUTE}{after}&{_LISTING_QUERY}"
    location, _, query = api_root.partition("?")
    return f"{location.rstrip('/')}/{_POSTS_ROUTE}?{query and f'{query}&'}{_LISTING_QUERY}"


def _outside_items(outermost: list[Element], url: str) -> Iterator[tuple[Element, str]]:
    """The items, and all elements that are in none, each with its base address."""
    levels = [(_with_items_closed(outermost), url)]
    while levels:
        siblings, outer = levels.pop()
        if (element := next(siblings, None)) is None:
            continue
        base = _rebased(element, outer)
        # In a feed that was cut off, the elements of an unclosed root follow it as its siblings.
        levels.append((siblings, base if element.end is None else outer))
        yield element, base
        if element.children and element.local_name not in _ITEMS:
            levels.append((_with_items_closed(element.children), base))


def _with_items_closed(siblings: Sequence[Element]) -> Iterator[Element]:
    """An item without an end tag holds what follows it, up to the next item."""
    position = 0
    while position < len(siblings):
        element = siblings[position]
        position += 1
        if element.end is None and element.local_name in _ITEMS:
            rest = (siblings[index] for index in range(position, len(siblings)))
            element.children = list(takewhile(lambda other: other.local_name not in _ITEMS, rest))
            element.end = element.start
            position += len(element.children)
        yield element


def _add_item(feed: LinkListBuilder, item: Element, xml: str, base: str) -> None:
    address = _address_of(item, xml, base)
    if _COMMENT.search(address) or xml.find(_PASSWORD_FORM, item.start, item.end) >= 0:
        feed.drop(Reason.NOT_NEWS)
    else:
        names = (_TITLE, _PUBLISHED, _UPDATED)
        title, published, updated = (_text(item.children, name, xml) for name in names)
        feed.add_story(address, title, published, updated, base, author=_authors_of(item, xml))


def _authors_of(item: Element, xml: str) -> str:
    """Atom has a name within <author>, and RSS has "address (name)"."""
    texts = (
        _text(child.children, _NAME, xml) or child.text(xml)
        for child in item.children
        if _AUTHOR.fullmatch(child.name)
    )
    return ", ".join(filter(None, (_MAILBOX.sub(r"\1", text[:_LONGEST_AUTHOR]) for text in texts)))


def _address_of(item: Element, xml: str, base: str) -> str:
    """The item's own address, not its enclosure's, its comments' or its source's."""
    if address := _text(item.children, _ORIGINAL, xml) or _text(item.children, _LINK, xml):
        return address
    links = [child for child in item.children if child.local_name == "link"]
    for link in sorted(links, key=lambda link: "html" not in (link.get("type") or "html")):
        if _relation(link) in ("", "alternate") and (address := link.get("href")):
            own_base = _rebased(link, base)
            return address if own_base == base else _resolved(address, own_base)
    for child in item.children:
        is_permalink = _GUID.fullmatch(child.name) and child.get("isPermaLink").lower() != "false"
        if is_permalink and (address := child.text(xml)).startswith(("http://", "https://", "/")):
            return address
    return about if (about := item.get("rdf:about")).startswith("http") else ""


def _text(elements: Sequence[Element], name: re.Pattern[str], xml: str) -> str:
    """The first text that an element of this name has."""
    texts = (element.text(xml) for element in elements if name.fullmatch(element.name))
    return next(filter(None, texts), "")


def _relation(link: Element) -> str:
    return link.get("rel").lower().removeprefix(_REGISTERED_RELATION)


def _rebased(element: Element, base: str) -> str:
    if "xml:base" not in element.attributes:
        return base
    return clean_url(element.get("xml:base"), base) or base


def _resolved(address: str, base: str) -> str:
    return (address and clean_url(address, base)) or ""


def _next_by_index(about: list[Element], items: int, xml: str, url: str) -> str | None:
    """Blogger's RSS names no next page, but says how many items there are in all."""
    try:
        first, total = (int(_text(about, name, xml)) for name in (_FIRST_INDEX, _TOTAL))
    except ValueError:
        return None
    return with_number(url, "start-index", first + items) if first + items <= total else None


def _whole_items(text: str) -> Iterator[Any]:
    """The items of a JSON feed up to the place where it breaks."""
    decoder = json.JSONDecoder(strict=False)
    found = _JSON_ITEMS.search(text)
    position = found.end() if found else len(text)
    while gap := _JSON_GAP.match(text, position):
        try:
            item, position = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            return
        yield item


def _next_wordpress_page(head: str, url: str) -> str | None:
    """`head` is what precedes a feed's first item. None if it is not WordPress's."""
    if not _FEED_HEAD.search(head):
        return None
    return with_number(url, "paged", (number_in_query(url, "paged") or 1) + 1)


def _read_wordpress_posts(records: Iterable[Any], url: str) -> LinkList | None:
    """None where the records are something else than posts."""
    posts = [post for post in records if _field(post, "link") and _field(post, "date")]
    if not posts and _POSTS_ROUTE not in url.replace("%2F", "/"):
        return None
    feed = LinkListBuilder(Kind.FEED, url)
    for post in posts:
        title = _field(post.get("title"), "rendered")
        modified = _field(post, "modified_gmt")
        feed.add_story(
            _field(post, "link"),
            title,
            _published(post),
            modified and f"{modified}Z",
            protected=_is_protected(post),
        )
    if len(posts) >= (number_in_query(url, "per_page") or _DEFAULT_PAGE_SIZE):
        following = (number_in_query(url, "page") or 1) + 1
        feed.add_next_page(with_number(url, "page", following), guess=True)
    return feed.finish()


def _is_protected(post: dict[str, Any]) -> bool:
    parts = (post.get("content"), post.get("excerpt"))
    return any(isinstance(part, dict) and part.get("protected") is True for part in parts)


def _published(post: dict[str, Any]) -> str:
    """Neither date has an offset: it is their difference."""
    try:
        local = datetime.fromisoformat(_field(post, "date"))
        offset = local - datetime.fromisoformat(_field(post, "date_gmt"))
        return local.replace(tzinfo=timezone(offset)).isoformat()
    except (ValueError, TypeError):
        return _field(post, "date")


def _field(record: Any, key: str) -> str:
    """The text under a key of a JSON object, whatever the record proves to be."""
    value = record.get(key) if isinstance(record, dict) else None
    return value.strip() if isinstance(value, str) else ""
