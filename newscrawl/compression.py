"""zstd frames, plain or against a dictionary that is simply an earlier page."""

import sys
import threading

import zstandard

from newscrawl.errors import NewscrawlError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = [
    "DamagedError",
    "Dictionary",
    "as_dictionary",
    "compress",
    "compress_quickly",
    "decompress",
    "zstd",
]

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
