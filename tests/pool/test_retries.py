"""Failures, blocks, redirects and robots.txt."""

from itertools import pairwise

import pytest
from msgspec.structs import replace

from newscrawl.errors import NewscrawlError
from newscrawl.pool.frontier import FORMAT, Frontier
from newscrawl.records import Kind, Link, Reason, Wall
from tests.support.pools import DAY, A, listing, redirect, stored, story

ROBOTS = "https://a.example/robots.txt"
ONE, TWO = story(1).url, story(2).url
WALL = {"reason": Reason.BLOCKED, "detail": "captcha wall", "wall": Wall.CAPTCHA}


def test_retries_back_off_and_a_later_harvest_tries_again(rig):
    rig.web = {A.start[0]: listing(story(1)), ONE: {"reason": Reason.TIMEOUT}}
    rig.harvest()
    assert [b - a for a, b in pairwise(rig.times(ONE))] == [30, 60, 120]
    assert (rig.why(ONE).state, rig.why(ONE).tries) == ("failed", 4)
    del rig.web[ONE]
    assert ONE in rig.harvest()
    assert rig.why(ONE).reason == "stored"


@pytest.mark.parametrize(
    ("hours", "asked"), [(24, [*range(8)]), (6, [*range(8), *range(11, 32, 4)])]
)
def test_a_listed_story_that_is_not_found_is_asked_for_over_a_week(rig, hours, asked):
    rig.web = {A.start[0]: listing(story(1)), ONE: {"reason": Reason.NOT_FOUND}}
    requests = []
    for _ in range(14 * 24 // hours):
        requests.append(rig.harvest().count(ONE))
        rig.now += hours * DAY / 24
    assert [harvest for harvest, times in enumerate(requests) if times] == asked
    assert max(requests) == 1


def test_a_dead_link_is_asked_for_in_three_harvests_and_again_once_it_is_listed(rig):
    rig.web = {A.start[0]: listing(story(2)), TWO: stored(links=[story(1)])}
    rig.web[ONE] = {"reason": Reason.NOT_FOUND}
    assert [rig.harvest().count(ONE) for _ in range(4)] == [1, 1, 1, 0]
    rig.web = {A.start[0]: listing(story(1))}
    assert ONE in rig.harvest()


def test_a_story_that_failed_is_not_lost_when_the_window_moves_past_it(rig):
    rig.web = {A.start[0]: listing(story(1, age=6)), ONE: [{"reason": Reason.NOT_FOUND}, stored()]}
    rig.harvest()
    rig.harvest(since=5)
    assert rig.why(ONE).reason == "stored"


@pytest.mark.parametrize("forbidden", [range(4), range(6), range(14, 20), range(7, 15)])
def test_stories_that_are_forbidden_for_their_own_sake_are_no_block(rig, forbidden):
    links = [story(n) for n in range(20)]
    rig.web = {story(n).url: {"reason": Reason.FORBIDDEN} for n in forbidden}
    rig.web[A.start[0]] = listing(*links)
    rig.settings = replace(rig.settings, fetch=replace(rig.settings.fetch, block_pause=1))
    for _ in range(2):
        rig.harvest()
        assert rig.downloads.blocked is None
        states = [rig.why(link.url).reason for link in links]
        assert states == ["forbidden" if n in forbidden else "stored" for n in range(20)]


def test_a_captcha_pauses_its_host_whatever_its_address_says(rig):
    wall = WALL | {"detail": "captcha wall (redirects to https://login.a.example/captcha)"}
    rig.web = {A.start[0]: listing(story(1), story(2)), ONE: [wall, stored()]}
    rig.harvest()
    assert rig.times(TWO)[0] - rig.times(ONE)[0] == 300


@pytest.mark.parametrize("first", ["http", "https"])
def test_a_plain_link_to_a_host_that_speaks_only_https_costs_no_story(rig, first):
    schemes = [first, "http", "https"]
    links = [Link(f"{s}://b.a.example/news/{n}", Kind.ARTICLE) for n, s in enumerate(schemes)]
    plain = ["http://b.a.example/robots.txt", *(f"http://b.a.example/news/{n}" for n in range(3))]
    rig.web = {url: {"reason": Reason.CONNECT_FAILED} for url in plain}
    rig.web[A.start[0]] = listing(*links)
    rig.harvest()
    assert [rig.why(link.url).reason for link in links] == ["stored"] * 3


def test_retry_after_holds_the_whole_host_across_harvests(rig):
    limited = {"reason": Reason.RATE_LIMITED, "retry_after": 5000}
    rig.web = {A.start[0]: listing(story(1), story(2)), ONE: [limited, stored()]}
    assert TWO not in rig.harvest()
    assert rig.harvest() == []
    rig.now += 5000
    assert {ONE, TWO} <= set(rig.harvest())


def test_a_block_pauses_the_host_and_spends_no_tries(make_rig):
    rig = make_rig("fetch.retries=0", "fetch.block_pause=10")
    rig.web = {A.start[0]: listing(story(1), story(2))}
    rig.web |= {ONE: [WALL, WALL, stored()], TWO: [WALL, stored()]}
    rig.harvest()
    probes = [moment for moment, request in rig.log if request.kind is Kind.ARTICLE]
    assert [b - a for a, b in pairwise(probes)] == [10, 20, 40, 0]
    assert rig.why(ONE).state == rig.why(TWO).state == "done"


@pytest.mark.parametrize("reason", [Reason.FORBIDDEN, Reason.RATE_LIMITED])
def test_a_run_of_bare_refusals_is_a_block(make_rig, reason):
    rig = make_rig("fetch.block_pause=100", "fetch.retry_delay=1")
    links = [story(n) for n in range(20)]
    rig.web = {link.url: {"reason": reason} for link in links} | {A.start[0]: listing(*links)}
    pool, lifted = rig.open(), rig.now + 50
    while rig.now < lifted:
        rig.now += 1
        for request in pool.take(1, rig.now):
            rig.answer(request)
    assert len(rig.requested(Kind.ARTICLE)) <= 5
    rig.web = {}
    rig.run()
    assert {rig.why(link.url).reason for link in links} == {"stored"}


def test_robots_txt_is_read_once_a_wall_before_the_whole_host_is_gone(rig):
    rules = {"reason": Reason.READ, "robots": "User-agent: *\nDisallow: /news/"}
    wall = WALL | {"status": 403}
    rig.web = {ROBOTS: [wall, wall, rules], A.start[0]: [wall, listing(story(1))]}
    rig.harvest()
    assert rig.why(ONE).reason == "robots"


def test_one_members_only_story_does_not_hold_up_its_site(rig):
    rig.web = {A.start[0]: listing(story(1), story(2)), ONE: WALL | {"wall": Wall.LOGIN}}
    rig.harvest()
    assert rig.times(ONE) == rig.times(TWO)
    assert (rig.why(ONE).state, rig.why(ONE).reason) == ("failed", "blocked")


def test_our_own_outage_spends_no_tries(rig):
    rig.web = {A.start[0]: listing(story(1)), ONE: {"reason": Reason.NETWORK_DOWN}}
    assert rig.harvest().count(ONE) > 4
    assert (rig.why(ONE).state, rig.why(ONE).tries) == ("queued", 0)


def test_a_host_that_errs_or_slows_is_asked_less_often(rig):
    links = [story(n) for n in range(1, 6)]
    rig.web = {A.start[0]: listing(*links), ONE: stored(elapsed=9)}
    rig.web[story(3).url] = [{"reason": Reason.SERVER_ERROR}, stored()]
    rig.harvest()
    moments = [rig.times(link.url)[0] for link in links]
    gaps = [b - a for a, b in pairwise(moments)]
    assert gaps[0] == 9 and gaps[1] == 0 and gaps[2] > 0


def test_a_redirect_to_a_stored_story_costs_no_second_download(rig):
    rig.web = {A.start[0]: listing(story(1), story(2)), TWO: redirect(ONE)}
    assert rig.harvest().count(ONE) == 1
    assert rig.why(TWO).reason == "alias"


def test_stories_that_redirect_to_one_wall_all_come_later(make_rig):
    rig = make_rig("harvest.patience=1")
    wall = "https://consent.a.example/choose"
    rig.web = {A.start[0]: listing(story(1), story(2)), wall: WALL | {"wall": Wall.CONSENT}}
    rig.web |= {ONE: redirect(wall), TWO: redirect(wall)}
    rig.harvest()
    rig.web = {}
    rig.harvest()
    assert rig.why(ONE).reason == rig.why(TWO).reason == "stored"


def test_a_redirect_loop_ends(rig):
    rig.web = {A.start[0]: listing(story(1)), ONE: redirect(TWO), TWO: redirect(ONE)}
    rig.harvest()
    assert rig.why(ONE).reason == "redirect_loop"


def test_an_unreachable_robots_txt_bars_the_host_for_that_harvest(rig):
    rig.web[ROBOTS] = {"reason": Reason.SERVER_ERROR}
    assert rig.harvest() == [ROBOTS] * 4
    assert rig.why(A.start[0]).reason == "robots_unreachable"
    rig.web[ROBOTS] = {"reason": Reason.NOT_FOUND}
    assert A.start[0] in rig.harvest()


def test_what_robots_txt_barred_is_fetched_once_it_relents(rig):
    rig.web = {A.start[0]: listing(story(1))}
    rig.web[ROBOTS] = {"reason": Reason.READ, "robots": "User-agent: *\nDisallow: /news/"}
    assert ONE not in rig.harvest()
    assert "Disallow: /news/" in rig.why(ONE).detail
    del rig.web[ROBOTS]
    assert ONE in rig.harvest()


@pytest.mark.parametrize("bare", [True, False])
def test_only_a_bare_domain_falls_back_to_http(rig, bare):
    rig.web[ROBOTS] = {"reason": Reason.CONNECT_FAILED}
    requested = rig.harvest([replace(A, bare=A.start if bare else ())])
    assert ("http://a.example/" in requested) == bare


def test_a_newer_format_and_another_store_are_refused(rig):
    rig.harvest()
    rig.frontier.close()
    with pytest.raises(NewscrawlError, match="belongs to another store"):
        Frontier(rig.path, "other")
    rig.frontier = Frontier(rig.path, "store")
    rig.frontier.meta.format = FORMAT + 1
    rig.frontier.commit(sync=True)
    rig.frontier.close()
    with pytest.raises(NewscrawlError, match="newer than this newscrawl"):
        Frontier(rig.path, "store")


def test_a_url_whose_worker_is_lost_keeps_its_place_the_first_time(rig):
    rig.harvest()
    rig.pool.add("a", [story(1, age=1), story(2, age=2)])
    taken = []
    for _ in range(3):
        [request] = rig.pool.take(1, rig.now)
        rig.pool.abandon([request.lease], rig.now)
        taken.append(request.url)
    assert taken == [story(1).url, story(1).url, story(2).url]
