import logging
import time
from collections.abc import Sequence
from contextlib import nullcontext
from difflib import get_close_matches

import click

from newscrawl.cli.options import run, with_settings
from newscrawl.engine import folder
from newscrawl.engine.admin import erase_from_pool, pool_identity
from newscrawl.errors import UsageError
from newscrawl.settings import Settings
from newscrawl.store import open_store
from newscrawl.store.erasing import erase, lift_bans, plan_erasure
from newscrawl.store.purging import drop_old_html
from newscrawl.store.table_store import TableStore
from newscrawl.store.values import storable
from newscrawl.text import counted, printable
from newscrawl.times import parse_since
from newscrawl.urls.clean import spellings, story_id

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
def command(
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


async def _drop(store: TableStore, before: float, sites: Sequence[str], dry_run: bool) -> str:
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
    store: TableStore, settings: Settings, sites: Sequence[str], urls: Sequence[str], dry_run: bool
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


async def _allow(
    store: TableStore, sites: Sequence[str], urls: Sequence[str], dry_run: bool
) -> str:
    if not dry_run:
        await lift_bans(store, sites, urls)
    return f"{'Would allow' if dry_run else 'Allowed'} again: {', '.join([*sites, *urls])}"


async def _require_known(store: TableStore, sites: Sequence[str]) -> None:
    """A mistyped name must not pass for a site that was purged."""
    if not sites:
        return
    known = {*await store.totals(), *await store.site_history(1), *(await store.bans()).sites}
    for site in sites:
        if site not in known:
            hint = "".join(f"; did you mean {near}?" for near in get_close_matches(site, known, 1))
            raise UsageError(f"the store has no site named {site!r}{hint}")


async def _stored_spelling(store: TableStore, typed: str) -> str:
    if not (urls := spellings(typed)):
        raise UsageError(f"{typed!r} is not a web address")
    held, banned = await store.look_up(urls), (await store.bans()).urls
    return next((url for url in urls if url in held or story_id(url) in banned), urls[-1])
