"""`newscrawl demo`"""

import os
import shlex
import sys

import click
from msgspec.structs import replace

from newscrawl.cli.harvest import harvest_and_report
from newscrawl.cli.options import run, with_settings
from newscrawl.settings import Settings
from newscrawl.store.urls import public_url


@click.command("demo")
@with_settings
def command(settings: Settings) -> None:
    """Harvest a small simulated news web, offline, in seconds."""
    sys.exit(run(_demonstrate(settings)))


async def _demonstrate(settings: Settings) -> int:
    from newscrawl.demo.serving import demo_web
    from newscrawl.engine.harvest import Plan
    from newscrawl.sites.load import Loaded

    # The simulated sites are our own, so they need no pause between requests.
    settings = replace(settings, fetch=replace(settings.fetch, delay=0, proxy=""))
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
