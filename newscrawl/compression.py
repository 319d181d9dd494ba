"""Compression: the store's zstd frames, and bounded decompression of what servers send.

A stored frame is plain, or made against a dictionary that is simply an earlier page.
"""

import struct
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import zstandard
from isal import igzip_lib

from newscrawl.errors import NewscrawlError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = [
    "GZIP_MAGIC",
    "BadStreamError",
    "DamagedError",
    "Dictionary",
    "as_dictionary",
    "compress",
    "compress_quickly",
    "decompress",
    "gunzip",
    "unzstd",
    "zstd",
]

GZIP_MAGIC = b"\x1f\x8b"

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_INPUT_BYTES = 128 << 10  # a decoder copies what follows its stream, so it is given little at once
_MAX_STREAMS = 50_000

Option = zstd.CompressionParameter
Dictionary = zstd.ZstdDict


class _Contexts(threading.local):
    """Setting one up costs a third as much as using it, so each thread keeps its own."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
        self.quick = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _Contexts()


def as_dictionary(text: bytes) -> Dictionary:
    return Dictionary(text, is_raw=True)


def compress(data: bytes, dictionary: Dictionary | None = None) -> bytes:
    if dictionary is None:
        return _contexts.compressor.compress(data)
    # As a prefix, a dictionary costs little to set up, so no compressor is kept for each site.
    # Only the standard library's binding offers that. The hash table must have room for all of
    # the dictionary, or its start is forgotten.
    bits = (len(dictionary) + len(data)).bit_length()
    options: dict[int, int] = {
        Option.strategy: zstd.Strategy.fast,
        Option.hash_log: min(max(bits - 3, 12), 19),
        Option.window_log: min(max(bits, 10), 24),
        Option.min_match: 7,
        Option.checksum_flag: 1,
    }
    return zstd.compress(data, options=options, zstd_dict=dictionary.as_prefix)


def compress_quickly(data: bytes) -> bytes:
    """About as small as against a dictionary that does not fit, in half the time."""
    return _contexts.quick.compress(data)


def decompress(frame: bytes, dictionary: Dictionary | None = None) -> bytes:
    try:
        if dictionary is None:
            return _contexts.decompressor.decompress(frame)
        return zstd.decompress(frame, zstd_dict=dictionary.as_prefix)
    except (zstd.ZstdError, zstandard.ZstdError, MemoryError) as error:
        raise DamagedError(str(error)) from error


class DamagedError(NewscrawlError):
    def __init__(self, what: str) -> None:
        super().__init__(f"the store is damaged ({what}); restore it from a backup")


class BadStreamError(ValueError):
    """Data from outside is not valid gzip or zstd."""


def gunzip(data: bytes | bytearray, limit: int, piece: int | None = None) -> Iterator[bytes]:
    """Yield the first `limit` bytes of the content, at most `piece` at a time.

    After the last good piece, raises EOFError for data that breaks off and BadStreamError for
    damage. Data that lacks only its final checksum is whole.
    """
    # ISA-L allocates all that it is allowed to make, and whole data ends in its content's size.
    piece = piece or max(int.from_bytes(data[-4:], "little") + 1, 64 << 10)
    return _read_streams(data, limit, piece, _gzip_decoder, GZIP_MAGIC)


def unzstd(data: bytes | bytearray, limit: int) -> Iterator[bytes]:
    """Like `gunzip`, for zstd."""
    return _read_streams(data, limit, limit, zstd.ZstdDecompressor, _ZSTD_MAGIC)


_gzip_decoder = partial(igzip_lib.IgzipDecompressor, flag=igzip_lib.DECOMP_GZIP)


def _read_streams(
    data: bytes | bytearray,
    limit: int,
    piece: int,
    new_decoder: Callable[[], igzip_lib.IgzipDecompressor | zstd.ZstdDecompressor],
    magic: bytes,
) -> Iterator[bytes]:
    """One stream may follow another. Any other trailing bytes are ignored."""
    position = 0
    for _ in range(_MAX_STREAMS):
        decoder, start, size = new_decoder(), position, 0
        while not decoder.eof:
            fed = data[position : position + _INPUT_BYTES] if decoder.needs_input else b""
            position += len(fed)
            try:
                content = decoder.decompress(fed, min(piece, limit))
            except (igzip_lib.IsalError, zstd.ZstdError) as error:  # type: ignore[misc]
                raise BadStreamError(str(error)) from None
            if content:
                yield content
                size += len(content)
                if not (limit := limit - len(content)):
                    return
            elif position == len(data) and not decoder.eof:
                if magic == GZIP_MAGIC and _lacks_only_trailer(data[start:], decoder.crc, size):  # type: ignore[union-attr]
                    return
                raise EOFError("the compressed data breaks off")
        position -= len(decoder.unused_data)
        padded = data[position : position + 1024]
        following = padded.lstrip(b"\0\r\n")
        if not following or not magic.startswith(following[:2]):
            return
        position += len(padded) - len(following)
    raise BadStreamError(f"more than {_MAX_STREAMS} streams")


def _lacks_only_trailer(stream: bytes | bytearray, checksum: int, size: int) -> bool:
    """Whether a gzip stream ends once it is given the checksum and size of its content."""
    trailer = struct.pack("<II", checksum, size)
    for present in range(len(trailer)):
        if stream.endswith(trailer[:present]):
            decoder = _gzip_decoder()
            with suppress(igzip_lib.IsalError):  # type: ignore[arg-type]
                made = len(decoder.decompress(stream + trailer[present:], _INPUT_BYTES))
                while not decoder.eof and made <= size:
                    if not (more := len(decoder.decompress(b"", _INPUT_BYTES))):
                        break
                    made += more
                if decoder.eof and made == size:
                    return True
    return False
