"""Streams articles or pages to a file, in the format that its name asks for."""

from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import IO

from newscrawl.dates.moment import zone_named
from newscrawl.delivery.files import COMPRESSIONS, destination
from newscrawl.delivery.text import write_csv, write_jsonl
from newscrawl.errors import UsageError
from newscrawl.records import Article, Page
from newscrawl.sites.site import Site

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
