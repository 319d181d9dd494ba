"""Could we get in? Blocks, robots.txt and dead servers show without any history."""

from collections import Counter

from newscrawl.health.diagnosis.memory import FEW, Finding, Memory
from newscrawl.health.reasons import ASK_PUBLISHER, FAILURES, failures_in, words_for
from newscrawl.records import Downloads, Reason, SiteHarvest, Verdict
from newscrawl.text import counted

REFUSALS = (Reason.BLOCKED, Reason.FORBIDDEN, Reason.RATE_LIMITED)
OUT_OF_SCOPE = (Reason.WHITELIST, Reason.CHANNEL, Reason.EXCLUDED)
OBEY_ROBOTS = (
    "Ask the publisher to allow newscrawl, or drop the site. `newscrawl why URL` names the rule."
)
LONGEST_EXAMPLE = 200


def access_fault(tonight: SiteHarvest, memory: Memory) -> Finding | None:
    downloads = tonight.downloads
    if _walled(downloads, memory):
        return _wall(downloads)
    if downloads.fresh:
        return None
    if reason := _start_failure(downloads):
        return _shut_out(downloads, reason, "The start page failed")
    failures = failures_in(downloads.outcomes)
    # A start page that is still to be retried has no reason yet.
    if not downloads.answered and failures.total() >= (1 if tonight.complete else 2):
        return _shut_out(downloads, failures.most_common(1)[0][0], "No page came")
    return None


def example(downloads: Downloads, reason: str) -> str:
    text = clipped(downloads.examples.get(reason, ""))
    return f" ({text})" if text else ""


def clipped(text: str) -> str:
    return text if len(text) <= LONGEST_EXAMPLE else text[:LONGEST_EXAMPLE] + "…"


def _walled(downloads: Downloads, memory: Memory) -> bool:
    """One members-only page does not make a blocked site, unless it is all there ever was."""
    stands, given_up = downloads.blocked is not None, downloads.stories.get(Reason.BLOCKED, 0)
    known = sum(memory.missing.get(reason, 0) for reason in REFUSALS)
    withheld = given_up + (downloads.left if stands else 0) - known
    if downloads.fresh:
        return stands and withheld >= FEW
    shut_out = not downloads.answered or Reason.BLOCKED in downloads.starts.values()
    return (stands and shut_out) or withheld > (1 if memory.gave else 0)


def _wall(downloads: Downloads) -> Finding:
    wall = downloads.blocked or f"block page{example(downloads, Reason.BLOCKED)}"
    evidence = f"A wall stood in the way: {wall}."
    if downloads.left:
        evidence += f" {counted(downloads.left, 'article')} left waiting."
    advice = "Give the site the `cookies` of a visitor who is past the wall."
    return Finding(
        "blocked", evidence, advice if "consent" in wall or "login" in wall else ASK_PUBLISHER
    )


def _start_failure(downloads: Downloads) -> str | None:
    """The commonest reason, if every start URL failed."""
    reasons = Counter(downloads.starts.values())
    if not reasons or any(r not in (*FAILURES, *OUT_OF_SCOPE, Reason.ROBOTS) for r in reasons):
        return None
    reason = reasons.most_common(1)[0][0]
    if reason == Reason.ROBOTS_UNREACHABLE and not downloads.answered:
        causes = failures_in(downloads.outcomes)
        del causes[reason]
        return next((cause for cause, _ in causes.most_common(1)), reason)
    return reason


def _shut_out(downloads: Downloads, reason: str, lead: str) -> Finding:
    if reason == Reason.ROBOTS:
        return Finding("barred", "robots.txt forbids the start page.", OBEY_ROBOTS)
    if reason in OUT_OF_SCOPE:
        evidence = f"The start page redirects to an address that is {words_for(reason)}."
        return Finding("unreachable", evidence, "Correct the site's `start` or `domains`.")
    words, advice = FAILURES[reason]
    verdict: Verdict = "blocked" if reason in REFUSALS else "unreachable"
    paused = f" Paused: {clipped(downloads.paused)}." if downloads.paused else ""
    return Finding(verdict, f"{lead}: {words}{example(downloads, reason)}.{paused}", advice)
