"""Turns the captures of a WARC file into stored pages."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from io import BufferedReader
from urllib.parse import unquote

from isal.isal_zlib import crc32
from msgspec import Struct, field

from newscrawl.dates.partial import period
from newscrawl.delivery.warc import writer
from newscrawl.delivery.warc.reader import BrokenWarcError, Capture, read_warc
from newscrawl.discovery.links import LinkFinder
from newscrawl.discovery.story_parts import story_part
from newscrawl.extraction.page_source import PageSource
from newscrawl.records import Kind, Labels, Page
from newscrawl.sites.scope import Scope, in_channel
from newscrawl.sites.site import Site
from newscrawl.store.backends.base import batches_by_weight, fetch
from newscrawl.store.pages import BATCH_BYTES, BATCH_PAGES
from newscrawl.store.records import IMPORTED
from newscrawl.store.schema import PageRow, StoryRow
from newscrawl.store.store import Store
from newscrawl.store.values import instant
from newscrawl.store.versions import waiting_id
from newscrawl.urls.clean import clean_url, domain_of, host_of, story_id


class Imported(Struct):
    """Each capture is counted once: as stored, replaced, known, outdated, erased or skipped."""

    stored: int = 0  # pages that the store did not have
    further: int = 0  # of those, the later parts and other addresses of a story
    replaced: int = 0
    known: int = 0
    outdated: int = 0
    erased: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    problem: str | None = None  # what ended the reading early

    @property
    def captures(self) -> int:
        unchanged = self.known + self.outdated + self.erased
        return self.stored + self.replaced + unchanged + self.skipped.total()


class PageBuilder:
    """Gives each capture its site and its story, as a harvest would have."""

    def __init__(self, sites: Sequence[Site], name: str | None = None) -> None:
        self._name = name
        self._finder = LinkFinder()
        self._scopes: dict[str, list[Scope]] = {}
        for scope in map(Scope, sites):
            for domain in {domain_of(domain) for domain in scope.domains}:
                self._scopes.setdefault(domain, []).append(scope)

    def page(self, capture: Capture) -> Page:
        def own_header(name: str) -> str:
            return capture.fields.get(name.lower(), "")

        site = unquote(own_header(writer.SITE))
        story_url, number = clean_url(own_header(writer.STORY_URL)), own_header(writer.PART)
        if site and story_url:
            part = int(number) if number.isdecimal() and len(number) < 5 else 1
        else:
            scope = self._scope(capture.url)
            source = PageSource(capture.content, capture.headers.get("content-type", ""))
            place = story_part(capture.url, self._finder.find(source, capture.url, scope), scope)
            site, story_url, part = scope.site.name, place.story_url, place.part
        hint = own_header(writer.PUBLISHED_HINT)
        title, author = map(unquote, map(own_header, (writer.TITLE_HINT, writer.AUTHOR_HINT)))
        return Page(
            url=clean_url(own_header(writer.REQUESTED_URL)) or capture.url,
            final_url=capture.url,
            site=self._name or site,
            status=capture.status,
            headers=_as_served(capture.headers),
            fetched=capture.fetched,
            content=capture.content,
            story_url=story_url,
            part=part,
            published_hint=hint if period(hint) else None,
            site_rights=tuple(own_header(writer.SITE_RIGHTS).split()),
            labels=Labels(title, author) if title or author else None,
        )

    def _scope(self, url: str) -> Scope:
        domain = domain_of(host_of(url))
        scopes = [s for s in self._scopes.get(domain, ()) if not s.refusal(url, Kind.ARTICLE)]
        return max(scopes, key=lambda s: _closeness(url, s.site), default=None) or _bare(domain)


async def import_warc(
    store: Store,
    file: BufferedReader,
    builder: PageBuilder,
    limit: int,
    report: Callable[[Imported], None] = lambda imported: None,
) -> Imported:
    """Store every whole page, up to the end of the file or to where it is broken."""
    imported = Imported()

    def pages() -> Iterator[Page]:
        try:
            yield from map(builder.page, read_warc(file, limit, imported.skipped))
        except BrokenWarcError as error:
            imported.problem = str(error)

    batches = iter(batches_by_weight(pages(), lambda p: len(p.content), BATCH_BYTES, BATCH_PAGES))
    while batch := await asyncio.to_thread(next, batches, None):
        await store.put_note(IMPORTED, "yes")
        await _store_and_count(store, batch, imported)
        report(imported)
    return imported


async def _store_and_count(store: Store, pages: list[Page], imported: Imported) -> None:
    pages = sorted(pages, key=lambda page: instant(page.fetched))
    keys = [story_id(page.final_url) for page in pages]
    further = [
        waiting_id(key, p.fetched, crc32(p.content)) for key, p in zip(keys, pages, strict=True)
    ]
    before = await fetch(store.backend, PageRow, keys + further)
    stories = set(await fetch(store.backend, StoryRow, [story_id(p.story_url) for p in pages]))
    await store.put_pages(pages)
    after = await fetch(store.backend, PageRow, keys + further)
    written: dict[str, str] = {}  # each page's latest fetch time
    for key, waiting, page in zip(keys, further, pages, strict=True):
        old, row = before.get(key), after.get(waiting) or after.get(key)
        if row is None:
            imported.erased += 1
        elif old and instant(page.fetched) < instant(old.fetched):
            imported.outdated += 1
        elif row == old or waiting in before or written.get(key) == page.fetched:
            imported.known += 1
        elif key in written or (old and old.codec):
            imported.replaced += 1
            written[key] = page.fetched
        else:
            imported.stored += 1
            imported.further += old is None and row.story in stories
            stories.add(row.story)
            written[key] = page.fetched


@lru_cache(1024)
def _bare(domain: str) -> Scope:
    return Scope(Site(name=domain, start=(f"https://{domain}/",)))


def _closeness(url: str, site: Site) -> int:
    """Of the sites that share a domain, the one that starts nearest above the page wins."""
    starts = (start.partition("://")[2] for start in site.start)
    return max((len(start) for start in starts if in_channel(url, start)), default=0)


def _as_served(headers: dict[str, str]) -> dict[str, str]:
    """Undo the renaming of the headers that describe the bytes on the wire."""
    renamed = {writer.RENAMED + name: name for name in writer.WIRE_HEADERS}
    kept = {name: value for name, value in headers.items() if name != "content-length"}
    return {renamed.get(name, name): value for name, value in kept.items()}
