"""Answers `why`: through the running harvest's socket, or else from the pool itself."""

import asyncio
import contextlib
import hashlib
import socket
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

import msgspec

from newscrawl.engine.folder import hold_pool
from newscrawl.errors import BusyError, NewscrawlError
from newscrawl.pool.admin import Explanation, explain
from newscrawl.pool.frontier import Frontier
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.store import open_store
from newscrawl.urls.clean import story_id

_PATIENCE = 60
_LONGEST_SOCKET_PATH = 100


def _socket_path(folder: Path) -> Path:
    path = folder.resolve() / "harvest.sock"
    if len(bytes(path)) <= _LONGEST_SOCKET_PATH:
        return path
    return Path(tempfile.gettempdir()) / f"newscrawl-{hashlib.sha256(bytes(path)).hexdigest()[:24]}"


@contextlib.asynccontextmanager
async def answering(folder: Path, answer: Callable[[str], Explanation]) -> AsyncIterator[None]:
    """Serve questions for as long as the block runs: a URL in, a JSON object out."""

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, ValueError):
            url = await asyncio.wait_for(reader.readline(), _PATIENCE)
            if server is not None and server.is_serving():
                writer.write(msgspec.json.encode(answer(url.decode().strip())))

    path, server = _socket_path(folder), None
    # Some file systems hold no sockets, and a harvest must not fail for that.
    with contextlib.suppress(OSError):
        path.unlink(missing_ok=True)
        server = await asyncio.start_unix_server(serve, path)
    try:
        yield
    finally:
        if server is not None:
            server.close()
            path.unlink(missing_ok=True)


def ask(settings: Settings, url: str, sites: Sequence[Site]) -> Explanation:
    folder, strictness = settings.folder, settings.scope.strictness
    if not (folder / "pool").is_dir():
        return explain(None, url, sites, strictness)
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            return _ask_harvest(folder, url)
        with (
            contextlib.suppress(BusyError),
            hold_pool(folder, 0.2),
            contextlib.closing(Frontier(folder / "pool", None)) as frontier,
        ):
            return explain(frontier, url, sites, strictness)
    raise NewscrawlError(f"the pool in {folder} is in use, and its holder does not answer")


def _ask_harvest(folder: Path, url: str) -> Explanation:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_PATIENCE)
        connection.connect(str(_socket_path(folder)))
        connection.sendall(f"{url}\n".encode())
        with connection.makefile("rb") as answer:
            return msgspec.json.decode(answer.read(), type=Explanation)


async def add_extraction_result(settings: Settings, answer: Explanation) -> None:
    """What became of a stored page: its extraction, its revisions and its withdrawal."""
    store = await open_store(settings)
    try:
        results = await store.results([story_id(answer.url)])
        revisions = await store.revisions(answer.url)
    finally:
        await store.close()
    for result in results.values():
        if result.error:
            answer.detail += f"; its extraction failed: {result.error}"
        elif result.article and not result.article.is_article:
            answer.detail += "; it proved not to be a news story, so it is not exported"
    for latest in revisions[-1:]:
        answer.revision, answer.withdrawn = latest.revision, latest.withdrawn
        if len(revisions) > 1:
            answer.detail += "; it was revised, and `newscrawl history` shows how"
        if latest.withdrawn:
            answer.detail += "; the site has withdrawn it, and its last text is still exported"
