"""The extractor's entry points: pages in, an article out."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from newscrawl.extraction.body.paywall import is_cut_short
from newscrawl.extraction.body.selection import Body, read_body
from newscrawl.extraction.document import Document
from newscrawl.extraction.fields.metadata import Metadata, read_metadata
from newscrawl.extraction.live_blogs import LiveBlog, join_pages
from newscrawl.extraction.markdown.addresses import Addresses
from newscrawl.extraction.markdown.passages import Passage, passages_for, passages_in, passages_of
from newscrawl.extraction.markdown.writer import markup_of
from newscrawl.extraction.page_type import page_type
from newscrawl.extraction.profile.apply import correct
from newscrawl.extraction.render import Part, join_parts
from newscrawl.extraction.rights import read_rights
from newscrawl.records import Article, Extra, Labels, Page, PageType
from newscrawl.sites.profile import Profile
from newscrawl.sites.site import Site, Template
from newscrawl.urls.clean import clean_url, story_id

# Raise this with every change that can alter an article: `newscrawl extract` then redoes them.
VERSION = "5"

_INHERITED = (
    "title",
    "modified",
    "source",
    "authors",
    "language",
    "description",
    "image",
    "section",
    "tags",
)


class Reading(NamedTuple):
    article: Article
    template_hits: list[str]  # fields whose rule found something
    template_misses: list[str]
    fits: bool = False  # its page has a layout that the site's profile knows


class PageReading(NamedTuple):
    """One page, with what its article was made from."""

    reading: Reading
    kind: PageType
    document: Document
    metadata: Metadata
    body: Body


class Draft(NamedTuple):
    """A page as it reads before a profile corrects it. Profiles are learned from drafts."""

    document: Document
    metadata: Metadata
    body: Body
    kind: PageType
    paywalled: bool  # settled here, as a paywall's prompt is text that repeats


class _PageInfo(NamedTuple):
    """What is known of a page besides its bytes."""

    url: str | None = None
    fetched: float | None = None
    timezone: str | None = None
    hint: str | None = None
    template: Template | None = None
    profile: Profile = Profile()
    labels: Labels = Labels()
    brief: bool = False  # only its kind and date are wanted


def extract(html: bytes | str, url: str | None = None) -> Article:
    """Give the best reading of any page. `is_article` says whether it is a story at all."""
    return extract_page(html, url, None)


def extract_page(html: bytes | str, url: str | None, template: Template | None) -> Article:
    """Read a page that belongs to no site."""
    read = _read(Document(html), _PageInfo(clean_url(url) if url else None, template=template))
    article = read.reading.article
    return replace(
        article,
        rights=read_rights(read.document.metas, {}, ()),
        **markup_of(article.body, _passages(read, article.url)),
    )


def examine(
    html: str,
    url: str,
    *,
    listed: str | None = None,
    timezone: str | None = None,
    fetched: float | None = None,
) -> tuple[Article, PageType]:
    """Read a page, and say what kind it is. `listed` is the date that a feed gave for it."""
    known = _PageInfo(clean_url(url), fetched, timezone, listed, brief=True)
    read = _read(Document(html), known)
    return read.reading.article, read.kind


def draft_of(page: Page, site: Site | None) -> Draft:
    document = Document(page.content, page.headers.get("content-type", ""))
    return _draft(document, _page_info(page, site))


def extract_story(
    pages: Sequence[Page],
    site: Site | None,
    on_page: Callable[[PageReading], None] | None = None,
    draft: Draft | None = None,
) -> Reading:
    """Make one article of a story's stored pages, by the site's templates where it has any.

    `on_page` sees each page before its tree is freed. `draft` is the first page's, if at hand.
    """
    pages = sorted(pages, key=lambda page: page.part)
    readings, parts = [], []
    passages: list[Passage] = []
    rights: set[str] = set()
    for page in pages:
        known = _page_info(page, site)
        if draft is None:
            draft = _draft(Document(page.content, page.headers.get("content-type", "")), known)
        elif known.profile.month_first not in (None, draft.metadata.month_first):
            draft = _draft(draft.document, known)
        read, draft = _finished(draft, known), None
        reading, document = read.reading, read.document
        if on_page:
            on_page(read)
        if read.kind is PageType.ERROR and len(pages) > 1:
            reading = reading._replace(article=Article())
        readings.append(reading)
        passages += _passages(read, page.final_url)
        rights.update(read_rights(document.metas, page.headers, page.site_rights))
        if len(pages) > 1:
            texts = frozenset(block.text for block in document.blocks)
            parts.append(Part(readings[-1].article.body.split("\n\n"), texts))
        del document, read

    first = pages[0]
    article = _merged([reading.article for reading in readings], parts)
    article = replace(
        article,
        id=story_id(first.story_url),
        url=first.story_url,
        site=first.site,
        fetched=first.fetched,
        extractor=extractor_version(site, with_profile=False),
        rights=sorted(rights),
        **markup_of(article.body, passages),
    )
    hits = list(dict.fromkeys(name for reading in readings for name in reading.template_hits))
    misses = [name for name in readings[0].template_misses if name not in hits]
    return Reading(article, hits, misses, readings[0].fits)


def with_body(article: Article, body: str, pages: Sequence[Page]) -> Article:
    """Give an article a body from elsewhere. Lines that stand on its pages keep their markup."""
    passages = []
    for page in pages:
        document = Document(page.content, page.headers.get("content-type", ""))
        passages += passages_for(body, document, Addresses(document, page.final_url))
    return replace(article, body=body, **markup_of(body, passages))


def extractor_version(site: Site | None, *, with_profile: bool = True) -> str:
    """Name everything besides the pages that decides a site's articles.

    An export leaves the profile out, since it is chance which stories come before it is learned.
    """
    profile = site.profile if site and with_profile else None
    version = f"{VERSION}+p{profile.version}" if profile else VERSION
    if site is None or not (site.templates or site.timezone or site.parser):
        return version
    settings = msgspec.json.encode((site.templates, site.timezone, site.parser), order="sorted")
    return f"{version}+{hashlib.blake2b(settings, digest_size=6).hexdigest()}"


def _page_info(page: Page, site: Site | None) -> _PageInfo:
    template = None
    if site and site.templates:
        from newscrawl.extraction.templates import template_for  # only templates need lxml

        template = template_for(page.story_url, site.templates)
    return _PageInfo(
        url=clean_url(page.story_url),
        fetched=datetime.fromisoformat(page.fetched).timestamp(),
        timezone=site.timezone if site else None,
        hint=page.published_hint,
        template=template,
        profile=(site and site.profile) or Profile(),
        labels=page.labels or Labels(),
    )


def _read(document: Document, known: _PageInfo) -> PageReading:
    return _finished(_draft(document, known), known)


def _draft(document: Document, known: _PageInfo) -> Draft:
    metadata = read_metadata(
        document,
        url=known.url,
        fetched=known.fetched,
        timezone=known.timezone,
        hint=known.hint,
        month_first=known.profile.month_first,
        brief=known.brief,
    )
    body = read_body(document, metadata)
    kind = page_type(document, metadata, body, known.url, listed=known.hint is not None)
    paywalled = is_cut_short(document, metadata, body)
    return Draft(document, metadata, body, kind, paywalled)


def _finished(draft: Draft, known: _PageInfo) -> PageReading:
    document, metadata, body, kind, paywalled = draft
    metadata, body, fits = correct(
        document,
        metadata,
        body,
        known.profile,
        known.labels,
        timezone=known.timezone,
        is_dated_by_feed=known.hint is not None,
    )
    article = Article(
        id=known.url and story_id(known.url),
        url=known.url,
        extractor=VERSION,
        title=metadata.title,
        published=metadata.published,
        published_from=metadata.published_from,
        modified=metadata.modified,
        source=metadata.source,
        authors=metadata.authors,
        body="\n\n".join(body.paragraphs),
        language=metadata.language,
        description=metadata.description,
        image=metadata.image,
        section=metadata.section,
        tags=metadata.tags,
        is_article=kind is PageType.STORY,
        paywalled=paywalled,
    )
    if known.template is None:
        return PageReading(Reading(article, [], [], fits), kind, document, metadata, body)
    from newscrawl.extraction.templates import apply_template

    article, hits, misses, html = apply_template(
        known.template, document, article, known.fetched, known.timezone
    )
    if "body" in hits:
        body = replace(body, html=html)
    if kind is PageType.ERROR:  # a rule for the body also matches a message in the body's place
        article = replace(article, is_article=False)
    kind = PageType.STORY if article.is_article else kind
    return PageReading(Reading(article, hits, misses, fits), kind, document, metadata, body)


def _passages(read: PageReading, url: str | None) -> list[Passage]:
    addresses, headline = Addresses(read.document, url), read.metadata.headline
    if read.body.html:
        return passages_in(read.body.html, read.reading.article.body, addresses)
    start = None if headline is None else headline + 1
    return passages_of(read.document, read.body.blocks, addresses, start)


def _merged(articles: list[Article], parts: list[Part]) -> Article:
    """The first part speaks for the story; later ones fill in what it lacks."""
    story = articles[0]
    if len(articles) == 1:
        return story
    for later in articles[1:]:
        lacking: dict[str, Any] = {
            name: getattr(later, name) for name in _INHERITED if not getattr(story, name)
        }
        if story.published is None:
            lacking |= {"published": later.published, "published_from": later.published_from}
        extra = {name: _joined(story.extra.get(name), value) for name, value in later.extra.items()}
        story = replace(story, extra=story.extra | extra, **lacking)
    blogs = [LiveBlog.of(part.paragraphs) for part in parts]
    paragraphs = join_pages(blogs) if blogs[0].entries else join_parts(parts)
    return replace(
        story,
        body="\n\n".join(filter(None, paragraphs)),
        is_article=any(article.is_article for article in articles),
        paywalled=any(article.paywalled for article in articles),
    )


def _joined(first: Extra, later: Extra) -> Extra:
    """A field that takes all matches takes those of every part."""
    if isinstance(first, list) and isinstance(later, list):
        return first + [value for value in later if value not in first]
    return first or later
