"""Undated links from a doubtful source are sampled a few at a time.

A tag page or an undated sitemap may list this week's stories or those of ten years ago, and only a
download tells. Its links are deferred as one group. A fresh story among them releases more, and a
run of old ones ends the sampling. All of it is on disk, so a crash changes nothing.

A hub's links are all released by the first fresh story. A sitemap may be huge and may run either
way in time, so it is sampled inwards from both ends.
"""

from collections.abc import Callable, Sequence
from itertools import islice
from random import Random

from msgspec.structs import replace

from newscrawl.pool.exploration import Exploration
from newscrawl.pool.frontier import Frontier, deferred_prefix, newest_first
from newscrawl.pool.reconciliation import note_listed
from newscrawl.pool.schema import Entry, Rank, Referrer, State, Tier, Until
from newscrawl.pool.site_run import SiteRun
from newscrawl.records import Kind, Link, Reason
from newscrawl.urls.patterns import is_endless

# Requests for old things, in a row, that end the sampling.
_HUB_MISS_LIMIT = 6
_SHORT_MISS_LIMIT = 2  # for tag pages, and for later pages, whose sidebars are known by then
_SITEMAP_MISS_LIMIT = 10
_SAMPLE_MISS_LIMIT = 1  # for one sitemap of many, until it has shown a fresh story
_SAMPLE_COST = 3  # of reading such a sitemap and trying both its ends

_AT_ONCE = 2  # links of a hub that are under way
_CURRENT_SITEMAPS = 4
_MAX_FAILURES = 20  # in a row, of links that tell nothing
_WIDEN_EVERY = 8  # fresh stories, after which one more link is kept under way
_OUT_OF_ORDER = 3  # old stories before a fresh one, in a sitemap that is not sorted by time
_RESAMPLED, _RESAMPLED_FROM = 2, 100
_MOST_RETRIED = 500


class Sampler:
    def __init__(self, frontier: Frontier, exploration: Exploration) -> None:
        self._frontier = frontier
        self._exploration = exploration

    def open(
        self,
        run: SiteRun,
        id: int,
        referrer: Referrer,
        entries: Sequence[Entry],
        date: int | None = None,
    ) -> None:
        """Start with the likeliest entries, and defer the rest. `date` is the referrer's."""
        referrer.group = id
        if referrer.kind is Kind.SITEMAP:
            entries = self._open_ends(run, referrer, entries, date)
        else:
            links = sum(entry.kind is Kind.ARTICLE for entry in entries)
            is_minor = referrer.page > 1 or is_endless(referrer.url)
            referrer.miss_limit = _SHORT_MISS_LIMIT if is_minor else _HUB_MISS_LIMIT
            entries, first = _spread(entries, links), min(links, _AT_ONCE)
            for entry in entries[:first]:
                self._probe(entry, Rank.PROBE)
            entries = entries[first:]
        group = id.to_bytes(5)
        for entry in entries:
            self._frontier.defer(entry, Until.SAMPLED, State.SKIPPED, Reason.AMONG_OLD, group=group)

    def succeed(self, run: SiteRun, id: int, *, is_index: bool = False) -> None:
        """One of a referrer's links has proved fresh."""
        referrer = self._referrer(id)
        if referrer is None or (referrer.hits and referrer.kind is not Kind.SITEMAP):
            return
        # One old sitemap counts as several misses, and is no reason to read a whole index.
        is_unordered = not is_index and referrer.misses >= _OUT_OF_ORDER
        referrer.hits, referrer.misses, referrer.failures = referrer.hits + 1, 0, 0
        if referrer.miss_limit:
            step = None
            release: Callable[[SiteRun, Entry], None] = self.release
            if referrer.kind is Kind.SITEMAP:
                referrer.miss_limit, release = _SITEMAP_MISS_LIMIT, self.release_from_sitemap
                step = _MOST_RETRIED if is_unordered else 1 + (referrer.hits % _WIDEN_EVERY == 1)
            for entry in self._take_waiting(run, id, referrer, step):
                release(run, entry)
        self._frontier.referrers.put(id.to_bytes(5), referrer)
        if referrer.hits == 1 and referrer.kind is not Kind.ARTICLE:
            self._exploration.credit(run, referrer.url)
            if referrer.kind is Kind.SITEMAP:
                self.succeed(run, referrer.parent, is_index=True)

    def fail(self, run: SiteRun, id: int, *, old: int) -> None:
        """A link cost `old` requests for old things; with 0 it failed, or was no story."""
        referrer = self._referrer(id)
        if referrer is None or not referrer.miss_limit:
            return
        is_sitemap = referrer.kind is Kind.SITEMAP
        referrer.misses += old
        referrer.failures += not old
        under_way = 0 if is_sitemap or not old else _AT_ONCE - 1
        goes_on = referrer.failures < _MAX_FAILURES and (
            referrer.misses + under_way < referrer.miss_limit
        )
        following = self._take_waiting(run, id, referrer, 1) if goes_on else []
        self._frontier.referrers.put(id.to_bytes(5), referrer)
        for entry in following:
            if is_sitemap and entry.kind is Kind.ARTICLE and not referrer.misses:
                note_listed(self._frontier, run, Link(entry.url, entry.kind), None)
            if entry.page == 1 or not referrer.misses:  # no next page after old stories
                self._probe(entry, Rank.FURTHER_PROBE if referrer.misses else Rank.PROBE)
        if is_sitemap and not (following or referrer.hits or referrer.backwards):
            self.fail(run, referrer.parent, old=_SAMPLE_COST)

    def reopen(self, run: SiteRun) -> None:
        """`since` has grown, so what was old may be wanted now."""
        groups: dict[int, None] = {}
        for entry in self._frontier.deferred(Until.SAMPLED, run.id):
            if run.cutoff is None:
                self.release(run, entry, Tier.ARCHIVE)
                self._frontier.commit_if_large()
            else:
                groups[entry.referrer] = None
        for group in groups:
            for id in (group, group + 1):
                if (referrer := self._referrer(id)) and referrer.group == group:
                    referrer.hits = referrer.misses = referrer.failures = 0
                    for entry in self._take_waiting(run, id, referrer, 1):
                        self.release(run, entry, Tier.ARCHIVE)
                    self._frontier.referrers.put(id.to_bytes(5), referrer)

    def resample(self, run: SiteRun) -> None:
        """Sampling may have ended short of a fresh story, so each harvest tries a few more."""
        if not run.record.counts[State.SKIPPED]:
            return
        prefix = deferred_prefix(Until.SAMPLED, run.id)
        chance = Random(f"{run.site.name} {run.harvest}")
        ends = (next(self._frontier.entries.scan(prefix, reverse=r), None) for r in (False, True))
        if len(numbers := [int.from_bytes(end[0][len(prefix) :][:5]) for end in ends if end]) < 2:
            return
        picks: dict[bytes, Entry] = {}
        for _ in range(_RESAMPLED):
            group = chance.randint(*numbers).to_bytes(5)
            rows = list(
                islice(self._frontier.entries.scan(prefix, prefix + group), _RESAMPLED_FROM)
            )
            picks |= dict(chance.sample(rows, 1))
        for entry in picks.values():
            entry.resampled = entry.kind is Kind.ARTICLE
            self._probe(entry, Rank.SAMPLE)

    def retry(self, run: SiteRun, id: int) -> None:
        """A fresh story has turned up among those that had been given up, so all are tried."""
        if referrer := self._referrer(id):
            referrer.cursor, referrer.backwards = b"", False
            for entry in self._take_waiting(run, id, referrer, _MOST_RETRIED):
                self.release(run, entry)

    def release(self, run: SiteRun, entry: Entry, tier: Tier = Tier.FRESH) -> None:
        entry.tier = run.tier_for(entry.date, tier)
        rank = newest_first(entry.date or run.started)
        self._frontier.queue(entry, rank)

    def release_from_sitemap(self, run: SiteRun, entry: Entry) -> None:
        """Its story counts as listed for the window, unless its page proves it to be older."""
        if entry.kind is Kind.ARTICLE:
            note_listed(self._frontier, run, Link(entry.url, entry.kind), None)
        self.release(run, entry)

    def _open_ends(
        self, run: SiteRun, referrer: Referrer, entries: Sequence[Entry], date: int | None
    ) -> list[Entry]:
        """Release both ends, and sitemaps that sound current. Returns the rest."""
        index = self._referrer(referrer.parent)
        is_sample = index is not None and index.miss_limit and entries[0].kind is Kind.ARTICLE
        is_spot_check = is_sample or run.has_full_listings or run.is_old(date)
        referrer.miss_limit = _SAMPLE_MISS_LIMIT if is_spot_check else _SITEMAP_MISS_LIMIT
        first, *rest = entries
        self.release_from_sitemap(run, first)
        if rest:
            last = rest.pop()
            last.referrer = referrer.group + 1
            self._frontier.referrers.put(
                last.referrer.to_bytes(5), replace(referrer, backwards=True)
            )
            self.release_from_sitemap(run, last)
        named = (entry for entry in rest if sounds_current(entry.url, entry.kind))
        current = {entry.url: entry for entry in islice(named, _CURRENT_SITEMAPS)}
        for entry in current.values():
            self.release(run, entry)
        return [entry for entry in rest if entry.url not in current]

    def _probe(self, entry: Entry, rank: Rank) -> None:
        entry.tier = Tier.EXPLORE
        self._frontier.queue(entry, rank)

    def _referrer(self, id: int) -> Referrer | None:
        return self._frontier.referrers.get(id.to_bytes(5)) if id else None

    def _take_waiting(
        self, run: SiteRun, id: int, referrer: Referrer, most: int | None
    ) -> list[Entry]:
        """The next entries from this referrer's end of its group."""
        prefix = deferred_prefix(Until.SAMPLED, run.id) + referrer.group.to_bytes(5)
        rows = self._frontier.entries.scan(prefix, referrer.cursor, reverse=referrer.backwards)
        entries = []
        for place, entry in islice(rows, most):
            referrer.cursor, entry.referrer = place, id
            entries.append(entry)
        return entries


def _spread(entries: Sequence[Entry], links: int) -> list[Entry]:
    """Try a page all over first: pinned stories or a sidebar may stand before the news."""
    spots = dict.fromkeys(int((links - 1) * share) for share in (0, 0.5, 0.25, 0.75, 1, 0.1))
    rest = (entry for position, entry in enumerate(entries) if position not in spots)
    return [*(entries[spot] for spot in spots), *rest]


def sounds_current(url: str, kind: Kind) -> bool:
    if kind is not Kind.SITEMAP:
        return False
    name = url.rpartition("/")[2].lower()
    return any(word in name for word in ("news", "latest", "recent", "current", "today"))
