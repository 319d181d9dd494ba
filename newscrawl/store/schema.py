"""The rows and indexes that both back ends hold. Every table's key is its `id`.

A few fields are stored under an older name, given by `field(name=...)`: to rename one on MongoDB
would mean rewriting every story.
"""

from typing import Any, ClassVar

from msgspec import Struct, field

FORMAT = 3  # `migrations` leads here from the earlier ones
COPYING = "copying"  # in `meta` from the first write of a copy until it is verified
# Begins a story's `group`. Version 0.1.0 wrote a digest there, and exported the story's own id.
GROUP_PREFIX = "="


class Row(Struct, gc=False):
    table: ClassVar[str]
    # An index leaves out the rows whose first indexed field is None.
    indexes: ClassVar[tuple[tuple[str, ...], ...]] = ()
    bulky: ClassVar[bool] = False
    since_format: ClassVar[int] = 1  # in a store of an earlier format, the table reads as empty

    id: str

    @classmethod
    def stored_name(cls, name: str) -> str:
        """The column or key that holds a field."""
        return cls.__struct_encode_fields__[cls.__struct_fields__.index(name)]


class MetaRow(Row):
    """The store's format, identity and running numbers."""

    table = "meta"

    value: str


class NoteRow(Row):
    """A small named value, such as a pipeline's cursor."""

    table = "notes"

    value: str


class ContentRow(Row):
    """A piece of a compressed page or dictionary. It never changes, and has one owner."""

    table = "contents"
    bulky = True

    data: bytes


class DictionaryRow(Row):
    """An earlier page of a site, against which later ones are compressed. It never changes."""

    table = "dictionaries"
    indexes = (("site", "created"),)

    site: str
    created: float  # when its page was fetched
    page: str
    raw_bytes: int
    stored_bytes: int


class PageRow(Row):
    """A download, keyed by its final URL. Its headers and HTML are in `contents`."""

    table = "pages"
    indexes = (("story",), ("dictionary",))

    story: str
    url: str
    final_url: str
    story_url: str
    part: int
    site: str
    status: int
    fetched: str
    published_hint: str | None
    checksum: int  # of the content
    codec: str | None = None  # None once the HTML is purged
    dictionary: str | None = None  # or the page of the revision before, as the codec says
    content: str | None = None
    raw_bytes: int = 0
    stored_bytes: int = 0
    # From its feed. Format 1 lacks these columns.
    title_hint: str | None = None
    author_hint: str | None = None


class ArticleRow(Row):
    """What the extractor made of a story, less the fields that the store assigns."""

    table = "articles"
    bulky = True

    fields: dict[str, Any]


class StoryRow(Row):
    """The pages that share a story URL, and how far they are on their way to the export."""

    table = "stories"
    indexes = (
        ("pending",),
        ("number", "time"),
        ("seq", "time"),
        ("site", "number", "time"),
        ("site", "seq", "time"),
        ("time", "site", "number", "seq"),
        ("group",),
        ("original",),
        ("site", "has_html", "extractor_version"),
    )

    site: str
    url: str
    number: int  # in order of arrival
    first_fetched: float
    fetched: float
    time: float  # of publication, else `fetched`
    generation: int = field(name="revision")  # changes whenever one of its pages is written
    has_html: bool = True
    pending: int | None = None  # the generation, until it is extracted

    extracted: int | None = None  # the generation that the result was made from
    extractor_version: str | None = field(default=None, name="stamp")
    error: str | None = None
    digest: str | None = None  # of the article's content
    language: str | None = None
    published_by: float | None = None  # the latest instant that `published` can mean
    seq: int | None = None  # None unless the story is exported
    # Shared by duplicates, and holds their exported id. None unless the story is news.
    group: str | None = field(default=None, name="twin")
    signature: bytes | None = field(default=None, name="sketch")  # MinHash, to find reprints by
    original: str | None = None  # the id of the story that `duplicate_of` names
    duplicate_of: str | None = None

    @property
    def exported_id(self) -> str:
        group = self.group or ""
        return group.removeprefix(GROUP_PREFIX) if group.startswith(GROUP_PREFIX) else self.id


class DeletionRow(Row):
    """An exported id that has left the export. It holds only the site besides.

    These rows and the stories that have a `seq` make up the change log, with one entry for each
    id: its latest. So the row goes if its id is exported again.
    """

    table = "deletions"
    indexes = (("seq",),)
    since_format = 2

    seq: int
    site: str


class RevisionRow(Row):
    """One revision of an exported article, keyed `ARTICLE:NUMBER`.

    An article without any row is at its first revision, and is not withdrawn.
    """

    table = "revisions"
    indexes = (("article", "number"), ("story",), ("seen",))
    since_format = 2

    article: str  # the exported id
    number: int  # from 1
    story: str  # holds its pages and its article: the address's story, or an earlier version
    seen: float  # when it was first downloaded
    withdrawn: float | None = None  # when the story was seen to be gone


class ProfileRow(Row):
    """How a site is extracted, keyed by its name."""

    table = "profiles"
    bulky = True
    since_format = 2

    settings: str = "{}"  # JSON: what the site's file said
    learned: bytes | None = None  # MessagePack: what its pages showed
    version: int = 0  # rises whenever the profile in `learned` changes


class IndexRow(Row):
    """A few stories with one rare phrase or one headline: the index of reprints and duplicates."""

    table = "anchors"

    stories: str  # ids, with spaces between


class SegmentRow(Row):
    """A run of `seq` numbers that the index of words covers, keyed by the first of them."""

    table = "segments"
    indexes = (("last",),)
    since_format = 3

    last: int
    stories: int  # how many it has the words of


class PostingsRow(Row):
    """Which stories of a segment have which words, keyed `SEGMENT:BUCKET`: `words.postings`."""

    table = "postings"
    bulky = True
    since_format = 3

    data: bytes


class TotalsRow(Row):
    """One site's counters."""

    table = "totals"

    pages: int = 0
    articles: int = 0
    unextracted: int = 0
    failed: int = 0
    raw_bytes: int = 0
    stored_bytes: int = 0
    # The stories that are not exported, by the reason. Formats 1 and 2 lack these columns.
    duplicates: int = 0
    not_news: int = 0
    never_read: int = 0  # as their extraction failed
    not_read_yet: int = 0


class BanRow(Row):
    """`site:NAME` or `url:STORY_ID`."""

    table = "bans"


class HarvestRow(Row):
    table = "harvests"
    indexes = (("number",),)

    number: int
    record: bytes


class HistoryRow(Row):
    table = "history"
    indexes = (("site", "harvest"),)
    bulky = True

    site: str
    harvest: int
    record: bytes


class MissingRow(Row):
    """A story that was listed and did not come, keyed by its id.

    A row without an address is keyed `DAY:SITE`, and counts a day's stories that are not named.
    """

    table = "missing"
    indexes = (("site", "time"),)
    since_format = 2

    site: str
    time: float
    url: str = ""
    title: str = ""
    reason: str = ""
    is_shared: bool = False
    stories: int = 1


class GapRow(Row):
    """A period whose stories may never have been seen."""

    table = "gaps"
    indexes = (("site", "end"),)
    since_format = 2

    site: str
    start: float
    end: float
    has_scrolled: bool  # else a later harvest may still read it


class SiteRow(Row):
    """A site that has a history."""

    table = "sites"


class RegistryRow(Row):
    """A `sites.registry.KnownSite` as JSON. Its id is the `site` of other rows."""

    table = "registry"
    indexes = (("outdated",),)
    since_format = 2

    record: str
    outdated: int | None = None  # its articles up to this `seq` went out with other labels


# A row comes after the rows that it refers to, and is written after them.
TABLES: tuple[type[Row], ...] = (
    BanRow,
    ContentRow,
    DictionaryRow,
    PageRow,
    ArticleRow,
    RevisionRow,  # before the story, whose new `seq` announces it
    StoryRow,
    DeletionRow,
    IndexRow,
    PostingsRow,
    SegmentRow,
    ProfileRow,
    TotalsRow,
    MissingRow,
    GapRow,
    HistoryRow,
    SiteRow,
    RegistryRow,
    HarvestRow,
    NoteRow,
    MetaRow,
)
COUNTERS = TotalsRow.__struct_fields__[1:]
LEFT_OUT = ("duplicates", "not_news", "never_read", "not_read_yet")  # in the order of `Breakdown`
