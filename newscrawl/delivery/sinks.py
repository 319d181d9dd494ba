"""Where a pipeline's articles go. A sink only writes: the runner owns cursor and retries."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol, TypeVar

from newscrawl.delivery.columns import typed_row
from newscrawl.delivery.export import Zones, record_of
from newscrawl.delivery.targets import Refused, target_at
from newscrawl.errors import NewscrawlError
from newscrawl.records import Article
from newscrawl.settings import Program
from newscrawl.workers.program import RecordFailed, Supervisor, Unavailable

T = TypeVar("T")

LONGEST_REASON = 300


class TargetDown(NewscrawlError):
    """A target cannot be written to, whatever the articles hold."""


class Failure(NamedTuple):
    reason: str
    temporary: bool = False  # the target is down, and the article is not to blame


class Sink(Protocol):
    batch: int  # the most articles in one call

    async def upsert(self, articles: Sequence[Article]) -> list[Failure | None]:
        """Write or delete each article by `id`, and say what became of it. One may come again."""

    async def close(self) -> None:
        """Let go of the target. A later `upsert` connects afresh."""


class ProgramSink:
    """A user's program or Python plug-in, as configured under `[pipelines]`."""

    def __init__(self, name: str, program: Program) -> None:
        self.batch = program.batch
        self._name = name
        self._program = Supervisor("pipeline", name, program)

    async def upsert(self, articles: Sequence[Article]) -> list[Failure | None]:
        return await asyncio.gather(*map(self._send, articles))

    async def close(self) -> None:
        await self._program.close()

    async def _send(self, article: Article) -> Failure | None:
        item = {"id": article.id, "item_name": "article", "pipeline": self._name}
        try:
            await self._program.ask(item | {"value": record_of(article)}, dict)
        except RecordFailed as error:
            return Failure(str(error), temporary=isinstance(error, Unavailable))
        return None


class TargetSink:
    """One of the built-in targets. Its client runs in a thread, and so holds nothing up."""

    def __init__(self, url: str, timeout: float) -> None:
        self._target = target = target_at(url, timeout)
        self.address, self.batch, self.interval = target.address, target.batch, target.interval
        self.timeout = timeout
        self.zones: Zones = {}
        self._call_in_progress: Future[Any] | None = None

    async def prepare(self) -> str:
        return await self._call(self._target.prepare)

    async def upsert(self, articles: Sequence[Article]) -> list[Failure | None]:
        if not articles:
            return []
        latest = list({article.id: article for article in articles}.values())
        try:
            refused = await self._call(lambda: self._write(latest))
        except TargetDown as error:
            return [Failure(str(error), temporary=True)] * len(articles)
        failures = {key: Failure(_one_line(reason)) for key, reason in refused.items()}
        return [failures.get(article.id or "") for article in articles]

    async def close(self) -> None:
        with contextlib.suppress(TargetDown):
            await self._call(self._target.close)

    def _write(self, articles: Sequence[Article]) -> Mapping[str, str]:
        """A batch that is refused as a whole is halved, until the articles to blame are found."""
        rows = [typed_row(a, self.zones.get(a.site or "")) for a in articles if not a.deleted]
        try:
            return self._target.write(rows, {a.id or "": a.seq or 0 for a in articles if a.deleted})
        except Refused as error:
            if len(articles) == 1:
                return {articles[0].id or "": str(error)}
        half = len(articles) // 2
        return {**self._write(articles[:half]), **self._write(articles[half:])}

    async def _call(self, function: Callable[[], T]) -> T:
        silence = TargetDown(f"no answer within {self.timeout:g} s")
        if self._call_in_progress and not self._call_in_progress.done():
            raise silence  # a second write could overtake the first
        future = self._call_in_progress = Future[T]()
        future.set_running_or_notify_cancel()

        def work() -> None:
            try:
                future.set_result(function())
            except Exception as error:  # the clients have no common class of errors
                future.set_exception(TargetDown(_one_line(str(error) or repr(error))))

        # Python would wait at its exit for an executor's thread, even for one that hangs.
        threading.Thread(target=work, daemon=True).start()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(future), self._target.timeout)
        except TimeoutError:
            raise silence from None


def _one_line(text: str) -> str:
    return " ".join(text.split())[:LONGEST_REASON]
