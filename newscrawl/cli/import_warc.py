import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from newscrawl.cli.options import run, with_settings
from newscrawl.cli.pulse import Pulse
from newscrawl.delivery.warc.importer import Imported, Placer, import_warc
from newscrawl.engine import folder
from newscrawl.errors import NewscrawlError
from newscrawl.settings import Settings
from newscrawl.sites.load import load_sites
from newscrawl.store import open_store
from newscrawl.store.breakdown import count_pages
from newscrawl.text import counted, itemised, printable

log = logging.getLogger(__name__)

WARC_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=WARC_FILE)
@click.option("--site", metavar="NAME", help="File every page under this site.")
@click.option("--sites", type=Path, metavar="PATH", help="Sites to name the pages after.")
@with_settings
def command(
    settings: Settings, files: tuple[str, ...], site: str | None, sites: Path | None
) -> None:
    """Store the HTML pages of WARC files; `-` reads stdin. Then run `newscrawl extract`.

    A page that is already stored is passed over, so an import can be repeated.
    """
    known, problems = load_sites(sites, required=False)
    for problem in problems:
        log.warning("%s", problem)
    placer = Placer(known, site)
    if not settings.store.url:
        folder.create(settings.folder)
    if broken := run(_import(settings, files, placer)):
        raise NewscrawlError(f"{counted(broken, 'file')} could not be read to the end")


async def _import(settings: Settings, files: Sequence[str], placer: Placer) -> int:
    store = await open_store(settings, create=True)
    pulse = Pulse[Imported](lambda so_far: f"Stored {counted(so_far.stored, 'page')} so far")
    limit = settings.fetch.max_body_mb << 20
    stored = versions = broken = 0
    try:
        before = await count_pages(store)
        for name in files:
            with open(sys.stdin.fileno() if name == "-" else name, "rb") as file:  # noqa: PTH123
                imported = await import_warc(store, file, placer, limit, pulse)
            click.echo(printable(f"{name}: {_summary(imported)}"))
            stored += imported.stored
            versions += imported.replaced + imported.outdated
            if imported.problem:
                log.error("cannot read all of %s: %s", name, imported.problem)
                broken += 1
        pages = await count_pages(store)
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
