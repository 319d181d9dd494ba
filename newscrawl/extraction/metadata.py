"""Everything about a story but its body."""

from dataclasses import dataclass

from newscrawl.extraction.dates import parse_published
from newscrawl.extraction.document import Document
from newscrawl.extraction.structured import Json, Structured


@dataclass(frozen=True, slots=True, kw_only=True)
class Metadata:
    title: str | None
    headline: int | None  # the index of the headline's block
    published: str | None
    published_from: str | None
    authors: list[str]
    source: str | None
    language: str | None
    description: str | None
    image: str | None
    section: str | None
    objects: list[Json]  # the page's JSON-LD


def read_metadata(
    document: Document,
    *,
    url: str | None = None,
    fetched: float | None = None,
    timezone: str | None = None,
    hint: str | None = None,
) -> Metadata:
    data = Structured(document)
    headings = [n for n, block in enumerate(document.blocks) if block.element.tag == "h1"]
    headline = max(headings, key=lambda n: len(document.blocks[n].text), default=None)
    stated = data.story_value("datePublished") or data.meta("article:published_time") or hint
    published = parse_published(stated or "", fetched=fetched, timezone=timezone)
    return Metadata(
        title=document.title if headline is None else document.blocks[headline].text,
        headline=headline,
        published=published,
        published_from="meta" if published else None,
        authors=[name for story in data.stories[:1] for name in data.texts(story.get("author"))],
        source=data.meta("og:site_name") or data.story_value("publisher"),
        language=None,
        description=data.meta("og:description", "description"),
        image=data.meta("og:image"),
        section=data.meta("article:section"),
        objects=data.objects,
    )
