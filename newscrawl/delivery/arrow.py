"""Rows as Arrow tables, for Parquet and Delta. Only they import it, as pyarrow is optional."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import pyarrow as pa
from msgspec import inspect

from newscrawl.delivery.columns import Row, not_null


def arrow_schema(columns: Mapping[str, inspect.Type], time_unit: str) -> Any:
    def arrow_type(kind: inspect.Type) -> Any:
        match kind:
            case inspect.IntType():
                return pa.int64()
            case inspect.BoolType():
                return pa.bool_()
            case inspect.DateTimeType():
                return pa.timestamp(time_unit, tz="UTC")
            case inspect.ListType(item_type=item):
                return pa.list_(arrow_type(item))
            case inspect.TypedDictType(cls=cls, fields=fields):
                types = {field.name: arrow_type(not_null(field.type)) for field in fields}
                return pa.struct((name, types[name]) for name in cls.__annotations__)  # in order
            case inspect.DictType():
                return pa.map_(pa.string(), pa.string())
        return pa.string()

    return pa.schema((name, arrow_type(kind)) for name, kind in columns.items())


def arrow_table(rows: Iterable[Row], schema: Any) -> Any:
    maps = [field.name for field in schema if pa.types.is_map(field.type)]
    return pa.Table.from_pylist([row | {m: _pairs(row[m]) for m in maps} for row in rows], schema)


def _pairs(values: Row | None) -> list[tuple[str, str | None]] | None:
    """A map holds only text, so any other value becomes JSON."""
    if values is None:
        return None
    return [
        (key, value if isinstance(value, str | None) else msgspec.json.encode(value).decode())
        for key, value in values.items()
    ]
