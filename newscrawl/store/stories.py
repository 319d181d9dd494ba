"""How stored pages make up stories."""

from collections.abc import Collection, Iterable, Mapping
from itertools import chain

from newscrawl.records import Hint
from newscrawl.store.backends.base import Writes, get, having
from newscrawl.store.contents import piece_ids
from newscrawl.store.schema import ContentRow, PageRow, StoryRow
from newscrawl.store.transaction import GENERATION, Transaction
from newscrawl.store.values import instant, storable
from newscrawl.store.versions import WAITING, is_waiting


def by_story(pages: Iterable[PageRow]) -> dict[str, list[PageRow]]:
    """Each story's pages by part, and within a part the preferred page first."""
    stories: dict[str, list[PageRow]] = {}
    for page in sorted(pages, key=_preference):
        stories.setdefault(page.story, []).append(page)
    return stories


def one_per_part(pages: Iterable[PageRow]) -> list[PageRow]:
    """The preferred pages among one story's, in order."""
    parts: dict[int, PageRow] = {}
    for page in sorted(pages, key=_preference):
        parts.setdefault(page.part, page)
    return list(parts.values())


def replace_page(writes: Writes, old: PageRow | None, new: PageRow | None) -> None:
    if old:
        writes.delete(PageRow, [old.id])
        if old.content:
            writes.delete(ContentRow, piece_ids(old.content, old.stored_bytes))
        _count(writes, old, -1)
    if new:
        writes.put(new)
        _count(writes, new, 1)


async def update_stories(transaction: Transaction, ids: Collection[str]) -> None:
    """Bring these stories in line with the pages that the transaction writes and deletes."""
    from newscrawl.store.duplicates.merge import Duplicates  # readers are spared its patterns

    ids = [key for key in ids if not is_waiting(key)]
    await transaction.load(ids)
    pages, deleted = await _pages_now(transaction, ids), transaction.writes.deletes[PageRow]
    for key in ids:
        if key in pages:
            _update(transaction, key, one_per_part(pages[key]))
    emptied = [
        transaction.stories[key] for key in ids if key not in pages and key in transaction.stories
    ]
    waiting = await having(transaction.reader, PageRow, "story", (s.id + WAITING for s in emptied))
    for page in (page for page in waiting if page.id not in deleted):
        replace_page(transaction.writes, page, None)
    duplicates = Duplicates(transaction)
    await duplicates.remove(emptied)
    await duplicates.show()


async def drop_versions(transaction: Transaction, hidden: Collection[StoryRow]) -> None:
    pages = await _pages_now(transaction, [story.id for story in hidden])
    for page in chain.from_iterable(pages.values()):
        replace_page(transaction.writes, page, None)
    for story in hidden:
        transaction.remove(story)


async def add_hints(transaction: Transaction, hints: Mapping[str, Hint]) -> None:
    named = await get(transaction.reader, PageRow, hints)
    by_story_id = {named[key].story if key in named else key: hint for key, hint in hints.items()}
    pages = await having(transaction.reader, PageRow, "story", by_story_id)
    lacking = [page for page in pages if page.codec and _lacks(page, by_story_id[page.story])]
    for page in lacking:
        hint = by_story_id[page.story]
        page.published_hint = page.published_hint or storable(hint.published)
        if hint.labels:
            page.title_hint, page.author_hint = storable((hint.labels.title, hint.labels.author))
        transaction.writes.put(page)
    await update_stories(transaction, dict.fromkeys(page.story for page in lacking))


def _lacks(page: PageRow, hint: Hint) -> bool:
    has_author = bool(hint.labels and hint.labels.author)
    return page.published_hint is None or (has_author and not page.author_hint)


async def _pages_now(transaction: Transaction, ids: Collection[str]) -> dict[str, list[PageRow]]:
    """These stories' pages as the transaction will leave them."""
    writes, stories = transaction.writes, set(ids)
    stored = await having(transaction.reader, PageRow, "story", stories)
    return by_story(
        page
        for page in ({page.id: page for page in stored} | writes.puts[PageRow]).values()
        if isinstance(page, PageRow) and page.story in stories
        if page.id not in writes.deletes[PageRow]
    )


def _update(transaction: Transaction, key: str, parts: list[PageRow]) -> None:
    first, generation = parts[0], transaction.next_number(GENERATION)
    fetched = instant(first.fetched)
    story = transaction.stories.setdefault(
        key,
        StoryRow(
            key, first.site, first.story_url, generation, fetched, fetched, fetched, generation
        ),
    )
    story.site, story.url, story.generation = first.site, first.story_url, generation
    story.fetched, story.first_fetched = fetched, min(fetched, story.first_fetched)
    if story.published_by is None:
        story.time = fetched
    # With a part purged, extraction would only cut the article short.
    story.has_html = all(page.codec for page in parts)
    story.pending = generation if story.has_html else None


def _preference(page: PageRow) -> tuple[int, bool, bool, str]:
    return page.part, page.codec is None, page.final_url != page.story_url, page.final_url


def _count(writes: Writes, page: PageRow, sign: int) -> None:
    if page.codec:
        writes.count(
            page.site,
            pages=sign,
            raw_bytes=sign * page.raw_bytes,
            stored_bytes=sign * page.stored_bytes,
        )
