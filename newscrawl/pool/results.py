"""What a successful download changes: its own state, its links, and what the site has taught."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from cachetools import FIFOCache

from newscrawl.pool.exploration import LAST_LEVEL, Exploration
from newscrawl.pool.feed_dates import FeedDates
from newscrawl.pool.frontier import Frontier, site_key
from newscrawl.pool.hints.canonicals import Canonicals
from newscrawl.pool.hints.dates import DateChecks
from newscrawl.pool.hints.trust import END_TAGS
from newscrawl.pool.hints.validators import keep_validators
from newscrawl.pool.links import PageLinks, Trust
from newscrawl.pool.retries import Retries
from newscrawl.pool.sampling import Sampler
from newscrawl.pool.schema import Entry, Hub, State, Tier
from newscrawl.pool.seeding import fetch_again, reread_unchanged, usual_addresses, wake_hubs
from newscrawl.pool.site_run import SiteRun, count
from newscrawl.records import LISTINGS, Kind, Link, Outcome, Reason
from newscrawl.sites.scope import is_shared_feed_host
from newscrawl.urls.clean import domain_of, host_of, identity, path_of, stem
from newscrawl.urls.patterns import is_endless

_REMEMBERED_STORIES = 2000  # per site, to tell a section's own stories from a sidebar's
_REMEMBERED_PAGES = 10_000
_REMEMBERED_LINKS = 250_000  # about 25 MB
_EMPTY_LEVEL = 4  # for a hub without a single article link
_LATER_PAGE_LEVEL = 3  # for one that brought nothing new
_UNPROVEN_LEVEL = 6
_HARVESTS_IF_CUT = 2
_FEED_TAIL = 2  # items that decide whether its next page is read


class Results:
    def __init__(
        self,
        frontier: Frontier,
        exploration: Exploration,
        sampler: Sampler,
        retries: Retries,
        runs: Collection[SiteRun],
    ) -> None:
        self._frontier = frontier
        self._exploration = exploration
        self._sampler = sampler
        self._retries = retries
        self._feed_dates = FeedDates(frontier)
        self._canonicals = Canonicals(frontier)
        self._date_checks = DateChecks(frontier, sampler)
        # Stories repeat their site's menus, and a link that one brought tells nothing on the next.
        self._met: set[int] = set()
        # By next page: what the page before it listed.
        self._previous_page: FIFOCache[str, set[int]] = FIFOCache(_REMEMBERED_PAGES)
        self._starting_on: defaultdict[str, list[tuple[str, SiteRun]]] = defaultdict(list)
        domains = {run: {domain_of(host_of(url)) for url in run.site.start} for run in runs}
        sites_in = Counter(domain for own in domains.values() for domain in own)
        for run in runs:
            run.shares_domain = any(sites_in[domain] > 1 for domain in domains[run])
            for url in run.site.start if run.shares_domain else ():
                folder = path_of(url).rpartition("/")[0] if "." in path_of(url) else path_of(url)
                host = host_of(url).removeprefix("www.")
                self._starting_on[host].append((folder.rstrip("/") + "/", run))

    def page_links(
        self, run: SiteRun, source: Entry, trust: Trust, date: float | None = None
    ) -> PageLinks:
        return PageLinks(self._frontier, self._exploration, self._sampler, run, source, trust, date)

    def record(self, run: SiteRun, entry: Entry, outcome: Outcome, now: float) -> None:
        downloads = run.downloads
        downloads.answered += 1
        if (entry.tests_date or entry.resampled) and self._stays_old(run, entry, outcome, now):
            return
        if self._is_not_the_listing(run, entry, outcome):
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
            self._record_hub(run, entry, outcome, now)

    def replace_if_failed(self, run: SiteRun, entry: Entry) -> None:
        """Where a feed or sitemap that the site names is broken, look for another."""
        seen = self._frontier.seen(entry.url)
        if entry.page > 1 or entry.depth > 1 or not seen or seen.state is not State.FAILED:
            return
        links = list(usual_addresses(self._frontier, run.site.start[0], entry.kind))
        if entry.kind is Kind.FEED:
            links, run.has_feed = run.spare_feeds + links, False
        page_links = self.page_links(
            run, Entry(entry.url, run.id, entry.kind, entry.tier), Trust.DATED
        )
        for link in links:
            if link.spare or run.scope.refusal(link.url, link.kind) is None:
                page_links.add_source(link, run, pinned=False)
        page_links.close()

    def _is_not_the_listing(self, run: SiteRun, entry: Entry, outcome: Outcome) -> bool:
        """Whether a page came for a guessed feed or sitemap, or a bare one for a known one."""
        if entry.kind not in LISTINGS or outcome.found is not Kind.HUB:
            return False
        hub = self._exploration.hub(run, entry.url)
        is_bare = all(link.kind is not Kind.ARTICLE for link in outcome.links)
        return entry.guess or (is_bare and hub is not None and hub.proven)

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
        is_duplicate = self._canonicals.is_duplicate(entry, outcome.fingerprint) or bool(
            entry.expected
        )
        if old or is_duplicate:
            self._sampler.fail(run, entry.referrer, old=old)
        else:
            run.downloads.fresh += 1
            is_again = entry.failed_harvests or (
                entry.declared and entry.met <= run.record.completed
            )
            if outcome.published and not (entry.part_of or is_again):
                run.coverage.note_fresh(entry.url)
            if run.record.quiet:
                wake_hubs(self._frontier, run)
            self._sampler.succeed(run, entry.referrer)
            if entry.tier is Tier.EXPLORE:
                self._exploration.refund(run, entry.url)
        if not is_duplicate:
            self._exploration.learn(run, entry, story=True)
        if entry.kind is not Kind.ARTICLE:
            self._frontier.hubs.delete(site_key(run.id, entry.url))

        trust = Trust.OLD if old else Trust.NONE if is_duplicate else Trust.FULL
        date = outcome.published if old or not entry.published else None
        entry.kind = Kind.ARTICLE
        page_links = self.page_links(run, entry, trust, date)
        for link in self._unmet(outcome, remember=trust is Trust.FULL):
            if is_duplicate and stem(link.url) == stem(entry.address):
                count(run.downloads.dropped, Reason.ALIAS)
            elif link.next_page:
                page_links.add_part(link)
            else:
                page_links.add(link, self._owner(run, link) if run.shares_domain else run)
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
        news = [link for link in links if link.next_page or hash((link.url, link.kind)) not in met]
        if remember:
            if len(met) > _REMEMBERED_LINKS:
                met.clear()
            met.update(hash((link.url, link.kind)) for link in news)
        return news

    def _record_hub(self, run: SiteRun, entry: Entry, outcome: Outcome, now: float) -> None:
        kind = outcome.found if outcome.found in LISTINGS else Kind.HUB
        mistaken = entry.kind is Kind.ARTICLE and kind is Kind.HUB
        hub = self._exploration.hub(run, entry.url) or Hub(entry.url, kind, 1, page=entry.page)
        if outcome.reason is Reason.NOT_MODIFIED:
            self._exploration.waste(run, entry)
            hub.level += 1
            hub.unchanged += 1
            if hub.kind is Kind.FEED:
                run.coverage.note_unchanged_feed()
        else:
            if entry.kind in (Kind.ARTICLE, Kind.HUB) and not outcome.script_shell:
                self._exploration.learn(run, entry, story=False)
            if mistaken:
                self._exploration.waste(run, entry)
                self._sampler.fail(run, entry.referrer, old=0)
            hub.kind = kind
            if keep_validators(run, hub, entry.address, outcome):
                reread_unchanged(self._frontier, run)
            hub.pinned = (hub.pinned or entry.guess) and kind in LISTINGS and entry.page == 1
            run.has_feed |= kind is Kind.FEED
            hub.continues_start |= run.coverage.continues_start(entry.url)
            hub.menu, hub.depth = hub.menu or entry.menu, entry.depth
            entry.kind = kind
            is_feed = kind is Kind.FEED
            trusted = entry.start or (entry.page == 1 if is_feed else hub.level == 0 and hub.proven)
            trust = Trust.FULL if trusted and kind is not Kind.SITEMAP else Trust.DATED
            page_links = self._admit(run, entry, outcome, Trust.NONE if mistaken else trust)
            if not mistaken:
                self._rate(run, entry, hub, page_links)
            elif page_links.to_sample:
                hub.level = LAST_LEVEL  # until one of its links proves fresh
            else:
                return
        hub.level = min(hub.level, LAST_LEVEL)
        hub.proven &= hub.menu or hub.level < _UNPROVEN_LEVEL
        hub.visited, hub.visited_at = self._frontier.meta.harvest, now
        self._exploration.save_hub(run, hub)

    def _admit(self, run: SiteRun, entry: Entry, outcome: Outcome, trust: Trust) -> PageLinks:
        if entry.start and entry.kind in LISTINGS:
            _widen_to_items(run, outcome.links)
        page_links = self.page_links(run, entry, trust)
        dropped = Counter(outcome.dropped)
        sitemaps, next_page = [], None
        for link, owner in self._in_scope(run, entry, outcome.links, dropped):
            if link.next_page:
                next_page = link
            elif link.kind is Kind.SITEMAP:
                sitemaps.append(link)
            else:
                page_links.add(link, owner)
        page_links.add_sitemaps(sitemaps)
        if next_page:
            follow = self._promises_more(run, entry, page_links, outcome.links, next_page)
            page_links.add_next_page(next_page, follow and trust is not Trust.NONE)
        if entry.start and entry.kind is Kind.HUB and not run.has_feed:
            for link in usual_addresses(self._frontier, entry.address, Kind.FEED):
                if run.scope.refusal(link.url, link.kind) is None:
                    page_links.add_source(link, run, pinned=False)
        page_links.close()
        self._note_reach(run, entry, page_links, outcome.links, next_page)
        run.downloads.article_links += page_links.articles
        if entry.kind in LISTINGS:
            run.downloads.feed_links += page_links.articles
            run.downloads.start_feeds += [entry.url] if entry.start else []
        if entry.start:
            front = {reason.value: times for reason, times in dropped.items()}
            run.downloads.front[entry.url] = {"articles": page_links.articles, **front}
        return page_links

    def _promises_more(
        self,
        run: SiteRun,
        entry: Entry,
        page_links: PageLinks,
        links: Sequence[Link],
        next_page: Link,
    ) -> bool:
        """Whether a listing has yet to meet the last complete harvest, or the window's start."""
        promising = page_links.recent | page_links.unread | page_links.known
        # A sidebar lists the same stories on every page, and says nothing about the next.
        own = promising - self._previous_page.pop(entry.url, set())
        self._previous_page[next_page.url] = promising
        stories = [link for link in links if link.kind is Kind.ARTICLE]
        if entry.kind is Kind.FEED:
            return any(hash(link.url) in own for link in stories[-_FEED_TAIL:])
        hub = self._exploration.hub(run, entry.url)
        has_grown = bool(hub and hub.visited) and self._frontier.seen(next_page.url) is None
        dates = [link.date for link in stories if link.date]
        runs_forwards = len(set(dates)) > 2 and dates == sorted(dates)
        return bool(own) or has_grown or runs_forwards

    def _note_reach(
        self,
        run: SiteRun,
        entry: Entry,
        page_links: PageLinks,
        links: Sequence[Link],
        next_page: Link | None,
    ) -> None:
        hub = self._exploration.hub(run, entry.url)
        is_news_sitemap = entry.kind is Kind.SITEMAP and any(link.published for link in links[:5])
        is_source = entry.start or entry.kind is Kind.FEED or is_news_sitemap
        run.coverage.note_page(
            entry.url,
            entry.kind,
            page_links.recent | page_links.to_sample | page_links.protected,
            next_page.url if next_page else None,
            is_start=entry.start,
            is_last=_is_last(entry, page_links, links),
        )
        run.listings.note_page(
            entry.url,
            entry.kind,
            page_links.recent | page_links.to_sample,
            next_page.url if next_page else None,
            is_source=is_source and bool(hub and hub.visited),
            overlaps=page_links.overlaps,
        )

    def _in_scope(
        self, run: SiteRun, entry: Entry, links: Sequence[Link], dropped: Counter[Reason]
    ) -> Iterator[tuple[Link, SiteRun]]:
        """A page's links come checked. A feed's may widen the site, so they are checked here."""
        for link in links:
            owner = self._owner(run, link) if run.shares_domain else run
            if entry.kind in LISTINGS:
                reason = owner.scope.refusal(link.url, link.kind)
                is_sibling = link.kind in LISTINGS and host_of(link.url) == host_of(entry.address)
                if reason is Reason.WHITELIST and is_sibling:
                    reason = None  # the site has named this host for its listings
                if reason or link.kind is Kind.OTHER:
                    dropped[reason or Reason.NOT_NEWS] += 1
                    count(run.downloads.dropped, reason or Reason.NOT_NEWS)
                    continue
            yield link, owner

    def _rate(self, run: SiteRun, entry: Entry, hub: Hub, page_links: PageLinks) -> None:
        """Move the hub between levels. A story that proves fresh later lifts it to the top."""
        novel = bool(page_links.recent - run.on_hubs) and not is_endless(entry.url)
        if entry.kind is Kind.HUB and not entry.start and len(run.on_hubs) < _REMEMBERED_STORIES:
            run.on_hubs |= page_links.recent
        is_spot_check = entry.tier is Tier.EXPLORE and run.has_full_listings
        if page_links.dated or (entry.kind in LISTINGS and page_links.recent and not is_spot_check):
            hub.level, hub.proven = 0, True
            if entry.tier is Tier.EXPLORE:
                self._exploration.refund(run, entry.url)
            if entry.kind is Kind.SITEMAP:
                self._sampler.succeed(run, entry.referrer)
            return
        if novel and not run.has_full_listings:
            hub.level, hub.proven = 1 if hub.page == 1 else _LATER_PAGE_LEVEL, True
        else:
            self._exploration.waste(run, entry)
            hub.level = hub.level + 1 if hub.visited else 1
            hub.proven |= hub.menu and hub.page == 1 and page_links.articles > 0
            is_empty = not (page_links.articles or page_links.unread)
            if is_empty:
                hub.level = max(hub.level, _EMPTY_LEVEL)
            elif hub.page > 1 and not page_links.recent:
                hub.level = max(hub.level, _LATER_PAGE_LEVEL)
        if entry.kind is Kind.SITEMAP and not page_links.to_sample:
            self._sampler.fail(run, entry.referrer, old=1)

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

    def _owner(self, run: SiteRun, link: Link) -> SiteRun:
        """Among sites that share a host, the one whose start URL is nearest to the link."""
        path = path_of(link.url)
        candidates = self._starting_on.get(host_of(link.url).removeprefix("www."), ())
        claims = [
            (len(folder) if path.startswith(folder) else 0, other is run, other)
            for folder, other in candidates
            if other.scope.refusal(link.url, link.kind) is None
        ]
        return max(claims, key=lambda claim: claim[:2])[2] if claims else run


def _is_last(entry: Entry, page_links: PageLinks, links: Sequence[Link]) -> bool:
    """Whether a feed or sitemap goes back to old stories, or to those of earlier harvests."""
    if entry.kind is Kind.SITEMAP:
        return page_links.overlaps and bool(page_links.dated or page_links.recent)
    last = next((hash(link.url) for link in reversed(links) if link.kind is Kind.ARTICLE), None)
    is_wanted = last in page_links.recent or last in page_links.known
    return entry.kind is Kind.FEED and page_links.overlaps and not is_wanted


def _widen_to_items(run: SiteRun, links: Sequence[Link]) -> None:
    """A start URL that is a feed hosted elsewhere brings in the domain of most of its items."""
    if run.site.domains or not links:
        return
    host, _ = Counter(host_of(link.url) for link in links).most_common(1)[0]
    items = sum(domain_of(host_of(link.url)) == domain_of(host) for link in links)
    if 2 * items > len(links) and not run.scope.covers(host) and not is_shared_feed_host(host):
        run.widen(domain_of(host))
