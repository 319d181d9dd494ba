"""Articles as Parquet, with the same types whatever the rows hold."""

from collections.abc import AsyncIterable
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from newscrawl.output.export_text import KEYS, record_of
from newscrawl.records import Article
from newscrawl.store.values import period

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


async def write_parquet(articles: AsyncIterable[Article], file: IO[bytes]) -> int:
    count = characters = 0
    group: list[dict[str, Any]] = []
    with pq.ParquetWriter(file, SCHEMA, compression="zstd") as writer:
        async for article in articles:
            group.append(_row(article))
            count += 1
            characters += len(article.body)
            if len(group) >= GROUP_ROWS or characters >= GROUP_CHARACTERS:
                writer.write_table(pa.Table.from_pylist(group, SCHEMA))
                group, characters = [], 0
        if group:
            writer.write_table(pa.Table.from_pylist(group, SCHEMA))
    return count


def _row(article: Article) -> dict[str, Any]:
    record = record_of(article)
    return record | {
        "fetched": _milliseconds(article.fetched),
        "published_utc": _milliseconds(article.published),
        "extra": [(k, None if v is None else str(v)) for k, v in record["extra"].items()],
    }


def _milliseconds(time: str | None) -> int | None:
    known = period(time)
    return round(known[0] * 1000) if known else None
