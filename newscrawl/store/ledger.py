"""The stories that one transaction touches, and the numbers and counters that follow from them."""

from collections.abc import Iterable

from msgspec.structs import replace

from newscrawl.store.backend import Changes, Reader, get
from newscrawl.store.tables import AnchorRow, ArticleRow, MetaRow, StoryRow

UNNUMBERED = 0  # as a story's `seq`: give it the next one at the end of the transaction
RUNNING_NUMBERS = ("seq", "revision", "changes")


class Ledger:
    """Callers change the rows in place; `close` works out what to write."""

    def __init__(self, reader: Reader, changes: Changes, numbers: dict[str, int]) -> None:
        self.reader = reader
        self.changes = changes
        self.stories: dict[str, StoryRow] = {}
        self.anchors: dict[str, list[str]] = {}
        self._stored: dict[str, StoryRow] = {}
        self._numbers = numbers

    @classmethod
    async def open(cls, reader: Reader, changes: Changes) -> "Ledger":
        rows = await get(reader, MetaRow, RUNNING_NUMBERS)
        return cls(reader, changes, {name: int(row.value) for name, row in rows.items()})

    def next_number(self, name: str) -> int:
        number = self._numbers[name] = self._numbers.get(name, 0) + 1
        return number

    async def load(self, ids: Iterable[str]) -> None:
        missing = [key for key in ids if key not in self.stories and key not in self._stored]
        rows = await get(self.reader, StoryRow, missing)
        self.adopt(rows[key] for key in missing if key in rows)

    def adopt(self, rows: Iterable[StoryRow]) -> None:
        """Take in rows that were just read, unless this transaction already has them."""
        for row in rows:
            if row.id not in self._stored:
                self._stored[row.id] = replace(row)
                self.stories[row.id] = row

    async def load_anchors(self, keys: Iterable[str]) -> None:
        missing = {key for key in keys if key not in self.anchors}
        rows = await get(self.reader, AnchorRow, missing)
        self.anchors |= {key: rows[key].stories.split() if key in rows else [] for key in missing}

    def put_anchor(self, key: str, stories: list[str]) -> None:
        self.anchors[key] = stories
        if stories:
            self.changes.put(AnchorRow(key, " ".join(stories)))
        else:
            self.changes.delete(AnchorRow, [key])

    def remove(self, story: StoryRow) -> None:
        del self.stories[story.id]
        self.changes.delete(StoryRow, [story.id])
        self.changes.delete(ArticleRow, [story.id])

    def close(self) -> None:
        for key, stored in self._stored.items():
            if key not in self.stories:
                self._count(stored, -1)
        for story in self.stories.values():
            before = self._stored.get(story.id)
            if story == before:
                continue
            regrouped = before and story.seq and story.duplicate_of != before.duplicate_of
            if story.seq == UNNUMBERED or regrouped:
                story.seq = self.next_number("seq")
            if before:
                self._count(before, -1)
            self._count(story, 1)
            self.changes.put(story)
        self.next_number("changes")
        for name, number in self._numbers.items():
            self.changes.put(MetaRow(name, str(number)))

    def _count(self, story: StoryRow, sign: int) -> None:
        self.changes.count(
            story.site,
            articles=sign * (story.seq is not None),
            unextracted=sign * (story.pending is not None),
            failed=sign * (story.error is not None),
        )
