"""zstd frames, plain or against a dictionary that is simply an earlier page."""

import sys

from newscrawl.errors import NewscrawlError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["DamagedError", "compress", "decompress", "zstd"]

Option = zstd.CompressionParameter
PLAIN: dict[int, int] = {Option.compression_level: 3, Option.checksum_flag: 1}


def compress(data: bytes, dictionary: bytes | None = None) -> bytes:
    if dictionary is None:
        return zstd.compress(data, options=PLAIN)
    # As a prefix, a dictionary costs little to set up, so no compressor is kept for each site.
    # The hash table must have room for all of it, or its start is forgotten.
    bits = (len(dictionary) + len(data)).bit_length()
    options: dict[int, int] = {
        Option.strategy: zstd.Strategy.fast,
        Option.hash_log: min(max(bits - 2, 12), 19),
        Option.window_log: min(max(bits, 10), 24),
        Option.min_match: 6,
        Option.checksum_flag: 1,
    }
    return zstd.compress(data, options=options, zstd_dict=_prefix(dictionary))


def decompress(frame: bytes, dictionary: bytes | None = None) -> bytes:
    try:
        return zstd.decompress(frame, zstd_dict=_prefix(dictionary) if dictionary else None)
    except zstd.ZstdError as error:
        raise DamagedError(str(error)) from error


class DamagedError(NewscrawlError):
    def __init__(self, what: str) -> None:
        super().__init__(f"the store is damaged ({what}); restore it from a backup")


def _prefix(dictionary: bytes) -> tuple[zstd.ZstdDict, int]:
    return zstd.ZstdDict(dictionary, is_raw=True).as_prefix
