import json

from newscrawl.health.summary import summary_json, summary_text
from newscrawl.records import Gap
from tests.support.site_history import (
    EPOCH,
    START,
    SiteHistory,
    downloads,
    extractions,
    first_harvest,
    harvest_of,
    start_failed,
    with_missing,
)


def test_a_good_harvest_takes_four_lines():
    sites = [first_harvest("a", downloads(5)), first_harvest("b", downloads(7))]
    assert summary_text(harvest_of(sites), sites).splitlines() == [
        "Harvest 1 finished after 75 s: 12 articles, 12 pages stored, 16 requests.",
        "2 sites: 2 healthy.",
        "Stories: 60 listed, 0 missing.",
        "Links not followed: 40 outside the site's domains, 7 attachment.",
    ]


def test_changes_are_counted_for_each_site_and_in_all():
    counts = extractions(5, revised=1, withdrawn=2)
    sites = [
        first_harvest("a", downloads(5, revisits=30, withdrawn=1), extractions=counts),
        first_harvest("b", downloads(7, revisits=4), extractions=None),
    ]
    text = summary_text(harvest_of(sites), sites)
    assert "Changes: 1 story revised, 3 withdrawn, 34 revisits." in text
    summary = summary_json(harvest_of(sites), sites)
    found = [(s["revised"], s["withdrawn"], s["revisits"]) for s in (summary, *summary["sites"])]
    assert found == [(1, 3, 34), (1, 3, 30), (0, 0, 4)]


def test_the_worst_comes_first_with_its_evidence_and_advice():
    sites = [
        first_harvest("fine", downloads(5)),
        first_harvest("closed", start_failed("robots")),
        first_harvest("dead", start_failed("no_such_host")),
    ]
    text = summary_text(harvest_of(sites), sites)
    assert text.index("dead: unreachable") < text.index("closed: barred")
    assert "correct its `start`" in text
    assert "Failed requests: 4 no such host." in text

    summary = json.loads(json.dumps(summary_json(harvest_of(sites), sites)))
    assert [(site["name"], site["verdict"]) for site in summary["sites"]] == [
        ("dead", "unreachable"),
        ("closed", "barred"),
        ("fine", "healthy"),
    ]
    assert (summary["articles"], summary["verdicts"]["barred"]) == (5, 1)


def test_listed_and_missing_stories_are_counted_for_each_site_and_in_all():
    gap = Gap(EPOCH, EPOCH + 3600, f"{START}feed")
    sites = [
        first_harvest("walled", with_missing(4, "forbidden", new=6)),
        first_harvest("scrolled", downloads(5, gaps=[gap])),
        first_harvest("gone", with_missing(10, "not_found")),
    ]
    text = summary_text(harvest_of(sites), sites)
    assert "Stories: 50 listed, 14 missing (10 not found, 4 forbidden)." in text
    assert "walled: incomplete. 4 of 10 listed stories are missing" in text
    assert "Missing: 10 of 10 listed." in text

    summary = json.loads(json.dumps(summary_json(harvest_of(sites), sites)))
    assert (summary["listed"], summary["missing"]) == (50, 14)
    gone, scrolled, walled = summary["sites"]
    assert [site["needs_person"] for site in (gone, scrolled, walled)] == [True, True, False]
    assert (walled["listed"], walled["missing"]) == (10, 4)
    assert walled["missing_reasons"] == {"forbidden": 4}
    assert walled["missing_examples"][0]["url"] == f"{START}forbidden/0"
    assert scrolled["gaps"] == [
        {
            "start": "2026-09-21T14:13:20+00:00",
            "end": "2026-09-21T15:13:20+00:00",
            "listing": gap.listing,
        }
    ]


def test_the_gaps_of_a_typed_since_take_one_line():
    sites = [
        first_harvest(f"s{n}", downloads(5, gaps=[Gap(EPOCH - 60 * n, EPOCH + 3600)]))
        for n in range(9)
    ]
    [line] = [line for line in summary_text(harvest_of(sites), sites).splitlines() if "gap" in line]
    assert line == (
        "--since left a gap from 2026-09-21 14:05 to 2026-09-21 15:13 UTC: s0, s1, s2, s3, s4 and"
        " 4 more. A harvest without --since reaches back and closes it."
    )


def test_what_would_surprise_is_said():
    missing = extractions(5, template_misses={"body": 5}, failed=1)
    sites = [
        first_harvest("slow", downloads(5, crawl_delay=30, left=9)),
        first_harvest("moved", downloads(5, widened=["new.example"]), extractions=missing),
        first_harvest("empty", downloads()),
    ]
    harvest = harvest_of(sites, ended="time_limit", extraction_backlog=3, notes=["A worker died."])
    text = summary_text(harvest, sites)
    for words in (
        "reached its time limit",
        "Crawl-delay: slow (30 s)",
        "moved (now also new.example)",
        "No story yet: empty",
        "moved (body: 5 pages)",
        "failed on: moved (1)",
        "9 new articles",
        "Not extracted yet: 3 pages",
        "A worker died.",
    ):
        assert words in text


def test_5000_sites_fit_on_a_screen_and_a_new_fault_is_among_them():
    nights = [SiteHistory(name=f"dead-{number}") for number in range(5000)]
    for site in nights * 2:
        site.harvest(start_failed("timeout", crawl_delay=9, widened=["new.example"]))
    fresh = SiteHistory(20, name="redesigned")
    fresh.harvest(downloads(listed=0))
    sites = [site.latest for site in (*nights, fresh)]
    text = summary_text(harvest_of(sites, notes=["A bad row."] * 900), sites)
    assert len(text.splitlines()) <= 36
    assert len(text) < 4000
    assert "redesigned: yield_dropped" in text
    assert "unreachable since harvest 1" in text


def test_a_server_s_words_cannot_steer_the_terminal_or_show_a_password():
    detail = {"proxy_failed": "http://me:secret@proxy.example \x1b[2J\nforged" + "x" * 9000}
    sites = [first_harvest("a\x07", start_failed("proxy_failed", examples=detail))]
    text = summary_text(harvest_of(sites), sites)
    assert "proxy.example \\x1b[2J\\nforged" in text
    assert "\x07" not in text
    assert len(text) < 1000
    assert "secret" not in text + json.dumps(summary_json(harvest_of(sites), sites))
