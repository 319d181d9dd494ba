"""Everything about a story but its body."""

import re
from dataclasses import dataclass

from newscrawl.dates.partial import zone_named
from newscrawl.extraction.document import Document
from newscrawl.extraction.fields.authors import Byline, author_candidates, choose_authors
from newscrawl.extraction.fields.context import Context
from newscrawl.extraction.fields.date_candidates import DateCandidate, DateReader
from newscrawl.extraction.fields.image import lead_image
from newscrawl.extraction.fields.language import declared_language, language_of
from newscrawl.extraction.fields.modified import choose_modified
from newscrawl.extraction.fields.outlets import SiteNames
from newscrawl.extraction.fields.published import choose_published, date_candidates
from newscrawl.extraction.fields.section import section_of
from newscrawl.extraction.fields.source import (
    Outlet,
    choose_publisher,
    credited_outlet,
    publisher_candidates,
)
from newscrawl.extraction.fields.tags import read_tags
from newscrawl.extraction.fields.title import choose_title, title_candidates
from newscrawl.extraction.structured_data import Json, StructuredData

_DAY_FIRST_HOST = re.compile(r"[^/]*//[^/]*\.(?:uk|au|nz|ie|in|za|ng|ke|pk|sg|my|eu)(?:[/:]|$)")


@dataclass(frozen=True, slots=True, kw_only=True)
class Metadata:
    url: str | None
    title: str | None
    headline: int | None  # the index of the headline's block
    end: int  # of the story's blocks: another story may follow it
    published: str | None
    published_from: str | None
    modified: str | None
    has_own_date: bool  # the page gives a time of publication, not only its address or a feed
    dates: list[DateCandidate]
    month_first: bool  # how those were read
    authors: list[str]
    source: str | None
    language: str | None
    description: str | None
    image: str | None
    section: str | None
    tags: list[str]
    objects: list[Json]  # the page's JSON-LD


class Candidates:
    """A page's candidates for each ranked field. They are placed relative to its headline."""

    def __init__(self, document: Document, url: str | None) -> None:
        self.url = url
        self.data = StructuredData(document, url)
        self.site = SiteNames(self.data, url)
        self.titles = title_candidates(document, self.data, self.site, url)
        self.title = choose_title(self.titles)
        self.context = Context(document, self.title.blocks)
        self.declared = declared_language(document, self.data)
        lines = self.context.prose[:5] or self.context.near[:30]
        sample = [self.title.text or "", *(document.blocks[n].text[:600] for n in lines)]
        self.language = language_of(" ".join(sample), self.declared)

    def dates(
        self,
        fetched: float | None = None,
        timezone: str | None = None,
        hint: str | None = None,
        month_first: bool | None = None,
    ) -> list[DateCandidate]:
        if month_first is None:
            month_first = self.month_first(timezone)
        reader = DateReader(self.language, month_first, fetched, zone_named(timezone))
        return date_candidates(self.context, self.data, reader, self.url, hint)

    def bylines(self) -> list[Byline]:
        return author_candidates(self.context, self.data, self.site, self.language)

    def publishers(self) -> list[Outlet]:
        return publisher_candidates(self.context, self.site, self.title.text)

    def month_first(self, timezone: str | None) -> bool:
        """Whether 03/05/2024 is more likely in March, as it is in American English."""
        if self.language not in ("en", None):
            return False
        if timezone and timezone != "UTC":
            return timezone.startswith(("America/", "US/"))
        region = (self.declared or "").partition("-")[2]
        return region in ("", "us") and not _DAY_FIRST_HOST.match(self.url or "")


def read_metadata(
    document: Document,
    *,
    url: str | None = None,
    fetched: float | None = None,
    timezone: str | None = None,
    hint: str | None = None,
    month_first: bool | None = None,
    brief: bool = False,
) -> Metadata:
    """`fetched` is a Unix time, `timezone` the site's, and `hint` a feed's or sitemap's date.

    `brief` leaves out the fields that bear on neither the page's kind nor its date.
    """
    page = Candidates(document, url)
    data, title = page.data, page.title
    if month_first is None:
        month_first = page.month_first(timezone)
    dates = page.dates(fetched, timezone, hint, month_first)
    published = choose_published(dates, zone_named(timezone))
    authors = choose_authors(page.bylines())
    source = credited_outlet(page.context, data, page.language)
    return Metadata(
        url=url,
        title=title.text,
        headline=title.blocks.start if title.blocks else None,
        end=len(page.context.blocks),
        published=published.iso,
        published_from=published.origin,
        modified=None if brief else choose_modified(dates, published.iso, zone_named(timezone)),
        has_own_date=published.origin != "updated"
        and any(
            one.origin not in ("url", "feed") and "updated" not in one.features for one in dates
        ),
        dates=dates,
        month_first=month_first,
        authors=authors,
        source=source or choose_publisher(page.publishers()),
        language=page.language,
        description=data.meta("og:description", "description", "twitter:description")
        or data.story_value("description"),
        image=None if brief else lead_image(data, page.site, title.text, url),
        section=None if brief else section_of(data, page.site, title.text, authors),
        tags=[] if brief else read_tags(page.context, data, title.text),
        objects=data.objects,
    )
