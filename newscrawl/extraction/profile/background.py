"""Tells a running story's background paragraph from a site's plug: both repeat."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

_HAN = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# A long word's stem, or any two characters of a script that has no spaces.
_TERM = re.compile(rf"\b([^\W\d{_HAN}]{{5}})|(?=([{_HAN}]{{2}}))")
_ON_TOPIC = 0.4
_RECURRING = 0.1


def is_background(text: str, titles: Sequence[str], other_titles: Sequence[str]) -> bool:
    """Whether the stories that carry a text are about what it is about.

    A word that is as usual in the site's other titles says nothing of that. Nor does one that a
    long text shares with a single title among many.
    """
    own = _terms(text)
    counts = Counter(term for title in titles for term in own & _terms(title))
    terms = {term for term, count in counts.items() if count >= _RECURRING * len(titles)}

    def share(among: Sequence[str]) -> float:
        return sum(not terms.isdisjoint(_terms(title)) for title in among) / max(len(among), 1)

    return share(titles) - share(other_titles) >= _ON_TOPIC


@lru_cache(maxsize=64)  # the titles are asked about for each text
def _terms(text: str) -> frozenset[str]:
    return frozenset(stem or pair for stem, pair in _TERM.findall(text.lower()))
