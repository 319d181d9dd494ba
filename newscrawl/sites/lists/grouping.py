"""Puts the entries of one outlet together, and gives each site a name of its own."""

from collections import Counter
from collections.abc import Collection, Iterable

from newscrawl.sites.addresses import Address
from newscrawl.sites.lists.rows import Entry
from newscrawl.sites.scope import is_shared_feed_host
from newscrawl.sites.site import Site
from newscrawl.urls.clean import host_of, identity


def sites_of(entries: Iterable[Entry], taken: Collection[str] = ()) -> list[Site]:
    """One site for each host, or for each set of channels on it. No name depends on row order."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(_outlet(entry), []).append(entry)
    wanted = {outlet: _given_name(group) or outlet for outlet, group in groups.items()}
    uses = Counter([*wanted.values(), *taken])
    sites = []
    for outlet, group in groups.items():
        name = wanted[outlet]
        if uses[name] > 1 and (name != outlet or name in taken):
            name = f"{name} ({outlet if name != outlet else 'listed'})"
        sites.append(_site(name, group))
    return sites


def _outlet(entry: Entry) -> str:
    url = entry.starts[0].url
    if entry.home and not is_shared_feed_host(host_of(entry.home.url)):
        url = entry.home.url
    if is_shared_feed_host(host_of(url)):
        return identity(url).rstrip("/")
    host = host_of(url).removeprefix("www.")
    channels = (host + c if c.startswith("/") else c.removeprefix("www.") for c in entry.channels)
    return "+".join(sorted(channels)) or host


def _given_name(group: list[Entry]) -> str | None:
    names = {entry.name for entry in group if entry.name}
    return names.pop() if len(names) == 1 else None


def _site(name: str, group: list[Entry]) -> Site:
    starts: dict[str, Address] = {}
    for address in (address for entry in group for address in entry.starts):
        key = address.url.partition("://")[2]
        if key not in starts or (starts[key].bare and not address.bare):
            starts[key] = address
    return Site(
        name=name,
        start=tuple(address.url for address in starts.values()),
        bare=tuple(address.url for address in starts.values() if address.bare),
        channels=group[0].channels,
        priority=max((entry.priority for entry in group if entry.priority), default=5),
        timezone=next((entry.timezone for entry in group if entry.timezone), None),
        headers=next((entry.headers for entry in group if entry.headers), {}),
    )
