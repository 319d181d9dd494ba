"""What an extractor's result does to its story, and whether that reaches the export."""

from collections.abc import Collection, Sequence
from dataclasses import fields

import msgspec
from msgspec import Struct

from newscrawl.records import Article
from newscrawl.store.backends.base import Reader, get, having
from newscrawl.store.duplicates.merge import Duplicates
from newscrawl.store.records import Extracted, Held
from newscrawl.store.schema import ArticleRow, PageRow, StoryRow
from newscrawl.store.stories import drop_versions
from newscrawl.store.transaction import Transaction
from newscrawl.store.values import EVIDENCE, content_digest, period, storable
from newscrawl.store.versions import is_earlier_version
from newscrawl.urls.clean import story_id

MOST_ARTICLE_BYTES = 12 << 20  # MongoDB refuses a document over 16 MB
FIELDS = tuple(f.name for f in fields(Article) if f.name not in ("id", "seq", "duplicate_of"))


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


def article_of(story: StoryRow, row: ArticleRow) -> Article:
    known = {name: row.fields[name] for name in FIELDS if name in row.fields}
    return Article(id=story.exported_id, seq=story.seq, duplicate_of=story.duplicate_of, **known)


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


async def look_up(reader: Reader, urls: Collection[str]) -> dict[str, Held]:
    keys = {url: story_id(url) for url in urls}
    pages = await get(reader, PageRow, keys.values())
    keys = {url: pages[key].story if key in pages else key for url, key in keys.items()}
    held = await states_of(reader, (await get(reader, StoryRow, keys.values())).values())
    return {url: held[key] for url, key in keys.items() if key in held}


async def states_of(reader: Reader, stories: Collection[StoryRow]) -> dict[str, Held]:
    hidden = [story.group for story in stories if story.group and story.seq is None]
    duplicates = await having(reader, StoryRow, "group", hidden)
    exported = {story.group: story.exported_id for story in duplicates if story.seq}

    def state_of(story: StoryRow) -> Held:
        if story.pending:
            return Held("unextracted", story.id)
        if story.seq:
            return Held("exported", story.exported_id)
        if story.group in exported:
            return Held("exported", exported[story.group])
        return Held("failed" if story.error else "not_news", story.id)

    return {story.id: state_of(story) for story in stories}


def _describe(story: StoryRow, item: Prepared) -> None:
    assert item.row
    story.digest, story.language = item.digest, item.row.fields["language"]
    story.time, story.published_by = period(item.row.fields["published"]) or (story.fetched, None)
