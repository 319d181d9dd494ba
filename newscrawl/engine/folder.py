"""The data folder and its locks. The kernel frees them when their holder dies."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from newscrawl.errors import BusyError, NewscrawlError

log = logging.getLogger(__name__)


def create(folder: Path) -> None:
    if folder.is_dir():
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise NewscrawlError(f"cannot create the data folder {folder}: {error.strerror}") from None
    log.info("Created the data folder %s", folder)


@contextmanager
def hold(folder: Path) -> Iterator[None]:
    """Be the folder's one harvest, or one command that must not run beside a harvest."""
    create(folder)
    with _locked(folder / "harvest.lock", 0, f"another harvest holds the data folder {folder}"):
        yield


@contextmanager
def hold_pool(folder: Path, timeout: float) -> Iterator[None]:
    """Be the one process with LevelDB open. `why` holds this briefly, and a harvest waits."""
    with _locked(folder / "pool.lock", timeout, f"the pool in {folder} is in use"):
        yield


@contextmanager
def _locked(path: Path, timeout: float, refusal: str) -> Iterator[None]:
    # A soft lock is a file whose presence counts, and would outlive a killed holder.
    lock = filelock.FileLock(path, timeout=timeout, fallback_to_soft=False)
    try:
        held = lock.acquire()
    except filelock.Timeout:
        raise BusyError(refusal) from None
    with held:
        yield
