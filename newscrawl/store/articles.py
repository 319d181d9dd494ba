"""What an extractor's result does to its story, and whether that reaches the export."""

from collections.abc import Sequence
from dataclasses import fields

import msgspec
from msgspec import Struct

from newscrawl.dates.partial import period
from newscrawl.records import Article
from newscrawl.store.duplicates.merge import Duplicates
from newscrawl.store.records import Extracted
from newscrawl.store.schema import ArticleRow, StoryRow
from newscrawl.store.stories import drop_versions
from newscrawl.store.transaction import Transaction
from newscrawl.store.values import EVIDENCE, content_digest, storable
from newscrawl.store.versions import is_earlier_version

MOST_ARTICLE_BYTES = 12 << 20  # MongoDB refuses a document over 16 MB
_ASSIGNED = ("id", "seq", "duplicate_of", "revision", "withdrawn", "deleted")
FIELDS = tuple(f.name for f in fields(Article) if f.name not in _ASSIGNED)


class Prepared(Struct):
    """A result with all that can be worked out before the store is locked."""

    result: Extracted
    error: str | None
    row: ArticleRow | None = None
    size: int = 0
    digest: str | None = None


def prepare(result: Extracted) -> Prepared:
    article = result.article
    if article is None:
        return Prepared(result, storable(result.error or "the extractor gave no article"))
    evidence = {name: value for name in EVIDENCE if (value := getattr(result, name))}
    values = storable({name: getattr(article, name) for name in FIELDS} | evidence)
    size = len(msgspec.msgpack.encode(values))
    if size > MOST_ARTICLE_BYTES:
        return Prepared(result, f"the article is over {MOST_ARTICLE_BYTES >> 20} MB")
    row = ArticleRow(result.story, values)
    return Prepared(result, storable(result.error), row, size, content_digest(values))


async def record_results(transaction: Transaction, batch: Sequence[Prepared]) -> None:
    await transaction.load(item.result.story for item in batch)
    # A result for an older generation is dropped: its story still waits for the right one.
    current = {
        story.id: (story, item)
        for item in batch
        if (story := transaction.stories.get(item.result.story))
        and story.generation == item.result.generation
    }.values()
    read = [(story, item) for story, item in current if item.row]
    changed = [(story, item) for story, item in read if story.digest != item.digest]
    same_pages = {story.id for story, _ in read if story.extracted == story.generation}
    duplicates = Duplicates(transaction)
    await duplicates.load_groups(story for story, _ in read)
    await duplicates.hide([story for story, _ in changed])

    for story, item in current:
        story.pending, story.extracted = None, story.generation
        story.extractor_version, story.error = item.result.extractor_version, item.error
        if item.row:
            transaction.writes.put(item.row)
    for story, item in changed:
        _describe(story, item)

    await duplicates.place(
        {story.id: item.row for story, item in read if item.row},
        {story.id: item.result.signature for story, item in read},
        {story.id for story, _ in changed},
        same_pages,
    )
    await duplicates.show()
    # An earlier version that an extractor once took for news stays, in case this one is wrong.
    never_news = [
        s for s, _ in read if is_earlier_version(s) and not s.group and s.id not in same_pages
    ]
    await drop_versions(transaction, duplicates.outdated() + never_news)


def _describe(story: StoryRow, item: Prepared) -> None:
    assert item.row
    story.digest, story.language = item.digest, item.row.fields["language"]
    story.time, story.published_by = period(item.row.fields["published"]) or (story.fetched, None)
