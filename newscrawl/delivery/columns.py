"""The typed columns of Parquet and of the targets, which follow from the Article record."""

from datetime import UTC, datetime, tzinfo
from typing import Any

from msgspec import inspect

from newscrawl.records import Article
from newscrawl.store.values import storable_article

Row = dict[str, Any]


def not_null(kind: inspect.Type) -> inspect.Type:
    """For a union, its first type."""
    if isinstance(kind, inspect.UnionType):
        return next(one for one in kind.types if not isinstance(one, inspect.NoneType))
    return kind


def _columns() -> dict[str, inspect.Type]:
    article = inspect.type_info(Article)
    assert isinstance(article, inspect.DataclassType)
    columns = {f.name: not_null(f.type) for f in article.fields}
    # A page's own times stay text: a timestamp can hold neither an offset nor a bare date.
    times = "fetched", "withdrawn", "published_utc", "modified_utc"
    return columns | dict.fromkeys(times, inspect.DateTimeType())


LOG_COLUMNS = _columns()
# A target holds no deletions.
COLUMNS = {name: kind for name, kind in LOG_COLUMNS.items() if name != "deleted"}


def typed_row(article: Article, zone: tzinfo | None) -> Row:
    """Has the `COLUMNS`."""
    times = {
        "fetched": _instant(article.fetched, UTC),
        "withdrawn": _instant(article.withdrawn, UTC),
        "published_utc": _instant(article.published, zone),
        "modified_utc": _instant(article.modified, zone),
    }
    row, _ = storable_article(
        {name: getattr(article, name) for name in COLUMNS if name not in times}
    )
    return row | times


def _instant(time: str | None, zone: tzinfo | None) -> datetime | None:
    """A time without an offset is in `zone`, and without that it is no known instant."""
    try:
        parsed = datetime.fromisoformat(time or "")
    except ValueError:
        return None
    zone = parsed.tzinfo or zone
    return parsed.replace(tzinfo=zone) if zone else None
