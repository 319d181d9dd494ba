"""The usual addresses of feeds and sitemaps, for a site that names none."""

from collections.abc import Iterator

from newscrawl.pool.ledger import Ledger
from newscrawl.records import Kind, Link
from newscrawl.urls.clean import path_of

_FEEDS = ("feed", "rss.xml", "feed.xml", "rss", "atom.xml", "index.xml", "feed/")
_FEEDS_IN_A_FOLDER = 3  # so many of them are also tried below a start page that is a folder
_HARVESTS_TO_WAIT = {Kind.SITEMAP: 3, Kind.FEED: 30}  # before an absent one is tried again


def usual_addresses(ledger: Ledger, start: str, kind: Kind) -> Iterator[Link]:
    """Those that are due. The rest of the feeds are dropped as soon as one has answered."""
    root = start.removesuffix(path_of(start)) + "/"
    if kind is Kind.SITEMAP:
        urls = [root + "sitemap.xml"]
    else:
        is_folder = start != root and start.endswith("/") and "?" not in start
        urls = [start + name for name in _FEEDS[:_FEEDS_IN_A_FOLDER] if is_folder]
        urls += [root + name for name in _FEEDS]
    links = (Link(url, kind, guess=True) for url in urls)
    return (link for link in links if is_due(ledger, link))


def is_usual_feed(url: str) -> bool:
    return url.endswith(tuple(f"/{name}" for name in _FEEDS))


def is_due(ledger: Ledger, guess: Link) -> bool:
    seen = ledger.seen(guess.url)
    return seen is None or 0 < seen.ended <= ledger.meta.harvest - _HARVESTS_TO_WAIT[guess.kind]
