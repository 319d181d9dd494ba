"""What is followed, what is sampled, and what is left alone."""

from itertools import pairwise

import pytest

from newscrawl.pool.admin import requeue
from newscrawl.pool.schema import Entry, Tier
from newscrawl.records import Kind, Link, Outcome, Reason
from tests.support.pools import DAY, START, A, hub, listing, stored, story

FRONT = A.start[0]
SITEMAP = "https://a.example/sitemap.xml"


def test_an_endless_calendar_gets_a_few_requests_and_then_one_a_night(rig):
    months = [hub(f"calendar/{2030 + n}/01/") for n in range(100)]
    rig.web = {month.url: listing(*months[n + 1 :][:2]) for n, month in enumerate(months)}
    rig.web[FRONT] = listing(months[0])
    assert [sum("calendar" in url for url in rig.harvest()) for _ in range(3)] == [3, 1, 1]


def test_fruitless_requests_stay_within_the_budget(make_rig):
    rig = make_rig("harvest.explore=7")
    rig.web[FRONT] = listing(*(hub(f"{a}{b}/") for a in "abcde" for b in "abcde"))
    rig.harvest()
    assert len(rig.requested(Kind.HUB)) == 1 + 7


def test_hubs_that_bring_stories_cost_no_budget_and_are_read_again(make_rig):
    rig = make_rig("harvest.explore=2")
    tags = [hub(f"tag/t{n}/") for n in range(30)]
    rig.web = {tag.url: listing(story(n)) for n, tag in enumerate(tags)} | {FRONT: listing(*tags)}
    rig.harvest()
    assert len(rig.requested(Kind.ARTICLE)) == 30
    assert {tag.url for tag in tags} <= set(rig.harvest())


def test_a_hub_that_yields_nothing_is_visited_ever_less(rig):
    rig.web[FRONT] = listing(hub("weather/"))
    failed_harvests = [night for night in range(30) if hub("weather/").url in rig.harvest()]
    assert failed_harvests == [0, 4, 12, 28]


def test_pagination_stops_where_the_fresh_stories_end_and_goes_on_for_since_all(rig):
    for page in range(1, 21):
        numbers = range(page * 10, page * 10 + 10)
        following = [hub(f"world/page/{page + 1}", next_page=True)] * (page < 20)
        rig.web[hub(f"world/page/{page}").url] = listing(*map(story, numbers), *following)
        rig.web |= {story(n).url: stored(age=1 if page <= 3 else 99) for n in numbers}
    rig.web[FRONT] = listing(hub("world/page/1"))
    first = set(rig.harvest())
    assert {story(n).url for n in range(10, 40)} <= first
    assert len(rig.requested(Kind.ARTICLE)) == 30 + 2
    later = set(rig.harvest(since=None))
    assert all((story(n).url in first) != (story(n).url in later) for n in range(10, 210))


def test_pagination_passes_over_pages_whose_stories_a_feed_gave_first(rig):
    rig.web[FRONT] = listing(*map(story, range(9)), hub("world/"))
    pages = [hub("world/"), *(hub(f"world/page/{n}", next_page=True) for n in (2, 3, 4))]
    for n, page in enumerate(pages):
        rig.web[page.url] = listing(*map(story, range(3 * n, 3 * n + 3)), *pages[n + 1 :][:1])
    assert story(11).url in rig.harvest()


@pytest.mark.parametrize("fresh", [range(60), range(940, 1000), range(1000)])
def test_an_undated_sitemap_is_read_from_whichever_end_is_fresh(rig, fresh):
    rig.web = {story(n).url: stored(age=1 if n in fresh else 99) for n in range(1000)}
    rig.web[SITEMAP] = listing(*map(story, range(1000)), found=Kind.SITEMAP)
    assert {story(n).url for n in fresh} <= set(rig.harvest())
    assert len(rig.requested(Kind.ARTICLE)) <= len(fresh) + 30


def test_links_on_an_old_story_wait_for_a_better_source_or_a_wider_since(rig):
    rig.web = {FRONT: listing(story(1)), story(1).url: stored(age=20, links=[story(2), story(3)])}
    rig.harvest()
    assert rig.why(story(2).url).reason == "among_old"
    rig.web[FRONT] = listing(story(2))
    rig.harvest()
    assert rig.requested(Kind.ARTICLE) == [story(2).url]
    rig.harvest(since=30)
    assert rig.requested(Kind.ARTICLE) == [story(3).url]


def test_an_article_link_is_followed_though_another_story_linked_it_as_a_hub(make_rig):
    rig, url = make_rig("harvest.explore=0"), f"{FRONT}ferry-fares"
    rig.web = {FRONT: listing(story(1), story(2)), url: stored()}
    rig.web[story(1).url] = stored(links=[Link(url, Kind.HUB)])
    rig.web[story(2).url] = stored(links=[Link(url, Kind.ARTICLE)])
    rig.harvest()
    assert rig.why(url).reason == "stored"


def test_a_story_that_is_fetched_again_is_not_its_own_double(rig):
    rig.web = {FRONT: listing(story(1)), story(1).url: stored(fingerprint=7)}
    rig.harvest()
    requeue(rig.frontier, Entry(story(1).url, 1, Kind.ARTICLE, Tier.FRESH), rig.now)
    rig.frontier.commit()
    rig.web[story(1).url] = stored(fingerprint=7, links=[story(2), story(3), story(4)])
    rig.harvest()
    assert rig.downloads.fresh == 4


def test_a_feeds_date_overrules_an_old_date_in_the_address(rig):
    republished = Link(story(1).url, Kind.ARTICLE, START - DAY, "2027-01-14")
    feed = Link(f"{FRONT}feed", Kind.FEED)
    rig.web = {FRONT: listing(story(1, age=99), feed)}
    rig.web[feed.url] = listing(republished, found=Kind.FEED)
    rig.harvest()
    assert [r.published for _, r in rig.log if r.kind is Kind.ARTICLE] == ["2027-01-14"]


def test_a_shape_that_never_holds_stories_is_only_sampled(rig):
    wasted = []
    for night in range(3):
        galleries = [Link(f"{FRONT}gallery/{night * 40 + n}", Kind.ARTICLE) for n in range(40)]
        rig.web = {link.url: listing(reason=Reason.STORED) for link in galleries}
        rig.web[FRONT] = listing(*galleries, story(night))
        requested = rig.harvest()
        assert story(night).url in requested
        wasted.append(sum("gallery" in url for url in requested))
    assert wasted[0] <= 12 and wasted[1:] == [1, 1]


def test_a_shape_that_holds_stories_is_followed_though_it_looks_like_a_hub(make_rig):
    rig = make_rig("harvest.explore=5")
    links = [hub(f"p/{word}") for word in ("ash", "birch", "cedar", "elm")]
    rig.web = {link.url: stored() for link in links} | {FRONT: listing(*links[:3])}
    rig.harvest()
    rig.web[FRONT] = listing(links[3])
    rig.harvest()
    assert rig.requested(Kind.ARTICLE) == [links[3].url]


def test_indexes_within_indexes_end_every_night_at_the_same_depth(rig):
    chain = [SITEMAP, *(f"{FRONT}sitemap-{n}.xml" for n in range(50))]
    for index, child in pairwise(chain):
        rig.web[index] = listing(Link(child, Kind.SITEMAP), found=Kind.SITEMAP)
    for _ in range(2):
        rig.harvest()
        assert sorted(rig.requested(Kind.SITEMAP)) == sorted(chain[:5])


def test_subdomains_do_not_spend_the_budget_before_the_main_hosts_sections(make_rig):
    rig = make_rig("fetch.delay=1")
    fronts = [Link(f"https://town{n}.a.example/", Kind.HUB) for n in range(60)]
    sections = [hub(f"{word}/") for word in ("world", "sport", "arts", "science", "travel")]
    rig.web = {section.url: listing(story(n)) for n, section in enumerate(sections)}
    rig.web[FRONT] = listing(*fronts, *sections)
    requested = rig.harvest()
    assert len(rig.requested(Kind.ARTICLE)) == len(sections)
    assert 20 <= sum("town" in url for url in requested) <= 50
    assert rig.frontier.sites_by_name["a"].counts[0] == 0


@pytest.mark.parametrize("setback", [Reason.WORKER_FAILED, Reason.RATE_LIMITED, Reason.BLOCKED])
def test_a_request_that_is_put_back_is_not_refused_for_the_budget(make_rig, setback):
    rig = make_rig("harvest.explore=3", "fetch.block_pause=1")
    section = hub("world/")
    rig.web = {FRONT: listing(section, *(hub(f"{a}x/") for a in "abcde"))}
    rig.web[section.url] = listing(story(1, age=1))
    rig.open()
    for _ in range(2):
        request = rig.run_until(section.url)
        if setback is Reason.WORKER_FAILED:
            rig.pool.abandon([request.lease], rig.now)
        else:
            rig.pool.apply([Outcome(request.lease, setback)], rig.now)
    assert story(1).url in rig.run()
    assert len(rig.requested(Kind.HUB)) == 1 + 3


def test_a_fresh_sitemap_behind_an_old_one_does_not_open_the_whole_index(rig):
    children = [Link(f"{FRONT}sitemap-{n}.xml", Kind.SITEMAP) for n in range(200)]
    rig.web = {SITEMAP: listing(*children, found=Kind.SITEMAP)}
    for n, child in enumerate(children):
        rig.web[child.url] = listing(story(n), found=Kind.SITEMAP)
        rig.web[story(n).url] = stored(age=1 if n == 1 else 400)
    assert story(1).url in rig.harvest()
    assert len(rig.requested(Kind.SITEMAP)) < 40


def test_sampling_goes_on_when_a_feed_dates_a_probe_in_the_same_report(make_rig):
    rig, feed = make_rig("fetch.per_host=2"), hub("feed").url
    rig.web[FRONT + "robots.txt"] = {"reason": Reason.READ, "robots": f"Sitemap: {SITEMAP}"}
    rig.web[FRONT] = listing(Link(feed, Kind.FEED))
    rig.open()
    requests = rig.run_until(SITEMAP), rig.run_until(feed)
    answers = (
        listing(*map(story, range(100)), found=Kind.SITEMAP),
        listing(story(0, age=99), found=Kind.FEED),
    )
    rig.pool.apply([Outcome(r.lease, **a) for r, a in zip(requests, answers, strict=True)], rig.now)
    assert rig.why(story(1).url).state == "queued"
