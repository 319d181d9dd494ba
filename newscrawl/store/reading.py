"""Reads articles with their revisions, and what became of stored addresses."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from newscrawl.records import Article
from newscrawl.store.articles import FIELDS
from newscrawl.store.backends.base import Reader, Span, get, having
from newscrawl.store.records import Held, StoryState
from newscrawl.store.revisions import current_revisions, revisions_of
from newscrawl.store.schema import ArticleRow, PageRow, RevisionRow, StoryRow
from newscrawl.urls.clean import story_id


async def articles_of(
    reader: Reader, found: Sequence[tuple[StoryRow, ArticleRow]]
) -> list[Article]:
    revisions = await current_revisions(reader, [story for story, _ in found])
    return [
        _article(row, revisions[story.id], story.seq, story.duplicate_of) for story, row in found
    ]


async def with_earlier_revisions(reader: Reader, articles: Sequence[Article]) -> list[Article]:
    """Each article after its earlier revisions, which have no `seq`."""
    revisions = await revisions_of(reader, (article.id or "" for article in articles))
    rows = await get(reader, ArticleRow, (r.story for rs in revisions.values() for r in rs[:-1]))
    found = []
    for article in articles:
        earlier = [
            r for r in revisions.get(article.id or "", []) if r.number < (article.revision or 1)
        ]
        found += [*(_article(rows[r.story], r) for r in earlier if r.story in rows), article]
    return found


async def history_of(reader: Reader, url: str) -> list[Article]:
    stories = (await _stories_at(reader, [url])).values()
    shown = (await _exporting(reader, stories)).values()
    rows = await get(reader, ArticleRow, (story.id for story in shown))
    current = await articles_of(reader, [(s, rows[s.id]) for s in shown if s.id in rows])
    return await with_earlier_revisions(reader, current)


async def recent_revisions(
    reader: Reader, since: float, limit: int
) -> list[tuple[Article, Article]]:
    recent = await reader.find(
        RevisionRow, {"seen": Span(since), "number": Span(2)}, order="seen", descending=True,
        limit=limit,
    )  # fmt: skip
    keys = [f"{row.article}:{row.number - 1}" for row in recent]
    earlier = await get(reader, RevisionRow, keys)
    pairs = [(earlier[key], row) for key, row in zip(keys, recent, strict=True) if key in earlier]
    rows = await get(reader, ArticleRow, (row.story for pair in pairs for row in pair))
    return [
        (_article(rows[before.story], before), _article(rows[after.story], after))
        for before, after in pairs
        if before.story in rows and after.story in rows
    ]


async def look_up(reader: Reader, urls: Collection[str]) -> dict[str, Held]:
    stories = await _stories_at(reader, urls)
    held = await states_of(reader, stories.values())
    return {url: held[story.id] for url, story in stories.items()}


async def states_of(reader: Reader, stories: Collection[StoryRow]) -> dict[str, Held]:
    exporting = await _exporting(reader, stories)
    revisions = await current_revisions(reader, exporting.values())

    def held(story: StoryRow) -> Held:
        state: StoryState
        if not (shown := exporting.get(story.id)):
            state = "unextracted" if story.pending else "failed" if story.error else "not_news"
            return Held(state, story.id, fetched=story.fetched)
        state, now = "unextracted" if story.pending else "exported", revisions[shown.id]
        return Held(state, shown.exported_id, now.number, now.seen, now.withdrawn is not None)

    return {story.id: held(story) for story in stories}


async def _stories_at(reader: Reader, urls: Collection[str]) -> dict[str, StoryRow]:
    keys = {url: story_id(url) for url in urls}
    pages = await get(reader, PageRow, keys.values())
    keys = {url: pages[key].story if key in pages else key for url, key in keys.items()}
    stories = await get(reader, StoryRow, keys.values())
    return {url: stories[key] for url, key in keys.items() if key in stories}


async def _exporting(reader: Reader, stories: Collection[StoryRow]) -> dict[str, StoryRow]:
    """For each story that is news, the one that is exported: itself or a duplicate."""
    hidden = [story.group for story in stories if story.group and story.seq is None]
    shown = {s.group: s for s in await having(reader, StoryRow, "group", hidden) if s.seq}
    return {s.id: s if s.seq else shown[s.group] for s in stories if s.seq or s.group in shown}


def _article(
    row: ArticleRow, revision: RevisionRow, seq: int | None = None, duplicate_of: str | None = None
) -> Article:
    known = {name: row.fields[name] for name in FIELDS if name in row.fields}
    if revision.withdrawn is not None:
        known["withdrawn"] = datetime.fromtimestamp(int(revision.withdrawn), UTC).isoformat()
    return Article(
        id=revision.article, seq=seq, duplicate_of=duplicate_of, revision=revision.number, **known
    )
