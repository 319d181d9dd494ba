"""What the reading of a hub, feed or sitemap changes: its links, its next page and its level."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cachetools import FIFOCache

from newscrawl.pool.exploration import LAST_LEVEL, Exploration
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.hints.validators import keep_validators
from newscrawl.pool.links import LinkPolicy, PageLinks, Trust
from newscrawl.pool.sampling import Sampler
from newscrawl.pool.schema import Entry, Hub, State, Tier
from newscrawl.pool.seeding import reread_unchanged, usual_addresses
from newscrawl.pool.site_run import SiteRun, count
from newscrawl.records import LISTINGS, Kind, Link, Outcome, Reason
from newscrawl.sites.scope import is_shared_feed_host
from newscrawl.urls.clean import domain_of, host_of
from newscrawl.urls.patterns import is_endless

_REMEMBERED_STORIES = 2000  # per site, to tell a section's own stories from a sidebar's
_REMEMBERED_PAGES = 10_000
_EMPTY_LEVEL = 4  # for a hub without a single article link
_LATER_PAGE_LEVEL = 3  # for one that brought nothing new
_UNPROVEN_LEVEL = 6
_FEED_TAIL = 2  # items that decide whether its next page is read


class Hubs:
    def __init__(
        self, frontier: Frontier, exploration: Exploration, sampler: Sampler, links: LinkPolicy
    ) -> None:
        self._frontier = frontier
        self._exploration = exploration
        self._sampler = sampler
        self._links = links
        # By next page: what the page before it listed.
        self._previous_page: FIFOCache[str, set[int]] = FIFOCache(_REMEMBERED_PAGES)

    def record(self, run: SiteRun, entry: Entry, outcome: Outcome, now: float) -> None:
        kind = outcome.found if outcome.found in LISTINGS else Kind.HUB
        mistaken = entry.kind is Kind.ARTICLE and kind is Kind.HUB
        hub = self._exploration.hub(run, entry.url) or Hub(entry.url, kind, 1, page=entry.page)
        if outcome.reason is Reason.NOT_MODIFIED:
            self._exploration.waste(run, entry)
            hub.level += not entry.is_poll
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
            if mistaken and not page_links.to_sample:
                return
            if mistaken:
                hub.level = LAST_LEVEL  # until one of its links proves fresh
            elif page_links.queued or not entry.is_poll:
                self._rate(run, entry, hub, page_links)
        hub.level = min(hub.level, LAST_LEVEL)
        hub.proven &= hub.menu or hub.level < _UNPROVEN_LEVEL
        hub.visited, hub.visited_at = self._frontier.meta.harvest, now
        self._exploration.save_hub(run, hub)

    def replace_if_failed(self, run: SiteRun, entry: Entry) -> None:
        """Where a feed or sitemap that the site names is broken, look for another."""
        seen = self._frontier.seen(entry.url)
        if entry.page > 1 or entry.depth > 1 or not seen or seen.state is not State.FAILED:
            return
        links = list(usual_addresses(self._frontier, run.site.start[0], entry.kind))
        if entry.kind is Kind.FEED:
            links, run.has_feed = run.spare_feeds + links, False
        page_links = self._links.of_page(
            run, Entry(entry.url, run.id, entry.kind, entry.tier), Trust.DATED
        )
        for link in links:
            if link.spare or run.scope.refusal(link.url, link.kind) is None:
                page_links.add_source(link, run, pinned=False)
        page_links.close()

    def is_not_the_listing(self, run: SiteRun, entry: Entry, outcome: Outcome) -> bool:
        """Whether a page came for a guessed feed or sitemap, or a bare one for a known one."""
        if entry.kind not in LISTINGS or outcome.found is not Kind.HUB:
            return False
        hub = self._exploration.hub(run, entry.url)
        is_bare = all(link.kind is not Kind.ARTICLE for link in outcome.links)
        return entry.guess or (is_bare and hub is not None and hub.proven)

    def _admit(self, run: SiteRun, entry: Entry, outcome: Outcome, trust: Trust) -> PageLinks:
        if entry.start and entry.kind in LISTINGS:
            _widen_to_items(run, outcome.links)
        page_links = self._links.of_page(run, entry, trust)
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
        if next_page and entry.is_poll:
            if 2 * page_links.queued > page_links.articles:
                page_links.add_next_page(next_page, True)
        elif next_page:
            follow = self._promises_more(run, entry, page_links, outcome.links, next_page)
            page_links.add_next_page(next_page, follow and trust is not Trust.NONE)
        if entry.start and entry.kind is Kind.HUB and not run.has_feed:
            for link in usual_addresses(self._frontier, entry.address, Kind.FEED):
                if run.scope.refusal(link.url, link.kind) is None:
                    page_links.add_source(link, run, pinned=False)
        page_links.close()
        if entry.is_poll:
            run.coverage.note_polled(page_links.recent)
            return page_links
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
            if not (owner := self._links.owner(run, link)):
                continue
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
                self._sampler.succeed(run, entry.referrer, is_index=True)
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
