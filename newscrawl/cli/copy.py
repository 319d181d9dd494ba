import os
import shutil
from contextlib import AsyncExitStack

import click
from msgspec.structs import replace

from newscrawl.cli.options import run, with_settings
from newscrawl.cli.pulse import Pulse
from newscrawl.engine import folder
from newscrawl.engine.admin import pool_identity, rebuild_pool
from newscrawl.errors import UsageError
from newscrawl.settings import Settings
from newscrawl.store.copying import Copied, Copier
from newscrawl.store.opening import open_backend
from newscrawl.text import counted, printable

POOL_WAIT = 30


@click.command("copy")
@click.argument("target", metavar="FOLDER|URL")
@click.option("--to-data", metavar="DIR", help="With a URL: the folder for the copy's own pool.")
@click.option("--thorough", is_flag=True, help="Also compare what earlier copies brought.")
@click.option("--overwrite", is_flag=True, help="Discard changes that only the target has.")
@with_settings
def command(
    settings: Settings, target: str, to_data: str | None, thorough: bool, overwrite: bool
) -> None:
    """Copy everything in --data or --store to a data folder or a mongodb:// URL.

    Run it again to resume, or to bring the copy up to date. All that is written is read back
    and compared. A harvest can go on from the copy.
    """
    url = target if "://" in target else ""
    if to_data and not url:
        raise UsageError("--to-data goes with a mongodb:// URL; a folder holds its own pool")
    data = (to_data or settings.data) if url else target
    destination = replace(settings, data=data, store=replace(settings.store, url=url))
    click.echo(printable(run(_copy(settings, destination, thorough, overwrite))))


async def _copy(origin: Settings, destination: Settings, thorough: bool, overwrite: bool) -> str:
    moves = origin.folder.resolve() != destination.folder.resolve()
    if not moves and origin.store.url == destination.store.url:
        raise UsageError("the target is the very store that is to be copied")
    async with AsyncExitStack() as stack:
        source, meta = await open_backend(origin, create=False)
        stack.push_async_callback(source.close)
        needs_pool = moves or not destination.store.url
        # No harvest may move the pool past the store meanwhile. A backup may be read-only.
        if os.access(origin.folder, os.W_OK) and (moves or not needs_pool):
            stack.enter_context(folder.hold(origin.folder))
        if needs_pool:
            stack.enter_context(folder.hold(destination.folder))
            if pool_identity(destination.folder) not in (None, meta["identity"]):
                raise UsageError(f"{destination.folder} already holds the pool of another store")
        target, _ = await open_backend(destination, create=True)
        stack.push_async_callback(target.close)
        pulse = Pulse[Copied](lambda so_far: f"Copied {counted(so_far.written, 'record')} so far")
        copier = Copier(source, target, thorough=thorough, report=pulse)
        copied = await copier.run(overwrite=overwrite)
        if needs_pool:
            await _bring_pool(origin, destination, meta["identity"])
    if not copied.written and not copied.deleted:
        return f"Verified: {target.name} was up to date."
    return (
        f"Copied and verified {counted(copied.pages, 'page')} and "
        f"{counted(copied.articles, 'article')}: {target.name} is up to date."
    )


async def _bring_pool(origin: Settings, destination: Settings, identity: str) -> None:
    """The source's own pool also knows the queues, the hubs and what was not worth storing."""
    pool, partial = destination.folder / "pool", destination.folder / "pool.partial"
    if not os.access(origin.folder, os.W_OK) or pool_identity(origin.folder) != identity:
        await rebuild_pool(destination)
        return
    if origin.folder.samefile(destination.folder):
        return
    with (
        folder.hold_pool(origin.folder, POOL_WAIT),
        folder.hold_pool(destination.folder, POOL_WAIT),
    ):
        shutil.rmtree(partial, ignore_errors=True)
        shutil.copytree(origin.folder / "pool", partial)
        os.sync()
        shutil.rmtree(pool, ignore_errors=True)
        partial.rename(pool)
