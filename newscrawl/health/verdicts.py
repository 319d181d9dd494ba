"""A verdict on each site's part in a harvest, compared with the site's own baseline."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import msgspec
from msgspec.structs import replace

from newscrawl.health import checks, drift
from newscrawl.health.baseline import FEW, Baseline, Diagnosis, baseline_of
from newscrawl.health.checks import never_read
from newscrawl.records import Downloads, Reason, SiteHarvest, Verdict
from newscrawl.text import counted
from newscrawl.times import iso

HISTORY = 1  # records that a verdict needs; the latest one holds the baseline

FAULTS: tuple[Verdict, ...] = (
    "unreachable",
    "blocked",
    "barred",
    "needs_browser",
    "yield_dropped",
    "drifted",
)
WORST_FIRST: tuple[Verdict, ...] = (*FAULTS, "behind", "incomplete", "quiet", "healthy", "retired")


def add_verdict(current: SiteHarvest, past: Sequence[SiteHarvest]) -> SiteHarvest:
    """Add the verdict, its evidence and the next thing to try. `past` is newest first."""
    previous = past[0] if past else None
    baseline = baseline_of(previous)
    if current.interrupted and previous and not current.downloads.listed:
        current = _with_counts_of(previous, current)
    diagnosis = _diagnose(current, previous, baseline)
    if previous is None or previous.verdict != diagnosis.verdict:
        baseline.since = current.harvest
    if diagnosis.verdict not in FAULTS:
        baseline.missing = dict(checks.failed_stories(current.downloads))
    if not current.interrupted:
        is_incomplete = diagnosis.verdict == "incomplete"
        baseline.lasting = is_incomplete and checks.is_lasting(current, previous)
    return replace(
        current,
        verdict=diagnosis.verdict,
        evidence=diagnosis.evidence,
        advice=diagnosis.advice,
        memory=msgspec.to_builtins(baseline),
    )


def needs_person(site: SiteHarvest) -> bool:
    """A site that is behind does not: a limit that was asked for may be the cause."""
    return site.verdict in FAULTS or bool(site.memory.get("lasting"))


def as_retired(last: SiteHarvest, since: float) -> SiteHarvest:
    """What is shown in place of a site's last record. That stays, in case the site returns."""
    return SiteHarvest(
        site=last.site,
        harvest=last.harvest,
        started=since,
        complete=True,
        downloads=Downloads(),
        verdict="retired",
        evidence=f"It left the list on {iso(since)[:10]}.",
    )


def has_problem(verdict: str) -> bool:
    return verdict not in ("healthy", "quiet", "retired")


def alarmed(sites: Collection[SiteHarvest], alarm_share: float) -> bool:
    faulty = sum(needs_person(site) for site in sites)
    return faulty > 0 and faulty / len(sites) > alarm_share


def verdict_since(site: SiteHarvest) -> int:
    """The harvest from which on the site has had its present verdict."""
    return int(site.memory.get("since", site.harvest))


def worst_first(sites: Iterable[SiteHarvest]) -> list[SiteHarvest]:
    """Among sites with the same verdict, the one that got it last comes first."""
    return sorted(sites, key=lambda site: (rank(site), -verdict_since(site), site.site))


def rank(site: SiteHarvest) -> int:
    """Lowest for the worst: whatever needs a person, and then by verdict."""
    return WORST_FIRST.index(site.verdict) - (len(WORST_FIRST) if needs_person(site) else 0)


def count_verdicts(sites: Iterable[SiteHarvest]) -> dict[str, int]:
    counts = Counter(site.verdict for site in sites)
    return {verdict: counts[verdict] for verdict in WORST_FIRST}


def _with_counts_of(previous: SiteHarvest, current: SiteHarvest) -> SiteHarvest:
    """An interrupted harvest has no time to count, which must not read as nothing missing."""
    last = previous.downloads
    downloads = replace(
        current.downloads,
        listed=last.listed,
        missing=last.missing,
        missing_examples=last.missing_examples,
    )
    return replace(current, downloads=downloads)


def _diagnose(current: SiteHarvest, previous: SiteHarvest | None, baseline: Baseline) -> Diagnosis:
    """Run the checks, the most serious first, and add what was normal to the baseline."""
    downloads = current.downloads
    share = baseline.period_share(current, previous)
    checks.update_start_links(downloads, baseline)
    if counts := current.extractions:
        # Empty pages are missing stories, and say nothing of the layout.
        stories = counts.stories - downloads.missing.get(Reason.EMPTY_PAGE, 0)
        drift.learn_rates(replace(counts, stories=max(stories, counts.articles)), baseline)

    fault = None if current.interrupted else checks.access_fault(current, baseline)
    if fault is None and current.complete and not never_read(downloads):
        fault = _yield_fault(current, previous, share, baseline)
    elif fault is None:
        fault = _earlier_fault(downloads, previous, share, baseline)
    baseline.has_stored = baseline.has_stored or downloads.stored > 0
    lists = downloads.listed or downloads.article_links or Reason.TOO_OLD in downloads.dropped
    baseline.has_stories = any(
        (baseline.has_stories, baseline.has_stored, baseline.start_articles, lists)
    )
    return (
        fault
        or drift.drift(baseline)
        or _behind(current, previous)
        or checks.incomplete(current, baseline)
        or _no_fault(downloads, baseline)
    )


def _yield_fault(
    current: SiteHarvest, previous: SiteHarvest | None, share: float, baseline: Baseline
) -> Diagnosis | None:
    downloads = current.downloads
    stories = downloads.fresh
    if downloads.script_shells and current.extractions:
        stories = min(stories, current.extractions.articles)
    low_yield = baseline.is_low_yield(stories, share)

    had_missing = previous is not None and any(previous.downloads.missing.values())
    caught_up = had_missing and downloads.listed and not any(downloads.missing.values())
    if not low_yield or caught_up or checks.start_recovered(baseline):
        baseline.open_fault = None
    below_usual = low_yield or stories <= share * baseline.usual_yield / 2
    if below_usual:
        baseline.open_fault = (
            checks.browser_fault(downloads, baseline)
            or checks.story_fault(downloads, baseline)
            or checks.listing_fault(downloads, baseline)
            or baseline.open_fault
        )
    start_page_fault = checks.start_page_fault(baseline) if below_usual else None
    if fault := baseline.open_fault or start_page_fault:
        baseline.start_was_empty = checks.start_is_empty(baseline)
        return fault

    checks.learn_links(downloads, baseline, low_yield=low_yield)
    # The first stories are a backlog, and so are those of a site that is catching up.
    waiting = max(downloads.left, downloads.urls.get("queued", 0))
    if baseline.has_stored and waiting <= max(stories, FEW):
        baseline.learn_yield(stories, share)
    return None


def _earlier_fault(
    downloads: Downloads, previous: SiteHarvest | None, share: float, baseline: Baseline
) -> Diagnosis | None:
    """A harvest that was cut short raises no alarm, and ends one only by bringing stories."""
    if not baseline.is_low_yield(downloads.fresh, share) or (downloads.fresh and downloads.left):
        baseline.open_fault = None
        return None
    if previous is None or previous.verdict not in FAULTS:
        return None
    if previous.verdict == "drifted" and baseline.open_fault is None:
        return None  # the extraction's own samples decide that
    if previous.verdict in ("unreachable", "barred") and downloads.answered:
        return baseline.open_fault
    return Diagnosis(previous.verdict, previous.evidence, previous.advice)


def _behind(current: SiteHarvest, previous: SiteHarvest | None) -> Diagnosis | None:
    if previous is None or current.interrupted:
        return None
    if previous.interrupted and previous.verdict != "behind":
        return None
    if not all(
        record.downloads.left >= FEW or never_read(record.downloads)
        for record in (current, previous)
    ):
        return None
    if left := current.downloads.left:
        evidence = f"{counted(left, 'new article')} left over, and not for the first time."
    else:
        evidence = "The harvest ended before the start page was read, and not for the first time."
    if paused := current.downloads.paused:
        evidence += f" Paused: {checks.clipped(paused)}."
        advice = checks.WAIT
    elif delay := current.downloads.crawl_delay:
        evidence += f" robots.txt asks for {delay:g} s between requests."
        advice = "Raise harvest.patience or --for, use --forever, or narrow the site's `channels`."
    else:
        advice = "Raise --for, --max-pages or harvest.patience, or the site's `priority`."
    return Diagnosis("behind", evidence, advice)


def _no_fault(downloads: Downloads, baseline: Baseline) -> Diagnosis:
    if downloads.stored:
        return Diagnosis("healthy", f"{counted(downloads.stored, 'new page')} stored.")
    if not baseline.has_stored:
        advice = "If the site does publish, try a wider --since, or `newscrawl sites check` on it."
        return Diagnosis("quiet", "The site answers, but no story has been stored yet.", advice)
    return Diagnosis("quiet", "Nothing new, and nothing is missing.")
