"""The rows that exports, pipelines and the library give: articles, revisions and deletions."""

from collections.abc import AsyncGenerator
from dataclasses import fields, replace
from typing import Any

from newscrawl.records import Article
from newscrawl.store.records import Deletion, Selection
from newscrawl.store.store import Store

_NULLS: dict[str, Any] = {field.name: None for field in fields(Article)}
_BLANK = Article(**_NULLS)


async def rows(
    store: Store, selection: Selection, *, revisions: bool = False
) -> AsyncGenerator[Article, None]:
    """With `selection.after` the change log, which has deletions; else the export as it is."""
    if selection.after is None:
        async for article in (store.all_revisions if revisions else store.articles)(selection):
            yield article
        return
    async for change in store.changes(selection):
        if revisions and isinstance(change, Article) and change.revision != 1:
            for article in await store.with_revisions([change]):
                yield article
        else:
            yield row_of(change)


def row_of(change: Article | Deletion) -> Article:
    """A deletion has an article's keys, so that both fit one table. All but three are None."""
    if isinstance(change, Article):
        return change
    return replace(_BLANK, id=change.id, seq=change.seq, deleted=True)
