"""How a host's answers change when it is next asked."""

import logging

from newscrawl.fetch.headers import MAX_RETRY_AFTER
from newscrawl.pool import retry_rules
from newscrawl.pool.scheduler import Host
from newscrawl.pool.schema import Entry
from newscrawl.records import Kind, Outcome, Reason, Wall
from newscrawl.settings import FetchSettings, Settings

log = logging.getLogger(__name__)

_MEMBERS_ONLY_RUN = 5  # login walls in a row that are taken for a block of the whole host
_REFUSALS_IN_A_BLOCK = {Reason.FORBIDDEN: 5, Reason.RATE_LIMITED: 2}
REFUSALS = {Reason.BLOCKED, *_REFUSALS_IN_A_BLOCK}
_MAX_ERRORS = 30  # in a row, before a host is left for the next harvest


def gap(host: Host, settings: Settings) -> float:
    return max(settings.fetch.delay, host.record.crawl_delay) + host.penalty


def answered(host: Host, elapsed: float, now: float, settings: Settings) -> None:
    """The host gave a proper answer, if only a 404."""
    host.errors, host.refused_revisits, host.down_since = 0, 0, None
    host.penalty = host.penalty / 2 if host.penalty > 0.02 else 0
    host.wait_until(now + gap(host, settings) + _slowness(elapsed, host.usual))
    host.usual = min(elapsed, host.usual * 1.1)


def erred(host: Host, outcome: Outcome, now: float, settings: Settings) -> None:
    host.errors += 1
    host.penalty = _penalty_after_error(host.penalty, settings.fetch)
    host.wait_until(now + gap(host, settings))
    if host.errors >= _MAX_ERRORS:
        host.closed = outcome.reason
        host.record.trouble = f"{host.errors} requests in a row failed: {outcome.reason}"


def asked_to_wait(host: Host, seconds: float, now: float) -> None:
    host.record.not_before = now + min(seconds, MAX_RETRY_AFTER)
    host.record.trouble = f"it asked for a pause of {seconds:.0f} s (Retry-After)"
    host.wait_until(host.record.not_before)


def revisit_refused(host: Host, outcome: Outcome, now: float, settings: Settings) -> None:
    """Many sites lock their older stories, so a block ends only this harvest's revisits."""
    is_wall = outcome.reason is Reason.BLOCKED
    most = _MEMBERS_ONLY_RUN if outcome.wall is Wall.LOGIN else 1
    host.refused_revisits += 1
    if host.refused_revisits >= (most if is_wall else _REFUSALS_IN_A_BLOCK[outcome.reason]):
        host.refuses_revisits = outcome.reason
    host.wait_until(now + gap(host, settings))


def is_bare_block(host: Host, entry: Entry, outcome: Outcome) -> bool:
    """Whether a 403 or 429 without a wall's page or a Retry-After is one of a telling run."""
    if outcome.reason not in _REFUSALS_IN_A_BLOCK or outcome.retry_after:
        host.turned_away.clear()
        return False
    if entry.kind is Kind.ROBOTS or entry.guess:
        return False
    # Those that were refused go last, so none is left that could show a block to have ended.
    if (
        outcome.reason is Reason.FORBIDDEN
        and host.served
        and (entry.blocked_attempts or entry.failed_harvests)
    ):
        unblocked(host)
        return False
    # One that was refused before may be refused for its own sake.
    if not (entry.blocked_attempts or entry.failed_harvests) and entry.url not in host.turned_away:
        host.turned_away.append(entry.url)
    return host.record.blocks > 0 or len(host.turned_away) >= _REFUSALS_IN_A_BLOCK[outcome.reason]


def blocked(host: Host, wall: Wall | None, trouble: str, now: float, settings: Settings) -> bool:
    """Pause the host, unless the wall is one story's own. Returns whether it is paused."""
    host.wait_until(now + gap(host, settings))
    if wall is Wall.LOGIN:
        host.logins += 1
        if host.logins < _MEMBERS_ONLY_RUN:
            return False
    record = host.record
    if now >= record.paused_until:  # else this request was already out when the pause began
        record.blocks += 1
        pause = retry_rules.doubled(settings.fetch.block_pause, record.blocks)
        record.paused_until, record.trouble, record.wall = now + pause, trouble, wall
        level = logging.WARNING if record.blocks == 1 else logging.DEBUG
        message = "%s is blocking us (%s); leaving it alone for %g s"
        log.log(level, message, host.name, trouble, pause)
    host.wait_until(record.paused_until)
    return True


def unblocked(host: Host) -> bool:
    """The host served a page. Returns whether that ends a block."""
    was_blocked = host.record.blocks > 0
    host.record.blocks = host.logins = 0
    if was_blocked:
        host.record.trouble = ""
    return was_blocked


def cut_off(host: Host, now: float, settings: Settings) -> None:
    """Our own network is down. The host is tried again until `harvest.patience` runs out."""
    host.down_since = host.down_since or now
    waited = now - host.down_since
    pause = min(max(waited / 2, 0.25), max(settings.fetch.retry_delay, 0.25))
    host.wait_until(now + max(pause, gap(host, settings)))
    if waited > settings.harvest.patience:
        host.closed = Reason.NETWORK_DOWN
        host.record.trouble = "this machine's network or resolver was down"


def _penalty_after_error(penalty: float, fetch: FetchSettings) -> float:
    """The extra gap that a host gets when it errs. Each good answer halves it."""
    return min(max(2 * penalty, fetch.delay, 0.05), max(fetch.retry_delay, fetch.delay))


def _slowness(elapsed: float, usual: float) -> float:
    """A host that takes far longer than it did gets as long again to itself."""
    return elapsed if elapsed > max(0.5, 4 * usual) else 0
