"""Erasing sites and stories altogether.

The bans are written first, and each later step finds its work from them. So nothing comes
back meanwhile, and an erasure that was interrupted is finished by running it again.
"""

from collections.abc import AsyncIterator, Collection, Sequence
from functools import partial

from msgspec import Struct

from newscrawl.store.backend import Reader, batches, fetch, get, having, prefixed, scan
from newscrawl.store.forgetting import forget
from newscrawl.store.ledger import Ledger
from newscrawl.store.purging import drop_unused
from newscrawl.store.stories import replace_page, revise_stories
from newscrawl.store.table_store import TableStore
from newscrawl.store.tables import BanRow, ContentRow, DictionaryRow, PageRow, StoryRow, TotalsRow
from newscrawl.store.versions import address_id, earlier_versions
from newscrawl.urls.clean import identity, story_id

PAGES_PER_COMMIT = 100
PAGES_PER_REPACK = 32


class Erasure(Struct):
    """What is to go."""

    sites: list[str]
    urls: list[str]  # the given addresses, and all others of the same stories
    unknown: list[str]  # given addresses that the store has no page for
    page_ids: list[str]  # of those stories
    pages: int
    articles: int


async def plan_erasure(store: TableStore, sites: Sequence[str], urls: Sequence[str]) -> Erasure:
    """Look up cleaned addresses: as a story's, as a page's, or as one that redirected."""
    stories, pages = await store.backend.read(partial(_stories_at, urls=urls))
    addresses = {url for page in pages for url in (page.url, page.final_url, page.story_url)}
    found = set(map(identity, addresses))
    totals = (await fetch(store.backend, TotalsRow, sites)).values()
    return Erasure(
        sites=list(sites),
        urls=sorted(addresses.union(urls)),
        unknown=[url for url in urls if identity(url) not in found],
        page_ids=[page.id for page in pages],
        pages=sum(t.pages for t in totals) + sum(page.site not in sites for page in pages),
        articles=sum(t.articles for t in totals)
        + sum(story.seq is not None and story.site not in sites for story in stories),
    )


async def erase(store: TableStore, erasure: Erasure) -> None:
    for bans in batches(_bans(erasure.sites, erasure.urls)):
        await store.put_rows([BanRow(ban) for ban in bans])
    await forget(store, erasure.sites, erasure.urls)
    async for ids in _page_ids(store, erasure):
        await store.transact(partial(_delete_pages, ids=ids))
    await _retire_banned_dictionaries(store)
    await store.delete_rows(TotalsRow, erasure.sites)
    await store.backend.compact()


async def lift_bans(store: TableStore, sites: Sequence[str], urls: Sequence[str]) -> None:
    await store.delete_rows(BanRow, _bans(sites, urls))


def _bans(sites: Collection[str], urls: Collection[str]) -> list[str]:
    return [*(f"site:{site}" for site in sites), *(f"url:{story_id(url)}" for url in urls)]


async def _stories_at(reader: Reader, urls: Sequence[str]) -> tuple[list[StoryRow], list[PageRow]]:
    keys = {story_id(url): url for url in urls}
    pages = [
        *await having(reader, PageRow, "id", keys),
        *await having(reader, PageRow, "story", keys),
    ]
    # Only this rare case has no index.
    others = keys.keys() - {key for page in pages for key in (page.id, page.story)}
    spellings = [
        f"{scheme}://{www}{identity(keys[key])}"
        for key in others
        for scheme in ("http", "https")
        for www in ("", "www.")
    ]
    pages += await having(reader, PageRow, "url", spellings)
    latest = {address_id(page.story) for page in pages}
    earlier = [version for key in latest for version in await earlier_versions(reader, key)]
    stories = await get(reader, StoryRow, [*latest, *earlier])
    twins = await having(reader, StoryRow, "twin", [s.twin for s in stories.values() if s.twin])
    stories |= {story.id: story for story in twins}
    return list(stories.values()), await having(reader, PageRow, "story", stories)


async def _page_ids(store: TableStore, erasure: Erasure) -> AsyncIterator[list[str]]:
    for ids in batches(erasure.page_ids, PAGES_PER_COMMIT):
        yield ids
    if erasure.sites:
        where = {"site": erasure.sites}
        async for pages in scan(store.backend, PageRow, where, size=PAGES_PER_COMMIT):
            yield [page.id for page in pages]


async def _delete_pages(ledger: Ledger, ids: list[str]) -> None:
    pages = (await get(ledger.reader, PageRow, ids)).values()
    for page in pages:
        replace_page(ledger.changes, page, None)
    await revise_stories(ledger, {page.story for page in pages})
    # A writer that was killed may have left frames of these pages that nothing refers to.
    pieces = {
        piece: piece.rpartition(".")[0]
        for page in pages
        for piece in await ledger.reader.ids(ContentRow, {"id": prefixed(f"{page.id}.")}, 1000)
    }
    dictionaries = await get(ledger.reader, DictionaryRow, pieces.values())
    ledger.changes.delete(
        ContentRow, [p for p, frame in pieces.items() if frame not in dictionaries]
    )


async def _retire_banned_dictionaries(store: TableStore) -> None:
    """A dictionary is the text of a page: the pages that need it are compressed anew."""
    bans = await store.bans()
    banned = [
        row.id
        async for rows in scan(store.backend, DictionaryRow)
        for row in rows
        if row.site in bans.sites or row.page in bans.urls
    ]
    for dictionaries in batches(banned):
        while await drop_unused(store.backend, dictionaries):
            while users := await store.backend.read(partial(_users, dictionaries=dictionaries)):
                await store.keeper.repack(users, without=banned)


async def _users(reader: Reader, dictionaries: list[str]) -> list[PageRow]:
    return await reader.find(PageRow, {"dictionary": dictionaries}, limit=PAGES_PER_REPACK)
