"""LevelDB behind one pending batch that look-ups can see."""

import sys
from collections.abc import Iterator
from pathlib import Path
from types import UnionType
from typing import Generic, TypeVar

import msgspec

from newscrawl.errors import NewscrawlError

if sys.version_info >= (3, 13):
    import plyvel_next as plyvel
else:
    import plyvel

T = TypeVar("T")

REBUILD_HINT = "`newscrawl rebuild` makes a new pool from the store"
_encode = msgspec.msgpack.Encoder().encode


class Database:
    """Writes gather until `commit`, which lands them together or not at all."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._pending: dict[bytes, bytes | None] = {}
        try:
            self._db = plyvel.DB(
                str(path),
                create_if_missing=True,
                paranoid_checks=False,  # a log that a power cut tore is no damage
                bloom_filter_bits=10,
                write_buffer_size=24 << 20,
                lru_cache_size=16 << 20,
                block_size=16 << 10,
                block_restart_interval=64,
                # LevelDB maps its open tables into memory, so these two bound the process's size.
                max_open_files=80,
                max_file_size=2 << 20,
            )
        except plyvel.Error as error:
            raise self.failure(error) from None

    def get(self, key: bytes) -> bytes | None:
        if key in self._pending:
            return self._pending[key]
        try:
            value: bytes | None = self._db.get(key, verify_checksums=True)
        except plyvel.Error as error:
            raise self.failure(error) from None
        return value

    def put(self, key: bytes, value: bytes) -> None:
        self._pending[key] = value

    def delete(self, key: bytes) -> None:
        self._pending[key] = None

    def scan(self, prefix: bytes, cursor: bytes, reverse: bool) -> Iterator[tuple[bytes, bytes]]:
        """What was committed when the scan began, less what the batch has deleted."""
        start, stop = prefix, (int.from_bytes(prefix) + 1).to_bytes(len(prefix))
        if cursor:
            start, stop = (start, cursor) if reverse else (cursor, stop)
        try:
            rows = self._db.iterator(start=start, stop=stop, reverse=reverse, verify_checksums=True)
            with rows:
                for key, value in rows:
                    if (current := self._pending.get(key, value)) is not None:
                        yield key, current
        except plyvel.Error as error:
            raise self.failure(error) from None

    @property
    def pending(self) -> int:
        return len(self._pending)

    def commit(self, sync: bool = False) -> None:
        try:
            with self._db.write_batch(transaction=True, sync=sync) as batch:
                # In order, each key is inserted beside the last, which the CPU still has cached.
                for key in sorted(self._pending):
                    if (value := self._pending[key]) is None:
                        batch.delete(key)
                    else:
                        batch.put(key, value)
        except plyvel.Error as error:
            raise self.failure(error) from None
        self._pending.clear()

    def close(self) -> None:
        # Compacting an empty range only writes out the log, which the next open would replay.
        if not self._db.closed:
            self._db.compact_range(start=b"\xff", stop=b"\xff\xff")
        self._db.close()

    def failure(self, error: Exception) -> NewscrawlError:
        cause = error.args[0] if error.args else error
        text = cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)
        if isinstance(error, plyvel.IOError) and "No such file" not in text:
            return NewscrawlError(f"cannot use the pool in {self.path}: {text}")
        return NewscrawlError(f"the pool in {self.path} is damaged ({text}); {REBUILD_HINT}")


class Table(Generic[T]):
    """Records of one type. Their keys start with `prefix`, which callers leave out."""

    def __init__(self, disk: Database, prefix: bytes, kind: type[T] | UnionType) -> None:
        self._database = disk
        self._prefix = prefix
        self._decoder: msgspec.msgpack.Decoder[T] = msgspec.msgpack.Decoder(kind)

    def get(self, key: bytes) -> T | None:
        value = self._database.get(self._prefix + key)
        return None if value is None else self._decode(value)

    def put(self, key: bytes, record: T) -> None:
        self._database.put(self._prefix + key, _encode(record))

    def delete(self, key: bytes) -> None:
        self._database.delete(self._prefix + key)

    def scan(
        self, prefix: bytes = b"", cursor: bytes = b"", *, reverse: bool = False
    ) -> Iterator[tuple[bytes, T]]:
        """From `cursor` on, or in reverse from just before it."""
        cursor = cursor and self._prefix + cursor
        for key, value in self._database.scan(self._prefix + prefix, cursor, reverse):
            yield key[len(self._prefix) :], self._decode(value)

    def _decode(self, value: bytes) -> T:
        try:
            return self._decoder.decode(value)
        except msgspec.DecodeError as error:
            raise self._database.failure(error) from None
