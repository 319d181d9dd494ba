"""The UrlPool of one harvest: add, take, apply."""

import heapq
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from newscrawl.pool import admin, pace, retry_rules
from newscrawl.pool.checks import Checks
from newscrawl.pool.exploration import Exploration
from newscrawl.pool.frontier import Frontier, key_of
from newscrawl.pool.hints.canonicals import trusts_canonical
from newscrawl.pool.hints.trust import END_TAGS
from newscrawl.pool.hints.validators import is_conditional
from newscrawl.pool.hubs import Hubs
from newscrawl.pool.links import LinkPolicy, Trust
from newscrawl.pool.queues import Queue
from newscrawl.pool.results import Results
from newscrawl.pool.retries import Retries
from newscrawl.pool.revisits import Revisits
from newscrawl.pool.robots import RobotsCache, is_blocked_for_good, other_scheme, site_rights
from newscrawl.pool.sampling import Sampler
from newscrawl.pool.scheduler import Host, Scheduler, Turns
from newscrawl.pool.schema import Entry, HostRecord, Tier
from newscrawl.pool.seeding import open_site, poll_interval, poll_site
from newscrawl.pool.site_run import SiteRun, count
from newscrawl.records import (
    HOST_ERRORS,
    LISTINGS,
    SUCCESSES,
    Kind,
    Link,
    Outcome,
    Reason,
    Release,
    Request,
    Wall,
)
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.times import parse_ages
from newscrawl.urls.clean import domain_of, host_of, story_id

_ERRORS_THAT_END_REVISITS = 3  # in a row, on one host
_SKIPS_PER_TAKE = 200  # of one host, so that a long run of blocked_attempts holds up no other
_SLOW_DOWNLOADER_ALLOWANCE = 3600  # a browser or a program has a queue of its own


@dataclass(slots=True)
class Lease:
    entry: Entry
    host: Host | None  # None once the host has answered
    deadline: float
    addresses: list[bytes]  # the keys of the URLs that this download stands for


def _explores(entry: Entry) -> bool:
    return entry.tier is Tier.EXPLORE and entry.kind is not Kind.ARTICLE


class UrlPool:
    """Hands out only what may be fetched now, and changes nothing on disk until it is finished.

    It never reads the clock: every call is told the time.
    """

    def __init__(
        self,
        frontier: Frontier,
        settings: Settings,
        cutoffs: Sequence[tuple[Site, float | None]],
        now: float,
        *,
        banned: Collection[str] = (),
        keep_pauses: bool = False,
        exact: bool = False,
        seconds: float = math.inf,
    ) -> None:
        """Begin a harvest of these sites, each with the time before which stories are old.

        Unless the times are `exact`, it reaches back to a site's last complete harvest.
        `seconds` is its time limit.
        """
        self._frontier = frontier
        self._settings = settings
        self._keep_pauses = keep_pauses
        self._last_request = frontier.meta.closed_at or now  # of an earlier harvest, at the latest
        self._numbers = itertools.count(1)
        self._leases: dict[int, Lease] = {}
        self._fetching: dict[bytes, int] = {}
        self._polls: list[tuple[float, int, float]] = []  # a heap of due time, site and interval
        self.on_urgent: Callable[[str], None] = lambda story: None  # for the sites with `every`
        self.stored = 0
        self.hosts: dict[str, Host] = {}
        self.runs: dict[int, SiteRun] = {}
        frontier.meta.harvest += 1
        # Those that have waited longest go first, so that a limit never cuts off the same sites.
        for site, cutoff in sorted(cutoffs, key=lambda pair: frontier.site(pair[0].name).completed):
            run = SiteRun.begin(frontier, site, cutoff, now, exact=exact)
            run.ages = parse_ages(
                settings.harvest.revisit if site.revisit is None else site.revisit
            )
            self.runs[run.id] = run
            if site.every:
                wait = poll_interval(site.every)
                heapq.heappush(self._polls, (now + wait, run.id, wait))

        self._scheduler = Scheduler(settings.fetch, now, seconds)
        self._turns = Turns(frontier, self._scheduler.offer)
        self._unfinished: list[Host] = []  # gave nothing in this take, and may in the next
        self._exploration = exploration = Exploration(frontier, settings.harvest.explore)
        sampler = Sampler(frontier, exploration)
        self.retries = Retries(frontier, exploration, sampler, settings.fetch)
        self.revisits = Revisits(frontier, self._queue_revisit)
        self._links = links = LinkPolicy(
            frontier, exploration, sampler, self.revisits, self.runs.values()
        )
        self._hubs = Hubs(frontier, exploration, sampler, links)
        self._results = Results(
            frontier, exploration, sampler, self.retries, links, self._hubs, self.revisits
        )
        self._checks = Checks(frontier, exploration, sampler, self.retries, self._fetching, banned)
        self._robots = RobotsCache(
            frontier, links, self.retries, self.runs, settings.fetch,
            self._host_named, self._scheduler.offer,
        )  # fmt: skip

        frontier.meta.closed_at = None
        frontier.active = self.runs.keys()
        frontier.on_work = self._on_work
        frontier.read_ahead(url for site, _ in cutoffs for url in site.start)
        for run in self.runs.values():
            open_site(frontier, exploration, sampler, run, settings.scope.strictness)
            self.revisits.open(run)
            for url in run.site.start:
                self._turns.note_start_host(run.id, self._host_named(host_of(url)))
        for queue in frontier.queues.values():
            if queue.first_tier is not None:
                self._on_work(queue)
        frontier.commit(sync=True)

    def add(self, site: str, links: Iterable[Link]) -> None:
        """Admit links that came from no page, as if the site's feed had listed them."""
        run = self.runs[self._frontier.site(site).id]
        source = Entry(run.site.start[0], run.id, Kind.FEED, Tier.SOURCES)
        page_links = self._links.of_page(run, source, Trust.FULL)
        for link in links:
            if reason := run.scope.refusal(link.url, link.kind):
                count(run.downloads.dropped, reason)
            else:
                page_links.add(link, run)
        page_links.close()
        self._frontier.commit()

    def poll(self, now: float) -> None:
        """Read the sources of the sites whose `every` has passed once more."""
        while self._polls and self._polls[0][0] <= now:
            _, site, wait = heapq.heappop(self._polls)
            heapq.heappush(self._polls, (now + wait, site, wait))
            self.runs[site].polled = now
            poll_site(self._frontier, self.runs[site])

    def erase(self, urls: Collection[str], now: float) -> None:
        """The store has erased these stories. It refuses the page of one that is on its way."""
        self._checks.banned.update(map(story_id, urls))
        admin.erase(self._frontier, (), [url for url in urls if not self.is_fetching(url)], now)

    def take(self, limit: int, now: float, downloader: str = "") -> list[Request]:
        """Lease up to `limit` requests for one downloader's hosts, the most urgent first."""
        self.retries.queue_due(now)
        requests: list[Request] = []
        while len(requests) < limit and (host := self._scheduler.pop(downloader, now)):
            if entry := self._next_entry(host, now):
                requests.append(self._lease(host, entry, now))
                self._scheduler.offer(host)
        for host in self._unfinished:
            self._scheduler.offer(host)
            self._pass_turns_on(host, now)
        self._unfinished.clear()
        if not (self._leases or self.ready_hosts or self.next_due()):
            self._turns.pass_all_on(now)
        self._frontier.commit()
        return requests

    def apply(self, events: Iterable[Outcome | Release], now: float) -> None:
        """Take in what a downloader reports. A crash loses an outcome whole or not at all."""
        for event in events:
            if isinstance(event, Outcome):
                self._finish(event, now)
            else:
                self._release(event, now)
            if self._frontier.has_deferred:
                self._frontier.commit()  # the sampler sees only what is committed
        self._frontier.commit()

    def abandon(self, leases: Iterable[int], now: float, *, suspect: bool = True) -> None:
        """Take back the leases of a lost worker. `suspect`: one of them may have killed it."""
        for number in leases:
            if (lease := self._end_lease(number)) is None:
                continue
            entry = lease.entry
            if entry.kind is Kind.ROBOTS:
                self._robots.send(entry)
            elif entry.revisit:
                self.revisits.end(self.runs[entry.site])
            else:
                was_read = lease.host is None  # and so did no harm
                entry.blocked_attempts += suspect and not was_read
                run = self.runs[entry.site]
                self.retries.refuse(
                    run, entry, Reason.WORKER_FAILED, "its downloader was lost", now
                )
            if lease.host:
                lease.host.wait_until(now + pace.gap(lease.host, self._settings))
                self._vacate(lease, lease.host)
        self._frontier.commit()

    def overdue(self, now: float) -> list[int]:
        return [number for number, lease in self._leases.items() if lease.deadline < now]

    def assign(self, owner: Callable[[str], str]) -> None:
        """Share the hosts among downloaders. A domain stays together, for its cookies' sake."""
        self._scheduler.assign(lambda host: owner(host.domain))

    def next_due(self) -> float | None:
        """When a host or a retry that is not ready yet will be."""
        moments = (self._scheduler.next_due(), self.retries.next_due())
        return min((moment for moment in moments if moment is not None), default=None)

    @property
    def ready_hosts(self) -> int:
        return self._scheduler.ready

    @property
    def leased(self) -> Mapping[int, Lease]:
        return self._leases

    def is_fetching(self, url: str) -> bool:
        return key_of(url) in self._fetching

    @property
    def _lease_seconds(self) -> float:
        return 4 * self._settings.fetch.timeout + self._settings.store.outage + 60

    def _release(self, release: Release, now: float) -> None:
        """Free the host while the store commits its page."""
        lease = self._leases.get(release.lease)
        if lease is None or (host := lease.host) is None:
            return
        lease.addresses.append(key_of(release.story_url))
        self._fetching[lease.addresses[-1]] = release.lease
        # Exploration waits for the outcome, which may refund its budget or make it needless.
        if (best := host.next_queue()) and Tier.EXPLORE not in (best[0], lease.entry.tier):
            pace.answered(host, release.elapsed, now, self._settings)
            host.served = True
            self._unblock(host)
            self._vacate(lease, host)

    def _finish(self, outcome: Outcome, now: float) -> None:
        """End a lease. An answer to a lease that was given up on is ignored."""
        if (lease := self._end_lease(outcome.lease)) is None:
            return
        entry, host, reason = lease.entry, lease.host, outcome.reason
        run = self.runs[entry.site]
        run.count_request(entry, outcome)
        blocking = host and self._blocking_host(host, entry, outcome)
        blocks_before = blocking.record.blocks if blocking else 0
        paused = blocking is not None and self._pace(blocking, entry, outcome, now)
        if blocking and host and blocking is not host:
            pace.answered(host, outcome.elapsed, now, self._settings)
            self._save_host(blocking)
            self._scheduler.offer(blocking)

        if entry.kind is Kind.ROBOTS:
            self._robots.finish(entry, outcome, now)
        elif entry.revisit and (paused or reason in (Reason.NETWORK_DOWN, Reason.RATE_LIMITED)):
            self.revisits.end(run)
        elif entry.revisit:
            self.revisits.finish(run, entry, outcome, now)
        elif entry.was_stored and reason is Reason.NOT_FOUND and not entry.part_of:
            self.revisits.take_over(run, entry, outcome, now)
        elif reason in SUCCESSES:
            self.stored += reason is Reason.STORED
            self._results.record(run, entry, outcome, now)
            if run.site.every and outcome.story_url and entry.tier is Tier.FRESH:
                self.on_urgent(story_id(outcome.story_url))
        elif reason is Reason.REDIRECT and outcome.location:
            self._checks.follow(run, entry, outcome.location, outcome.status, now)
            if entry.start and host and entry.target == outcome.location:
                self._turns.note_move(run.id, host, self._host_named(host_of(entry.address)))
        elif host and self._needs_https(host, entry, outcome):
            host.has_one_scheme = True
            self.retries.refuse(run, entry, reason, outcome.detail, now)
        elif reason is Reason.NETWORK_DOWN or paused or reason is Reason.RATE_LIMITED:
            # Only a wall that goes up at this very URL counts against it.
            entry.blocked_attempts += reason is not Reason.NETWORK_DOWN and not blocks_before
            self.retries.refuse(run, entry, reason, outcome.detail, now)
        else:
            run.downloads.script_shells += outcome.script_shell
            self.retries.fail(run, entry, reason, outcome.detail, now)

        if entry.kind in LISTINGS and entry.tier is Tier.SOURCES:
            self._hubs.replace_if_failed(run, entry)

        if host:
            if reason not in SUCCESSES or entry.kind is Kind.ROBOTS:
                self._save_host(host)
            self._vacate(lease, host)
            if _explores(entry):
                self._turns.end(run.id, host)
            self._pass_turns_on(host, now)

    def _next_entry(self, host: Host, now: float) -> Entry | None:
        """The host's next request, after setting aside the entries that a rule refuses."""
        for _ in range(_SKIPS_PER_TAKE):
            if host.robots_requests:
                return host.robots_requests.popleft()
            best = host.next_queue()
            if host.revisits and (best is None or best[0] is Tier.ARCHIVE):
                if host.robots is None and host.robots_asked:
                    break
                if revisit := self._next_revisit(host, now):
                    return revisit
                continue
            if best is None:
                break
            tier, _priority, queue = best
            place, entry = self._frontier.head(queue, tier)
            run = self.runs[entry.site]
            if self._checks.sets_aside(run, entry, now):
                continue
            if entry.start:
                self._turns.note_start_host(run.id, host)
            elif _explores(entry) and not self._turns.claim(run.id, host, now):
                return None
            if host.robots is None:
                if host.robots_asked:
                    break
                self._robots.ask(host, entry)
                self._exploration.charge(run, entry)
                continue
            if host.has_one_scheme and not entry.address.startswith(f"{host.scheme}:"):
                is_bare = entry.url in run.site.bare and not entry.target
                if host.scheme == "https" or is_bare:
                    entry.target = other_scheme(entry.address)
            if entry.start:
                self._robots.add_sitemaps(run, host, entry)
                self._frontier.commit()  # the sampler sees only what is committed
            if not host.robots.allows(entry.address):
                rule = host.robots.rule_for(entry.address)
                self.retries.skip(run, entry, Reason.ROBOTS, f"robots.txt says {rule}", now)
                continue
            self._frontier.lease(place, entry)
            host.rotate(queue)
            if not entry.paid:
                entry.paid = True
                self._exploration.charge(run, entry)
            return entry
        self._unfinished.append(host)
        return None

    def _next_revisit(self, host: Host, now: float) -> Entry | None:
        if host.robots is None:
            self._robots.ask(host, host.revisits[0])
            return None
        entry = host.revisits.popleft()
        run = self.runs[entry.site]
        if not host.robots.allows(entry.address) or self._checks.is_banned(entry.address):
            self.revisits.drop(run, entry, now)
        elif host.refuses_revisits:
            self.revisits.finish(run, entry, Outcome(0, host.refuses_revisits), now)
        elif self.revisits.is_wanted(run, entry, now):
            return entry
        return None

    def _queue_revisit(self, entry: Entry) -> None:
        host = self._host_named(host_of(entry.address))
        host.revisits.append(entry)
        self._scheduler.offer(host)

    def _pass_turns_on(self, host: Host, now: float) -> None:
        for _, queue in host.queues:
            self._turns.pass_on(queue.record.site, now)

    def _lease(self, host: Host, entry: Entry, now: float) -> Request:
        run, number, url = self.runs[entry.site], next(self._numbers), entry.address
        addresses = [] if entry.kind is Kind.ROBOTS else [key_of(entry.url), key_of(url)]
        allowance = 0 if run.site.downloader == "http" else _SLOW_DOWNLOADER_ALLOWANCE
        self._leases[number] = Lease(entry, host, now + self._lease_seconds + allowance, addresses)
        self._fetching.update(dict.fromkeys(addresses, number))
        self._scheduler.occupy(host)
        host.wait_until(now + pace.gap(host, self._settings))

        hub = None if entry.kind is Kind.ARTICLE else self._exploration.hub(run, entry.url)
        lists_stories = entry.page > 1 or (hub is not None and hub.proven)
        kind = hub.kind if hub and hub.validated == url and entry.kind is Kind.HUB else entry.kind
        hub = hub if hub and is_conditional(run, hub, url) and not entry.check else None
        story = self.revisits.tracked(run, url) if entry.revisit else None
        known = hub or (story if story and not (story.withdrawn or story.not_found) else None)
        is_spot_check = (entry.tests_date or entry.resampled) and kind not in LISTINGS
        is_first_try = not (entry.tries or entry.failed_harvests)
        browses = run.site.downloader == "browser"
        return Request(
            lease=number,
            url=url,
            site=run.site.name,
            kind=kind,
            origin=entry.url,
            etag=known.etag if known else None,
            last_modified=known.last_modified if known else None,
            published=None if is_spot_check else entry.published,
            labels=entry.labels,
            tries=entry.tries,
            lists_stories=lists_stories,
            any_age=run.cutoff is None or bool(entry.revisit),
            widened=run.record.widened,
            robots=self._frontier.robots.get(host.name.encode()) if browses else None,
            dated=entry.date is not None,
            doubted=bool(entry.failed_harvests or entry.check),
            diverted=entry.diverted or bool(entry.revisit and entry.target),
            keep_from=run.cutoff if is_spot_check else None,
            trusts_canonical=kind is Kind.ARTICLE and trusts_canonical(run, url),
            headline=entry.headline
            if entry.failed_harvests < retry_rules.HARVESTS_IF_PLACEHOLDER
            else 0,
            part_of=entry.part_of,
            site_rights=site_rights(host, url),
            refuses_cut=is_first_try and run.hints.is_believed(END_TAGS),
        )

    def _end_lease(self, number: int) -> Lease | None:
        if lease := self._leases.pop(number, None):
            for key in lease.addresses:
                if self._fetching.get(key) == number:
                    del self._fetching[key]
        return lease

    def _vacate(self, lease: Lease, host: Host) -> None:
        lease.host = None
        self._scheduler.vacate(host)
        self._scheduler.offer(host)

    def _blocking_host(self, host: Host, entry: Entry, outcome: Outcome) -> Host:
        """A consent or login page is always a wall: the host that sends us there is to blame."""
        if outcome.wall in (Wall.CONSENT, Wall.LOGIN):
            return self._host_named(host_of(entry.url))
        return host

    def _needs_https(self, host: Host, entry: Entry, outcome: Outcome) -> bool:
        """Whether an `http:` link has failed on a host that is known to speak HTTPS."""
        is_plain = entry.address.startswith("http:") and not host.has_one_scheme
        return is_plain and host.scheme == "https" and outcome.reason in retry_rules.WRONG_SCHEME

    def _pace(self, host: Host, entry: Entry, outcome: Outcome, now: float) -> bool:
        """Returns whether the host is paused for a block."""
        settings, reason = self._settings, outcome.reason
        if outcome.retry_after:
            pace.asked_to_wait(host, outcome.retry_after, now)
        elif entry.revisit and reason in pace.REFUSALS:
            pace.revisit_refused(host, outcome, now, settings)
            return False
        if pace.is_bare_block(host, entry, outcome):
            self.retries.revive(host.turned_away)
            host.turned_away.clear()
            trouble = f"HTTP {outcome.status} for several pages in a row"
            return pace.blocked(host, None, trouble, now, settings)
        if reason is Reason.BLOCKED and not (entry.guess or is_blocked_for_good(entry, outcome)):
            if host.robots_blocked:
                host.robots, host.robots_asked, host.robots_blocked = None, False, False
            return pace.blocked(host, outcome.wall, outcome.detail, now, settings)
        if reason is Reason.NETWORK_DOWN:
            pace.cut_off(host, now, settings)
        elif reason in HOST_ERRORS:
            pace.erred(host, outcome, now, settings)
            if entry.revisit and host.errors >= _ERRORS_THAT_END_REVISITS:
                host.refuses_revisits = reason
        else:
            pace.answered(host, outcome.elapsed, now, settings)
            if reason in SUCCESSES and entry.kind is not Kind.ROBOTS:
                host.served |= reason is Reason.STORED
                self._unblock(host)
        return False

    def _unblock(self, host: Host) -> None:
        if pace.unblocked(host):
            self._save_host(host)

    def _on_work(self, queue: Queue) -> None:
        if run := self.runs.get(queue.record.site):
            host = self._host_named(queue.record.host)
            if all(known is not queue for _, known in host.queues):
                host.queues.append((run.site.priority, queue))
            self._scheduler.offer(host)

    def _host_named(self, name: str) -> Host:
        if (host := self.hosts.get(name)) is None:
            known = self._frontier.hosts.get(name.encode())
            host = self.hosts[name] = Host(name, domain_of(name), known or HostRecord())
            record = host.record
            if not self._keep_pauses:
                record.blocks, record.paused_until = 0, 0
            host.wait_until(max(record.not_before, record.paused_until))
            if known:
                host.wait_until(self._last_request + pace.gap(host, self._settings))
        return host

    def _save_host(self, host: Host) -> None:
        self._frontier.hosts.put(host.name.encode(), host.record)
