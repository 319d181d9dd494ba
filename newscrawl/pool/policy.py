"""Pure rules: when to try again, how fast to ask, and when a hub is due."""

from typing import NamedTuple

from newscrawl.pool.entries import Hub, Shape
from newscrawl.records import Reason
from newscrawl.settings import FetchSettings

MAX_REDIRECTS = 10
MAX_SITEMAP_DEPTH = 5  # indexes within indexes
MAX_REFUSALS = 10  # rate limits or lost workers that one URL may meet in a harvest
MAX_WALLS = 3  # times that one URL may be walled while the rest of its host is not
MAX_ERRORS = 30  # in a row, before a host is left for the next harvest


class Persistence(NamedTuple):
    retries: int  # at most, within `fetch.retries`
    nights: int  # further harvests


_TRANSIENT = Persistence(retries=1000, nights=7)
_PERSISTENCE = {
    Reason.NOT_FOUND: Persistence(0, 0),
    Reason.CLIENT_ERROR: Persistence(0, 0),
    Reason.BAD_REDIRECT: Persistence(0, 0),
    Reason.WRONG_TYPE: Persistence(0, 0),
    Reason.TOO_LARGE: Persistence(1, 0),
    Reason.REDIRECT_LOOP: Persistence(1, 1),
    Reason.SOFT_404: Persistence(0, 1),
    Reason.FORBIDDEN: Persistence(0, 3),
    Reason.PRIVATE_ADDRESS: Persistence(0, 7),
    Reason.BAD_CERTIFICATE: Persistence(0, 7),
    Reason.BLOCKED: Persistence(0, 7),
}

SUCCESSES = frozenset({Reason.STORED, Reason.READ, Reason.NOT_MODIFIED})

# Failures that say something about the host, not about one URL.
HOST_ERRORS = frozenset({
    Reason.TIMEOUT, Reason.CONNECT_FAILED, Reason.CONNECTION_RESET, Reason.TRUNCATED,
    Reason.TLS_FAILED, Reason.BAD_CERTIFICATE, Reason.NO_SUCH_HOST, Reason.DNS_FAILED,
    Reason.PROXY_FAILED, Reason.SERVER_ERROR, Reason.RATE_LIMITED,
})  # fmt: skip

# Failures after which a bare domain is tried over plain HTTP.
NO_HTTPS = frozenset({
    Reason.TIMEOUT, Reason.CONNECT_FAILED, Reason.CONNECTION_RESET, Reason.TLS_FAILED,
    Reason.BAD_CERTIFICATE, Reason.BAD_RESPONSE, Reason.PROXY_FAILED,
})  # fmt: skip

_HARVESTS_TO_WAIT = (1, 1, 1, 2, 4, 8, 16, 32)  # by level
LAST_LEVEL = len(_HARVESTS_TO_WAIT) - 1
_LONGEST_WAIT_IF_PROVEN = 3  # short enough to catch a story within a week's `since`


def retry_wait(reason: Reason, tries: int, fetch: FetchSettings) -> float | None:
    """Seconds before the next try after `tries` failed ones; None to give up for tonight."""
    if tries > min(fetch.retries, _PERSISTENCE.get(reason, _TRANSIENT).retries):
        return None
    return doubled(fetch.retry_delay, tries)


def deserves_another_night(reason: Reason, nights: int) -> bool:
    return nights <= _PERSISTENCE.get(reason, _TRANSIENT).nights


def doubled(first: float, occasion: int) -> float:
    return first * 2.0 ** min(occasion - 1, 30)


def penalty_after_error(penalty: float, fetch: FetchSettings) -> float:
    """The extra gap that a host gets when it errs. Each good answer halves it."""
    return min(max(2 * penalty, fetch.delay, 0.05), max(fetch.retry_delay, fetch.delay))


def slowness(elapsed: float, usual: float) -> float:
    """A host that takes far longer than it did gets as long again to itself."""
    return elapsed if elapsed > max(0.5, 4 * usual) else 0


def is_due(hub: Hub, harvest: int) -> bool:
    wait = 1 if hub.pinned else _HARVESTS_TO_WAIT[hub.level]
    if hub.proven:
        wait = min(wait, _LONGEST_WAIT_IF_PROVEN)
    return harvest >= hub.visited + wait


def shape_allowance(shape: Shape, explore: int, *, endless: bool, menu: bool) -> int:
    """Fruitless requests that one URL shape gets in a harvest. Never none: sites change."""
    share = max(explore // (16 if endless else 3 if menu else 10), 1)
    return 1 if shape.barren >= share else share


def holds_stories(shape: Shape) -> bool:
    return shape.stories >= 3 and shape.stories >= 4 * shape.duds


def holds_no_stories(shape: Shape) -> bool:
    return shape.duds >= 6 and shape.duds > 20 * shape.stories
