"""Finds reprints by MinHash. Every reprint names its group's earliest story, the original.

A text is a set of phrases of a few words. Its signature holds the smallest hashes of that set, an
even sample that two copies largely share, and the first few again as wide hashes to index by.
"""

import hashlib
import struct
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from zlib import crc32

from newscrawl.extraction.words import PHRASE_WORDS, words_of
from newscrawl.store.backends.base import having
from newscrawl.store.schema import StoryRow
from newscrawl.store.transaction import Transaction

LEAST_PHRASES = 12
MOST_CHARACTERS = 8000
MOST_WORDS = 1000
SAMPLE = 64
INDEX_KEYS = 10
KEY_BYTES = 8

STORIES_PER_KEY = 4
# A group this large is a notice that many pages share. It keeps its original, since renaming
# all of its members for each earlier one that arrives would take ever longer.
LARGEST_MOVABLE = 5000


def minhash(body: str) -> bytes:
    """Empty for a text that is too short to tell a copy from a coincidence."""
    words = words_of(body[:MOST_CHARACTERS])[:MOST_WORDS]
    phrases = list(map(b" ".join, zip(*(words[n:] for n in range(PHRASE_WORDS)), strict=False)))
    hashes = list(map(crc32, phrases))
    # Hashes spread evenly, so a threshold spares sorting most of them.
    threshold = 2**32 * 2 * SAMPLE // (len(hashes) + 1)
    low = {value: place for place, value in enumerate(hashes) if value < threshold}
    places = low if len(low) >= SAMPLE else {value: place for place, value in enumerate(hashes)}
    if len(places) < LEAST_PHRASES:
        return b""
    sample = sorted(places)[:SAMPLE]
    keys = (
        hashlib.blake2b(phrases[places[value]], digest_size=KEY_BYTES).digest()
        for value in sample[:INDEX_KEYS]
    )
    return b"".join(keys) + struct.pack(f"<{len(sample)}I", *sample)


def index_keys(signature: bytes) -> list[str]:
    return signature[: INDEX_KEYS * KEY_BYTES].hex(" ", KEY_BYTES).split()


def are_copies(first: bytes, second: bytes, *, same_site: bool = False) -> bool:
    """Most of the shorter text is in the longer one, and makes up a good part of it.

    One site's stories also share its boilerplate and its formulas, so there more is asked.
    """
    samples = [_sample_of(first), _sample_of(second)]
    # Only below the end of each full sample are both texts' hashes known.
    known = min((sample[-1] for sample in samples if len(sample) == SAMPLE), default=2**32)
    shorter, longer = sorted((s[: bisect_right(s, known)] for s in samples), key=len)
    shared = len(set(shorter).intersection(longer))
    if same_site:
        return shared >= 0.9 * len(longer)
    # Long texts are read only in part, and a cut in one shifts the part that is read.
    shared_phrases = shared * 2**32 / (known + 1)
    most = 0.5 if shared_phrases >= 0.45 * MOST_WORDS else 0.6
    return shared >= most * len(shorter) and shared >= 0.25 * len(longer)


async def leave_groups(transaction: Transaction, stories: Sequence[StoryRow]) -> None:
    """Take the stories out of their groups and the index, as they change or go."""
    signed = [story for story in stories if story.signature]
    if not signed:
        return
    originals = {story.id for story in signed if story.original is None}
    transaction.adopt(await having(transaction.reader, StoryRow, "original", originals))
    await _load_index(transaction, signed)
    for story in signed:
        for key in index_keys(story.signature or b""):
            if story.id in transaction.index[key]:
                transaction.put_index(
                    key, [other for other in transaction.index[key] if other != story.id]
                )
        story.signature = story.original = story.duplicate_of = None
    orphans: dict[str, list[StoryRow]] = {}
    for story in transaction.stories.values():
        if story.original in originals:
            orphans.setdefault(story.original, []).append(story)
    for members in orphans.values():
        earliest = min(members, key=_precedence)
        _point(members, earliest)
        await _load_index(transaction, [earliest])
        _index(transaction, earliest)


async def join_groups(transaction: Transaction, stories: Sequence[StoryRow]) -> None:
    """Put each story in one group with all of its copies."""
    keys = await _load_index(transaction, stories)
    await transaction.load(found for key in keys for found in transaction.index[key])
    await transaction.load(
        [story.original for story in transaction.stories.values() if story.original]
    )
    for story in stories:
        originals = _originals_of_copies(transaction, story)
        _index(transaction, story)
        if originals:
            own = transaction.stories[story.original or story.id]
            await _merge(transaction, [own, *originals], newcomer=story)


def _sample_of(signature: bytes) -> tuple[int, ...]:
    hashes = signature[INDEX_KEYS * KEY_BYTES :]
    return struct.unpack(f"<{len(hashes) // 4}I", hashes)


def _originals_of_copies(transaction: Transaction, story: StoryRow) -> list[StoryRow]:
    signature = story.signature or b""
    seen = {story.original or story.id}
    originals = []
    candidates = {found for key in index_keys(signature) for found in transaction.index[key]}
    for other in map(transaction.stories.get, sorted(candidates)):
        if not other or not other.signature or (group := other.original or other.id) in seen:
            continue
        if are_copies(signature, other.signature, same_site=story.site == other.site):
            seen.add(group)
            originals.append(transaction.stories[group])
    return originals


async def _merge(transaction: Transaction, originals: list[StoryRow], newcomer: StoryRow) -> None:
    earliest = min(originals, key=_precedence)
    moved = {story.id for story in originals if story is not earliest}
    for original in originals:
        if original.id in moved and original is not newcomer:
            members = await transaction.reader.find(
                StoryRow, {"original": original.id}, limit=LARGEST_MOVABLE
            )
            if len(members) == LARGEST_MOVABLE:
                _point(_members(transaction, {newcomer.id}), original)
                return
            transaction.adopt(members)
    _point(_members(transaction, moved), earliest)


def _members(transaction: Transaction, originals: set[str]) -> list[StoryRow]:
    return [
        story for story in transaction.stories.values() if (story.original or story.id) in originals
    ]


def _precedence(story: StoryRow) -> tuple[float, str]:
    return story.first_fetched if story.published_by is None else story.published_by, story.url


def _point(members: Iterable[StoryRow], original: StoryRow) -> None:
    for story in members:
        story.original, story.duplicate_of = original.id, original.url
    original.original = original.duplicate_of = None


async def _load_index(transaction: Transaction, stories: Iterable[StoryRow]) -> list[str]:
    keys = [key for story in stories for key in index_keys(story.signature or b"")]
    await transaction.load_index(keys)
    return keys


def _index(transaction: Transaction, story: StoryRow) -> None:
    for key in index_keys(story.signature or b""):
        if len(transaction.index[key]) < STORIES_PER_KEY and story.id not in transaction.index[key]:
            transaction.put_index(key, [*transaction.index[key], story.id])
