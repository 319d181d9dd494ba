"""Looks at stored stories again: at set ages, on a sign of change, and while they keep changing.

A revisit leaves its URL `done`, whatever the answer. What is due stays on disk until it has been
looked at, so the requests themselves wait in memory. Only the store can tell whether a story has
changed, once its page is extracted, so each look is concluded at the end of a harvest.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from msgspec.structs import replace

from newscrawl.pool.frontier import Frontier, key_of, site_key
from newscrawl.pool.hints.signals import Signals
from newscrawl.pool.reconciliation import LookUp
from newscrawl.pool.retry_rules import MAX_REDIRECTS
from newscrawl.pool.schema import Cause, Entry, Seen, State, Tier, Tracked
from newscrawl.pool.site_run import SiteRun
from newscrawl.records import SUCCESSES, Kind, Link, Outcome, Reason
from newscrawl.store.records import Held
from newscrawl.times import DAY
from newscrawl.urls.clean import identity

Withdraw = Callable[[Sequence[str]], Awaitable[int]]  # returns how many were exported from there

_AT_ONCE = 32  # of one site's due stories, in memory
_BATCH = 400
_KEPT_FOR = 8 * DAY  # at least, so that a change of `harvest.revisit` reaches recent stories
_MOST_FAILURES = 3  # harvests in which a look is made in vain
_PERMANENT = (301, 308)

# After a change, a story is looked at in every harvest until so many looks have found none.
_QUIET_LOOKS, _QUIET_LOOKS_IF_LIVE = 1, 3
# A live or withdrawn story is then looked at ever more rarely, for so long.
_LIVE_FOR, _WITHDRAWN_FOR = DAY, 60 * DAY
_SHORTEST_WAIT = 600

_HARVESTS_NOT_FOUND = 2  # in a row, before a 404 is believed
_PROOFS = 3  # stories that must answer, to show that their site is not merely down
_MOST_CONTROLS = 6  # requests that are made only for that


@dataclass(slots=True)
class _Site:
    """One site's revisits in this harvest."""

    cursor: bytes | None = b""  # among its due stories; None after the last
    under_way: int = 0
    asked: set[bytes] = field(default_factory=set)  # the keys of URLs
    gone: dict[str, bool] = field(default_factory=dict)  # by URL: whether the answer was 410
    answered: int = 0
    controls: int = 0


class Revisits:
    def __init__(self, frontier: Frontier, send: Callable[[Entry], None]) -> None:
        """`send` puts a request behind its host's other work."""
        self._frontier = frontier
        self._send = send
        self._tracked = frontier.tracked
        self._due = frontier.revisits
        self._sites: dict[int, _Site] = {}

    def open(self, run: SiteRun) -> None:
        record = run.record
        self._sites[run.id] = _Site()
        record.tracked_from = record.tracked_from or run.started
        if record.revisit_ages != run.ages:
            record.revisit_ages = run.ages
            for _, story in self._tracked.scan(run.id.to_bytes(4)):
                self._schedule(run, story)
                self._frontier.commit_if_large()
            self._frontier.commit()
        self._send_due(run)

    def track(self, run: SiteRun, entry: Entry, outcome: Outcome, now: float) -> None:
        """Start on a story that was just downloaded."""
        url = entry.url if entry.diverted else entry.address
        if story := self.tracked(run, url):
            story.awaited = int(run.started)
        story = story or Tracked(url, now)
        story.first = story.looked = now
        story.changed = now if outcome.is_live else story.changed
        story.published = entry.published
        _note_answer(story, outcome)
        self._sites[run.id].asked.add(key_of(url))
        self._schedule(run, story)

    def take_over(self, run: SiteRun, entry: Entry, outcome: Outcome, now: float) -> None:
        """A stored story was queued again, and is not found. It may have been withdrawn."""
        self._frontier.mark_done(entry, Reason.STORED, now, story=True)
        story = self.tracked(run, entry.url) or Tracked(entry.url, now, looked=now)
        story.signal = Cause.FOLLOW_UP
        self._sites[run.id].asked.add(key_of(entry.url))
        self._schedule(run, story)
        self._record(run, story, entry, outcome, now)

    def tracked(self, run: SiteRun, url: str) -> Tracked | None:
        return self._tracked.get(site_key(run.id, url))

    def notice(self, run: SiteRun, link: Link, seen: Seen, *, is_retitled: bool) -> None:
        """A listing names a stored story, and may say that it has changed."""
        if seen.state is not State.DONE or seen.ended == run.harvest:
            return
        url = seen.redirect or link.url
        is_modified = link.modified is not None and seen.at <= link.modified <= run.started
        if not (is_modified or is_retitled or not run.is_old(link.date)):
            return
        story = self.tracked(run, url)
        if story and (is_modified or is_retitled):
            run.still_listed[hash(url)] = False
        elif story and run.still_listed.get(hash(url)) is None:
            run.still_listed[hash(url)] = True if link.modified else None
        if key_of(url) in self._sites[run.id].asked:
            return
        cause = Cause.TIME if is_modified else Cause.HEADLINE if is_retitled else None
        if story and story.withdrawn:
            self._ask(run, story, Cause.FOLLOW_UP)
        elif cause and Signals(run).is_worth_a_look(cause, seen.at, link.modified):
            story = story or Tracked(url, seen.at, looked=run.started, published=link.published)
            story.signal = cause
            self._schedule(run, story)
            self._ask(run, story, cause)
            if url != link.url:
                self._frontier.note_revisit(link.url, run.started)

    def is_wanted(self, run: SiteRun, entry: Entry, now: float) -> bool:
        """Whether a request whose turn has come is to be made. If not, it has ended."""
        story = self.tracked(run, entry.url)
        if entry.part_of and not run.scope.refusal(entry.address, Kind.ARTICLE):
            return True
        seen = self._frontier.seen(entry.url)
        is_current = seen is None or (seen.state is State.DONE and seen.ended < run.harvest)
        if story and is_current and not run.scope.refusal(entry.address, Kind.ARTICLE):
            is_unchanged = run.still_listed.get(hash(entry.url)) and entry.revisit is Cause.AGE
            if not (is_unchanged and Signals(run).spares(entry.url)):
                return True
        self.drop(run, entry, now)
        return False

    def drop(self, run: SiteRun, entry: Entry, now: float) -> None:
        """End a request that is not to be made, as if it had been."""
        if not entry.part_of and (story := self.tracked(run, entry.url)):
            story.looked, story.signal, story.quiet = now, None, story.quiet + 1
            self._schedule(run, story)
        self.end(run)

    def end(self, run: SiteRun) -> None:
        """End a request. If it has had no answer, its story stays due."""
        self._sites[run.id].under_way -= 1
        self._send_due(run)

    def finish(self, run: SiteRun, entry: Entry, outcome: Outcome, now: float) -> None:
        site = self._sites[run.id]
        if outcome.reason is Reason.REDIRECT and self._follow(run, entry, outcome):
            return
        for link in outcome.links:
            if link.part_of and key_of(link.url) not in site.asked:
                part = replace(entry, url=link.url, part_of=link.part_of, published=None)
                part.rewind()
                self._start(site, part)
        if not entry.part_of and (story := self.tracked(run, entry.url)):
            self._record(run, story, entry, outcome, now)
        self.end(run)

    async def report_gone(self, run: SiteRun, withdraw: Withdraw) -> None:
        """Tell the store which stories are gone, once the downloads have ended."""
        if gone := list(self._believed_gone(run)):
            run.downloads.withdrawn = await withdraw(gone)
        self._frontier.commit()

    async def conclude(self, run: SiteRun, look_up: LookUp) -> None:
        """Learn from the store which stories have changed."""
        urls = (url for _, url in self._frontier.awaited.scan(run.id.to_bytes(4)))
        while batch := list(islice(urls, _BATCH)):
            held = await look_up(batch)
            for url in batch:
                result = held.get(url)
                if result is None or result.state != "unextracted":
                    self._conclude(run, url, result)
            self._frontier.commit_if_large()

    def _record(
        self, run: SiteRun, story: Tracked, entry: Entry, outcome: Outcome, now: float
    ) -> None:
        site = self._sites[run.id]
        is_not_found = outcome.reason in (Reason.NOT_FOUND, Reason.SOFT_404) and not entry.diverted
        if is_not_found and not story.withdrawn:
            site.gone[story.url] = outcome.status == 410
            self._ask_control(run)
            return
        if outcome.reason in SUCCESSES:
            site.answered += outcome.found is not Kind.HUB
            story.not_found = 0
            if outcome.reason is Reason.STORED:
                _note_answer(story, outcome)
        elif not is_not_found and (story.failures + 1) < _MOST_FAILURES:
            story.failures += 1
            self._schedule(run, story)
            return
        if entry.revisit is Cause.AGE:
            story.tests_signals = bool(run.still_listed.get(hash(story.url)))
        story.looked, story.failures, story.awaited = now, 0, int(run.started)
        self._frontier.note_revisit(story.url, now)
        self._schedule(run, story)

    def _conclude(self, run: SiteRun, url: str, held: Held | None) -> None:
        self._frontier.awaited.delete(site_key(run.id, url))
        if (story := self.tracked(run, url)) is None:
            return
        revision = held.revision if held else story.revision
        has_changed = (
            held is not None and revision != story.revision and held.fetched >= story.awaited
        )
        is_withdrawn = held is not None and held.withdrawn
        Signals(run).learn(story, has_changed=has_changed or is_withdrawn != story.withdrawn)
        if has_changed or (is_withdrawn and not story.withdrawn):
            story.changed, story.quiet = story.looked, 0
        else:
            story.quiet += 1
        story.revision, story.withdrawn, story.awaited = revision, is_withdrawn, 0
        story.signal, story.tests_signals = None, False
        self._schedule(run, story)

    def _believed_gone(self, run: SiteRun) -> Iterator[str]:
        """A site that is down or being deployed loses all its stories at once."""
        site = self._sites[run.id]
        if SUCCESSES.isdisjoint(run.downloads.starts.values()):
            return
        is_sound = site.answered + run.downloads.fresh >= min(len(site.gone), _PROOFS)
        for url, is_final in site.gone.items():
            is_delisted = len(site.gone) < _PROOFS and hash(url) not in run.still_listed
            if (story := self.tracked(run, url)) is None:
                continue
            story.not_found = story.not_found + 1 if is_sound or is_delisted else 0
            story.failures = 0 if story.not_found else story.failures + 1
            if story.not_found >= (1 if is_final else _HARVESTS_NOT_FOUND):
                story.looked, story.awaited, story.not_found = run.started, int(run.started), 0
                yield url
            elif story.failures > _MOST_FAILURES * _PROOFS:
                story.looked, story.failures, story.signal = run.started, 0, None
            self._schedule(run, story)

    def _ask_control(self, run: SiteRun) -> None:
        site = self._sites[run.id]
        if site.answered + run.downloads.fresh >= min(len(site.gone), _PROOFS):
            return
        stories = (story for _, story in self._tracked.scan(run.id.to_bytes(4)))
        others = (s for s in stories if not s.withdrawn and key_of(s.url) not in site.asked)
        if site.controls < _MOST_CONTROLS and (story := next(others, None)):
            site.controls += 1
            self._ask(run, story, Cause.FOLLOW_UP)

    def _follow(self, run: SiteRun, entry: Entry, outcome: Outcome) -> bool:
        """Returns whether a request is made to where it redirects."""
        target = outcome.location
        if not target or entry.hops >= MAX_REDIRECTS or run.scope.refusal(target, Kind.ARTICLE):
            return False
        is_elsewhere = identity(target).rstrip("/") != identity(entry.url).rstrip("/")
        entry.diverted = is_elsewhere and (entry.diverted or outcome.status not in _PERMANENT)
        if is_elsewhere and not entry.diverted and self.tracked(run, target):
            self._forget(run, entry.url)  # it has moved, and is looked at where it is now
            return False
        entry.target, entry.hops = target, entry.hops + 1
        self._send(entry)
        return True

    def _send_due(self, run: SiteRun) -> None:
        site = self._sites[run.id]
        if site.under_way > _AT_ONCE // 2 or site.cursor is None:
            return
        prefix = run.id.to_bytes(4)
        for key, url in self._due.scan(prefix, site.cursor):
            site.cursor = key
            if site.under_way >= _AT_ONCE:
                return
            if int.from_bytes(key[4:8]) > run.started:
                break
            if (story := self.tracked(run, url)) is None or key_of(url) in site.asked:
                continue
            if cause := _cause(story, run.ages, run.started):
                self._ask(run, story, cause)
            elif _next_look(story, run.ages) is None and not story.awaited:
                self._forget(run, url)
        site.cursor = None

    def _ask(self, run: SiteRun, story: Tracked, cause: Cause) -> None:
        entry = Entry(story.url, run.id, Kind.ARTICLE, Tier.ARCHIVE, published=story.published)
        entry.revisit = cause
        self._start(self._sites[run.id], entry)

    def _start(self, site: _Site, entry: Entry) -> None:
        site.asked.add(key_of(entry.url))
        site.under_way += 1
        self._send(entry)

    def _schedule(self, run: SiteRun, story: Tracked) -> None:
        """Save the story, under the time of its next look, or else of its removal."""
        key, moment = site_key(run.id, story.url), _next_look(story, run.ages)
        self._due.delete(due_key(run.id, story))
        story.due = int(story.first + _KEPT_FOR if moment is None else moment)
        self._due.put(due_key(run.id, story), story.url)
        self._tracked.put(key, story)
        if story.awaited:
            self._frontier.awaited.put(key, story.url)

    def _forget(self, run: SiteRun, url: str) -> None:
        if story := self.tracked(run, url):
            self._due.delete(due_key(run.id, story))
            self._tracked.delete(site_key(run.id, url))


def _next_look(story: Tracked, ages: Sequence[float]) -> float | None:
    moments = (
        _follow_up(story),
        *(story.first + a for a in ages if story.first + a > story.looked),
    )
    return min((moment for moment in moments if moment is not None), default=None)


def _cause(story: Tracked, ages: Sequence[float], now: float) -> Cause | None:
    """Why the story is to be looked at now, if it is."""
    if (moment := _next_look(story, ages)) is None or moment > now:
        return None
    follow_up = _follow_up(story)
    return story.signal or (Cause.AGE if follow_up is None or follow_up > now else Cause.FOLLOW_UP)


def _follow_up(story: Tracked) -> float | None:
    """When what the last looks have shown calls for another. 0 means in the next harvest."""
    if story.not_found or (story.signal and not story.awaited):
        return 0
    if not story.changed:
        return None
    is_live = story.is_live or story.revision > 2
    if story.quiet < (_QUIET_LOOKS_IF_LIVE if is_live or story.withdrawn else _QUIET_LOOKS):
        return 0
    rest = story.looked - story.changed
    if rest < (_WITHDRAWN_FOR if story.withdrawn else _LIVE_FOR if is_live else 0):
        return story.looked + max(rest, _SHORTEST_WAIT)
    return None


def _note_answer(story: Tracked, outcome: Outcome) -> None:
    """A 304 for its first part would say nothing of the others."""
    story.is_live = outcome.is_live
    has_parts = any(link.part_of for link in outcome.links)
    story.etag, story.last_modified = (
        (None, None) if has_parts else (outcome.etag, outcome.last_modified)
    )


def due_key(site: int, story: Tracked) -> bytes:
    return site.to_bytes(4) + story.due.to_bytes(4) + key_of(story.url)
