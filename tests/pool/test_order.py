"""Who goes next, and when."""

from itertools import pairwise

import pytest
from msgspec import msgpack, structs
from msgspec.structs import replace

from newscrawl.pool import queues
from newscrawl.pool.scheduler import BURST, MANY_READY
from newscrawl.records import Kind, Link, Reason
from newscrawl.sites.site import Site
from tests.support.pools import A, B, hub, listing, story

ROBOTS = "https://a.example/robots.txt"


def test_robots_go_first_then_sources_then_the_newest(rig):
    rig.web[A.start[0]] = listing(story(1, age=3), hub("world/"), story(2, age=1), story(3, age=30))
    rig.web["https://a.example/feed"] = listing(found=Kind.FEED)
    assert rig.harvest(since=None) == [
        ROBOTS,
        A.start[0],
        "https://a.example/sitemap.xml",
        "https://a.example/feed",
        story(2).url,
        story(1).url,
        hub("world/").url,
        story(3).url,
    ]


def test_every_sites_fresh_stories_go_before_any_archive(rig):
    urgent = replace(A, priority=10)
    rig.open([urgent, B], since=None)
    rig.pool.add("a", [story(n, age=100) for n in range(50)])
    rig.pool.add("b", [story(n, B, age=1) for n in range(5)])
    rig.run()
    assert all("b.example" in url for url in rig.requested(Kind.ARTICLE)[:5])


def test_the_higher_priority_goes_first_and_none_starves(rig):
    rig.open([replace(A, priority=1), replace(B, priority=10)])
    rig.pool.add("a", [story(1)])
    rig.pool.add("b", [story(n, B) for n in range(2000)])
    for _ in range(1000):
        rig.now += 1
        rig.answer(*rig.pool.take(1, rig.now))
    hosts = [url.split("/")[2] for url in rig.requested()]
    assert set(hosts[:100]) == {"b.example"}
    assert "a.example" in hosts


@pytest.mark.parametrize("hosts", [MANY_READY // 2, 3 * MANY_READY])
@pytest.mark.slow
def test_many_ready_hosts_are_served_in_bursts_that_end(make_rig, hosts):
    rig = make_rig("fetch.delay=1")
    sites = [Site(f"s{n}", (f"https://s{n}.example/",)) for n in range(hosts)]
    for site in sites:
        rig.web[site.start[0]] = listing(*(story(n, site, age=1) for n in range(8)))
    rig.open(sites)
    rig.pool.add("s0", [story(n, sites[0], age=1) for n in range(8, 2 * BURST)])
    while requests := rig.pool.take(10, rig.now):  # 100 a second, fewer than the hosts would give
        for request in requests:
            rig.answer(request)
        rig.now += 0.1
    rig.run()

    moments = {site.name: [] for site in sites}
    for moment, request in rig.log:
        moments[request.site].append(moment)
    gaps = sorted(b - a for own in moments.values() for a, b in pairwise(own))
    assert len(rig.requested(Kind.ARTICLE)) == 8 * (hosts - 1) + 2 * BURST
    assert gaps[0] >= 1
    assert gaps[len(gaps) // 2] < 2
    first_turns = max(own[0] for own in moments.values())
    assert first_turns <= moments["s0"][BURST if hosts > MANY_READY else 1]


def first_story_by_site(rig, sites, seconds):
    """Serve 100 requests a second until the time limit."""
    for site in sites:
        feed = Link(site.start[0] + "feed", Kind.FEED)
        rig.web[site.start[0]] = listing(feed, *(story(n, site, age=1) for n in range(60)))
        rig.web[feed.url] = listing(found=Kind.FEED)
    pool, deadline = rig.open(sites, seconds=seconds), rig.now + seconds
    while rig.now < deadline:
        for request in pool.take(10, rig.now):
            rig.answer(request)
        rig.now += 0.1
    return {request.site for _, request in rig.log if request.kind is Kind.ARTICLE}


def test_under_a_time_limit_every_site_of_a_crowd_gets_its_turn(rig):
    sites = [Site(f"s{n}", (f"https://s{n}.example/",), priority=1 + n % 10) for n in range(400)]
    assert len(first_story_by_site(rig, sites, 50)) == len(sites)


def test_sites_on_one_host_take_turns(make_rig):
    sites = [Site(f"s{n}", (f"https://a.example/s{n}/",)) for n in range(4)]
    assert len(first_story_by_site(make_rig("fetch.delay=1"), sites, 30)) == len(sites)


def test_a_queue_with_numbers_of_five_bytes_is_served_whole_and_in_order(rig, monkeypatch):
    """Format 1 allows any unique bytes after the rank, and a queue record of four fields."""
    with monkeypatch.context() as patch:
        patch.setattr(queues, "_numeral", lambda number: number.to_bytes(5))
        rig.open().add("a", [story(n, age=2) for n in range(3)])
    for queue in rig.frontier.queues.values():
        record = structs.astuple(queue.record)[:4]
        rig.frontier.db.put(b"Q" + queue.record.id.to_bytes(4), msgpack.encode(record))
    rig.frontier.db.commit()

    rig.open().add("a", [story(n, age=2) for n in range(3, 300)])
    rig.run()
    assert rig.requested(Kind.ARTICLE) == [story(n).url for n in range(300)]


def test_other_sites_queues_wait(rig):
    rig.open([A, B]).add("b", [story(1, B)])
    assert not any("b.example" in url for url in rig.harvest([A]))
    assert story(1, B).url in rig.harvest([B])


def test_crawl_delay_holds_from_the_first_request_and_into_the_next_harvest(make_rig):
    rig = make_rig("fetch.delay=1")
    rig.web[ROBOTS] = {"reason": Reason.READ, "robots": "User-agent: *\nCrawl-delay: 30"}
    rig.web[A.start[0]] = listing(story(1))
    rig.harvest()
    moments = [moment for moment, _ in rig.log]
    rig.harvest()
    moments += [moment for moment, _ in rig.log]
    assert min(later - earlier for earlier, later in pairwise(moments)) == 30


def test_a_domain_has_a_cap_over_its_hosts(make_rig):
    rig = make_rig("fetch.per_domain=3")
    pool = rig.open([Site("a", tuple(f"https://h{n}.a.example/" for n in range(9)))])
    first = pool.take(100, rig.now)
    assert len(first) == 3
    rig.answer(first[0])
    assert len(pool.take(100, rig.now)) == 1


def test_each_downloader_gets_only_its_own_hosts(rig):
    pool = rig.open([A, B])
    pool.assign(lambda domain: domain[0])
    assert [request.site for request in pool.take(9, rig.now, "b")] == ["b"]
    pool.assign(lambda domain: "b")
    assert [request.site for request in pool.take(9, rig.now, "b")] == ["a"]


def test_a_hub_is_asked_conditionally_until_the_scope_changes(rig):
    rig.web[A.start[0]] = listing(etag='"1"')
    rig.harvest()
    for site, etag in ((A, '"1"'), (replace(A, domains=("a.example", "b.example")), None)):
        rig.harvest([site])
        assert [r.etag for _, r in rig.log if r.url == A.start[0]] == [etag]


def test_a_feed_hosted_elsewhere_brings_in_the_domain_of_most_items(rig):
    site = Site("a", ("https://feeds.feedburner.com/a",))
    advert = Link("https://casino.example/news/1.html", Kind.ARTICLE)
    rig.web[site.start[0]] = listing(story(1), story(2), advert, found=Kind.FEED)
    rig.harvest([site])
    assert rig.requested(Kind.ARTICLE) == [story(1).url, story(2).url]
    assert rig.frontier.sites_by_name["a"].widened == ("a.example",)
