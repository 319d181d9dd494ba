"""The checks that a URL meets just before it is fetched, and again at every redirect."""

from collections.abc import Collection, Container

from newscrawl.pool import retry_rules
from newscrawl.pool.exploration import Exploration
from newscrawl.pool.feed_dates import FeedDates
from newscrawl.pool.frontier import Frontier, key_of
from newscrawl.pool.reconciliation import is_listed
from newscrawl.pool.retries import Retries
from newscrawl.pool.sampling import Sampler
from newscrawl.pool.schema import Entry, Rank, Seen, State, Tier
from newscrawl.pool.seeding import fetch_again, is_usual_feed
from newscrawl.pool.site_run import SiteRun, count
from newscrawl.records import LISTINGS, SUCCESSES, Kind, Reason
from newscrawl.sites.scope import is_shared_feed_host
from newscrawl.urls.clean import domain_of, host_of, path_of, story_id

_ALIAS_WAIT = 0.25
_PERMANENT = (301, 308)


class Checks:
    def __init__(
        self,
        frontier: Frontier,
        exploration: Exploration,
        sampler: Sampler,
        retries: Retries,
        fetching: Container[bytes],
        banned: Collection[str],
    ) -> None:
        self._frontier = frontier
        self._exploration = exploration
        self._sampler = sampler
        self._retries = retries
        self._feed_dates = FeedDates(frontier)
        self._fetching = fetching
        self.banned = set(banned)  # story ids

    def sets_aside(self, run: SiteRun, entry: Entry, now: float) -> bool:
        """Move the entry out of the way if it is not to be fetched now, and say so."""
        url, retries = entry.address, self._retries
        if entry.hops and entry.hopped < self._frontier.meta.harvest:
            entry.rewind()
            self._frontier.queue(entry, 0)
        elif key_of(url) in self._fetching:
            retries.postpone(entry, Reason.ALIAS, now + _ALIAS_WAIT, "it is being fetched")
        elif (seen := self._original(entry)) and _is_diverted_from(entry, seen):
            detail = f"it redirects to {url}, which is no story"
            retries.fail(run, entry, Reason.SOFT_404, detail, now)
        elif seen:
            if entry.expected:  # the address that a page called canonical is not the one in use
                fetch_again(self._frontier, run, run.hints.refute(entry.check))
            self._feed_dates.offer(run, url, seen, self._feed_dates.claim(entry))
            self._frontier.mark_done(
                entry, Reason.ALIAS, now, redirect=url, story=seen.story, stale=True
            )
            self._sampler.fail(run, entry.referrer, old=0)
        elif entry.start:
            return False
        elif self.is_banned(url):
            retries.skip(run, entry, Reason.PURGED, "it was erased with `purge`", now)
        elif reason := _refusal(run, url, entry.kind):
            retries.skip(run, entry, reason, run.scope.explain(url, entry.kind), now)
        elif run.is_old(entry.date) and not (entry.check or entry.failed_harvests):
            retries.skip(run, entry, Reason.TOO_OLD, "", now)
        elif entry.guess and run.has_feed and is_usual_feed(entry.url):
            retries.skip(run, entry, Reason.ALIAS, "the site's feed was found elsewhere", now)
        elif entry.page > 1 and run.has_full_listings and run.coverage.take_redundant(entry.url):
            entry.tier = Tier.EXPLORE
            self._frontier.queue(entry, Rank.SAMPLE)
        elif not entry.paid and (why := self._exploration.refusal(run, entry)):
            retries.skip(run, entry, Reason.UNEXPLORED, why, now)
        else:
            return False
        return True

    def is_banned(self, url: str) -> bool:
        return bool(self.banned) and story_id(url) in self.banned

    def follow(self, run: SiteRun, entry: Entry, location: str, status: int, now: float) -> None:
        """Move the entry to the front of its next hop's queue. It stays open until the end."""
        if entry.hops >= retry_rules.MAX_REDIRECTS:
            detail = f"more than {retry_rules.MAX_REDIRECTS} redirects, the last to {location}"
            self._retries.fail(run, entry, Reason.REDIRECT_LOOP, detail, now)
            return
        host = host_of(location)
        is_elsewhere = path_of(location).rstrip("/") != path_of(entry.url).rstrip("/")
        is_temporary = status not in _PERMANENT
        refusal = _refusal(run, location, entry.kind)
        if entry.start and refusal is Reason.WHITELIST and not run.site.domains:
            if not is_shared_feed_host(host) and domain_of(host) not in run.record.widened:
                run.widen(domain_of(host))
                self._frontier.site(run.site.name)
            refusal = None
        if refusal and not (entry.start and refusal in (Reason.CHANNEL, Reason.EXCLUDED)):
            count(run.downloads.dropped, refusal)
            detail = f"it redirects to {location}: {run.scope.explain(location, entry.kind)}"
            if is_temporary and not entry.failed_harvests and is_listed(self._frontier, entry):
                # It may be an advert, or an outage that is announced on another domain.
                self._retries.look_again(run, entry, refusal, detail, now)
            else:
                self._retries.skip(run, entry, refusal, detail, now)
        else:
            entry.target, entry.hops = location, entry.hops + 1
            entry.diverted = is_elsewhere and (entry.diverted or is_temporary)
            entry.hopped = self._frontier.meta.harvest
            self._frontier.queue(entry, 0)

    def _original(self, entry: Entry) -> Seen | None:
        """The stored story that its redirects have led to, or a hub that was just read."""
        if not entry.target or key_of(entry.target) == key_of(entry.url):
            return None
        seen = self._frontier.seen(entry.target)
        if seen is None or seen.state is not State.DONE:
            return None
        if seen.story:
            return seen if not seen.stale or entry.kind is Kind.ARTICLE else None
        was_just_read = seen.reason in SUCCESSES and seen.ended == self._frontier.meta.harvest
        return seen if was_just_read and not entry.start else None


def _is_diverted_from(entry: Entry, original: Seen) -> bool:
    """Whether a story's address leads, for now, to a page that is known to be none."""
    return entry.kind is Kind.ARTICLE and entry.diverted and not original.story


def _refusal(run: SiteRun, url: str, kind: Kind) -> Reason | None:
    """A feed or sitemap that the site has named may lie anywhere. Its entries are checked."""
    reason = run.scope.refusal(url, kind)
    return None if reason is Reason.WHITELIST and kind in LISTINGS else reason
