"""`newscrawl status`"""

import json
import time

import click

from newscrawl.cli.options import run, with_settings
from newscrawl.health.status import Status, read_status, status_json, status_text
from newscrawl.settings import Settings
from newscrawl.store import open_store


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="One JSON object, with every site.")
@with_settings
def command(settings: Settings, as_json: bool) -> None:
    """Show the totals, the latest harvest and each site's verdict."""
    status = run(_read(settings))
    click.echo(json.dumps(status_json(status)) if as_json else status_text(status))


async def _read(settings: Settings) -> Status:
    store = await open_store(settings)
    try:
        return await read_status(store, settings.folder, time.time())
    finally:
        await store.close()
