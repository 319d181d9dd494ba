"""Feeds and sitemaps in their several formats."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from email.utils import format_datetime
from html import escape
from typing import NamedTuple

from newscrawl.demo.outlet import Feed
from newscrawl.demo.server import Reply

FEED_TYPES: dict[Feed, str] = {
    "rss": "application/rss+xml",
    "atom": "application/atom+xml",
    "rdf": "application/rdf+xml",
    "json": "application/feed+json",
}
_SITEMAPS = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'


class Entry(NamedTuple):
    url: str
    date: datetime | None = None
    title: str = ""


def feed(kind: Feed, name: str, home: str, entries: Sequence[Entry]) -> Reply:
    dated = [(url, date, title) for url, date, title in entries if date]
    if kind == "json":
        document = {
            "version": "https://jsonfeed.org/version/1.1",
            "title": name,
            "items": [
                {"id": url, "url": url, "title": title, "date_published": date.isoformat()}
                for url, date, title in dated
            ],
        }
        return Reply(json.dumps(document).encode(), content_type=FEED_TYPES[kind])

    frame, item = _XML_FEEDS[kind]
    items = "\n".join(
        item.format(
            url=escape(url), title=escape(title), iso=date.isoformat(), rfc=format_datetime(date)
        )
        for url, date, title in dated
    )
    return _xml(frame.format(name=escape(name), home=home, items=items), FEED_TYPES[kind])


_XML_FEEDS = {
    "rss": (
        '<rss version="2.0"><channel><title>{name}</title><link>{home}</link>{items}'
        "</channel></rss>",
        "<item><title>{title}</title><link>{url}</link><pubDate>{rfc}</pubDate></item>",
    ),
    "atom": (
        '<feed xmlns="http://www.w3.org/2005/Atom"><title>{name}</title><link href="{home}"/>'
        "{items}</feed>",
        '<entry><title>{title}</title><link href="{url}"/><published>{iso}</published></entry>',
    ),
    "rdf": (
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
        'xmlns="http://purl.org/rss/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/">'
        "<channel><title>{name}</title><link>{home}</link></channel>{items}</rdf:RDF>",
        '<item rdf:about="{url}"><title>{title}</title><link>{url}</link>'
        "<dc:date>{iso}</dc:date></item>",
    ),
}


def sitemap(entries: Iterable[Entry]) -> Reply:
    return _xml(f"<urlset {_SITEMAPS}>{_locations('url', entries)}</urlset>")


def sitemap_index(entries: Iterable[Entry]) -> Reply:
    return _xml(f"<sitemapindex {_SITEMAPS}>{_locations('sitemap', entries)}</sitemapindex>")


def news_sitemap(entries: Iterable[Entry]) -> Reply:
    urls = "\n".join(
        f"<url><loc>{escape(url)}</loc><news:news>"
        f"<news:publication_date>{date.isoformat()}</news:publication_date>"
        f"<news:title>{escape(title)}</news:title></news:news></url>"
        for url, date, title in entries
        if date
    )
    news = 'xmlns:news="http://www.google.com/schemas/sitemap-news/0.9"'
    return _xml(f"<urlset {_SITEMAPS} {news}>{urls}</urlset>")


def _locations(tag: str, entries: Iterable[Entry]) -> str:
    return "\n".join(
        f"<{tag}><loc>{escape(url)}</loc>"
        + (f"<lastmod>{date.isoformat()}</lastmod>" if date else "")
        + f"</{tag}>"
        for url, date, _ in entries
    )


def _xml(text: str, content_type: str = "application/xml") -> Reply:
    declaration = '<?xml version="1.0" encoding="UTF-8"?>\n'
    return Reply((declaration + text).encode(), content_type=content_type)
