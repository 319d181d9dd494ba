"""Dropping old HTML, and erasing sites and stories altogether.

Where only HTML is dropped, the article stays, and so does each page's entry, so that the page is
not fetched again.

An erasure writes its bans first, and each later step finds its work from them. So nothing comes
back meanwhile, and an erasure that was interrupted is finished by running it again.
"""

import re
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from newscrawl.records import Harvest, SiteHarvest
from newscrawl.store.backends.base import (
    Backend,
    Reader,
    Span,
    Writes,
    batches,
    fetch,
    following,
    get,
    having,
    prefixed,
    read_meta,
    scan,
)
from newscrawl.store.contents import orphans_among
from newscrawl.store.coverage import erase_missing
from newscrawl.store.dictionaries import remove_dictionary
from newscrawl.store.history import packed, unpacked
from newscrawl.store.queries import select_stories
from newscrawl.store.records import Selection
from newscrawl.store.schema import (
    COPYING,
    BanRow,
    ContentRow,
    DeletionRow,
    DictionaryRow,
    HarvestRow,
    HistoryRow,
    PageRow,
    ProfileRow,
    RevisionRow,
    SiteRow,
    StoryRow,
    TotalsRow,
)
from newscrawl.store.store import Store
from newscrawl.store.stories import by_story, replace_page, update_stories
from newscrawl.store.transaction import Transaction
from newscrawl.store.values import instant
from newscrawl.store.versions import (
    EARLIER,
    WAITING,
    address_id,
    earlier_versions,
    is_revision,
    is_waiting,
)
from newscrawl.urls.clean import identity, story_id

PIECES_PER_READ = 5000

PAGES_PER_COMMIT = 100
PAGES_PER_REPACK = 32

_ADDRESS = re.compile(r"https?://\S*[^\s.,:;)]")


class Dropped(Struct):
    pages: int = 0
    stored_bytes: int = 0
    waiting: int = 0  # stories that keep their HTML, as they are not extracted yet or failed


class Erasure(Struct):
    """What is to go."""

    sites: list[str]
    urls: list[str]  # the given addresses, and all others of the same stories
    unknown: list[str]  # given addresses that the store has no page for
    page_ids: list[str]  # of those stories
    pages: int
    articles: int


async def drop_old_html(
    store: Store, before: float, sites: Sequence[str] = (), *, dry_run: bool = False
) -> Dropped:
    """Drop the HTML of the stories whose pages were all fetched before that time."""
    dropped, sites = Dropped(), (await store.registry()).keys(sites)
    async for stories in select_stories(store.backend, Selection(sites=tuple(sites)), "number"):
        old = [story for story in stories if story.fetched < before]
        dropped.waiting += sum(map(_needs_html, old))
        ids = [story.id for story in old if not _needs_html(story)]
        pages = await store.backend.read(partial(_old_pages, stories=ids, before=before))
        if pages and not dry_run:
            dependants = await store.backend.read(partial(_dependants, pages=pages))
            for batch in batches(dependants, PAGES_PER_REPACK):
                await store.page_store.repack(batch, without=())
            pages = await store.transact(partial(_drop, stories=ids, before=before))
        dropped.pages += len(pages)
        dropped.stored_bytes += sum(page.stored_bytes for page in pages)
    if not dry_run:
        async for rows in scan(
            store.backend, DictionaryRow, {"site": list(sites)} if sites else {}
        ):
            await _drop_unused(store.backend, [row.id for row in rows if row.created < before])
        await drop_orphans(store.backend)
        await store.backend.compact()
    return dropped


async def plan_erasure(store: Store, sites: Sequence[str], urls: Sequence[str]) -> Erasure:
    """Look up cleaned addresses: as a story's, as a page's, or as one that redirected."""
    stories, pages = await store.backend.read(partial(_stories_at, urls=urls))
    addresses = {url for page in pages for url in (page.url, page.final_url, page.story_url)}
    found = set(map(identity, addresses))
    registry = await store.registry()
    keys = registry.keys(sites)
    totals = (await fetch(store.backend, TotalsRow, keys)).values()
    return Erasure(
        sites=list(dict.fromkeys(map(registry.name, keys))),
        urls=sorted(addresses.union(urls)),
        unknown=[url for url in urls if identity(url) not in found],
        page_ids=[page.id for page in pages],
        pages=sum(t.pages for t in totals) + sum(page.site not in keys for page in pages),
        articles=sum(t.articles for t in totals)
        + sum(story.seq is not None and story.site not in keys for story in stories),
    )


async def erase(store: Store, erasure: Erasure) -> None:
    registry = await store.registry()
    keys = registry.keys(erasure.sites)
    for bans in batches(_bans(keys, erasure.urls)):
        await store.put_rows([BanRow(ban) for ban in bans])
    await _erase_from_history(store, keys, erasure.sites, erasure.urls)
    await erase_missing(store, keys, erasure.urls)
    async for ids in _page_ids(store, replace(erasure, sites=keys)):
        await store.transact(partial(_delete_pages, ids=ids))
    await store.word_index.prune()
    await _retire_banned_dictionaries(store)
    await store.delete_rows(TotalsRow, keys)
    await store.delete_rows(ProfileRow, erasure.sites)
    # The bans need the names, and readers of the change log the labels.
    known = (registry.by_key[key] for key in keys if key in registry.by_key)
    await store.put_sites([replace(site, start=(), lists={}) for site in known])
    await store.backend.compact()


async def lift_bans(store: Store, sites: Sequence[str], urls: Sequence[str]) -> None:
    await store.delete_rows(BanRow, _bans((await store.registry()).keys(sites), urls))


async def drop_orphans(backend: Backend) -> None:
    """Delete the HTML that a writer sent to MongoDB just before it was killed."""

    async def delete(reader: Reader, writes: Writes, pieces: list[str]) -> None:
        if COPYING not in await read_meta(reader):  # a copy brings all HTML before any page
            writes.delete(ContentRow, await orphans_among(reader, pieces))

    # Deleting comes last, so that the writers at work have committed what was seen of theirs.
    suspects: list[str] = []
    rest = Span("")
    while ids := await backend.read(partial(_piece_ids, span=rest)):
        suspects += await backend.read(partial(orphans_among, pieces=ids))
        rest = Span(following(ids[-1]))
    for batch in batches(suspects):
        await backend.write(partial(delete, pieces=batch))


async def _drop_unused(backend: Backend, dictionaries: Collection[str]) -> int:
    """Delete those of the dictionaries that no page needs. Returns how many are left."""

    async def work(reader: Reader, writes: Writes) -> int:
        left = 0
        for row in (await get(reader, DictionaryRow, dictionaries)).values():
            if await reader.find(PageRow, {"dictionary": row.id}, limit=1):
                left += 1
            else:
                remove_dictionary(writes, row)
        return left

    return await backend.write(work) if dictionaries else 0


async def _erase_from_history(
    store: Store, keys: list[str], sites: list[str], urls: Collection[str]
) -> None:
    if keys:
        async for records in scan(store.backend, HistoryRow, {"site": keys}):
            await store.delete_rows(HistoryRow, [row.id for row in records])
        await store.delete_rows(SiteRow, keys)
    erased = set(map(identity, urls))
    names = [re.compile(rf"(?<![\w-]){re.escape(site)}(?![\w-])") for site in {*sites, *keys}]

    def scrub(text: str) -> str:
        return _ADDRESS.sub(lambda url: "[erased]" if identity(url[0]) in erased else url[0], text)

    async for harvests in scan(store.backend, HarvestRow):
        for row in harvests:
            harvest = unpacked(row.record, Harvest)
            notes = [scrub(n) for n in harvest.notes if not any(name.search(n) for name in names)]
            if notes != harvest.notes:
                harvest.notes = notes
                await store.put_harvest(harvest)
    if erased:
        async for records in scan(store.backend, HistoryRow):
            await store.put_rows([row for row in records if _scrub_record(row, scrub)])


async def _piece_ids(reader: Reader, span: Span) -> list[str]:
    return await reader.ids(ContentRow, {"id": span}, PIECES_PER_READ)


def _needs_html(story: StoryRow) -> bool:
    return story.pending is not None or (story.has_html and story.error is not None)


async def _dependants(reader: Reader, pages: Collection[PageRow]) -> list[PageRow]:
    """The other pages that are compressed against these."""
    ids = {page.id for page in pages}
    found = await having(reader, PageRow, "dictionary", (key for key in ids if is_revision(key)))
    return [page for page in found if page.id not in ids]


async def _old_pages(reader: Reader, stories: list[str], before: float) -> list[PageRow]:
    # Pages wait beside an extracted story only while the rest of it is purged.
    stories = stories + [key + WAITING for key in stories]
    return [
        page
        for pages in by_story(await having(reader, PageRow, "story", stories)).values()
        if all(instant(page.fetched) < before for page in pages)
        for page in pages
        if page.codec
    ]


async def _drop(transaction: Transaction, stories: list[str], before: float) -> list[PageRow]:
    await transaction.load(stories)
    extracted = [key for key, story in transaction.stories.items() if not _needs_html(story)]
    pages = await _old_pages(transaction.reader, extracted, before)
    if await _dependants(transaction.reader, pages):  # a revision has been made meanwhile
        pages = [page for page in pages if not is_revision(page.id)]
    for page in pages:
        if is_waiting(page.id):
            replace_page(transaction.writes, page, None)
            continue
        entry = replace(page, codec=None, dictionary=None, content=None, stored_bytes=0)
        replace_page(transaction.writes, page, entry)
        transaction.stories[page.story].has_html = False
    return pages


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
    stories: dict[str, StoryRow] = {}
    found = await _with_versions(reader, {address_id(page.story) for page in pages} | keys.keys())
    while found:
        stories |= {story.id: story for story in found}
        duplicates = await having(reader, StoryRow, "group", (s.group for s in found if s.group))
        # A story that was merged into another has left its revisions under its own id.
        merged = await get(reader, DeletionRow, (story.id for story in found))
        articles = {story.exported_id for story in found}.union(merged)
        numbered = await having(reader, RevisionRow, "article", articles)
        ids = {story.id for story in duplicates} | {row.story for row in numbered}
        found = list((await get(reader, StoryRow, ids - stories.keys())).values())
    ids = {key + suffix for key in stories for suffix in ("", WAITING)}
    return list(stories.values()), await having(reader, PageRow, "story", ids)


async def _with_versions(reader: Reader, latest: Collection[str]) -> list[StoryRow]:
    earlier = [version for key in latest for version in await earlier_versions(reader, key)]
    return list((await get(reader, StoryRow, [*latest, *earlier])).values())


async def _page_ids(store: Store, erasure: Erasure) -> AsyncIterator[list[str]]:
    for ids in batches(erasure.page_ids, PAGES_PER_COMMIT):
        yield ids
    if erasure.sites:
        where = {"site": erasure.sites}
        async for pages in scan(store.backend, PageRow, where, size=PAGES_PER_COMMIT):
            yield [page.id for page in pages]


async def _delete_pages(transaction: Transaction, ids: list[str]) -> None:
    pages = list((await get(transaction.reader, PageRow, ids)).values())
    # Later revisions go with the pages that they need, so that what is left can be read.
    while dependants := await _dependants(transaction.reader, pages):
        pages += dependants
    for page in pages:
        replace_page(transaction.writes, page, None)
    stories = {page.story for page in pages}
    await update_stories(transaction, stories)
    revisions = await having(transaction.reader, RevisionRow, "story", stories)
    transaction.writes.delete(RevisionRow, (row.id for row in revisions))
    # A writer that was killed may have left frames of these pages that nothing refers to.
    pieces = {
        piece: piece.rpartition(".")[0]
        for page in pages
        for piece in await transaction.reader.ids(ContentRow, {"id": prefixed(f"{page.id}.")}, 1000)
    }
    dictionaries = await get(transaction.reader, DictionaryRow, pieces.values())
    transaction.writes.delete(
        ContentRow, [p for p, frame in pieces.items() if frame not in dictionaries]
    )
    for address in {address_id(page.id) for page in pages}:
        versions = await transaction.reader.ids(
            ContentRow, {"id": prefixed(address + EARLIER)}, PIECES_PER_READ
        )
        transaction.writes.delete(ContentRow, await orphans_among(transaction.reader, versions))


async def _retire_banned_dictionaries(store: Store) -> None:
    """A dictionary is the text of a page: the pages that need it are compressed anew."""
    bans, registry = await store.bans(), await store.registry()
    banned = [
        row.id
        async for rows in scan(store.backend, DictionaryRow)
        for row in rows
        if registry.name(row.site) in bans.sites or row.page in bans.urls
    ]
    for dictionaries in batches(banned):
        while await _drop_unused(store.backend, dictionaries):
            while users := await store.backend.read(partial(_users, dictionaries=dictionaries)):
                await store.page_store.repack(users, without=banned)


async def _users(reader: Reader, dictionaries: list[str]) -> list[PageRow]:
    return await reader.find(PageRow, {"dictionary": dictionaries}, limit=PAGES_PER_REPACK)


def _scrub_record(row: HistoryRow, scrub: Callable[[str], str]) -> bool:
    record = unpacked(row.record, SiteHarvest)
    before, downloads = msgspec.to_builtins(record), record.downloads
    record.evidence, record.advice = scrub(record.evidence), scrub(record.advice)
    downloads.examples = {key: scrub(text) for key, text in downloads.examples.items()}
    downloads.missing_examples = [
        story for story in downloads.missing_examples if scrub(story.url) == story.url
    ]
    if before == msgspec.to_builtins(record):
        return False
    row.record = packed(record)
    return True
