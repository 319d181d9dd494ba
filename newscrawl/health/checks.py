"""Could we get in? Blocks, robots.txt and dead servers show without any history."""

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
from newscrawl.records import Downloads, Gap, Reason, SiteHarvest, Verdict
from newscrawl.text import counted
from newscrawl.times import iso

REFUSALS = (Reason.BLOCKED, Reason.FORBIDDEN, Reason.RATE_LIMITED)
OUT_OF_SCOPE = (Reason.WHITELIST, Reason.CHANNEL, Reason.EXCLUDED)
OBEY_ROBOTS = (
    "Ask the publisher to allow newscrawl, or drop the site. `newscrawl why URL` names the rule."
)
LONGEST_EXAMPLE = 200


def access_fault(tonight: SiteHarvest, memory: Baseline) -> Diagnosis | None:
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


def _walled(downloads: Downloads, memory: Baseline) -> bool:
    """One members-only page does not make a blocked site, unless it is all there ever was."""
    stands, given_up = downloads.blocked is not None, downloads.stories.get(Reason.BLOCKED, 0)
    known = sum(memory.missing.get(reason, 0) for reason in REFUSALS)
    withheld = given_up + (downloads.left if stands else 0) - known
    if downloads.fresh:
        return stands and withheld >= FEW
    shut_out = not downloads.answered or Reason.BLOCKED in downloads.starts.values()
    return (stands and shut_out) or withheld > (1 if memory.gave else 0)


def _wall(downloads: Downloads) -> Diagnosis:
    wall = downloads.blocked or f"block page{example(downloads, Reason.BLOCKED)}"
    evidence = f"A wall stood in the way: {wall}."
    if downloads.left:
        evidence += f" {counted(downloads.left, 'article')} left waiting."
    advice = "Give the site the `cookies` of a visitor who is past the wall."
    return Diagnosis(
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


def _shut_out(downloads: Downloads, reason: str, lead: str) -> Diagnosis:
    if reason == Reason.ROBOTS:
        return Diagnosis("barred", "robots.txt forbids the start page.", OBEY_ROBOTS)
    if reason in OUT_OF_SCOPE:
        evidence = f"The start page redirects to an address that is {words_for(reason)}."
        return Diagnosis("unreachable", evidence, "Correct the site's `start` or `domains`.")
    words, advice = FAILURES[reason]
    verdict: Verdict = "blocked" if reason in REFUSALS else "unreachable"
    paused = f" Paused: {clipped(downloads.paused)}." if downloads.paused else ""
    return Diagnosis(verdict, f"{lead}: {words}{example(downloads, reason)}.{paused}", advice)


# Why did little come? A resting site still lists its stories; a broken one shows other signs.


KEPT = 8
A_LISTING = 5  # article links, from which on their loss means something
A_PAGEFUL = 10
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


def note_front(downloads: Downloads, memory: Baseline) -> None:
    """A start page that did not change still holds what it held when it was last read.

    A feed or news sitemap may empty while its site rests, so its fullest count stands.
    """
    before = {url: memory.front.get(url, {}).get("articles", 0) for url in downloads.start_feeds}
    unchanged = {url: links for url, links in memory.front.items() if url in downloads.starts}
    memory.front = (unchanged if downloads.starts else memory.front) | downloads.front
    for url, articles in before.items():
        links = memory.front[url]
        memory.front[url] = links | {"articles": max(articles, links["articles"])}


def learn_structure(downloads: Downloads, memory: Baseline, *, thin: bool) -> None:
    front = _front(memory)
    memory.bare = False
    if thin:
        memory.listed = memory.listed or front["articles"]
        return
    memory.listed, memory.links = front["articles"], downloads.article_links - downloads.feed_links
    for series, counts in (
        (memory.strays, {str(rule): front[rule] for rule in OUT_OF_SCOPE}),
        (memory.losses, _losses(downloads, memory)),
    ):
        for key, count in counts.items():
            series[key] = [*series.get(key, ()), count][-KEPT:]


def front_is_bare(memory: Baseline) -> bool:
    return not _front(memory)["articles"]


def front_recovered(memory: Baseline) -> bool:
    return memory.bare and not front_is_bare(memory)


def front_fault(memory: Baseline) -> Diagnosis | None:
    """What the start pages show. It is seen anew in every harvest."""
    front = _front(memory)
    for rule in OUT_OF_SCOPE:
        if _strayed(rule, front, memory):
            return Diagnosis(
                "yield_dropped",
                f"The start page has {front[rule]:,} links that are {words_for(rule)}, where it"
                f" had {memory.strays[rule][-1]:,}, and few new stories came.",
                f"The stories seem to have moved: review the site's `{SCOPE_KEYS[rule]}`.",
            )
    if memory.front and memory.listed >= A_LISTING and front["articles"] <= memory.listed / 5:
        return Diagnosis(
            "yield_dropped",
            f"The start page answers, but lists {counted(front['articles'], 'article')} where it"
            f" listed {memory.listed:,}.",
            CHECK_SITE,
        )
    return None


def browser_fault(downloads: Downloads, memory: Baseline) -> Diagnosis | None:
    shells = downloads.script_shells
    read = downloads.answered - downloads.unchanged
    most_pages = shells >= max(_many(memory), read / 2)
    lives_on_feeds = memory.gave and not memory.links
    has_no_source = not (downloads.article_links or lives_on_feeds)
    lists_nothing = front_is_bare(memory) and (memory.listed or has_no_source)
    if not shells or not (most_pages or lists_nothing):
        return None
    pages = "A page is" if shells == 1 else f"{shells:,} pages are"
    return Diagnosis("needs_browser", f"{pages} empty until JavaScript runs.", USE_BROWSER)


def listing_fault(downloads: Downloads, memory: Baseline) -> Diagnosis | None:
    """For a site whose start page never listed articles itself, only its sections did."""
    if memory.listed or memory.links < A_LISTING or not downloads.answered:
        return None
    if downloads.article_links or downloads.unchanged:
        return None
    evidence = f"The pages answer, but list no articles where they listed {memory.links:,}."
    return Diagnosis("yield_dropped", evidence, CHECK_SITE)


def story_fault(downloads: Downloads, memory: Baseline) -> Diagnosis | None:
    """New stories were listed, but they failed, are forbidden or do not read as news."""
    lost = {
        cause: count
        for cause, count in _losses(downloads, memory).items()
        if count >= max(_many(memory), 2 * downloads.fresh)
        and count > 2 * _usual_loss(cause, downloads, memory)
    }
    if count := lost.get(Reason.ROBOTS):
        return Diagnosis("barred", f"robots.txt forbids {count:,} new stories.", OBEY_ROBOTS)
    if FAILED in lost:
        failures = failures_in(downloads.stories) or failures_in(downloads.outcomes)
        reason = failures.most_common(1)[0][0]
        evidence = f"New stories failed: {by_reason(failures, 3)}"
        evidence += f"{example(downloads, reason)}."
        if reason in REFUSALS:
            return Diagnosis("blocked", evidence, ASK_PUBLISHER)
        if not memory.gave:
            return Diagnosis("unreachable", evidence, OPEN_ONE)
        if not downloads.missing:  # else the site is incomplete, and the next harvest may mend it
            return Diagnosis("yield_dropped", evidence, OPEN_ONE)
    if count := lost.get(Reason.WHITELIST):
        evidence = f"{count:,} new stories lead out of the site's scope."
        advice = "`newscrawl why URL` names the rule; review the site's `domains` and `channels`."
        return Diagnosis("yield_dropped", evidence, advice) if memory.gave else None
    # Exploring turns up a few pages that are not news on the quietest night.
    if memory.gave and (count := lost.get(Reason.NOT_NEWS, 0)) > FEW:
        evidence = f"{count:,} pages that were listed as stories do not read as news."
        advice = "Save one and try `newscrawl parse` on it; a [[template]] can name its body."
        return Diagnosis("drifted", evidence, advice)
    return None


def _many(memory: Baseline) -> float:
    """Enough stories to explain a thin night. A listing shows only so many of a large site's."""
    return max(FEW, min(memory.usual / 2, A_PAGEFUL))


def _front(memory: Baseline) -> Counter[str]:
    return sum(map(Counter, memory.front.values()), Counter[str]())


def _losses(downloads: Downloads, memory: Baseline) -> dict[str, int]:
    """Stories that were missing before are asked for again, and are no new loss."""
    stories, known = downloads.stories, memory.missing
    retrying = min(downloads.left, failures_in(downloads.outcomes).total())
    return {
        FAILED: max(0, max(failures_in(stories).total(), retrying) - failures_in(known).total()),
        Reason.ROBOTS.value: stories.get(Reason.ROBOTS, 0),
        Reason.WHITELIST.value: sum(stories.get(rule, 0) for rule in OUT_OF_SCOPE),
        Reason.NOT_NEWS.value: stories.get(Reason.NOT_NEWS, 0),
    }


def _usual_loss(cause: str, downloads: Downloads, memory: Baseline) -> float:
    loss = median_low(memory.losses.get(cause) or [0])
    if cause == Reason.ROBOTS and memory.usual:
        # New barred links, such as print views, come with new stories.
        return loss * min(1, downloads.fresh / memory.usual)
    return loss


def _strayed(rule: str, front: Counter[str], memory: Baseline) -> bool:
    count, past = front[rule], memory.strays.get(rule)
    if not past or count - max(past) < _many(memory) + 2 * (max(past) - min(past)):
        return False
    if rule == Reason.WHITELIST or not max(past):
        return True
    # Other channels go on publishing while ours rests, so a mere rise says little.
    displaced = front["articles"] <= memory.listed / 2
    return displaced or (len(past) > 1 and count > 2 * max(past))


# Is every story there? What the site lists is held against what is exported.


WAITING = (QUEUED, UNEXTRACTED)  # only for want of time
SIZEABLE = 0.1  # of the listed stories
CLOSE_GAP = (
    "Harvest more often. To get these stories, add a sitemap, section or archive page that lists"
    " them to the site's `start`, and harvest with a --since that reaches back to them."
)
WAIT = "A harvest after that time goes on. If it recurs, raise fetch.delay and set fetch.contact."


def incomplete(tonight: SiteHarvest, memory: Baseline) -> Diagnosis | None:
    """All the evidence, with the advice for the gravest part."""
    if not (parts := list(_shortfalls(tonight, memory))):
        return None
    evidence, advice = zip(*parts, strict=True)
    return Diagnosis("incomplete", " ".join(evidence), advice[0])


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


def _shortfalls(tonight: SiteHarvest, memory: Baseline) -> Iterator[tuple[str, str]]:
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
