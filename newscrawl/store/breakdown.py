"""Why the store holds more stories than an export gives."""

from collections import Counter
from functools import partial

from msgspec import Struct

from newscrawl.store.backend import Backend
from newscrawl.store.holdings import states_of
from newscrawl.store.protocol import Selection, Store
from newscrawl.store.selecting import select_stories


class Breakdown(Struct, frozen=True):
    """The other counts add up to `stories`."""

    stories: int
    exported: int = 0
    duplicates: int = 0  # news that is exported under another address
    not_news: int = 0
    failed: int = 0
    unextracted: int = 0


async def count_pages(store: Store) -> int:
    return sum(site.pages for site in (await store.totals()).values())


async def break_down(backend: Backend, selection: Selection) -> Breakdown:
    counts = Counter[str]()
    async for stories in select_stories(backend, selection, "number"):
        counts["exported"] += sum(story.seq is not None for story in stories)
        others = [story for story in stories if story.seq is None]
        held = await backend.read(partial(states_of, stories=others))
        states = (held[story.id].state for story in others)
        counts.update("duplicates" if state == "exported" else state for state in states)
    return Breakdown(counts.total(), **counts)
