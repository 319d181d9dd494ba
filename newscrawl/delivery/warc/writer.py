"""Writes pages as WARC 1.1."""

import re
from collections.abc import AsyncIterable
from datetime import UTC, datetime
from http.client import responses
from importlib.metadata import version
from io import BytesIO
from typing import IO, Any
from urllib.parse import quote

from isal import igzip
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import BufferWARCWriter

from newscrawl.records import Page
from newscrawl.store.values import instant

# Extra WARC headers, so that importing an export loses nothing.
SITE = "Newscrawl-Site"
REQUESTED_URL = "Newscrawl-Requested-URI"
STORY_URL = "Newscrawl-Story-URI"
PART = "Newscrawl-Part"
PUBLISHED_HINT = "Newscrawl-Published-Hint"
SITE_RIGHTS = "Newscrawl-Site-Rights"
TITLE_HINT = "Newscrawl-Title-Hint"
AUTHOR_HINT = "Newscrawl-Author-Hint"

# These describe the bytes on the wire, not the decoded ones that are kept, so they are renamed.
WIRE_HEADERS = ("content-encoding", "transfer-encoding", "content-length")
RENAMED = "x-crawler-"

_NOT_PRINTABLE_ASCII = re.compile("[^ -~]+")
_NOT_IN_A_NAME = re.compile(r"[^\w!#$%&'*+.^`|~-]", re.ASCII)


async def write_warc(pages: AsyncIterable[Page], file: IO[bytes], *, gzipped: bool) -> int:
    builder = BufferWARCWriter(warc_version="1.1")

    def write(record: Any) -> None:
        buffer = BufferWARCWriter(gzip=False, warc_version="1.1")
        buffer.write_record(record)
        # warcio's own gzip takes ten times as long.
        contents = buffer.get_contents()
        file.write(igzip.compress(contents) if gzipped else contents)

    about = {"software": f"newscrawl/{version('newscrawl')}", "format": "WARC File Format 1.1"}
    write(builder.create_warcinfo_record("", about))
    count = 0
    async for page in pages:
        write(
            builder.create_warc_record(
                _one_line(page.final_url),
                "response",
                payload=BytesIO(page.content),
                length=len(page.content),
                http_headers=_http_headers(page),
                warc_headers_dict=_warc_headers(page),
            )
        )
        count += 1
    return count


def _warc_headers(page: Page) -> dict[str, str]:
    fetched = datetime.fromtimestamp(instant(page.fetched), UTC)
    headers = {
        "WARC-Date": fetched.isoformat(timespec="seconds").replace("+00:00", "Z"),
        SITE: quote(page.site, safe=":"),
        REQUESTED_URL: page.url,
        STORY_URL: page.story_url,
        PART: str(page.part),
        PUBLISHED_HINT: page.published_hint,
        SITE_RIGHTS: " ".join(page.site_rights),
        TITLE_HINT: page.labels and quote(page.labels.title, safe=" "),
        AUTHOR_HINT: page.labels and quote(page.labels.author, safe=" "),
    }
    return {name: _one_line(value) for name, value in headers.items() if value}


def _http_headers(page: Page) -> StatusAndHeaders:
    headers = [
        (RENAMED * (name in WIRE_HEADERS) + _NOT_IN_A_NAME.sub("_", name), line)
        for name, value in page.headers.items()
        for line in map(_one_line, value.split("\n"))
    ]
    headers.append(("Content-Length", str(len(page.content))))
    status = f"{page.status} {responses.get(page.status, 'Unknown')}"
    return StatusAndHeaders(status, headers, protocol="HTTP/1.1")


def _one_line(text: str) -> str:
    return _NOT_PRINTABLE_ASCII.sub(lambda found: quote(found[0], errors="replace"), text)
