"""Tells the edits of a story's text from the adverts, teasers and counters that come and go."""

from collections import Counter
from difflib import SequenceMatcher
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from newscrawl.extraction.body.paywall import is_prompt
from newscrawl.extraction.notices import is_counter, is_note, is_promotion
from newscrawl.extraction.snapshot import Line, Snapshot, plain

_DISTINCTIVE = 30  # characters: a shorter text may be part of another by chance
_ALIKE = 0.6  # of two lines' words: one is the other, edited
_MOST_COMPARED = 40  # lines on each side; so many changes leave no doubt
_ON_TOPIC = 0.25  # of a line's terms that the rest of the story has too
_NEARLY_USUAL = 0.8  # of the share that the story's other lines have
_SHORTEST_TERM = 5
_FEWEST_TERMS = 5
_MOST_ADVERTS = 2  # in a body whose markup is not known


class Edits(NamedTuple):
    """The story's own lines that only one of two downloads has."""

    dropped: list[Line]
    added: list[Line]
    reworded: list[tuple[Line, Line]]


class Text:
    """One download's body beside the other download."""

    def __init__(self, own: Snapshot, other: Snapshot) -> None:
        self._own, self._other = own, other
        self.missing = _missing(own, other)
        keys = {line.key for line in self.missing}
        self.lasting = [line for line in own.lines if line.key not in keys]
        self.left_out = [Line(text) for text in own.outside if plain(text) not in other.blocks]
        sizes = Counter[int | None]()
        for line in own.lines:
            sizes[line.home] += 0 if line.leads_away else len(line.key)
        # One advert may chance to be on both pages, so a box of its own has to hold more.
        homes = Counter(line.home for line in self.lasting if not line.leads_away)
        self._homes = {one.home for one in self.lasting if homes[one.home] > one.is_boxed}
        self._homes.update(home for home, _ in sizes.most_common(1))

        story = (line for line in self.lasting if line.home in self._homes and not line.leads_away)
        terms = list(map(_terms, [Line(own.article.title or ""), *story]))
        self._topic = Counter(term for line in terms for term in line)
        shares = [sum(self._topic[t] > 1 for t in line) / len(line) for line in terms if line]
        self._least_share = max(_NEARLY_USUAL * median(shares or [0]), _ON_TOPIC)

        times = {entry.time for entry in other.blog.entries}
        entries = (entry for entry in own.blog.entries if entry.time not in times)
        self._in_new_entries = {plain(text) for entry in entries for text in entry.paragraphs}

    def is_on_topic(self, line: Line) -> bool:
        terms = _terms(line)
        return len(terms & self._topic.keys()) >= max(self._least_share * len(terms), 1)

    def is_off_topic(self, line: Line) -> bool:
        terms = _terms(line)
        is_telling = len(terms) >= _FEWEST_TERMS and len(self.lasting) >= _FEWEST_TERMS
        return is_telling and len(terms & self._topic.keys()) < self._least_share / 2 * len(terms)

    def is_set_as_story(self, line: Line) -> bool:
        if line.in_inset and line.is_boxed and self.is_off_topic(line):
            return False
        is_described = len(line.key) > _DISTINCTIVE and line.key[:_DISTINCTIVE] in self._own.stated
        return is_described or (line.home in self._homes and not line.leads_away)

    def may_be_own(self, line: Line) -> bool:
        """For a line that the other download has in nearly the same words, as with a new price."""
        if is_note(line.text) or self.is_on_topic(line):
            return True
        return not (line.is_boxed or line.leads_away or (line.in_inset and self.is_off_topic(line)))

    def is_own(self, line: Line) -> bool:
        """For a line that the other download has nothing like."""
        if is_note(line.text):
            return True
        if is_promotion(line.text) or is_prompt(line.text):
            return False
        if line.key in self._in_new_entries:  # which look like insets, and may be on any topic
            return True
        if line.leads_away or (line.link_above and line.link_above not in self._other.text):
            return False
        if line.in_inset:
            return self.is_set_as_story(line) and (not self.lasting or self.is_on_topic(line))
        if line.home is None:
            is_purged = self._other.kinds and not self._own.kinds
            return not is_purged or len(self.missing) > _MOST_ADVERTS or self.is_on_topic(line)
        return self.is_set_as_story(line) or (not line.is_boxed and self.is_on_topic(line))


def edits_between(old: Snapshot, new: Snapshot) -> Edits:
    before, after = Text(old, new), Text(new, old)
    pairs, dropped, added = _paired(before.missing, after.missing)
    # The extractor may have left one of a line's two wordings out of the body.
    later, dropped, _ = _paired(dropped, after.left_out)
    earlier, added, _ = _paired(added, before.left_out)

    def is_edit(line: Line, rival: Line) -> bool:
        if _is_labelled(line) or _is_labelled(rival):
            return False
        if before.is_set_as_story(line) or after.is_set_as_story(rival):
            return True
        return before.may_be_own(line) and after.may_be_own(rival)

    reworded = [pair for pair in (*pairs, *later, *((b, a) for a, b in earlier)) if is_edit(*pair)]
    return Edits(list(filter(before.is_own, dropped)), list(filter(after.is_own, added)), reworded)


def _is_labelled(line: Line) -> bool:
    """The label of an advert's empty slot may stand above any paragraph of the story."""
    is_below_label = line.is_boxed and line.in_inset and is_promotion(line.link_above)
    return is_below_label or is_promotion(line.text)


def _paired(
    lines: list[Line], rivals: list[Line]
) -> tuple[list[tuple[Line, Line]], list[Line], list[Line]]:
    """The lines that have a rival in nearly the same words, and what is left of both."""
    pairs, single, rivals = [], [], list(rivals)
    for line in lines:
        if rival := next((one for one in rivals[:_MOST_COMPARED] if _are_alike(line, one)), None):
            rivals.remove(rival)
            pairs.append((line, rival))
        else:
            single.append(line)
    return pairs, single, rivals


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


def _are_alike(one: Line, other: Line) -> bool:
    if one.is_cell and other.is_cell and len(one.words) == len(other.words) < 3:
        return True
    matcher = SequenceMatcher(None, one.words, other.words)
    return matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE


def _terms(line: Line) -> set[str]:
    """The stems of its longer words, and pairs of characters where there are no spaces."""
    words = [word.decode() for word in line.words]
    stems = {word[:6] for word in words if len(word) >= _SHORTEST_TERM}
    return stems | {a + b for a, b in pairwise(words) if len(a + b) == 2 and not a.isascii()}
