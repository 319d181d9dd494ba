"""The states that a URL may go through, and the upgrade of an older pool."""

import pytest

from newscrawl.errors import NewscrawlError
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.migrations import FORMAT
from newscrawl.pool.schema import Entry, State, Tier, Until
from newscrawl.records import Kind, Reason

URL = "https://a.example/news/1"


def entry_in(frontier):
    return Entry(URL, frontier.site("a").id, Kind.ARTICLE, Tier.FRESH)


def test_a_url_that_is_done_cannot_fail(tmp_path):
    frontier = Frontier(tmp_path, "store")
    frontier.mark_done(entry_in(frontier), Reason.STORED, 0)
    with pytest.raises(RuntimeError, match="cannot become FAILED"):
        frontier.defer(entry_in(frontier), Until.REQUEUED, State.FAILED, Reason.TIMEOUT)
    assert frontier.seen(URL).state is State.DONE


def write_pool(folder, format):
    frontier = Frontier(folder, "store")
    frontier.mark_done(entry_in(frontier), Reason.STORED, 0, detail=f"it redirects to {URL}/x")
    frontier.meta.format = format
    frontier.commit()
    frontier.close()


def test_an_upgrade_that_was_cut_off_is_made_again(tmp_path):
    write_pool(tmp_path, 1)
    Frontier(tmp_path, "store").close()  # before its new format was committed
    frontier = Frontier(tmp_path, "store")
    assert (frontier.meta.format, frontier.seen(URL).redirect) == (FORMAT, f"{URL}/x")


def test_a_newer_format_is_refused(tmp_path):
    write_pool(tmp_path, FORMAT + 1)
    with pytest.raises(NewscrawlError, match="upgrade newscrawl"):
        Frontier(tmp_path, "store")
