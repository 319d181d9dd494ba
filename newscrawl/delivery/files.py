"""Where an export goes: stdout, or a file that appears whole or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

from isal import igzip

from newscrawl.compression import zstd
from newscrawl.errors import NewscrawlError, UsageError

DEVICE_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
COMPRESSIONS: dict[str, Callable[[IO[bytes]], AbstractContextManager[Any]]] = {
    ".gz": lambda file: igzip.IGzipFile("", "wb", fileobj=file),  # type: ignore[no-untyped-call]
    ".zst": lambda file: zstd.ZstdFile(file, "wb"),
}


@contextmanager
def destination(path: Path | None, *, binary: bool, compress: bool = True) -> Iterator[IO[bytes]]:
    if path is None:
        if binary and sys.stdout.isatty():
            raise UsageError("this format is not for a terminal: give a file with -o")
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    wrap = COMPRESSIONS.get(path.suffix.lower(), nullcontext) if compress else nullcontext
    try:
        with whole_file(path) as file, wrap(file) as wrapped:
            yield wrapped
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NewscrawlError(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete and on the disk."""
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    if path.parent in DEVICE_FOLDERS or (path.exists() and not path.is_file()):  # or a pipe
        with path.open("ab") as stream:
            yield stream
        return
    target = path.resolve()
    if not target.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {target.parent}")
    partial = target.with_name(f".newscrawl-{secrets.token_hex(6)}.part")
    try:
        with _nameless_file(target.parent) or partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if not partial.exists():
                _give_name(file, partial)
        with suppress(FileNotFoundError):
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _nameless_file(folder: Path) -> IO[bytes] | None:
    """Where the system offers it, not even kill -9 leaves a partial file behind."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def _give_name(file: IO[bytes], path: Path) -> None:
    descriptors = os.open("/proc/self/fd", os.O_RDONLY)
    try:
        os.link(str(file.fileno()), path, src_dir_fd=descriptors, follow_symlinks=True)
    finally:
        os.close(descriptors)
