"""Tells the edits of a story's text from the adverts, teasers and counters that come and go."""

from collections import Counter
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from newscrawl.extraction.body.cues import has_cue
from newscrawl.extraction.body.paywall import is_prompt
from newscrawl.extraction.notices import is_counter, is_note, is_promotion
from newscrawl.extraction.snapshot import Line, Snapshot

_DISTINCTIVE = 30  # characters: a shorter text may be part of another by chance
_ALIKE = 0.6  # of two lines' words: one is the other, edited
_MOST_COMPARED = 40  # lines on each side; so many changes leave no doubt
_ON_TOPIC = 0.25  # of a line's terms that the rest of the story has too
_SHORTEST_TERM = 5  # bytes


class Edits(NamedTuple):
    """The story's own lines that only one of two downloads has."""

    dropped: list[Line]
    added: list[Line]


def edits_between(old: Snapshot, new: Snapshot) -> Edits:
    dropped, added = _missing(old, new), _missing(new, old)
    return Edits(_own(dropped, old, added, new), _own(added, new, dropped, old))


def _missing(one: Snapshot, other: Snapshot) -> list[Line]:
    """The lines of one body that stand nowhere on the other's pages."""
    surplus = Counter(line.key for line in one.lines) - Counter(line.key for line in other.lines)

    def is_missing(key: str) -> bool:
        if len(key) >= _DISTINCTIVE:
            return key not in other.text
        if other.blocks[key] >= max(one.blocks[key], 1):
            return False
        return not any(map(str.isalpha, key)) or other.text.count(key) < one.text.count(key)

    missing = set(filter(is_missing, surplus))
    return [line for line in one.lines if line.key in missing and not _counts(line)]


def _counts(line: Line) -> bool:
    if any(map(str.isalpha, line.text)):
        return is_counter(line.text)
    return not line.is_cell and len(line.words) < 3


def _own(lines: list[Line], one: Snapshot, rivals: list[Line], other: Snapshot) -> list[Line]:
    """Those of the lines that are the story's. `rivals` are those that only the other has."""
    keys = {line.key for line in lines}
    lasting = [line for line in one.lines if line.key not in keys]
    topic = _terms(Line(one.article.title or "")).union(*map(_terms, lasting))
    settings = Counter[int | None]()
    for line in lasting:
        settings[line.setting] += len(line.key)

    def is_on_topic(line: Line) -> bool:
        terms = _terms(line)
        return len(terms & topic) >= max(_ON_TOPIC * len(terms), 1)

    def is_own(line: Line) -> bool:
        if is_note(line.text) or _is_edited(line, rivals):
            return True
        if line.in_inset or is_promotion(line.text) or is_prompt(line.text):
            return False
        if line.link_above and (line.link_above not in other.text or not is_on_topic(line)):
            return False
        is_set_alike = line.setting is not None and (line.setting in settings or not lasting)
        is_beside_link = line.link_below and line.link_below not in other.text
        if line.has_link or is_beside_link or has_cue(line.text):
            return (is_set_alike or line.setting is None) and is_on_topic(line)
        return is_set_alike or is_on_topic(line)

    return list(filter(is_own, lines))


def _is_edited(line: Line, rivals: list[Line]) -> bool:
    """Whether the other download has this line in nearly the same words."""
    for rival in rivals[:_MOST_COMPARED]:
        if line.is_cell and rival.is_cell and not (line.in_inset or rival.in_inset):
            return True
        matcher = SequenceMatcher(None, line.words, rival.words)
        if matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE:
            return not (is_promotion(line.text) and is_promotion(rival.text))
    return False


def _terms(line: Line) -> set[bytes]:
    """The stems of its longer words, and pairs of characters where there are no spaces."""
    words = [word.decode() for word in line.words]
    stems = {word[:6] for word in words if len(word) >= _SHORTEST_TERM}
    pairs = {a + b for a, b in pairwise(words) if len(a) == len(b) == 1 and not a.isascii()}
    return {term.encode() for term in stems | pairs}
