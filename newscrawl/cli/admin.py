"""`requeue`, `rebuild`, `copy` and `purge`: maintenance of the stored data."""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from newscrawl.cli.common import ProgressLog, opened_store, run, with_settings
from newscrawl.errors import UsageError
from newscrawl.records import Reason
from newscrawl.settings import Settings, nearest, site_hint
from newscrawl.store import open_store
from newscrawl.text import counted, printable
from newscrawl.times import parse_since, parse_until

if TYPE_CHECKING:
    from newscrawl.store.copy import Copied
    from newscrawl.store.store import Store

log = logging.getLogger(__name__)


@click.command("requeue")
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--site", "sites", metavar="NAME", multiple=True, help="Only this site's URLs.")
@click.option("--reason", "reasons", metavar="REASON", multiple=True, help="As shown by `why`.")
@click.option("--since", metavar="2d|DATE", help="Last tried or published since then.")
@click.option("--until", metavar="2d|DATE", help="Last tried or published until then.")
@click.option("--stored", is_flag=True, help="Also stored pages; each stays until replaced.")
@click.option("--dry-run", is_flag=True, help="Only count the URLs.")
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
    """Queue failed URLs, or others, for the next harvest."""
    from newscrawl.engine.admin import Requeue, requeue

    known = [reason.value for reason in Reason]
    for reason in reasons:
        if reason not in known:
            raise UsageError(f"there is no reason {reason!r}; {nearest(reason, known)}")
    now = time.time()
    command = Requeue(
        urls=urls,
        sites=sites,
        since=None if since is None else parse_since(since, now),
        until=None if until is None else parse_until(until, now),
        reasons=frozenset(map(Reason, reasons)),
        stored=stored,
        dry_run=dry_run,
    )
    total = counted(run(requeue(settings, command)), "URL")
    click.echo(f"Would requeue {total}." if dry_run else f"Requeued {total} for the next harvest.")


@click.command("rebuild")
@with_settings
def rebuild_command(settings: Settings) -> None:
    """Rebuild the URL pool from the store.

    Use it when the pool is lost or damaged, or belongs to another store.
    """
    pages = run(_rebuild(settings))
    click.echo(f"The new pool knows {counted(pages, 'stored page')}; harvests find the rest again.")


async def _rebuild(settings: Settings) -> int:
    from newscrawl.engine.admin import rebuild_pool
    from newscrawl.engine.folder import hold

    await (await open_store(settings)).close()  # a mistyped --data must not create a folder
    with hold(settings.folder):
        return await rebuild_pool(settings)


@click.command("copy")
@click.argument("target", metavar="FOLDER|URL")
@click.option("--to-data", metavar="DIR", help="With a URL: the copy's data folder.")
@click.option("--thorough", is_flag=True, help="Also verify what was copied earlier.")
@click.option("--overwrite", is_flag=True, help="Discard changes that only the target has.")
@with_settings
def copy_command(
    settings: Settings, target: str, to_data: str | None, thorough: bool, overwrite: bool
) -> None:
    """Copy all data to another data folder or a mongodb:// URL.

    Run it again to resume, or to bring the copy up to date. Everything written is read back
    and compared. A harvest can continue from the copy.
    """
    from newscrawl.engine.admin import copy_data
    from newscrawl.store.copy import Copied

    url = target if "://" in target else ""
    if to_data and not url:
        raise UsageError("--to-data goes with a mongodb:// URL; a folder holds its own pool")
    data = (to_data or settings.data) if url else target
    destination = replace(settings, data=data, store=replace(settings.store, url=url))
    progress = ProgressLog[Copied](
        lambda so_far: f"Copied {counted(so_far.written, 'record')} so far"
    )
    name, copied = run(
        copy_data(settings, destination, progress, thorough=thorough, overwrite=overwrite)
    )
    click.echo(printable(_copy_summary(name, copied)))


def _copy_summary(name: str, copied: Copied) -> str:
    if not copied.written and not copied.deleted:
        return f"Verified: {name} was up to date."
    return (
        f"Copied and verified {counted(copied.pages, 'page')} and "
        f"{counted(copied.articles, 'article')}: {name} is up to date."
    )


@click.command("purge")
@click.option(
    "--older-than", metavar="1y|DATE", help="Drop HTML fetched before then; keep articles."
)
@click.option("--site", metavar="NAME", multiple=True, help="With --older-than: only this site.")
@click.option("--erase-site", metavar="NAME", multiple=True, help="Erase a site permanently.")
@click.option("--erase-url", metavar="URL", multiple=True, help="Erase a story permanently.")
@click.option("--allow-site", metavar="NAME", multiple=True, help="Allow an erased site again.")
@click.option("--allow-url", metavar="URL", multiple=True, help="Allow an erased story again.")
@click.option("--dry-run", is_flag=True, help="Show what would be removed.")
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
    """Drop old HTML, or erase a site or a story. Neither is downloaded again.

    Each option that names a site or a URL may be repeated.
    """
    from newscrawl.engine.admin import stored_spelling
    from newscrawl.store.values import storable

    if site and older_than is None:
        raise UsageError("--site only narrows --older-than; --erase-site erases a site")
    erasing, allowing = erase_site or erase_url, allow_site or allow_url
    if [older_than is not None, bool(erasing), bool(allowing)].count(True) != 1:
        raise UsageError(
            "choose one action: --older-than, or --erase-site and --erase-url, "
            "or --allow-site and --allow-url"
        )
    before = None if older_than is None else parse_since(older_than, time.time())
    if older_than is not None and before is None:
        raise UsageError("--older-than takes an age or a date; 0s drops all HTML")
    sites = storable(site or erase_site or allow_site)

    async def purge() -> str:
        async with opened_store(settings) as store:
            await _require_known(store, sites)
            urls = [await stored_spelling(store, url) for url in erase_url or allow_url]
            if before is not None:
                return await _drop(store, before, sites, dry_run)
            if erasing:
                return await _erase(store, settings, sites, urls, dry_run)
            return await _allow(store, sites, urls, dry_run)

    click.echo(printable(run(purge())))


async def _drop(store: Store, before: float, sites: Sequence[str], dry_run: bool) -> str:
    from newscrawl.store.purge import drop_old_html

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
    from newscrawl.engine.admin import erase_data

    erasure = await erase_data(store, settings, sites, urls, dry_run=dry_run)
    for url in erasure.unknown:
        log.warning("The store has no page for %s", url)
    what = f"{counted(erasure.pages, 'page')} and {counted(erasure.articles, 'article')}"
    if dry_run:
        return f"Would erase {what}, and never store again: {', '.join([*sites, *erasure.urls])}"
    return f"Erased {what}. Never stored again: {', '.join([*sites, *erasure.urls])}"


async def _allow(store: Store, sites: Sequence[str], urls: Sequence[str], dry_run: bool) -> str:
    from newscrawl.store.purge import lift_bans

    if not dry_run:
        await lift_bans(store, sites, urls)
    return f"{'Would allow' if dry_run else 'Allowed'} again: {', '.join([*sites, *urls])}"


async def _require_known(store: Store, sites: Sequence[str]) -> None:
    """A mistyped name must not look like a site that was purged."""
    if not sites:
        return
    known = {*await store.totals(), *await store.site_history(1), *(await store.bans()).sites}
    for site in sites:
        if site not in known:
            raise UsageError(f"the store has no site named {site!r}{site_hint(site, known)}")
