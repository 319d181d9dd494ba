"""What a successful download changes: its own state, its links, and what the site has taught."""

from newscrawl.pool.exploration import Exploration
from newscrawl.pool.feed_dates import FeedDates
from newscrawl.pool.frontier import Frontier, site_key
from newscrawl.pool.hints.canonicals import Canonicals
from newscrawl.pool.hints.dates import DateChecks
from newscrawl.pool.hints.trust import END_TAGS
from newscrawl.pool.hubs import Hubs
from newscrawl.pool.links import LinkPolicy, Trust
from newscrawl.pool.retries import Retries
from newscrawl.pool.revisits import Revisits
from newscrawl.pool.sampling import Sampler
from newscrawl.pool.schema import Entry, State, Tier
from newscrawl.pool.seeding import fetch_again, wake_hubs
from newscrawl.pool.site_run import SiteRun, count
from newscrawl.records import LISTINGS, Kind, Link, Outcome, Reason
from newscrawl.urls.clean import identity, stem

_REMEMBERED_LINKS = 250_000  # about 25 MB
_HARVESTS_IF_CUT = 2


class Results:
    def __init__(
        self,
        frontier: Frontier,
        exploration: Exploration,
        sampler: Sampler,
        retries: Retries,
        links: LinkPolicy,
        hubs: Hubs,
        revisits: Revisits,
    ) -> None:
        self._frontier = frontier
        self._exploration = exploration
        self._sampler = sampler
        self._retries = retries
        self._links = links
        self._hubs = hubs
        self._revisits = revisits
        self._feed_dates = FeedDates(frontier)
        self._canonicals = Canonicals(frontier)
        self._date_checks = DateChecks(frontier, sampler)
        # Stories repeat their site's menus, and a link that one brought tells nothing on the next.
        self._met: set[int] = set()

    def record(self, run: SiteRun, entry: Entry, outcome: Outcome, now: float) -> None:
        downloads = run.downloads
        downloads.answered += 1
        if (entry.tests_date or entry.resampled) and self._stays_old(run, entry, outcome, now):
            return
        if self._hubs.is_not_the_listing(run, entry, outcome):
            reason = Reason.NOT_FOUND if entry.guess else Reason.WRONG_TYPE
            self._retries.give_up(run, entry, reason, "it is no feed or sitemap", now)
            return
        if outcome.ends and not run.hints.is_believed(END_TAGS):
            run.hints.confirm(END_TAGS)
        downloads.unchanged += outcome.reason is Reason.NOT_MODIFIED
        downloads.script_shells += outcome.script_shell
        for reason, times in outcome.dropped.items():
            count(downloads.dropped, reason, times)
        downloads.stored += outcome.reason is Reason.STORED
        is_story = outcome.found is Kind.ARTICLE
        if entry.kind is Kind.ARTICLE or is_story:
            count(downloads.stories, Reason.STORED if is_story else Reason.NOT_NEWS)

        if outcome.reason is Reason.STORED:
            self._feed_dates.share(run, entry, outcome.story_url or entry.address)
        if is_story:
            self._record_story(run, entry, outcome, now)
        else:
            self._mark_done(entry, outcome, now, stale=True)
            self._hubs.record(run, entry, outcome, now)

    def _stays_old(self, run: SiteRun, entry: Entry, outcome: Outcome, now: float) -> bool:
        """Conclude a spot check. What proved to be as old as it was said to be is put back."""
        date, is_old = outcome.published, outcome.reason is Reason.READ
        if outcome.found in LISTINGS:
            dates = [link.date for link in outcome.links if link.date]
            date = max(dates, default=None)
            is_old = len(dates) == len(outcome.links) and all(map(run.is_old, dates))
        if entry.tests_date and (date or (is_old and outcome.found is not Kind.HUB)):
            self._date_checks.conclude(run, entry, date)
        if is_old:
            entry.date, entry.resampled = int(date or entry.date or 0), False
            self._retries.skip(run, entry, Reason.TOO_OLD, "", now)
        elif entry.resampled:
            self._sampler.retry(run, entry.referrer)
        elif date:
            entry.date = entry.published = None
        return is_old

    def _record_story(self, run: SiteRun, entry: Entry, outcome: Outcome, now: float) -> None:
        # A site that dates its feed afresh has republished the story, whatever the page says.
        old = run.is_old(outcome.published) and not entry.published
        again = self._canonicals.weigh(run, entry, outcome)
        self._mark_done(entry, outcome, now, stale=old)
        fetch_again(self._frontier, run, again)
        self._doubt_if_cut(run, entry, outcome, now)
        if date := outcome.published:
            run.listings.note_date(entry.url, date, is_new=True)
        is_duplicate = self._canonicals.is_duplicate(entry, outcome.fingerprint)
        is_duplicate |= bool(entry.expected)
        if old or is_duplicate:
            self._sampler.fail(run, entry.referrer, old=old)
        else:
            run.downloads.fresh += 1
            was_listed = entry.declared and entry.met <= run.record.completed
            if outcome.published and not (entry.part_of or entry.failed_harvests or was_listed):
                run.coverage.note_fresh(entry.url)
            if run.record.quiet:
                wake_hubs(self._frontier, run)
            self._sampler.succeed(run, entry.referrer)
            if entry.tier is Tier.EXPLORE:
                self._exploration.refund(run, entry.url)
        if not is_duplicate:
            self._exploration.learn(run, entry, story=True)
            if outcome.story_url:
                self._revisits.track(run, entry, outcome, now)
        if entry.kind is not Kind.ARTICLE:
            for hubs in (self._frontier.hubs, self._frontier.idle_hubs):
                hubs.delete(site_key(run.id, entry.url))

        trust = Trust.OLD if old else Trust.NONE if is_duplicate else Trust.FULL
        date = outcome.published if old or not entry.published else None
        entry.kind = Kind.ARTICLE
        page_links = self._links.of_page(run, entry, trust, date)
        for link in self._unmet(outcome, remember=trust is Trust.FULL):
            if is_duplicate and stem(link.url) == stem(entry.address):
                count(run.downloads.dropped, Reason.ALIAS)
            elif link.next_page:
                page_links.add_part(link)
            elif owner := self._links.owner(run, link):
                page_links.add(link, owner)
        page_links.close()

    def _doubt_if_cut(self, run: SiteRun, entry: Entry, outcome: Outcome, now: float) -> None:
        """A page that broke off twice is stored as it is, and asked for in two more harvests."""
        if outcome.ends is not False or not run.hints.is_believed(END_TAGS):
            return
        if entry.failed_harvests >= _HARVESTS_IF_CUT:
            run.hints.refute(END_TAGS)
        else:
            detail = "the stored page breaks off before its end"
            self._retries.look_again(run, entry, Reason.CUT_PAGE, detail, now)

    def _unmet(self, outcome: Outcome, *, remember: bool) -> list[Link]:
        """A story's links, less those that a fully trusted story has brought before."""
        met, links = self._met, outcome.links
        unmet = [link for link in links if link.next_page or hash((link.url, link.kind)) not in met]
        if remember:
            if len(met) > _REMEMBERED_LINKS:
                met.clear()
            met.update(hash((link.url, link.kind)) for link in unmet)
        return unmet

    def _mark_done(self, entry: Entry, outcome: Outcome, now: float, *, stale: bool) -> None:
        """Mark the URL as done, and the addresses that are known to give the same page."""
        story = outcome.reason is Reason.STORED
        self._frontier.mark_done(
            entry, outcome.reason, now, redirect=entry.target, story=story, stale=stale
        )
        for url in filter(None, (entry.target, outcome.story_url)):
            seen = self._frontier.seen(url)
            if identity(url) == identity(entry.url):
                continue
            if seen is None or not (
                (seen.state is State.DONE and seen.story) or seen.place in self._frontier.leased
            ):
                alias = Entry(url, entry.site, entry.kind, entry.tier, entry.referrer)
                detail = f"it was fetched through {entry.url}"
                self._frontier.mark_done(
                    alias, outcome.reason, now, detail=detail, story=story, stale=stale
                )
