"""Extracts saved HTML files, for `newscrawl parse`."""

import gzip
import io
import logging
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from newscrawl.delivery.export import record_of
from newscrawl.engine.parser import ProgramParser
from newscrawl.errors import UsageError
from newscrawl.extraction.article import extract_page, extract_story
from newscrawl.records import Article, Kind, Page
from newscrawl.settings import Settings
from newscrawl.sites.load import load_sites
from newscrawl.sites.scope import Scope
from newscrawl.sites.site import Site, Template, with_shared_rules
from newscrawl.store.values import storable
from newscrawl.times import iso
from newscrawl.urls.clean import host_of

log = logging.getLogger(__name__)

STDIN = Path("-")
LARGEST_FILE = 200 << 20


def site_for(url: str | None, path: Path | None) -> Site | None:
    """The site whose templates apply to a page at `url`, from the site files at `path`."""
    if not (url or path):
        return None
    sites = load_sites(path, required=path is not None).sites
    if url and (covering := [site for site in sites if Scope(site).covers(host_of(url))]):
        return max(
            covering,
            key=lambda site: (
                Scope(site).refusal(url, Kind.ARTICLE) is None,
                host_of(url) in map(host_of, site.start),
                bool(site.channels),
            ),
        )
    if path and len(sites) == 1 and not url:
        return sites[0]
    if path and not url:
        raise UsageError(f"{path} holds {len(sites)} sites: give --url, or one site's file")
    if path:
        log.warning("No site in %s covers %s, so no template applies", path, url)
    return None


async def parse_files(
    files: Sequence[Path],
    url: str | None,
    site: Site | None,
    settings: Settings,
    write: Callable[[dict[str, Any]], None],
) -> int:
    """Write each file's article. Returns the number of files that could not be parsed."""
    name = site.parser if site else None
    parser = ProgramParser(name, settings.parsers[name]) if name else None
    site = site and with_shared_rules(site, settings.template)
    shared = Template(rules=settings.template) if settings.template else None
    failed = 0
    try:
        for file in files:
            try:
                if site and (site.templates or site.timezone or parser):
                    article = await _read_for_site(file, url, site, parser)
                else:
                    article = extract_page(_content(file), url, shared)
                    article = replace(article, site=site.name) if site else article
            except Exception as error:
                log.error("%s: %s", file, getattr(error, "strerror", None) or error)
                failed += 1
            else:
                write(record_of(article) | {"file": storable(str(file))})
    finally:
        if parser:
            await parser.close()
    return failed


async def _read_for_site(
    file: Path, url: str | None, site: Site, parser: ProgramParser | None
) -> Article:
    """Read the file as a harvest of the site would, had it fetched the page when it was saved."""
    address = url or site.start[0]
    page = Page(
        url=address,
        final_url=address,
        story_url=address,
        site=site.name,
        status=200,
        headers={},
        content=_content(file),
        fetched=iso(time.time() if file == STDIN else file.stat().st_mtime),
    )
    article, _, misses, _ = extract_story([page], site)
    if misses:
        log.warning("%s: the template found nothing for %s", file, ", ".join(misses))
    if parser:
        article = await parser.improve(article, [page], article.id or "")
    return replace(article, id=article.id if url else None, url=url, fetched=None)


def _content(file: Path) -> bytes:
    if file == STDIN:
        content = sys.stdin.buffer.read(LARGEST_FILE + 1)
    else:
        with file.open("rb") as stream:
            content = stream.read(LARGEST_FILE + 1)
    if content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise ValueError(f"larger than {LARGEST_FILE >> 20} MB")
    return content
