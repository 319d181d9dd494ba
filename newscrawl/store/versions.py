"""The ids under which the store keeps more than one download of an address.

The story and the pages that an address holds have its plain id. The others add a suffix:

- `-w`: pages that wait until an extractor has compared them with the story;
- `-r` and a digest: an earlier revision of the story;
- `-` and a digest: an earlier story at the address, with its own place in the export.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from newscrawl.store.backends.base import Reader, prefixed
from newscrawl.store.schema import PageRow, StoryRow
from newscrawl.store.values import digest_of

MOST_VERSIONS = 100_000
WAITING, REVISION, EARLIER = "-w", "-r", "-"


def address_id(key: str) -> str:
    """The id that an earlier version of a page or story had while it was the latest."""
    return key.partition("-")[0]


def is_earlier_version(story: StoryRow) -> bool:
    return EARLIER in story.id


def is_revision(key: str) -> bool:
    return REVISION in key


def counter_of(story: StoryRow) -> str | None:
    """Which of `articles` and `schema.LEFT_OUT` counts it. An earlier revision is no story."""
    if story.seq is not None:
        return "articles"
    if is_revision(story.id):
        return None
    if story.pending:
        return "not_read_yet"
    return "duplicates" if story.group else "never_read" if story.error else "not_news"


def is_waiting(key: str) -> bool:
    return WAITING in key


async def earlier_versions(reader: Reader, key: str) -> list[str]:
    return await reader.ids(StoryRow, {"id": prefixed(key + EARLIER)}, MOST_VERSIONS)


def waiting_id(key: str, fetched: str, checksum: int) -> str:
    return key + WAITING + digest_of([fetched, checksum])


def as_waiting(page: PageRow, story: str) -> PageRow:
    return replace(page, id=waiting_id(page.id, page.fetched, page.checksum), story=story + WAITING)


def version_id(story: StoryRow, kind: str) -> str:
    return story.id + kind + digest_of([story.generation])


def as_pages_of(story: str, pages: Sequence[PageRow]) -> list[PageRow]:
    suffix = story.removeprefix(address_id(story))
    return [replace(page, id=address_id(page.id) + suffix, story=story) for page in pages]
