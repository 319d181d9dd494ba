import logging
import sys
import time
from collections.abc import AsyncIterator, Collection, Sequence
from difflib import get_close_matches
from pathlib import Path

import click

from newscrawl.cli.common import Pulse, run, with_settings
from newscrawl.delivery.export import FORMATS, format_of, time_zones, write_articles, write_pages
from newscrawl.delivery.warc.importer import Imported, PageBuilder, import_warc
from newscrawl.engine import folder
from newscrawl.errors import NewscrawlError
from newscrawl.records import Article
from newscrawl.settings import Settings
from newscrawl.sites.load import load_sites
from newscrawl.store import open_store
from newscrawl.store.queries import selection_of
from newscrawl.store.records import Selection
from newscrawl.store.store import Store
from newscrawl.text import counted, itemised, printable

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
def export_command(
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
            zones = time_zones(await store.profiles())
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


WARC_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=WARC_FILE)
@click.option("--site", metavar="NAME", help="File every page under this site.")
@click.option("--sites", type=Path, metavar="PATH", help="Sites to name the pages after.")
@with_settings
def import_command(
    settings: Settings, files: tuple[str, ...], site: str | None, sites: Path | None
) -> None:
    """Store the HTML pages of WARC files; `-` reads stdin. Then run `newscrawl extract`.

    A page that is already stored is passed over, so an import can be repeated.
    """
    known, problems = load_sites(sites, required=False)
    for problem in problems:
        log.warning("%s", problem)
    builder = PageBuilder(known, site)
    if not settings.store.url:
        folder.create(settings.folder)
    if broken := run(_import(settings, files, builder)):
        raise NewscrawlError(f"{counted(broken, 'file')} could not be read to the end")


async def _import(settings: Settings, files: Sequence[str], builder: PageBuilder) -> int:
    store = await open_store(settings, create=True)
    pulse = Pulse[Imported](lambda so_far: f"Stored {counted(so_far.stored, 'page')} so far")
    limit = settings.fetch.max_body_mb << 20
    stored = versions = broken = 0
    try:
        before = await store.count_pages()
        for name in files:
            with open(sys.stdin.fileno() if name == "-" else name, "rb") as file:  # noqa: PTH123
                imported = await import_warc(store, file, builder, limit, pulse)
            click.echo(printable(f"{name}: {_summary(imported)}"))
            stored += imported.stored
            versions += imported.replaced + imported.outdated
            if imported.problem:
                log.error("cannot read all of %s: %s", name, imported.problem)
                broken += 1
        pages = await store.count_pages()
        waiting = sum(site.unextracted for site in (await store.totals()).values())
    finally:
        await store.close()
    holds = f"The store holds {counted(pages, 'page')}"
    if versions and (kept := pages - before - stored) > 0:
        holds += f", with {counted(kept, 'earlier version')} kept for `extract` to compare"
    click.echo(f"{holds}.")
    if waiting:
        log.info("Next, `newscrawl extract` has %s to read.", counted(waiting, "story", "stories"))
    return broken


def _summary(imported: Imported) -> str:
    stored = f"stored {counted(imported.stored, 'page')}"
    if imported.further:
        stored += f" ({imported.further:,} of them later parts or other addresses of a story)"
    parts = [f"{counted(imported.captures, 'capture')}: {stored}"]
    if imported.replaced:
        parts.append(f"replaced {counted(imported.replaced, 'page')} with a later capture")
    if imported.outdated:
        earlier = counted(imported.outdated, "earlier capture")
        parts.append(f"left {earlier} for `extract` to keep or drop")
    passed_over = {
        "already stored": imported.known,
        "erased for good": imported.erased,
    }
    for verb, counts in ("passed over", passed_over), ("skipped", imported.skipped):
        if reasons := itemised(counts):
            parts.append(f"{verb} {reasons}")
    return "; ".join(parts)
