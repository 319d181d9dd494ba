"""`newscrawl rebuild`"""

import click

from newscrawl.cli.options import run, with_settings
from newscrawl.settings import Settings
from newscrawl.text import counted


@click.command("rebuild")
@with_settings
def command(settings: Settings) -> None:
    """Make a new pool from the store, in place of a lost, damaged or foreign one."""
    pages = run(_rebuild(settings))
    click.echo(f"The new pool knows {counted(pages, 'stored page')}; harvests find the rest again.")


async def _rebuild(settings: Settings) -> int:
    from newscrawl.engine.admin import rebuild_pool
    from newscrawl.engine.folder import hold
    from newscrawl.store import open_store

    await (await open_store(settings)).close()  # a mistyped --data must not create a folder
    with hold(settings.folder):
        return await rebuild_pool(settings)
