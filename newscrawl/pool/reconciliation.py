"""Keeps what each site lists for the window, and compares that with what is exported."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from heapq import nlargest
from itertools import islice

from newscrawl.pool import retry_rules
from newscrawl.pool.frontier import Frontier, deferred_prefix, newest_first, site_key
from newscrawl.pool.schema import Entry, Listed, Seen, State, Tier, Until
from newscrawl.pool.site_run import FRESH_SECONDS, SiteRun
from newscrawl.records import Kind, Link, Missing, MissingStory, Reason, Shortfall
from newscrawl.store.records import Held
from newscrawl.store.values import instant
from newscrawl.times import DAY

LookUp = Callable[[Collection[str]], Awaitable[Mapping[str, Held]]]

_BATCH = 400
_EXAMPLES = 5
_REDATED_BY = 3600
_ASK_AGAIN, _ASK_AGAIN_IF_IN_FEED = 1, 3  # harvests, after a page that was no news
_ASK_AGAIN_IF_SHARED = 3
# A story that a rule keeps out is not missing, nor is a link that proved to be none.
_NOT_EXPECTED = frozenset({
    Reason.ROBOTS, Reason.WHITELIST, Reason.CHANNEL, Reason.EXCLUDED, Reason.ATTACHMENT,
    Reason.PURGED, Reason.TOO_OLD, Reason.AMONG_OLD, Reason.NOT_NEWS, Reason.WRONG_TYPE,
    Reason.PROTECTED,
})  # fmt: skip


def is_listed(frontier: Frontier, entry: Entry) -> bool:
    return frontier.listed.get(site_key(entry.site, entry.url)) is not None


def is_given_up(seen: Seen) -> bool:
    return seen.state is State.FAILED and seen.place.startswith(
        deferred_prefix(Until.REQUEUED, seen.site)
    )


def note_listed(frontier: Frontier, run: SiteRun, link: Link, seen: Seen | None) -> Listed | None:
    """Keep the story for reconciling. Returns its earlier record, if its feed has re-dated it."""
    key = site_key(run.id, link.url)
    published = (link.published and link.date) or 0
    row = Listed(link.url, link.date or int(run.started), published, link.headline)
    title = link.labels.title if link.labels else ""
    before = frontier.listed.get(key) if seen else None
    if before and published <= before.published:
        if title and not before.title and before.story is None:
            before.title = title
            frontier.listed.put(key, before)
        return None
    if seen and not before and seen.state in (State.DONE, State.FAILED):
        row.date = link.date or seen.at
        if run.is_old(row.date) or (seen.stale and seen.story and not published):
            return None
        before = Listed(link.url, row.date, seen.at + DAY)  # its date cannot have been later
        if is_given_up(seen):
            _revive(frontier, run, seen)
    row.title = title or (before.title if before else "")
    row.time = min(instant(link.published) if link.published else row.date, run.started)
    frontier.listed.put(key, row)
    is_stored = seen is not None and seen.state is State.DONE and seen.story
    return (
        before if before and is_stored and 0 < before.published < published - _REDATED_BY else None
    )


def _revive(frontier: Frontier, run: SiteRun, seen: Seen) -> None:
    """It was given up as a mere link. A story that is listed gets more tries."""
    if (
        entry := frontier.entries.get(seen.place)
    ) and entry.failed_harvests <= retry_rules.HARVESTS_IF_LISTED:
        entry.tier, entry.tries, entry.declared = Tier.FRESH, 0, True
        frontier.queue(entry, newest_first(run.started))


class Reconciliation:
    """Fills in one site's `listed` and `missing`, and has pages that gave no article asked for
    again. `extracted`: the harvest was meant to extract its pages.
    """

    def __init__(
        self, frontier: Frontier, run: SiteRun, look_up: LookUp, *, extracted: bool
    ) -> None:
        self._frontier = frontier
        self._run = run
        self._look_up = look_up
        self._extracted = extracted
        self._stories: set[int] = set()  # several addresses may give one
        self._entries_of: defaultdict[str, list[Listed]] = defaultdict(list)  # by story
        self._missing: Counter[str] = Counter()
        self._examples: list[Missing] = []
        self._shortfall = Shortfall(run.site.name, run.cutoff)

    async def run(self) -> Shortfall:
        frontier, rows = self._frontier, self._open_rows()
        while batch := list(islice(rows, _BATCH)):
            stored = {row.url: seen.redirect or row.url for row, seen in batch if seen.story}
            held = await self._look_up(set(stored.values())) if stored else {}
            for row, seen in batch:
                if seen.state is State.DONE:
                    self._compare(row, seen, held.get(stored.get(row.url, "")))
                else:
                    self._explain(row, seen)
            self._examples = nlargest(_EXAMPLES, self._examples, key=lambda m: m.harvests)
            frontier.commit_if_large()
        for story, entries in self._entries_of.items():
            self._close_unless_shared(story, entries)
        downloads = self._run.downloads
        downloads.listed = len(self._stories) + self._missing.total()
        downloads.missing, downloads.missing_examples = dict(self._missing), self._examples
        return self._shortfall

    def _open_rows(self) -> Iterator[tuple[Listed, Seen]]:
        run = self._run
        for key, row in self._frontier.listed.scan(run.id.to_bytes(4)):
            if run.is_old(row.date):
                if row.story is None and self._led_elsewhere(row):
                    self._shortfall.settled.append(row.url)
                if row.date < run.started - FRESH_SECONDS - DAY:  # a narrow `--since` erases none
                    self._frontier.listed.delete(key)
            elif row.story:
                self._stories.add(hash(row.story))
                if self._is_headlined(row):
                    self._entries_of[row.story].append(row)
            elif row.story is None and (seen := self._frontier.seen(row.url)):
                self._shortfall.settled.append(row.url)  # unless it is among the missing
                yield row, seen

    def _led_elsewhere(self, row: Listed) -> bool:
        """The store would not find such a story by the address that was listed."""
        seen = self._frontier.seen(row.url)
        return seen is not None and seen.state is State.DONE and bool(seen.redirect)

    def _compare(self, row: Listed, seen: Seen, held: Held | None) -> None:
        """A URL that is done, against what the store made of its page."""
        if held is None or held.state == "not_news":
            self._ask_again(row, seen)
        elif held.state == "exported" and self._is_headlined(row):
            self._entries_of[held.story].append(row)
        elif held.state == "exported":
            self._close(row, "" if seen.stale and not row.published else held.story)
        elif held.state == "failed":
            self._miss(row, seen, "extraction_failed", harvests=1)
        elif self._extracted:
            self._miss(row, seen, "unextracted")
        elif not seen.stale:
            self._stories.add(hash(held.story))

    def _is_headlined(self, row: Listed) -> bool:
        return bool(row.published) and hash(row.url) in self._run.headlined

    def _close_unless_shared(self, story: str, entries: list[Listed]) -> None:
        """Entries that differ in headline and time are several stories. If they gave one, a
        cache or a redirect has answered for one address with another's page.
        """
        headlines, times = {row.headline for row in entries}, {row.published for row in entries}
        is_shared = len(headlines) > 1 and len(times) > 1
        for row in entries:
            if row.story or (seen := self._frontier.seen(row.url)) is None:
                continue
            if not is_shared or row.asked_again >= _ASK_AGAIN_IF_SHARED:
                self._close(row, story)
                continue
            self._defer(row, seen, Reason.SOFT_404, "it gave the story of another address")
            if hash(story) in self._stories:
                self._miss(row, seen, Reason.SOFT_404.value, harvests=row.asked_again, shared=True)
            self._stories.add(hash(story))
        self._frontier.commit_if_large()

    def _explain(self, row: Listed, seen: Seen) -> None:
        entry = self._frontier.entries.get(seen.place)
        has_no_text = seen.reason is Reason.EMPTY_PAGE and is_given_up(seen)  # as a video has
        if entry is None or seen.reason in _NOT_EXPECTED or has_no_text or row.asked_again:
            return
        reason = seen.reason.value if seen.reason else "queued"
        self._miss(row, seen, reason, seen.detail, entry.failed_harvests)

    def _ask_again(self, row: Listed, seen: Seen) -> None:
        """What passed for a page that is no story may have been a notice in the story's place."""
        frontier, run = self._frontier, self._run
        is_hub = frontier.hub(run.id, row.url) is not None
        if row.asked_again >= (_ASK_AGAIN_IF_IN_FEED if row.published else _ASK_AGAIN - is_hub):
            self._close(row, "")
        else:
            self._defer(row, seen, Reason.NOT_NEWS, "its page was no story")

    def _defer(self, row: Listed, seen: Seen, reason: Reason, why: str) -> None:
        frontier, run = self._frontier, self._run
        row.asked_again += 1
        frontier.listed.put(site_key(run.id, row.url), row)
        entry = Entry(row.url, run.id, Kind.ARTICLE, Tier.FRESH, seen.referrer, declared=True)
        entry.failed_harvests = row.asked_again
        detail = f"{why}; the next harvest looks again"
        frontier.defer(entry, Until.NEXT_TRY, State.SKIPPED, reason, detail=detail, at=seen.at)

    def _close(self, row: Listed, story: str) -> None:
        row.story, row.title = story, ""
        self._frontier.listed.put(site_key(self._run.id, row.url), row)
        if story:
            self._stories.add(hash(story))

    def _miss(
        self, row: Listed, seen: Seen, reason: str, detail: str = "", harvests: int = 0,
        *, shared: bool = False,
    ) -> None:  # fmt: skip
        self._missing[reason] += 1
        self._examples.append(Missing(row.url, reason, detail, harvests))
        if seen.site == self._run.id:  # a link to another site's story may be another client's
            story = MissingStory(row.url, row.time or row.date, row.title, reason, shared)
            self._shortfall.missing.append(story)
