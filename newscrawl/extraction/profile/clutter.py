"""Learns where a site's body stands, and which boxes and texts are no part of it.

Losing a paragraph is far worse than keeping a plug, so each rule asks for more than repetition.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from newscrawl.extraction.notices import is_note
from newscrawl.extraction.profile.background import is_background
from newscrawl.extraction.profile.samples import Line, Sample

LONGEST_TEASER = 160
_LEAST_OWN_TEXT = 80
_BODY_SHARE = 0.3
_FEWEST_REPEATS = 3
_MOST, _NEARLY_ALL, _ALL_BUT_A_FEW = 0.6, 0.8, 0.9
_FEWEST_PARAGRAPHS = 3
_MOST_PLACES = 3
_EDGE = 3  # paragraphs at either end of a story
_LONGEST_LABEL = 60

Repeats = Counter[str]  # on how many pages each text stands


def distinct_stories(samples: Sequence[Sample]) -> list[Sample]:
    """The pages with a text of their own. A reprint repeats a story, and not the site."""
    by_title = list({one.title: one for one in samples}.values())
    repeats = repeats_in(by_title)
    return [one for one in by_title if _own_text(one, repeats).total() >= _LEAST_OWN_TEXT]


def repeats_in(samples: Sequence[Sample]) -> Repeats:
    return Counter(text for one in samples for text in {line.text for line in one.lines})


def body_place(sample: Sample, repeats: Repeats) -> str:
    """The first place with much of the page's own text. Comments may have more, but come later."""
    sizes = _own_text(sample, repeats)
    enough = min(_BODY_SHARE * sizes.total(), max(sizes.values()))
    return next(place for place, size in sizes.items() if size >= enough)


def _own_text(sample: Sample, repeats: Repeats) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for line in sample.lines:
        if line.is_chosen and repeats[line.text] == 1:
            sizes[line.place] += line.size
    return sizes


class _Box(NamedTuple):
    """One page's lines at one place."""

    sample: Sample
    story: range
    at: list[int]

    @property
    def lines(self) -> list[Line]:
        return [self.sample.lines[index] for index in self.at]

    @property
    def is_chosen(self) -> bool:
        return any(line.is_chosen for line in self.lines)

    @property
    def follows_story(self) -> bool:
        return self.at[0] >= self.story.stop


class Clutter:
    """Of the pages that have one layout."""

    def __init__(self, samples: Sequence[Sample], body: str, repeats: Repeats) -> None:
        self._samples, self._body, self._repeats = samples, body, repeats
        self._boxes: dict[str, list[_Box]] = defaultdict(list)
        for sample in samples:
            found: dict[str, list[int]] = defaultdict(list)
            for index, line in enumerate(sample.lines):
                found[line.place].append(index)
            for place, at in found.items():
                self._boxes[place].append(_Box(sample, sample.extents[body], at))

    def places(self) -> list[str]:
        """Only those that have been taken for the body: the others need no rule."""
        return [
            place
            for place, boxes in self._boxes.items()
            if place != self._body
            and self._is_usual(place)
            and any(box.is_chosen for box in boxes)
            and self._is_clutter(boxes)
        ]

    def text_places(self) -> list[str]:
        """Where the story's own lines are mostly taken, so that the rest were overlooked."""
        taken: dict[str, list[bool]] = defaultdict(list)
        for sample in self._samples:
            story = sample.extents[self._body]
            for line in sample.lines[story.start : story.stop]:
                if self._repeats[line.text] == 1 and not (line.is_link or line.is_hidden):
                    taken[f"{line.place} {line.tag}"].append(line.is_chosen)
        return [
            place
            for place, lines in taken.items()
            if len(lines) >= len(self._samples) and sum(lines) >= _MOST * len(lines)
        ]

    def texts(self) -> Iterator[str]:
        text_places = self.text_places()
        carriers: dict[str, list[tuple[Sample, int]]] = defaultdict(list)
        for sample in self._samples:
            for text, index in {line.text: n for n, line in enumerate(sample.lines)}.items():
                if self._repeats[text] >= _FEWEST_REPEATS:
                    carriers[text].append((sample, index))
        for text, found in carriers.items():
            lines = (sample.lines[index] for sample, index in found)
            matters = any(one.is_chosen or f"{one.place} {one.tag}" in text_places for one in lines)
            if matters and self._is_plug(found) and not self._is_rightly_shared(text):
                yield text

    def _is_usual(self, place: str) -> bool:
        return 2 * len(self._boxes[place]) >= len(self._samples)

    def _is_clutter(self, boxes: list[_Box]) -> bool:
        lines = [line for box in boxes for line in box.lines]
        if self._is_scattered or all(line.is_heading for line in lines):
            return False
        # A story's own list of sources is all links too, but no other story has them.
        teasers = [line for line in lines if line.is_link and line.size <= LONGEST_TEASER]
        is_shared = 4 * sum(self._repeats[line.text] > 1 for line in teasers) >= len(teasers)
        if is_shared and self._share(lines, teasers) >= _NEARLY_ALL:
            return True
        after = [box for box in boxes if box.follows_story]
        if len(after) < _NEARLY_ALL * len(boxes):
            return False
        repeated = [line for line in lines if self._repeats[line.text] > 1]
        if self._share(lines, repeated) >= 0.5:
            shared = (line for line in repeated if self._is_rightly_shared(line.text))
            return self._share(repeated, list(shared)) < 0.5
        if 4 * sum(map(self._has_own_headings, after)) >= len(after):
            return False
        is_mostly_left_out = self._share(lines, [line for line in lines if line.is_chosen]) < 0.5
        return is_mostly_left_out or 2 * sum(map(self._is_list_of_items, after)) >= len(after)

    @cached_property
    def _is_scattered(self) -> bool:
        """Whether the body's place holds so little that the story may go on in other boxes."""
        counts = (sum(line.is_chosen for line in box.lines) for box in self._boxes[self._body])
        places = (len(_own_text(sample, self._repeats)) for sample in self._samples)
        return median(counts) < _FEWEST_PARAGRAPHS or median(places) > _MOST_PLACES

    def _has_own_headings(self, box: _Box) -> bool:
        """As have the entries of a list that follows a story's introduction."""
        return any(
            line.is_heading
            and (line.is_chosen or not line.is_link)
            and self._repeats[line.text] == 1
            for line in box.sample.lines[box.story.stop : box.at[-1]]
        )

    def _is_list_of_items(self, box: _Box) -> bool:
        """Comments and teasers each come with a name, a button or a link, under a fixed label."""
        lines = box.sample.lines
        last_of_story = max(n for n in box.story if n < len(lines) and lines[n].place == self._body)
        between = lines[last_of_story + 1 : box.at[0]]
        later = {line.text for line in lines[box.at[0] : box.at[-1]]}
        labels = (line.text for line in between if not line.is_link and line.text not in later)
        if not any(2 * self._repeats[text] >= len(self._samples) for text in labels):
            return False
        gaps = (lines[one + 1 : other] for one, other in pairwise(box.at))
        return any(
            line.is_link or (line.size < _LONGEST_LABEL and not line.is_chosen)
            for gap in gaps
            for line in gap
        )

    def _is_plug(self, found: list[tuple[Sample, int]]) -> bool:
        sample, index = found[0]
        line, share = sample.lines[index], len(found) / len(self._samples)
        if len(found) < _FEWEST_REPEATS or line.tag in ("td", "th"):
            return False
        below = sample.lines[index + 1 : index + 2]
        if line.is_heading and any(b.is_chosen and self._repeats[b.text] == 1 for b in below):
            return False  # "Why it matters"
        at_edge = all(_is_at_edge(*one) for one in found)
        if at_edge and all(line.text.startswith(tuple(one.authors)) for one, _ in found):
            return True  # a biography
        if line.place != self._body and self._holds_only_repeats(line.place):
            return True
        is_label = line.size < _LONGEST_LABEL
        if line.stands_out and (at_edge or is_label):
            return share >= _MOST
        return share >= (_NEARLY_ALL if at_edge or is_label else _ALL_BUT_A_FEW)

    def _holds_only_repeats(self, place: str) -> bool:
        lines = [line for box in self._boxes[place] for line in box.lines]
        repeated = [line for line in lines if self._repeats[line.text] > 1]
        return self._is_usual(place) and self._share(lines, repeated) >= _NEARLY_ALL

    def _is_rightly_shared(self, text: str) -> bool:
        titles: dict[bool, list[str]] = {True: [], False: []}
        for sample in self._samples:
            titles[any(line.text == text for line in sample.lines)].append(sample.title)
        return is_note(text) or is_background(text, titles[True], titles[False])

    @staticmethod
    def _share(lines: list[Line], part: list[Line]) -> float:
        return sum(line.size for line in part) / sum(line.size for line in lines)


def _is_at_edge(sample: Sample, index: int) -> bool:
    before = sum(line.is_chosen for line in sample.lines[:index])
    after = sum(line.is_chosen for line in sample.lines[index + 1 :])
    return min(before, after) < _EDGE
