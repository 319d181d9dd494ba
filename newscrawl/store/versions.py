"""Keeps what an address held when it is downloaded again.

Only extraction can tell an edit from another story, an error page or a teaser. So the earlier
pages and their article move to a story of their own, a hidden duplicate, until the two have been
compared.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from newscrawl.store.backends.base import Reader, get, having, prefixed
from newscrawl.store.schema import ArticleRow, NoteRow, PageRow, StoryRow
from newscrawl.store.transaction import GENERATION, Transaction
from newscrawl.store.values import digest_of, instant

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
    worth_keeping = [story.id for story in stories if story.group or story.pending]
    pages: dict[str, list[PageRow]] = {}
    for page in sorted(await having(reader, PageRow, "story", worth_keeping), key=lambda p: p.id):
        pages.setdefault(page.story, []).append(page)
    versions = {_version_of(rows): rows for rows in pages.values()}
    kept = await get(reader, StoryRow, versions)
    return {key: rows for key, rows in versions.items() if key not in kept}


async def with_older_pages_as_versions(
    reader: Reader, new: Sequence[PageRow], old: Mapping[str, PageRow]
) -> list[PageRow]:
    """An imported page can be older than the stored one, and yet be another story."""
    late = {
        page.id: as_page_of(_version_of([page]), page)
        for page in new
        if (stored := old.get(page.id))
        and page.part == 1
        and page.checksum != stored.checksum
        and instant(page.fetched) < instant(stored.fetched)
    }
    dropped = await get(reader, NoteRow, (note_of_dropping(p.story).id for p in late.values()))
    late = {key: p for key, p in late.items() if note_of_dropping(p.story).id not in dropped}
    return [late.get(page.id, page) for page in new]


def note_of_dropping(version: str) -> NoteRow:
    """Keeps an import that is repeated from bringing the version back."""
    return NoteRow(f"dropped:{version}", "")


def _version_of(pages: Sequence[PageRow]) -> str:
    return f"{pages[0].story}-{digest_of([(page.fetched, page.checksum) for page in pages])}"


def as_page_of(version: str, page: PageRow) -> PageRow:
    return replace(page, id=page.id + version.removeprefix(page.story), story=version)


async def keep_stories(transaction: Transaction, versions: Sequence[str]) -> None:
    """Copy each story, with its article, as it is before its new pages count."""
    latest = list(map(address_id, versions))
    await transaction.load(latest)
    articles = await get(transaction.reader, ArticleRow, latest)
    for version, key in zip(versions, latest, strict=True):
        story = transaction.stories[key]
        transaction.stories[version] = replace(
            story, id=version, seq=None, signature=None, original=None, duplicate_of=None
        )
        if key in articles:
            transaction.writes.put(ArticleRow(version, articles[key].fields))
        story.number = transaction.next_number(GENERATION)
