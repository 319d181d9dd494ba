"""`export`, `history` and `import`."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from newscrawl.cli.common import (
    ProgressLog,
    label_option,
    opened_store,
    run,
    warn_of_unknown_sites,
    with_settings,
)
from newscrawl.delivery.export import (
    FORMATS,
    format_of,
    json_line,
    record_of,
    time_zones,
    write_articles,
    write_pages,
)
from newscrawl.errors import NewscrawlError, UsageError
from newscrawl.records import Article
from newscrawl.settings import Pipeline, Settings
from newscrawl.text import counted, itemised, printable

if TYPE_CHECKING:
    from newscrawl.delivery.warc.importer import Imported, PageBuilder
    from newscrawl.sites.labels import Wanted
    from newscrawl.sites.load import SiteList
    from newscrawl.store.records import Selection

log = logging.getLogger(__name__)

WARC_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


@click.command("export")
@click.option(
    "--format", type=click.Choice(list(FORMATS)), help="[default: by extension, else jsonl]"
)
@click.option("--site", metavar="NAME", multiple=True, help="Only this site; may be repeated.")
@label_option
@click.option("--since", metavar="2d|DATE", help="Published since then, or fetched if undated.")
@click.option("--until", metavar="2d|DATE", help="Published before then; a date is included.")
@click.option(
    "--language", metavar="CODE", multiple=True, help="Such as en or zh; may be repeated."
)
@click.option("--words", metavar="QUERY", multiple=True, help='Words, "phrases", OR, NOT and ( ).')
@click.option(
    "--after", type=click.IntRange(0), metavar="SEQ", help="New, changed or deleted after `seq`."
)
@click.option("--revisions", is_flag=True, help="Also each story's earlier versions.")
@click.option("--unreserved", is_flag=True, help="Not what is reserved against mining or training.")
@click.option("--to", metavar="TARGET", help="Update PostgreSQL, OpenSearch or a Delta table.")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Add .gz or .zst to compress.")
@with_settings
def export_command(
    settings: Settings,
    format: str | None,
    site: tuple[str, ...],
    labels: Wanted,
    since: str | None,
    until: str | None,
    language: tuple[str, ...],
    words: tuple[str, ...],
    after: int | None,
    revisions: bool,
    unreserved: bool,
    to: str | None,
    output: Path | None,
) -> None:
    """Write articles as JSON Lines, CSV or Parquet, or pages as WARC.

    Without -o, JSON Lines go to stdout. A file appears only once it is complete.

    With --to, a target gets what is new, changed or deleted since the last time:
    postgresql://HOST/DB, opensearch+https://HOST:PORT/INDEX, delta:FOLDER or delta:s3://BUCKET/PATH.
    """
    from newscrawl.store.queries import selection_of

    selection = selection_of(site, since, until, language, words, after, time.time(), unreserved)
    selection = replace(selection, labels=labels)
    if to is not None:
        if format or output or revisions or after is not None:
            raise UsageError("--to cannot be combined with -o, --format, --after or --revisions")
        run(_deliver(settings, to, selection, since, until))
        return
    path = None if output == Path("-") else output
    run(_export(settings, selection, path, format_of(path, format), revisions))


async def _export(
    settings: Settings, selection: Selection, path: Path | None, format: str, revisions: bool
) -> None:
    from newscrawl.delivery.rows import pages, rows

    last_seq, deletions = None, 0

    async def articles() -> AsyncIterator[Article]:
        nonlocal last_seq, deletions
        async for article in rows(store, selection, revisions=revisions):
            last_seq = article.seq
            deletions += article.deleted
            yield article

    async with opened_store(settings) as store:
        await warn_of_unknown_sites(store, selection.sites)
        await store.check_labels(selection)
        if format == "warc":
            written = counted(await write_pages(pages(store, selection), path), "page")
        else:
            zones = time_zones(await store.profiles())
            count = await write_articles(articles(), path, format, zones)
            written = counted(count - deletions, "revision" if revisions else "article")
            if deletions:
                written += f" and {counted(deletions, 'deletion')}"
    if path:
        log.info("Wrote %s to %s%s", written, path, f", up to seq {last_seq}" if last_seq else "")


async def _deliver(
    settings: Settings, to: str, selection: Selection, since: str | None, until: str | None
) -> None:
    from newscrawl.delivery.runner import check_until, target_runner
    from newscrawl.delivery.sinks import TargetSink

    check_until(until)
    sink = TargetSink(to, Pipeline().timeout)
    async with opened_store(settings) as store:
        await warn_of_unknown_sites(store, selection.sites)
        await store.check_labels(replace(selection, after=0))
        runner = target_runner(store, settings, sink, selection, since)
        await runner.run()
    if runner.paused_by:
        raise NewscrawlError(". ".join(runner.notes))
    for note in runner.notes:
        log.warning("%s", note)
    deletions = f" and {counted(runner.deleted, 'deletion')}" if runner.deleted else ""
    log.info("Sent %s%s to %s", counted(runner.delivered, "article"), deletions, sink.address)


@click.command("history")
@click.argument("url")
@click.option("--json", "as_json", is_flag=True, help="Print an article on each line.")
@with_settings
def history_command(settings: Settings, url: str, as_json: bool) -> None:
    """Show a story's revisions, and what each changed."""
    from newscrawl.delivery.history import history_lines, read_history

    async def read() -> list[Article]:
        async with opened_store(settings) as store:
            return await read_history(store, url)

    revisions = run(read())
    if as_json:
        click.echo(b"".join(json_line(record_of(article)) for article in revisions), nl=False)
    else:
        click.echo("\n".join(history_lines(revisions)))


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=WARC_FILE)
@click.option("--site", metavar="NAME", help="Assign every page to this site.")
@click.option("--sites", type=Path, metavar="PATH", help="Assign pages to these sites.")
@with_settings
def import_command(
    settings: Settings, files: tuple[str, ...], site: str | None, sites: Path | None
) -> None:
    """Store the HTML pages of WARC files; `-` reads stdin. Then run `newscrawl extract`.

    A page that is already stored is skipped, so an import can be repeated.
    """
    from newscrawl.delivery.warc.importer import PageBuilder
    from newscrawl.engine import folder
    from newscrawl.sites.load import load_sites

    known, problems, lists = load_sites(sites, required=False)
    for problem in problems:
        log.warning("%s", problem)
    builder = PageBuilder(known, site)
    if not settings.store.url:
        folder.create(settings.folder)
    if broken := run(_import(settings, files, builder, () if site else lists)):
        raise NewscrawlError(f"{counted(broken, 'file')} could not be read to the end")


async def _import(
    settings: Settings, files: Sequence[str], builder: PageBuilder, lists: Sequence[SiteList]
) -> int:
    from newscrawl.delivery.warc.importer import Imported, import_warc
    from newscrawl.engine.registration import register
    from newscrawl.sites.load import in_part

    progress = ProgressLog[Imported](
        lambda so_far: f"Stored {counted(so_far.stored, 'page')} so far"
    )
    limit = settings.fetch.max_body_mb << 20
    stored = versions = broken = 0
    async with opened_store(settings, create=True) as store:
        await register(store, in_part(lists), [site for listed in lists for site in listed.sites])
        before = await store.count_pages()
        for name in files:
            with open(sys.stdin.fileno() if name == "-" else name, "rb") as file:  # noqa: PTH123
                imported = await import_warc(store, file, builder, limit, progress)
            click.echo(printable(f"{name}: {_import_summary(imported)}"))
            stored += imported.stored
            versions += imported.replaced + imported.outdated
            if imported.problem:
                log.error("cannot read all of %s: %s", name, imported.problem)
                broken += 1
        pages = await store.count_pages()
        waiting = sum(site.unextracted for site in (await store.totals()).values())
    holds = f"The store holds {counted(pages, 'page')}"
    if versions and (kept := pages - before - stored) > 0:
        holds += f", with {counted(kept, 'further capture')} kept for `extract` to compare"
    click.echo(f"{holds}.")
    if waiting:
        log.info("Next, `newscrawl extract` has %s to read.", counted(waiting, "story", "stories"))
    return broken


def _import_summary(imported: Imported) -> str:
    stored = f"stored {counted(imported.stored, 'page')}"
    if imported.further:
        stored += f" ({imported.further:,} of them later parts or other addresses of a story)"
    parts = [f"{counted(imported.captures, 'capture')}: {stored}"]
    if imported.replaced:
        parts.append(f"left {counted(imported.replaced, 'later capture')} for `extract` to compare")
    if imported.outdated:
        earlier = counted(imported.outdated, "earlier capture")
        parts.append(f"left {earlier} for `extract` to keep or drop")
    passed_over = {
        "already stored": imported.known,
        "erased permanently": imported.erased,
    }
    for verb, counts in ("passed over", passed_over), ("skipped", imported.skipped):
        if reasons := itemised(counts):
            parts.append(f"{verb} {reasons}")
    return "; ".join(parts)
