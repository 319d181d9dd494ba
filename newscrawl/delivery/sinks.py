"""Where a pipeline's articles go. A sink only writes: the runner owns cursor and retries."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from newscrawl.delivery.export import record_of
from newscrawl.records import Article
from newscrawl.settings import Program
from newscrawl.workers.program import RecordFailed, Supervisor, Unavailable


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
