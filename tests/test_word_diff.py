from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newscrawl.word_diff import changed_size, shortened, word_diff
from tests.support.stores import prose


def marked(pieces):
    return "".join(f"[{p.old}|{p.new}]" if p.changed else p.old for p in pieces)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Fares rise by 1,200.", "Fares rise by 1,300.", "Fares rise by [1,200|1,300]."),
        ("He was found guilty", "He was found not guilty", "He was found [|not ]guilty"),
        ("He quits in anger", "He stays in office", "He [quits in anger|stays in office]"),
        ("造成3人死亡，桥封闭。", "造成12人死亡，桥开放。", "造成[3|12]人死亡，桥[封闭|开放]。"),
        ("首相は辞任を表明した。", "首相は続投を表明した。", "首相は[辞任|続投]を表明した。"),
        ("मंत्री ने इस्तीफ़ा दिया", "मंत्री ने बयान दिया", "मंत्री ने [इस्तीफ़ा|बयान] दिया"),
        ("Second\n\nFirst", "Third\n\nSecond\n\nFirst", "[|Third\n\n]Second\n\nFirst"),
        ("", "New", "[|New]"),
    ],
)
def test_only_the_words_that_changed_are_marked(old, new, expected):
    assert marked(word_diff(old, new)) == expected


@given(*[st.text("ab 1.\n桥", max_size=40)] * 2)
def test_the_pieces_add_up_to_both_texts(old, new):
    pieces = word_diff(old, new)
    assert ("".join(p.old for p in pieces), "".join(p.new for p in pieces)) == (old, new)


def test_text_far_from_a_change_is_cut():
    a, b, c = (prose(seed, 300) for seed in "abc")
    shown = marked(shortened(word_diff(f"{a} one {b} two {c}", f"{a} 1 {b} 2 {c}")))
    assert shown == f"… {a[-55:]} [one|1] {b[:55]} … {b[-55:]} [two|2] {c[:55]} …"


def test_a_long_live_blog_whose_every_entry_changed():
    chance, words = Random(1), prose("few", 40).split()
    entries = [" ".join(chance.choices(words, k=20)) for _ in range(1000)]
    old, new = ("\n\n".join(f"{entry} {end}" for entry in entries) for end in ("old", "new"))
    assert changed_size(word_diff(old, new)) == len("oldnew") * len(entries)
