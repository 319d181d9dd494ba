"""How far back a harvest reaches, and the gaps that it reports."""

import pytest

from newscrawl.records import Kind, Link, Reason
from tests.support.pools import DAY, START, A, hub, listing, stored, story

FRONT = A.start[0]
FEED = Link(f"{FRONT}feed", Kind.FEED)


def paginate(rig, ages, *, dated, size=5, kind=Kind.HUB, pages=None):
    """Publish stories of these ages in days before START, numbered by age, newest first."""
    numbers = {round(1000 + 10 * age): age for age in sorted(ages)}
    rig.web |= {story(n).url: stored(age=age) for n, age in numbers.items()}
    links = [story(n, age=age if dated else None) for n, age in numbers.items()]
    first = FEED.url if kind is Kind.FEED else FRONT
    for page, start in list(enumerate(range(0, len(links), size), 1))[:pages]:
        following = [Link(f"{first}?page={page + 1}", kind, next_page=True)]
        more = following * (start + size < len(links) and page != pages)
        url = first if page == 1 else f"{first}?page={page}"
        rig.web[url] = listing(*links[start : start + size], *more, found=kind)
    if kind is Kind.FEED:
        rig.web[FRONT] = listing(FEED)


def stored_ages(rig, ages):
    return [age for age in ages if rig.why(story(round(1000 + 10 * age)).url).reason == "stored"]


def halves(start, stop):
    return [n / 2 for n in range(2 * start, 2 * stop)]


@pytest.mark.parametrize("kind", [Kind.HUB, Kind.FEED])
@pytest.mark.parametrize("dated", [True, False])
def test_a_harvest_reaches_back_to_the_last_complete_one(rig, dated, kind):
    paginate(rig, halves(0, 40), dated=dated, kind=kind)
    rig.harvest()
    rig.now += 20 * DAY
    paginate(rig, halves(-20, 40), dated=dated, kind=kind)
    rig.harvest(since=-13)
    assert stored_ages(rig, halves(-20, 7)) == halves(-20, 7)
    assert not stored_ages(rig, halves(20, 40))
    assert rig.downloads.gaps == []


def test_an_exact_since_names_the_gap_that_it_leaves_and_a_later_harvest_closes_it(rig):
    paginate(rig, halves(0, 40), dated=True)
    rig.harvest()
    first = rig.now
    rig.now += 20 * DAY
    paginate(rig, halves(-20, 40), dated=True)
    for _ in range(2):
        rig.harvest(since=-18, exact=True)
        [gap] = rig.downloads.gaps
        assert (gap.start, gap.end, gap.listing) == (pytest.approx(first), START + 18 * DAY, None)
        assert not stored_ages(rig, halves(-17, 0))
    rig.harvest(since=-13)
    assert stored_ages(rig, halves(-20, 7)) == halves(-20, 7)
    assert rig.downloads.gaps == []


@pytest.mark.parametrize("kind", [Kind.HUB, Kind.FEED])
@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("shift", [1, 3, 9])
def test_a_wider_window_pages_on_however_the_listing_has_shifted(rig, dated, kind, shift):
    paginate(rig, halves(0, 100), dated=dated, kind=kind)
    rig.harvest()
    paginate(rig, halves(-shift, 100), dated=dated, kind=kind)
    rig.harvest()
    rig.harvest(since=60.2, exact=True)
    assert stored_ages(rig, halves(-shift, 60)) == halves(-shift, 60)
    assert not stored_ages(rig, halves(70, 100))


def test_a_night_whose_listing_failed_does_not_count_as_complete(rig):
    paginate(rig, halves(0, 10), dated=True, kind=Kind.FEED)
    rig.harvest()
    rig.now += 10 * DAY
    rig.web[FEED.url] = {"reason": Reason.SERVER_ERROR}
    rig.harvest(since=-9)
    assert rig.downloads.unread == [FEED.url]
    paginate(rig, halves(-10, 10), dated=True, kind=Kind.FEED)
    rig.harvest(since=-9)
    assert stored_ages(rig, halves(-10, 0)) == halves(-10, 0)


@pytest.mark.parametrize("has_archive", [True, False])
def test_a_feed_that_has_scrolled_leaves_a_gap_unless_a_page_covers_it(rig, has_archive):
    for days in (0, 9):
        rig.now += days * DAY
        if has_archive:
            paginate(rig, halves(-days, 20), dated=True)
        front = rig.web.get(FRONT, listing())["links"]
        paginate(rig, halves(-days, 20), dated=True, kind=Kind.FEED, pages=1)
        rig.web[FRONT] = listing(*front, FEED, hub("about"))
        rig.harvest()
    assert [gap.listing for gap in rig.downloads.gaps] == ([] if has_archive else [FEED.url])
