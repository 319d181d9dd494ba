"""`status`, `report`, `why` and `urls`: how the harvests went."""

from __future__ import annotations

import json
import logging
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from newscrawl.cli.common import label_option, opened_store, run, selected_sites, with_settings
from newscrawl.errors import UsageError
from newscrawl.settings import Settings
from newscrawl.text import printable
from newscrawl.times import parse_since

if TYPE_CHECKING:
    from newscrawl.health.report.data import ReportData
    from newscrawl.health.status import Status
    from newscrawl.sites.labels import Wanted

log = logging.getLogger(__name__)
_STATES = ("queued", "fetching", "retrying", "done", "failed", "skipped")
_LABELS = {"url": "URL", "found_on": "found on"}


@click.command("status")
@label_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every site.")
@with_settings
def status_command(settings: Settings, labels: Wanted, as_json: bool) -> None:
    """Show the totals, the latest harvest and each site's verdict."""
    from newscrawl.health.status import status_json, status_text

    status = run(_read_status(settings, labels))
    click.echo(json.dumps(status_json(status)) if as_json else status_text(status))


async def _read_status(settings: Settings, labels: Wanted) -> Status:
    from newscrawl.health.status import read_status

    async with opened_store(settings) as store:
        only = await selected_sites(store, (), labels)
        return await read_status(store, settings.folder, time.time(), only)


@click.command("report")
@click.option(
    "-o",
    "--output",
    type=Path,
    metavar="FILE",
    help="Where to write the page.  [default: stdout, or report.html on a terminal]",
)
@click.option("--site", "sites", metavar="NAME", multiple=True, help="A client report on these.")
@label_option
@click.option(
    "--since", metavar="2d|DATE|all", help="A client report from then.  [default: a week]"
)
@click.option("--until", metavar="2d|DATE", help="A client report up to then.")
@with_settings
def report_command(
    settings: Settings,
    output: Path | None,
    sites: tuple[str, ...],
    labels: Wanted,
    since: str | None,
    until: str | None,
) -> None:
    """Write an HTML report on the latest harvests, or for a client."""
    from newscrawl.delivery.files import destination
    from newscrawl.health.report.page import render

    if output == Path("-"):
        output = None
    elif output is None and sys.stdout.isatty():
        output = Path("report.html")
    if sites or labels or since is not None or until is not None:
        page = run(_client_report(settings, sites, labels, since, until))
    else:
        page = render(run(_read_report_data(settings)))
    with destination(output, binary=False) as file:
        file.write(page.encode())
    if output:
        log.info("Wrote %s", output.absolute())


async def _read_report_data(settings: Settings) -> ReportData:
    from newscrawl.health.report.data import read_report_data

    async with opened_store(settings) as store:
        return await read_report_data(store, settings.folder, time.time())


async def _client_report(
    settings: Settings, sites: tuple[str, ...], labels: Wanted, since: str | None, until: str | None
) -> str:
    from newscrawl.health.report.client_data import period_of, read_outlets
    from newscrawl.health.report.client_page import render_client_report

    now = time.time()
    start, end = period_of(since, until, now)
    async with opened_store(settings) as store:
        chosen = await selected_sites(store, sites, labels)
        names = chosen if sites or labels else await store.site_names()
        outlets = await read_outlets(store, names, start, end)
    return render_client_report(outlets, start, end, now)


@click.command("why")
@click.argument("url")
@click.option("--sites", type=Path, metavar="PATH", help="Also apply these sites' rules.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_settings
def why_command(settings: Settings, url: str, sites: Path | None, as_json: bool) -> None:
    """Explain what happened to a URL, and why."""
    from newscrawl.engine.why import add_extraction_result, ask
    from newscrawl.sites.load import load_sites
    from newscrawl.urls.clean import spellings

    if not (urls := spellings(url)):
        raise UsageError(f"{url[:200]!r} is not a usable http or https address")
    known = load_sites(sites).sites if sites else []
    if not known and not (settings.folder / "pool").is_dir():
        raise UsageError(
            f"there is no URL pool in {settings.folder}: check --data, or give --sites"
        )
    answers = [run(ask(settings, spelling, known)) for spelling in urls]
    answer = next((answer for answer in answers if answer.state != "unseen"), answers[-1])
    if answer.reason == "stored":
        run(add_extraction_result(settings, answer))

    if as_json:
        click.echo(msgspec.json.encode(answer))
        return
    for key, value in msgspec.to_builtins(answer).items():
        if value not in (None, ""):
            click.echo(f"{_LABELS.get(key, key):<9} {printable(str(value))}")


@click.command("urls")
@click.option("--site", "sites", metavar="NAME", multiple=True, help="Only this site's URLs.")
@label_option
@click.option("--state", "states", type=click.Choice(_STATES), multiple=True, help="Only these.")
@click.option("--since", metavar="2d|DATE", help="Last tried since then, or never.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, one URL on each line.")
@with_settings
def urls_command(
    settings: Settings,
    sites: tuple[str, ...],
    labels: Wanted,
    states: tuple[str, ...],
    since: str | None,
    as_json: bool,
) -> None:
    """List the URLs that were met, and what became of each."""
    from newscrawl.engine.why import ListUrls, list_urls

    start = None if since is None else parse_since(since, time.time())
    if not (settings.folder / "pool").is_dir():
        raise UsageError(f"there is no URL pool in {settings.folder}: check --data")

    async def show() -> None:
        async with opened_store(settings) as store:
            chosen = await selected_sites(store, sites, labels)
        async for url in list_urls(settings, ListUrls(chosen, states, start)):
            if as_json:
                click.echo(msgspec.json.encode(url))
            else:
                cells = (url.site, url.state, url.reason, url.time, url.url, url.detail)
                click.echo("\t".join(printable(cell or "-") for cell in cells))

    run(show())
