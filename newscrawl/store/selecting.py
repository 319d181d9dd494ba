"""Finding the stories of a Selection through indexes, a batch at a time."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Literal

from newscrawl.store.backend import Backend, Span, fetch, scan
from newscrawl.store.protocol import Selection
from newscrawl.store.query import compile_queries
from newscrawl.store.tables import ArticleRow, StoryRow
from newscrawl.store.values import DAY

BY_TIME = ("time", "site", "number", "seq")
STORIES_PER_BATCH = 200
LARGEST_SEQ = 2**63 - 2
WESTERNMOST_OFFSET = 12 * 3600


async def select_stories(
    backend: Backend, selection: Selection, order: Literal["seq", "number"]
) -> AsyncIterator[list[StoryRow]]:
    """By `seq` this finds the exported stories, by `number` all. It ignores `words`."""
    where: dict[str, Span | list[str]] = {}
    if selection.sites:
        where["site"] = list(selection.sites)
    span = Span(1)
    if selection.after is not None:
        order, span = "seq", Span(min(selection.after, LARGEST_SEQ) + 1)
    since = selection.since
    # A date is compared with dates as they are written. Any other moment may fall within what
    # a date, or a time without an offset, can mean, and the index has those as if in UTC.
    margin = DAY + WESTERNMOST_OFFSET if since and since % DAY else 0
    if since is not None or selection.until is not None:
        where["time"] = Span(since and since - margin, selection.until)
        if selection.after is None:
            extent = await backend.read(lambda r: r.extent(StoryRow, order, where, BY_TIME))
            if extent is None:
                return
            span = Span(extent[0], None if selection.until is None else extent[1] + 1)
    index = ("site", order, "time") if selection.sites else (order, "time")
    languages = {language.lower().replace("_", "-") for language in selection.languages}
    async for stories in scan(
        backend, StoryRow, where | {order: span}, order=order, index=index, size=STORIES_PER_BATCH
    ):
        if since and margin:
            stories = await _possibly_since(backend, stories, since)
        yield [story for story in stories if not languages or _speaks(story, languages)]


async def with_articles(
    backend: Backend, stories: Sequence[StoryRow], words: Sequence[str] = ()
) -> list[tuple[StoryRow, ArticleRow]]:
    """Those of the stories that have an article which satisfies the queries in `words`."""
    rows = await fetch(backend, ArticleRow, [story.id for story in stories])
    found = [(story, rows[story.id]) for story in stories if story.id in rows]
    if not words:
        return found
    matches = compile_queries(words)
    # No phrase runs on from the title into the body.
    return [(s, a) for s, a in found if matches(f"{a.fields['title'] or ''}\0{a.fields['body']}")]


async def _possibly_since(
    backend: Backend, stories: list[StoryRow], since: float
) -> list[StoryRow]:
    doubtful = {
        story.id
        for story in stories
        if story.published_by is not None
        and story.time < since <= min(story.published_by + WESTERNMOST_OFFSET, story.fetched)
    }
    zoneless = {
        key
        for key, row in (await fetch(backend, ArticleRow, doubtful)).items()
        if (published := row.fields["published"]) and not datetime.fromisoformat(published).tzinfo
    }
    return [story for story in stories if story.time >= since or story.id in zoneless]


def _speaks(story: StoryRow, languages: set[str]) -> bool:
    """`zh` takes in `zh-TW` as well."""
    tag = (story.language or "").lower().replace("_", "-")
    return tag in languages or tag.partition("-")[0] in languages
