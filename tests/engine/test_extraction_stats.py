import pytest

from newscrawl.engine.extraction_job import ExtractionStats, extraction_failure
from newscrawl.engine.extractor_group import StoryInfo, StoryResult
from newscrawl.records import Article, Extractions
from newscrawl.store.records import Extracted


@pytest.mark.parametrize(
    ("sites", "unextracted", "out_of_time", "problem"),
    [
        pytest.param([(0, 0)], 0, False, None, id="a quiet night"),
        pytest.param([(0, 0)], 1, False, None, id="one damaged page from long ago"),
        pytest.param([(1, 5)], 0, False, None, id="one odd page"),
        pytest.param([(9, 3000), (1, 1)], 0, False, None, id="a few in thousands"),
        pytest.param([(0, 50)], 900, True, None, id="a time limit"),
        pytest.param([(2, 2)], 0, False, "2 of 2 pages.", id="all there was"),
        pytest.param([(30, 100)], 0, False, "30 of 100 pages.", id="many"),
        pytest.param([(0, 3000), (8, 8)], 0, False, "8 of 8 pages of site 1.", id="one parser"),
        pytest.param([(0, 10)], 40, False, "40 of 50 pages.", id="pages that cannot be read"),
        pytest.param([(0, 0)], 40, True, "40 of 40 pages.", id="stuck until the time limit"),
    ],
)
def test_a_failed_extraction_is_told_from_the_odd_page(sites, unextracted, out_of_time, problem):
    counts = {
        f"site {number}": Extractions(failed=failed, stories=stories)
        for number, (failed, stories) in enumerate(sites)
    }
    found = extraction_failure(counts, unextracted=unextracted, out_of_time=out_of_time)
    assert problem in found if problem else found is None


def test_a_story_in_parts_counts_once_and_as_failed_if_its_last_try_did():
    story = StoryInfo("id", "site", "https://a.example/1", 1, "version")
    good, bad = StoryResult(story, Extracted("id", 1, "version", Article())), story.failure("no")
    stats = ExtractionStats()
    for result, failed in ((bad, 1), (bad, 1), (good, 0), (bad, 1), (good, 0)):
        stats.add([result], {})
        assert (stats.stories, stats.failed, stats.sites["site"].failed) == (1, failed, failed)
    assert stats.sites["site"].articles == 1
