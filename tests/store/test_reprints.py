import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.store import open_store
from newscrawl.store.duplicates.reprints import are_copies, index_keys, minhash
from newscrawl.store.records import Selection
from tests.support.stores import ALL, extract, listed, page, prose, publish, result, settings_for

WIRE, PAPER, PORTAL = (f"https://{name}.example/news/4821" for name in ("wire", "paper", "portal"))
PARAGRAPHS = [prose(number, 40) for number in range(10)]
STORY = "\n\n".join(PARAGRAPHS)
COPIES = {
    WIRE: {"body": STORY, "published": "2024-05-03T16:00:00+08:00"},
    PAPER: {"body": f"By the Harbour Wire\n\n{STORY}", "published": "2024-05-03T09:00:00+00:00"},
    PORTAL: {"body": "\n\n".join(PARAGRAPHS[:6]), "published": "2024-05-03", "title": "Dearer"},
}


def chinese(seed):
    chance = random.Random(seed)
    return "，".join(
        "".join(chr(chance.randrange(0x4E00, 0x5600)) for _ in range(9)) for _ in range(8)
    )


async def marks(store):
    return {article.url: article.duplicate_of for article in await listed(store.articles(ALL))}


@pytest.mark.parametrize(
    "paragraphs", [PARAGRAPHS, [chinese(number) for number in range(10)]], ids=["en", "zh"]
)
def test_edited_copies_are_told_from_quotations(paragraphs):
    whole = minhash("\n\n".join(paragraphs))
    edited = minhash(" ".join(["“Wire”:", *paragraphs[2:8]]).upper().replace("，", ","))
    assert are_copies(whole, edited)
    assert set(index_keys(whole)) & set(index_keys(edited))
    assert not are_copies(whole, edited, same_site=True)
    assert not are_copies(whole, minhash(" ".join([*paragraphs[:2], prose("own", 300)])))


def test_a_few_words_make_no_minhash():
    assert minhash("Watch the video here.") == b""


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text(st.characters(), max_size=300))
def test_any_text_is_a_copy_of_itself(text):
    signature = minhash(f"{text} {PARAGRAPHS[0]}")
    assert are_copies(signature, signature, same_site=True)


@pytest.mark.parametrize("order", list(itertools.permutations(COPIES)))
@pytest.mark.parametrize("together", [False, True])
async def test_the_earliest_is_the_original_in_any_order_of_arrival(tmp_path, order, together):
    store = await open_store(settings_for(tmp_path), create=True)
    await store.put_pages([page(url) for url in order])
    results = [await result(store, url, **COPIES[url]) for url in order]
    for batch in [results] if together else [[one] for one in results]:
        await store.put_extracted(batch)
    assert await marks(store) == {WIRE: None, PAPER: WIRE, PORTAL: WIRE}
    await store.close()


async def test_a_new_original_renews_the_seq_of_its_reprints_and_no_other(store):
    for url in (PAPER, PORTAL):
        await publish(store, url, **COPIES[url])
    await publish(store, "https://paper.example/news/9999")
    last = await store.last_seq()
    await publish(store, WIRE, **COPIES[WIRE])
    assert {a.url for a in await listed(store.articles(Selection(after=last)))} == set(COPIES)

    last = await store.last_seq()
    await extract(store, WIRE, **COPIES[WIRE], section="Business")
    assert [a.url for a in await listed(store.articles(Selection(after=last)))] == [WIRE]


async def test_an_original_that_changes_hands_its_group_on(store):
    for url, fields in COPIES.items():
        await publish(store, url, **fields)
    await extract(store, WIRE, body=prose("withdrawn"))
    assert await marks(store) == {WIRE: None, PAPER: None, PORTAL: PAPER}


async def test_a_copy_that_links_two_groups_merges_them(store):
    first, second = ("\n\n".join(half) for half in (PARAGRAPHS[:5], PARAGRAPHS[5:]))
    await publish(store, PAPER, body=first, published="2024-05-04")
    await publish(store, PORTAL, body=second, published="2024-05-05")
    assert await marks(store) == {PAPER: None, PORTAL: None}
    await publish(store, WIRE, **COPIES[WIRE])
    assert await marks(store) == {WIRE: None, PAPER: WIRE, PORTAL: WIRE}
