"""A verdict on each site's part in a harvest, judged against the site's own past."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import msgspec
from msgspec.structs import replace

from newscrawl.health import baseline, checks, drift
from newscrawl.health.baseline import FEW, Baseline, Diagnosis, baseline_of
from newscrawl.health.checks import never_read
from newscrawl.records import Downloads, Reason, SiteHarvest, Verdict
from newscrawl.text import counted

HISTORY = 1  # each record carries what the earlier ones taught

FAULTS: tuple[Verdict, ...] = (
    "unreachable",
    "blocked",
    "barred",
    "needs_browser",
    "yield_dropped",
    "drifted",
)
WORST_FIRST: tuple[Verdict, ...] = (*FAULTS, "behind", "incomplete", "quiet", "healthy")


def add_verdict(tonight: SiteHarvest, past: Sequence[SiteHarvest]) -> SiteHarvest:
    """Add the verdict, its evidence and the next thing to try. `past` is newest first."""
    previous = past[0] if past else None
    memory = baseline_of(previous)
    if tonight.interrupted and previous and not tonight.downloads.listed:
        tonight = _with_counts_of(previous, tonight)
    finding = _diagnose(tonight, previous, memory)
    if previous is None or previous.verdict != finding.verdict:
        memory.since = tonight.harvest
    if finding.verdict not in FAULTS:
        memory.missing = dict(checks.failed_stories(tonight.downloads))
    if not tonight.interrupted:
        is_incomplete = finding.verdict == "incomplete"
        memory.lasting = is_incomplete and checks.is_lasting(tonight, previous)
    return replace(
        tonight,
        verdict=finding.verdict,
        evidence=finding.evidence,
        advice=finding.advice,
        memory=msgspec.to_builtins(memory),
    )


def needs_person(site: SiteHarvest) -> bool:
    """A site that is behind does not: a limit that was asked for may be the cause."""
    return site.verdict in FAULTS or bool(site.memory.get("lasting"))


def is_troubled(verdict: str) -> bool:
    return verdict not in ("healthy", "quiet")


def alarmed(sites: Collection[SiteHarvest], alarm_share: float) -> bool:
    faulty = sum(needs_person(site) for site in sites)
    return faulty > 0 and faulty / len(sites) > alarm_share


def verdict_since(site: SiteHarvest) -> int:
    """The harvest from which on the site has had its present verdict."""
    return int(site.memory.get("since", site.harvest))


def worst_first(sites: Iterable[SiteHarvest]) -> list[SiteHarvest]:
    """Among sites with the same verdict, the one that has just turned comes first."""
    return sorted(sites, key=lambda site: (rank(site), -verdict_since(site), site.site))


def rank(site: SiteHarvest) -> int:
    """Lowest for the worst: whatever needs a person, and then by verdict."""
    return WORST_FIRST.index(site.verdict) - (len(WORST_FIRST) if needs_person(site) else 0)


def count_verdicts(sites: Iterable[SiteHarvest]) -> dict[str, int]:
    counts = Counter(site.verdict for site in sites)
    return {verdict: counts[verdict] for verdict in WORST_FIRST}


def _with_counts_of(previous: SiteHarvest, tonight: SiteHarvest) -> SiteHarvest:
    """An interrupted harvest has no time to count, which must not read as nothing missing."""
    last = previous.downloads
    downloads = replace(
        tonight.downloads,
        listed=last.listed,
        missing=last.missing,
        missing_examples=last.missing_examples,
    )
    return replace(tonight, downloads=downloads)


def _diagnose(tonight: SiteHarvest, previous: SiteHarvest | None, memory: Baseline) -> Diagnosis:
    """Weigh the signs in their order, and teach `memory` what was sound."""
    downloads = tonight.downloads
    share = baseline.share_of_night(tonight, previous, memory)
    checks.note_front(downloads, memory)
    if counts := tonight.extractions:
        # Empty pages are missing stories, and say nothing of the layout.
        stories = counts.stories - downloads.missing.get(Reason.EMPTY_PAGE, 0)
        drift.learn_rates(replace(counts, stories=max(stories, counts.articles)), memory)

    fault = None if tonight.interrupted else checks.access_fault(tonight, memory)
    if fault is None and tonight.complete and not never_read(downloads):
        fault = _yield_fault(tonight, previous, share, memory)
    elif fault is None:
        fault = _unrefuted(downloads, previous, share, memory)
    memory.gave = memory.gave or downloads.stored > 0
    lists = downloads.listed or downloads.article_links or Reason.TOO_OLD in downloads.dropped
    memory.has_stories = any((memory.has_stories, memory.gave, memory.listed, lists))
    return (
        fault
        or drift.drift(memory)
        or _behind(tonight, previous)
        or checks.incomplete(tonight, memory)
        or _well(downloads, memory)
    )


def _yield_fault(
    tonight: SiteHarvest, previous: SiteHarvest | None, share: float, memory: Baseline
) -> Diagnosis | None:
    downloads = tonight.downloads
    stories = downloads.fresh
    if downloads.script_shells and tonight.extractions:
        stories = min(stories, tonight.extractions.articles)
    thin = baseline.is_thin(stories, share, memory)

    was_short = previous is not None and any(previous.downloads.missing.values())
    made_up = was_short and downloads.listed and not any(downloads.missing.values())
    if not thin or made_up or checks.front_recovered(memory):
        memory.standing = None
    low = thin or stories <= share * memory.usual / 2
    if low:
        memory.standing = (
            checks.browser_fault(downloads, memory)
            or checks.story_fault(downloads, memory)
            or checks.listing_fault(downloads, memory)
            or memory.standing
        )
    front_fault = checks.front_fault(memory) if low else None
    if fault := memory.standing or front_fault:
        memory.bare = checks.front_is_bare(memory)
        return fault

    checks.learn_structure(downloads, memory, thin=thin)
    # The first stories are a backlog, and so are those of a site that is catching up.
    waiting = max(downloads.left, downloads.urls.get("queued", 0))
    if memory.gave and waiting <= max(stories, FEW):
        baseline.learn_rhythm(stories, share, memory)
    return None


def _unrefuted(
    downloads: Downloads, previous: SiteHarvest | None, share: float, memory: Baseline
) -> Diagnosis | None:
    """A harvest that was cut short raises no alarm, and ends one only by bringing stories."""
    if not baseline.is_thin(downloads.fresh, share, memory) or (downloads.fresh and downloads.left):
        memory.standing = None
        return None
    if previous is None or previous.verdict not in FAULTS:
        return None
    if previous.verdict == "drifted" and memory.standing is None:
        return None  # the extraction's own samples decide that
    if previous.verdict in ("unreachable", "barred") and downloads.answered:
        return memory.standing
    return Diagnosis(previous.verdict, previous.evidence, previous.advice)


def _behind(tonight: SiteHarvest, previous: SiteHarvest | None) -> Diagnosis | None:
    if previous is None or tonight.interrupted:
        return None
    if previous.interrupted and previous.verdict != "behind":
        return None
    if not all(
        night.downloads.left >= FEW or never_read(night.downloads) for night in (tonight, previous)
    ):
        return None
    if left := tonight.downloads.left:
        evidence = f"{counted(left, 'fresh article')} left over, and not for the first time."
    else:
        evidence = "The harvest ended before the start page was read, and not for the first time."
    if paused := tonight.downloads.paused:
        evidence += f" Paused: {checks.clipped(paused)}."
        advice = checks.WAIT
    elif delay := tonight.downloads.crawl_delay:
        evidence += f" robots.txt asks for {delay:g} s between requests."
        advice = "Raise harvest.patience or --for, use --forever, or narrow the site's `channels`."
    else:
        advice = "Raise --for, --max-pages or harvest.patience, or the site's `priority`."
    return Diagnosis("behind", evidence, advice)


def _well(downloads: Downloads, memory: Baseline) -> Diagnosis:
    if downloads.stored:
        return Diagnosis("healthy", f"{counted(downloads.stored, 'new page')} stored.")
    if not memory.gave:
        advice = "If the site does publish, try a wider --since, or `newscrawl sites check` on it."
        return Diagnosis("quiet", "The site answers, but has not brought a story yet.", advice)
    return Diagnosis("quiet", "Nothing new, and nothing is missing.")
