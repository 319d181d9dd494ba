"""When stored stories are looked at again, and when they are taken to be gone."""

import asyncio
from collections import defaultdict

import pytest
from msgspec.structs import replace

from newscrawl.pool.admin import requeue
from newscrawl.pool.schema import Entry, Tier
from newscrawl.records import Kind, Link, Reason
from newscrawl.store.records import Held
from tests.support.pools import DAY, START, A, listing, redirect, stored, story

FRONT, FEED = A.start[0], Link(f"{A.start[0]}feed", Kind.FEED)
HOUR = 3600
NOT_FOUND, GONE = ({"reason": Reason.NOT_FOUND, "status": status} for status in (404, 410))


class Site:
    """A site of a few stories, and what a store would say of their pages."""

    def __init__(self, rig, count, site=A):
        self.rig, self.site = rig, site
        self.urls = [story(n).url for n in range(count)]
        self.versions = defaultdict(lambda: 1)
        self.modified, self.headlines, self.answers, self.held = {}, {}, {}, {}
        rig.web = dict.fromkeys(self.urls, self._answer)
        rig.web |= {FRONT: listing(FEED), FEED.url: self._feed}
        self.harvest()

    def edit(self, number, *, signal=False):
        self.versions[self.urls[number]] += 1
        if signal:
            self.modified[self.urls[number]] = int(self.rig.now) + 1

    def harvest(self, after=1):
        """The numbers of the stories that were asked for."""
        self.rig.now += after
        requested = self.rig.harvest([self.site], since=30)
        [run] = self.rig.pool.runs.values()
        asyncio.run(self.rig.pool.revisits.report_gone(run, self._withdraw))
        asyncio.run(self.rig.pool.revisits.conclude(run, self._look_up))
        self.rig.frontier.commit()
        return sorted(self.urls.index(url) for url in requested if url in self.urls)

    @property
    def withdrawn(self):
        return [number for number, url in enumerate(self.urls) if self.held[url].withdrawn]

    def _feed(self, _):
        links = [
            Link(url, Kind.ARTICLE, START - DAY, "2027-01-14", headline=self.headlines.get(url, 1))
            for url in self.urls
        ]
        links = [replace(link, modified=self.modified.get(link.url, START - DAY)) for link in links]
        return listing(*links, found=Kind.FEED)

    def _answer(self, request):
        url, version = request.url, self.versions[request.url]
        if url in self.answers:
            return self.answers[url]
        if request.etag == str(version):
            return {"reason": Reason.NOT_MODIFIED}
        if url not in self.held or self.held[url].revision != version:
            self.held[url] = Held("exported", url, version, self.rig.now)
        self.held[url] = replace(self.held[url], withdrawn=False)
        return stored(story_url=url, etag=str(version))

    async def _look_up(self, urls):
        return {url: self.held[url] for url in urls}

    async def _withdraw(self, urls):
        self.held |= {url: replace(self.held[url], withdrawn=True) for url in urls}
        return len(urls)


def test_a_story_is_asked_for_conditionally_at_each_age_and_stays_done(rig):
    site = Site(rig, 100)
    every = list(range(100))
    assert [site.harvest(after) for after in (HOUR, 12 * HOUR, DAY)] == [[], every, []]
    assert site.harvest(6 * DAY) == every
    assert all(request.etag for _, request in rig.log if request.kind is Kind.ARTICLE)
    assert (rig.downloads.revisits, rig.downloads.stored) == (100, 0)
    assert rig.why(site.urls[0]).reason == "stored"
    assert site.harvest(9 * DAY) == []
    assert not list(rig.frontier.tracked.scan()) + list(rig.frontier.revisits.scan())


def test_a_site_sets_its_own_ages_also_for_what_is_stored(rig):
    site = Site(rig, 2, replace(A, revisit=()))
    assert site.harvest(DAY) == []
    site.site = replace(A, revisit=("25h",))
    assert [site.harvest(), site.harvest(HOUR)] == [[], [0, 1]]


def test_fresh_stories_go_first(rig):
    site = Site(rig, 3)
    site.urls.append(story(3).url)
    rig.web[site.urls[3]] = site._answer
    site.harvest(DAY)
    assert rig.requested(Kind.ARTICLE)[0] == site.urls[3]


def test_a_later_time_or_another_headline_is_a_reason_to_look(rig):
    site = Site(rig, 4)
    site.edit(1, signal=True)
    site.edit(2)
    site.headlines[site.urls[2]] = 2
    assert [site.harvest(5) for _ in range(3)] == [[1, 2], [1, 2], []]


def test_times_that_move_for_nothing_soon_cost_nothing(rig):
    site, costs = Site(rig, 200), []
    for _ in range(3):
        site.modified = dict.fromkeys(site.urls, int(rig.now) + 1)
        costs.append(len(site.harvest(5)))
    assert costs == [20, 0, 0]


@pytest.mark.parametrize("is_complete", [True, False])
def test_looks_are_spared_only_while_every_change_is_signalled(rig, is_complete):
    site = Site(rig, 80)
    for number in (0, 1):
        site.edit(number, signal=True)
    site.harvest(5)
    site.edit(2, signal=is_complete)
    assert len(site.harvest(DAY)) == 80
    assert (len(site.harvest(7 * DAY)) < 25) == is_complete


def test_a_story_is_looked_at_in_every_harvest_while_it_changes(rig):
    site = Site(rig, 2)
    site.edit(0)
    site.harvest(DAY)
    for _ in range(5):
        site.edit(0)
        assert site.harvest() == [0]
    assert [site.harvest() for _ in range(4)] == [[0], [0], [0], []]
    assert site.harvest(HOUR) == [0]


@pytest.mark.parametrize(("answer", "after_one"), [(GONE, [1]), (NOT_FOUND, [])])
def test_a_story_that_is_gone_is_withdrawn_until_it_returns(rig, answer, after_one):
    site = Site(rig, 4)
    site.answers[site.urls[1]] = answer
    site.harvest(DAY)
    assert site.withdrawn == after_one
    site.harvest()
    assert site.withdrawn == [1]
    site.answers.clear()
    site.harvest()
    assert site.withdrawn == []


@pytest.mark.parametrize(
    "answer",
    [GONE, NOT_FOUND, {"reason": Reason.SERVER_ERROR}, redirect("https://status.example/")],
)
def test_a_site_that_loses_all_its_stories_withdraws_none(rig, answer):
    site = Site(rig, 5)
    site.answers = dict.fromkeys(site.urls, answer)
    for _ in range(4):
        site.harvest(DAY)
    assert site.withdrawn == []
    assert rig.why(site.urls[0]).reason == "stored"


def test_a_look_that_a_crash_cut_off_is_made_again(rig):
    site = Site(rig, 2)
    rig.now += DAY
    rig.open(since=30)
    rig.run_until(site.urls[0])
    assert 0 in site.harvest()


def test_a_host_that_errs_is_spared_the_rest_until_the_next_harvest(rig):
    site = Site(rig, 50)
    site.answers = {url: {"reason": Reason.SERVER_ERROR} for url in site.urls}
    assert len(site.harvest(DAY)) == 3
    site.answers.clear()
    assert len(site.harvest()) == 50


def test_a_story_that_is_requeued_and_gone_is_withdrawn(rig):
    site = Site(rig, 3)
    site.answers[site.urls[1]] = NOT_FOUND
    requeue(rig.frontier, Entry(site.urls[1], 1, Kind.ARTICLE, Tier.FRESH), rig.now)
    rig.frontier.commit()
    site.harvest()
    site.harvest()
    assert (site.withdrawn, rig.why(site.urls[1]).reason) == ([1], "stored")
