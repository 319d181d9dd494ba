"""The reasons of the pool in plain words, and what to try for each failure."""

from collections import Counter
from collections.abc import Mapping

from newscrawl.records import Reason

_PATIENCE = "Open the address in a browser. If it is down there too, the next harvest tries again."
_MOVED = "Check whether the site has moved or closed, and correct its `start`."
_CERTIFICATE = "Tell the publisher; if the certificate is from a private CA, set fetch.ca_file."
_SLOWER = "Raise fetch.delay, and set fetch.contact so that the publisher can reach you."
ASK_PUBLISHER = "Set fetch.contact, raise fetch.delay, and ask the publisher to let the crawler in."

# The server or the path to it failed: the words for it, and the next thing to try.
FAILURES: dict[str, tuple[str, str]] = {
    Reason.TIMEOUT: ("timed out", "Raise fetch.timeout if the site loads in a browser."),
    Reason.CONNECT_FAILED: ("could not connect", _MOVED),
    Reason.CONNECTION_RESET: ("connection reset", _PATIENCE),
    Reason.TRUNCATED: ("cut short", _PATIENCE),
    Reason.BAD_ENCODING: ("broken compression", _PATIENCE),
    Reason.BAD_RESPONSE: ("not valid HTTP", _PATIENCE),
    Reason.HEADERS_TOO_LARGE: ("headers too large", _PATIENCE),
    Reason.TOO_LARGE: ("too large", "Raise fetch.max_body_mb if these pages are wanted."),
    Reason.BAD_CERTIFICATE: ("bad certificate", _CERTIFICATE),
    Reason.TLS_FAILED: ("TLS failed", "Check whether the site serves HTTPS; else start at http."),
    Reason.NO_SUCH_HOST: ("no such host", _MOVED),
    Reason.DNS_FAILED: ("DNS failed", "Check this machine's resolver, or set fetch.nameservers."),
    Reason.PROXY_FAILED: ("proxy failed", "Check fetch.proxy and the site's own `proxy`."),
    Reason.NETWORK_DOWN: ("our network was down", "Check this machine's network and resolver."),
    Reason.SERVER_ERROR: ("server error", _PATIENCE),
    Reason.RATE_LIMITED: ("rate limited", _SLOWER),
    Reason.NOT_FOUND: ("not found", _MOVED),
    Reason.FORBIDDEN: ("forbidden", ASK_PUBLISHER),
    Reason.CLIENT_ERROR: ("request refused", "Check the site's `start`, `headers` and `cookies`."),
    Reason.SOFT_404: ("a not-found page with status 200", _MOVED),
    Reason.WRONG_TYPE: ("not a web page", "Start the site at a page, a feed or a sitemap."),
    Reason.REDIRECT_LOOP: ("redirect loop", "See whether the site wants a cookie: set `cookies`."),
    Reason.BAD_REDIRECT: ("bad redirect", _PATIENCE),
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
    Reason.READ: "listing read",
    Reason.NOT_MODIFIED: "unchanged",
    Reason.ALIAS: "known story",
    Reason.ROBOTS: "barred by robots.txt",
    Reason.WHITELIST: "outside the site's domains",
    Reason.CHANNEL: "outside the site's channels",
    Reason.BAD_URL: "bad address",
    Reason.AMONG_OLD: "among old stories",
}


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
