"""Selecting stories: filters as users give them, and the search through indexes."""

from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from typing import Literal

from newscrawl.errors import UsageError
from newscrawl.sites.labels import parse_labels
from newscrawl.store.backends.base import (
    Backend,
    Index,
    Reader,
    Span,
    Where,
    batches,
    fetch,
    following,
    read_meta,
    scan,
)
from newscrawl.store.records import Selection
from newscrawl.store.schema import ArticleRow, StoryRow
from newscrawl.store.transaction import GENERATION
from newscrawl.store.values import DAY, storable
from newscrawl.store.words.index import candidates
from newscrawl.store.words.query import compile_queries, searched_text
from newscrawl.times import parse_since, parse_until

Names = str | Iterable[str] | None
Time = str | date | timedelta | None

BY_TIME = ("time", "site", "number", "seq")
STORIES_PER_BATCH = 200
MOST_SITES_MERGED = 200  # with more, MongoDB sorts all of their stories anew for each batch
MOST_LOOKED_UP = 2000  # with more candidates at once, the other filters may be the better guide
LARGEST_SEQ = 2**63 - 2
WESTERNMOST_OFFSET = 12 * 3600


def selection_of(
    site: Names,
    since: Time,
    until: Time,
    language: Names,
    words: Names,
    after: int | None,
    now: float,
    unreserved: bool = False,
    label: Names = None,
) -> Selection:
    queries = _names(words)
    compile_queries(queries)  # a bad one should fail here, not at the first article
    return Selection(
        sites=_names(site),
        labels=parse_labels(_names(label)),
        since=_time(since, now, parse_since),
        until=_time(until, now, parse_until),
        languages=tuple(tag for name in _names(language) for tag in name.replace(",", " ").split()),
        words=queries,
        after=None if after is None else int(after),  # a DataFrame gives NumPy's integers
        unreserved=unreserved,
    )


async def select_stories(
    backend: Backend, selection: Selection, order: Literal["seq", "number"]
) -> AsyncIterator[list[StoryRow]]:
    """By `seq` this finds the exported stories, by `number` all.

    For `words` it only leaves out what the index rules out: `with_articles` tests the rest.
    """
    where: dict[str, Span | list[str]] = {}
    if selection.sites:
        where["site"] = list(selection.sites)
    start, end = 1, None
    if selection.after is not None:
        order, start = "seq", min(selection.after, LARGEST_SEQ) + 1
        end = None if selection.up_to is None else selection.up_to + 1
    since = selection.since
    # A date is compared with dates as they are written. Any other time may fall within what
    # a date, or a time without an offset, can mean, and the index has those as if in UTC.
    margin = DAY + WESTERNMOST_OFFSET if since and since % DAY else 0
    if since is not None or selection.until is not None:
        where["time"] = Span(since and since - margin, selection.until)
        if selection.after is None:
            extent = await backend.read(lambda r: r.extent(StoryRow, order, where, BY_TIME))
            if extent is None:
                return
            start, end = extent[0], None if selection.until is None else extent[1] + 1
    by_site = 0 < len(selection.sites) <= MOST_SITES_MERGED
    index = ("site", order, "time") if by_site else (order, "time")
    languages = {language.lower().replace("_", "-") for language in selection.languages}
    if selection.words and order == "seq":
        found = _among(backend, candidates(backend, selection.words, start, end), where, index)
    else:
        found = _scan(backend, where | {order: Span(start, end)}, order, index)
    async for stories in found:
        if since and margin:
            stories = await _possibly_since(backend, stories, since)
        yield [story for story in stories if not languages or _has_language(story, languages)]


async def with_articles(
    backend: Backend, stories: Sequence[StoryRow], words: Sequence[str] = ()
) -> list[tuple[StoryRow, ArticleRow]]:
    """Those of the stories that have an article which satisfies the queries in `words`."""
    rows = await fetch(backend, ArticleRow, [story.id for story in stories])
    found = [(story, rows[story.id]) for story in stories if story.id in rows]
    if not words:
        return found
    matches = compile_queries(words)
    return [(story, row) for story, row in found if matches(searched_text(row.fields))]


async def outdated_sites(reader: Reader, versions: Mapping[str, str | None]) -> list[str]:
    """Those that have a story with HTML whose result is of another extractor version."""
    found = []
    for site, version in versions.items():
        others = [Span()] if version is None else [Span(None, version), Span(following(version))]
        for span in others:
            # A copy from SQLite brings 1 for True, and MongoDB tells the two apart.
            where: Where = {"site": site, "has_html": [True, 1], "extractor_version": span}
            if await reader.find(StoryRow, where, limit=1):
                found.append(site)
                break
    return found


async def unextracted_stories(backend: Backend) -> AsyncIterator[list[StoryRow]]:
    """Those that are pending now, in the order in which they became so."""
    end = int((await backend.read(read_meta)).get(GENERATION, 0)) + 1
    async for stories in _scan(backend, {"pending": Span(1, end)}, "pending", ("pending",)):
        yield stories


def _scan(
    backend: Backend, where: Where, order: str, index: Index
) -> AsyncIterator[list[StoryRow]]:
    return scan(backend, StoryRow, where, order=order, index=index, size=STORIES_PER_BATCH)


async def _among(
    backend: Backend, parts: AsyncIterator[tuple[Span, set[int] | None]], where: Where, index: Index
) -> AsyncIterator[list[StoryRow]]:
    async for part, seqs in parts:
        if seqs is None or len(seqs) > MOST_LOOKED_UP:
            async for stories in _scan(backend, {**where, "seq": part}, "seq", index):
                yield [story for story in stories if seqs is None or story.seq in seqs]
        else:
            for batch in batches(sorted(seqs), STORIES_PER_BATCH):
                yield await backend.read(partial(_at, where=where, seqs=batch))


async def _at(reader: Reader, where: Where, seqs: list[int]) -> list[StoryRow]:
    return await reader.find(StoryRow, {**where, "seq": seqs}, order="seq", index=("seq", "time"))


def _names(given: Names) -> tuple[str, ...]:
    if given is None:
        return ()
    return tuple(storable(name) for name in ([given] if isinstance(given, str) else given))


def _time(given: Time, now: float, parse: Callable[[str, float], float | None]) -> float | None:
    if given is None:
        return None
    if isinstance(given, timedelta):
        return now - given.total_seconds()
    if not isinstance(given, str | date):
        raise UsageError(f"{given!r} is not a time: give an age such as '2d', a date or a datetime")
    return parse(given if isinstance(given, str) else given.isoformat(), now)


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


def _has_language(story: StoryRow, languages: set[str]) -> bool:
    """`zh` takes in `zh-TW` as well."""
    tag = (story.language or "").lower().replace("_", "-")
    return tag in languages or tag.partition("-")[0] in languages
