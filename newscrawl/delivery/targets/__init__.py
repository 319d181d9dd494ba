"""The databases that articles are delivered to. To add one, give its file a row in `KINDS`."""

import importlib
import re
from collections.abc import Mapping, Sequence
from typing import Protocol

from newscrawl.delivery.columns import Row
from newscrawl.errors import UsageError

# By how its address starts: the name of a target's file, which is also that of its extra.
KINDS = {
    "postgresql://": "postgresql",
    "postgres://": "postgresql",
    "opensearch+http://": "opensearch",
    "opensearch+https://": "opensearch",
    "delta:": "delta",
}
# In any other URL, a piece of the password could pass for a host or a path, and be shown.
_HOST = r"(\[[^\]@/]*\]|[^\[\]:@/?#,]*)(:\d+)?"
_PLAIN_URL = re.compile(rf"[^/]*://([^@/?#]*@)?{_HOST}(,{_HOST})*([/?][^@]*)?")
# A table without these is someone else's, and must not be changed.
OWN_COLUMNS = frozenset({"id", "seq", "extractor"})


class Refused(Exception):
    """The target wrote nothing, because of what one of the rows holds."""


class Target(Protocol):
    """Its calls block. Any exception but `Refused` means that it is down."""

    address: str  # without secrets
    batch: int  # the most rows in one write
    interval: float  # the seconds between two writes, once it has caught up
    timeout: float | None  # for a whole call; None where sound work may take any time

    def prepare(self) -> str:
        """Connect, and create what is missing. Returns the table's identity, or "" if empty."""

    def write(self, rows: Sequence[Row], deletions: Mapping[str, int]) -> Mapping[str, str]:
        """Insert or replace rows by `id`. Returns the reasons for those refused singly, by `id`.

        `deletions` has a `seq` for each `id`. A row with that very `seq` stays: it left one
        filter, but another has delivered it.
        """

    def close(self) -> None: ...


def target_at(url: str, timeout: float) -> Target:
    """Check the address and import the client, but do not connect. No error quotes the address."""
    kind = next((kind for start, kind in KINDS.items() if url.startswith(start)), None)
    if kind is None:
        raise UsageError(f"a target starts with one of {', '.join(KINDS)}")
    if "://" in url and not _PLAIN_URL.fullmatch(url):
        raise UsageError(
            f"cannot read the {kind} address: a port must be a number,"
            " and @ / ? # in a user or password must be written as %40 %2F %3F %23"
        )
    try:
        module = importlib.import_module(f"{__name__}.{kind}")
    except ImportError as error:
        raise UsageError(
            f"this target needs the {kind} extra ({error}):"
            f" run pip install '.[{kind}]' in the repository"
        ) from None
    target: Target = module.Table(url, timeout)
    return target
