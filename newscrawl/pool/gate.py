"""Reads each host's robots.txt once a harvest, before anything else of that host."""

from collections.abc import Callable, Iterable

from newscrawl.dates.in_url import date_of_sitemap
from newscrawl.fetch.robots import Robots
from newscrawl.pool import policy
from newscrawl.pool.admission import Trust
from newscrawl.pool.entries import Entry, Lane, Shelf
from newscrawl.pool.findings import Findings
from newscrawl.pool.guesses import usual_addresses
from newscrawl.pool.hosts import Host
from newscrawl.pool.ledger import Ledger
from newscrawl.pool.opening import put_back
from newscrawl.pool.runs import SiteRun
from newscrawl.pool.setbacks import Setbacks
from newscrawl.records import Kind, Link, Outcome, Reason
from newscrawl.settings import FetchSettings
from newscrawl.urls.clean import clean_url, host_of

# RFC 9309: these mean that there are no rules. Any other failure bars the whole host.
_UNAVAILABLE = frozenset({
    Reason.NOT_FOUND, Reason.FORBIDDEN, Reason.CLIENT_ERROR, Reason.SOFT_404, Reason.WRONG_TYPE,
    Reason.REDIRECT_LOOP, Reason.BAD_REDIRECT,
})  # fmt: skip
_ANSWERED_BADLY = (Reason.SERVER_ERROR, Reason.RATE_LIMITED)


class RobotsGate:
    def __init__(
        self,
        ledger: Ledger,
        findings: Findings,
        setbacks: Setbacks,
        runs: dict[int, SiteRun],
        fetch: FetchSettings,
        host_named: Callable[[str], Host],
        offer: Callable[[Host], None],
    ) -> None:
        self._ledger = ledger
        self._findings = findings
        self._setbacks = setbacks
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
        host.errands.append(Entry(url, for_entry.site, Kind.ROBOTS, Lane.SOURCES))

    def finish(self, errand: Entry, outcome: Outcome, now: float) -> None:
        owner, reason = self._host_named(host_of(errand.url)), outcome.reason
        if reason is Reason.REDIRECT and outcome.location and errand.hops < policy.MAX_REDIRECTS:
            errand.target, errand.hops = outcome.location, errand.hops + 1
            self.send(errand)
        elif is_walled_for_good(errand, outcome):
            # The wall may guard this file alone. If pages meet it too, the file is asked again.
            owner.robots_walled = True
            self._open(owner, self._ledger.robots.get(owner.name.encode()) or "")
        elif reason in (Reason.BLOCKED, Reason.NETWORK_DOWN):
            errand.refusals += reason is Reason.BLOCKED
            self._restart(owner, errand)
        elif reason in (Reason.READ, Reason.REDIRECT) or reason in _UNAVAILABLE:
            owner.scheme = errand.url.partition(":")[0]
            self._open(owner, outcome.robots)
            self._explore_sitemaps(self._runs[errand.site], owner, errand.url)
        else:
            self._retry(owner, errand, outcome, now)
        self._offer(owner)

    def send(self, errand: Entry) -> None:
        host = self._host_named(host_of(errand.address))
        host.errands.append(errand)
        self._offer(host)

    def add_sitemaps(self, run: SiteRun, host: Host, start: Entry) -> None:
        """Queue the sitemaps that a start URL's host names, or else try the usual address."""
        robots_url = clean_url("/robots.txt", start.address) or start.address
        source = Entry(robots_url, run.id, Kind.SITEMAP, Lane.SOURCES)
        admission = self._findings.admission(run, source, Trust.DATED)
        named = _sitemaps_of(host, robots_url)
        # That robots.txt names a sitemap on another domain is the proof that it is the site's.
        admission.add_sitemaps([link for link in named if not _is_excluded(run, link)])
        usual = () if named else usual_addresses(self._ledger, start.address, Kind.SITEMAP)
        for link in _in_scope(run, usual):
            admission.add_source(link, run, pinned=False)
        admission.close()

    def _explore_sitemaps(self, run: SiteRun, host: Host, robots_url: str) -> None:
        """Those of the site's other hosts draw on its budget."""
        if run.scope.refusal(robots_url.removesuffix("robots.txt"), Kind.HUB) is Reason.WHITELIST:
            return
        source = Entry(robots_url, run.id, Kind.SITEMAP, Lane.SOURCES)
        admission = self._findings.admission(run, source, Trust.DATED)
        if not any(queue.waiting[Lane.SOURCES] for _, queue in host.queues):
            for link in _in_scope(run, _sitemaps_of(host, robots_url)):
                admission.add(link, run)
        admission.close()

    def _open(self, host: Host, text: str) -> None:
        host.robots = Robots(text)
        delay, key = host.robots.delay or 0, host.name.encode()
        if delay > max(host.record.crawl_delay, self._fetch.delay):
            host.ready_at += delay - max(host.record.crawl_delay, self._fetch.delay)
        host.record.crawl_delay = delay
        if not host.record.blocks:
            host.record.trouble = ""
        if text != (before := self._ledger.robots.get(key)):
            self._ledger.robots.put(key, text)
            for _, queue in host.queues if before is not None else ():
                put_back(self._ledger, self._runs[queue.record.site], Shelf.BARRED)

    def _retry(self, owner: Host, errand: Entry, outcome: Outcome, now: float) -> None:
        """Each try is made with both schemes: a failure of one says nothing about the other."""
        may_turn = outcome.reason in policy.WRONG_SCHEME and owner.name not in self._only_https
        if owner.has_one_scheme or (may_turn and not errand.target):
            owner.has_one_scheme, errand.url = not owner.has_one_scheme, other_scheme(errand.url)
            if owner.has_one_scheme:
                self._restart(owner, errand)
                return
        errand.tries += 1
        wait = policy.retry_wait(outcome.reason, errand.tries, self._fetch)
        if wait is None:
            self._close(owner, outcome, now)
        else:
            owner.wait_until(now + wait)
            self._restart(owner, errand)

    def _restart(self, owner: Host, errand: Entry) -> None:
        errand.rewind()
        if owner.closed is None:
            owner.errands.append(errand)

    def _close(self, host: Host, outcome: Outcome, now: float) -> None:
        """Start pages and feeds fail with the cause. Stories stay queued for the next harvest."""
        reason = Reason.ROBOTS_UNREACHABLE if outcome.reason in _ANSWERED_BADLY else outcome.reason
        host.closed = reason
        host.record.trouble = f"robots.txt could not be read: {outcome.detail or outcome.reason}"
        for _, queue in host.queues:
            run = self._runs[queue.record.site]
            while queue.waiting[Lane.SOURCES]:
                _, entry = self._ledger.head(queue, Lane.SOURCES)
                self._setbacks.give_up(run, entry, reason, host.record.trouble, now)


def other_scheme(url: str) -> str:
    scheme, _, rest = url.partition(":")
    return f"{'http' if scheme == 'https' else 'https'}:{rest}"


def is_walled_for_good(entry: Entry, outcome: Outcome) -> bool:
    """Whether robots.txt met a wall even after a pause, and with a status that means "absent"."""
    walled_again = entry.kind is Kind.ROBOTS and outcome.reason is Reason.BLOCKED and entry.refusals
    return bool(walled_again) and outcome.status < 500 and outcome.status != 429


def _sitemaps_of(host: Host, robots_url: str) -> list[Link]:
    named = host.robots.sitemaps if host.robots else []
    urls = dict.fromkeys(clean_url(url, robots_url) for url in named)
    return [Link(url, Kind.SITEMAP, date_of_sitemap(url)) for url in urls if url]


def _is_excluded(run: SiteRun, link: Link) -> bool:
    return run.scope.refusal(link.url, link.kind) is Reason.EXCLUDED


def _in_scope(run: SiteRun, links: Iterable[Link]) -> Iterable[Link]:
    return (link for link in links if run.scope.refusal(link.url, link.kind) is None)
