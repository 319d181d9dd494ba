"""Sites whose hints and first answers mislead, harvested for four nights with default rules."""

import asyncio

import pytest

from tests.scenarios.papers import QUIRKS, harvest_papers
from tests.scenarios.quirks import few_stories, whole_sites  # noqa: F401  (they fill QUIRKS)

pytestmark = pytest.mark.xdist_group(__name__)  # so that the sites are harvested only once


@pytest.fixture(scope="module")
def papers(tmp_path_factory):
    return asyncio.run(harvest_papers(tmp_path_factory.mktemp("quirks"), QUIRKS, nights=4))


@pytest.mark.parametrize("name", [quirk.__name__ for quirk in QUIRKS])
def test_every_story_arrives_once_and_nothing_else(papers, name):
    night = papers[name].nights[-1]
    assert night.titles == night.owed
    assert (night.summary["missing"], night.summary["verdict"] in ("healthy", "quiet")) == (0, True)


@pytest.mark.parametrize("name", [quirk.__name__ for quirk in QUIRKS])
def test_no_night_exports_what_was_not_published(papers, name):
    assert all(set(night.titles) <= set(night.owed) for night in papers[name].nights)


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        ("no_quirk", [0, 0, 0, 0]),
        ("bad_first_answers", [0, 0, 0, 0]),
        ("listed_before_it_is_up", [2, 2, 0, 0]),
        ("night_of_404s", [0, 4, 0, 0]),
        ("night_of_redirects", [0, 4, 0, 0]),
        ("night_of_errors", [0, 4, 0, 0]),
        ("night_of_frames", [0, 4, 0, 0]),
        ("night_of_cut_pages", [0, 4, 0, 0]),
        ("some_stories_forbidden_at_first", [4, 4, 0, 0]),
    ],
)
def test_a_site_is_complete_exactly_when_nothing_that_it_lists_is_missing(papers, name, missing):
    for night, count in zip(papers[name].nights, missing, strict=True):
        assert (night.summary["listed"], night.summary["missing"]) == (len(night.owed), count)
        assert night.summary["verdict"] == ("incomplete" if count else "healthy")


def test_a_feed_that_has_scrolled_past_stories_makes_its_site_incomplete(papers):
    nights = papers["feed_that_scrolls_past_a_night"].nights
    verdicts = [night.summary["verdict"] for night in nights]
    assert verdicts == ["healthy", "healthy", "incomplete", "quiet"]


@pytest.mark.parametrize("name", ["bad_first_answers", "night_of_cut_pages"])
def test_a_page_that_was_cut_ends_up_whole(papers, name):
    assert {row["body"].count("\n\n") for row in papers[name].nights[-1].rows} == {4}


@pytest.mark.parametrize(
    "name", ["no_quirk", "briefing_at_one_address", "feed_stamps_every_item_anew"]
)
def test_a_story_whose_entry_has_not_changed_is_fetched_once(papers, name):
    fetched = [target for target in papers[name].site.targets if target.startswith("/news/")]
    assert len(fetched) == len(set(fetched))


def test_a_story_keeps_its_id_under_a_new_slug(papers):
    first, *_, last = papers["new_slug"].nights
    assert {row["id"] for row in first.rows} <= {row["id"] for row in last.rows}


@pytest.mark.parametrize("name", ["canonical_without_a_scheme", "one_canonical_for_all"])
def test_only_addresses_that_work_are_exported(papers, name):
    paper = papers[name]
    assert {row["url"] for row in paper.nights[-1].rows} == {
        paper.url(path) for path in paper.site.pages if path != "/"
    }


def test_a_story_is_joined_from_all_its_parts(papers):
    rows = papers["last_part_has_no_pager"].nights[-1].rows
    assert max(len(row["body"].split("\n\n")) for row in rows) == 15


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        ("placeholder_until_the_embargo_ends", [1, 1, 1, 0]),
        ("cache_answers_with_another_story", [0, 1, 0, 0]),
        ("unknown_slug_is_redirected_to_a_similar_one", [0, 1, 0, 0]),
        ("feed_links_pass_through_a_counter", [0, 0, 0, 0]),
    ],
)
def test_a_story_is_missing_while_another_page_stands_in_for_it(papers, name, missing):
    assert [night.summary["missing"] for night in papers[name].nights] == missing


def test_a_short_address_is_fetched_again_only_under_another_headline(papers):
    paper = papers["top_stories_take_turns_at_numbered_addresses"]
    assert (paper.asked("/news/top-story-1.html"), paper.asked("/news/top-story-3.html")) == (4, 1)
