"""The summary of one harvest: a few plain lines for cron's mail, or JSON for a script."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import to_builtins

from newscrawl.errors import redact
from newscrawl.health.checks import listing_gaps, period
from newscrawl.health.reasons import by_reason, failures_in
from newscrawl.health.verdicts import (
    count_verdicts,
    has_problem,
    needs_person,
    verdict_since,
    worst_first,
)
from newscrawl.records import Harvest, SiteHarvest
from newscrawl.text import counted, printable
from newscrawl.times import iso

SITES_SHOWN = 12
NAMES_SHOWN = 5
NOTES_SHOWN = 8
STATES = ("queued", "fetching", "retrying", "done", "failed", "skipped")
ENDINGS = {
    None: "is still running",
    "finished": "finished",
    "time_limit": "reached its time limit",
    "page_limit": "reached its page limit",
    "signal": "was interrupted",
    "failed": "failed",
}


def summary_text(harvest: Harvest, sites: Sequence[SiteHarvest]) -> str:
    lines = [headline(harvest), *verdict_lines(sites, SITES_SHOWN), *completeness_lines(sites)]
    lines += change_lines(sites)
    if failures := failures_in(harvest.outcomes):
        lines.append(f"Failed requests: {by_reason(failures)}.")
    if any(harvest.dropped.values()):
        lines.append(f"Links not followed: {by_reason(harvest.dropped)}.")
    if left := sum(site.downloads.left for site in sites):
        lines.append(f"Left for the next harvest: {counted(left, 'new article')}.")
    if harvest.extraction_backlog:
        pages = counted(harvest.extraction_backlog, "page")
        lines.append(f"Not extracted yet: {pages}. Run `newscrawl extract`.")
    lines += note_lines(harvest, sites)
    return plain(lines)


def summary_json(harvest: Harvest, sites: Sequence[SiteHarvest]) -> dict[str, Any]:
    return {
        **harvest_json(harvest),
        **completeness_json(sites),
        **count_changes(sites),
        "verdicts": count_verdicts(sites),
        "sites": [site_json(site) for site in worst_first(sites)],
    }


def completeness_json(sites: Sequence[SiteHarvest]) -> dict[str, Any]:
    reasons = missing_by_reason(sites)
    return {
        "listed": listed_by(sites),
        "missing": reasons.total(),
        "missing_reasons": to_builtins(dict(reasons)),
    }


def count_changes(sites: Sequence[SiteHarvest]) -> dict[str, int]:
    """An answer such as 410 withdraws a story in the pool, and a notice does in extraction."""
    extracted = [site.extractions for site in sites if site.extractions]
    return {
        "revised": sum(counts.revised for counts in extracted),
        "withdrawn": sum(site.downloads.withdrawn for site in sites)
        + sum(counts.withdrawn for counts in extracted),
        "revisits": sum(site.downloads.revisits for site in sites),
    }


def listed_by(sites: Sequence[SiteHarvest]) -> int:
    return sum(site.downloads.listed for site in sites)


def missing_by_reason(sites: Sequence[SiteHarvest]) -> Counter[str]:
    return sum((Counter(site.downloads.missing) for site in sites), Counter[str]())


def harvest_json(harvest: Harvest) -> dict[str, Any]:
    return {
        "harvest": harvest.number,
        "started": iso(harvest.started),
        "seconds": round(harvest.updated - harvest.started, 1),
        "ended": harvest.ended,
        "requests": harvest.requests,
        "stored": harvest.stored,
        "articles": harvest.articles,
        "urls": all_states(harvest.urls),
        "outcomes": to_builtins(harvest.outcomes),
        "dropped": to_builtins(harvest.dropped),
        "notes": [redact(note) for note in harvest.notes],
    }


def site_json(site: SiteHarvest) -> dict[str, Any]:
    downloads, extractions = site.downloads, site.extractions
    return {
        "name": site.site,
        "verdict": site.verdict,
        "evidence": redact(site.evidence),
        "advice": site.advice,
        "needs_person": needs_person(site),
        "since": verdict_since(site),
        "harvest": site.harvest,
        "complete": site.complete,
        "requests": downloads.requests,
        "stored": downloads.stored,
        "articles": extractions.articles if extractions else None,
        "left": downloads.left,
        **completeness_json([site]),
        **count_changes([site]),
        "missing_examples": [
            {
                "url": redact(story.url),
                "reason": str(story.reason),
                "detail": redact(story.detail),
                "harvests": story.harvests,
            }
            for story in downloads.missing_examples
        ],
        "gaps": [
            {
                "start": iso(gap.start),
                "end": iso(gap.end),
                "listing": gap.listing and redact(gap.listing),
            }
            for gap in downloads.gaps
        ],
        "unread": [redact(url) for url in downloads.unread],
        "paused": downloads.paused,
        "outcomes": to_builtins(downloads.outcomes),
        "dropped": to_builtins(downloads.dropped),
        "urls": all_states(downloads.urls),
        "fields": extractions.fields if extractions else {},
        "template_misses": extractions.template_misses if extractions else {},
        "crawl_delay": downloads.crawl_delay,
        "widened": downloads.widened,
    }


def all_states(urls: dict[str, int]) -> dict[str, int]:
    return {state: urls.get(state, 0) for state in STATES}


def plain(lines: Sequence[str]) -> str:
    return "\n".join(printable(redact(line)) for line in lines)


def headline(harvest: Harvest) -> str:
    ending = ENDINGS[harvest.ended]
    return f"Harvest {harvest.number} {ending} after {took(harvest)}: {counts_line(harvest)}."


def counts_line(harvest: Harvest) -> str:
    return (
        f"{counted(harvest.articles, 'article')}, {counted(harvest.stored, 'page')} stored,"
        f" {counted(harvest.requests, 'request')}"
    )


def took(harvest: Harvest) -> str:
    return duration(harvest.updated - harvest.started)


def duration(seconds: float) -> str:
    minutes, hours = seconds / 60, seconds / 3600
    if seconds < 100:
        return f"{max(0, seconds):.0f} s"
    if minutes < 100:
        return f"{minutes:.0f} min"
    return f"{hours:.1f} h" if hours < 48 else f"{hours / 24:.1f} days"


def verdict_lines(sites: Sequence[SiteHarvest], limit: int) -> Iterator[str]:
    """The sites by verdict, then up to `limit` of those with a problem, the newest first."""
    counts = ", ".join(f"{n:,} {verdict}" for verdict, n in count_verdicts(sites).items() if n)
    if not counts:
        return
    yield f"{counted(len(sites), 'site')}: {counts}."
    problems = [site for site in worst_first(sites) if has_problem(site.verdict)]
    # Sites that failed long ago must not crowd out new problems.
    shown = sorted(problems, key=lambda s: (not needs_person(s), -verdict_since(s)))[:limit]
    advised = set()
    for site in worst_first(shown):
        since = verdict_since(site)
        age = f" since harvest {since}" if since < site.harvest else ""
        missing = sum(site.downloads.missing.values()) if site.verdict != "incomplete" else 0
        counts = f" Missing: {missing:,} of {site.downloads.listed:,} listed." if missing else ""
        yield f"  {site.site}: {site.verdict}{age}. {site.evidence}{counts}"
        if site.advice not in advised:
            advised.add(site.advice)
            yield f"    {site.advice}"
    if rest := len(problems) - len(shown):
        yield f"  And {rest:,} more: see `newscrawl report` or `newscrawl status --json`."


def completeness_lines(sites: Sequence[SiteHarvest]) -> Iterator[str]:
    if sites:
        missing = missing_by_reason(sites)
        reasons = f" ({by_reason(missing)})" if missing else ""
        yield f"Stories: {listed_by(sites):,} listed, {missing.total():,} missing{reasons}."
    yield from gap_lines(sites)


def change_lines(sites: Sequence[SiteHarvest]) -> Iterator[str]:
    changes = count_changes(sites)
    if any(changes.values()):
        yield (
            f"Changes: {counted(changes['revised'], 'story', 'stories')} revised,"
            f" {changes['withdrawn']:,} withdrawn, {counted(changes['revisits'], 'revisit')}."
        )


def gap_lines(sites: Sequence[SiteHarvest]) -> Iterator[str]:
    """One line for each cause, however many sites there are."""
    if with_gaps := [site.site for site in sites if listing_gaps(site.downloads)]:
        yield f"Stories may have left a feed or list before it was read: {some(with_gaps)}."
    skipped = [(s.site, gap) for s in sites for gap in s.downloads.gaps if gap.listing is None]
    if skipped:
        span = period(min(gap.start for _, gap in skipped), max(gap.end for _, gap in skipped))
        yield (
            f"--since left a gap {span}: {some([*dict(skipped)])}."
            " A harvest without --since reaches back and closes it."
        )


def some(names: Sequence[str], most: int = NAMES_SHOWN) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def note_lines(harvest: Harvest, sites: Sequence[SiteHarvest]) -> Iterator[str]:
    """What is no fault of a site, but would surprise whoever did not hear of it."""
    slowed = sorted(sites, key=lambda site: -(site.downloads.crawl_delay or 0))
    extracted = [(site.site, site.extractions) for site in sites if site.extractions]
    topics = {
        "Slowed by Crawl-delay": [
            f"{site.site} ({site.downloads.crawl_delay:g} s)"
            for site in slowed
            if site.downloads.crawl_delay
        ],
        "Paused by Retry-After": [site.site for site in sites if site.downloads.paused],
        "Scope widened to where the start URL leads": [
            f"{site.site} (now also {', '.join(site.downloads.widened[:NAMES_SHOWN])})"
            for site in sites
            if site.downloads.widened
        ],
        "No story yet": [site.site for site in sites if site.verdict == "quiet" and site.advice],
        "Template rules that found nothing": [
            f"{name} ({field}: {counted(misses, 'page')})"
            for name, counts in extracted
            for field, misses in counts.template_misses.items()
            if misses
        ],
        "Pages that the extractor failed on": [
            f"{name} ({counts.failed:,})" for name, counts in extracted if counts.failed
        ],
    }
    yield from (f"{topic}: {some(names)}." for topic, names in topics.items() if names)
    yield from harvest.notes[:NOTES_SHOWN]
    if (rest := len(harvest.notes) - NOTES_SHOWN) > 0:
        yield f"And {counted(rest, 'more note')}: see `newscrawl status --json`."
