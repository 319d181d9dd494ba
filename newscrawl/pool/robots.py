"""Reads each host's robots.txt once a harvest, and its tdmrep.json when that is due.

Nothing else of the host is fetched before them.
"""

from collections.abc import Callable, Iterable

from newscrawl.dates.in_url import date_of_sitemap
from newscrawl.fetch.robots import Robots
from newscrawl.pool import retry_rules, tdmrep
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.links import LinkPolicy, Trust
from newscrawl.pool.retries import Retries
from newscrawl.pool.scheduler import Host
from newscrawl.pool.schema import Entry, Tier, Until
from newscrawl.pool.seeding import put_back, usual_addresses
from newscrawl.pool.site_run import SiteRun
from newscrawl.records import HOST_ERRORS, Kind, Link, Outcome, Reason
from newscrawl.rights import TDM_RESERVATION
from newscrawl.settings import FetchSettings
from newscrawl.urls.clean import clean_url, host_of

# RFC 9309: these mean that there are no rules. Any other failure bars the whole host.
_UNAVAILABLE = frozenset({
    Reason.NOT_FOUND, Reason.FORBIDDEN, Reason.CLIENT_ERROR, Reason.SOFT_404, Reason.WRONG_TYPE,
    Reason.REDIRECT_LOOP, Reason.BAD_REDIRECT,
})  # fmt: skip
_ANSWERED_BADLY = (Reason.SERVER_ERROR, Reason.RATE_LIMITED)


class RobotsCache:
    def __init__(
        self,
        frontier: Frontier,
        links: LinkPolicy,
        retries: Retries,
        runs: dict[int, SiteRun],
        fetch: FetchSettings,
        host_named: Callable[[str], Host],
        offer: Callable[[Host], None],
    ) -> None:
        self._frontier = frontier
        self._links = links
        self._retries = retries
        self._runs = runs
        self._fetch = fetch
        self._host_named = host_named
        self._offer = offer
        bare = {host_of(url) for run in runs.values() for url in run.site.bare}
        starts = (url for run in runs.values() for url in run.site.start)
        self._only_https = {host_of(url) for url in starts if url.startswith("https:")} - bare

    def ask(self, host: Host, for_entry: Entry) -> None:
        host.robots_asked = True
        scheme = for_entry.address.partition(":")[0]
        if host.name in self._only_https:
            scheme = "https"
        url = f"{scheme}://{host.name}/robots.txt"
        host.robots_requests.append(Entry(url, for_entry.site, Kind.ROBOTS, Tier.SOURCES))

    def finish(self, request: Entry, outcome: Outcome, now: float) -> None:
        owner, reason = self._host_named(host_of(request.url)), outcome.reason
        if request.guess:
            self._finish_tdmrep(owner, request, outcome, now)
        elif (
            reason is Reason.REDIRECT
            and outcome.location
            and request.hops < retry_rules.MAX_REDIRECTS
        ):
            request.target, request.hops = outcome.location, request.hops + 1
            self.send(request)
        elif is_blocked_for_good(request, outcome):
            # The wall may guard this file alone. If pages meet it too, the file is asked again.
            owner.robots_blocked = True
            self._open(owner, self._frontier.robots.get(owner.name.encode()) or "")
        elif reason in (Reason.BLOCKED, Reason.NETWORK_DOWN):
            request.blocked_attempts += reason is Reason.BLOCKED
            self._restart(owner, request)
        elif reason in (Reason.READ, Reason.REDIRECT) or reason in _UNAVAILABLE:
            owner.scheme = request.url.partition(":")[0]
            self._open(owner, outcome.robots)
            self._explore_sitemaps(self._runs[request.site], owner, request.url)
            self._ask_tdmrep(owner, request.site, now)
        else:
            self._retry(owner, request, outcome, now)
        self._offer(owner)

    def send(self, request: Entry) -> None:
        host = self._host_named(host_of(request.address))
        host.robots_requests.append(request)
        self._offer(host)

    def add_sitemaps(self, run: SiteRun, host: Host, start: Entry) -> None:
        """Queue the sitemaps that a start URL's host names, or else try the usual address."""
        robots_url = clean_url("/robots.txt", start.address) or start.address
        source = Entry(robots_url, run.id, Kind.SITEMAP, Tier.SOURCES)
        page_links = self._links.of_page(run, source, Trust.DATED)
        named = _sitemaps_of(host, robots_url)
        # That robots.txt names a sitemap on another domain is the proof that it is the site's.
        page_links.add_sitemaps([link for link in named if not _is_excluded(run, link)])
        usual = () if named else usual_addresses(self._frontier, start.address, Kind.SITEMAP)
        for link in _in_scope(run, usual):
            page_links.add_source(link, run, pinned=False)
        page_links.close()

    def _ask_tdmrep(self, host: Host, site: int, now: float) -> None:
        """It is fetched as robots.txt is. Being a guess, its absence is no fault and no block."""
        url = f"{host.scheme}://{host.name}{tdmrep.PATH}"
        if now >= host.record.tdm_due and host.robots and host.robots.allows(url):
            host.awaits_tdmrep = True
            host.robots_requests.append(Entry(url, site, Kind.ROBOTS, Tier.SOURCES, guess=True))

    def _finish_tdmrep(self, host: Host, request: Entry, outcome: Outcome, now: float) -> None:
        reason, target = outcome.reason, outcome.location or ""
        if target.endswith(tdmrep.PATH) and request.hops < retry_rules.MAX_REDIRECTS:
            request.target, request.hops = target, request.hops + 1
            self.send(request)
            return
        # With no earlier answer to go by, one failure would hide a reservation for a day.
        is_first_try = not (host.record.tdm_due or request.tries)
        if reason is Reason.NETWORK_DOWN or (reason in HOST_ERRORS and is_first_try):
            request.tries += 1
            self._restart(host, request)
            return
        host.awaits_tdmrep = False
        if reason in (Reason.READ, Reason.REDIRECT) or reason in _UNAVAILABLE:
            tdmrep.note_answer(host.record, outcome, now)
        else:
            tdmrep.note_failure(host.record, now)
        self._frontier.hosts.put(host.name.encode(), host.record)

    def _explore_sitemaps(self, run: SiteRun, host: Host, robots_url: str) -> None:
        """Those of the site's other hosts draw on its budget."""
        if run.scope.refusal(robots_url.removesuffix("robots.txt"), Kind.HUB) is Reason.WHITELIST:
            return
        source = Entry(robots_url, run.id, Kind.SITEMAP, Tier.SOURCES)
        page_links = self._links.of_page(run, source, Trust.DATED)
        if not any(queue.waiting[Tier.SOURCES] for _, queue in host.queues):
            for link in _in_scope(run, _sitemaps_of(host, robots_url)):
                page_links.add(link, run)
        page_links.close()

    def _open(self, host: Host, text: str) -> None:
        host.robots = Robots(text)
        delay, key = host.robots.delay or 0, host.name.encode()
        if delay > max(host.record.crawl_delay, self._fetch.delay):
            host.ready_at += delay - max(host.record.crawl_delay, self._fetch.delay)
        host.record.crawl_delay = delay
        if not host.record.blocks:
            host.record.trouble = ""
        if text != (before := self._frontier.robots.get(key)):
            self._frontier.robots.put(key, text)
            is_eased = before is not None and host.robots.may_allow_more_than(Robots(before))
            for _, queue in host.queues if is_eased else ():
                put_back(self._frontier, self._runs[queue.record.site], Until.RULES_CHANGE)

    def _retry(self, owner: Host, request: Entry, outcome: Outcome, now: float) -> None:
        """Each try is made with both schemes: a failure of one says nothing about the other."""
        may_turn = outcome.reason in retry_rules.WRONG_SCHEME and owner.name not in self._only_https
        if owner.has_one_scheme or (may_turn and not request.target):
            owner.has_one_scheme, request.url = not owner.has_one_scheme, other_scheme(request.url)
            if owner.has_one_scheme:
                self._restart(owner, request)
                return
        request.tries += 1
        wait = retry_rules.retry_wait(outcome.reason, request.tries, self._fetch)
        if wait is None:
            self._close(owner, outcome, now)
        else:
            owner.wait_until(now + wait)
            self._restart(owner, request)

    def _restart(self, owner: Host, request: Entry) -> None:
        request.rewind()
        if owner.closed is None:
            owner.robots_requests.append(request)

    def _close(self, host: Host, outcome: Outcome, now: float) -> None:
        """Start pages and feeds fail with the cause. Stories stay queued for the next harvest."""
        reason = Reason.ROBOTS_UNREACHABLE if outcome.reason in _ANSWERED_BADLY else outcome.reason
        host.closed = reason
        host.record.trouble = f"robots.txt could not be read: {outcome.detail or outcome.reason}"
        for _, queue in host.queues:
            run = self._runs[queue.record.site]
            while queue.waiting[Tier.SOURCES]:
                _, entry = self._frontier.head(queue, Tier.SOURCES)
                self._retries.give_up(run, entry, reason, host.record.trouble, now)


def site_rights(host: Host, url: str) -> tuple[str, ...]:
    """What the host's robots.txt and tdmrep.json reserve for this address."""
    rights = host.robots.refused_uses(url) if host.robots else set()
    if host.record.tdm_rules and tdmrep.reserves(host.record, url):
        rights.add(TDM_RESERVATION)
    return tuple(sorted(rights))


def other_scheme(url: str) -> str:
    scheme, _, rest = url.partition(":")
    return f"{'http' if scheme == 'https' else 'https'}:{rest}"


def is_blocked_for_good(entry: Entry, outcome: Outcome) -> bool:
    """Whether robots.txt met a wall even after a pause, and with a status that means "absent"."""
    blocked_again = (
        entry.kind is Kind.ROBOTS and outcome.reason is Reason.BLOCKED and entry.blocked_attempts
    )
    return bool(blocked_again) and outcome.status < 500 and outcome.status != 429


def _sitemaps_of(host: Host, robots_url: str) -> list[Link]:
    named = host.robots.sitemaps if host.robots else []
    urls = dict.fromkeys(clean_url(url, robots_url) for url in named)
    return [Link(url, Kind.SITEMAP, date_of_sitemap(url)) for url in urls if url]


def _is_excluded(run: SiteRun, link: Link) -> bool:
    return run.scope.refusal(link.url, link.kind) is Reason.EXCLUDED


def _in_scope(run: SiteRun, links: Iterable[Link]) -> Iterable[Link]:
    return (link for link in links if run.scope.refusal(link.url, link.kind) is None)
