"""Groups of reprints. Every member names the group's earliest, which itself names none."""

from collections.abc import Iterable, Sequence

from newscrawl.store.backend import having
from newscrawl.store.ledger import Ledger
from newscrawl.store.reprints import anchors_of, are_copies
from newscrawl.store.tables import StoryRow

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
    await _load_anchors(ledger, sketched)
    for story in sketched:
        for key in anchors_of(story.sketch or b""):
            if story.id in ledger.anchors[key]:
                ledger.put_anchor(
                    key, [other for other in ledger.anchors[key] if other != story.id]
                )
        story.sketch = story.original = story.duplicate_of = None
    orphans: dict[str, list[StoryRow]] = {}
    for story in ledger.stories.values():
        if story.original in originals:
            orphans.setdefault(story.original, []).append(story)
    for members in orphans.values():
        earliest = min(members, key=_precedence)
        _point(members, earliest)
        await _load_anchors(ledger, [earliest])
        _index(ledger, earliest)


async def join_groups(ledger: Ledger, stories: Sequence[StoryRow]) -> None:
    """Put each story in one group with all of its copies."""
    anchors = await _load_anchors(ledger, stories)
    await ledger.load(key for anchor in anchors for key in ledger.anchors[anchor])
    await ledger.load([story.original for story in ledger.stories.values() if story.original])
    for story in stories:
        originals = _originals_of_copies(ledger, story)
        _index(ledger, story)
        if originals:
            own = ledger.stories[story.original or story.id]
            await _merge(ledger, [own, *originals], newcomer=story)


def _originals_of_copies(ledger: Ledger, story: StoryRow) -> list[StoryRow]:
    sketch = story.sketch or b""
    found = {story.original or story.id}
    originals = []
    for key in sorted({key for anchor in anchors_of(sketch) for key in ledger.anchors[anchor]}):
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


async def _load_anchors(ledger: Ledger, stories: Iterable[StoryRow]) -> list[str]:
    keys = [key for story in stories for key in anchors_of(story.sketch or b"")]
    await ledger.load_anchors(keys)
    return keys


def _index(ledger: Ledger, story: StoryRow) -> None:
    for key in anchors_of(story.sketch or b""):
        if len(ledger.anchors[key]) < STORIES_PER_ANCHOR and story.id not in ledger.anchors[key]:
            ledger.put_anchor(key, [*ledger.anchors[key], story.id])
