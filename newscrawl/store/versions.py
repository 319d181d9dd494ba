"""Keeps what an address held when it is downloaded again.

Only extraction can tell an edit from another story, an error page or a teaser. So the earlier
pages and their article move to a story of their own, a hidden double, until `doubles` has decided.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from newscrawl.store.backend import Reader, get, having, prefixed
from newscrawl.store.ledger import Ledger
from newscrawl.store.tables import ArticleRow, PageRow, StoryRow
from newscrawl.store.values import digest_of

MOST_VERSIONS = 100_000


def address_id(key: str) -> str:
    """The id that an earlier version of a page or story had while it was the latest."""
    return key.partition("-")[0]


def is_earlier_version(story: StoryRow) -> bool:
    return "-" in story.id


async def earlier_versions(reader: Reader, key: str) -> list[str]:
    return await reader.ids(StoryRow, {"id": prefixed(f"{key}-")}, MOST_VERSIONS)


async def pages_to_keep(
    reader: Reader, new: Sequence[PageRow], old: Mapping[str, PageRow]
) -> dict[str, list[PageRow]]:
    """The stored pages of the stories that these would change, by the id to keep them under."""
    changed = {
        before.story
        for page in new
        if (before := old.get(page.id))
        and before.part == page.part
        and (before.checksum, before.story) != (page.checksum, page.story)
    }
    stories = (await get(reader, StoryRow, changed)).values()
    worth_keeping = [story.id for story in stories if story.twin or story.pending]
    pages: dict[str, list[PageRow]] = {}
    for page in sorted(await having(reader, PageRow, "story", worth_keeping), key=lambda p: p.id):
        pages.setdefault(page.story, []).append(page)
    versions = {
        f"{key}-{digest_of([(row.fetched, row.checksum) for row in rows])}": rows
        for key, rows in pages.items()
    }
    kept = await get(reader, StoryRow, versions)
    return {key: rows for key, rows in versions.items() if key not in kept}


def as_page_of(version: str, page: PageRow) -> PageRow:
    return replace(page, id=page.id + version.removeprefix(page.story), story=version)


async def keep_stories(ledger: Ledger, versions: Sequence[str]) -> None:
    """Copy each story, with its article, as it is before its new pages count."""
    latest = list(map(address_id, versions))
    await ledger.load(latest)
    articles = await get(ledger.reader, ArticleRow, latest)
    for version, key in zip(versions, latest, strict=True):
        story = ledger.stories[key]
        ledger.stories[version] = replace(
            story, id=version, seq=None, sketch=None, original=None, duplicate_of=None
        )
        if key in articles:
            ledger.changes.put(ArticleRow(version, articles[key].fields))
        # An export of the pages then has the versions in the order in which an import needs them.
        story.number = ledger.next_number("revision")
