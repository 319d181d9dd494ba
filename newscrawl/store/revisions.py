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
    revisions = await current_revisions(transaction.reader, gone)
    news = [story for story in gone if revisions[story.id].withdrawn is None]
    for story in news:
        set_withdrawn(transaction, story, revisions[story.id], now)
    return len(news)


def set_withdrawn(
    transaction: Transaction, story: StoryRow, revision: RevisionRow, when: float | None
) -> None:
    revision.withdrawn, story.seq = when, UNNUMBERED
    transaction.writes.put(revision)


async def _first_pages(reader: Reader, story: StoryRow) -> set[str]:
    """The story's own address, or those that stand in for it where it was never downloaded."""
    pages = {page.id for page in await reader.find(PageRow, {"story": story.id}) if page.part == 1}
    return pages if pages and story.id not in pages else {story.id}
