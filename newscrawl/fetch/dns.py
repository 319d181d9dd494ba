"""Name resolution with a bounded cache, and the test for an outage of our own network."""

import asyncio
import socket
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

import aiodns
from aiodns.error import ARES_EBADNAME, ARES_ENODATA, ARES_ENOTFOUND, DNSError
from cachetools import TLRUCache, TTLCache

from newscrawl.errors import UsageError
from newscrawl.fetch.errors import FetchError
from newscrawl.fetch.guard import LOOPBACK, is_localhost, literal_address
from newscrawl.records import Reason
from newscrawl.settings import FetchSettings, Settings

MAX_CACHED_NAMES = 20_000
MAX_ADDRESSES = 8
MIN_TTL, MAX_TTL = 60, 3600
MAX_LOOKUP_SECONDS = 10

_UNRESOLVED_SECONDS = 300
_MAX_KNOWN_GOOD_HOSTS = 5
_NO_SUCH_NAME = frozenset({ARES_ENOTFOUND, ARES_ENODATA, ARES_EBADNAME})


def nameserver_address(server: str) -> str:
    """Turn `host[:port]` into the `address:port` that c-ares takes."""
    try:
        parts = urlsplit(
            f"//[{server}]" if ":" in server and literal_address(server) else f"//{server}"
        )
        if not parts.hostname or parts.path:
            raise ValueError("expected host or host:port")
        address = str(literal_address(parts.hostname) or socket.gethostbyname(parts.hostname))
        port = parts.port or 53
    except (ValueError, OSError) as error:
        raise UsageError(f"fetch.nameservers: cannot use {server!r}: {error}") from None
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


class _Record(NamedTuple):
    addresses: tuple[str, ...]
    ttl: int


class Resolver:
    """Finds a host's addresses: literal, loopback for `localhost`, the hosts file, then DNS."""

    def __init__(self, settings: FetchSettings) -> None:
        self._nameservers = [nameserver_address(server) for server in settings.nameservers]
        # Give up before the request does, so that the outcome names DNS.
        self._timeout = min(MAX_LOOKUP_SECONDS, settings.timeout * 0.8)
        self._cache: TLRUCache[str, _Record] = TLRUCache(
            MAX_CACHED_NAMES, lambda name, record, now: now + record.ttl
        )
        self._unresolved: TTLCache[str, bool] = TTLCache(MAX_CACHED_NAMES, _UNRESOLVED_SECONDS)
        self._channel: aiodns.DNSResolver | None = None

    async def addresses(self, hostname: str) -> tuple[str, ...]:
        """Raises FetchError where the name does not exist or the resolver fails."""
        if address := literal_address(hostname):
            return (str(address),)
        if is_localhost(hostname):
            return LOOPBACK
        if (record := self._cache.get(hostname)) is None:
            record = self._cache[hostname] = await self._look_up(hostname)
        return record.addresses

    async def addresses_if_any(self, hostname: str) -> tuple[str, ...]:
        """For a name that a proxy resolves. Ours may never answer, so failures are cached."""
        if hostname in self._unresolved:
            return ()
        try:
            return await self.addresses(hostname)
        except FetchError as error:
            if error.reason is Reason.DNS_FAILED:
                self._unresolved[hostname] = True
            return ()

    async def answers(self) -> bool:
        """Whether the name servers answer at all. Asks about the root, which is nobody's site."""
        try:
            async with asyncio.timeout(self._timeout):
                await self._open().query_dns(".", "NS")
        except DNSError as error:
            return error.args[0] in _NO_SUCH_NAME
        except TimeoutError:
            return False
        return True

    async def close(self) -> None:
        if self._channel:
            channel, self._channel = self._channel, None
            await channel.close()

    def _open(self) -> aiodns.DNSResolver:
        if self._channel is None:
            self._channel = aiodns.DNSResolver(
                self._nameservers or None, timeout=self._timeout / 4, tries=3
            )
        return self._channel

    async def _look_up(self, hostname: str) -> _Record:
        try:
            async with asyncio.timeout(self._timeout):
                answer = await self._open().getaddrinfo(hostname, type=socket.SOCK_STREAM)
        except DNSError as error:
            reason = Reason.NO_SUCH_HOST if error.args[0] in _NO_SUCH_NAME else Reason.DNS_FAILED
            raise FetchError(reason, f"{hostname}: {error.args[-1]}") from None
        except TimeoutError:
            raise FetchError(Reason.DNS_FAILED, f"{hostname}: DNS did not answer") from None
        if not answer.nodes:
            raise FetchError(Reason.NO_SUCH_HOST, f"{hostname} has no address")
        found = dict.fromkeys(node.addr[0].decode() for node in answer.nodes)
        # A few of each family, since either may be unreachable from here.
        v4 = [address for address in found if ":" not in address][: MAX_ADDRESSES // 2]
        v6 = [address for address in found if ":" in address][: MAX_ADDRESSES // 2]
        ttl = min(node.ttl for node in answer.nodes)
        return _Record((*v4, *v6), min(max(ttl, MIN_TTL), MAX_TTL))


async def network_is_down(
    settings: Settings, known_good_hosts: Sequence[str], failed_host: str | None = None
) -> bool:
    """Whether the machine, and not a site, is the reason why requests fail.

    It is, where none of the hosts that answered earlier still has an address and a route. Without
    such hosts, it is where the name servers are silent. `failed_host` makes the answer exact: a
    literal address needs no resolver, and says nothing about one. All hosts are those that this
    machine connects to, so a proxy stands for the sites behind it.
    """
    known_good = list(dict.fromkeys(map(_hostname, known_good_hosts)))
    failed = failed_host and _hostname(failed_host)
    if failed and _needs_dns(failed):
        known_good = [hostname for hostname in known_good if _needs_dns(hostname)]
    resolver = Resolver(settings.fetch)  # a new one has no cache to hide the outage
    probes = [_is_reachable(resolver, hostname) for hostname in known_good[:_MAX_KNOWN_GOOD_HOSTS]]
    if not known_good and (not failed or _needs_dns(failed)):
        probes.append(resolver.answers())
    if failed:  # behind a proxy, its name may be the only one that our resolver knows
        probes.append(_is_reachable(resolver, failed))
    checks = [asyncio.create_task(probe) for probe in probes]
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


async def _is_reachable(resolver: Resolver, hostname: str) -> bool:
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
