"""Brings the store's registry of sites in line with the lists, or with a rename by hand."""

import time
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from newscrawl.engine.admin import open_pool
from newscrawl.engine.folder import hold
from newscrawl.settings import Settings
from newscrawl.sites.identity import Changes
from newscrawl.sites.load import SiteList
from newscrawl.sites.site import Site
from newscrawl.store.store import Store
from newscrawl.urls.clean import host_of

NAMES_SHOWN = 10


async def register(
    store: Store, lists: Sequence[SiteList], sites: Sequence[Site]
) -> tuple[list[Site], list[str]]:
    """The sites to harvest, under the names that the store has for them, and notes on changes."""
    changes, now = await _changes(store), time.time()
    names = {site.name for site in sites}
    for listed in lists:
        whole = {site.name for site in listed.sites} if listed.is_harvested else set()
        changes.take_list(listed, names | whole, now)
    changes.take_unlisted(sites)
    await store.put_sites(changes.records())

    notes = [
        *_listing("Renamed", changes.renamed),
        *_listing("Retired, as they left the list", changes.retired),
        *changes.doubts[:NAMES_SHOWN],
    ]
    absent = defaultdict(list)
    for site in (site for listed in lists for site in listed.sites if site.name not in names):
        for url in site.start:
            absent[_host(url)].append(url)
    own: dict[str, Site] = {}
    for site in sites:
        neighbours = tuple(other for host in set(map(_host, site.start)) for other in absent[host])
        name = changes.names[site.name]
        own.setdefault(name, replace(site, name=name, neighbours=neighbours))
    return list(own.values()), notes


async def rename_site(settings: Settings, store: Store, old: str, new: str) -> bool:
    """True where two sites became one."""
    with hold(settings.folder):
        changes = await _changes(store)
        joined = changes.rename(old, new)
        await store.put_sites(changes.records())
        if (settings.folder / "pool").is_dir():
            async with open_pool(settings.folder, store):
                pass  # it takes up the names
    return joined


async def _changes(store: Store) -> Changes:
    return Changes(await store.registry(), await store.site_names() | (await store.bans()).sites)


def _listing(title: str, items: Sequence[str]) -> list[str]:
    more = f" and {len(items) - NAMES_SHOWN:,} more" if len(items) > NAMES_SHOWN else ""
    return [f"{title}: {', '.join(items[:NAMES_SHOWN])}{more}"] if items else []


def _host(url: str) -> str:
    return host_of(url).removeprefix("www.")
