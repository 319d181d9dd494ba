"""Choosing the back end, and checking the store's format and identity."""

import logging
import uuid

from newscrawl.errors import NewscrawlError, UsageError
from newscrawl.settings import Settings
from newscrawl.store import migrations
from newscrawl.store.backends.base import Backend, Reader, ReadOnlyError, Writes, read_meta
from newscrawl.store.backends.sqlite import FILE_NAME, SqliteBackend
from newscrawl.store.schema import COPYING, FORMAT, MetaRow
from newscrawl.store.store import Store

log = logging.getLogger(__name__)

MONGO_SCHEMES = ("mongodb://", "mongodb+srv://")


class NoStoreError(NewscrawlError):
    def __init__(self, place: object) -> None:
        super().__init__(
            f"there is no store at {place}: name one with --data or --store, "
            "or make one with `newscrawl harvest` or `newscrawl demo`"
        )


async def open_checked(settings: Settings, *, create: bool, upgrade: bool) -> Store:
    backend, meta = await open_backend(settings, create=create, upgrade=upgrade)
    if COPYING in meta:
        problem = f"{backend.name} is an unfinished copy: run `newscrawl copy` again"
        if create:
            await backend.close()
            raise NewscrawlError(problem)
        log.warning("%s", problem)
    return Store(backend, meta["identity"])


async def open_backend(
    settings: Settings, *, create: bool, upgrade: bool = True
) -> tuple[Backend, dict[str, str]]:
    """The back end of a store that this version can use, and its `meta` table."""
    backend = _backend(settings, create)
    try:
        meta = await backend.read(read_meta)
        if "identity" not in meta:
            if not create:
                raise NoStoreError(backend.name)
            await backend.prepare()
            meta = await backend.write(_initialise)
        number = migrations.known_format(meta["format"], f"the store {backend.name}")
        if number < FORMAT and upgrade:
            try:
                await migrations.upgrade(backend)
            except ReadOnlyError:  # an earlier format can be read as it is
                if create:
                    raise
            meta = await backend.read(read_meta)
    except BaseException:
        await backend.close()
        raise
    return backend, meta


async def _initialise(reader: Reader, writes: Writes) -> dict[str, str]:
    """Give a new store its identity, unless another process was quicker."""
    meta = {"format": str(FORMAT), "identity": uuid.uuid4().hex} | await read_meta(reader)
    for name, value in meta.items():
        writes.put(MetaRow(name, value))
    return meta


def _backend(settings: Settings, create: bool) -> Backend:
    if url := settings.store.url:
        if not url.startswith(MONGO_SCHEMES):
            # Not quoted: without its scheme, a password in it could not be told from the rest.
            raise UsageError("the store's URL is not of the form mongodb://host/database")
        from newscrawl.store.backends.mongo import MongoBackend

        return MongoBackend(url)
    path = settings.folder / FILE_NAME
    if create:
        try:
            settings.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"cannot make the folder {settings.folder}: {error.strerror}"
            ) from None
    elif not path.is_file():
        raise NoStoreError(settings.folder)
    return SqliteBackend(path, settings.store.min_free_mb)
