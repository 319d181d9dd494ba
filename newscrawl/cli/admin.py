"""`newscrawl requeue`"""

import logging
import os
import shutil
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, nullcontext
from difflib import get_close_matches

import click
from msgspec.structs import replace

from newscrawl.cli.common import Pulse, run, with_settings
from newscrawl.engine import folder
from newscrawl.engine.admin import erase_from_pool, pool_identity, rebuild_pool
from newscrawl.errors import UsageError
from newscrawl.records import Reason
from newscrawl.settings import Settings, nearest
from newscrawl.store import open_store
from newscrawl.store.copy import Copied, Copier
from newscrawl.store.opening import open_backend
from newscrawl.store.purge import drop_old_html, erase, lift_bans, plan_erasure
from newscrawl.store.store import Store
from newscrawl.store.values import storable
from newscrawl.text import counted, printable
from newscrawl.times import parse_since, parse_until
from newscrawl.urls.clean import spellings, story_id


@click.command("requeue")
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--site", "sites", metavar="NAME", multiple=True, help="Only this site's URLs.")
@click.option("--reason", "reasons", metavar="REASON", multiple=True, help="As `why` names it.")
@click.option("--since", metavar="2d|DATE", help="Only what ended, or was published, since then.")
@click.option("--until", metavar="2d|DATE", help="And until then.")
@click.option("--stored", is_flag=True, help="Stored pages too. Each stays until it is replaced.")
@click.option("--dry-run", is_flag=True, help="Only count.")
@with_settings
def requeue_command(
    settings: Settings,
    urls: tuple[str, ...],
    sites: tuple[str, ...],
    reasons: tuple[str, ...],
    since: str | None,
    until: str | None,
    stored: bool,
    dry_run: bool,
) -> None:
    """Put URLs back for the next harvest: the failed ones, unless you name others."""
    from newscrawl.engine.admin import Choice, requeue
    from newscrawl.store.records import Selection

    known = [reason.value for reason in Reason]
    for reason in reasons:
        if reason not in known:
            raise UsageError(f"there is no reason {reason!r}; {nearest(reason, known)}")
    now = time.time()
    selection = Selection(
        sites=sites,
        since=None if since is None else parse_since(since, now),
        until=None if until is None else parse_until(until, now),
    )
    choice = Choice(selection, urls, frozenset(map(Reason, reasons)), stored)
    total = counted(run(requeue(settings, choice, dry_run=dry_run)), "URL")
    click.echo(f"Would requeue {total}." if dry_run else f"Requeued {total} for the next harvest.")


# `newscrawl rebuild`


@click.command("rebuild")
@with_settings
def rebuild_command(settings: Settings) -> None:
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


POOL_WAIT = 30


@click.command("copy")
@click.argument("target", metavar="FOLDER|URL")
@click.option("--to-data", metavar="DIR", help="With a URL: the folder for the copy's own pool.")
@click.option("--thorough", is_flag=True, help="Also compare what earlier copies brought.")
@click.option("--overwrite", is_flag=True, help="Discard changes that only the target has.")
@with_settings
def copy_command(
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


log = logging.getLogger(__name__)


@click.command("purge")
@click.option(
    "--older-than", metavar="1y|DATE", help="Drop HTML fetched before then; keep articles."
)
@click.option("--site", metavar="NAME", multiple=True, help="With --older-than: only this site.")
@click.option("--erase-site", metavar="NAME", multiple=True, help="Erase a site for good.")
@click.option("--erase-url", metavar="URL", multiple=True, help="Erase a story for good.")
@click.option("--allow-site", metavar="NAME", multiple=True, help="Let an erased site come back.")
@click.option("--allow-url", metavar="URL", multiple=True, help="Let an erased story come back.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@with_settings
def purge_command(
    settings: Settings,
    older_than: str | None,
    site: tuple[str, ...],
    erase_site: tuple[str, ...],
    erase_url: tuple[str, ...],
    allow_site: tuple[str, ...],
    allow_url: tuple[str, ...],
    dry_run: bool,
) -> None:
    """Drop old HTML, or erase a site or a story altogether. Neither is downloaded again.

    Each option that names a site or a URL may be repeated.
    """
    if site and older_than is None:
        raise UsageError("--site only narrows --older-than; --erase-site erases a site")
    erasing, allowing = erase_site or erase_url, allow_site or allow_url
    if [older_than is not None, bool(erasing), bool(allowing)].count(True) != 1:
        raise UsageError(
            "give one job: --older-than, or --erase-site and --erase-url, "
            "or --allow-site and --allow-url"
        )
    before = None if older_than is None else parse_since(older_than, time.time())
    if older_than is not None and before is None:
        raise UsageError("--older-than takes an age or a date; 0s drops all HTML")
    sites = storable(site or erase_site or allow_site)

    async def purge() -> str:
        store = await open_store(settings)
        try:
            await _require_known(store, sites)
            urls = [await _stored_spelling(store, url) for url in erase_url or allow_url]
            if before is not None:
                return await _drop(store, before, sites, dry_run)
            if erasing:
                return await _erase(store, settings, sites, urls, dry_run)
            return await _allow(store, sites, urls, dry_run)
        finally:
            await store.close()

    click.echo(printable(run(purge())))


async def _drop(store: Store, before: float, sites: Sequence[str], dry_run: bool) -> str:
    dropped = await drop_old_html(store, before, sites, dry_run=dry_run)
    if dropped.waiting:
        log.warning(
            "Old stories that are not extracted yet, or failed, keep their HTML (%s): "
            "run `newscrawl extract`",
            f"{dropped.waiting:,}",
        )
    return (
        f"{'Would drop' if dry_run else 'Dropped'} the HTML of {counted(dropped.pages, 'page')} "
        f"(about {dropped.stored_bytes / 1e6:,.1f} MB). Their articles stay."
    )


async def _erase(
    store: Store, settings: Settings, sites: Sequence[str], urls: Sequence[str], dry_run: bool
) -> str:
    has_folder = settings.folder.is_dir()
    with folder.hold(settings.folder) if has_folder and not dry_run else nullcontext():
        erasure = await plan_erasure(store, sites, urls)
        for url in erasure.unknown:
            log.warning("The store has no page for %s", url)
        if not dry_run:
            await erase(store, erasure)
            if pool_identity(settings.folder) == store.identity:
                await erase_from_pool(settings, erasure.sites, erasure.urls)
    what = f"{counted(erasure.pages, 'page')} and {counted(erasure.articles, 'article')}"
    if dry_run:
        return f"Would erase {what}, and keep out {', '.join([*sites, *erasure.urls])}"
    return f"Erased {what}. From now on kept out: {', '.join([*sites, *erasure.urls])}"


async def _allow(store: Store, sites: Sequence[str], urls: Sequence[str], dry_run: bool) -> str:
    if not dry_run:
        await lift_bans(store, sites, urls)
    return f"{'Would allow' if dry_run else 'Allowed'} again: {', '.join([*sites, *urls])}"


async def _require_known(store: Store, sites: Sequence[str]) -> None:
    """A mistyped name must not pass for a site that was purged."""
    if not sites:
        return
    known = {*await store.totals(), *await store.site_history(1), *(await store.bans()).sites}
    for site in sites:
        if site not in known:
            hint = "".join(f"; did you mean {near}?" for near in get_close_matches(site, known, 1))
            raise UsageError(f"the store has no site named {site!r}{hint}")


async def _stored_spelling(store: Store, typed: str) -> str:
    if not (urls := spellings(typed)):
        raise UsageError(f"{typed!r} is not a web address")
    held, banned = await store.look_up(urls), (await store.bans()).urls
    return next((url for url in urls if url in held or story_id(url) in banned), urls[-1])
