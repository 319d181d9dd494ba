"""Writes articles or pages to a file, in the format that its name asks for.

To add a format, write an `ArticleWriter` and give it a row in `FORMATS`, at the end of this file.
"""

import codecs
import csv
import re
import tempfile
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping
from dataclasses import fields
from datetime import tzinfo
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from newscrawl.dates.partial import zone_named
from newscrawl.delivery.columns import LOG_COLUMNS, typed_row
from newscrawl.delivery.files import COMPRESSIONS, destination
from newscrawl.errors import UsageError
from newscrawl.records import Article, Page
from newscrawl.sites.site import Site
from newscrawl.store.values import storable

Zones = Mapping[str, tzinfo]  # by site, for the sites that name a time zone
ArticleWriter = Callable[[AsyncIterable[Article], IO[bytes], Zones], Awaitable[int]]

PARQUET_GROUP_ROWS = 10_000
PARQUET_GROUP_CHARACTERS = 8 << 20

KEYS = tuple(field.name for field in fields(Article))
_LISTS_OF_NAMES = ("authors", "tags", "rights")
# Excel breaks a row at a cell of over 32,767 UTF-16 units, and reads the rest as new cells.
CELL_UNITS = 32_760
# Valid in JSON as they are, but some readers split lines at them, and terminals obey them.
_UNESCAPED = re.compile(rb"\xe2\x80[\xa8\xa9]|\xc2[\x80-\x9f]")
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_FORMULA = re.compile(r"""[\t\r\n]|[\s\ufeff\u200b]*[-=+@＝＋－＠]""")


class Format(NamedTuple):
    write: ArticleWriter | None  # returns how many it wrote; None for WARC, which holds pages
    extensions: tuple[str, ...]
    binary: bool = False  # never written to a terminal
    compressed: bool = False  # by the format itself, so .gz and .zst are refused


def format_of(path: Path | None, format: str | None = None) -> str:
    """The format that was asked for, else the one that the file's extension names."""
    if path is None:
        return format or "jsonl"
    compressed = path.suffix.lower() in COMPRESSIONS
    extension = (path.with_suffix("") if compressed else path).suffix.lower()
    named = (name for name, known in FORMATS.items() if extension in known.extensions)
    if not (chosen := format or next(named, None)):
        raise UsageError(
            f"cannot tell a format from the name {path.name}: "
            f"end it in one of {', '.join(f'.{name}' for name in FORMATS)}"
        )
    if compressed and FORMATS[chosen].compressed:
        raise UsageError(
            f"{chosen.title()} compresses itself: leave {path.suffix} out of {path.name}"
        )
    return chosen


def time_zones(sites: Iterable[Site]) -> dict[str, tzinfo]:
    return {site.name: zone for site in sites if (zone := zone_named(site.timezone))}


async def write_articles(
    articles: AsyncIterable[Article],
    path: Path | None,
    format: str | None = None,
    zones: Zones | None = None,
) -> int:
    """Write to the file, whole or not at all, or else to stdout. Returns how many."""
    chosen = FORMATS[format_of(path, format)]
    if chosen.write is None:
        choices = ", ".join(f".{name}" for name, known in FORMATS.items() if known.write)
        raise UsageError(f"WARC holds pages, not articles: choose one of {choices}")
    with destination(path, binary=chosen.binary) as file:
        return await chosen.write(articles, file, zones or {})


async def write_pages(pages: AsyncIterable[Page], path: Path | None) -> int:
    """Like `write_articles`, for pages as WARC."""
    from newscrawl.delivery.warc.writer import write_warc

    # WARC readers expect each record to be a gzip member of its own.
    gzipped = path is not None and path.suffix.lower() == ".gz"
    with destination(path, binary=True, compress=not gzipped) as file:
        return await write_warc(pages, file, gzipped=gzipped)


def record_of(article: Article) -> dict[str, Any]:
    record: dict[str, Any] = storable({key: getattr(article, key) for key in KEYS})
    return record


def json_line(record: dict[str, Any]) -> bytes:
    line = msgspec.json.encode(record)
    if b"\xc2" in line or b"\xe2\x80\xa8" in line or b"\xe2\x80\xa9" in line:
        line = _UNESCAPED.sub(lambda found: rb"\u%04x" % ord(found[0].decode()), line)
    return line + b"\n"


async def _write_jsonl(articles: AsyncIterable[Article], file: IO[bytes], zones: Zones) -> int:
    count = 0
    async for article in articles:
        file.write(json_line(record_of(article)))
        count += 1
    return count


async def _write_csv(articles: AsyncIterable[Article], file: IO[bytes], zones: Zones) -> int:
    """The rows wait in a temporary file until every column is known."""
    columns = dict.fromkeys(KEYS)
    count = 0
    with tempfile.TemporaryFile() as spool:
        async for article in articles:
            row = _csv_cells(article)
            columns |= dict.fromkeys(row)
            spool.write(msgspec.json.encode(row) + b"\n")
            count += 1
        spool.seek(0)
        file.write(codecs.BOM_UTF8)  # without it Excel assumes the machine's legacy encoding
        writer = csv.DictWriter(codecs.getwriter("utf-8")(file), columns, quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows(map(msgspec.json.decode, spool))
    return count


def _csv_cells(article: Article) -> dict[str, str]:
    record = record_of(article)
    extra = record["extra"] or {}
    record |= {key: "; ".join(record[key] or ()) for key in _LISTS_OF_NAMES}
    record |= {key: _as_text(record[key] or None) for key in ("extra", "links", "images", "labels")}
    record |= {f"labels.{key}": value for key, value in (article.labels or {}).items()}
    record |= {f"extra.{_CONTROLS.sub('', name)}": _as_text(value) for name, value in extra.items()}
    cells = {}
    for column, value in record.items():
        text = "" if value is None else _CONTROLS.sub(" ", str(value))
        for number, piece in enumerate(_cell_sized(text), 1):
            name = column if number == 1 else f"{column} ({number})"
            cells[name] = f"'{piece}" if _FORMULA.match(piece) else piece
    return cells


def _as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()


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


async def _write_parquet(articles: AsyncIterable[Article], file: IO[bytes], zones: Zones) -> int:
    """The columns have the same types whatever the rows hold."""
    try:
        import pyarrow.parquet as pq
    except ImportError:
        raise UsageError("Parquet needs pyarrow: pip install pyarrow") from None

    from newscrawl.delivery.arrow import arrow_schema, arrow_table

    schema = arrow_schema(LOG_COLUMNS, "ms")
    count = characters = 0
    group: list[dict[str, Any]] = []
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        async for article in articles:
            row = typed_row(article, zones.get(article.site or ""))
            group.append(row | {"deleted": article.deleted})
            count += 1
            characters += len(article.body or "") + len(article.markdown or "")
            if len(group) >= PARQUET_GROUP_ROWS or characters >= PARQUET_GROUP_CHARACTERS:
                writer.write_table(arrow_table(group, schema))
                group, characters = [], 0
        if group:
            writer.write_table(arrow_table(group, schema))
    return count


FORMATS = {
    "jsonl": Format(_write_jsonl, (".jsonl", ".json", ".ndjson", "")),
    "csv": Format(_write_csv, (".csv",)),
    "parquet": Format(_write_parquet, (".parquet", ".pq"), binary=True, compressed=True),
    "warc": Format(None, (".warc",), binary=True),
}
