"""The frozen values that cross from one stage to another."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Any, Literal, TypedDict

from msgspec import Struct, msgpack, structs


class Kind(IntEnum):
    """What a URL is taken for. The numbers are stored in the pool."""

    ARTICLE = 0
    HUB = 1
    OTHER = 2
    FEED = 3
    SITEMAP = 4
    ROBOTS = 5


class Reason(StrEnum):
    """Why a URL is in its state, or why it was dropped."""

    STORED = "stored"
    READ = "read"
    NOT_MODIFIED = "not_modified"
    REDIRECT = "redirect"
    ALIAS = "alias"
    REVISITED = "revisited"

    # The server or the path to it failed.
    TIMEOUT = "timeout"
    CONNECT_FAILED = "connect_failed"
    CONNECTION_RESET = "connection_reset"
    TRUNCATED = "truncated"
    BAD_ENCODING = "bad_encoding"
    BAD_RESPONSE = "bad_response"
    HEADERS_TOO_LARGE = "headers_too_large"
    TOO_LARGE = "too_large"
    BAD_CERTIFICATE = "bad_certificate"
    TLS_FAILED = "tls_failed"
    NO_SUCH_HOST = "no_such_host"
    DNS_FAILED = "dns_failed"
    PROXY_FAILED = "proxy_failed"
    NETWORK_DOWN = "network_down"
    SERVER_ERROR = "server_error"
    RATE_LIMITED = "rate_limited"
    NOT_FOUND = "not_found"
    FORBIDDEN = "forbidden"
    CLIENT_ERROR = "client_error"
    SOFT_404 = "soft_404"
    ERROR_PAGE = "error_page"
    EMPTY_PAGE = "empty_page"
    CUT_PAGE = "cut_page"
    WRONG_TYPE = "wrong_type"
    REDIRECT_LOOP = "redirect_loop"
    BAD_REDIRECT = "bad_redirect"
    BLOCKED = "blocked"
    WORKER_FAILED = "worker_failed"
    ROBOTS_UNREACHABLE = "robots_unreachable"

    # A rule of ours.
    PRIVATE_ADDRESS = "private_address"
    ROBOTS = "robots"
    WHITELIST = "whitelist"
    CHANNEL = "channel"
    EXCLUDED = "excluded"
    ATTACHMENT = "attachment"
    BAD_URL = "bad_url"
    TOO_MANY_LINKS = "too_many_links"
    TOO_DEEP = "too_deep"
    NOT_NEWS = "not_news"
    PROTECTED = "protected"
    TOO_OLD = "too_old"
    AMONG_OLD = "among_old"
    UNEXPLORED = "unexplored"
    PURGED = "purged"


LISTINGS = (Kind.FEED, Kind.SITEMAP)
SUCCESSES = frozenset({Reason.STORED, Reason.READ, Reason.NOT_MODIFIED})

# Failures that say something about the host, not about one URL.
HOST_ERRORS = frozenset({
    Reason.TIMEOUT, Reason.CONNECT_FAILED, Reason.CONNECTION_RESET, Reason.TRUNCATED,
    Reason.TLS_FAILED, Reason.BAD_CERTIFICATE, Reason.NO_SUCH_HOST, Reason.DNS_FAILED,
    Reason.PROXY_FAILED, Reason.SERVER_ERROR, Reason.RATE_LIMITED,
})  # fmt: skip


class Wall(StrEnum):
    """What a site shows in place of a page that it withholds."""

    CAPTCHA = "captcha"
    CHALLENGE = "challenge"
    REGION = "region"
    CONSENT = "consent"
    LOGIN = "login"
    OTHER = "other"  # named by a user's detector


class PageType(StrEnum):
    STORY = "story"
    LISTING = "listing"
    OTHER = "other"  # sound, but no story: About, an attachment, a password stub, comments
    ERROR = "error"  # an error, maintenance or "busy" message
    EMPTY = "empty"  # the site's frame with nothing in it


class Labels(Struct, frozen=True, array_like=True, gc=False):
    """What a story's entry in a feed or a news sitemap says of it, as plain text."""

    title: str = ""
    author: str = ""


class Hint(Struct, frozen=True, array_like=True, gc=False):
    """A feed's entry that came after its story's request."""

    published: str
    labels: Labels | None = None


class Link(Struct, frozen=True, array_like=True, gc=False):
    """A cleaned address that a page, feed or sitemap names."""

    url: str
    kind: Kind
    date: int | None = None  # the latest Unix time at which it can have been published
    published: str | None = None  # a feed's or news sitemap's publication time, ISO 8601
    next_page: bool = False  # continues the listing or the story that it was found on
    headline: int = 0  # a checksum of its title in a feed, or of a link's text that may be one
    reusable: bool = False  # no id, date or long slug ties the address to one story
    modified: int | None = None  # the earliest Unix time that its listing's "updated" can mean
    guess: bool = False  # nothing names this address, so its absence is no fault
    spare: bool = False  # a feed in a second format, for when the first one fails
    part_of: tuple[str, int] | None = None  # a story's address, and which part of it this is
    protected: bool | None = None  # by a password; None where its listing does not say
    labels: Labels | None = None


class Request(Struct, frozen=True):
    """One download that the pool has leased out. Redirects are never followed within it."""

    lease: int
    url: str
    site: str
    kind: Kind
    origin: str  # the address that was queued; `url` differs after a redirect
    etag: str | None = None
    last_modified: str | None = None
    published: str | None = None
    tries: int = 0
    lists_stories: bool = False  # a hub that has done so is never taken for a story
    any_age: bool = False  # no story is too old for this harvest
    widened: tuple[str, ...] = ()  # domains that the site's start URLs brought in
    robots: str | None = None  # the host's robots.txt, for a browser's own requests
    dated: bool = False  # the pool knows its age, from a listing or its address
    doubted: bool = False  # an earlier answer was bad, or this one tests a hint
    diverted: bool = False  # a temporary redirect has led here
    keep_from: float | None = None  # store it only if its own date is this or later
    trusts_canonical: bool = False  # store it under the address that it calls canonical
    headline: int = 0  # as its feed gave it, while a page without it may be a placeholder
    part_of: tuple[str, int] | None = None  # as the link to it said
    refuses_cut: bool = False  # its site's pages have end tags, so one without was cut short
    site_rights: tuple[str, ...] = ()  # as in Page
    labels: Labels | None = None


class Response(Struct, frozen=True):
    """What a downloader got. A failure is a value too."""

    url: str
    status: int = 0  # 0 where no HTTP answer came
    headers: dict[str, str] = {}  # names in lower case
    content: bytes = b""  # whole, after content decoding
    failure: Reason | None = None
    detail: str = ""
    location: str | None = None  # a redirect's absolute target, not yet cleaned
    retry_after: float | None = None  # seconds


class Outcome(Struct, frozen=True, array_like=True):
    """What a downloader tells the pool once the page is safe. It holds no HTML."""

    lease: int
    reason: Reason
    status: int = 0
    detail: str = ""
    elapsed: float = 0
    location: str | None = None  # a redirect's target, cleaned
    retry_after: float | None = None
    etag: str | None = None
    last_modified: str | None = None
    found: Kind | None = None  # what the URL proved to be
    links: list[Link] = []
    dropped: dict[Reason, int] = {}
    story_url: str | None = None  # set on the first part of a story
    published: float | None = None
    fingerprint: int = 0
    script_shell: bool = False
    robots: str = ""
    wall: Wall | None = None
    canonical: str | None = None  # another address, which a story calls its own
    is_live: bool = False  # the page calls itself a live blog
    ends: bool | None = None  # whether the HTML has its end tags; None where that says nothing

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickling hundreds of links one by one would cost more than finding them."""
        fields = structs.astuple(structs.replace(self, links=[]))
        return _unpickle_outcome, (fields, msgpack.encode(self.links))


_links = msgpack.Decoder(list[Link])


def _unpickle_outcome(fields: tuple[Any, ...], encoded: bytes) -> Outcome:
    return structs.replace(Outcome(*fields), links=_links.decode(encoded))


class Release(Struct, frozen=True):
    """Says that the host has answered, while its page still waits for the store."""

    lease: int
    elapsed: float
    story_url: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Page:
    """A downloaded page: the record from which articles are derived."""

    url: str
    final_url: str
    site: str
    status: int
    headers: dict[str, str]
    fetched: str  # ISO 8601 in UTC, to the second
    content: bytes = field(repr=False)  # before charset decoding
    story_url: str  # the story's own address: the trusted canonical, or its first part
    part: int = 1
    published_hint: str | None = None  # what a feed or sitemap said
    site_rights: tuple[str, ...] = ()  # what robots.txt and tdmrep.json reserved for its address
    labels: Labels | None = None


Extra = str | list[str] | None  # the value of a user's own field


class Hyperlink(TypedDict):
    url: str
    text: str


class Image(TypedDict):
    url: str
    caption: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Article:
    """One story. docs/reference/article-fields.md describes the fields."""

    id: str | None = None
    seq: int | None = None
    url: str | None = None
    site: str | None = None
    title: str | None = None
    published: str | None = None
    published_from: str | None = None
    source: str | None = None
    authors: list[str] = field(default_factory=list)
    body: str = ""
    language: str | None = None
    description: str | None = None
    image: str | None = None
    section: str | None = None
    fetched: str | None = None
    extractor: str = ""
    duplicate_of: str | None = None
    is_article: bool = True
    paywalled: bool = False
    extra: dict[str, Extra] = field(default_factory=dict)
    modified: str | None = None
    revision: int | None = 1
    withdrawn: str | None = None
    deleted: bool = False
    markdown: str = ""
    links: list[Hyperlink] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    rights: list[str] | None = None  # None where the extractor did not yet read them
    labels: dict[str, str] = field(default_factory=dict)


Verdict = Literal[
    "healthy",
    "quiet",
    "incomplete",
    "behind",
    "unreachable",
    "blocked",
    "barred",
    "needs_browser",
    "yield_dropped",
    "drifted",
    "retired",
]


class Gap(Struct, frozen=True):
    """A period, in Unix time, whose stories may never have been seen."""

    start: float
    end: float
    listing: str | None = None  # the feed or page that scrolled past it; None: `--since` left it


class Missing(Struct, frozen=True):
    """A story that its site lists for the window, and that is not exported."""

    url: str
    reason: str  # a Reason, or "queued" where it has not had its turn
    detail: str = ""
    harvests: int = 0  # in which it was asked for in vain


class MissingStory(Struct, frozen=True, gc=False):
    """A missing story as the client report names it."""

    url: str
    time: float  # of publication, else when it was first listed
    title: str
    reason: str  # as in Missing
    is_shared: bool = False  # its address gave another story, which is stored


class Shortfall(Struct):
    """What one site still lacks at the end of a harvest."""

    site: str
    since: float | None = None  # the start of the window
    missing: list[MissingStory] = []
    settled: list[str] = []  # addresses that are not missing, unless `missing` has them
    scrolled: list[Gap] = []
    unread: Gap | None = None  # what no complete harvest has covered yet


class Downloads(Struct, kw_only=True):
    """What the pool counted for one site in one harvest."""

    requests: int = 0
    answered: int = 0  # pages, hubs, feeds and sitemaps that came whole or unchanged
    unchanged: int = 0  # of those, the 304s
    stored: int = 0
    revisits: int = 0  # requests for stories that were stored before
    withdrawn: int = 0  # stories that their answers showed to be gone
    fresh: int = 0  # stored stories that were not known to be older than `since`
    article_links: int = 0  # on the start pages, hubs and feeds that were read, new or not
    feed_links: int = 0  # those of them that stood in feeds and sitemaps
    start_feeds: list[str] = []  # start URLs that proved to be feeds or sitemaps
    script_shells: int = 0  # pages that are empty until JavaScript runs
    left: int = 0  # fresh articles still queued or retrying at the end
    outcomes: dict[str, int] = {}  # requests by Reason
    dropped: dict[str, int] = {}  # links by the Reason of the rule that dropped them
    examples: dict[str, str] = {}  # per Reason of failure, one "URL: detail"
    starts: dict[str, str] = {}  # per start URL, the Reason it ended with; absent if not tried
    blocked: str | None = None  # the wall that still stood at the end
    wall: Wall | None = None  # its kind, else that of the latest block page
    crawl_delay: float | None = None  # where robots.txt asks for more than `fetch.delay`
    widened: list[str] = []  # domains that a start URL brought in
    stories: dict[str, int] = {}  # article URLs that ended in this harvest, by Reason
    front: dict[str, dict[str, int]] = {}  # per start URL read: "articles", and drops by Reason
    urls: dict[str, int] = {}  # the site's URLs by state, over all harvests
    listed: int = 0  # stories that its feeds, sitemaps and start pages list for the window
    missing: dict[str, int] = {}  # those of them that are not exported, by `Missing.reason`
    missing_examples: list[Missing] = []  # the first few, those tried most often first
    gaps: list[Gap] = []
    unread: list[str] = []  # feeds, sitemaps and sections that used to answer, and failed
    paused: str | None = None  # a Retry-After that outlasted the harvest, in words


class Extractions(Struct, kw_only=True):
    """What the extractors counted for one site in one run."""

    stories: int = 0
    articles: int = 0  # stories that proved to be news
    failed: int = 0
    paywalled: int = 0
    kept: int = 0  # stored stories whose further download made no revision
    revised: int = 0  # stored stories that had changed
    withdrawn: int = 0  # stored stories that had given way to a removal notice
    fields: dict[str, int] = {}  # articles that have title, published, source, authors, body
    body_characters: int = 0
    template_hits: dict[str, int] = {}  # by field
    template_misses: dict[str, int] = {}
    delays: list[int] = []  # seconds from publication to download, a bounded sample


class SiteHarvest(Struct, kw_only=True):
    """One site's part in one harvest, with the verdict on it."""

    site: str
    harvest: int
    started: float
    complete: bool  # false where a signal or a limit ended the harvest before the site was done
    downloads: Downloads
    extractions: Extractions | None = None  # None under --no-extract
    verdict: Verdict = "healthy"
    evidence: str = ""
    advice: str = ""
    interrupted: bool = False  # by a signal or a failure of ours; a limit is neither
    forever: bool = False  # one round of --forever
    memory: dict[str, Any] = {}  # what the verdicts carry from harvest to harvest


Ending = Literal["finished", "time_limit", "page_limit", "signal", "failed"]


class Harvest(Struct, kw_only=True):
    """One harvest, running or ended. The engine saves it every few seconds."""

    number: int
    started: float
    updated: float
    ended: Ending | None = None
    sites: int = 0
    requests: int = 0
    stored: int = 0
    articles: int = 0
    urls: dict[str, int] = {}  # the whole pool by state
    outcomes: dict[str, int] = {}
    dropped: dict[str, int] = {}
    download_backlog: int = 0  # URLs queued for this harvest's sites
    extraction_backlog: int = 0
    downloaders: int = 0
    extractors: int = 0
    notes: list[str] = []  # for the summary: outages, lost workers, bad rows of a list
