"""Each `Reason` in plain words, and what to try for each failure."""

from collections import Counter
from collections.abc import Mapping

from newscrawl.records import Reason

_TRY_LATER = "Open the address in a browser. If it is down there too, the next harvest tries again."
_MOVED = "Check whether the site has moved or closed, and correct its `start`."
_CERTIFICATE = "Tell the publisher; if the certificate is from a private CA, set fetch.ca_file."
_PROXIES = "Check the site's own `proxy`, fetch.proxy, and HTTP_PROXY and HTTPS_PROXY."
_SLOWER = "Raise fetch.delay, and set fetch.contact so that the publisher can reach you."
ASK_PUBLISHER = "Set fetch.contact, raise fetch.delay, and ask the publisher to let the crawler in."
MORE_TIME = "The next harvest continues. If it ends early too, raise --for or --max-pages."
OPEN_ONE = (
    "Open one in a browser. Later harvests ask again a few times; after that, `newscrawl requeue`"
    " puts them back."
)

# Why a listed story is missing, where the pool has no Reason.
QUEUED = "queued"
UNEXTRACTED = "unextracted"
EXTRACTION_FAILED = "extraction_failed"

# The server or the path to it failed: the words for it, and the next thing to try.
FAILURES: dict[str, tuple[str, str]] = {
    Reason.TIMEOUT: ("timed out", "Raise fetch.timeout if the site loads in a browser."),
    Reason.CONNECT_FAILED: ("could not connect", _MOVED),
    Reason.CONNECTION_RESET: ("connection reset", _TRY_LATER),
    Reason.TRUNCATED: ("truncated", _TRY_LATER),
    Reason.BAD_ENCODING: ("broken compression", _TRY_LATER),
    Reason.BAD_RESPONSE: ("not valid HTTP", _TRY_LATER),
    Reason.HEADERS_TOO_LARGE: ("headers too large", _TRY_LATER),
    Reason.TOO_LARGE: ("too large", "Raise fetch.max_body_mb if these pages are wanted."),
    Reason.BAD_CERTIFICATE: ("bad certificate", _CERTIFICATE),
    Reason.TLS_FAILED: ("TLS failed", "Check whether the site serves HTTPS; else start at http."),
    Reason.NO_SUCH_HOST: ("no such host", _MOVED),
    Reason.DNS_FAILED: ("DNS failed", "Check this machine's resolver, or set fetch.nameservers."),
    Reason.PROXY_FAILED: ("proxy failed", _PROXIES),
    Reason.NETWORK_DOWN: (
        "the local network was down",
        "Check this machine's network and resolver.",
    ),
    Reason.SERVER_ERROR: ("server error", _TRY_LATER),
    Reason.RATE_LIMITED: ("rate limited", _SLOWER),
    Reason.NOT_FOUND: ("not found", _MOVED),
    Reason.FORBIDDEN: ("forbidden", ASK_PUBLISHER),
    Reason.CLIENT_ERROR: ("request refused", "Check the site's `start`, `headers` and `cookies`."),
    Reason.SOFT_404: ("a not-found page with status 200", _MOVED),
    Reason.ERROR_PAGE: ("an error page with status 200", _TRY_LATER),
    Reason.EMPTY_PAGE: ("an empty page", _TRY_LATER),
    Reason.CUT_PAGE: ("an incomplete page", _TRY_LATER),
    Reason.WRONG_TYPE: ("not a web page", "Start the site at a page, a feed or a sitemap."),
    Reason.REDIRECT_LOOP: ("redirect loop", "See whether the site wants a cookie: set `cookies`."),
    Reason.BAD_REDIRECT: ("bad redirect", _TRY_LATER),
    Reason.BLOCKED: ("block page", ASK_PUBLISHER),
    Reason.WORKER_FAILED: ("downloader failed", "Read the harvest's log for the worker's error."),
    Reason.ROBOTS_UNREACHABLE: (
        "robots.txt unreachable",
        "Nothing may be fetched until robots.txt answers. Check whether the site is up.",
    ),
    Reason.PRIVATE_ADDRESS: ("private address", "Set fetch.allow_private if that is meant."),
}

_OTHERS: dict[str, str] = {
    Reason.STORED: "story stored",
    Reason.READ: "feed, sitemap or section read",
    Reason.NOT_MODIFIED: "unchanged",
    Reason.ALIAS: "known story",
    Reason.ROBOTS: "forbidden by robots.txt",
    Reason.WHITELIST: "outside the site's domains",
    Reason.CHANNEL: "outside the site's channels",
    Reason.BAD_URL: "bad address",
    Reason.AMONG_OLD: "undated, and listed among old stories",
    QUEUED: "not requested yet",
    UNEXTRACTED: "not extracted yet",
}

_ON_MISSING: dict[str, str] = {
    QUEUED: MORE_TIME,
    UNEXTRACTED: "Run `newscrawl extract`, or leave them to the next harvest.",
    EXTRACTION_FAILED: "The harvest's log has the error. Fix it, and run `newscrawl extract`.",
    Reason.FORBIDDEN: (
        "Open one in a browser. If it is for subscribers, give the site a subscriber's `cookies`."
    ),
    Reason.BLOCKED: "Open one in a browser, log in or consent, and copy its `cookies` to the site.",
    **{
        reason: FAILURES[reason][1]
        for reason in (Reason.TIMEOUT, Reason.TOO_LARGE, Reason.RATE_LIMITED, Reason.NETWORK_DOWN)
    },
}


def advice_on_missing(reason: str) -> str:
    otherwise = OPEN_ONE if reason in FAILURES else "`newscrawl why URL` says what became of each."
    return _ON_MISSING.get(reason, otherwise)


def words_for(reason: str) -> str:
    if reason in FAILURES:
        return FAILURES[reason][0]
    return _OTHERS.get(reason, reason.replace("_", " "))


def failures_in(outcomes: Mapping[str, int]) -> Counter[str]:
    return Counter({reason: n for reason, n in outcomes.items() if n and reason in FAILURES})


def by_reason(counts: Mapping[str, int], limit: int = 6) -> str:
    """`12 timed out, 3 not found`: the most common first."""
    ranked = (+Counter(counts)).most_common()
    parts = [f"{count:,} {words_for(reason)}" for reason, count in ranked[:limit]]
    if rest := sum(count for _, count in ranked[limit:]):
        parts.append(f"{rest:,} other")
    return ", ".join(parts)
