"""Streams articles or pages to a file, in the format that its name asks for."""

import codecs
import csv
import re
import tempfile
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping
from dataclasses import fields
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import IO, Any

import msgspec

from newscrawl.dates.partial import zone_named
from newscrawl.delivery.files import COMPRESSIONS, destination
from newscrawl.errors import UsageError
from newscrawl.records import Article, Page
from newscrawl.sites.site import Site
from newscrawl.store.values import storable

FORMATS = ("jsonl", "csv", "parquet", "warc")
_EXTENSIONS = {f".{name}": name for name in FORMATS} | {
    "": "jsonl",
    ".json": "jsonl",
    ".ndjson": "jsonl",
    ".pq": "parquet",
}

ArticleWriter = Callable[[AsyncIterable[Article], IO[bytes]], Awaitable[int]]


def format_of(path: Path | None, format: str | None = None) -> str:
    """The format that was asked for, else the one that the file's extension names."""
    if path is None:
        return format or "jsonl"
    compressed = path.suffix.lower() in COMPRESSIONS
    extension = (path.with_suffix("") if compressed else path).suffix.lower()
    if not (chosen := format or _EXTENSIONS.get(extension)):
        raise UsageError(
            f"cannot tell a format from the name {path.name}: "
            f"end it in one of {', '.join(f'.{name}' for name in FORMATS)}"
        )
    if chosen == "parquet" and compressed:
        raise UsageError(f"Parquet compresses itself: leave {path.suffix} out of {path.name}")
    return chosen


def time_zones(sites: Iterable[Site]) -> dict[str, tzinfo]:
    return {site.name: zone for site in sites if (zone := zone_named(site.timezone))}


async def write_articles(
    articles: AsyncIterable[Article],
    path: Path | None,
    format: str | None = None,
    zones: Mapping[str, tzinfo] | None = None,
) -> int:
    """Write to the file, whole or not at all, or else to stdout. Returns how many."""
    format = format_of(path, format)
    write = _article_writer(format, zones or {})
    with destination(path, binary=format == "parquet") as file:
        return await write(articles, file)


async def write_pages(pages: AsyncIterable[Page], path: Path | None) -> int:
    """Like `write_articles`, for pages as WARC."""
    from newscrawl.delivery.warc.writer import write_warc

    # WARC readers expect each record to be a gzip member of its own.
    gzipped = path is not None and path.suffix.lower() == ".gz"
    with destination(path, binary=True, compress=not gzipped) as file:
        return await write_warc(pages, file, gzipped=gzipped)


def _article_writer(format: str, zones: Mapping[str, tzinfo]) -> ArticleWriter:
    if format == "warc":
        raise UsageError("WARC holds pages, not articles: choose .jsonl, .csv or .parquet")
    if format == "parquet":
        try:
            from newscrawl.delivery.parquet import write_parquet
        except ImportError:
            raise UsageError("Parquet needs pyarrow: pip install pyarrow") from None
        return partial(write_parquet, zones=zones)
    return write_csv if format == "csv" else write_jsonl


# Articles as JSON Lines, and as CSV for spreadsheets.


KEYS = tuple(field.name for field in fields(Article))
# Excel breaks a row at a cell of over 32,767 UTF-16 units, and reads the rest as new cells.
CELL_UNITS = 32_760

# Valid in JSON as they are, but some readers split lines at them, and terminals obey them.
_UNESCAPED = re.compile(rb"\xe2\x80[\xa8\xa9]|\xc2[\x80-\x9f]")
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_FORMULA = re.compile(r"""[\t\r\n]|[\s\ufeff\u200b]*[-=+@＝＋－＠]""")


def record_of(article: Article) -> dict[str, Any]:
    record: dict[str, Any] = storable({key: getattr(article, key) for key in KEYS})
    return record


def json_line(record: dict[str, Any]) -> bytes:
    line = msgspec.json.encode(record)
    if b"\xc2" in line or b"\xe2\x80\xa8" in line or b"\xe2\x80\xa9" in line:
        line = _UNESCAPED.sub(lambda found: rb"\u%04x" % ord(found[0].decode()), line)
    return line + b"\n"


async def write_jsonl(articles: AsyncIterable[Article], file: IO[bytes]) -> int:
    count = 0
    async for article in articles:
        file.write(json_line(record_of(article)))
        count += 1
    return count


async def write_csv(articles: AsyncIterable[Article], file: IO[bytes]) -> int:
    """The rows wait in a temporary file until every column is known."""
    columns = dict.fromkeys(KEYS)
    count = 0
    with tempfile.TemporaryFile() as spool:
        async for article in articles:
            row = _cells(article)
            columns |= dict.fromkeys(row)
            spool.write(msgspec.json.encode(row) + b"\n")
            count += 1
        spool.seek(0)
        file.write(codecs.BOM_UTF8)  # without it Excel assumes the machine's legacy encoding
        writer = csv.DictWriter(codecs.getwriter("utf-8")(file), columns, quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows(map(msgspec.json.decode, spool))
    return count


def _cells(article: Article) -> dict[str, str]:
    record = record_of(article)
    extra = record["extra"]
    record["authors"] = "; ".join(record["authors"])
    record["extra"] = msgspec.json.encode(extra).decode() if extra else None
    record |= {f"extra.{_CONTROLS.sub('', name)}": value for name, value in extra.items()}
    cells = {}
    for column, value in record.items():
        text = "" if value is None else _CONTROLS.sub(" ", str(value))
        for number, piece in enumerate(_cell_sized(text), 1):
            name = column if number == 1 else f"{column} ({number})"
            cells[name] = f"'{piece}" if _FORMULA.match(piece) else piece
    return cells


def _cell_sized(text: str) -> list[str]:
    if len(text) <= CELL_UNITS // 2:
        return [text]
    pieces = []
    start = 0
    while start < len(text):
        units = text[start : start + CELL_UNITS].encode("utf-16-le")[: CELL_UNITS * 2]
        pieces.append(units.decode("utf-16-le", "ignore"))  # less half a pair at the end
        start += len(pieces[-1])
    return pieces
