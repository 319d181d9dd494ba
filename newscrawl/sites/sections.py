"""The part of a host that a start URL stands for."""

import re

from newscrawl.urls.clean import host_of, path_of

_FEED = re.compile(r"(?<![a-z])(?:rss|feeds?|atom|sitemaps?|xml|rdf)(?![a-z])", re.IGNORECASE)
_FRONT = ("index", "default", "home")


def section_of(url: str) -> str:
    """`/sport` for `/sport/`, `/sport/index.html` and `/rss/sport.xml`. Empty for the front."""
    names = (part.partition(".")[0] for part in path_of(url).partition("?")[0].split("/"))
    return "".join(
        f"/{name}" for name in names if name not in ("", *_FRONT) and not _FEED.search(name)
    )


def looks_like_feed(url: str) -> bool:
    return _FEED.search(path_of(url)) is not None or _FEED.match(host_of(url)) is not None


def contains(outer: str, inner: str) -> bool:
    """Whether one start URL stands for all that another does."""
    hosts = [f".{host_of(url).removeprefix('www.')}" for url in (outer, inner)]
    return hosts[1].endswith(hosts[0]) and f"{section_of(inner)}/".startswith(
        f"{section_of(outer)}/"
    )
