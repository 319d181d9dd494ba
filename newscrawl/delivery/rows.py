"""The rows that exports, pipelines and the library give: articles, deletions and pages."""

from collections.abc import AsyncGenerator
from dataclasses import fields, replace
from typing import Any

from newscrawl.records import Article, Page
from newscrawl.rights import forbids_mining
from newscrawl.store.records import Deletion, Selection
from newscrawl.store.store import Store

_NULLS: dict[str, Any] = {field.name: None for field in fields(Article)}
_BLANK = Article(**_NULLS)


async def rows(
    store: Store, selection: Selection, *, revisions: bool = False
) -> AsyncGenerator[Article, None]:
    """With `selection.after` the change log, which has deletions; else the export as it is."""
    is_log = selection.after is not None
    if revisions and not (is_log or selection.unreserved):
        async for article in store.all_revisions(selection):
            yield article
        return
    async for change in (store.changes if is_log else store.articles)(selection):
        if isinstance(change, Deletion):
            yield row_of(change)
        elif not _is_wanted(change, selection):
            if is_log:  # its reader may have it from before it was reserved
                yield row_of(Deletion(change.id or "", change.seq or 0))
        elif revisions and change.revision != 1:
            for article in await store.with_revisions([change]):
                if _is_wanted(article, selection):
                    yield article
        else:
            yield change


async def pages(store: Store, selection: Selection) -> AsyncGenerator[Page, None]:
    """With `unreserved`, a story is left out whole if any of its pages, or its article, is not."""
    story: list[Page] = []
    async for page in store.pages(selection):
        if not selection.unreserved:
            yield page
            continue
        if story and story[0].story_url != page.story_url:
            for part in await _unreserved(store, story):
                yield part
            story = []
        story.append(page)
    for part in await _unreserved(store, story):
        yield part


def row_of(change: Article | Deletion) -> Article:
    """A deletion has an article's keys, so that both fit one table. All but three are None."""
    if isinstance(change, Article):
        return change
    return replace(_BLANK, id=change.id, seq=change.seq, deleted=True)


def _is_wanted(article: Article, selection: Selection) -> bool:
    """Rights that are unknown, as the page was purged before they were read, count as reserved."""
    if not selection.unreserved:
        return True
    return article.rights is not None and not forbids_mining(article.rights)


async def _unreserved(store: Store, story: list[Page]) -> list[Page]:
    from newscrawl.extraction.rights import rights_of  # other exports are spared the parser

    if not story or any(forbids_mining(rights_of(page)) for page in story):
        return []
    latest = (await store.revisions(story[0].story_url))[-1:]
    return [] if any(forbids_mining(article.rights or ()) for article in latest) else story
