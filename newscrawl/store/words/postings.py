"""One segment of the index of words, as arrays and as stored bytes.

A posting is a term's number, followed by the bits of a story's place in its segment. A bucket's
postings are stored sorted, as differences, with the bytes of equal rank together, and compressed.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import reduce

import numpy as np

from newscrawl.compression import compress, decompress
from newscrawl.store.words.query import AllOf, AnyOf, Not, Phrase, Query, folded
from newscrawl.store.words.terms import BUCKETS, Numbers, Range, buckets_of, ranges_of, terms_of

PLACE_BITS = 11
LONGEST_TEXT = 100_000  # characters. A longer one is a candidate for every query.
MOST_RANGES = 6  # of one phrase: further ones hardly narrow it down

_PLACE = 2**PLACE_BITS - 1
_UNINDEXED = Range(0, 1)  # stands for all terms of a text that is too long


def postings_of(texts: Mapping[int, str]) -> Numbers:
    """Of texts by their places. They are read as one, as each array operation has a fixed cost."""
    short = {place: folded(text) for place, text in texts.items() if len(text) <= LONGEST_TEXT}
    starts, numbers = terms_of("\0".join(short.values()))
    ends = np.cumsum([len(text) + 1 for text in short.values()], dtype=np.int64)
    places = np.repeat(np.fromiter(short, np.int64), np.diff(starts.searchsorted(ends), prepend=0))
    too_long = np.fromiter(texts.keys() - short.keys(), np.int64) | _UNINDEXED.low << PLACE_BITS
    postings = np.sort(np.concatenate([numbers << PLACE_BITS | places, too_long]))
    return postings.compress(np.diff(postings, prepend=-1) != 0)


def packed_buckets(parts: list[Numbers]) -> dict[int, bytes]:
    postings = np.concatenate([np.empty(0, np.int64), *parts])
    postings.sort()
    buckets = buckets_of(postings >> PLACE_BITS).astype(np.uint8)
    found = ((bucket, postings[buckets == bucket]) for bucket in range(BUCKETS))
    return {bucket: _packed(some) for bucket, some in found if len(some)}


def restricted(data: bytes, places: Collection[int]) -> bytes | None:
    """A stored bucket with only these stories. None if that leaves nothing."""
    postings, is_kept = _unpacked(data), np.zeros(_PLACE + 1, bool)
    is_kept[list(places)] = True
    kept = postings[is_kept[postings & _PLACE]]
    return _packed(kept) if len(kept) else None


class Search:
    """What a query needs of the index. Without any `buckets`, the index cannot help it."""

    def __init__(self, query: Query) -> None:
        need = _need_of(query)
        self._need = need and _Some([need, _UNINDEXED])
        self.buckets = {found.bucket for found in _ranges_in(self._need)} if self._need else set()

    def places(self, stored: Mapping[int, bytes]) -> list[int]:
        """Those in a segment with these buckets that may match."""
        buckets = {bucket: _unpacked(data) for bucket, data in stored.items()}

        def satisfying(need: _Need) -> np.ndarray:
            if not isinstance(need, Range):
                join = np.logical_or if isinstance(need, _Some) else np.logical_and
                return reduce(join, map(satisfying, need))
            found = np.zeros(_PLACE + 1, bool)
            if (postings := buckets.get(need.bucket)) is not None:
                low, high = (postings >> PLACE_BITS).searchsorted(need)
                found[postings[low:high] & _PLACE] = True
            return found

        return np.flatnonzero(satisfying(self._need)).tolist() if self._need else []


class _Every(list["_Need"]):
    pass


class _Some(list["_Need"]):
    pass


_Need = Range | _Every | _Some


def _need_of(query: Query) -> _Need | None:
    """The terms without which a text cannot match. None where any text may."""
    match query:
        case Phrase():
            return _Every(ranges_of(query)[:MOST_RANGES]) or None
        case Not():
            return None
        case AllOf(parts):
            return _Every(filter(None, map(_need_of, parts))) or None
        case AnyOf(parts):
            needs = _Some(filter(None, map(_need_of, parts)))
            return needs if len(needs) == len(parts) else None


def _ranges_in(need: _Need) -> Iterator[Range]:
    if isinstance(need, Range):
        yield need
    else:
        for part in need:
            yield from _ranges_in(part)


def _packed(postings: Numbers) -> bytes:
    differences = np.diff(postings, prepend=0).astype("<i8")
    return compress(differences.view(np.uint8).reshape(-1, 8).T.tobytes())


def _unpacked(data: bytes) -> Numbers:
    differences = np.frombuffer(decompress(data), np.uint8).reshape(8, -1).T.copy()
    return differences.view("<i8").cumsum()
