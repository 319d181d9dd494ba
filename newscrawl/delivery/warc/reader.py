"""Reads the complete HTML pages of a WARC file, in constant memory."""

import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from io import BufferedIOBase, BufferedReader, BytesIO
from typing import Any, NamedTuple

from warcio.archiveiterator import WARCIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeadersParser

from newscrawl.compression import GZIP_MAGIC, zstd
from newscrawl.delivery.warc.writer import SITE
from newscrawl.errors import NewscrawlError
from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.blocks import detect
from newscrawl.fetch.content import (
    HEAD_BYTES,
    codings_of,
    decode,
    foreign_type,
    is_listing,
)
from newscrawl.fetch.errors import FetchError
from newscrawl.fetch.headers import safe_headers
from newscrawl.records import Kind, Request, Response
from newscrawl.store.values import instant
from newscrawl.times import iso
from newscrawl.urls.clean import clean_url

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
ZSTD_SKIPPABLE = b"\x2a\x4d\x18"  # the magic of a frame that holds no data, less its first byte
ZSTD_DICTIONARY_FRAME = b"\x5d" + ZSTD_SKIPPABLE
LARGEST_DICTIONARY = 32 << 20
LONGEST_GAP = 8 << 20  # bytes of headers, or of anything else, between two records' blocks
TRUNCATED = "truncated"
WITHOUT_HTML = {"revisit": "unchanged (revisit records)", "conversion": "text only"}

_MARKUP = re.compile(rb"<(?:!doctype html|html|head|body)\b", re.IGNORECASE)


class Capture(NamedTuple):
    url: str  # cleaned
    fetched: str
    status: int
    headers: dict[str, str]
    content: bytes  # after content decoding
    fields: dict[str, str]  # the WARC headers, with names in lower case


class BrokenWarcError(NewscrawlError):
    """Nothing more can be read from the file."""


class _NoPageError(Exception):
    """A capture is not a whole HTML page; the argument says why."""


def read_warc(file: BufferedReader, limit: int, skipped: Counter[str]) -> Iterator[Capture]:
    """Count the captures that are not pages in `skipped`, by reason."""
    source = _Source(file)
    try:
        for record in WARCIterator(source, no_record_parse=True):
            if record.length is None:
                raise BrokenWarcError("it ends in the middle of a record")
            source.allowance = record.length + LONGEST_GAP
            if record.rec_type in WITHOUT_HTML:
                skipped[WITHOUT_HTML[record.rec_type]] += 1
            elif record.rec_type == "response" or _is_web_resource(record):
                try:
                    yield _capture(record, limit)
                except _NoPageError as reason:
                    skipped[str(reason)] += 1
            _read_to_end(record)
    except ArchiveLoadFailed:
        raise BrokenWarcError("it is not WARC, or is damaged") from None


class _Source:
    """The decompressed file. warcio's own gunzip takes a cut or damaged file for a whole one."""

    def __init__(self, file: BufferedReader) -> None:
        magic = file.peek(4)[:4]
        self._stream: BufferedIOBase = file
        if magic.startswith(GZIP_MAGIC):
            self._stream = gzip.GzipFile(fileobj=file)
        elif magic == ZSTD_DICTIONARY_FRAME:
            self._stream = zstd.ZstdFile(file, zstd_dict=_zstd_dictionary(file))
        elif magic == ZSTD_MAGIC or magic[1:] == ZSTD_SKIPPABLE:
            self._stream = zstd.ZstdFile(file)
        self.allowance = LONGEST_GAP  # warcio would hold a line of any length in memory

    def read(self, size: int) -> bytes:
        try:
            data = self._stream.read1(size)
        except EOFError:
            raise BrokenWarcError("it ends in the middle of a record") from None
        except (gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
            raise BrokenWarcError(f"it is damaged: {error}") from None
        self.allowance -= len(data)
        if self.allowance < 0:
            raise ArchiveLoadFailed("no record in sight")
        return data


def _zstd_dictionary(file: BufferedReader) -> zstd.ZstdDict:
    """Read the frame that may lead a `.warc.zst`. Its dictionary may be compressed itself."""
    size = int.from_bytes(file.read(8)[4:], "little")
    content = file.read(min(size, LARGEST_DICTIONARY))
    try:
        if content.startswith(ZSTD_MAGIC):
            content = zstd.ZstdDecompressor().decompress(content, LARGEST_DICTIONARY)
        dictionary = zstd.ZstdDict(content)
        zstd.ZstdDecompressor(dictionary)  # which is what checks it
    except (ValueError, zstd.ZstdError):
        raise BrokenWarcError("its zstd dictionary is damaged") from None
    return dictionary


def _is_web_resource(record: Any) -> bool:
    """A page without its HTTP head. Archivers keep their logs in such records too."""
    address = record.rec_headers.get_header("WARC-Target-URI", "")
    return bool(record.rec_type == "resource" and clean_url(address))


def _read_to_end(record: Any) -> None:
    while record.raw_stream.read(1 << 16):
        pass
    if record.raw_stream.limit:
        raise BrokenWarcError("it ends in the middle of a record")


def _capture(record: Any, limit: int) -> Capture:
    fields = {name.lower(): value for name, value in record.rec_headers.headers}
    url = clean_url(fields.get("warc-target-uri", ""))
    if url is None:
        raise _NoPageError("not a web address")
    if "warc-truncated" in fields or "warc-segment-number" in fields:
        raise _NoPageError(TRUNCATED)
    try:
        fetched = iso(instant(fields.get("warc-date", "")))
    except (ValueError, OverflowError):
        raise _NoPageError("no date") from None
    if record.length > limit + LONGEST_GAP:
        raise _NoPageError("larger than fetch.max_body_mb")
    block = BytesIO(record.raw_stream.read())
    _read_to_end(record)
    if record.rec_type == "resource":
        status, headers = 200, safe_headers([("content-type", fields.get("content-type", ""))])
    else:
        status, headers = _response_head(block)
    if not 200 <= status < 300 or status == 206:
        raise _NoPageError(f"status {status}")
    content = _content(block, headers, limit)
    if SITE.lower() not in fields:  # a harvest has checked the others
        _require_page(Response(url, status, headers, content))
    return Capture(url, fetched, status, headers, content, fields)


def _response_head(block: BytesIO) -> tuple[int, dict[str, str]]:
    """The final head, after interim ones such as 103 Early Hints."""
    while True:
        try:
            head = StatusAndHeadersParser([], verify=False).parse(block)
            status = int(head.get_statuscode())
        except (EOFError, ValueError):
            raise _NoPageError("not HTTP") from None
        if not 100 <= status < 200 or status == 101:
            return status, safe_headers(head.headers)


def _content(block: BytesIO, headers: dict[str, str], limit: int) -> bytes:
    declared = headers.get("content-length", "")
    wire = raw = block.read()
    if "chunked" in headers.get("transfer-encoding", "").lower():
        wire = ChunkedDataReader(BytesIO(raw)).read()
        # Some archivers keep the header and undo the chunks.
        undone = wire == raw
        whole = undone or raw.rstrip().endswith(b"\n0")
    else:
        whole = not (declared.isdecimal() and len(declared) < 20 and len(wire) < int(declared))
    named = codings_of(headers.get("content-encoding", ""))
    try:
        content, ended = decode(wire, named, limit)
    except FetchError:
        raise _NoPageError("bad content coding") from None
    if len(content) > limit:
        raise _NoPageError("larger than fetch.max_body_mb")
    # Archivers rewrite bodies and leave the old length, so a page that ends properly is whole.
    if not ended or not (whole or b"</html>" in content[-2048:].lower()):
        raise _NoPageError(TRUNCATED)
    return content


def _require_page(response: Response) -> None:
    """A captcha that was captured later must not take the place of the story."""
    content_type = response.headers.get("content-type", "")
    if not _is_html(response.content, content_type):
        raise _NoPageError("not HTML")
    request = Request(0, response.url, "", Kind.ARTICLE, response.url)
    if detect.inspect(request, response, PageSource(response.content, content_type)):
        raise _NoPageError("blocked or error page with status 200")


def _is_html(content: bytes, content_type: str) -> bool:
    head = content[:HEAD_BYTES]
    if not head or foreign_type(head, content_type) or is_listing(head):
        return False
    return "html" in content_type.lower() or _MARKUP.search(head) is not None
