"""A target's columns and their types, which follow from the Article record."""

from datetime import UTC, datetime, tzinfo

from msgspec import inspect

from newscrawl.delivery.export import instant_of, record_of
from newscrawl.delivery.targets import Row
from newscrawl.records import Article

# A table without these is someone else's, and must not be changed.
OWN_COLUMNS = frozenset({"id", "seq", "extractor"})


def not_null(kind: inspect.Type) -> inspect.Type:
    """For a union, its first type."""
    if isinstance(kind, inspect.UnionType):
        return next(one for one in kind.types if not isinstance(one, inspect.NoneType))
    return kind


def _columns() -> dict[str, inspect.Type]:
    article = inspect.type_info(Article)
    assert isinstance(article, inspect.DataclassType)
    columns = {f.name: not_null(f.type) for f in article.fields if f.name != "deleted"}
    # A page's own times stay text: a timestamp can hold neither an offset nor a bare date.
    times = "fetched", "withdrawn", "published_utc", "modified_utc"
    return columns | dict.fromkeys(times, inspect.DateTimeType())


COLUMNS = _columns()


def typed_row(article: Article, zone: tzinfo | None) -> Row:
    row = record_of(article)
    del row["deleted"]
    times: dict[str, datetime | None] = {
        "fetched": instant_of(article.fetched, UTC),
        "withdrawn": instant_of(article.withdrawn, UTC),
        "published_utc": instant_of(article.published, zone),
        "modified_utc": instant_of(article.modified, zone),
    }
    return row | times
