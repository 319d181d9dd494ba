"""Tells a running story's background paragraph from a site's plug: both repeat."""

import re
from collections.abc import Sequence

_HAN = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# A long word's stem, or any two characters of a script that has no spaces.
_TERM = re.compile(rf"\b([^\W\d{_HAN}]{{5}})|(?=([{_HAN}]{{2}}))")
_ON_TOPIC = 0.4


def is_background(text: str, titles: Sequence[str], other_titles: Sequence[str]) -> bool:
    """Whether the stories that carry a text are about what it is about.

    A word that is as usual in the site's other titles says nothing of that.
    """
    terms = _terms(text)

    def share(among: Sequence[str]) -> float:
        return sum(not terms.isdisjoint(_terms(title)) for title in among) / max(len(among), 1)

    return share(titles) - share(other_titles) >= _ON_TOPIC


def _terms(text: str) -> set[str]:
    return {stem or pair for stem, pair in _TERM.findall(text.lower())}
