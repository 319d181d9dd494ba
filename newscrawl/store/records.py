"""What goes into the store and what comes out of it."""

from typing import Literal

from msgspec import Struct

from newscrawl.records import Article, Page

StoryState = Literal["exported", "unextracted", "not_news", "failed"]
# How a download differs from the stored story: `extraction.changes.Change`.
Difference = Literal["same", "revised", "less", "removed", "other"]
# What a download did to an article that was there before.
Effect = Literal["kept", "revised", "withdrawn"]

IMPORTED = "imported"  # a note: the store has pages that the pool has yet to hear of


class Selection(Struct, frozen=True, kw_only=True):
    """Which stories to read. Times go by publication, else by the fetch time."""

    sites: tuple[str, ...] = ()
    labels: tuple[tuple[str, str], ...] = ()  # of the sites, as they are when it is read
    since: float | None = None
    until: float | None = None
    languages: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    up_to: int | None = None  # with `after`: the last `seq`
    after: int | None = None
    unreserved: bool = False  # the store then makes sure of `rights`, and `delivery.rows` filters

    @property
    def takes_whole_sites(self) -> bool:
        return self == Selection(sites=self.sites, labels=self.labels)


class Story(Struct, frozen=True):
    """The stored parts of one story, in order, one page for each part."""

    id: str
    site: str
    generation: int  # changes whenever one of its pages is written
    pages: list[Page]
    more: bool = False  # further downloads wait, behind whatever `pages` holds
    # Where `pages` holds a further download: the story's own pages, or if purged its article.
    earlier: list[Page] | Article | None = None
    article: Article | None = None  # as it is stored: a live blog may hold more than its pages


class Extracted(Struct, frozen=True):
    """An extractor's result for one generation of a story."""

    story: str
    generation: int
    extractor_version: str  # the extractor's version and the site's templates
    article: Article | None
    error: str | None = None
    signature: bytes = b""  # `reprints.minhash(body)`, computed by the extractor
    canonical: str | None = None  # the page's own claim, which equal content may bear out
    shortlink: str | None = None  # the address by its id, which outlasts a change of the slug
    requested: tuple[str, ...] = ()  # other addresses that led to the page
    listed: str | None = None  # the date that its feed gave
    change: Difference = "revised"  # counts only for a story that had `earlier`


class Deletion(Struct, frozen=True):
    """Says that the article with this id has left the export."""

    id: str
    seq: int


class Held(Struct, frozen=True):
    """What became of a stored address."""

    state: StoryState
    story: str  # the id of the row that exports it, else its own
    revision: int = 1
    fetched: float = 0  # when that revision was downloaded
    withdrawn: bool = False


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


class Breakdown(Struct, frozen=True):
    """Why the store holds more stories than an export gives. The rest add up to `stories`."""

    stories: int
    exported: int = 0
    duplicates: int = 0  # news that is exported under another address
    not_news: int = 0
    failed: int = 0
    unextracted: int = 0


class Bans(Struct, frozen=True):
    """What was erased and must not come back."""

    sites: frozenset[str] = frozenset()
    urls: frozenset[str] = frozenset()  # story ids: `urls.clean.story_id(url)`
