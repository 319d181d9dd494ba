import logging
import time
from collections.abc import AsyncIterator, Collection
from difflib import get_close_matches
from pathlib import Path

import click

from newscrawl.cli.options import run, with_settings
from newscrawl.delivery.export import FORMATS, format_of, time_zones, write_articles, write_pages
from newscrawl.engine.recipes import recipes_for
from newscrawl.records import Article
from newscrawl.settings import Settings
from newscrawl.store import open_store
from newscrawl.store.filters import selection_of
from newscrawl.store.protocol import Selection, Store
from newscrawl.text import counted

log = logging.getLogger(__name__)


@click.command("export")
@click.option("--format", type=click.Choice(FORMATS), help="[default: by extension, else jsonl]")
@click.option("--site", metavar="NAME", multiple=True, help="Only this site; may be repeated.")
@click.option("--since", metavar="2d|DATE", help="Published since then, or fetched if undated.")
@click.option("--until", metavar="2d|DATE", help="Published before then; a date is included.")
@click.option(
    "--language", metavar="CODE", multiple=True, help="Such as en or zh; may be repeated."
)
@click.option("--words", metavar="QUERY", multiple=True, help='Words, "phrases", OR, NOT and ( ).')
@click.option("--after", type=click.IntRange(0), metavar="SEQ", help="New or changed after SEQ.")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Add .gz or .zst to compress.")
@with_settings
def command(
    settings: Settings,
    format: str | None,
    site: tuple[str, ...],
    since: str | None,
    until: str | None,
    language: tuple[str, ...],
    words: tuple[str, ...],
    after: int | None,
    output: Path | None,
) -> None:
    """Write articles as JSON Lines, CSV or Parquet, or pages as WARC.

    Without -o, JSON Lines go to stdout. A file appears whole or not at all.
    """
    selection = selection_of(site, since, until, language, words, after, time.time())
    path = None if output == Path("-") else output
    run(_export(settings, selection, path, format_of(path, format)))


async def _export(settings: Settings, selection: Selection, path: Path | None, format: str) -> None:
    store = await open_store(settings)
    last_seq = None

    async def articles() -> AsyncIterator[Article]:
        nonlocal last_seq
        async for article in store.articles(selection):
            last_seq = article.seq
            yield article

    try:
        await _warn_of_unknown(store, selection.sites)
        if format == "warc":
            written = counted(await write_pages(store.pages(selection), path), "page")
        else:
            zones = time_zones(await recipes_for(store, (), remember=False))
            written = counted(await write_articles(articles(), path, format, zones), "article")
    finally:
        await store.close()
    if path:
        log.info("Wrote %s to %s%s", written, path, f", up to seq {last_seq}" if last_seq else "")


async def _warn_of_unknown(store: Store, sites: Collection[str]) -> None:
    known = await store.totals() if sites else {}
    for site in sites:
        if site not in known:
            hint = "".join(f"; did you mean {near}?" for near in get_close_matches(site, known, 1))
            log.warning("The store has nothing from a site named %s%s", site, hint)
