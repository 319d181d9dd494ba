"""The retry rules: how often a failure is tried again, in this harvest and in later ones."""

from typing import NamedTuple

from newscrawl.pool.schema import Entry, Tier
from newscrawl.records import HOST_ERRORS, Kind, Reason
from newscrawl.settings import FetchSettings
from newscrawl.times import DAY

MAX_REDIRECTS = 10
MAX_BLOCKED_ATTEMPTS = 10  # rate limits or lost workers that one URL may meet in a harvest
MAX_BLOCK_PAGES = 3  # times that one URL may be blocked while the rest of its host is not


class RetryLimit(NamedTuple):
    retries: int  # at most, within `fetch.retries`
    failed_harvests: int  # further harvests


_TRANSIENT = RetryLimit(retries=1000, failed_harvests=7)
_RETRY_LIMITS = {
    Reason.NOT_FOUND: RetryLimit(0, 0),
    Reason.CLIENT_ERROR: RetryLimit(0, 0),
    Reason.BAD_REDIRECT: RetryLimit(0, 0),
    Reason.WRONG_TYPE: RetryLimit(0, 0),
    Reason.TOO_LARGE: RetryLimit(1, 0),
    Reason.REDIRECT_LOOP: RetryLimit(1, 1),
    Reason.SOFT_404: RetryLimit(0, 1),
    Reason.ERROR_PAGE: RetryLimit(1, 7),
    Reason.EMPTY_PAGE: RetryLimit(1, 3),
    Reason.CUT_PAGE: RetryLimit(1, 7),
    Reason.FORBIDDEN: RetryLimit(0, 3),
    Reason.PRIVATE_ADDRESS: RetryLimit(0, 7),
    Reason.BAD_CERTIFICATE: RetryLimit(0, 7),
    Reason.BLOCKED: RetryLimit(0, 7),
}

# Further harvests for a story, whatever the answer was: one that is listed may not be up yet.
HARVESTS_IF_LISTED, _HARVESTS_IF_LINKED = 7, 2
HARVESTS_IF_PLACEHOLDER = 3  # after which the page is taken for the story
_NO_STORY = (Reason.EMPTY_PAGE, Reason.WRONG_TYPE, Reason.TOO_LARGE)  # if it stays that way
_DAILY_TRIES = 7  # after those, so that hourly harvests wait as long as nightly ones

PASSING = HOST_ERRORS | {Reason.ERROR_PAGE, Reason.BLOCKED, Reason.ROBOTS_UNREACHABLE}

# Failures that may only mean that the host does not speak this one of HTTP and HTTPS.
WRONG_SCHEME = frozenset({
    Reason.TIMEOUT, Reason.CONNECT_FAILED, Reason.CONNECTION_RESET, Reason.TLS_FAILED,
    Reason.BAD_CERTIFICATE, Reason.BAD_RESPONSE, Reason.PROXY_FAILED,
})  # fmt: skip


def retry_wait(reason: Reason, tries: int, fetch: FetchSettings) -> float | None:
    """Seconds before the next try after `tries` failed ones; None to give up for this harvest."""
    if tries > min(fetch.retries, _RETRY_LIMITS.get(reason, _TRANSIENT).retries):
        return None
    return doubled(fetch.retry_delay, tries)


def deserves_another_harvest(reason: Reason, entry: Entry, now: float, *, listed: bool) -> bool:
    failed_harvests = _RETRY_LIMITS.get(reason, _TRANSIENT).failed_harvests
    if entry.guess:
        return entry.failed_harvests <= min(failed_harvests, 1) and reason in HOST_ERRORS
    if entry.kind is Kind.ARTICLE and listed and reason not in _NO_STORY:
        is_recent = now < entry.failed_at + _DAILY_TRIES * DAY
        failed_harvests = HARVESTS_IF_LISTED + _DAILY_TRIES * is_recent
    elif entry.kind is Kind.ARTICLE and (listed or entry.tier is not Tier.EXPLORE):
        failed_harvests = max(failed_harvests, _HARVESTS_IF_LINKED)
    elif entry.tier is not Tier.EXPLORE or entry.menu:
        failed_harvests = max(failed_harvests, 1)
    return entry.failed_harvests <= failed_harvests


def is_resting(entry: Entry, failed: float, now: float) -> bool:
    """Whether a URL that has failed in many harvests waits for another day."""
    return entry.failed_harvests > HARVESTS_IF_LISTED and now < failed + 0.8 * DAY


def doubled(first: float, occasion: int) -> float:
    return first * 2.0 ** min(occasion - 1, 30)
