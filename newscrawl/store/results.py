"""What an extractor's result does to its story."""

from collections.abc import Sequence
from dataclasses import fields

import msgspec
from msgspec import Struct

from newscrawl.records import Article
from newscrawl.scope.urls import stem
from newscrawl.store.backend import having
from newscrawl.store.groups import join_groups, leave_groups
from newscrawl.store.ledger import UNNUMBERED, Ledger
from newscrawl.store.protocol import Extracted
from newscrawl.store.tables import ArticleRow, StoryRow
from newscrawl.store.values import digest_of, period, storable

MOST_ARTICLE_BYTES = 12 << 20  # MongoDB refuses a document over 16 MB
FIELDS = tuple(f.name for f in fields(Article) if f.name not in ("id", "seq", "duplicate_of"))
NOT_CONTENT = ("extractor", "fetched", "published_from")


class Prepared(Struct):
    """A result with all that can be worked out before the store is locked."""

    result: Extracted
    error: str | None
    row: ArticleRow | None = None
    size: int = 0
    digest: str | None = None
    twin: str | None = None


def prepare(result: Extracted) -> Prepared:
    article = result.article
    if article is None:
        return Prepared(result, storable(result.error or "the extractor gave no article"))
    values = storable({name: getattr(article, name) for name in FIELDS})
    size = len(msgspec.msgpack.encode(values))
    if size > MOST_ARTICLE_BYTES:
        return Prepared(result, f"the article is over {MOST_ARTICLE_BYTES >> 20} MB")
    body = digest_of(values["body"])
    content = {name: value for name, value in values.items() if name not in NOT_CONTENT}
    address = stem(result.canonical or article.url) if article.url else result.story
    return Prepared(
        result,
        storable(result.error),
        ArticleRow(result.story, values),
        size,
        digest=digest_of(content | {"body": body}),
        twin=digest_of([article.site, address, article.title, body])
        if article.is_article
        else None,
    )


def article_of(story: StoryRow, row: ArticleRow) -> Article:
    known = {name: row.fields[name] for name in FIELDS if name in row.fields}
    return Article(id=story.id, seq=story.seq, duplicate_of=story.duplicate_of, **known)


async def record_results(ledger: Ledger, batch: Sequence[Prepared]) -> None:
    await ledger.load(item.result.story for item in batch)
    # A result for an older revision is dropped: its story still waits for the right one.
    current = {
        story.id: (story, item)
        for item in batch
        if (story := ledger.stories.get(item.result.story))
        and story.revision == item.result.revision
    }.values()
    read = [(story, item) for story, item in current if item.row]
    changed = [(story, item) for story, item in read if story.digest != item.digest]
    await leave_groups(ledger, [story for story, _ in changed])

    for story, item in current:
        story.pending, story.extracted = None, story.revision
        story.stamp, story.error = item.result.stamp, item.error
        if item.row:
            ledger.changes.put(item.row)
    for story, item in changed:
        _describe(story, item)

    await _export_one_of_each_twin(ledger, [story for story, _ in read if story.seq is None])
    joining = []
    for story, item in read:
        if story.seq is not None and item.result.sketch and not story.sketch:
            story.sketch = item.result.sketch
            joining.append(story)
    await join_groups(ledger, joining)


def _describe(story: StoryRow, item: Prepared) -> None:
    assert item.row
    story.digest, story.twin, story.seq = item.digest, item.twin, None
    story.language = item.row.fields["language"]
    story.time, story.published_by = period(item.row.fields["published"]) or (story.fetched, None)


async def _export_one_of_each_twin(ledger: Ledger, stories: Sequence[StoryRow]) -> None:
    """Of the addresses that give one story, the first to be fetched is the one exported."""
    news = [story for story in stories if story.twin]
    ledger.adopt(await having(ledger.reader, StoryRow, "twin", (s.twin for s in news if s.twin)))
    exported = {story.twin: story for story in ledger.stories.values() if story.seq is not None}
    replaced = []
    for story in news:
        rival = exported.get(story.twin)
        if rival is None or _precedence(story) < _precedence(rival):
            story.seq, exported[story.twin] = UNNUMBERED, story
            if rival:
                rival.seq = None
                replaced.append(rival)
    await leave_groups(ledger, replaced)


def _precedence(story: StoryRow) -> tuple[float, int, str]:
    return story.first_fetched, len(story.url), story.url
