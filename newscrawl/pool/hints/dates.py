"""Tests the dates that keep links out of a harvest, by fetching a few of those links.

A page that proves to be as old as it was said to be is not stored. One that proves newer refutes
its listing's dates, or its URL pattern's, and all that those held back is taken up as undated.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from newscrawl.dates.in_url import date_in_url, date_of_sitemap
from newscrawl.pool.frontier import LAST_RANK, Frontier, newest_first
from newscrawl.pool.sampling import Sampler, sounds_current
from newscrawl.pool.schema import Entry, Referrer, Tier, Until
from newscrawl.pool.seeding import reread
from newscrawl.pool.site_run import SiteRun
from newscrawl.records import Kind, Link, Reason
from newscrawl.times import DAY
from newscrawl.urls.patterns import pattern_of

_TOLERANCE = 2 * DAY  # between two dates of one story, for zones and for embargoes
_SURPRISES = 5  # checks in a harvest of old links that turn up among new ones
_CANDIDATES = 40
_SAMPLE_SIZE = 50_000
_SECTION = re.compile(r"^/[a-z_-]+/")


def hint_of(url: str, kind: Kind, date: int | None, found_on: str) -> str:
    """The name of the hint that gave a link its date. A site's sections share their pattern."""
    if kind is not Kind.SITEMAP and date == date_in_url(url):
        return f"dates in {_SECTION.sub('/*/', pattern_of(url))}"
    return f"dates of {kind.name.lower()}s in {pattern_of(found_on)}"


def believed(run: SiteRun, link: Link, found_on: str) -> Link:
    """The link without its date, if that makes it old and comes from a refuted hint."""
    if not (run.hints.any_pattern_refuted and run.is_old(link.date)):
        return link
    if not run.hints.is_refuted(hint_of(link.url, link.kind, link.date, found_on)):
        return link
    in_address = date_in_url(link.url) if link.kind is not Kind.SITEMAP else None
    link = replace(link, date=None if in_address == link.date else in_address, published=None)
    return believed(run, link, found_on)


class DateChecks:
    def __init__(self, frontier: Frontier, sampler: Sampler) -> None:
        self._frontier = frontier
        self._sampler = sampler

    def sample(
        self,
        run: SiteRun,
        found_on: str,
        old: Sequence[Link],
        surprising: Sequence[Link],
        *,
        has_fresh: bool,
    ) -> None:
        """Queue the checks that are due among one page's old links. `has_fresh`: it dates other
        links within the window, so it does not give one wrong date to all.
        """
        for entry, _ in self._candidates(run, surprising[: _SURPRISES - run.surprises], found_on):
            run.surprises += 1
            self._queue(entry)
        candidates = self._candidates(run, _likeliest_wrong(old), found_on)
        for entry, tested in sorted(candidates, key=lambda candidate: candidate[1]):
            # One sitemap's date says little about the next one's, and may hide many stories.
            urgent = entry.kind is Kind.SITEMAP and not tested and not date_of_sitemap(entry.url)
            if run.hints.take_check(entry.check, urgent=urgent, likely=has_fresh):
                self._queue(entry)

    def conclude(self, run: SiteRun, entry: Entry, own_date: float | None) -> None:
        """A check has brought a story or a sitemap. Without a date, it leaves the hint be."""
        if own_date is None or entry.date is None or own_date <= entry.date + _TOLERANCE:
            run.hints.confirm(entry.check)
        elif not run.hints.is_refuted(entry.check):
            run.hints.refute(entry.check)
            self._release(run, entry.check)

    def _candidates(
        self, run: SiteRun, links: Iterable[Link], found_on: str
    ) -> Iterator[tuple[Entry, int]]:
        """Each with the harvest of its last test. Only a sitemap is tested more than once."""
        for link in dict.fromkeys(links):
            seen = self._frontier.seen(link.url)
            if seen is None or seen.reason is not Reason.TOO_OLD or _has_second_opinion(link):
                continue
            if seen.ended and (link.kind is not Kind.SITEMAP or seen.ended == run.harvest):
                continue
            if entry := self._frontier.entries.get(seen.place):
                entry.date, entry.check = (
                    link.date,
                    hint_of(link.url, link.kind, link.date, found_on),
                )
                yield entry, seen.ended

    def _queue(self, entry: Entry) -> None:
        entry.tier = Tier.FRESH
        self._frontier.queue(entry, LAST_RANK)

    def _release(self, run: SiteRun, hint: str) -> None:
        frontier = self._frontier
        frontier.commit()  # a scan sees only what is committed
        referrers: dict[int, Referrer] = {}
        held: defaultdict[int, list[Entry]] = defaultdict(list)
        for entry in frontier.deferred(Until.WIDER_WINDOW, run.id):
            if entry.referrer not in referrers:
                known = frontier.referrers.get(entry.referrer.to_bytes(5))
                referrers[entry.referrer] = known or Referrer(run.site.start[0])
            referrer = referrers[entry.referrer]
            if entry.date and hint_of(entry.url, entry.kind, entry.date, referrer.url) == hint:
                entry.date = entry.published = None
                held[entry.referrer].append(entry)
                if len(held[entry.referrer]) >= _SAMPLE_SIZE:
                    self._take_up(run, referrer, held.pop(entry.referrer))
        for id, entries in held.items():
            self._take_up(run, referrers[id], entries)

    def _take_up(self, run: SiteRun, referrer: Referrer, entries: list[Entry]) -> None:
        frontier = self._frontier
        is_front = referrer.kind is Kind.FEED or referrer.url in run.site.start
        if is_front and referrer.kind is not Kind.SITEMAP and referrer.page == 1:
            for entry in entries:
                frontier.queue(entry, newest_first(run.started))
        else:
            id = frontier.number(2)
            sampled = Referrer(referrer.url, referrer.parent, referrer.kind, page=referrer.page)
            for entry in entries:
                entry.referrer = id
            self._sampler.open(run, id, sampled, entries)
            frontier.referrers.put(id.to_bytes(5), sampled)
        reread(frontier, run, referrer.url)  # its next page was taken to be old too
        frontier.commit()


def _has_second_opinion(link: Link) -> bool:
    """Whether its address and its listing, independently, agree on its date."""
    named = date_of_sitemap(link.url) if link.kind is Kind.SITEMAP else date_in_url(link.url)
    return bool(named and link.date and 0 < named - link.date < 32 * DAY)


def _likeliest_wrong(links: Sequence[Link]) -> Iterator[Link]:
    """A listing's ends first, where its newest links stand. Stories go before other pages."""
    yield from (link for link in links[:1000] if sounds_current(link.url, link.kind))
    stories = [link for link in links if link.kind is not Kind.HUB] or links
    for position in range(min(len(stories), _CANDIDATES)):
        yield stories[-(position // 2) - 1 if position % 2 else position // 2]
