"""Groups of reprints. Every member names the group's earliest, which itself names none."""

from collections.abc import Iterable, Sequence

from newscrawl.store.backend import get, having
from newscrawl.store.ledger import Ledger
from newscrawl.store.reprints import anchors_of, are_copies
from newscrawl.store.tables import AnchorRow, StoryRow

STORIES_PER_ANCHOR = 4
# A group this large is a notice that many pages share. It keeps its original, since renaming
# all of its members for each earlier one that arrives would take ever longer.
LARGEST_MOVABLE = 5000


async def leave_groups(ledger: Ledger, stories: Sequence[StoryRow]) -> None:
    """Take the stories out of their groups and the index, as they change or go."""
    sketched = [story for story in stories if story.sketch]
    if not sketched:
        return
    originals = {story.id for story in sketched if story.original is None}
    ledger.adopt(await having(ledger.reader, StoryRow, "original", originals))
    anchors = await _anchors(ledger, sketched)
    for story in sketched:
        for key in anchors_of(story.sketch or b""):
            if story.id in anchors[key]:
                anchors[key].remove(story.id)
                _save_anchor(ledger, key, anchors[key])
        story.sketch = story.original = story.duplicate_of = None
    orphans: dict[str, list[StoryRow]] = {}
    for story in ledger.stories.values():
        if story.original in originals:
            orphans.setdefault(story.original, []).append(story)
    for members in orphans.values():
        earliest = min(members, key=_precedence)
        _point(members, earliest)
        _index(ledger, earliest, await _anchors(ledger, [earliest]))


async def join_groups(ledger: Ledger, stories: Sequence[StoryRow]) -> None:
    """Put each story in one group with all of its copies."""
    anchors = await _anchors(ledger, stories)
    await ledger.load(key for keys in anchors.values() for key in keys)
    await ledger.load([story.original for story in ledger.stories.values() if story.original])
    for story in stories:
        originals = _originals_of_copies(ledger, story, anchors)
        _index(ledger, story, anchors)
        if originals:
            own = ledger.stories[story.original or story.id]
            await _merge(ledger, [own, *originals], newcomer=story)


def _originals_of_copies(
    ledger: Ledger, story: StoryRow, anchors: dict[str, list[str]]
) -> list[StoryRow]:
    sketch = story.sketch or b""
    found = {story.original or story.id}
    originals = []
    for key in sorted({key for anchor in anchors_of(sketch) for key in anchors[anchor]}):
        other = ledger.stories.get(key)
        if not other or not other.sketch or (group := other.original or other.id) in found:
            continue
        if are_copies(sketch, other.sketch, same_site=story.site == other.site):
            found.add(group)
            originals.append(ledger.stories[group])
    return originals


async def _merge(ledger: Ledger, originals: list[StoryRow], newcomer: StoryRow) -> None:
    earliest = min(originals, key=_precedence)
    moved = {story.id for story in originals if story is not earliest}
    for original in originals:
        if original.id in moved and original is not newcomer:
            members = await ledger.reader.find(
                StoryRow, {"original": original.id}, limit=LARGEST_MOVABLE
            )
            if len(members) == LARGEST_MOVABLE:
                _point(_members(ledger, {newcomer.id}), original)
                return
            ledger.adopt(members)
    _point(_members(ledger, moved), earliest)


def _members(ledger: Ledger, originals: set[str]) -> list[StoryRow]:
    return [story for story in ledger.stories.values() if (story.original or story.id) in originals]


def _precedence(story: StoryRow) -> tuple[float, str]:
    return story.first_fetched if story.published_by is None else story.published_by, story.url


def _point(members: Iterable[StoryRow], original: StoryRow) -> None:
    for story in members:
        story.original, story.duplicate_of = original.id, original.url
    original.original = original.duplicate_of = None


async def _anchors(ledger: Ledger, stories: Iterable[StoryRow]) -> dict[str, list[str]]:
    """The index entries of these stories' anchors, as this transaction has left them."""
    keys = {key for story in stories for key in anchors_of(story.sketch or b"")}
    rows = await get(ledger.reader, AnchorRow, keys - ledger.changes.deletes[AnchorRow])
    written = ledger.changes.puts[AnchorRow]
    return {
        key: row.stories.split()
        if isinstance(row := written.get(key) or rows.get(key), AnchorRow)
        else []
        for key in keys
    }


def _index(ledger: Ledger, story: StoryRow, anchors: dict[str, list[str]]) -> None:
    for key in anchors_of(story.sketch or b""):
        if len(anchors[key]) < STORIES_PER_ANCHOR and story.id not in anchors[key]:
            anchors[key].append(story.id)
            _save_anchor(ledger, key, anchors[key])


def _save_anchor(ledger: Ledger, key: str, stories: list[str]) -> None:
    if stories:
        ledger.changes.put(AnchorRow(key, " ".join(stories)))
    else:
        ledger.changes.delete(AnchorRow, [key])
