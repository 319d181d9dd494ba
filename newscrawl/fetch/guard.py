"""The private-address guard: pure rules on which addresses a harvest may connect to."""

import re
import socket
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_network
from urllib.parse import urlsplit

from newscrawl.fetch.errors import FetchError
from newscrawl.records import Reason

Address = IPv4Address | IPv6Address

LOOPBACK = ("127.0.0.1", "::1")

_NUMERIC = re.compile(r"(?:0x[0-9a-f]*|\d+)(?:\.(?:0x[0-9a-f]*|\d+)){0,3}", re.I | re.A)
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")  # older Pythons take most of it for global


@lru_cache(maxsize=16384)
def literal_address(hostname: str) -> Address | None:
    """The address that a host spells out (dotted, decimal, octal, hex, IPv6), or None."""
    name = hostname.strip("[]").removesuffix(".")
    try:
        if ":" in name:
            address = IPv6Address(name.partition("%")[0])
            return address.ipv4_mapped or address
        return IPv4Address(socket.inet_aton(name)) if _NUMERIC.fullmatch(name) else None
    except (ValueError, OSError):
        return None


def is_localhost(hostname: str) -> bool:
    return hostname.lower().removesuffix(".").rpartition(".")[2] == "localhost"


def is_public(address: Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not (address.is_multicast or address in _PROTOCOL_ASSIGNMENTS)
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if carried := address.ipv4_mapped or address.sixtofour:
        return is_public(carried)
    return address in _GLOBAL_UNICAST and address.is_global and not address.teredo


class Guard:
    """Refuses private addresses, except those that a start URL names."""

    def __init__(self, allow_private: bool, start_urls: Iterable[str] = ()) -> None:
        self.allow_private = allow_private
        self._named: set[Address | None] = set()
        for url in start_urls:
            hostname = urlsplit(url).hostname or ""
            if hostname.removesuffix(".") == "localhost":
                self._named.update(map(literal_address, LOOPBACK))
            elif address := literal_address(hostname):
                self._named.add(address)

    def permitted(self, hostname: str, addresses: Iterable[str]) -> list[str]:
        """Those of a host's addresses that may be used. Raises where none is left."""
        addresses = list(addresses)
        if self.allow_private:
            return addresses
        # A name in DNS can be pointed anywhere by its owner, so it earns no exception.
        spelled_out = literal_address(hostname) is not None or is_localhost(hostname)
        usable = [
            text
            for text in addresses
            if (address := literal_address(text))
            and ((spelled_out and address in self._named) or is_public(address))
        ]
        if not usable:
            where = hostname if hostname in addresses else f"{hostname} ({addresses[0]})"
            raise FetchError(
                Reason.PRIVATE_ADDRESS,
                f"{where} is a private address; fetch.allow_private permits it",
            )
        return usable
