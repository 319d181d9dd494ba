"""The numbered revisions of exported articles, and whether their stories are withdrawn."""

from collections.abc import Collection, Iterable

from newscrawl.store.backends.base import Reader, get, having
from newscrawl.store.schema import PageRow, RevisionRow, StoryRow
from newscrawl.store.transaction import UNNUMBERED, Transaction
from newscrawl.urls.clean import story_id


async def revisions_of(reader: Reader, articles: Iterable[str]) -> dict[str, list[RevisionRow]]:
    """By exported id, oldest first."""
    found: dict[str, list[RevisionRow]] = {}
    rows = await having(reader, RevisionRow, "article", articles)
    for row in sorted(rows, key=lambda row: row.number):
        found.setdefault(row.article, []).append(row)
    return found


async def current_revisions(
    reader: Reader, stories: Collection[StoryRow]
) -> dict[str, RevisionRow]:
    """The latest revision of each story's article, by the story's id."""
    found = await revisions_of(reader, (story.exported_id for story in stories))
    return {s.id: found.get(s.exported_id, [revision_row(s, 1)])[-1] for s in stories}


def revision_row(story: StoryRow, number: int) -> RevisionRow:
    article = story.exported_id
    return RevisionRow(f"{article}:{number}", article, number, story.id, story.fetched)


class Revisions:
    """Serves one transaction: `load` the stories' articles, then change them."""

    def __init__(self, transaction: Transaction) -> None:
        self.revised: set[str] = set()  # the stories that hold a new revision
        self._transaction = transaction
        self._rows: dict[str, list[RevisionRow]] = {}

    async def load(self, stories: Iterable[StoryRow]) -> None:
        missing = {story.exported_id for story in stories if story.group} - self._rows.keys()
        found = await revisions_of(self._transaction.reader, missing)
        self._rows |= {article: found.get(article, []) for article in missing}

    def of(self, story: StoryRow) -> list[RevisionRow]:
        """Empty where the story's article has never changed."""
        return self._rows.get(story.exported_id, [])

    def are_held_by(self, story: StoryRow) -> bool:
        return any(row.story == story.id for row in self.of(story))

    def add(self, before: StoryRow, after: StoryRow, seen: float) -> None:
        last = self._last(before)
        self._put(last, story=before.id, withdrawn=None)
        self._rows[last.article].append(row := revision_row(after, last.number + 1))
        self._put(row, seen=seen)
        self.revised.add(after.id)

    def follow(self, shown: StoryRow) -> None:
        """The latest revision is held by whichever duplicate is exported."""
        for last in self.of(shown)[-1:]:
            self._put(last, story=shown.id)

    async def move(self, story: StoryRow, kept: StoryRow) -> None:
        """Whatever revisions the story held are now held by its copy."""
        held = await having(self._transaction.reader, RevisionRow, "story", [story.id])
        for stored in held:
            known = (row for row in self._rows.get(stored.article, ()) if row.id == stored.id)
            self._put(next(known, stored), story=kept.id)

    def withdraw(self, story: StoryRow, now: float) -> bool:
        """False if it is withdrawn already."""
        if is_new := self._last(story).withdrawn is None:
            self._put(self._last(story), withdrawn=now)
            story.seq = UNNUMBERED
        return is_new

    def restore(self, story: StoryRow, seen: float) -> None:
        """The story was online at that time, which is cut to a whole second."""
        for last in self.of(story)[-1:]:
            if last.withdrawn is not None and int(last.withdrawn) <= seen:
                self._put(last, withdrawn=None)
                story.seq = UNNUMBERED

    def _last(self, story: StoryRow) -> RevisionRow:
        rows = self._rows[story.exported_id]
        if not rows:
            rows.append(revision_row(story, 1))
        return rows[-1]

    def _put(self, row: RevisionRow, **changes: object) -> None:
        for name, value in changes.items():
            setattr(row, name, value)
        self._transaction.writes.put(row)


async def withdraw(transaction: Transaction, urls: Collection[str], now: float) -> int:
    keys = set(map(story_id, urls))
    pages = await get(transaction.reader, PageRow, keys)
    # The loss of a later part, or of a second address, leaves the story online.
    await transaction.load(keys | {page.story for page in pages.values() if page.part == 1})
    gone = [
        story
        for story in transaction.stories.values()
        if story.seq and await _first_pages(transaction.reader, story) <= keys
    ]
    revisions = Revisions(transaction)
    await revisions.load(gone)
    return sum(revisions.withdraw(story, now) for story in gone)


async def _first_pages(reader: Reader, story: StoryRow) -> set[str]:
    """The story's own address, or those that stand in for it where it was never downloaded."""
    pages = {page.id for page in await reader.find(PageRow, {"story": story.id}) if page.part == 1}
    return pages if pages and story.id not in pages else {story.id}
