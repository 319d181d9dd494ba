"""What the pool writes to disk. Fields are stored by position: add new ones at the end."""

from enum import IntEnum

from msgspec import Struct

from newscrawl.records import Kind, Labels, Link, Reason, Wall


class State(IntEnum):
    """`fetching` is not here: a leased URL stays `queued` on disk, so a crash only frees it."""

    QUEUED = 0
    RETRYING = 1
    DONE = 2
    FAILED = 3
    SKIPPED = 4


class Tier(IntEnum):
    """A host's queues, in the order in which they are served."""

    SOURCES = 0  # start pages, feeds, current sitemaps, fruitful hubs
    FRESH = 1
    EXPLORE = 2  # requests that draw on the site's budget
    ARCHIVE = 3


class Rank(IntEnum):
    """The order within the explore tier. The other tiers go newest first."""

    PROBE = 0
    MENU = 1
    NEXT_PAGE = 2
    FURTHER_PROBE = 3
    HUB = 4
    REVISIT = 5  # plus the hub's level
    ENDLESS = 20
    SAMPLE = 21
    UNPROVEN_REVISIT = 22


class Until(IntEnum):
    """What a deferred URL waits for, outside the queues."""

    NEXT_TRY = 0  # in this harvest or the next
    WIDER_WINDOW = 1
    SAMPLED = 2  # a fresh story among the links that it came with
    MORE_BUDGET = 3
    RULES_CHANGE = 4  # of robots.txt, or of the site's scope
    REQUEUED = 5


class Dating(IntEnum):
    """How much was known of a URL's age before it was fetched."""

    NONE = 0
    ESTIMATE = 1  # from the URL, or a sitemap's lastmod
    PUBLISHED = 2
    SIGNED = 3  # and its author, whom only a feed names

    @classmethod
    def of(cls, source: "Link | Entry") -> "Dating":
        if source.published:
            return cls.SIGNED if source.labels and source.labels.author else cls.PUBLISHED
        return cls.NONE if source.date is None else cls.ESTIMATE


class Cause(IntEnum):
    """Why a stored story is looked at again."""

    AGE = 1  # it has reached one of `harvest.revisit`
    TIME = 2  # a listing gives it a later time of change
    HEADLINE = 3  # or another headline
    FOLLOW_UP = 4  # of an earlier look


class Entry(Struct, array_like=True, omit_defaults=True, gc=False):
    """A URL that waits in a queue, or is deferred."""

    url: str
    site: int
    kind: Kind
    tier: Tier
    referrer: int = 0
    date: int | None = None
    published: str | None = None
    declared: bool = False  # a feed or the user called it a story, whatever its pattern
    start: bool = False
    menu: bool = False  # linked from a start page
    guess: bool = False  # nothing links to it
    page: int = 1  # its number in a paginated listing
    depth: int = 0  # indexes above a sitemap
    tries: int = 0
    blocked_attempts: int = 0  # walls and rate limits, which spend no tries
    failed_harvests: int = 0  # harvests in which it failed
    target: str | None = None  # where its redirects have led so far
    hops: int = 0
    hopped: int = 0  # the harvest in which it was redirected
    met: int = 0  # as in its Seen, so that finishing it needs no look-up
    paid: bool = False  # the budget has let it through, and is not asked again until it ends
    failed_at: int = 0  # when it was first given up for a harvest
    diverted: bool = False  # one of its redirects was temporary
    check: str = ""  # the hint that this request tests
    expected: int = 0  # the fingerprint that its page has, if a canonical link is true
    resampled: bool = False  # sampling had given it up
    headline: int = 0  # a checksum of its title in a feed
    part_of: tuple[str, int] | None = None  # a story's address, and which part of it this is
    was_stored: bool = False  # as in its Seen
    is_poll: bool = False  # a listing that is read once more in one harvest, for what is new
    revisit: Cause | None = None  # such an entry is never stored
    labels: Labels | None = None

    @property
    def tests_date(self) -> bool:
        return bool(self.check) and not self.expected

    @property
    def address(self) -> str:
        return self.target or self.url

    def rewind(self) -> None:
        """Forget its redirects: they may have led to a wall, or to an address that expires."""
        self.target, self.hops, self.diverted = None, 0, False

    @property
    def dating(self) -> Dating:
        return Dating.of(self)


class Seen(Struct, array_like=True, gc=False):
    """What is known of every URL that was ever admitted, under the hash of its identity."""

    state: State
    site: int
    met: int  # the harvest that first met it
    referrer: int
    place: bytes  # the key of its Entry; empty once it is done
    dating: Dating = Dating.NONE
    reason: Reason | None = None
    tries: int = 0
    detail: str = ""
    ended: int = 0  # the harvest of its last outcome
    at: int = 0  # the time of that outcome
    story: bool = False  # its page, or its alias's, is in the store
    stale: bool = False  # its page proved to be old, or no story
    redirect: str | None = None  # where a URL that is done has led
    was_stored: bool = False  # it is not done, but the store has an earlier page of its story


class Hub(Struct, array_like=True, gc=False):
    """A page, feed or sitemap that is read again and again."""

    url: str
    kind: Kind
    level: int = 0
    visited: int = 0  # a harvest's number
    visited_at: float = 0
    pinned: bool = False  # read in every harvest
    proven: bool = False  # has listed stories that other hubs did not
    menu: bool = False
    page: int = 1
    depth: int = 0
    validated: str = ""  # the address that gave the validators
    etag: str | None = None
    last_modified: str | None = None
    digest: int = 0  # of the links that came with the validators
    unchanged: int = 0  # 304s in a row
    honest: bool = False  # its validators have been seen to change with its links
    continues_start: bool = False  # a later page of a start page


class Hint(Struct, array_like=True, gc=False):
    """How one of a site's hints has stood up to its pages."""

    confirmed: int = 0
    checked: int = 0  # the harvest of its last check
    unchecked: list[str] = []  # the URLs that have relied on it since


class Listed(Struct, array_like=True, gc=False):
    """A story that its site lists, kept for as long as it is within the window."""

    url: str
    date: int  # of publication, or else when it was first listed
    published: int = 0  # as its feed says
    headline: int = 0
    story: str | None = None  # the id of its row in the export; "" if it proved to be no story
    asked_again: int = 0  # after a page that was no news
    title: str = ""  # as its feed says, until the story is there
    time: float = 0  # of publication as its feed says, else no later than it was first listed


class Tracked(Struct, array_like=True, gc=False):
    """A stored story that is still to be looked at again."""

    url: str
    first: float  # when it was downloaded
    looked: float = 0  # when it was last asked for
    due: int = 0  # the time under which it is scheduled
    published: str | None = None  # as its feed said
    etag: str | None = None
    last_modified: str | None = None
    is_live: bool = False
    # What the store last said of it.
    revision: int = 1
    withdrawn: bool = False
    changed: float = 0  # the look that last found a change
    quiet: int = 0  # looks since then
    # The look that is under way, or whose page waits for an extractor.
    awaited: int = 0  # the start of its harvest
    signal: Cause | None = None
    tests_signals: bool = False  # its listing called it unchanged
    not_found: int = 0  # harvests in a row, in which the site was otherwise well
    failures: int = 0


class Referrer(Struct, array_like=True, gc=False):
    """One reading of a page that brought new links, and the sampling of its undated ones."""

    url: str
    parent: int = 0
    kind: Kind = Kind.ARTICLE
    hits: int = 0
    miss_limit: int = 0  # misses in a row that end the sampling; 0 where there is none
    misses: int = 0
    failures: int = 0  # requests that found neither a fresh story nor an old one
    group: int = 0  # the id under which the links wait
    backwards: bool = False  # it samples a sitemap's other end; its id is `group` + 1
    cursor: bytes = b""
    page: int = 1


class PatternStats(Struct, array_like=True, gc=False):
    """What a site's URLs of one pattern turned out to be."""

    stories: int = 0
    non_stories: int = 0  # pages that were no story
    empty_visits: int = 0  # fruitless visits since the last fruitful one
    fruitful: bool = False  # one of them has listed a fresh story that nothing else had


class SiteRecord(Struct, array_like=True):
    id: int
    name: str
    counts: list[int]  # by State
    cutoff: float | None = None  # `since` in its last harvest
    scope: str = ""  # a fingerprint
    widened: tuple[str, ...] = ()
    completed: int = 0  # the last harvest that left it nothing to do
    quiet: bool = False  # a harvest has found nothing fresh, and none has since
    # Its listings were read in full for the period between these two times.
    covered_from: float | None = None
    covered_until: float | None = None
    gap_from: float | None = None  # where an earlier period ended, if `--since` left a gap
    newest: float = 0  # the date of the newest story that it had at `covered_until`
    refuted: dict[str, int] = {}  # hints that its pages contradicted, and in which harvest
    tracked_from: float = 0  # stories that were stored before this are not revisited by age
    revisit_ages: tuple[float, ...] = ()  # by which its revisits are scheduled
    key: str = ""  # in the store's registry, if that has ever differed from its name
    idle_cursor: bytes = b""  # where the next harvest goes on among its idle hubs


class HostRecord(Struct, array_like=True):
    crawl_delay: float = 0
    not_before: float = 0  # by Retry-After
    paused_until: float = 0  # by a block
    blocks: int = 0  # in a row
    trouble: str = ""  # why it was last paused or given up
    wall: Wall | None = None  # the kind of the latest block
    tdm_rules: list[tuple[str, bool]] = []  # from tdmrep.json: a path, and whether it is reserved
    tdm_due: float = 0  # when to ask for that file again
    tdm_failures: int = 0  # in a row


class QueueRecord(Struct, array_like=True):
    id: int
    host: str
    site: int
    counts: list[int]  # by Tier
    pushed: int = 0  # numbers its entries


class Meta(Struct):
    """The pool's own record. It is stored by name, so that any version can read `format`."""

    format: int
    identity: str  # the store's
    harvest: int = 0
    sequence: int = 0
    closed_at: float | None = None  # None while open, and after a crash
    recorded: int = 0  # the last harvest that the store is known to have a record of
