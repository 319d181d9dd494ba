"""Reads the headers of a response. Pure."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from urllib.parse import quote_from_bytes

from ada_url import join_url

from newscrawl.sites.values import HEADER_NAME

MAX_RETRY_AFTER = 86_400
MAX_WAIT_FOR_REDIRECT = 60  # it is asked for one page, and holds up the whole host
MAX_KEPT_VALUE = 4096

REDIRECTS = frozenset({300, 301, 302, 303, 307, 308})


_PLAIN_NAME = re.compile(r"[a-z0-9_-]{1,100}")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]+")
_SECONDS = re.compile(r"[0-9]+(?:\.[0-9]*)?")
_REFRESH = re.compile(r"\s*\d(?:\.\d*)?\s*[;,]\s*url\s*=\s*['\"]?([^'\"]+)", re.I)
_FRAMING = re.compile(rb"\r\n(content-length|transfer-encoding):[ \t]*([^\r\n]*)", re.I)
_NO_HEADER = re.compile(rb"\r\n(?![ \t]|%s:)[^\r\n]+" % HEADER_NAME.pattern.encode())
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"HTTP/\S+ +1(?!01)\d\d")
_USERINFO = re.compile(r"^(https?://)[^/]*@")
_VISIBLE_ASCII = bytes(range(0x21, 0x7F))


class HeadReader:
    """Holds the start of a response back until its head is whole, so that it can be mended."""

    def __init__(self) -> None:
        self._held = bytearray()
        self._done = False

    def feed(self, data: bytes) -> list[bytes]:
        """What may go on to the parser now, in pieces that must reach it one by one."""
        if self._done:
            return [data]
        held, searched = self._held, max(len(self._held) - 3, 0)
        held += data if held else data.lstrip(b"\r\n")
        while b"HTTP/".startswith(held[:5]):
            if not (end := _END_OF_HEAD.search(held, searched)):
                return []
            if not _INTERIM.match(held):
                break
            held[:], searched = held[end.end() :].lstrip(b"\r\n"), 0
        self._done, data = True, bytes(held)
        held.clear()
        return [piece for piece in _mend(data) if piece]


def _mend(data: bytes) -> tuple[bytes, bytes]:
    """Rid a response's head of what browsers overlook and aiohttp refuses.

    That is a line that is no header, a repeated length or transfer coding, and a length beside a
    transfer coding. Bytes beyond the announced length come back apart.
    """
    blank = _END_OF_HEAD.search(data)
    if not blank or not data.startswith(b"\r\n\r\n", end := blank.start() - 1):
        return data, b""
    found = [
        (name.lower(), value.strip())
        for name, values in _FRAMING.findall(data, 0, end)
        for value in (values.split(b",") if name.lower() == b"content-length" else [values])
    ]
    framing = set(found)
    if len(found) > 1 or _NO_HEADER.search(data, 0, end):
        framing = {pair for pair in framing if pair[0] == b"transfer-encoding"} or framing
        head = _FRAMING.sub(b"", _NO_HEADER.sub(b"", data[:end]))
        head += b"".join(b"\r\n%s: %s" % pair for pair in framing)
        data, end = head + data[end:], len(head)
    for name, value in framing:
        if name == b"content-length" and value.isdigit() and len(value) < 10:
            stop = end + 4 + int(value)
            return data[:stop], data[stop:]
    return data, b""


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


def parse_http_date(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def retry_after(status: int, headers: Mapping[str, str], now: float) -> float | None:
    """The seconds that the server asks for. A date counts from the server's own clock."""
    if status in REDIRECTS:
        longest = MAX_WAIT_FOR_REDIRECT
    elif status == 429 or status >= 500:
        longest = MAX_RETRY_AFTER
    else:
        return None  # servers add the header to any error page, and mean nothing by it
    value = headers.get("retry-after", "").strip()
    if _SECONDS.fullmatch(value):
        return min(float(value), longest)
    if (until := parse_http_date(value)) is None:
        return None
    return min(max(until - (parse_http_date(headers.get("date", "")) or now), 0), longest)
