"""Where pages, articles and the history of harvests are kept: SQLite or MongoDB."""

from typing import TYPE_CHECKING

from newscrawl.settings import Settings

if TYPE_CHECKING:
    from newscrawl.store.store import Store


async def open_store(settings: Settings, *, create: bool = False) -> "Store":
    """Open `store.url`, else the SQLite file in the data folder. Only `create` makes one."""
    from newscrawl.store.opening import open_table_store

    return await open_table_store(settings, create=create)
