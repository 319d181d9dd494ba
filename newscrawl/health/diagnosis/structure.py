"""Why did little come? A resting site still lists its stories; a broken one shows other signs."""

from collections import Counter
from statistics import median_low

from newscrawl.health.diagnosis.access import OBEY_ROBOTS, OUT_OF_SCOPE, REFUSALS, example
from newscrawl.health.diagnosis.memory import FEW, Finding, Memory
from newscrawl.health.reasons import ASK_PUBLISHER, OPEN_ONE, by_reason, failures_in, words_for
from newscrawl.records import Downloads, Reason
from newscrawl.text import counted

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


def note_front(downloads: Downloads, memory: Memory) -> None:
    """A start page that did not change still holds what it held when it was last read.

    A feed or news sitemap may empty while its site rests, so its fullest count stands.
    """
    before = {url: memory.front.get(url, {}).get("articles", 0) for url in downloads.start_feeds}
    unchanged = {url: links for url, links in memory.front.items() if url in downloads.starts}
    memory.front = (unchanged if downloads.starts else memory.front) | downloads.front
    for url, articles in before.items():
        links = memory.front[url]
        memory.front[url] = links | {"articles": max(articles, links["articles"])}


def learn_structure(downloads: Downloads, memory: Memory, *, thin: bool) -> None:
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


def front_is_bare(memory: Memory) -> bool:
    return not _front(memory)["articles"]


def front_recovered(memory: Memory) -> bool:
    return memory.bare and not front_is_bare(memory)


def front_fault(memory: Memory) -> Finding | None:
    """What the start pages show. It is seen anew in every harvest."""
    front = _front(memory)
    for rule in OUT_OF_SCOPE:
        if _strayed(rule, front, memory):
            return Finding(
                "yield_dropped",
                f"The start page has {front[rule]:,} links that are {words_for(rule)}, where it"
                f" had {memory.strays[rule][-1]:,}, and few new stories came.",
                f"The stories seem to have moved: review the site's `{SCOPE_KEYS[rule]}`.",
            )
    if memory.front and memory.listed >= A_LISTING and front["articles"] <= memory.listed / 5:
        return Finding(
            "yield_dropped",
            f"The start page answers, but lists {counted(front['articles'], 'article')} where it"
            f" listed {memory.listed:,}.",
            CHECK_SITE,
        )
    return None


def browser_fault(downloads: Downloads, memory: Memory) -> Finding | None:
    shells = downloads.script_shells
    read = downloads.answered - downloads.unchanged
    most_pages = shells >= max(_many(memory), read / 2)
    lives_on_feeds = memory.gave and not memory.links
    has_no_source = not (downloads.article_links or lives_on_feeds)
    lists_nothing = front_is_bare(memory) and (memory.listed or has_no_source)
    if not shells or not (most_pages or lists_nothing):
        return None
    pages = "A page is" if shells == 1 else f"{shells:,} pages are"
    return Finding("needs_browser", f"{pages} empty until JavaScript runs.", USE_BROWSER)


def listing_fault(downloads: Downloads, memory: Memory) -> Finding | None:
    """For a site whose start page never listed articles itself, only its sections did."""
    if memory.listed or memory.links < A_LISTING or not downloads.answered:
        return None
    if downloads.article_links or downloads.unchanged:
        return None
    evidence = f"The pages answer, but list no articles where they listed {memory.links:,}."
    return Finding("yield_dropped", evidence, CHECK_SITE)


def story_fault(downloads: Downloads, memory: Memory) -> Finding | None:
    """New stories were listed, but they failed, are forbidden or do not read as news."""
    lost = {
        cause: count
        for cause, count in _losses(downloads, memory).items()
        if count >= max(_many(memory), 2 * downloads.fresh)
        and count > 2 * _usual_loss(cause, downloads, memory)
    }
    if count := lost.get(Reason.ROBOTS):
        return Finding("barred", f"robots.txt forbids {count:,} new stories.", OBEY_ROBOTS)
    if FAILED in lost:
        failures = failures_in(downloads.stories) or failures_in(downloads.outcomes)
        reason = failures.most_common(1)[0][0]
        evidence = f"New stories failed: {by_reason(failures, 3)}"
        evidence += f"{example(downloads, reason)}."
        if reason in REFUSALS:
            return Finding("blocked", evidence, ASK_PUBLISHER)
        if not memory.gave:
            return Finding("unreachable", evidence, OPEN_ONE)
        if not downloads.missing:  # else the site is incomplete, and the next harvest may mend it
            return Finding("yield_dropped", evidence, OPEN_ONE)
    if count := lost.get(Reason.WHITELIST):
        evidence = f"{count:,} new stories lead out of the site's scope."
        advice = "`newscrawl why URL` names the rule; review the site's `domains` and `channels`."
        return Finding("yield_dropped", evidence, advice) if memory.gave else None
    # Exploring turns up a few pages that are not news on the quietest night.
    if memory.gave and (count := lost.get(Reason.NOT_NEWS, 0)) > FEW:
        evidence = f"{count:,} pages that were listed as stories do not read as news."
        advice = "Save one and try `newscrawl parse` on it; a [[template]] can name its body."
        return Finding("drifted", evidence, advice)
    return None


def _many(memory: Memory) -> float:
    """Enough stories to explain a thin night. A listing shows only so many of a large site's."""
    return max(FEW, min(memory.usual / 2, A_PAGEFUL))


def _front(memory: Memory) -> Counter[str]:
    return sum(map(Counter, memory.front.values()), Counter[str]())


def _losses(downloads: Downloads, memory: Memory) -> dict[str, int]:
    """Stories that were missing before are asked for again, and are no new loss."""
    stories, known = downloads.stories, memory.missing
    retrying = min(downloads.left, failures_in(downloads.outcomes).total())
    return {
        FAILED: max(0, max(failures_in(stories).total(), retrying) - failures_in(known).total()),
        Reason.ROBOTS.value: stories.get(Reason.ROBOTS, 0),
        Reason.WHITELIST.value: sum(stories.get(rule, 0) for rule in OUT_OF_SCOPE),
        Reason.NOT_NEWS.value: stories.get(Reason.NOT_NEWS, 0),
    }


def _usual_loss(cause: str, downloads: Downloads, memory: Memory) -> float:
    loss = median_low(memory.losses.get(cause) or [0])
    if cause == Reason.ROBOTS and memory.usual:
        # New barred links, such as print views, come with new stories.
        return loss * min(1, downloads.fresh / memory.usual)
    return loss


def _strayed(rule: str, front: Counter[str], memory: Memory) -> bool:
    count, past = front[rule], memory.strays.get(rule)
    if not past or count - max(past) < _many(memory) + 2 * (max(past) - min(past)):
        return False
    if rule == Reason.WHITELIST or not max(past):
        return True
    # Other channels go on publishing while ours rests, so a mere rise says little.
    displaced = front["articles"] <= memory.listed / 2
    return displaced or (len(past) > 1 and count > 2 * max(past))
