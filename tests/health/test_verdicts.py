from random import Random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from newscrawl.health.baseline import baseline_of
from newscrawl.health.verdicts import WORST_FIRST, add_verdict, alarmed, needs_person, verdict_since
from newscrawl.records import Downloads, Gap, Missing, Reason, Wall
from newscrawl.times import DAY
from tests.support.site_history import (
    EPOCH,
    START,
    SiteHistory,
    downloads,
    extractions,
    start_failed,
    unchanged,
    with_missing,
)

WELL = {"healthy", "quiet"}
SPACINGS = pytest.mark.parametrize("apart", [2, DAY])
STEADY = (70, 10, 12, 9)
FEED = f"{START}feed"


def strayed(rule: str, count: int, new: int = 0) -> Downloads:
    return downloads(new, front={START: {"articles": 20, rule: count}})


FAULTS = {
    "dead": ("unreachable", start_failed("connect_failed"), "could not connect"),
    "gone": ("unreachable", start_failed("not_found"), "not found"),
    "moved away": ("unreachable", start_failed("whitelist"), "outside the site's domains"),
    "robots.txt times out": (
        "unreachable",
        start_failed("timeout", starts={START: "robots_unreachable"}),
        "timed out",
    ),
    "still retrying": ("unreachable", start_failed("server_error", starts={}), "server error"),
    "local network": ("unreachable", start_failed("network_down"), "local network"),
    "403": ("blocked", start_failed("forbidden"), "forbidden"),
    "captcha": ("blocked", start_failed("blocked", blocked="captcha"), "captcha"),
    "stories walled": (
        "blocked",
        downloads(blocked="consent", wall=Wall.CONSENT, left=10),
        "consent",
    ),
    "robots.txt": ("barred", start_failed("robots"), "robots.txt"),
    "shell": ("needs_browser", downloads(listed=0, script_shells=1), "JavaScript"),
    "story shells": ("needs_browser", downloads(answered=11, script_shells=10), "10 pages"),
    "no links": ("yield_dropped", downloads(listed=0), "lists 0 articles where it listed 30"),
    "no links but a few": ("yield_dropped", downloads(3, listed=0), "lists 0 articles"),
    "other channel": ("yield_dropped", strayed("channel", 10), "outside the site's channels"),
    "other domain": ("yield_dropped", strayed("whitelist", 10), "outside the site's domains"),
    "stories given up": ("blocked", downloads(stories={"blocked": 2}), "block page"),
    "stories 403": ("blocked", downloads(stories={"forbidden": 10}), "10 forbidden"),
    "stories barred": ("barred", downloads(stories={"robots": 10}), "10 new stories"),
    "stories fail": ("yield_dropped", downloads(stories={"not_found": 10}), "10 not found"),
    "stories retrying": (
        "yield_dropped",
        downloads(left=10, outcomes={"server_error": 20}),
        "server error",
    ),
    "stories lead away": ("yield_dropped", downloads(stories={"whitelist": 10}), "out of"),
    "no longer news": ("drifted", downloads(stories={"not_news": 10}), "not recognised as news"),
}


@SPACINGS
@pytest.mark.parametrize(("verdict", "counted", "evidence"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_from_its_first_harvest_to_its_last(verdict, counted, evidence, apart):
    site = SiteHistory(*STEADY, apart=apart)
    assert {site.harvest(counted) for _ in range(60)} == {verdict}
    assert evidence in site.latest.evidence
    assert site.latest.advice
    assert verdict_since(site.latest) == len(STEADY) + 1
    assert site.harvest(downloads(10)) == "healthy"
    assert site.harvest(unchanged()) == "quiet"


@pytest.mark.parametrize("fault", ["shell", "no links", "other channel", "stories fail"])
def test_a_broken_page_that_does_not_change_is_still_broken(fault):
    verdict, counted, _ = FAULTS[fault]
    site = SiteHistory(*STEADY)
    site.harvest(counted)
    assert site.harvest(unchanged()) == verdict
    assert site.harvest(start_failed("timeout")) == "unreachable"
    assert site.harvest(unchanged()) == verdict


@pytest.mark.parametrize("fault", ["dead", "captcha", "robots.txt", "shell", "no links"])
def test_a_site_that_comes_back_with_nothing_new_is_quiet(fault):
    site = SiteHistory(*STEADY)
    site.harvest(FAULTS[fault][1])
    assert site.harvest(downloads()) == "quiet"


@pytest.mark.parametrize("fault", ["dead", "captcha", "robots.txt", "shell", "story shells"])
def test_a_closed_door_needs_no_history(fault):
    verdict, counted, _ = FAULTS[fault]
    assert SiteHistory().harvest(counted) == verdict


@SPACINGS
@pytest.mark.parametrize(
    "yields",
    [
        pytest.param([20, 0, 0, 0, 0, 0, 0] * 9, id="weekly"),
        pytest.param(([30] + [0] * 29) * 5, id="monthly"),
        pytest.param([20, 20, 20, 20, 20, 0, 0] * 5, id="weekends off"),
        pytest.param([90, 90, 90, 90, 90, 4, 2] * 5, id="thin weekends"),
        pytest.param([20] * 5 + [0] * 3 + [20] * 4 + [0] * 4 + [20], id="holidays"),
        pytest.param([900, 300, 60, 5, 6, 4, 5, 5, 6, 4, 5], id="backlog"),
        pytest.param([5, 900, 700, *[6] * 30], id="backlog on the second night"),
        pytest.param([7, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 1], id="small numbers"),
        pytest.param([40, 40, 0, 0, 0, 0, 0], id="short history"),
        pytest.param([0] * 9, id="nothing yet"),
    ],
)
def test_a_site_s_usual_changes_in_yield_raise_no_alarm(yields, apart):
    assert set(SiteHistory(*yields, apart=apart).verdicts) <= WELL


def test_chance_alone_seldom_raises_an_alarm():
    """Five sites for a year, with thin weekends and a tenth of their stories undated."""
    alarms = 0
    for rate in (0.3, 1, 3, 10, 100):
        random, site = Random(rate), SiteHistory()
        for night in range(365):
            chance = rate * (0.2 if night % 7 > 4 else 1) / 200
            new = sum(random.random() < chance for _ in range(200))
            dated = sum(random.random() < 0.9 for _ in range(new))
            alarms += (
                site.harvest(downloads(new), extractions=extractions(new, dated=dated)) not in WELL
            )
    assert alarms <= 1


@SPACINGS
@pytest.mark.parametrize("resting", [unchanged(), downloads()])
def test_a_site_on_holiday_is_quiet_however_long_it_rests(resting, apart):
    site = SiteHistory(*[20] * 8, apart=apart)
    assert {site.harvest(resting) for _ in range(100)} == {"quiet"}
    assert site.harvest(downloads(listed=0)) == "yield_dropped"
    assert site.harvest(downloads(20)) == "healthy"


def test_a_trickle_is_healthy_and_does_not_become_the_normal():
    site = SiteHistory(*[80] * 8, *[2] * 90)
    assert set(site.verdicts) == {"healthy"}
    assert site.harvest(downloads(2, listed=2)) == "yield_dropped"


@pytest.mark.parametrize("past", [(), STEADY])
@pytest.mark.parametrize("reason", ["forbidden", "blocked", "not_found", "cut_page", "unheard_of"])
def test_a_site_that_withholds_some_stories_is_incomplete_until_they_come(reason, past):
    site = SiteHistory(*past)
    assert site.harvest(with_missing(4, reason, new=6)) == "incomplete"
    assert not needs_person(site.latest)
    for harvests in (2, 3, 4):
        assert site.harvest(with_missing(4, reason, harvests=harvests)) == "incomplete"
        assert site.latest.evidence.startswith("4 of 10 listed stories are missing: 4 ")
        assert f"{START}{reason}/0" in site.latest.evidence
        assert site.latest.advice
        assert needs_person(site.latest)
    assert site.harvest(downloads(4)) == "healthy"
    assert not needs_person(site.latest)


def test_an_interrupted_harvest_keeps_the_last_count_and_its_alarm():
    site = SiteHistory()
    for new in (6, 0):
        site.harvest(with_missing(4, "forbidden", new=new))
    assert site.harvest(downloads(1, listed=0), interrupted=True) == "incomplete"
    assert (site.latest.downloads.missing, needs_person(site.latest)) == ({"forbidden": 4}, True)


def test_a_site_that_goes_on_to_refuse_every_new_story_is_blocked():
    site = SiteHistory(*STEADY)
    site.harvest(with_missing(2, "forbidden", new=8))
    assert site.harvest(with_missing(12, "forbidden", listed=20)) == "blocked"


def test_failed_stories_that_are_no_longer_listed_end_their_fault():
    site = SiteHistory(*STEADY)
    assert site.harvest(with_missing(10, "not_found", listed=30)) == "incomplete"
    assert site.harvest(downloads()) == "quiet"


@pytest.mark.parametrize(
    "nights",
    [
        pytest.param(
            [with_missing(1, "not_found", new=2, listed=8, harvests=3)] * 3, id="dead link"
        ),
        pytest.param([with_missing(5, "not_found", new=9, listed=900, harvests=3)] * 3, id="a few"),
        pytest.param(
            [with_missing(4, r, new=6) for r in ("timeout", "truncated")], id="other ones"
        ),
        pytest.param([with_missing(9, "queued", new=1, harvests=0)] * 2, id="a limit"),
        pytest.param([with_missing(9, "unextracted", new=9, harvests=0)] * 2, id="a backlog"),
        pytest.param([downloads(5, unread=[FEED])] * 2, id="a feed that failed"),
        pytest.param([downloads(5, left=1, blocked="login")], id="one members' story"),
    ],
)
def test_small_or_passing_losses_are_incomplete_but_need_nobody(nights):
    site = SiteHistory(*STEADY)
    for counted in nights:
        assert site.harvest(counted) == "incomplete"
        assert not alarmed([site.latest], 0)


def test_a_gap_in_a_listing_needs_a_person():
    site = SiteHistory(*STEADY)
    assert site.harvest(downloads(10, gaps=[Gap(EPOCH, EPOCH + DAY, FEED)])) == "incomplete"
    assert (
        f"from 2026-09-21 14:13 to 2026-09-22 14:13 UTC may be lost: {FEED}" in site.latest.evidence
    )
    assert alarmed([site.latest], 0.2)


def test_a_gap_that_was_asked_for_is_no_verdict():
    assert SiteHistory(*STEADY).harvest(downloads(10, gaps=[Gap(EPOCH, EPOCH + DAY)])) == "healthy"


def test_the_advice_and_the_example_are_for_the_commonest_failure():
    examples = [Missing(f"{START}a", "not_found"), Missing(f"{START}b", "too_large", "9 MB")]
    missing = {"queued": 9, "not_found": 1, "too_large": 2}
    site = SiteHistory()
    site.harvest(downloads(5, missing=missing, missing_examples=examples))
    assert f"{START}b (9 MB)" in site.latest.evidence
    assert "fetch.max_body_mb" in site.latest.advice


def test_a_pause_that_outlasts_the_harvest_is_named():
    site, paused = SiteHistory(*STEADY), Downloads(requests=1, paused="until noon")
    for verdict in ("incomplete", "behind"):
        assert site.harvest(paused) == verdict
        assert "until noon" in site.latest.evidence


def test_a_page_that_failed_in_extraction_is_missing():
    failed = extractions(999, stories=1000, failed=1)
    assert SiteHistory().harvest(downloads(1000), extractions=failed) == "incomplete"


def test_a_site_that_has_never_listed_a_story_is_not_complete():
    site = SiteHistory()
    assert {site.harvest(counted) for counted in (downloads(listed=0), unchanged())} == {
        "incomplete"
    }
    assert "sites check" in site.latest.advice
    assert {site.harvest(counted) for counted in (downloads(), unchanged())} == {"quiet"}


def test_a_long_backfill_does_not_set_the_normal():
    site = SiteHistory()
    for queued in range(50_000, -1, -5000):
        site.harvest(downloads(5000, urls={"queued": queued}))
    assert {site.harvest(downloads(20)) for _ in range(30)} == {"healthy"}


def test_running_again_by_hand_is_no_lull():
    site = SiteHistory(*[20] * 9)
    site.apart = 20
    assert {site.harvest(unchanged()) for _ in range(20)} == {"quiet"}


@pytest.mark.parametrize("apart", [1, 900])
def test_rounds_of_forever_are_counted_by_the_clock(apart):
    site = SiteHistory(apart=apart)
    for turn in range(96 * 8):
        site.harvest(downloads(4) if turn % 96 < 40 else unchanged(), forever=True)
    assert set(site.verdicts) == WELL
    assert site.harvest(downloads(listed=0), forever=True) == "yield_dropped"


@pytest.mark.parametrize(
    "counted",
    [
        pytest.param(downloads(10, outcomes={"blocked": 5, "stored": 10}), id="block lifted"),
        pytest.param(downloads(blocked="login"), id="a login link"),
        pytest.param(downloads(10, starts={START: "not_found"}), id="feeds still work"),
        pytest.param(downloads(10, listed=0), id="sitemap still works"),
        pytest.param(strayed("channel", 50, new=10), id="new menu"),
        pytest.param(downloads(script_shells=1, answered=2), id="one widget"),
        pytest.param(downloads(stories={"not_found": 2, "not_news": 3}), id="stray links"),
        pytest.param(downloads(stories={"alias": 30}), id="old stories at new addresses"),
        pytest.param(downloads(10, stories={"stored": 10, "not_found": 40}), id="dead archive"),
    ],
)
def test_a_site_that_is_harvested_well_is_not_flagged(counted):
    assert SiteHistory(*STEADY).harvest(counted) in WELL


def test_other_channels_may_fill_the_page_while_ours_rests():
    site = SiteHistory()
    for count in (10, 20, 30):
        site.harvest(strayed("channel", count, new=10))
    assert {site.harvest(strayed("channel", count)) for count in (40, 50)} == {"quiet"}


def test_stories_of_another_channel_take_the_place_of_ours():
    site = SiteHistory()
    for _ in range(3):
        site.harvest(downloads(6, front={START: {"articles": 7, "channel": 6}}))
    assert site.harvest(downloads(front={START: {"articles": 2, "channel": 11}})) == "yield_dropped"


def test_a_front_page_that_drains_slowly_is_held_against_its_full_self():
    site = SiteHistory(*STEADY)
    verdicts = [site.harvest(downloads(listed=listed)) for listed in (15, 4)]
    assert verdicts == ["quiet", "yield_dropped"]


def test_barred_print_views_do_not_hide_barred_stories():
    site = SiteHistory()
    for _ in range(4):
        assert site.harvest(downloads(10, stories={"stored": 10, "robots": 10})) == "healthy"
    assert site.harvest(downloads(2, stories={"stored": 2, "robots": 2})) == "healthy"
    assert site.harvest(downloads(stories={"robots": 10})) == "barred"


def test_sections_that_empty_behind_a_portal_page():
    site, portal = SiteHistory(), {START: {"articles": 0}}
    site.harvest(downloads(10, front=portal))
    assert site.harvest(downloads(front=portal)) == "quiet"
    assert site.harvest(downloads(listed=0)) == "yield_dropped"


def test_an_interrupted_harvest_neither_raises_an_alarm_nor_ends_one():
    site, cut = SiteHistory(*[20] * 8), {"complete": False, "interrupted": True}
    for counted in (Downloads(), downloads(1, left=19), start_failed("timeout", starts={})) * 3:
        assert site.harvest(counted, **cut) == "incomplete"
        assert not needs_person(site.latest)
    assert site.harvest(start_failed("no_such_host")) == "unreachable"
    assert site.harvest(Downloads(), **cut) == "unreachable"
    assert site.harvest(downloads(2, left=18), **cut) == "incomplete"


def test_behind_takes_two_harvests_running():
    site, short = SiteHistory(*STEADY), downloads(2, left=40, crawl_delay=60)
    assert [site.harvest(short, complete=False) for _ in range(3)] == [
        "incomplete",
        *["behind"] * 2,
    ]
    assert "60 s" in site.latest.evidence
    assert not needs_person(site.latest)
    assert site.harvest(downloads(50)) == "healthy"


def test_a_site_whose_turn_never_comes_is_behind():
    site, robots_only = SiteHistory(*STEADY), Downloads(requests=1, crawl_delay=3600)
    assert [site.harvest(robots_only) for _ in range(9)] == ["incomplete", *["behind"] * 8]


@pytest.mark.parametrize(
    ("changes", "evidence"),
    [
        ({"dated": 0}, "0 of 10 articles have a date, where 100% is usual"),
        ({"dated": 4}, "4 of 10 articles have a date"),
        ({"fields": {"title": 10, "published": 10}}, "have a body"),
        ({"body_characters": 2000}, "Bodies average 200 characters"),
        ({"stories": 40}, "10 of 40 stored pages are news"),
        ({"template_misses": {"body": 10}}, "match the template's `body`"),
    ],
)
def test_drift_lasts_through_quiet_harvests_until_it_is_fixed(changes, evidence):
    site, sound = SiteHistory(), extractions(10, template_hits={"body": 10})
    site.harvest(downloads(10), extractions=sound)
    assert site.harvest(downloads(10), extractions=extractions(10, **changes)) == "drifted"
    assert evidence in site.latest.evidence
    for _ in range(30):
        assert site.harvest(downloads(10), extractions=extractions(10, **changes)) == "drifted"
    assert site.harvest(unchanged()) == "drifted"
    assert site.harvest(downloads(10), extractions=sound) == "healthy"


def test_small_samples_of_drift_add_up():
    site, undated = SiteHistory(7, 1, 1), extractions(1, dated=0)
    verdicts = [site.harvest(downloads(1), extractions=undated) for _ in range(4)]
    assert verdicts == ["healthy", "healthy", "drifted", "drifted"]


def test_a_feed_that_still_dates_some_stories_does_not_hide_a_drift():
    site, partly = SiteHistory(9, 6, 6, 6), extractions(6, dated=4)
    verdicts = [site.harvest(downloads(6), extractions=partly) for _ in range(20)]
    assert set(verdicts[1:]) == {"drifted"}


def test_what_a_site_never_had_cannot_drift():
    site, undated = SiteHistory(), extractions(20, dated=0, template_misses={"body": 20})
    assert {site.harvest(downloads(20), extractions=undated) for _ in range(5)} == {"healthy"}


def test_no_extract_is_no_drift():
    assert SiteHistory(*STEADY).harvest(downloads(10), extractions=None) == "healthy"


def test_the_alarm_takes_more_than_the_share():
    dead = SiteHistory()
    dead.harvest(start_failed("timeout"))
    sites = [dead.latest] * 3 + [SiteHistory(5).latest] * 7
    assert [alarmed(sites, share) for share in (0, 0.29, 0.3, 1)] == [True, True, False, False]
    assert not alarmed([], 0)


counts = st.sampled_from([0, 1, 4, 40, 5000])
by_reason = st.dictionaries(
    st.sampled_from([reason.value for reason in Reason]), counts, max_size=3
)
any_downloads = st.builds(
    Downloads,
    **dict.fromkeys(("answered", "unchanged", "stored", "fresh", "article_links"), counts),
    script_shells=counts,
    left=counts,
    listed=counts,
    missing=by_reason,
    unread=st.lists(st.just(FEED), max_size=1),
    paused=st.none() | st.just("until noon"),
    outcomes=by_reason,
    stories=by_reason,
    starts=st.dictionaries(st.just(START), st.sampled_from(Reason)),
    front=st.dictionaries(st.just(START), by_reason | st.fixed_dictionaries({"articles": counts})),
    blocked=st.none() | st.just("captcha"),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(any_downloads, st.booleans(), st.booleans()), min_size=1, max_size=6))
def test_any_counters_get_a_verdict_and_the_past_is_left_alone(harvests):
    site = SiteHistory(10)
    for counted, complete, interrupted in harvests:
        previous = site.latest
        before = msgspec.json.encode(previous)
        assert site.harvest(counted, complete=complete, interrupted=interrupted) in WORST_FIRST
        assert site.latest.evidence
        assert site.latest.advice or not needs_person(site.latest)
        if site.latest.verdict in WELL:
            assert complete
            assert not (
                any(counted.missing.values()) or counted.left or counted.unread or counted.paused
            )
        assert msgspec.json.encode(previous) == before
        assert add_verdict(site.latest, [previous]) == site.latest


@pytest.mark.parametrize(
    ("wall", "advice"),
    [(Wall.CONSENT, "`cookies`"), (Wall.LOGIN, "`cookies`"), (Wall.CAPTCHA, "ask the publisher")],
)
def test_the_advice_on_a_block_goes_by_its_kind_and_not_by_its_words(wall, advice):
    site = SiteHistory(10)
    site.harvest(downloads(blocked="redirected to /login/captcha", wall=wall, left=10))
    assert advice in site.latest.advice


def test_a_stored_baseline_keeps_its_keys():
    stored = {
        "gave": True,
        "clocked": True,
        "nights": [9],
        "front": {"https://news.example/": {"articles": 30}},
        "listed": 30,
        "links": 31,
        "strays": {"whitelist": [2]},
        "standing": ["barred", "evidence", "advice"],
        "bare": True,
        "doubts": {"body": [1, 4]},
    }
    record = replace(SiteHistory(10).latest, memory=stored)
    assert msgspec.json.decode(msgspec.json.encode(baseline_of(record))) == stored
