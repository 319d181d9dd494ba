"""Answers `why`, from the pool and the store."""

import contextlib
from collections.abc import AsyncIterator, Sequence

from msgspec import Struct

from newscrawl.engine.control import submit
from newscrawl.engine.folder import hold_pool
from newscrawl.pool.admin import Explanation, explain
from newscrawl.pool.frontier import Frontier
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.store import open_store
from newscrawl.urls.clean import story_id


class Why(Struct, tag=True):
    url: str


async def ask(settings: Settings, url: str, sites: Sequence[Site]) -> Explanation:
    folder, strictness = settings.folder, settings.scope.strictness
    if not (folder / "pool").is_dir():
        return explain(None, url, sites, strictness)

    async def alone() -> AsyncIterator[Explanation]:
        with (
            hold_pool(folder, 0.2),
            contextlib.closing(Frontier(folder / "pool", None)) as frontier,
        ):
            yield explain(frontier, url, sites, strictness)

    [answer] = [answer async for answer in submit(folder, Why(url), Explanation, alone)]
    return answer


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
