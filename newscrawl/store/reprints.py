"""A small sketch of a text, from which two stories can be told to be copies of each other.

A text is a set of phrases of a few words. The sketch holds the smallest hashes of that set, an
even sample that two copies largely share, and the first few again as wide hashes to index by.
"""

import hashlib
import re
import struct
from bisect import bisect_right
from zlib import crc32

PHRASE_WORDS = 4
LEAST_PHRASES = 12
MOST_CHARACTERS = 8000
MOST_WORDS = 1000
SAMPLE = 64
ANCHORS = 10
ANCHOR_BYTES = 8

# In scripts that are written without spaces, each character counts as a word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
_WIDE_PUNCTUATION = re.compile(
    "[\xa0-\xbf\u060c\u061b\u061f\u0964\u2000-\u206f\u3000-\u303f\ufe30-\ufe6f"
    "\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65]"
)
_WITHOUT_PUNCTUATION = bytes(
    byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)
)


def sketch(body: str) -> bytes:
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
    anchors = (
        hashlib.blake2b(phrases[places[value]], digest_size=ANCHOR_BYTES).digest()
        for value in sample[:ANCHORS]
    )
    return b"".join(anchors) + struct.pack(f"<{len(sample)}I", *sample)


def anchors_of(sketched: bytes) -> list[str]:
    return sketched[: ANCHORS * ANCHOR_BYTES].hex(" ", ANCHOR_BYTES).split()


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


def words_of(text: str) -> list[bytes]:
    if not text.isascii():
        text = _WIDE_PUNCTUATION.sub(" ", text).lower()
        text = _UNSPACED.sub(lambda run: f" {' '.join(run[0])} ", text)
    return text.encode(errors="replace").lower().translate(_WITHOUT_PUNCTUATION).split()


def _sample_of(sketched: bytes) -> tuple[int, ...]:
    hashes = sketched[ANCHORS * ANCHOR_BYTES :]
    return struct.unpack(f"<{len(hashes) // 4}I", hashes)
