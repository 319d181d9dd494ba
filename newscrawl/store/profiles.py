"""The store remembers how each site is extracted: its templates, time zone and parser.

Without that, extracting a site whose file is not at hand would undo them.
"""

from collections.abc import Sequence

import msgspec
from msgspec.structs import asdict, replace

from newscrawl.sites.site import Site, Template
from newscrawl.store.backends.base import Reader, get, read_meta
from newscrawl.store.migrations import profiles_of_format_1
from newscrawl.store.schema import ProfileRow
from newscrawl.store.transaction import Transaction


class _Settings(msgspec.Struct, omit_defaults=True):
    """Headers, cookies and proxies stay out of the store: they may hold secrets."""

    parser: str | None = None
    timezone: str | None = None
    templates: tuple[Template, ...] = ()


def profile_of(site: Site) -> Site | None:
    """The site with only what bears on extraction. None for one that is extracted generically."""
    settings = _settings_of(site)
    return None if settings == _Settings() else Site(site.name, (), **asdict(settings))


async def read_profiles(reader: Reader) -> dict[str, Site | None]:
    # In this order, a reader without write access misses nothing while another process upgrades.
    rows = await profiles_of_format_1(reader)
    if (await read_meta(reader))["format"] != "1":
        rows = await reader.find(ProfileRow, {})
    decode = msgspec.json.Decoder(_Settings).decode
    return {row.id: profile_of(Site(row.id, (), **asdict(decode(row.settings)))) for row in rows}


async def write_profiles(transaction: Transaction, sites: Sequence[Site]) -> None:
    rows = await get(transaction.reader, ProfileRow, (site.name for site in sites))
    for site in sites:
        settings = msgspec.json.encode(_settings_of(site)).decode()
        transaction.writes.put(
            replace(rows.get(site.name, ProfileRow(site.name)), settings=settings)
        )


def _settings_of(site: Site) -> _Settings:
    return _Settings(site.parser, site.timezone, site.templates)
