import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.errors import UsageError
from newscrawl.store.words.query import compile_queries, folded

TEXTS = {
    "a": "Ferry fares rise",
    "b": "Bus strike: fares frozen, or not - for now",
    "c": "Striker’s goal at -5 degrees",
    "d": "大桥封闭",
}


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("", "abcd"),
        ("ferry OR bus", "ab"),
        ("ferry OR 大桥", "ad"),
        ("fares, ferry", "a"),
        ("fares AND bus", "b"),
        ("fares NOT bus", "a"),
        ("fares -bus", "a"),
        ('fares -"bus strike"', "a"),
        ("NOT fares", "cd"),
        ("NOT (ferry OR bus)", "cd"),
        ("goal OR fares rise", "ac"),
        ("(goal OR fares) rise", "a"),
        ('"fares rise" OR "fares frozen"', "ab"),
        ('"rise fares"', ""),
        ("“rise fares” OR „bus strike“", "b"),
        ('"bus stri* fares" OR "ferry far* rise"', "a"),
        ('"OR"', "b"),
        ("or not", "b"),
        ("not - for", "b"),
        ("-5", "c"),
        ("striker's", "c"),
        ("strik*", "bc"),
    ],
)
def test_what_a_query_finds(query, found):
    matches = compile_queries([query])
    assert "".join(name for name, text in TEXTS.items() if matches(text)) == found


@pytest.mark.parametrize(
    ("query", "problem"),
    [
        ("ferry OR", "missing at its end"),
        ("NOT", "missing at its end"),
        ("OR ferry", "missing before OR"),
        ("ferry OR OR bus", "missing before OR"),
        ("()", "missing before )"),
        ("(ferry", "( is not closed"),
        ("ferry) bus", ") has no ("),
        ('"fares rise', "quotation mark is not closed"),
        ('ferry ""', "holds no word"),
        ("*", "holds no word"),
        pytest.param("(" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(query, problem):
    with pytest.raises(UsageError) as caught:
        compile_queries([query])
    assert problem in str(caught.value)


QUERIES = st.recursive(
    st.sampled_from(["x", "y", "z"]),
    lambda inner: (
        st.builds("NOT {}".format, inner)
        | st.builds("({})".format, inner)
        | st.builds("{} {} {}".format, inner, st.sampled_from(["AND", "OR"]), inner)
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None)
@given(QUERIES, st.sets(st.sampled_from("xyz")))
def test_operators_bind_as_in_python(query, words):
    expected = eval(query.lower(), {word: word in words for word in "xyz"})
    assert compile_queries([query])(" ".join(sorted(words))) == expected


@settings(derandomize=True, deadline=None)
@given(st.text("aE ßİΣςǅﬁ½Ａｶﾞ\xa0\u0301\u0323\u0345\u1100\u1161\u11a8각ำ"))
def test_folding_is_that_of_unicode(text):
    assert folded(text) == unicodedata.normalize("NFKC", text).casefold()
