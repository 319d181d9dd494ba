"""Articles as Parquet, with the same types whatever the rows hold."""

from collections.abc import AsyncIterable, Mapping
from datetime import UTC, datetime, tzinfo
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from newscrawl.delivery.export import KEYS, record_of
from newscrawl.records import Article

GROUP_ROWS = 10_000
GROUP_CHARACTERS = 8 << 20

_TIME = pa.timestamp("ms", tz="UTC")
_TYPES = {
    "seq": pa.int64(),
    "authors": pa.list_(pa.string()),
    "fetched": _TIME,
    "is_article": pa.bool_(),
    "paywalled": pa.bool_(),
    "extra": pa.map_(pa.string(), pa.string()),
    # `published` stays text, because a timestamp can hold neither its offset nor a bare date.
    "published_utc": _TIME,
}
SCHEMA = pa.schema((key, _TYPES.get(key, pa.string())) for key in (*KEYS, "published_utc"))


async def write_parquet(
    articles: AsyncIterable[Article], file: IO[bytes], zones: Mapping[str, tzinfo]
) -> int:
    """`zones` has the time zones of the sites that name one."""
    count = characters = 0
    group: list[dict[str, Any]] = []
    with pq.ParquetWriter(file, SCHEMA, compression="zstd") as writer:
        async for article in articles:
            group.append(_row(article, zones.get(article.site or "")))
            count += 1
            characters += len(article.body)
            if len(group) >= GROUP_ROWS or characters >= GROUP_CHARACTERS:
                writer.write_table(pa.Table.from_pylist(group, SCHEMA))
                group, characters = [], 0
        if group:
            writer.write_table(pa.Table.from_pylist(group, SCHEMA))
    return count


def _row(article: Article, zone: tzinfo | None) -> dict[str, Any]:
    record = record_of(article)
    return record | {
        "fetched": _milliseconds(article.fetched, UTC),
        "published_utc": _milliseconds(article.published, zone),
        "extra": [(k, None if v is None else str(v)) for k, v in record["extra"].items()],
    }


def _milliseconds(time: str | None, zone: tzinfo | None) -> int | None:
    """A time without an offset is in `zone`, and without that it is no known instant."""
    try:
        moment = datetime.fromisoformat(time or "")
    except ValueError:
        return None
    zone = moment.tzinfo or zone
    return round(moment.replace(tzinfo=zone).timestamp() * 1000) if zone else None
