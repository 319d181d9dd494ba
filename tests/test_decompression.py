"""What servers send is decompressed within bounds, and never taken for whole when it is not."""

import gzip
import random

import pytest
import zstandard

from newscrawl.compression import BadStreamError, gunzip, unzstd

TEXT = random.Random(1).randbytes(300_000).hex().encode()


@pytest.mark.parametrize("piece", [None, 1000, 1 << 18])
@pytest.mark.parametrize("padding", [b"", b"\0\0\r\n"])
def test_joined_gzip_files_are_read_in_pieces_up_to_the_limit(piece, padding):
    packed = padding.join(map(gzip.compress, (TEXT, b"", b"end"))) + padding
    pieces = list(gunzip(packed, 1 << 20, piece))
    assert b"".join(pieces) == TEXT + b"end"
    assert max(map(len, pieces)) <= (piece or len(TEXT))
    assert b"".join(gunzip(packed, 5000, piece)) == TEXT[:5000]


def test_joined_zstd_frames_are_read():
    packed = zstandard.compress(TEXT) + zstandard.compress(b"end")
    assert b"".join(unzstd(packed, 1 << 20)) == TEXT + b"end"


@pytest.mark.parametrize("cut", range(1, 9))
def test_gzip_is_whole_without_its_trailer(cut):
    assert b"".join(gunzip(gzip.compress(TEXT)[:-cut], 1 << 20, 5000)) == TEXT


@pytest.mark.parametrize(
    ("spoil", "error"),
    [(lambda data: data[:-5000], EOFError), (lambda data: data[:-8] + bytes(8), BadStreamError)],
)
def test_the_good_part_comes_before_the_error(spoil, error):
    content = b""
    with pytest.raises(error):
        for piece in gunzip(spoil(gzip.compress(TEXT)), 1 << 20, 5000):
            content += piece
    assert TEXT.startswith(content) and len(content) > 500_000
