"""How stored pages make up stories."""

from collections.abc import Collection, Iterable, Mapping

from newscrawl.store.backend import Changes, get, having
from newscrawl.store.contents import piece_ids
from newscrawl.store.doubles import Doubles
from newscrawl.store.ledger import Ledger
from newscrawl.store.tables import ContentRow, PageRow, StoryRow
from newscrawl.store.values import instant, storable
from newscrawl.store.versions import note_of_dropping


def by_story(pages: Iterable[PageRow]) -> dict[str, list[PageRow]]:
    """Each story's pages by part, and within a part the preferred page first."""
    stories: dict[str, list[PageRow]] = {}
    for page in sorted(pages, key=_preference):
        stories.setdefault(page.story, []).append(page)
    return stories


def one_per_part(pages: Iterable[PageRow]) -> list[PageRow]:
    """The preferred pages among one story's, given in the order of `by_story`."""
    parts: dict[int, PageRow] = {}
    for page in pages:
        parts.setdefault(page.part, page)
    return list(parts.values())


def replace_page(changes: Changes, old: PageRow | None, new: PageRow | None) -> None:
    if old:
        changes.delete(PageRow, [old.id])
        if old.content:
            changes.delete(ContentRow, piece_ids(old.content, old.stored_bytes))
        _count(changes, old, -1)
    if new:
        changes.put(new)
        _count(changes, new, 1)


async def revise_stories(ledger: Ledger, ids: Collection[str]) -> None:
    """Bring these stories in line with the pages that the transaction writes and deletes."""
    await ledger.load(ids)
    written, deleted = ledger.changes.puts[PageRow], ledger.changes.deletes[PageRow]
    pages = by_story(
        page
        for page in {
            **{page.id: page for page in await having(ledger.reader, PageRow, "story", ids)},
            **written,
        }.values()
        if isinstance(page, PageRow) and page.id not in deleted
    )
    for key in ids:
        if key in pages:
            _revise(ledger, key, one_per_part(pages[key]))
    emptied = [ledger.stories[key] for key in ids if key not in pages and key in ledger.stories]
    doubles = Doubles(ledger)
    await doubles.remove(emptied)
    await doubles.show()


async def drop_versions(ledger: Ledger, hidden: Collection[StoryRow]) -> None:
    for page in await having(ledger.reader, PageRow, "story", (story.id for story in hidden)):
        replace_page(ledger.changes, page, None)
    for story in hidden:
        ledger.remove(story)
        ledger.changes.put(note_of_dropping(story.id))


async def add_hints(ledger: Ledger, hints: Mapping[str, str]) -> None:
    named = await get(ledger.reader, PageRow, hints)
    by_story_id = {named[key].story if key in named else key: hint for key, hint in hints.items()}
    pages = await having(ledger.reader, PageRow, "story", by_story_id)
    lacking = [page for page in pages if page.codec and page.published_hint is None]
    for page in lacking:
        page.published_hint = storable(by_story_id[page.story])
        ledger.changes.put(page)
    await revise_stories(ledger, dict.fromkeys(page.story for page in lacking))


def _revise(ledger: Ledger, key: str, parts: list[PageRow]) -> None:
    first, revision = parts[0], ledger.next_number("revision")
    fetched = instant(first.fetched)
    story = ledger.stories.setdefault(
        key,
        StoryRow(key, first.site, first.story_url, revision, fetched, fetched, fetched, revision),
    )
    story.site, story.url, story.revision = first.site, first.story_url, revision
    story.fetched, story.first_fetched = fetched, min(fetched, story.first_fetched)
    if story.published_by is None:
        story.time = fetched
    # With a part purged, extraction would only cut the article short.
    story.has_html = all(page.codec for page in parts)
    story.pending = revision if story.has_html else None


def _preference(page: PageRow) -> tuple[int, bool, bool, str]:
    return page.part, page.codec is None, page.final_url != page.story_url, page.final_url


def _count(changes: Changes, page: PageRow, sign: int) -> None:
    if page.codec:
        changes.count(
            page.site,
            pages=sign,
            raw_bytes=sign * page.raw_bytes,
            stored_bytes=sign * page.stored_bytes,
        )
