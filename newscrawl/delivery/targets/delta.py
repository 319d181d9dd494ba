"""A Delta table, in a folder or on S3."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import (
    CommitProperties,
    DeltaTable,
    QueryBuilder,
    Transaction,
    WriterProperties,
    write_deltalake,
)
from deltalake.exceptions import TableNotFoundError

from newscrawl.delivery.arrow import arrow_schema, arrow_table
from newscrawl.delivery.columns import COLUMNS, Row
from newscrawl.delivery.targets import OWN_COLUMNS
from newscrawl.errors import NewscrawlError, UsageError

COMMITS_PER_COMPACTION = 100
FILE_BYTES = 16 << 20  # a revision rewrites the whole file that holds its story
ZSTD = WriterProperties(compression="ZSTD", compression_level=1)
SCHEMA = arrow_schema(COLUMNS, "us")


def _id_in(ids: Iterable[str]) -> str:
    return "id IN ('" + "', '".join(key.replace("'", "''") for key in ids) + "')"


class Table:
    batch = 10_000
    interval = 30  # each write makes a file and a commit
    timeout = None  # revisions may rewrite many files, so only each request is limited

    def __init__(self, url: str, timeout: float) -> None:
        place = url.removeprefix("delta:")
        if not place or ("://" in place and (not place.startswith("s3://") or {*"@?"} & {*place})):
            raise UsageError(
                "write this target as delta:FOLDER or delta:s3://BUCKET/PATH,"
                " and give keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        is_remote = "://" in place
        self._place = place.rstrip("/") if is_remote else str(Path(place).expanduser().resolve())
        self.address = f"delta:{self._place}"
        limits = {"timeout": f"{math.ceil(timeout)}s", "max_retries": "1"}
        self._options = limits if is_remote else None
        self._is_vacuumed = False

    def _latest(self) -> DeltaTable:
        return DeltaTable(self._place, storage_options=self._options)

    def prepare(self) -> str:
        try:
            table = self._latest()
        except TableNotFoundError:
            table = DeltaTable.create(self._place, SCHEMA, storage_options=self._options)
        if not {field.name for field in table.schema().fields} >= OWN_COLUMNS:
            raise NewscrawlError("the table there is not newscrawl's: choose another folder")
        if not self._is_vacuumed:  # erased text must not stay in replaced files for ever
            table.vacuum(dry_run=False)
            self._is_vacuumed = True
        return str(table.metadata().id) if table.file_uris() else ""

    def write(self, rows: Sequence[Row], deletions: Mapping[str, int]) -> Mapping[str, str]:
        """A MERGE would read every column of every file. This reads two, and mostly appends."""
        table = self._latest()
        query = f"SELECT id, seq FROM t WHERE {_id_in([*(row['id'] for row in rows), *deletions])}"
        found = pa.table(QueryBuilder().register("t", table).execute(query).read_all())
        held = dict(zip(found["id"].to_pylist(), found["seq"].to_pylist(), strict=True))
        if outdated := [key for key, seq in held.items() if deletions.get(key) != seq]:
            self._commit(table, [row for row in rows if row["id"] in held], _id_in(outdated))
        if new := [row for row in rows if row["id"] not in held]:
            self._commit(table, new)
        return {}

    def _commit(self, table: DeltaTable, rows: list[Row], replacing: str | None = None) -> None:
        # Of two writers with one application id, the later fails rather than doubles a row.
        mark = CommitProperties(app_transactions=[Transaction("newscrawl", table.version())])
        options: dict[str, Any] = {"mode": "overwrite" if replacing else "append"}
        options |= {"predicate": replacing, "commit_properties": mark, "writer_properties": ZSTD}
        write_deltalake(table, arrow_table(rows, SCHEMA), schema_mode="merge", **options)
        if table.version() % COMMITS_PER_COMPACTION == 0:
            table.optimize.compact(
                target_size=FILE_BYTES, max_concurrent_tasks=1, writer_properties=ZSTD
            )

    def close(self) -> None:
        pass
