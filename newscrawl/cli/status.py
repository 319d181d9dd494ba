"""`newscrawl status`"""

import json
import logging
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from newscrawl.cli.common import run, with_settings
from newscrawl.delivery.files import destination
from newscrawl.errors import UsageError
from newscrawl.health.report.data import ReportData, read_report_data
from newscrawl.health.report.page import render
from newscrawl.health.status import Status, read_status, status_json, status_text
from newscrawl.settings import Settings
from newscrawl.store import open_store
from newscrawl.text import printable


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="One JSON object, with every site.")
@with_settings
def status_command(settings: Settings, as_json: bool) -> None:
    """Show the totals, the latest harvest and each site's verdict."""
    status = run(_read(settings))
    click.echo(json.dumps(status_json(status)) if as_json else status_text(status))


async def _read(settings: Settings) -> Status:
    store = await open_store(settings)
    try:
        return await read_status(store, settings.folder, time.time())
    finally:
        await store.close()


# `newscrawl report`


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
def report_command(settings: Settings, output: Path | None) -> None:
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


async def _gather(settings: Settings) -> ReportData:
    store = await open_store(settings)
    try:
        return await read_report_data(store, settings.folder, time.time())
    finally:
        await store.close()


# `newscrawl why`


if TYPE_CHECKING:
    from newscrawl.pool.admin import Explanation

_LABELS = {"url": "URL", "found_on": "found on"}


@click.command("why")
@click.argument("url")
@click.option("--sites", type=Path, metavar="PATH", help="Judge by these sites, too.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@with_settings
def why_command(settings: Settings, url: str, sites: Path | None, as_json: bool) -> None:
    """Say what became of a URL, and the reason."""
    from newscrawl.engine.why import ask
    from newscrawl.sites.load import load_sites
    from newscrawl.urls.clean import spellings

    if not (urls := spellings(url)):
        raise UsageError(f"{url[:200]!r} is not a usable http or https address")
    known = load_sites(sites).sites if sites else []
    if not known and not (settings.folder / "pool").is_dir():
        raise UsageError(f"there is no pool in {settings.folder}: check --data, or give --sites")
    answers = [ask(settings, spelling, known) for spelling in urls]
    answer = next((answer for answer in answers if answer.state != "unseen"), answers[-1])
    if answer.reason == "stored":
        run(_add_extraction(settings, answer))

    if as_json:
        click.echo(msgspec.json.encode(answer))
        return
    for key, value in msgspec.structs.asdict(answer).items():
        if value not in (None, ""):
            click.echo(f"{_LABELS.get(key, key):<9} {printable(str(value))}")


async def _add_extraction(settings: Settings, answer: "Explanation") -> None:
    """A stored page is missing from the export if it proved to be no news, or broke a worker."""
    from newscrawl.store import open_store
    from newscrawl.urls.clean import story_id

    store = await open_store(settings)
    try:
        results = await store.results([story_id(answer.url)])
    finally:
        await store.close()
    for result in results.values():
        if result.error:
            answer.detail += f"; its extraction failed: {result.error}"
        elif result.article and not result.article.is_article:
            answer.detail += "; it proved not to be a news story, so it is not exported"
