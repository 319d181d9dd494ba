"""What the status and the headers of a response mean."""

import re
import time
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from urllib.parse import quote_from_bytes

from ada_url import join_url
from msgspec.structs import replace

from newscrawl.fetch.errors import one_line, reason_for_status
from newscrawl.records import Reason, Request, Response

MAX_RETRY_AFTER = 86_400
MAX_WAIT_FOR_REDIRECT = 60  # it is asked for one page, and holds up the whole host
MAX_KEPT_VALUE = 4096

_REDIRECTS = frozenset({300, 301, 302, 303, 307, 308})
_PLAIN_NAME = re.compile(r"[a-z0-9_-]{1,100}")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]+")
_SECONDS = re.compile(r"[0-9]+(?:\.[0-9]*)?")
_REFRESH = re.compile(r"\s*\d(?:\.\d*)?\s*[;,]\s*url\s*=\s*['\"]?([^'\"]+)", re.I)
_USERINFO = re.compile(r"^(https?://)[^/]*@")
_VISIBLE_ASCII = bytes(range(0x21, 0x7F))


def read_head(
    request: Request, status: int, pairs: Collection[tuple[str, str]], phrase: str = ""
) -> Response:
    """The response as far as its status and headers decide it."""
    headers = safe_headers(pairs)
    head = Response(
        request.url, status, headers, retry_after=retry_after(status, headers, time.time())
    )
    if status == 206 and not _is_whole_range(headers.get("content-range", "")):
        return replace(head, failure=Reason.TRUNCATED, detail="HTTP 206: a part of the page")
    if 200 <= status < 300 or (status == 304 and (request.etag or request.last_modified)):
        return head
    if status in _REDIRECTS:
        location = next((value for name, value in pairs if name.lower() == "location"), "")
        if target := redirect_target(request.url, location):
            return replace(head, location=target)
        detail = one_line(f"HTTP {status} without a usable Location {location}")
        return replace(head, failure=Reason.BAD_REDIRECT, detail=detail)
    detail = one_line(f"HTTP {status} {phrase}")
    return replace(head, failure=reason_for_status(status), detail=detail)


def _is_whole_range(content_range: str) -> bool:
    last, _, size = content_range.removeprefix("bytes 0-").partition("/")
    return last.isdecimal() and size.isdecimal() and int(last) + 1 == int(size)


def safe_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Headers that JSON and BSON can hold, without the cookies, which may be credentials."""
    kept: dict[str, str] = {}
    for name, value in headers:
        name = name.lower()
        if name == "set-cookie" or not _PLAIN_NAME.fullmatch(name):
            continue
        if not value.isprintable():
            value = _CONTROLS.sub(" ", _as_text(value))
        if kept.get(name, value) != value:
            value = f"{kept[name]}, {value}"
        kept[name] = value[:MAX_KEPT_VALUE]
    return kept


def _as_text(value: str) -> str:
    """aiohttp turns bytes that are not UTF-8 into lone surrogates. Read them as Latin-1."""
    raw = value.encode(errors="surrogateescape")
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def redirect_target(url: str, location: str) -> str | None:
    """The absolute address in `Location`, with exactly the bytes that the server sent escaped."""
    raw = location.strip(" \t").encode(errors="surrogateescape")
    try:
        target = join_url(url, quote_from_bytes(raw, _VISIBLE_ASCII))
    except ValueError:
        return None
    return _USERINFO.sub(r"\1", target) if raw else None


def refresh_target(url: str, refresh: str) -> str | None:
    """Where a `Refresh` header sends the reader within seconds, if to another page."""
    found = _REFRESH.match(refresh)
    target = redirect_target(url, found[1]) if found else None
    return target if target != url else None


def _parse_date(text: str) -> float | None:
    try:
        date = parsedate_to_datetime(text)
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def retry_after(status: int, headers: Mapping[str, str], now: float) -> float | None:
    """The seconds that the server asks for. A date counts from the server's own clock."""
    if status in _REDIRECTS:
        longest = MAX_WAIT_FOR_REDIRECT
    elif status == 429 or status >= 500:
        longest = MAX_RETRY_AFTER
    else:
        return None  # servers add the header to any error page, and mean nothing by it
    value = headers.get("retry-after", "").strip()
    if _SECONDS.fullmatch(value):
        return min(float(value), longest)
    if (until := _parse_date(value)) is None:
        return None
    return min(max(until - (_parse_date(headers.get("date", "")) or now), 0), longest)
