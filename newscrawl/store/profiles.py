"""The store remembers how each site is extracted: what its file said, and what its pages showed.

Without the first, extracting a site whose file is not at hand would undo its templates.
"""

from collections.abc import Collection, Sequence

import msgspec
from msgspec.structs import asdict, replace

from newscrawl.sites.profile import Profile
from newscrawl.sites.site import Site, Template
from newscrawl.store.backends.base import Reader, Span, Where, get, read_meta
from newscrawl.store.migrations import profiles_of_format_1
from newscrawl.store.schema import BanRow, ProfileRow, StoryRow
from newscrawl.store.transaction import Transaction

SAMPLE = 16  # stories in a row, which mostly share one design
_STORIES_PER_RUN = 200
_MOST_RUNS = 6
_BY_ARRIVAL = ("site", "number", "time")


class Learned(msgspec.Struct, frozen=True):
    profile: Profile | None = None
    newest: int = 0  # the number of the last story that it has taken into account
    stories: int = 0  # how many those are

    @property
    def version(self) -> int:
        return self.profile.version if self.profile else 0


class Sampled(msgspec.Struct, frozen=True):
    """Of a site's stories that are new to its profile."""

    runs: list[list[str]]  # of ids, spread over them, oldest first
    newest: int
    stories: int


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


async def read_learned(reader: Reader, sites: Collection[str]) -> dict[str, Learned]:
    rows = await get(reader, ProfileRow, sites)
    return {site: _learned_in(row) for site, row in rows.items() if row.learned}


async def write_learned(transaction: Transaction, site: str, old: Learned, new: Learned) -> Learned:
    """Returns what holds now: one version must not stand for two processes' profiles."""
    row = (await get(transaction.reader, ProfileRow, [site])).get(site, ProfileRow(site))
    if row.version != old.version or await get(transaction.reader, BanRow, [f"site:{site}"]):
        return _learned_in(row)
    transaction.writes.put(replace(row, learned=msgspec.msgpack.encode(new), version=new.version))
    return new


async def sample_stories(reader: Reader, site: str, after: int, fewest: int) -> Sampled | None:
    where: Where = {"site": site, "number": Span(after + 1)}
    count = await reader.count(StoryRow, where)
    extent = count >= fewest and await reader.extent(StoryRow, "number", where, _BY_ARRIVAL)
    if not extent:
        return None
    first, last = extent
    runs, steps = [], min(1 + count // _STORIES_PER_RUN, _MOST_RUNS)
    for step in range(1, steps + 1):
        where = {"site": site, "number": Span(0, first + (last - first) * step // steps + 1)}
        rows = await reader.find(
            StoryRow, where, order="number", descending=True, limit=SAMPLE, index=_BY_ARRIVAL
        )
        runs.append([row.id for row in rows])
    return Sampled(runs, last, count)


def _learned_in(row: ProfileRow) -> Learned:
    return msgspec.msgpack.decode(row.learned, type=Learned) if row.learned else Learned()


def _settings_of(site: Site) -> _Settings:
    return _Settings(site.parser, site.timezone, site.templates)
