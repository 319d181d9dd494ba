"""Pages that wait beside a stored story.

Only extraction can tell an edit from another story, an error page or a teaser. So a further
download changes nothing until it has been compared with the story, one download at a time.
"""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.store.backends.base import Reader, Where, get, having, prefixed
from newscrawl.store.schema import PageRow, StoryRow
from newscrawl.store.stories import by_story, one_per_part
from newscrawl.store.transaction import GENERATION, Transaction
from newscrawl.store.values import instant
from newscrawl.store.versions import EARLIER, WAITING, address_id, as_waiting


class StoryPages(Struct):
    """A story with its own pages and with those that wait."""

    story: StoryRow
    own: list[PageRow]
    waiting: list[PageRow]  # oldest first

    @property
    def download(self) -> list[PageRow]:
        """The waiting pages to compare next. The story's own are extracted first."""
        if not self.story.has_html:  # the latest pages may make up for all that was purged
            return list({address_id(page.id): page for page in self.waiting}.values())
        if self.story.extracted != self.story.generation:
            return []
        pages: dict[str, PageRow] = {}
        for page in self.waiting:
            if pages.setdefault(address_id(page.id), page) is not page:
                break
        return list(pages.values())

    @property
    def parts(self) -> list[PageRow]:
        """The pages to extract: the story's own, with the download's in their places."""
        pages = {address_id(page.id): page for page in (*self.own, *self.download)}
        return one_per_part(pages.values())

    @property
    def has_more(self) -> bool:
        return self.story.has_html and len(self.waiting) > len(self.download)

    @property
    def can_be_extracted(self) -> bool:
        """With a part purged, extraction would only cut the article short."""
        return bool(self.own) and all(page.codec for page in self.parts)


async def with_pages(reader: Reader, stories: Collection[StoryRow]) -> dict[str, StoryPages]:
    ids = [story.id + suffix for story in stories for suffix in ("", WAITING)]
    pages = by_story(await having(reader, PageRow, "story", ids))
    return {
        s.id: StoryPages(s, pages.get(s.id, []), _in_order(pages.get(s.id + WAITING, [])))
        for s in stories
    }


async def placed(reader: Reader, new: Sequence[PageRow]) -> list[PageRow]:
    """Each page as it is to be stored: at its address, or waiting. Known pages are left out."""
    old = await get(reader, PageRow, (page.id for page in new))
    homes = {page.id: old.get(page.id, page).story for page in new}
    stories = await with_pages(reader, (await get(reader, StoryRow, homes.values())).values())
    revisited = {page.story for page in old.values()}
    revisited |= {key for key, stored in stories.items() if stored.waiting}
    pages = []
    for page in new:
        before, stored = old.get(page.id), stories.get(homes[page.id])
        if before and stored:
            if row := await _beside(reader, page, before, stored):
                pages.append(row)
        elif stored and stored.story.group and (page.story in revisited or _rivals(page, stored)):
            pages.append(as_waiting(page, page.story))
        else:
            pages.append(page)
    known = await get(reader, PageRow, (page.id for page in pages if page.id not in homes))
    return [page for page in pages if page.id not in known]


async def mark_waiting(transaction: Transaction, pages: Iterable[PageRow]) -> None:
    """Have the stories extracted beside which these pages have just been put."""
    arrived = by_story(pages)
    ids = list(map(address_id, arrived))
    await transaction.load(ids)
    stories = [transaction.stories[key] for key in ids if key in transaction.stories]
    for key, stored in (await with_pages(transaction.reader, stories)).items():
        stored.waiting = _in_order(stored.waiting + arrived[key + WAITING])
        renew(transaction, stored.story, pending=stored.can_be_extracted)


def renew(transaction: Transaction, story: StoryRow, *, pending: bool) -> None:
    """Outdate the results that are under way, but not the one that is stored."""
    generation = transaction.next_number(GENERATION)
    if story.extracted == story.generation:
        story.extracted = generation
    story.generation, story.pending = generation, generation if pending else None


async def _beside(
    reader: Reader, page: PageRow, old: PageRow, stored: StoryPages
) -> PageRow | None:
    # A page that is fetched again no longer comes by way of its feed.
    page = replace(page, published_hint=page.published_hint or old.published_hint)
    if not (page.title_hint or page.author_hint):
        page = replace(page, title_hint=old.title_hint, author_hint=old.author_hint)
    is_older = instant(page.fetched) < instant(old.fetched)
    if (page.fetched, page.checksum) == (old.fetched, old.checksum):
        return page if old.codec is None or _facts(page) != _facts(old) else None
    if is_older and (page.checksum == old.checksum or await _was_kept(reader, page)):
        return None
    is_unread = page.story != old.story and old not in one_per_part(stored.own)
    is_repeated = page.checksum == old.checksum and not (stored.story.group or stored.waiting)
    if not is_older and (is_unread or is_repeated or old.part < page.part):
        return page
    # A story keeps its address, except that a page may leave a canonical one that proved wrong.
    if old.part > 1 or page.story != page.id:
        page = replace(page, story_url=old.story_url, part=old.part)
    return as_waiting(page, old.story)


async def _was_kept(reader: Reader, page: PageRow) -> bool:
    versions = prefixed(page.id + EARLIER)
    where: Where = {"id": versions, "fetched": page.fetched, "checksum": page.checksum}
    return bool(await reader.ids(PageRow, where, 1))


def _rivals(page: PageRow, stored: StoryPages) -> bool:
    """Whether a page from a new address would be extracted in place of a stored one."""
    before = one_per_part(stored.own)
    after = one_per_part([*stored.own, replace(page, codec="any")])
    return any(part not in after for part in before)


def _facts(page: PageRow) -> tuple[object, ...]:
    return page.site, page.story_url, page.part, page.published_hint


def _in_order(pages: Iterable[PageRow]) -> list[PageRow]:
    return sorted(pages, key=lambda page: (instant(page.fetched), page.part, page.id))
