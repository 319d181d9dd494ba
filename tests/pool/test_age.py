"""A night's work in the pool, counted in records, after months of harvests."""

import asyncio
from collections import Counter

import pytest
from msgspec.structs import replace

from newscrawl.pool.db import Table
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.reconciliation import Reconciliation
from newscrawl.records import Kind, Link, Reason
from newscrawl.store.records import Held
from tests.support.pools import DAY, START, A, hub, listing, stored, story

FRONT = A.start[0]
PER_NIGHT = 5


@pytest.fixture
def work(monkeypatch):
    """Counts the records that are read and written."""
    counts = Counter()

    def count(name):
        method = getattr(Table, name)

        def counting(*arguments):
            counts[name] += 1
            return method(*arguments)

        monkeypatch.setattr(Table, name, counting)

    count("_decode")
    count("put")
    return counts


async def exported(urls):
    return {url: Held("exported", url) for url in urls}


def harvest_night(rig, night):
    """Every story brings new tags, an author and a barred link, and robots.txt bears the date."""
    rig.now = START + night * DAY
    numbers = range(night * PER_NIGHT, (night + 1) * PER_NIGHT)
    rules = f"# Made on day {night}\nUser-agent: *\nDisallow: /share/\n"
    rig.web[FRONT + "robots.txt"] = {"reason": Reason.READ, "robots": rules}
    rig.web[FRONT] = listing(*(story(n, age=-night) for n in numbers), hub("world/"))
    for n in numbers:
        tags = [hub(f"{folder}/name{n}/") for folder in ("tag", "topics", "author")]
        barred = Link(f"{FRONT}share/{n}.html", Kind.ARTICLE)
        rig.web[story(n).url] = stored(age=-night, links=[*tags, barred])
        rig.web |= {tag.url: listing(story(n)) for tag in tags}
    rig.open(since=7 - night)
    rig.run()
    [run] = rig.pool.runs.values()
    asyncio.run(rig.pool.revisits.conclude(run, exported))
    asyncio.run(Reconciliation(rig.frontier, run, exported, extracted=True).run())
    rig.frontier.commit()


def test_a_night_costs_no_more_after_three_times_as_many(make_rig, work):
    rig, cost = make_rig("harvest.explore=10"), []
    for night in range(60):
        work.clear()
        harvest_night(rig, night)
        cost.append(work.total())
        assert len(rig.requested(Kind.ARTICLE)) == PER_NIGHT
    assert sum(cost[50:]) < 1.05 * sum(cost[15:25])

    work.clear()
    rig.frontier.close()
    rig.frontier = Frontier(rig.path, "store")
    assert rig.why(story(0).url).reason == "stored"
    assert rig.why(story(10**6).url).state == "unseen"
    assert work.total() < 10


def test_a_tag_that_was_read_long_ago_still_gets_its_turn(make_rig):
    rig = make_rig("harvest.explore=10")
    tags = [hub(f"tag/name{n}/") for n in range(30)]
    rig.web = {FRONT: listing(story(0)), story(0).url: stored(links=tags)}
    reads = [url for _ in range(100) for url in rig.harvest() if "/tag/" in url]
    assert set(reads[: len(tags)]) == {tag.url for tag in tags}
    assert len(set(reads[len(tags) :])) > 0.8 * len(tags)


def test_a_wider_scope_rereads_idle_hubs_too(make_rig):
    rig = make_rig("harvest.explore=2")
    tags = [hub(f"tag/name{n}/") for n in range(12)]
    rig.web = {FRONT: listing(story(0)), story(0).url: stored(links=tags)}
    for _ in range(30):
        rig.harvest()
    assert next(rig.frontier.idle_hubs.scan())
    rig.open([replace(A, domains=("a.example", "b.example"))])
    assert {rig.why(tag.url).state for tag in tags} == {"queued"}


@pytest.mark.parametrize("rules", ["Disallow: /print/", "Disallow: /news/\nAllow: /news/1"])
def test_a_barred_story_is_fetched_once_robots_txt_allows_it(rig, rules):
    rig.web[FRONT] = listing(story(1))
    for lines, is_fetched in (("Disallow: /news/", False), (rules, True)):
        rig.web[FRONT + "robots.txt"] = {"reason": Reason.READ, "robots": f"User-agent: *\n{lines}"}
        assert (story(1).url in rig.harvest()) == is_fetched
