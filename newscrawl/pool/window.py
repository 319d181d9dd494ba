"""The period that a harvest covers for a site, and the gaps that it cannot close."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from newscrawl.pool.schema import SiteRecord
from newscrawl.records import Gap, Kind
from newscrawl.times import DAY

_OVERLAP = 3600  # with the last harvest, for stories that went up while it ran
_SHORTEST_GAP = 60
_NEWS_SITEMAP_SPAN = 2 * DAY
_FEWEST_STORIES = {Kind.FEED: 3, Kind.SITEMAP: 3, Kind.HUB: 10}  # of a listing that can scroll
_MOST_DATES = 5000
_COVERED_SHARE = 2 / 3


def reach_back(record: SiteRecord, cutoff: float | None) -> float | None:
    """`cutoff`, or the end of the last complete harvest if that is earlier."""
    if cutoff is None:
        return None
    if end := record.gap_from or record.covered_until:
        return cutoff if cutoff <= end else end - _OVERLAP
    # With none on record, as in a pool of format 1, the last window's start is early enough.
    return min(cutoff, record.cutoff or cutoff) if record.completed else cutoff


def reaches_further(record: SiteRecord, cutoff: float | None) -> bool:
    """Whether listings have to be paged past their known stories."""
    start = record.cutoff if record.covered_from is None else record.covered_from
    return start is not None and (cutoff or 0) < start


def left_open(record: SiteRecord, cutoff: float | None) -> Gap | None:
    """The time since the last complete harvest that `cutoff` leaves out."""
    end = record.gap_from or record.covered_until
    return Gap(end, cutoff) if end and cutoff and cutoff > end + _SHORTEST_GAP else None


def unread(record: SiteRecord, cutoff: float | None, started: float) -> Gap | None:
    """What is still to be read after a harvest, which may have failed or been cut short."""
    if record.covered_until == started:
        return left_open(record, cutoff)
    return Gap(record.gap_from or record.covered_until or cutoff or 0, started)


def mark_covered(record: SiteRecord, cutoff: float | None, started: float, newest: float) -> None:
    start, gap = cutoff or 0, left_open(record, cutoff)
    if record.covered_from is not None and start <= (record.covered_until or 0) + _SHORTEST_GAP:
        start = min(start, record.covered_from)
    record.covered_from, record.covered_until = start, started
    record.gap_from = gap.start if gap else None
    record.newest = min(max(record.newest, newest), started)


@dataclass(slots=True)
class _Listing:
    """A feed, sitemap or page, together with its later pages."""

    kind: Kind
    may_scroll: bool
    stories: set[int] = field(default_factory=set)  # hashes of the new ones
    overlaps: bool = False  # it reaches back to what the last complete harvest saw


class Listings:
    """Follows a site's listings through a harvest, to find one that has scrolled past stories."""

    def __init__(self, record: SiteRecord, started: float) -> None:
        self._record = record
        self._started = started
        self._listings: dict[str, _Listing] = {}  # by first page
        self._first_page: dict[str, str] = {}  # by next page
        self._dates: dict[int, float] = {}  # of new stories, by hash
        self.newest: float = 0

    def note_page(
        self,
        url: str,
        kind: Kind,
        stories: set[int],
        next_page: str | None,
        *,
        is_source: bool,
        overlaps: bool,
    ) -> None:
        """`is_source`: it is read in every harvest, and is counted on to list what is new."""
        until = self._record.covered_until
        first = self._first_page.pop(url, url)
        if until is None or not (stories or first in self._listings):
            return
        if kind is Kind.SITEMAP and self._started - until < _NEWS_SITEMAP_SPAN:
            is_source, overlaps = False, True
        listing = self._listings.setdefault(first, _Listing(kind, is_source))
        listing.stories |= stories
        listing.overlaps |= overlaps or not stories
        if next_page:
            self._first_page[next_page] = first

    def note_date(self, url: str, date: float, *, is_new: bool) -> None:
        self.newest = max(self.newest, date)
        if is_new and self._record.covered_until is not None and len(self._dates) < _MOST_DATES:
            self._dates[hash(url)] = min(date, self._dates.get(hash(url), date))

    def gaps(self) -> list[Gap]:
        """Of the sources that list only stories newer than any known, and that nothing covers."""
        covered: set[int] = set()
        scrolled = []
        for url, listing in self._listings.items():
            oldest = self._oldest(listing.stories)
            if listing.overlaps or (oldest is not None and oldest <= self._record.newest):
                covered |= listing.stories
            elif listing.may_scroll and len(listing.stories) >= _FEWEST_STORIES[listing.kind]:
                scrolled.append((listing, self._gap(url, oldest)))
        return [
            gap
            for listing, gap in scrolled
            if len(listing.stories & covered) < _COVERED_SHARE * len(listing.stories)
        ]

    def _gap(self, url: str, oldest: float | None) -> Gap:
        end, until = min(oldest or self._started, self._started), self._record.covered_until or 0
        return Gap(until if until < end else self._record.newest, end, url)

    def _oldest(self, stories: Iterable[int]) -> float | None:
        return min((self._dates[story] for story in stories if story in self._dates), default=None)
