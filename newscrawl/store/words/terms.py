"""The terms of a text, as the numbers by which the index knows them. Stored data depends on these.

A term is a word. In scripts where a query also matches inside a word, a term starts at every
character instead, and is a few characters long. Its number holds a few bits of each of its first
characters, so that a prefix is a range of numbers, and then a hash of all of it. Two terms may
share a number: that only makes a search test more articles.
"""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from newscrawl.store.words.query import SPACED_LETTER, Phrase

Numbers = NDArray[np.int64]

CHARACTERS, CHARACTER_BITS, HASH_BITS = 7, 5, 17
LEAST_PREFIX = 3  # characters, which choose a term's bucket
BUCKETS = 128

_SEPARATOR, _SPACED, _ALPHABET, _SYLLABLES = range(4)
_LONGEST = np.array([0, 2**31, 4, 2])  # a term of each kind
_KINDS = np.zeros(0x10001, np.uint8)
_KINDS[[m.start() for m in re.finditer(SPACED_LETTER, "".join(map(chr, range(0x2000))))]] = _SPACED
_KINDS[0x0590:0x1E00] = _ALPHABET  # from Hebrew and Arabic to the Indic scripts, Thai and Khmer
_KINDS[0x3040:0xD800] = _KINDS[0x10000] = _SYLLABLES  # kana, Han, Hangul, and the higher planes
_MIX = np.uint32(0x9E3779B1)


class Range(NamedTuple):
    """Of the numbers of terms, without `high`. It lies within one bucket."""

    low: int
    high: int

    @property
    def bucket(self) -> int:
        return int(buckets_of(np.array(self.low)))


class _Terms(NamedTuple):
    starts: Numbers
    ends: Numbers
    kinds: NDArray[np.uint8]
    numbers: Numbers


def terms_of(text: str) -> tuple[Numbers, Numbers]:
    """Where each term of a folded text starts, and its number."""
    terms = _split(text)
    return terms.starts, terms.numbers


def ranges_of(phrase: Phrase) -> list[Range]:
    """A text that matches has a term in each of these. The longest terms come first."""
    text, ranges = f" {phrase.text} ", []
    terms = zip(*(array.tolist() for array in _split(text)), strict=True)
    for start, end, kind, number in sorted(terms, key=lambda term: term[0] - term[1]):
        if kind == _SPACED and text[start - 1] == "*":
            continue
        if text[end] != "*" if kind == _SPACED else end - start == _LONGEST[kind]:
            ranges.append(Range(number, number + 1))
        elif end - start >= LEAST_PREFIX:
            size = 1 << _bits_after(min(end - start, CHARACTERS))
            ranges.append(Range(low := number - number % size, low + size))
    return list(dict.fromkeys(ranges))


def buckets_of(numbers: Numbers) -> Numbers:
    """The first bucket is all but empty, since every search reads it."""
    prefixes = numbers >> _bits_after(LEAST_PREFIX)
    return prefixes % (BUCKETS - 1) + (prefixes > 0)


def _bits_after(characters: int) -> int:
    return (CHARACTERS - characters) * CHARACTER_BITS + HASH_BITS


def _split(text: str) -> _Terms:
    padded = "\0" + text + "\0" * CHARACTERS
    codes = np.frombuffer(padded.encode("utf-32-le", "replace"), "<u4")
    kinds = _KINDS.take(codes, mode="clip")
    begins_run = kinds[1:] != kinds[:-1]
    mixed = codes * _MIX
    sums = np.cumsum((mixed ^ (mixed >> 16)) * _MIX, dtype=np.uint32)  # of all before each place
    codes, kinds = codes[1:], kinds[1:]

    starts = np.flatnonzero((kinds > _SPACED) | (begins_run & (kinds == _SPACED)))
    next_run = np.cumsum(begins_run, dtype=np.int32).take(starts)
    kinds = kinds.take(starts)
    ends = np.minimum(np.flatnonzero(begins_run).take(next_run), starts + _LONGEST.take(kinds))

    numbers = ((sums[ends] - sums[starts]) >> (32 - HASH_BITS)).astype(np.int64)
    low_bits, lengths = (codes & (2**CHARACTER_BITS - 1)).astype(np.uint8), ends - starts
    for place in range(CHARACTERS):
        character = low_bits[place:].take(starts) * (lengths > place)
        numbers |= character.astype(np.int64) << _bits_after(place + 1)
    return _Terms(starts, ends, kinds, numbers)
