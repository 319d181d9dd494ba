"""The checks behind a verdict. None does I/O, and each returns a diagnosis or None.

- Access: blocks, robots.txt and dead servers. These need no baseline.
- Low yield: a quiet site still lists its stories, while a broken one shows other signs.
- Completeness: what the site lists, compared with what is exported.

The checks of extraction quality are in drift.py.
"""

from collections import Counter
from collections.abc import Iterator
from statistics import median_low

from newscrawl.health.baseline import FEW, Baseline, Diagnosis
from newscrawl.health.reasons import (
    ASK_PUBLISHER,
    EXTRACTION_FAILED,
    FAILURES,
    MORE_TIME,
    OPEN_ONE,
    QUEUED,
    UNEXTRACTED,
    advice_on_missing,
    by_reason,
    failures_in,
    words_for,
)
from newscrawl.records import Downloads, Gap, Reason, SiteHarvest, Verdict, Wall
from newscrawl.text import counted
from newscrawl.times import iso

REFUSALS = (Reason.BLOCKED, Reason.FORBIDDEN, Reason.RATE_LIMITED)
OUT_OF_SCOPE = (Reason.WHITELIST, Reason.CHANNEL, Reason.EXCLUDED)
ASK_FOR_ROBOTS = (
    "Ask the publisher to allow newscrawl, or drop the site. `newscrawl why URL` names the rule."
)
SET_COOKIES = "Log in or accept the consent form in a browser, and copy its `cookies` to the site."
LONGEST_EXAMPLE = 200

HARVESTS_KEPT = 8
MIN_LISTING = 5  # article links; the loss of fewer may be chance
LISTING_SIZE = 10
FAILED = "failed"
CHECK_SITE = (
    "Run `newscrawl sites check` on the site to see its links by class. After a redesign it may"
    " need a new `start`, or a feed or sitemap added to it."
)
USE_BROWSER = 'Set downloader = "browser" in the site\'s file, or start at a feed or sitemap.'
SCOPE_KEYS: dict[str, str] = {
    Reason.WHITELIST: "domains",
    Reason.CHANNEL: "channels",
    Reason.EXCLUDED: "exclude",
}
WAITING = (QUEUED, UNEXTRACTED)  # missing only because time ran out
LASTING_SHARE = 0.1  # of the listed stories
CLOSE_GAP = (
    "Harvest more often. To get these stories, add a sitemap, section or archive page that lists"
    " them to the site's `start`, and harvest with a --since that reaches back to them."
)
WAIT = "A later harvest continues. If it recurs, raise fetch.delay and set fetch.contact."


# Access


def access_fault(current: SiteHarvest, baseline: Baseline) -> Diagnosis | None:
    downloads = current.downloads
    if _is_blocked(downloads, baseline):
        return _block_diagnosis(downloads)
    if downloads.fresh:
        return None
    if reason := _start_failure(downloads):
        return _no_access(downloads, reason, "The start page failed")
    failures = failures_in(downloads.outcomes)
    # A start page that is still to be retried has no reason yet.
    if not downloads.answered and failures.total() >= (1 if current.complete else 2):
        return _no_access(downloads, failures.most_common(1)[0][0], "No page could be downloaded")
    return None


def _example(downloads: Downloads, reason: str) -> str:
    text = clipped(downloads.examples.get(reason, ""))
    return f" ({text})" if text else ""


def clipped(text: str) -> str:
    return text if len(text) <= LONGEST_EXAMPLE else text[:LONGEST_EXAMPLE] + "…"


def _is_blocked(downloads: Downloads, baseline: Baseline) -> bool:
    """One members-only page does not make a blocked site, unless no story was ever stored."""
    still_blocked, given_up = (
        downloads.blocked is not None,
        downloads.stories.get(Reason.BLOCKED, 0),
    )
    known = sum(baseline.missing.get(reason, 0) for reason in REFUSALS)
    withheld = given_up + (downloads.left if still_blocked else 0) - known
    if downloads.fresh:
        return still_blocked and withheld >= FEW
    no_access = not downloads.answered or Reason.BLOCKED in downloads.starts.values()
    return (still_blocked and no_access) or withheld > (1 if baseline.has_stored else 0)


def _block_diagnosis(downloads: Downloads) -> Diagnosis:
    block = downloads.blocked or f"block page{_example(downloads, Reason.BLOCKED)}"
    evidence = f"The site blocks the crawler: {block}."
    if downloads.left:
        evidence += f" {counted(downloads.left, 'article')} left waiting."
    needs_cookies = downloads.wall in (Wall.CONSENT, Wall.LOGIN)
    return Diagnosis("blocked", evidence, SET_COOKIES if needs_cookies else ASK_PUBLISHER)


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


def _no_access(downloads: Downloads, reason: str, lead: str) -> Diagnosis:
    if reason == Reason.ROBOTS:
        return Diagnosis("barred", "robots.txt forbids the start page.", ASK_FOR_ROBOTS)
    if reason in OUT_OF_SCOPE:
        evidence = f"The start page redirects to an address that is {words_for(reason)}."
        return Diagnosis("unreachable", evidence, "Correct the site's `start` or `domains`.")
    words, advice = FAILURES[reason]
    verdict: Verdict = "blocked" if reason in REFUSALS else "unreachable"
    paused = f" Paused: {clipped(downloads.paused)}." if downloads.paused else ""
    return Diagnosis(verdict, f"{lead}: {words}{_example(downloads, reason)}.{paused}", advice)


# Low yield


def update_start_links(downloads: Downloads, baseline: Baseline) -> None:
    """A start page that did not change still holds what it held when it was last read.

    A feed or news sitemap may empty while its site is quiet, so its highest count is kept.
    """
    before = {
        url: baseline.start_links.get(url, {}).get("articles", 0) for url in downloads.start_feeds
    }
    unchanged = {
        url: links for url, links in baseline.start_links.items() if url in downloads.starts
    }
    baseline.start_links = (
        unchanged if downloads.starts else baseline.start_links
    ) | downloads.front
    for url, articles in before.items():
        links = baseline.start_links[url]
        baseline.start_links[url] = links | {"articles": max(articles, links["articles"])}


def learn_links(downloads: Downloads, baseline: Baseline, *, low_yield: bool) -> None:
    start = _start_links(baseline)
    baseline.start_was_empty = False
    if low_yield:
        baseline.start_articles = baseline.start_articles or start["articles"]
        return
    baseline.start_articles, baseline.page_articles = (
        start["articles"],
        downloads.article_links - downloads.feed_links,
    )
    for series, counts in (
        (baseline.out_of_scope, {str(rule): start[rule] for rule in OUT_OF_SCOPE}),
        (baseline.losses, _losses(downloads, baseline)),
    ):
        for key, count in counts.items():
            series[key] = [*series.get(key, ()), count][-HARVESTS_KEPT:]


def start_is_empty(baseline: Baseline) -> bool:
    return not _start_links(baseline)["articles"]


def start_recovered(baseline: Baseline) -> bool:
    return baseline.start_was_empty and not start_is_empty(baseline)


def start_page_fault(baseline: Baseline) -> Diagnosis | None:
    """A fault that the start pages show. It is checked again in every harvest."""
    start = _start_links(baseline)
    for rule in OUT_OF_SCOPE:
        if _links_left_scope(rule, start, baseline):
            return Diagnosis(
                "yield_dropped",
                f"The start page has {start[rule]:,} links that are {words_for(rule)}, where it"
                f" had {baseline.out_of_scope[rule][-1]:,}, and few new stories came.",
                f"The stories seem to have moved: review the site's `{SCOPE_KEYS[rule]}`.",
            )
    if (
        baseline.start_links
        and baseline.start_articles >= MIN_LISTING
        and start["articles"] <= baseline.start_articles / 5
    ):
        return Diagnosis(
            "yield_dropped",
            f"The start page answers, but lists {counted(start['articles'], 'article')} where it"
            f" listed {baseline.start_articles:,}.",
            CHECK_SITE,
        )
    return None


def browser_fault(downloads: Downloads, baseline: Baseline) -> Diagnosis | None:
    shells = downloads.script_shells
    read = downloads.answered - downloads.unchanged
    most_pages = shells >= max(_enough_to_explain(baseline), read / 2)
    uses_only_feeds = baseline.has_stored and not baseline.page_articles
    has_no_source = not (downloads.article_links or uses_only_feeds)
    lists_nothing = start_is_empty(baseline) and (baseline.start_articles or has_no_source)
    if not shells or not (most_pages or lists_nothing):
        return None
    pages = "A page is" if shells == 1 else f"{shells:,} pages are"
    return Diagnosis("needs_browser", f"{pages} empty until JavaScript runs.", USE_BROWSER)


def listing_fault(downloads: Downloads, baseline: Baseline) -> Diagnosis | None:
    """For a site whose start page never listed articles itself, only its sections did."""
    if baseline.start_articles or baseline.page_articles < MIN_LISTING or not downloads.answered:
        return None
    if downloads.article_links or downloads.unchanged:
        return None
    evidence = (
        f"The pages answer, but list no articles where they listed {baseline.page_articles:,}."
    )
    return Diagnosis("yield_dropped", evidence, CHECK_SITE)


def story_fault(downloads: Downloads, baseline: Baseline) -> Diagnosis | None:
    """New stories were listed, but they failed, are forbidden or are not recognised as news."""
    lost = {
        cause: count
        for cause, count in _losses(downloads, baseline).items()
        if count >= max(_enough_to_explain(baseline), 2 * downloads.fresh)
        and count > 2 * _usual_loss(cause, downloads, baseline)
    }
    if count := lost.get(Reason.ROBOTS):
        return Diagnosis("barred", f"robots.txt forbids {count:,} new stories.", ASK_FOR_ROBOTS)
    if FAILED in lost:
        failures = failures_in(downloads.stories) or failures_in(downloads.outcomes)
        reason = failures.most_common(1)[0][0]
        evidence = f"New stories failed: {by_reason(failures, 3)}"
        evidence += f"{_example(downloads, reason)}."
        if reason in REFUSALS:
            return Diagnosis("blocked", evidence, ASK_PUBLISHER)
        if not baseline.has_stored:
            return Diagnosis("unreachable", evidence, OPEN_ONE)
        if not downloads.missing:  # else the site is incomplete, and the next harvest may fix it
            return Diagnosis("yield_dropped", evidence, OPEN_ONE)
    if count := lost.get(Reason.WHITELIST):
        evidence = f"{count:,} new stories lead out of the site's scope."
        advice = "`newscrawl why URL` names the rule; review the site's `domains` and `channels`."
        return Diagnosis("yield_dropped", evidence, advice) if baseline.has_stored else None
    # Exploring turns up a few pages that are not news even on a quiet day.
    if baseline.has_stored and (count := lost.get(Reason.NOT_NEWS, 0)) > FEW:
        evidence = f"{count:,} pages that were listed as stories were not recognised as news."
        advice = "Save one and try `newscrawl parse` on it; a [[template]] can name its body."
        return Diagnosis("drifted", evidence, advice)
    return None


def _enough_to_explain(baseline: Baseline) -> float:
    """How many lost stories explain a low yield. A listing shows few of a large site's."""
    return max(FEW, min(baseline.usual_yield / 2, LISTING_SIZE))


def _start_links(baseline: Baseline) -> Counter[str]:
    return sum(map(Counter, baseline.start_links.values()), Counter[str]())


def _losses(downloads: Downloads, baseline: Baseline) -> dict[str, int]:
    """Stories that were missing before are asked for again, and are no new loss."""
    stories, known = downloads.stories, baseline.missing
    retrying = min(downloads.left, failures_in(downloads.outcomes).total())
    return {
        FAILED: max(0, max(failures_in(stories).total(), retrying) - failures_in(known).total()),
        Reason.ROBOTS.value: stories.get(Reason.ROBOTS, 0),
        Reason.WHITELIST.value: sum(stories.get(rule, 0) for rule in OUT_OF_SCOPE),
        Reason.NOT_NEWS.value: stories.get(Reason.NOT_NEWS, 0),
    }


def _usual_loss(cause: str, downloads: Downloads, baseline: Baseline) -> float:
    loss = median_low(baseline.losses.get(cause) or [0])
    if cause == Reason.ROBOTS and baseline.usual_yield:
        # New barred links, such as print views, come with new stories.
        return loss * min(1, downloads.fresh / baseline.usual_yield)
    return loss


def _links_left_scope(rule: str, start: Counter[str], baseline: Baseline) -> bool:
    count, past = start[rule], baseline.out_of_scope.get(rule)
    if not past or count - max(past) < _enough_to_explain(baseline) + 2 * (max(past) - min(past)):
        return False
    if rule == Reason.WHITELIST or not max(past):
        return True
    # Other channels go on publishing while ours is quiet, so a mere rise says little.
    displaced = start["articles"] <= baseline.start_articles / 2
    return displaced or (len(past) > 1 and count > 2 * max(past))


# Completeness


def incomplete(current: SiteHarvest, baseline: Baseline) -> Diagnosis | None:
    """All the evidence, with the advice for the most serious part."""
    if not (parts := list(_missing_parts(current, baseline))):
        return None
    evidence, advice = zip(*parts, strict=True)
    return Diagnosis("incomplete", " ".join(evidence), advice[0])


def is_lasting(current: SiteHarvest, previous: SiteHarvest | None) -> bool:
    """Whether further harvests are unlikely to bring what is missing."""
    downloads = current.downloads
    if listing_gaps(downloads):
        return True
    if previous is None:
        return False
    before = {
        story.url for story in previous.downloads.missing_examples if story.reason not in WAITING
    }
    stayed = any(story.harvests > 1 or story.url in before for story in downloads.missing_examples)
    count = min(failed_stories(downloads).total(), failed_stories(previous.downloads).total())
    return stayed and count >= max(FEW, LASTING_SHARE * downloads.listed)


def failed_stories(downloads: Downloads) -> Counter[str]:
    """The missing stories that were tried, by reason."""
    return Counter({reason: n for reason, n in downloads.missing.items() if reason not in WAITING})


def never_read(downloads: Downloads) -> bool:
    """The harvest ended before the site's start page was requested."""
    return not downloads.answered and not downloads.starts


def listing_gaps(downloads: Downloads) -> list[Gap]:
    return [gap for gap in downloads.gaps if gap.listing]


def period(start: float, end: float) -> str:
    first, last = (iso(time)[:16].replace("T", " ") for time in (start, end))
    return f"from {first} to {last} UTC"


def _missing_parts(current: SiteHarvest, baseline: Baseline) -> Iterator[tuple[str, str]]:
    downloads = current.downloads
    if gaps := listing_gaps(downloads):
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
    failed = current.extractions.failed if current.extractions else 0
    if failed > downloads.missing.get(EXTRACTION_FAILED, 0):
        evidence = f"The extraction of {counted(failed, 'page')} failed."
        yield evidence, advice_on_missing(EXTRACTION_FAILED)
    if unread := downloads.unread:
        more = f" and {counted(len(unread) - 1, 'other source')}" if unread[1:] else ""
        advice = "Open it in a browser. If it has moved, add its new address to the site's `start`."
        yield f"{clipped(unread[0])}{more} used to answer, and could not be read.", advice

    if never_read(downloads):
        yield "The harvest ended before the start page was read.", MORE_TIME
    elif downloads.left > sum(downloads.missing.values()):
        yield f"{counted(downloads.left, 'new article')} left for the next harvest.", MORE_TIME
    elif current.interrupted or not current.complete:
        yield "The harvest ended before this site was done.", MORE_TIME
    elif not baseline.has_stories:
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
