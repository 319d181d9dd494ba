"""Is every story there? What the site lists is held against what is exported."""

from collections import Counter
from collections.abc import Iterator

from newscrawl.health.diagnosis.access import clipped
from newscrawl.health.diagnosis.memory import FEW, Finding, Memory
from newscrawl.health.diagnosis.structure import CHECK_SITE
from newscrawl.health.reasons import (
    EXTRACTION_FAILED,
    MORE_TIME,
    QUEUED,
    UNEXTRACTED,
    advice_on_missing,
    by_reason,
    words_for,
)
from newscrawl.records import Downloads, Gap, SiteHarvest
from newscrawl.text import counted
from newscrawl.times import iso

WAITING = (QUEUED, UNEXTRACTED)  # only for want of time
SIZEABLE = 0.1  # of the listed stories
CLOSE_GAP = (
    "Harvest more often. To get these stories, add a sitemap, section or archive page that lists"
    " them to the site's `start`, and harvest with a --since that reaches back to them."
)
WAIT = "A harvest after that time goes on. If it recurs, raise fetch.delay and set fetch.contact."


def incomplete(tonight: SiteHarvest, memory: Memory) -> Finding | None:
    """All the evidence, with the advice for the gravest part."""
    if not (parts := list(_shortfalls(tonight, memory))):
        return None
    evidence, advice = zip(*parts, strict=True)
    return Finding("incomplete", " ".join(evidence), advice[0])


def is_lasting(tonight: SiteHarvest, previous: SiteHarvest | None) -> bool:
    """Whether further harvests are unlikely to bring what is missing."""
    downloads = tonight.downloads
    if scrolled_past(downloads):
        return True
    if previous is None:
        return False
    before = {
        story.url for story in previous.downloads.missing_examples if story.reason not in WAITING
    }
    stayed = any(story.harvests > 1 or story.url in before for story in downloads.missing_examples)
    count = min(failed_stories(downloads).total(), failed_stories(previous.downloads).total())
    return stayed and count >= max(FEW, SIZEABLE * downloads.listed)


def failed_stories(downloads: Downloads) -> Counter[str]:
    """The missing stories that have had their turn, by reason."""
    return Counter({reason: n for reason, n in downloads.missing.items() if reason not in WAITING})


def never_read(downloads: Downloads) -> bool:
    """The harvest ended before the site's start page had its turn."""
    return not downloads.answered and not downloads.starts


def scrolled_past(downloads: Downloads) -> list[Gap]:
    return [gap for gap in downloads.gaps if gap.listing]


def period(start: float, end: float) -> str:
    first, last = (iso(moment)[:16].replace("T", " ") for moment in (start, end))
    return f"from {first} to {last} UTC"


def _shortfalls(tonight: SiteHarvest, memory: Memory) -> Iterator[tuple[str, str]]:
    downloads = tonight.downloads
    if gaps := scrolled_past(downloads):
        gap = max(gaps, key=lambda gap: gap.end)
        evidence = (
            f"Stories {period(gap.start, gap.end)} may be lost:"
            f" {clipped(gap.listing or '')} no longer reaches back to them."
        )
        more = f" {counted(len(gaps), 'gap')} in all." if gaps[1:] else ""
        yield evidence + more, CLOSE_GAP
    if downloads.paused:
        yield f"Paused: {clipped(downloads.paused)}.", WAIT
    if any(downloads.missing.values()):
        yield _missing(downloads)
    failed = tonight.extractions.failed if tonight.extractions else 0
    if failed > downloads.missing.get(EXTRACTION_FAILED, 0):
        evidence = f"The extraction of {counted(failed, 'page')} failed."
        yield evidence, advice_on_missing(EXTRACTION_FAILED)
    if unread := downloads.unread:
        more = f" and {counted(len(unread) - 1, 'more listing')}" if unread[1:] else ""
        advice = "Open it in a browser. If it has moved, add its new address to the site's `start`."
        yield f"{clipped(unread[0])}{more} used to answer, and could not be read.", advice

    if never_read(downloads):
        yield "The harvest ended before the start page was read.", MORE_TIME
    elif downloads.left > sum(downloads.missing.values()):
        yield f"{counted(downloads.left, 'fresh article')} left for next time.", MORE_TIME
    elif tonight.interrupted or not tonight.complete:
        yield "The harvest ended before this site was done.", MORE_TIME
    elif not memory.has_stories:
        yield "No link to a story has been found on this site.", CHECK_SITE


def _missing(downloads: Downloads) -> tuple[str, str]:
    count = sum(downloads.missing.values())
    evidence = (
        f"{count:,} of {downloads.listed:,} listed stories {'is' if count == 1 else 'are'}"
        f" missing: {by_reason(downloads.missing, 3)}."
    )
    [(reason, _)] = (+failed_stories(downloads) or Counter(downloads.missing)).most_common(1)
    if examples := downloads.missing_examples:
        story = next((story for story in examples if story.reason == reason), examples[0])
        tries = f", in {story.harvests} harvests" if story.harvests > 1 else ""
        cause = clipped(story.detail) or words_for(story.reason)
        evidence += f" For example {clipped(story.url)} ({cause}{tries})."
    return evidence, advice_on_missing(reason)
