"""What changed between two texts, word by word, for people to read.

Lines are paired first, then the words between them. Each pass takes O(n log n), whereas difflib
takes minutes on a long text that repeats itself, as a live blog does.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from newscrawl.text import width

CONTEXT = 60  # Latin letters that are shown on either side of a change
SHORTEST_CUT = 20
LONGEST_JOIN = 3  # so short a text between two changes is shown as a part of them

# Kana and Han are written without spaces, so each character counts as a word.
_LETTER = r"""[^\s\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff.,:;!?()"“”«»]"""
_WORD = re.compile(rf"{_LETTER}+(?:[.,:]\d+)*|\s+|.")
_LINE = re.compile(r"[^\n]+|\n+")
# Words that were too common to pair in one pass are rare in the gaps that it leaves.
_PASSES = (_LINE, _WORD, _WORD, _WORD)


class Piece(NamedTuple):
    """A stretch of the old text, and what stands for it in the new one."""

    old: str
    new: str

    @property
    def changed(self) -> bool:
        return self.old != self.new


def word_diff(old: str, new: str) -> list[Piece]:
    """Changed and unchanged pieces in turn, which add up to both texts."""
    pieces = _merged((piece, piece.changed) for piece in _compare(old, new, _PASSES))
    inner = range(1, len(pieces) - 1)
    return _merged(
        (piece, piece.changed or (place in inner and width(piece.old.strip()) <= LONGEST_JOIN))
        for place, piece in enumerate(pieces)
    )


def shortened(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """The same pieces, with "…" for unchanged text that is far from any change."""
    for place, piece in enumerate(pieces):
        if piece.changed or width(piece.old) <= 2 * CONTEXT + SHORTEST_CUT:
            yield piece
            continue
        words = _WORD.findall(piece.old)
        head = "".join(_context(words)) if place else ""
        tail = "".join([*_context(words[::-1])][::-1]) if place < len(pieces) - 1 else ""
        text = " ".join(filter(None, (head.rstrip(), "…", tail.lstrip())))
        yield Piece(text, text)


def changed_size(pieces: Iterable[Piece]) -> int:
    return sum(width(piece.old) + width(piece.new) for piece in pieces if piece.changed)


def _compare(old: str, new: str, passes: Sequence[re.Pattern[str]]) -> Iterator[Piece]:
    if old == new or not (old and new and passes):
        yield Piece(old, new)
        return
    before, after = passes[0].findall(old), passes[0].findall(new)
    i = j = 0
    for x, y in _pairs(before, after):
        yield from _compare("".join(before[i:x]), "".join(after[j:y]), passes[1:])
        yield Piece(before[x], after[y])
        i, j = x + 1, y + 1
    yield from _compare("".join(before[i:]), "".join(after[j:]), passes[1:])


def _pairs(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The places of equal items: at both ends, and between them where each text has as many."""
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    here, there = (_places(items, start, len(items) - end) for items in (old, new))
    candidates = sorted(
        pair
        for item, places in here.items()
        if not item.isspace() and len(places) == len(there[item])
        for pair in zip(places, there[item], strict=True)
    )
    return [
        *((n, n) for n in range(start)),
        *_longest_rising(candidates),
        *((len(old) - n, len(new) - n) for n in range(end, 0, -1)),
    ]


def _common_start(old: list[str], new: list[str]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _places(items: list[str], start: int, stop: int) -> defaultdict[str, list[int]]:
    places = defaultdict(list)
    for place in range(start, stop):
        places[items[place]].append(place)
    return places


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest series of these pairs whose second places rise too."""
    ends: list[tuple[int, int]] = []  # by length, the series' lowest last pair
    previous = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        if length:
            previous[pair] = ends[length - 1]
        ends[length : length + 1] = [pair]
    series = ends[-1:]
    while series and series[-1] in previous:
        series.append(previous[series[-1]])
    return series[::-1]


def _merged(marked: Iterable[tuple[Piece, bool]]) -> list[Piece]:
    """Join the neighbours that have the same mark."""
    runs = groupby((item for item in marked if any(item[0])), lambda item: item[1])
    return [Piece(*map("".join, zip(*(p for p, _ in run), strict=True))) for _, run in runs]


def _context(words: Iterable[str]) -> Iterator[str]:
    size = 0
    for word in words:
        if (size := size + width(word)) > CONTEXT:
            return
        yield word
