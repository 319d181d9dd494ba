"""What WordPress offers: its REST listing of posts, and the later pages of its feeds."""

import re
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any

from newscrawl.discovery.entries import Collector, Listing, field
from newscrawl.records import Kind
from newscrawl.urls.paging import number_in_query, with_number

API_RELATION = "https://api.w.org/"
POSTS_ROUTE = "wp/v2/posts"
PASSWORD_FORM = "action=postpass"

_LISTING_QUERY = "per_page=100&_fields=link,date,date_gmt,title,content.protected"
_DEFAULT_PAGE_SIZE = 10
_ROUTE = re.compile(r"(?<=[?&])rest_route=([^&]*)")
# Many sites hide the generator. The namespaces of WordPress's RSS template stay.
_FEED_HEAD = re.compile(
    r"<generator[^<>]{0,200}>?[^<>]{0,200}wordpress"
    r"|wellformedweb\.org/CommentAPI/[^<>]{0,500}/modules/slash/",
    re.IGNORECASE,
)


def posts_listing(api_root: str) -> str:
    """The address of the newest posts, from `/wp-json/` or `/?rest_route=/`."""
    if route := _ROUTE.search(api_root):
        root = route[1].replace("%2F", "/").rstrip("/")
        before, after = api_root[: route.start(1)], api_root[route.end(1) :]
        return f"{before}{root}/{POSTS_ROUTE}{after}&{_LISTING_QUERY}"
    location, _, query = api_root.partition("?")
    return f"{location.rstrip('/')}/{POSTS_ROUTE}?{query and f'{query}&'}{_LISTING_QUERY}"


def next_feed_page(head: str, url: str) -> str | None:
    """`head` is what precedes a feed's first item. None if it is not WordPress's."""
    if not _FEED_HEAD.search(head):
        return None
    return with_number(url, "paged", (number_in_query(url, "paged") or 1) + 1)


def read_posts(records: Iterable[Any], url: str) -> Listing | None:
    """None where the records are something else than posts."""
    posts = [post for post in records if field(post, "link") and field(post, "date")]
    if not posts and POSTS_ROUTE not in url.replace("%2F", "/"):
        return None
    feed = Collector(Kind.FEED, url)
    for post in posts:
        title = field(post.get("title"), "rendered")
        feed.add_story(field(post, "link"), title, _published(post), protected=_is_protected(post))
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
        local = datetime.fromisoformat(field(post, "date"))
        offset = local - datetime.fromisoformat(field(post, "date_gmt"))
        return local.replace(tzinfo=timezone(offset)).isoformat()
    except (ValueError, TypeError):
        return field(post, "date")
