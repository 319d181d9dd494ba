import threading
from datetime import date, datetime, timedelta

import pytest

from newscrawl.errors import NewscrawlError, UsageError
from newscrawl.library import open_archive
from tests.support.stores import page, publish, store, store_settings

__all__ = ["store", "store_settings"]

A, B = "https://harbour.example/news/4821.html", "https://valley.example/news/4822.html"


@pytest.fixture
async def archive(store, store_settings):
    await publish(
        store, A, published="2024-05-03T09:00:00+00:00", language="en", body="Tide tables"
    )
    await publish(store, B, published="2024-05-05", language="zh", extra={"desk": "City"})
    with open_archive(store_settings.store.url or store_settings.folder) as opened:
        yield opened


async def test_filters_inside_a_running_loop(archive):
    for filters, urls in [
        ({}, [A, B]),
        ({"site": "valley.example"}, [B]),
        ({"language": ["en", "de"], "since": timedelta(days=99_000)}, [A]),
        ({"since": datetime(2024, 5, 3, 10)}, [B]),
        ({"until": date(2024, 5, 3)}, [A]),
        ({"words": 'ferry "tide tables"'}, [A]),
        ({"words": "tide OR ferry"}, [A, B]),
        ({"words": ["tide OR ferry", "NOT tables"]}, [B]),
        ({"words": '"rise tide"'}, []),
        ({"after": 1, "since": "2024-05-01"}, [B]),
    ]:
        assert [article.url for article in archive.articles(**filters)] == urls
        assert [one.url for one in archive.pages(**filters)] == urls
    with pytest.raises(UsageError, match="not a time"):
        archive.articles(since="last spring")
    with pytest.raises(UsageError, match="a word is missing"):
        archive.articles(words="ferry OR")


def test_data_frames(archive):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(archive.articles())
    assert (list(frame.url), frame.extra[1]) == ([A, B], {"desk": "City"})
    assert list(archive.articles(after=frame.seq.max())) == []
    assert pandas.DataFrame(archive.pages()).content[1] == page(B).content
    assert list(pandas.DataFrame(archive.sites()).articles) == [1, 1]


def test_an_iterator_that_is_left_takes_its_threads_along(archive):
    before = set(threading.enumerate())
    articles = archive.articles()
    assert next(articles).url == A
    started = [
        t for t in set(threading.enumerate()) - before if t.name.startswith(("newscrawl", "store"))
    ]
    archive.close()
    for thread in started:
        thread.join(60)
    assert started
    assert not any(thread.is_alive() for thread in started)


def test_a_missing_folder_is_named_and_not_made(tmp_path):
    with pytest.raises(NewscrawlError, match="no store at"):
        open_archive(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()
