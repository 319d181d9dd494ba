"""Which nodes of a cluster can work with the store. Pure."""

import ipaddress
import re
from typing import NamedTuple

SQLITE_REFUSAL = (
    "SQLite is a file on one machine, which other nodes cannot write; "
    "give --store mongodb://host/database (`newscrawl copy` moves what you have there)"
)


class Node(NamedTuple):
    id: str
    address: str
    cores: int

    @property
    def name(self) -> str:
        return f"{self.address}/{self.id[:8]}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def objection(node: Node, own: Node, store_url: str) -> str | None:
    """Why the node cannot reach the store of a command that runs on `own`, if it cannot."""
    if not store_url:
        return None if node.id == own.id else SQLITE_REFUSAL
    first_host = re.match(r"[\w+]+://(?:[^/]*@)?(\[[^]]*]|[^:,/?]*)", store_url)
    elsewhere = node.address != own.address and not is_loopback(node.address)
    if elsewhere and first_host and is_loopback(first_host[1]):
        return (
            f"the store's host {first_host[1]} means another machine there; "
            "name MongoDB by an address that every node reaches"
        )
    return None
