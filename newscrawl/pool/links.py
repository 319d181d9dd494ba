"""The link policy: each link of a page is queued, sampled, deferred, or counted as dropped."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from enum import Enum, auto

from newscrawl.pool.exploration import Exploration
from newscrawl.pool.feed_dates import FeedDates, hint_in
from newscrawl.pool.frontier import Frontier, key_of, newest_first
from newscrawl.pool.hints.dates import DateChecks, believed
from newscrawl.pool.queues import tier_of
from newscrawl.pool.reconciliation import note_listed
from newscrawl.pool.revisits import Revisits
from newscrawl.pool.sampling import Sampler
from newscrawl.pool.schema import (
    Dating,
    Entry,
    Hub,
    Listed,
    Rank,
    Referrer,
    Seen,
    State,
    Tier,
    Until,
)
from newscrawl.pool.seeding import fetch_again, is_guess_due
from newscrawl.pool.site_run import SiteRun, count
from newscrawl.records import LISTINGS, Kind, Link, Reason
from newscrawl.sites.sections import section_of
from newscrawl.times import iso
from newscrawl.urls.clean import domain_of, host_of, path_of
from newscrawl.urls.patterns import is_endless

MAX_SITEMAP_DEPTH = 5  # indexes within indexes
_SMALL_INDEX = 10  # undated sitemaps; so few are all read in every harvest
_MANY_CURRENT = 30  # an index that says more have changed is merely stamping them
_DEEP_PAGE = 5  # undated stories from this page of a listing on are taken for the archive
_FEW_NEW = 200  # undated links that a known sitemap has gained; so few are all taken to be fresh
_HEADLINES_KEPT = 8  # of one address: each start page may word its own
# Sitemaps of sections, tags, authors and static pages, which are explored as those are.
_OF_HUBS = re.compile(
    r"/(?:wp-sitemap-(?:taxonomies-\w+|users|posts-page)-|(?:category|post_tag|author|page)-sitemap"
    r"|sitemap[-_](?:tags|authors|categories)[-_]?)\d*\.xml$"
)
_HELD_BACK = (Reason.AMONG_OLD, Reason.UNEXPLORED)


class Trust(Enum):
    """What a page's article links are worth."""

    FULL = auto()  # a start page, a feed, a fruitful hub or a fresh story: all are followed
    DATED = auto()  # another hub or a sitemap: undated links are sampled
    NONE = auto()  # not what it was taken for, and its links may be as deceptive
    OLD = auto()  # an old story: undated links are taken to be as old


class LinkPolicy:
    """Opens a `PageLinks` for each page, and says which site a link belongs to."""

    def __init__(
        self,
        frontier: Frontier,
        exploration: Exploration,
        sampler: Sampler,
        revisits: Revisits,
        runs: Collection[SiteRun],
    ) -> None:
        self._frontier = frontier
        self._exploration = exploration
        self._sampler = sampler
        self._revisits = revisits
        self._feed_dates = FeedDates(frontier)
        self._starting_on: defaultdict[str, list[tuple[str, SiteRun | None]]] = defaultdict(list)
        domains = {run: {domain_of(host_of(url)) for url in run.site.start} for run in runs}
        sites_in = Counter(domain for own in domains.values() for domain in own)
        for run in runs:
            run.shares_domain = any(sites_in[domain] > 1 for domain in domains[run])
            run.shares_domain |= bool(run.site.neighbours)
            for url in run.site.start if run.shares_domain else ():
                self._claim(url, run)
        for url in {url for run in runs for url in run.site.neighbours}:
            self._claim(url, None)

    def _claim(self, start: str, run: SiteRun | None) -> None:
        path, host = path_of(start), host_of(start).removeprefix("www.")
        folder = path.rpartition("/")[0] if "." in path else path
        for prefix in {folder.rstrip("/"), section_of(start)}:
            if run or prefix:  # a front page that is not harvested must not keep all from the rest
                self._starting_on[host].append((f"{prefix}/", run))

    def of_page(
        self, run: SiteRun, source: Entry, trust: Trust, date: float | None = None
    ) -> "PageLinks":
        return PageLinks(
            self._frontier,
            self._exploration,
            self._sampler,
            self._revisits,
            self._feed_dates,
            run,
            source,
            trust,
            date,
        )

    def owner(self, run: SiteRun, link: Link) -> SiteRun | None:
        """Among sites that share a host, the one whose start URL is nearest to the link.

        None if that site is not in this harvest: the link waits for its own.
        """
        if not run.shares_domain:
            return run
        path = path_of(link.url).partition("?")[0] + "/"
        candidates = self._starting_on.get(host_of(link.url).removeprefix("www."), ())
        claims = [
            (len(folder) if path.startswith(folder) else 0, other is run, other)
            for folder, other in candidates
            if (
                other.scope.refusal(link.url, link.kind) is None
                if other
                else path.startswith(folder)
            )
        ]
        return max(claims, key=lambda claim: claim[:2])[2] if claims else run


class PageLinks:
    """The reading of one page. `source` is its entry, and `date` its own date, if known."""

    def __init__(
        self,
        frontier: Frontier,
        exploration: Exploration,
        sampler: Sampler,
        revisits: Revisits,
        feed_dates: FeedDates,
        run: SiteRun,
        source: Entry,
        trust: Trust,
        date: float | None = None,
    ) -> None:
        self._frontier = frontier
        self._exploration = exploration
        self._sampler = sampler
        self._revisits = revisits
        self._feed_dates = feed_dates
        self._run = run
        self._source = source
        self._trust = trust
        self._date = date
        self._referrer = Referrer(source.url, source.referrer, source.kind, page=source.page)
        self._id = 0
        self._to_sample: dict[str, Entry] = {}
        self._old: list[Link] = []  # by their dates, which are spot-checked
        self._surprising: list[Link] = []  # of those, the ones that stand among new stories
        self._redated: list[tuple[Link, Listed]] = []
        self._lists = source.start or source.kind in LISTINGS
        hub = exploration.hub(run, source.url) if self._lists else None
        self._was_read = bool(hub and hub.visited) and source.page == 1
        deep = source.tier is Tier.ARCHIVE or source.page >= _DEEP_PAGE
        unordered = source.kind is Kind.SITEMAP and run.cutoff is None
        self._tier = run.tier_for(date, Tier.ARCHIVE if deep or unordered else Tier.FRESH)
        self.articles = 0  # links, new or not
        self.queued = 0  # new ones that were queued outright
        self.dated = 0  # of those, the ones known to be within `since`
        self.recent: set[int] = set()  # hashes of those that are new since the last harvest
        self.unread: set[int] = set()  # and of links that look like hubs, but may yet prove stories
        self.known: set[int] = set()  # and of earlier harvests' stories that may be within `since`
        self.protected: set[int] = set()  # and of those that need a password
        self.overlaps = False  # it reaches back to old stories, or to those of earlier harvests

    @property
    def to_sample(self) -> set[int]:
        return {hash(entry.url) for entry in self._to_sample.values() if entry.page == 1}

    def add(self, link: Link, run: SiteRun) -> None:
        """`run` is the site that the link belongs to: this page's, unless they share a host."""
        link, seen = believed(run, link, self._source.url), self._frontier.seen(link.url)
        if link.spare:
            run.spare_feeds += [link] if self._source.start else []
        elif link.protected:
            self._add_protected(link, run, seen)
        elif link.kind is Kind.ARTICLE:
            self._add_article(link, run, seen)
        elif link.kind is Kind.FEED and self._source.start:
            run.has_feed |= not link.guess
            if not link.guess or is_guess_due(self._frontier, link):
                self.add_source(link, run, pinned=not link.guess)
        elif link.kind is Kind.FEED and (reason := run.scope.refusal(link.url, link.kind)):
            count(run.downloads.dropped, reason)  # only a start page may name a feed elsewhere
        elif seen is None:
            if link.kind is Kind.HUB and self._exploration.kind_of(run, link.url) is Kind.ARTICLE:
                self._add_article(link, run, None)
            else:
                self._add_hub(link, run)
        elif seen.story:
            if self._lists:
                self._note_changes(link, run, seen)
            self._note_known_article(link, seen)
        is_unread = seen is None or seen.state is State.QUEUED
        if is_unread and link.kind is Kind.HUB and self._source.kind is Kind.HUB:
            self._note_unread(link, seen)

    def add_source(self, link: Link, run: SiteRun, *, pinned: bool) -> None:
        """Have a feed or sitemap read in this harvest, once."""
        hub = self._exploration.hub(run, link.url) or Hub(link.url, link.kind)
        if pinned and not hub.pinned:
            hub.pinned = True
            self._exploration.save_hub(run, hub)
        seen = self._frontier.seen(link.url)
        if self._is_free(seen, Tier.SOURCES):
            entry = self._entry(link, run, Tier.SOURCES)
            self._frontier.queue(entry, newest_first(link.date or run.started))

    def add_sitemaps(self, links: Sequence[Link]) -> None:
        """Of an index's sitemaps, read the current ones and sample the doubtful ones."""
        run = self._run
        if links and self._source.depth >= MAX_SITEMAP_DEPTH:
            count(run.downloads.dropped, Reason.TOO_DEEP, len(links))
            return
        for link in links:
            if _OF_HUBS.search(link.url) and self._frontier.seen(link.url) is None:
                self._add_hub(link, run)
        links = [
            believed(run, link, self._source.url) for link in links if not _OF_HUBS.search(link.url)
        ]
        wanted = [link for link in links if not run.is_old(link.date)]
        dated = sum(link.date is not None for link in wanted)
        believable = dated <= _MANY_CURRENT or 2 * dated < len(links) or run.cutoff is None
        few_undated = len(wanted) - dated <= _SMALL_INDEX
        for link in links:
            seen = self._frontier.seen(link.url)
            if run.is_old(link.date):
                self._old.append(link)
                if seen is None:
                    self._defer_as_old(self._entry(link, run, Tier.ARCHIVE))
            elif few_undated if link.date is None else believable:
                self._add_current_sitemap(link, seen)
            elif seen is None and run.cutoff is None:
                self._sampler.release(run, self._entry(link, run, Tier.ARCHIVE), Tier.ARCHIVE)
            elif seen is None:
                self._to_sample[link.url] = self._entry(link, run, Tier.EXPLORE)

    def add_next_page(self, link: Link, follow: bool) -> None:
        """Follow a listing's next page, or leave that to the sampler, or to a wider `since`."""
        run, seen = self._run, self._frontier.seen(link.url)
        tier = self._tier if self.queued or self.known else Tier.EXPLORE
        if link.kind is Kind.FEED and follow and not self.known:
            tier = Tier.SOURCES  # before the stories, whose dates it gives
        is_main = self._source.start or run.coverage.continues_start(self._source.url)
        # A numbered pager may have queued it already, as one hub among many.
        is_free = self._is_free(seen, Tier.FRESH if is_main and tier is Tier.EXPLORE else tier)
        if not is_free or not (follow or self._to_sample or seen is None):
            return
        entry = self._entry(link, run, tier)
        entry.page, entry.date, entry.menu = self._source.page + 1, None, self._source.menu
        if follow:
            rank = newest_first(run.started) + 1
            if tier is Tier.EXPLORE:
                rank = Rank.PROBE if is_main else Rank.NEXT_PAGE
            self._frontier.queue(entry, rank)
        elif self._to_sample:
            self._to_sample[link.url] = entry
        elif run.cutoff is not None:
            self._defer_as_old(entry, run.cutoff - 1)
        else:
            self._frontier.queue(entry, Rank.ENDLESS)

    def add_part(self, link: Link) -> None:
        """A story is fetched whole, whatever its age."""
        seen = self._frontier.seen(link.url)
        if seen is None or seen.state is State.SKIPPED or self._is_queued_behind(seen, Tier.FRESH):
            entry = self._entry(Link(link.url, Kind.ARTICLE), self._run, Tier.FRESH)
            entry.declared, entry.part_of = True, link.part_of
            self._frontier.queue(entry, 0)

    def close(self) -> None:
        run, source, waiting = self._run, self._source, list(self._to_sample.values())
        if source.kind is Kind.SITEMAP and self._was_read and len(waiting) <= _FEW_NEW:
            for entry in waiting:
                self._sampler.release_from_sitemap(run, entry)
        elif waiting:
            self._sampler.open(run, self._id, self._referrer, waiting, source.date)
        if self._id:
            self._frontier.referrers.put(self._id.to_bytes(5), self._referrer)
        if self._old and source.kind is not Kind.ARTICLE:
            checks = DateChecks(self._frontier, self._sampler)
            checks.sample(run, source.url, self._old, self._surprising, has_fresh=bool(self.dated))
        self._fetch_redated()

    def _fetch_redated(self) -> None:
        """A later date at a known address may be a new story, unless all dates move together."""
        all_move = len(self._redated) > max(2, (self.articles - len(self.recent)) / 2)
        for link, before in self._redated:
            seen = self._frontier.seen(link.url)
            is_renamed = before.headline not in (0, link.headline)
            if seen and seen.state is State.DONE and (is_renamed or not all_move):
                entry = Entry(link.url, seen.site, link.kind, Tier.FRESH, seen.referrer, link.date)
                entry.published, entry.labels, entry.declared = link.published, link.labels, True
                self._frontier.queue(entry, newest_first(link.date or 0))

    def _add_article(self, link: Link, run: SiteRun, seen: Seen | None) -> None:
        if link.headline and self._source.kind in LISTINGS:
            run.headlined.add(hash(link.url))
        if self._lists:
            seen = self._note_changes(link, run, seen)
        seen = self._note_age(link, run, seen)
        if seen is None:
            self.articles += 1
        else:
            self._note_known_article(link, seen)
            if seen.state is State.DONE or not self._tells_more(link, run, seen):
                self._feed_dates.offer(run, link.url, seen, hint_in(link))
                return
        entry = self._entry(link, run, run.tier_for(link.date, self._tier))
        entry.kind = Kind.ARTICLE
        entry.declared = self._source.kind is Kind.FEED or link.published is not None
        waiting = seen and seen.state is State.QUEUED and self._frontier.entries.get(seen.place)
        if run.is_old(link.date):
            self._defer_as_old(entry)
            if waiting:
                self._sampler.fail(run, waiting.referrer, old=1)
        elif self._is_convincing(link) or run is not self._run:
            if waiting:
                entry.referrer = waiting.referrer  # whose sampling may depend on this link
            self._frontier.queue(entry, newest_first(link.date or self._date or run.started))
            if seen is None or (seen.state is State.SKIPPED and seen.at < int(run.started)):
                self.queued += 1
                self.dated += link.date is not None or run.cutoff is None
                self.recent.add(hash(link.url))
        elif self._trust is Trust.OLD:
            self._defer_as_old(entry, self._date)
        else:
            self._to_sample[link.url] = entry

    def _note_changes(self, link: Link, run: SiteRun, seen: Seen | None) -> Seen | None:
        """Have a stored story fetched if its listing has news of it. Returns its record then."""
        is_retitled = bool(link.headline) and not run.is_old(link.date) and self._is_retitled(link)
        if seen is None or not seen.story or seen.ended == run.harvest:
            return seen
        if is_retitled and link.reusable:  # it may be a new story, which must not wait
            fetch_again(self._frontier, run, [link.url])
            return self._frontier.seen(link.url)
        self._revisits.notice(run, link, seen, is_retitled=is_retitled)
        return seen

    def _is_retitled(self, link: Link) -> bool:
        """Whether this kind of listing has shown the address before, under other headlines only."""
        key = key_of(link.url) + self._source.kind.to_bytes()
        shown = self._frontier.headlines.get(key) or ()
        if link.headline in shown:
            return False
        self._frontier.headlines.put(key, (link.headline, *shown)[:_HEADLINES_KEPT])
        return bool(shown)

    def _add_protected(self, link: Link, run: SiteRun, seen: Seen | None) -> None:
        """Its page would only ask for the password. It waits until it is listed as public."""
        self.protected.add(hash(link.url))
        if seen is None or (seen.state is State.QUEUED and seen.place not in self._frontier.leased):
            entry = self._entry(link, run, Tier.FRESH)
            self._frontier.defer(entry, Until.REQUEUED, State.SKIPPED, Reason.PROTECTED)

    def _note_age(self, link: Link, run: SiteRun, seen: Seen | None) -> Seen | None:
        """Keep a story for a spot check or for reconciling. Returns its record as it is then."""
        if self._lists and link.date:
            is_new = seen is None or seen.met > run.record.completed
            run.listings.note_date(link.url, link.date, is_new=is_new and not run.is_old(link.date))
        if run.is_old(link.date):
            self.overlaps |= self._source.kind in LISTINGS
            self._old.append(link)
            if seen is None and self._was_read:
                self._surprising.append(link)
            return seen
        if self._source.kind is Kind.FEED and self._old and not self._was_read:
            self._surprising = self._old[-_FEW_NEW:]  # a feed's old items should come last
        if not (self._lists and (self._is_convincing(link) or (seen and seen.story))):
            return seen
        if before := note_listed(self._frontier, run, link, seen):
            self._redated.append((link, before))
        return seen and self._frontier.seen(link.url)

    def _note_known_article(self, link: Link, seen: Seen) -> None:
        run = self._run
        self.articles += 1
        if seen.met <= run.record.completed:
            self.overlaps |= self._source.kind in LISTINGS or (seen.story and not seen.stale)
        is_old = run.is_old(link.date) or (seen.stale and seen.ended == run.harvest)
        if run.reaches_further and not is_old and seen.state is not State.SKIPPED:
            self.known.add(hash(link.url))
        if seen.met > run.record.completed and not seen.stale:
            to_sample = seen.state is State.QUEUED and tier_of(seen.place) is Tier.EXPLORE
            if seen.state is not State.SKIPPED and not to_sample:
                self.recent.add(hash(link.url))

    def _note_unread(self, link: Link, seen: Seen | None) -> None:
        is_new = seen is None or seen.met > self._run.record.completed
        if is_new and not is_endless(link.url) and not is_endless(self._source.url):
            self.unread.add(hash(link.url))

    def _is_convincing(self, link: Link) -> bool:
        if self._trust is Trust.NONE:
            return False
        return self._trust is Trust.FULL or link.date is not None or self._run.cutoff is None

    def _tells_more(self, link: Link, run: SiteRun, seen: Seen) -> bool:
        """Whether this sighting of a known article changes where it should be."""
        if seen.place in self._frontier.leased:
            return False
        if not self._is_convincing(link):
            # Its listing may have shifted since, so it is tried among its new neighbours.
            is_hub = self._source.kind is Kind.HUB and self._trust is Trust.DATED
            return is_hub and run.reaches_further and seen.reason is Reason.AMONG_OLD
        dating = Dating.of(link)
        is_as_exact = dating >= min(seen.dating, Dating.PUBLISHED)
        if run.is_old(link.date):
            return seen.state is State.QUEUED and seen.dating is Dating.NONE
        if seen.state is State.QUEUED:
            return seen.reason is None and (
                dating > seen.dating
                or seen.site not in self._frontier.active
                or (is_as_exact and tier_of(seen.place) is Tier.EXPLORE)
            )
        if seen.reason is Reason.TOO_OLD:
            return is_as_exact and seen.dating > Dating.NONE
        if seen.reason is Reason.PROTECTED:
            return link.protected is False
        return seen.reason in _HELD_BACK

    def _add_hub(self, link: Link, run: SiteRun) -> None:
        if self._trust is Trust.OLD:
            count(run.downloads.dropped, Reason.AMONG_OLD)
            return
        entry = self._entry(link, run, Tier.EXPLORE)
        if run.is_old(link.date):
            self._defer_as_old(entry)
            if self._source.kind is Kind.SITEMAP and not is_endless(link.url):
                self._old.append(link)
        elif is_endless(link.url):
            self._frontier.queue(entry, Rank.ENDLESS)
        else:
            entry.menu = self._source.start
            self._frontier.queue(entry, Rank.MENU if entry.menu else Rank.HUB)

    def _add_current_sitemap(self, link: Link, seen: Seen | None) -> None:
        run = self._run
        hub = self._exploration.hub(run, link.url)
        if link.date is not None and hub and hub.visited_at > link.date + 86400:
            return  # unchanged since it was read, allowing for a wrong zone
        if run.tier_for(link.date) is Tier.FRESH:
            self.add_source(link, run, pinned=link.date is None)
        elif self._is_free(seen, Tier.ARCHIVE):
            self._sampler.release(run, self._entry(link, run, Tier.ARCHIVE))

    def _is_free(self, seen: Seen | None, tier: Tier) -> bool:
        """Whether a hub is neither read in this harvest nor on its way already."""
        if seen is None:
            return True
        if seen.state is State.QUEUED:
            return self._is_queued_behind(seen, tier)
        is_stale = self._source.is_poll and seen.at < int(self._run.polled)
        return seen.state is not State.RETRYING and (is_stale or seen.ended < self._run.harvest)

    def _is_queued_behind(self, seen: Seen, tier: Tier) -> bool:
        if seen.state is not State.QUEUED or seen.place in self._frontier.leased:
            return False
        return tier_of(seen.place) > tier or seen.site not in self._frontier.active

    def _defer_as_old(self, entry: Entry, like: float | None = None) -> None:
        """`like` is the date of the page that it was found on, for lack of its own."""
        group = newest_first(like or entry.date or 0).to_bytes(4)
        reason = Reason.AMONG_OLD if like else Reason.TOO_OLD
        detail = f"it was found among stories older than {iso(like)}" if like else ""
        self._frontier.defer(
            entry, Until.WIDER_WINDOW, State.SKIPPED, reason, group=group, detail=detail
        )

    def _entry(self, link: Link, run: SiteRun, tier: Tier) -> Entry:
        self._id = self._id or self._frontier.number(2)  # the second is for a sitemap's other end
        entry = Entry(link.url, run.id, link.kind, tier, self._id, link.date, link.published)
        entry.guess, entry.headline = link.guess, link.headline if link.published else 0
        entry.is_poll = self._source.is_poll and link.kind is not Kind.ARTICLE
        entry.labels = link.labels
        if link.kind is Kind.SITEMAP:
            entry.depth = self._source.depth + 1
        return entry
