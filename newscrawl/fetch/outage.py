"""Tells our own outage from a site's, by asking only the resolver and the routing table."""

import asyncio
import socket
from collections.abc import Sequence
from urllib.parse import urlsplit

from newscrawl.fetch.dns import Resolver
from newscrawl.fetch.faults import FetchError
from newscrawl.fetch.guard import is_localhost, literal_address
from newscrawl.settings import Settings

_WITNESSES = 5


async def network_is_down(
    settings: Settings, known_good_hosts: Sequence[str], failed_host: str | None = None
) -> bool:
    """Whether the machine, and not a site, is the reason why requests fail.

    It is, where none of the hosts that answered earlier still has an address and a route. Without
    such hosts, it is where the name servers are silent. `failed_host` makes the answer exact: a
    literal address needs no resolver, and says nothing about one. All hosts are those that this
    machine connects to, so a proxy stands for the sites behind it.
    """
    witnesses = list(dict.fromkeys(map(_hostname, known_good_hosts)))
    failed = failed_host and _hostname(failed_host)
    if failed and _needs_dns(failed):
        witnesses = [hostname for hostname in witnesses if _needs_dns(hostname)]
    resolver = Resolver(settings.fetch)  # a new one has no cache to hide the outage
    signs = [_is_within_reach(resolver, hostname) for hostname in witnesses[:_WITNESSES]]
    if not witnesses and (not failed or _needs_dns(failed)):
        signs.append(resolver.answers())
    if failed:  # behind a proxy, its name may be the only one that our resolver knows
        signs.append(_is_within_reach(resolver, failed))
    checks = [asyncio.create_task(sign) for sign in signs]
    try:
        for check in asyncio.as_completed(checks):
            if await check:
                return False
        return True
    finally:
        for task in checks:
            task.cancel()
        await asyncio.gather(*checks, return_exceptions=True)
        await resolver.close()


def _hostname(host: str) -> str:
    return urlsplit(f"//{host}").hostname or ""


def _needs_dns(hostname: str) -> bool:
    return literal_address(hostname) is None and not is_localhost(hostname)


async def _is_within_reach(resolver: Resolver, hostname: str) -> bool:
    try:
        return any(map(has_route, await resolver.addresses(hostname)))
    except FetchError:
        return False


def has_route(address: str) -> bool:
    """Connecting a datagram socket looks up the route and sends nothing."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect((address, 443))
    except OSError:
        return False
    return True
