"""What the store holds for an address, and whether that reaches the export."""

from collections.abc import Collection

from newscrawl.store.backend import Reader, get, having
from newscrawl.store.doubles import exported_id
from newscrawl.store.protocol import Held
from newscrawl.store.tables import PageRow, StoryRow
from newscrawl.urls.clean import story_id


async def look_up(reader: Reader, urls: Collection[str]) -> dict[str, Held]:
    keys = {url: story_id(url) for url in urls}
    pages = await get(reader, PageRow, keys.values())
    keys = {url: pages[key].story if key in pages else key for url, key in keys.items()}
    held = await states_of(reader, (await get(reader, StoryRow, keys.values())).values())
    return {url: held[key] for url, key in keys.items() if key in held}


async def states_of(reader: Reader, stories: Collection[StoryRow]) -> dict[str, Held]:
    hidden = [story.twin for story in stories if story.twin and story.seq is None]
    doubles = await having(reader, StoryRow, "twin", hidden)
    exported = {story.twin: exported_id(story) for story in doubles if story.seq}

    def state_of(story: StoryRow) -> Held:
        if story.pending:
            return Held("unextracted", story.id)
        if story.seq:
            return Held("exported", exported_id(story))
        if story.twin in exported:
            return Held("exported", exported[story.twin])
        return Held("failed" if story.error else "not_news", story.id)

    return {story.id: state_of(story) for story in stories}
