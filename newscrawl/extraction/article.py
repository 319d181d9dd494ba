"""The extractor's entry points: pages in, an article out."""

import gc
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import msgspec

from newscrawl.extraction.body import story_blocks
from newscrawl.extraction.document import Document
from newscrawl.extraction.metadata import read_metadata
from newscrawl.extraction.paragraphs import paragraphs_of
from newscrawl.records import Article, Page
from newscrawl.scope.site import Site
from newscrawl.scope.urls import clean_url, story_id

# Raise this with every change that can alter an article: `newscrawl extract` then redoes them.
VERSION = "1"


class Reading(NamedTuple):
    article: Article
    template_hits: list[str]
    template_misses: list[str]


def extract(html: bytes | str, url: str | None = None) -> Article:
    """Give the best reading of any page. `is_article` says whether it is a story at all."""
    cleaned = clean_url(url) if url else None
    with _collector_paused():
        article = _read(Document(html), cleaned)
    return replace(article, id=cleaned and story_id(cleaned), url=cleaned or url, extractor=VERSION)


def extract_story(pages: Sequence[Page], site: Site | None) -> Reading:
    """Make one article of a story's stored pages."""
    first = pages[0]
    article = _read(
        Document(first.content, first.headers.get("content-type", "")),
        first.final_url,
        datetime.fromisoformat(first.fetched).timestamp(),
        site and site.timezone,
        first.published_hint,
    )
    article = replace(
        article,
        id=story_id(first.story_url),
        url=first.story_url,
        site=first.site,
        fetched=first.fetched,
        extractor=stamp(site),
    )
    return Reading(article, [], [])


def stamp(site: Site | None) -> str:
    """Name everything besides the pages that decides a site's articles."""
    if site is None or not (site.templates or site.timezone or site.parser):
        return VERSION
    settings = msgspec.json.encode((site.templates, site.timezone, site.parser), order="sorted")
    return f"{VERSION}+{hashlib.blake2b(settings, digest_size=6).hexdigest()}"


def _read(document, url, fetched=None, timezone=None, hint=None):
    m = read_metadata(document, url=url, fetched=fetched, timezone=timezone, hint=hint)
    body = "\n\n".join(paragraphs_of(story_blocks(document, m.headline)))
    return Article(
        title=m.title,
        published=m.published,
        published_from=m.published_from,
        authors=m.authors,
        source=m.source,
        language=m.language,
        description=m.description,
        image=m.image,
        section=m.section,
        body=body,
        is_article=len(body) > 40,
    )


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A page's thousands of objects form no cycles, and looking for some takes a fifth longer."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
