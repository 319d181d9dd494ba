"""The index of words: which exported stories may match a query.

A `seq` stands for one title and body for ever, as any change gives the article a new one. So the
index only grows at its end, by a segment for each run of numbers, and a number that is no longer
in use finds nothing. The stories after the last segment are all candidates.

`postings` is imported late, since NumPy would slow the start of every command.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from newscrawl.store.backends.base import (
    Backend,
    Reader,
    Span,
    Writes,
    batches,
    batches_by_weight,
    fetch,
    get,
    prefixed,
    scan,
)
from newscrawl.store.schema import ArticleRow, MetaRow, PostingsRow, SegmentRow, StoryRow
from newscrawl.store.transaction import Transaction
from newscrawl.store.words.query import parse_queries, searched_text

if TYPE_CHECKING:
    from newscrawl.store.words.postings import Search

log = logging.getLogger(__name__)

SEGMENT = 2048  # numbers, for which `postings.PLACE_BITS` has room
MOST_POSTINGS = 800_000  # end a segment early, which bounds memory and the size of a commit
ARTICLES_PER_READ = 64
CHARACTERS_AT_ONCE = 30_000  # whose arrays fit the CPU's cache
SEGMENTS_PER_READ = 32


class WordIndex:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._extending = asyncio.Lock()

    async def extend(self) -> bool:
        """Try to add a segment. False if too few numbers wait for one, or one is under way."""
        if self._extending.locked():
            return False
        async with self._extending:
            first, waiting = await self._backend.read(_unindexed)
            if waiting >= SEGMENT:
                await self._add_segment(first)
            return waiting >= SEGMENT

    async def complete(self) -> None:
        _, waiting = await self._backend.read(_unindexed)
        if waiting >= 10 * SEGMENT:
            log.info("Indexing the words of up to %s articles", f"{waiting:,}")
        while await self.extend():
            pass

    async def prune(self, least_share: float = 0) -> None:
        """Remove the words of former articles, from segments where they are more than a share."""
        async for segments in scan(self._backend, SegmentRow):
            for segment in segments:
                left = await self._backend.read(partial(_count, segment=segment))
                if left < segment.stories * (1 - least_share):
                    await self._backend.write(partial(_prune, segment=segment))

    async def _add_segment(self, first: int) -> None:
        from newscrawl.store.words.postings import packed_buckets, postings_of

        last, parts = first + SEGMENT - 1, []
        read = await self._backend.read(partial(_stories, span=Span(first, last + 1)))
        async for texts in self._texts(read):
            parts.append(postings_of({seq - first: text for seq, text in texts}))
            if sum(map(len, parts)) > MOST_POSTINGS:
                last = texts[-1][0]
                break
        read = {seq: story for seq, story in read.items() if seq <= last}
        segment = SegmentRow(str(first), last, len(read))
        rows = [PostingsRow(f"{first}:{n}", data) for n, data in packed_buckets(parts).items()]

        async def commit(reader: Reader, writes: Writes) -> None:
            now = await _stories(reader, _span_of(segment))
            if not now.items() <= read.items() or (await _unindexed(reader))[0] != first:
                return  # a number has passed to a duplicate, or another process was quicker
            transaction = await Transaction.open(reader, writes)
            for row in segment, *rows:
                writes.put(row)
            if len(now) < len(read):  # they may have been erased meanwhile
                _keep_only(writes, segment, rows, list(now))
            transaction.close()

        await self._backend.write(commit)

    async def _texts(
        self, stories: dict[int, tuple[str, str | None]]
    ) -> AsyncIterator[list[tuple[int, str]]]:
        for batch in batches(stories.items(), ARTICLES_PER_READ):
            rows = await fetch(self._backend, ArticleRow, [key for _, (key, _) in batch])
            texts = [(n, searched_text(rows[key].fields)) for n, (key, _) in batch if key in rows]
            for some in batches_by_weight(texts, lambda item: len(item[1]), CHARACTERS_AT_ONCE):
                yield some


async def candidates(
    backend: Backend, queries: Sequence[str], start: int, end: int | None
) -> AsyncIterator[tuple[Span, set[int] | None]]:
    """A span of `seq` in parts, each with the numbers that may match, or None for all."""
    async for segments in scan(
        backend, SegmentRow, {"last": Span(start)}, order="last", size=SEGMENTS_PER_READ
    ):
        from newscrawl.store.words.postings import Search

        if not (search := Search(parse_queries(queries))).buckets:
            break
        seqs = await backend.read(partial(_look_up, search=search, segments=segments))
        stop = segments[-1].last + 1 if end is None else min(segments[-1].last + 1, end)
        yield Span(start, stop), {seq for seq in seqs if start <= seq < stop}
        if stop == end:
            return
        start = stop
    yield Span(start, end), None


async def _look_up(reader: Reader, search: "Search", segments: list[SegmentRow]) -> list[int]:
    ids = [(s.id, n, f"{s.id}:{n}") for s in segments if s.stories for n in search.buckets]
    rows = await get(reader, PostingsRow, (key for _, _, key in ids))
    stored = defaultdict[str, dict[int, bytes]](dict)
    for segment, bucket, key in ids:
        if key in rows:
            stored[segment][bucket] = rows[key].data
    return [int(first) + place for first in stored for place in search.places(stored[first])]


async def _unindexed(reader: Reader) -> tuple[int, int]:
    """The first `seq` that no segment covers, and how many have been given out from there."""
    latest = await reader.find(SegmentRow, {"last": Span()}, order="last", descending=True, limit=1)
    covered = latest[0].last if latest else 0
    last = (await get(reader, MetaRow, ["seq"])).get("seq")
    return covered + 1, int(last.value if last else 0) - covered


def _span_of(segment: SegmentRow) -> Span:
    return Span(int(segment.id), segment.last + 1)


async def _stories(reader: Reader, span: Span) -> dict[int, tuple[str, str | None]]:
    """The id and the digest of each exported story, by rising `seq`."""
    stories = await reader.find(StoryRow, {"seq": span}, order="seq")
    return {story.seq: (story.id, story.digest) for story in stories if story.seq}


async def _count(reader: Reader, segment: SegmentRow) -> int:
    return await reader.count(StoryRow, {"seq": _span_of(segment)})


async def _prune(reader: Reader, writes: Writes, segment: SegmentRow) -> None:
    transaction = await Transaction.open(reader, writes)
    rows = await reader.find(PostingsRow, {"id": prefixed(f"{segment.id}:")})
    _keep_only(writes, segment, rows, list(await _stories(reader, _span_of(segment))))
    transaction.close()


def _keep_only(
    writes: Writes, segment: SegmentRow, rows: list[PostingsRow], seqs: list[int]
) -> None:
    from newscrawl.store.words.postings import restricted

    places = [seq - int(segment.id) for seq in seqs]
    for row in rows:
        if not (data := restricted(row.data, places)):
            writes.delete(PostingsRow, [row.id])
        elif data != row.data:
            writes.put(PostingsRow(row.id, data))
    writes.put(SegmentRow(segment.id, segment.last, len(seqs)))
