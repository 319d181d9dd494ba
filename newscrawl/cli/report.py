"""`newscrawl report`"""

import logging
import sys
import time
from pathlib import Path

import click

from newscrawl.cli.options import run, with_settings
from newscrawl.delivery.files import destination
from newscrawl.health.report.facts import Facts, gather_facts
from newscrawl.health.report.page import render
from newscrawl.settings import Settings
from newscrawl.store import open_store

log = logging.getLogger(__name__)


@click.command("report")
@click.option(
    "-o",
    "--output",
    type=Path,
    metavar="FILE",
    help="Where to write the page.  [default: stdout, or report.html on a terminal]",
)
@with_settings
def command(settings: Settings, output: Path | None) -> None:
    """Write one self-contained HTML page on the latest harvests."""
    if output == Path("-"):
        output = None
    elif output is None and sys.stdout.isatty():
        output = Path("report.html")
    page = render(run(_gather(settings)))
    with destination(output, binary=False) as file:
        file.write(page.encode())
    if output:
        log.info("Wrote %s", output.absolute())


async def _gather(settings: Settings) -> Facts:
    store = await open_store(settings)
    try:
        return await gather_facts(store, settings.folder, time.time())
    finally:
        await store.close()
