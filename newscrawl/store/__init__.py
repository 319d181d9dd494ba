"""Where pages, articles and the history of harvests are kept: SQLite or MongoDB."""

from typing import TYPE_CHECKING

from newscrawl.settings import Settings

if TYPE_CHECKING:
    from newscrawl.store.store import Store


async def open_store(settings: Settings, *, create: bool = False, upgrade: bool = True) -> "Store":
    """Open `store.url`, else the SQLite file in the data folder. Only `create` makes one.

    A store of an earlier format is upgraded. Without `upgrade`, or without write access, it stays
    as it is and can only be read.
    """
    from newscrawl.store.opening import open_checked

    return await open_checked(settings, create=create, upgrade=upgrade)
