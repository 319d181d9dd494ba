"""The index of words changes what a search costs, and never what it finds."""

import zlib

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from newscrawl.errors import UsageError
from newscrawl.sites.registry import KnownSite
from newscrawl.store import queries
from newscrawl.store.backends.base import Span
from newscrawl.store.purge import erase, plan_erasure
from newscrawl.store.records import Selection
from newscrawl.store.schema import PostingsRow, SegmentRow
from newscrawl.store.words import index, postings
from newscrawl.store.words.query import compile_queries, parse_queries
from tests.support.stores import (
    copy,
    exported,
    extract,
    listed,
    opened,
    prose,
    publish,
    revise,
    rows_of,
    settings_for,
)

LATER = "2024-05-11T02:00:00+00:00"
TEXTS = [
    "Ferry fares rise",
    "Bus strike: fares frozen",
    "The striker’s ﬁrst goal at the Straße",
    "Café ΟΔΟΣ паромы",
    "跨海大桥封闭，iPhone涨价",
    "รถไฟฟ้าขึ้นราคา",
    "والعبارات متوقفة",
    "여객선이 멈췄다",
]


def places_found(texts, query):
    search = postings.Search(parse_queries([query]))
    buckets = postings.packed_buckets([postings.postings_of(dict(enumerate(texts)))])
    stored = {bucket: buckets[bucket] for bucket in search.buckets & buckets.keys()}
    return search.places(stored) if search.buckets else None


@pytest.mark.parametrize(
    ("query", "places"),
    [
        ("FARES", [0, 1]),
        ("fare", []),
        ("fares bus", [1]),
        ("ferry OR bus", [0, 1]),
        ("fares -bus", [0, 1]),
        ('"fares rise"', [0]),
        ("strik*", [1, 2]),
        ("striker's first strasse", [2]),
        ("cafe\u0301 οδος паром*", [3]),
        ("cafe", []),
        ("大桥", [4]),
        ("海大桥 iphone", [4]),
        ("桥大", []),
        ("ไฟฟ้า", [5]),
        ("عبار", [6]),
        ("여객선", [7]),
        ("NOT ferry", None),
        ("ferry OR *ike", None),
        ("fa*", None),
        ("桥", None),
    ],
)
def test_the_candidates_of_a_query(query, places):
    assert places_found(TEXTS, query) == places


PIECES = st.sampled_from(
    [*"ab1éßİяр大桥の한กขع\u1680😀_-.' \n", "\0", "ab", "abcdefg", "กขก", "ﬁ", "e\u0301", "  "]
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(PIECES, min_size=1, max_size=14), st.data())
def test_no_text_that_matches_is_ruled_out(pieces, data):
    text = "".join(pieces)
    start = data.draw(st.integers(0, len(text) - 1))
    part = list(text[start : data.draw(st.integers(start + 1, len(text)))])
    for place in data.draw(st.lists(st.integers(0, len(part)), max_size=2)):
        part[place : place + data.draw(st.integers(0, 1))] = ["*"]
    query = f'"{"".join(part)}"'
    try:
        assume(compile_queries([query])(text))
    except UsageError:
        assume(False)
    places = places_found(["x", text, ""], query)
    assert places is None or 1 in places


def test_stored_segments_stay_readable():
    """If this fails, the terms have changed, and a migration must drop the index."""
    found = postings.postings_of(dict(enumerate(TEXTS)))
    assert (len(found), zlib.crc32(str(found.tolist()).encode())) == (63, 2442377314)


def test_a_text_that_is_too_long_to_index_is_always_a_candidate():
    assert places_found(["ferry", "bus " * postings.LONGEST_TEXT, "tram"], "tram") == [1, 2]


@pytest.fixture(autouse=True)
def short_segments(monkeypatch):
    monkeypatch.setattr(index, "SEGMENT", 3)
    monkeypatch.setattr(index, "SEGMENTS_PER_READ", 2)


def url_of(number):
    return f"https://site{number % 2}.example/news/{1000 + number}.html"


def body_of(number, text):
    return f"{prose(number, 60)} {text}"


async def fill(store):
    for number, text in enumerate(TEXTS):
        await publish(store, url_of(number), title=f"Story {number}", body=body_of(number, text))
    await store.word_index.complete()


async def candidates_of(store, query):
    parts = await listed(index.candidates(store.backend, [query], 1, None))
    return sorted(seq for _, seqs in parts for seq in seqs or ())


async def assert_finds_what_a_scan_finds(store, **filters):
    articles = await listed(store.articles(Selection(**filters)))
    assert articles
    for query in ("fares", "strik* -bus", "大桥 OR 여객선", "NOT story", '"story 3"', "tram"):
        matches = compile_queries([query])
        wanted = [a.url for a in articles if matches(f"{a.title}\0{a.body}")]
        assert await exported(store, words=(query,), **filters) == wanted


@pytest.mark.parametrize("most_looked_up", [0, 2000])
async def test_it_goes_with_the_other_filters(store, monkeypatch, most_looked_up):
    monkeypatch.setattr(queries, "MOST_LOOKED_UP", most_looked_up)
    await fill(store)
    parts = await listed(index.candidates(store.backend, ["fares"], 2, None))
    assert parts == [(Span(2, 7), {2}), (Span(7), None)]
    for filters in ({}, {"sites": ("site1.example",)}, {"after": 1, "up_to": 4}, {"since": 1.0}):
        await assert_finds_what_a_scan_finds(store, **filters)


async def test_it_follows_revisions_merges_new_extractions_labels_and_a_copy(
    store, store_settings, tmp_path
):
    await fill(store)
    await revise(store, url_of(0), LATER, title="Story 0", body=body_of(0, "Tram tickets"))
    await extract(store, url_of(3), version="2", title="Story 3", body=body_of(3, "fares"))
    await publish(store, url_of(1) + "?s", LATER, title="Story 1", body=body_of(1, TEXTS[1]))
    await store.put_sites([KnownSite("site0.example", "site0.example", labels={"desk": "a"})])
    await assert_finds_what_a_scan_finds(store)
    await store.word_index.complete()
    await store.word_index.prune()
    await assert_finds_what_a_scan_finds(store)
    assert await exported(store, words=("tram",)) == [url_of(0)]
    assert await candidates_of(store, "ferry") == []

    await copy(store_settings, settings_for(tmp_path / "copy"))
    async with opened(settings_for(tmp_path / "copy")) as copied:
        assert await rows_of(copied, SegmentRow) == await rows_of(store, SegmentRow)
        await assert_finds_what_a_scan_finds(copied)


async def test_erasure_takes_the_words_of_every_revision_out(store):
    await fill(store)
    await revise(store, url_of(0), LATER, title="Story 0", body=body_of(0, "Tram tickets"))
    await store.word_index.complete()
    assert await candidates_of(store, "ferry OR tram OR bus") == [1, 2, 9]
    await erase(store, await plan_erasure(store, [], [url_of(0)]))
    assert await candidates_of(store, "ferry OR tram OR bus") == [2]
    await erase(store, await plan_erasure(store, ["site0.example", "site1.example"], []))
    assert await rows_of(store, PostingsRow) == []


async def overtaken(store, monkeypatch, other_writer):
    """Add the first segment, with other writes between reading its stories and its commit."""
    write = store.backend.write

    async def late(work):
        monkeypatch.setattr(store.backend, "write", write)
        await other_writer()
        await write(work)

    for number in range(3):
        await publish(store, url_of(number), title=str(number), body=body_of(number, TEXTS[number]))
    monkeypatch.setattr(store.backend, "write", late)
    await store.word_index.extend()


async def test_a_story_that_is_erased_while_it_is_indexed_stays_out(store, monkeypatch):
    async def erase_first():
        await erase(store, await plan_erasure(store, [], [url_of(0)]))

    await overtaken(store, monkeypatch, erase_first)
    assert await candidates_of(store, "fares") == [2]


async def test_a_segment_is_added_once_whoever_is_quicker(store, monkeypatch):
    async def add_and_erase():
        await index.WordIndex(store.backend).extend()
        await erase(store, await plan_erasure(store, [], [url_of(0)]))

    await overtaken(store, monkeypatch, add_and_erase)
    assert await rows_of(store, SegmentRow) == [SegmentRow("1", 3, 2)]
    assert await candidates_of(store, "fares") == [2]


async def test_long_texts_end_a_segment_early(store, monkeypatch):
    monkeypatch.setattr(index, "MOST_POSTINGS", 100)
    monkeypatch.setattr(index, "CHARACTERS_AT_ONCE", 1)
    await fill(store)
    assert [segment.last for segment in await rows_of(store, SegmentRow)] == [2, 4, 6]
    await assert_finds_what_a_scan_finds(store)
