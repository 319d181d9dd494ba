"""What every store offers. Writes are durable upserts; an outage raises StoreUnavailableError."""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from newscrawl.records import Article, Harvest, Page, SiteHarvest

StoryState = Literal["exported", "unextracted", "not_news", "failed"]

IMPORTED = "imported"  # a note: the store has pages that the pool has yet to hear of


class Selection(Struct, frozen=True, kw_only=True):
    """Which stories to read. Times go by publication, else by the fetch time."""

    sites: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None
    languages: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    after: int | None = None


class Story(Struct, frozen=True):
    """The stored parts of one story, in order, one page for each part."""

    id: str
    site: str
    revision: int  # changes whenever one of its pages is written
    pages: list[Page]


class Extracted(Struct, frozen=True):
    """An extractor's result for one revision of a story."""

    story: str
    revision: int
    stamp: str  # the extractor's version and the site's templates
    article: Article | None
    error: str | None = None
    sketch: bytes = b""  # `store.reprints.sketch(body)`, made on the extractor's core
    canonical: str | None = None  # the page's own claim, which equal content may bear out
    shortlink: str | None = None  # the address by its id, which outlasts a change of the slug
    requested: tuple[str, ...] = ()  # other addresses that led to the page
    listed: str | None = None  # the date that its feed gave


class Held(Struct, frozen=True):
    """What became of a stored address."""

    state: StoryState
    story: str  # the id of the row that exports it, else its own


class PageEntry(Struct, frozen=True):
    """A page without its content. It outlives a purge, so that the pool can be rebuilt."""

    url: str
    final_url: str
    story_url: str
    site: str
    fetched: str
    part: int
    state: StoryState


class Totals(Struct, frozen=True):
    pages: int = 0
    articles: int = 0
    unextracted: int = 0
    failed: int = 0
    raw_bytes: int = 0
    stored_bytes: int = 0


class Bans(Struct, frozen=True):
    """What was erased and must not come back."""

    sites: frozenset[str] = frozenset()
    urls: frozenset[str] = frozenset()  # story ids: `scope.urls.story_id(url)`


class Store(Protocol):
    identity: str  # shared with the pool, and kept by a copy

    async def close(self) -> None: ...

    async def put_pages(self, pages: Sequence[Page]) -> int:
        """Compress and commit the pages, and mark their stories as unextracted.

        Returns how many were stored: a page that is banned or already there is dropped. Two
        different downloads of one address are both kept until extraction has compared them.
        """

    async def put_hints(self, hints: Mapping[str, str]) -> None:
        """Give a feed's date to the pages that lack one, by their own or their story's id."""

    def pages(self, selection: Selection) -> AsyncIterator[Page]: ...

    def page_entries(self, selection: Selection) -> AsyncIterator[PageEntry]: ...

    async def look_up(self, urls: Collection[str]) -> dict[str, Held]:
        """Those of the addresses that are a stored page's final one, or a story's."""

    async def unextracted(self, limit: int, without: Collection[str] = ()) -> list[str]:
        """Ids of stories with pages newer than their result, oldest first, less `without`."""

    def story_ids(
        self, selection: Selection, unless_stamped: Mapping[str, str] | None = None
    ) -> AsyncIterator[str]:
        """Ids of stories with HTML, less those whose current result has their site's stamp.

        The stamp under the key "" serves the sites that are not named.
        """

    async def stories(self, ids: Sequence[str]) -> list[Story]: ...

    async def put_extracted(self, results: Sequence[Extracted]) -> None:
        """Commit results, number new and changed articles, merge doubles and mark reprints.

        A result for an outdated revision is dropped. One without an article keeps the old one.
        """

    def articles(self, selection: Selection) -> AsyncIterator[Article]:
        """The stories that are news, by rising `seq`."""

    async def last_seq(self) -> int:
        """The greatest `seq` given out so far."""

    async def results(self, ids: Sequence[str]) -> dict[str, Extracted]:
        """The stored results of these stories, news or not."""

    async def totals(self) -> dict[str, Totals]:
        """Counters by site; no table is scanned."""

    async def bans(self) -> Bans: ...

    async def put_harvest(self, harvest: Harvest, sites: Sequence[SiteHarvest] = ()) -> None: ...

    async def harvests(self, limit: int) -> list[Harvest]:
        """The latest harvests, newest first."""

    async def site_history(
        self, limit: int, sites: Collection[str] | None = None
    ) -> dict[str, list[SiteHarvest]]:
        """Each site's latest `limit` records, newest first."""

    async def note(self, key: str) -> str | None:
        """A small named value, such as a pipeline's place."""

    async def put_note(self, key: str, value: str) -> None: ...
