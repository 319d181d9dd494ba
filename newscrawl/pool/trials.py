"""Undated links from a doubtful source are tried a few at a time.

A tag page or an undated sitemap may list this week's stories or those of ten years ago, and
only a download tells. The links wait on a shelf: a fresh story among them releases more, and
a run of old ones ends the trial. All of it is on disk, so a crash changes nothing.
"""

from collections.abc import Sequence
from itertools import islice

from newscrawl.pool.entries import Entry, Lane, Referrer, Shelf, State
from newscrawl.pool.exploration import Exploration
from newscrawl.pool.ledger import Ledger, newest_first
from newscrawl.pool.runs import SiteRun
from newscrawl.records import Kind, Reason

HUB_PATIENCE = 2
SITEMAP_PATIENCE = 20
_SHORT_LIST = 4  # links; a page with so few has them all tried
_SITEMAP_STEP = 3  # links released by each fresh story
_MAX_PROBES = 40
_WAITING = "it has no date, and the links tried beside it led to no fresh story"


class Trials:
    def __init__(self, ledger: Ledger, exploration: Exploration) -> None:
        self._ledger = ledger
        self._exploration = exploration

    def open(self, run: SiteRun, id: int, referrer: Referrer, entries: Sequence[Entry]) -> None:
        """Start with the likeliest entries, and shelve the rest in order."""
        if referrer.kind is Kind.SITEMAP:
            referrer.patience, first = SITEMAP_PATIENCE, 2
            entries = _likeliest_first(entries)
        else:
            links = sum(entry.kind is Kind.ARTICLE for entry in entries)
            referrer.patience = HUB_PATIENCE
            first = links if links <= _SHORT_LIST else HUB_PATIENCE
        for position, entry in enumerate(entries):
            before = self._ledger.seen(entry.url)
            if position < first:
                self._probe(entry)
            else:
                self._ledger.shelve(
                    entry, Shelf.TRIAL, State.SKIPPED, Reason.AMONG_OLD, before,
                    group=id.to_bytes(5), detail=_WAITING if position < 1000 else "",
                )  # fmt: skip

    def succeed(self, run: SiteRun, id: int) -> None:
        """One of a referrer's links has proved fresh."""
        referrer = self._ledger.referrers.get(id.to_bytes(5)) if id else None
        if referrer is None or (referrer.proven and referrer.kind is not Kind.SITEMAP):
            return
        if referrer.patience:
            step = _SITEMAP_STEP if referrer.kind is Kind.SITEMAP else None
            for entry in self._shelved(run, id, step):
                self.release(run, entry)
        first_time = not referrer.proven
        referrer.proven, referrer.misses, referrer.probes = True, 0, 0
        self._ledger.referrers.put(id.to_bytes(5), referrer)
        if first_time and referrer.kind is not Kind.ARTICLE:
            self._exploration.credit(run, referrer.url)
            if referrer.kind is Kind.SITEMAP:
                self.succeed(run, referrer.parent)

    def fail(self, run: SiteRun, id: int, *, old: bool) -> None:
        """One of a referrer's links was old, or told nothing: it failed, or was no story."""
        referrer = self._ledger.referrers.get(id.to_bytes(5)) if id else None
        if referrer is None or not referrer.patience:
            return
        referrer.misses += old
        referrer.probes += not old
        self._ledger.referrers.put(id.to_bytes(5), referrer)
        # Each probe is replaced while fewer are out than the patience that remains.
        if referrer.misses + 2 <= referrer.patience and referrer.probes < _MAX_PROBES:
            for entry in self._shelved(run, id, 1):
                self._probe(entry)

    def reopen(self, run: SiteRun) -> None:
        """`since` has grown, so what was old may be wanted now."""
        last = 0
        for entry in self._ledger.shelved(Shelf.TRIAL, run.id):
            if run.cutoff is None:
                self.release(run, entry, Lane.ARCHIVE)
            elif entry.referrer != last:
                last = entry.referrer
                if referrer := self._ledger.referrers.get(last.to_bytes(5)):
                    referrer.misses = referrer.probes = 0
                    self._ledger.referrers.put(last.to_bytes(5), referrer)
                self.release(run, entry, Lane.ARCHIVE)
            self._ledger.commit_if_large()

    def release(self, run: SiteRun, entry: Entry, lane: Lane = Lane.FRESH) -> None:
        entry.lane = run.lane_for(entry.date, lane)
        rank = newest_first(entry.date or run.started)
        self._ledger.queue(entry, rank, self._ledger.seen(entry.url))

    def _probe(self, entry: Entry) -> None:
        entry.lane = Lane.EXPLORE
        self._ledger.queue(entry, 0, self._ledger.seen(entry.url))

    def _shelved(self, run: SiteRun, id: int, limit: int | None) -> list[Entry]:
        return list(islice(self._ledger.shelved(Shelf.TRIAL, run.id, id.to_bytes(5)), limit))


def _likeliest_first(entries: Sequence[Entry]) -> list[Entry]:
    """A sitemap may run either way in time, so work inwards from both ends."""
    last = len(entries) - 1
    inwards = [entries[last - i // 2 if i % 2 else i // 2] for i in range(len(entries))]
    if entries[0].kind is not Kind.SITEMAP:
        return inwards
    return sorted(inwards, key=lambda entry: not _sounds_current(entry.url))


def _sounds_current(url: str) -> bool:
    name = url.rpartition("/")[2].lower()
    return any(word in name for word in ("news", "latest", "recent", "current", "today"))
