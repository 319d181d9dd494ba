"""`harvest` and `demo`."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import shlex
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from newscrawl.cli.common import label_option, run, with_settings
from newscrawl.errors import UsageError
from newscrawl.settings import Settings
from newscrawl.times import parse_duration, parse_since

if TYPE_CHECKING:
    from newscrawl.engine.harvest import Plan
    from newscrawl.sites.labels import Wanted
    from newscrawl.sites.load import Loaded

FAILED, NEEDS_ATTENTION = 1, 3


@click.command("harvest")
@click.argument("named", nargs=-1, metavar="[URL|SITE]...")
@click.option(
    "--sites", type=Path, metavar="PATH", help="Site files or a list of sites.  [default: ./sites]"
)
@label_option
@click.option("--since", metavar="2d|DATE|all", help="Skip older stories.  [default: 7d]")
@click.option("--for", "duration", metavar="6h", help="Stop downloading after this long.")
@click.option("--max-pages", type=click.IntRange(1), metavar="N", help="Stop after N pages.")
@click.option("--no-extract", is_flag=True, help="Only download and store.")
@click.option("--forever", is_flag=True, help="Repeat the harvest until stopped.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@click.option("--cluster", metavar="ADDRESS", help="Run on Ray: an address, auto or local.")
@with_settings
def harvest_command(
    settings: Settings,
    named: tuple[str, ...],
    sites: Path | None,
    labels: Wanted,
    since: str | None,
    duration: str | None,
    max_pages: int | None,
    no_extract: bool,
    forever: bool,
    as_json: bool,
    cluster: str | None,
) -> None:
    """Find, download, store and extract every new article."""
    if since is not None:
        parse_since(since, time.time())
    seconds = None if duration is None else parse_duration(duration)
    if seconds == 0:
        raise UsageError("--for must be longer than 0")

    from newscrawl.engine.harvest import Plan
    from newscrawl.sites.load import load_sites

    plan = Plan((), since, seconds, max_pages, not no_extract, forever)
    load = partial(load_sites, sites, named, labels)
    sys.exit(run(harvest_and_report(settings, load, plan, cluster, as_json=as_json)))


async def harvest_and_report(
    settings: Settings,
    load: Callable[[], Loaded],
    plan: Plan,
    cluster: str | None = None,
    *,
    as_json: bool = False,
) -> int:
    """Returns the exit code."""
    from newscrawl.cli.progress import Progress
    from newscrawl.engine.session import harvests
    from newscrawl.health.alerts import Alerts, findings_of
    from newscrawl.health.metrics import Metrics
    from newscrawl.health.summary import summary_json, summary_text
    from newscrawl.health.verdicts import alarmed
    from newscrawl.records import Harvest

    code, alerts = 0, Alerts(settings)
    with (
        alerts.on_failure(),
        contextlib.closing(Metrics(settings.metrics, serve=plan.forever)) as metrics,
        Progress(settings.log) as progress,
    ):

        def show(harvest: Harvest) -> None:
            progress.update(harvest)
            metrics.update(harvest)

        on_history = metrics.reset if metrics.enabled else None
        async for result in harvests(settings, load, plan, cluster, show, on_history):
            metrics.update(result.harvest, result.sites)
            if as_json:
                click.echo(json.dumps(summary_json(result.harvest, result.sites)))
            else:
                click.echo(summary_text(result.harvest, result.sites))
            findings = findings_of(result.harvest, result.sites, result.targets)
            await asyncio.to_thread(alerts.send, findings)
            alarm = alarmed(result.sites, settings.harvest.alarm_share)
            if result.harvest.ended == "failed":
                code = FAILED
            elif (alarm or any(result.targets.values())) and not plan.forever:
                code = NEEDS_ATTENTION
    return code


@click.command("demo")
@with_settings
def demo_command(settings: Settings) -> None:
    """Harvest a small simulated news web, offline, in seconds."""
    sys.exit(run(_demonstrate(settings)))


async def _demonstrate(settings: Settings) -> int:
    from newscrawl.demo.web import demo_web
    from newscrawl.engine.harvest import Plan
    from newscrawl.sites.load import Loaded
    from newscrawl.store.backends.base import public_url

    # The simulated sites are our own, so they need no pause between requests.
    settings = replace(settings, fetch=replace(settings.fetch, delay=0, proxy=""))
    settings = replace(settings, alerts=Settings().alerts)
    os.environ["no_proxy"] = "*"  # a proxy cannot reach this machine's loopback
    async with demo_web() as web:
        code = await harvest_and_report(settings, lambda: Loaded(web.sites, []), Plan(()))
        example = web.stories[0].url

    where = "" if settings.data == Settings().data else f" --data {shlex.quote(settings.data)}"
    if settings.store.url:
        where += f" --store {shlex.quote(public_url(settings.store.url))}"
    click.echo(
        "\nTry next:\n"
        f"  newscrawl export{where} | head -n 1\n"
        f"  newscrawl status{where}\n"
        f"  newscrawl report{where} -o report.html\n"
        f"  newscrawl why{where} {shlex.quote(example)}\n"
        "  newscrawl harvest --data my-data https://YOUR-NEWS-SITE/"
    )
    return code
