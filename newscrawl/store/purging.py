"""Dropping old HTML. Articles stay, and so does each page's entry, so it is not fetched again."""

from collections.abc import Collection, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.store.backend import (
    Backend,
    Changes,
    Reader,
    Span,
    batches,
    following,
    get,
    having,
    scan,
)
from newscrawl.store.contents import orphans_among
from newscrawl.store.dictionaries import remove_dictionary
from newscrawl.store.ledger import Ledger
from newscrawl.store.opening import COPYING, read_meta
from newscrawl.store.protocol import Selection
from newscrawl.store.selecting import select_stories
from newscrawl.store.stories import by_story, replace_page
from newscrawl.store.table_store import TableStore
from newscrawl.store.tables import ContentRow, DictionaryRow, PageRow, StoryRow
from newscrawl.store.values import instant

PIECES_PER_READ = 5000


class Dropped(Struct):
    pages: int = 0
    stored_bytes: int = 0
    waiting: int = 0  # stories that keep their HTML, as they are not extracted yet or failed


async def drop_old_html(
    store: TableStore, before: float, sites: Sequence[str] = (), *, dry_run: bool = False
) -> Dropped:
    """Drop the HTML of the stories whose pages were all fetched before that time."""
    dropped = Dropped()
    async for stories in select_stories(store.backend, Selection(sites=tuple(sites)), "number"):
        old = [story for story in stories if story.fetched < before]
        dropped.waiting += sum(map(_needs_html, old))
        ids = [story.id for story in old if not _needs_html(story)]
        pages = await store.backend.read(partial(_old_pages, stories=ids, before=before))
        if pages and not dry_run:
            pages = await store.transact(partial(_drop, stories=ids, before=before))
        dropped.pages += len(pages)
        dropped.stored_bytes += sum(page.stored_bytes for page in pages)
    if not dry_run:
        async for rows in scan(
            store.backend, DictionaryRow, {"site": list(sites)} if sites else {}
        ):
            await drop_unused(store.backend, [row.id for row in rows if row.created < before])
        await drop_orphans(store.backend)
        await store.backend.compact()
    return dropped


async def drop_unused(backend: Backend, dictionaries: Collection[str]) -> int:
    """Delete those of the dictionaries that no page needs. Returns how many are left."""

    async def work(reader: Reader, changes: Changes) -> int:
        left = 0
        for row in (await get(reader, DictionaryRow, dictionaries)).values():
            if await reader.find(PageRow, {"dictionary": row.id}, limit=1):
                left += 1
            else:
                remove_dictionary(changes, row)
        return left

    return await backend.write(work) if dictionaries else 0


async def drop_orphans(backend: Backend) -> None:
    """Delete the HTML that a writer sent to MongoDB just before it was killed."""

    async def delete(reader: Reader, changes: Changes, pieces: list[str]) -> None:
        if COPYING not in await read_meta(reader):  # a copy brings all HTML before any page
            changes.delete(ContentRow, await orphans_among(reader, pieces))

    # Deleting comes last, so that the writers at work have committed what was seen of theirs.
    suspects: list[str] = []
    rest = Span("")
    while ids := await backend.read(partial(_piece_ids, span=rest)):
        suspects += await backend.read(partial(orphans_among, pieces=ids))
        rest = Span(following(ids[-1]))
    for batch in batches(suspects):
        await backend.write(partial(delete, pieces=batch))


async def _piece_ids(reader: Reader, span: Span) -> list[str]:
    return await reader.ids(ContentRow, {"id": span}, PIECES_PER_READ)


def _needs_html(story: StoryRow) -> bool:
    return story.has_html and (story.pending is not None or story.error is not None)


async def _old_pages(reader: Reader, stories: list[str], before: float) -> list[PageRow]:
    return [
        page
        for pages in by_story(await having(reader, PageRow, "story", stories)).values()
        if all(instant(page.fetched) < before for page in pages)
        for page in pages
        if page.codec
    ]


async def _drop(ledger: Ledger, stories: list[str], before: float) -> list[PageRow]:
    await ledger.load(stories)
    extracted = [key for key, story in ledger.stories.items() if not _needs_html(story)]
    pages = await _old_pages(ledger.reader, extracted, before)
    for page in pages:
        entry = replace(page, codec=None, dictionary=None, content=None, stored_bytes=0)
        replace_page(ledger.changes, page, entry)
        ledger.stories[page.story].has_html = False
    return pages
