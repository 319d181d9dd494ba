"""The stories that one transaction touches, and the numbers and deletions that follow."""

from collections.abc import Iterable

from msgspec.structs import replace

from newscrawl.errors import NewscrawlError
from newscrawl.store.backends.base import Reader, Writes, get
from newscrawl.store.migrations import known_format
from newscrawl.store.schema import FORMAT, ArticleRow, DeletionRow, IndexRow, MetaRow, StoryRow
from newscrawl.store.versions import counter_of

UNNUMBERED = 0  # as a story's `seq`: give it the next one at the end of the transaction
GENERATION = "revision"  # in `meta`: the last number given to a story or to a write of its pages
RUNNING_NUMBERS = ("seq", GENERATION, "changes")


class Transaction:
    """Callers change the rows in place; `close` works out what to write."""

    def __init__(self, reader: Reader, writes: Writes, numbers: dict[str, int]) -> None:
        self.reader = reader
        self.writes = writes
        self.stories: dict[str, StoryRow] = {}
        self.index: dict[str, list[str]] = {}
        self._stored: dict[str, StoryRow] = {}
        self._numbers = numbers

    @classmethod
    async def open(cls, reader: Reader, writes: Writes) -> "Transaction":
        rows = await get(reader, MetaRow, ("format", *RUNNING_NUMBERS))
        # A newer version may have upgraded the store since it was opened.
        if known_format(rows.pop("format").value, "the store") < FORMAT:
            raise NewscrawlError(
                "the store has an earlier format, and can only be read until it is upgraded: "
                "open it once with full write access"
            )
        return cls(reader, writes, {name: int(row.value) for name, row in rows.items()})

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

    async def load_index(self, keys: Iterable[str]) -> None:
        missing = {key for key in keys if key not in self.index}
        rows = await get(self.reader, IndexRow, missing)
        self.index |= {key: rows[key].stories.split() if key in rows else [] for key in missing}

    def put_index(self, key: str, stories: list[str]) -> None:
        self.index[key] = stories
        if stories:
            self.writes.put(IndexRow(key, " ".join(stories)))
        else:
            self.writes.delete(IndexRow, [key])

    def remove(self, story: StoryRow) -> None:
        del self.stories[story.id]
        self.writes.delete(StoryRow, [story.id])
        self.writes.delete(ArticleRow, [story.id])

    def close(self) -> None:
        was_exported = _exported(self._stored)
        for key, stored in self._stored.items():
            if key not in self.stories:
                self._count(stored, -1)
        for story in self.stories.values():
            before = self._stored.get(story.id)
            if story == before:
                continue
            shown = was_exported.get(story.exported_id)
            regrouped = shown and story.seq and story.duplicate_of != shown.duplicate_of
            if story.seq == UNNUMBERED or regrouped:
                story.seq = self.next_number("seq")
            if before:
                self._count(before, -1)
            self._count(story, 1)
            self.writes.put(story)
        self._log_deletions()
        self.next_number("changes")
        for name, number in self._numbers.items():
            self.writes.put(MetaRow(name, str(number)))

    def _log_deletions(self) -> None:
        """Comparing the export before and after catches every way in which a row can leave it."""
        before, after = _exported(self._stored), _exported(self.stories)
        for article in sorted(before.keys() - after.keys()):
            self.writes.put(DeletionRow(article, self.next_number("seq"), before[article].site))
        self.writes.delete(DeletionRow, after.keys() - before.keys())

    def _count(self, story: StoryRow, sign: int) -> None:
        counts = self.writes.counts[story.site]
        counts["unextracted"] += sign * (story.pending is not None)
        counts["failed"] += sign * (story.error is not None)
        if counter := counter_of(story):
            counts[counter] += sign


def _exported(stories: dict[str, StoryRow]) -> dict[str, StoryRow]:
    return {story.exported_id: story for story in stories.values() if story.seq is not None}
