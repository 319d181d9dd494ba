"""Learns where a site's body stands, and which boxes and texts are no part of it.

Losing a paragraph is far worse than keeping a plug, so each rule asks for more than repetition.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from newscrawl.dates.parse import find_dates
from newscrawl.extraction.body.cues import has_cue
from newscrawl.extraction.document import Block
from newscrawl.extraction.notices import is_counter, is_note
from newscrawl.extraction.profile.background import is_background
from newscrawl.extraction.profile.samples import Line, Sample

_LONGEST_TEASER = 160
_LEAST_OWN_TEXT = 80
_BODY_SHARE = 0.3
_FEWEST_REPEATS = 3
_OFTEN, _MOST, _NEARLY_ALL, _ALL_BUT_A_FEW = 0.3, 0.6, 0.8, 0.9
_EDGE = 3  # paragraphs at either end of a story
_LONGEST_LABEL = 60
_CELLS = ("td", "th")
_EMPHASIS = frozenset({"em", "i", "b", "strong", "small"})

Repeats = Counter[str]  # on how many pages each text stands


def is_teaser(block: Block) -> bool:
    return block.link_share > 0.5 and len(block.text) <= _LONGEST_TEASER


def distinct_stories(samples: Sequence[Sample]) -> list[Sample]:
    """The pages with a text of their own. A reprint repeats a story, and not the site."""
    seen = repeats_in(samples)

    def key(sample: Sample) -> str | int:
        """Some sites give all their stories one title."""
        size = sum(line.size for line in sample.lines if line.is_chosen)
        return id(sample) if 2 * _own_text(sample, seen).total() > size else sample.title

    by_title = list({key(one): one for one in samples}.values())
    repeats = repeats_in(by_title)
    return [one for one in by_title if _own_text(one, repeats).total() >= _LEAST_OWN_TEXT]


def repeats_in(samples: Sequence[Sample]) -> Repeats:
    return Counter(chain.from_iterable(one.texts for one in samples))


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
    def follows_story(self) -> bool:
        return self.at[0] >= self.story.stop

    def borders(self) -> Iterator[list[Line]]:
        """For each run of its lines, the short ones just above it and the one below."""
        lines, own = self.sample.lines, set(self.at)
        starts = (index for index in self.at if index - 1 not in own)
        stops = (index + 1 for index in self.at if index + 1 not in own)
        for start, stop in zip(starts, stops, strict=True):
            around = (*lines[max(start - _EDGE, self.story.stop) : start], *lines[stop : stop + 1])
            yield [line for line in around if line.size <= _LONGEST_TEASER]


class Clutter:
    """Of the pages that have one layout."""

    def __init__(self, samples: Sequence[Sample], body: str, repeats: Repeats) -> None:
        self._samples, self._body, self._repeats = samples, body, repeats
        # Only usual places that have been taken for the body need a rule.
        taken = {place for sample in samples for place in sample.extents} - {body}
        boxes: dict[str, list[_Box]] = defaultdict(list)
        for sample in samples:
            found: dict[str, list[int]] = defaultdict(list)
            for index, line in enumerate(sample.lines):
                if line.place in taken:
                    found[line.place].append(index)
            for place, at in found.items():
                boxes[place].append(_Box(sample, sample.extents[body], at))
        self._boxes = {place: of for place, of in boxes.items() if 2 * len(of) >= len(samples)}

    def teaser_places(self) -> list[str]:
        """Where links to other stories stand. No other story has a story's own list of sources."""
        return [place for place, boxes in self._boxes.items() if self._are_teasers(boxes)]

    def list_places(self) -> list[str]:
        """Where comments or the summaries of other stories stand, below the story."""
        return [place for place, boxes in self._boxes.items() if self._are_lists(boxes)]

    @cached_property
    def text_places(self) -> list[str]:
        """Where the story's own lines are often taken, so that the rest were overlooked."""
        taken: dict[str, list[bool]] = defaultdict(list)
        for sample in self._samples:
            story = sample.extents[self._body]
            for index, line in enumerate(sample.lines):
                if self._repeats[line.text] == 1 and not (line.is_link or line.block.holder.hidden):
                    is_subheading = index in story and self._is_subheading(sample, index)
                    taken[line.tagged_place].append(line.is_chosen or is_subheading)
        return [
            place
            for place, lines in taken.items()
            if len(lines) >= len(self._samples) and sum(lines) >= _OFTEN * len(lines)
        ]

    def texts(self) -> Iterator[str]:
        carriers: dict[str, list[tuple[Sample, int]]] = defaultdict(list)
        for sample in self._samples:
            for text, index in sample.texts.items():
                if self._repeats[text] >= _FEWEST_REPEATS:
                    carriers[text].append((sample, index))
        for text, found in carriers.items():
            lines = [sample.lines[index] for sample, index in found]
            is_chosen = any(line.is_chosen for line in lines)
            matters = is_chosen or lines[0].tagged_place in self.text_places
            if matters and self._is_plug(found) and not self._is_rightly_shared(text):
                yield text

    def _is_subheading(self, sample: Sample, index: int) -> bool:
        if not sample.lines[index].is_heading:
            return False
        below = sample.lines[index + 1 : index + 2]
        return any(line.is_chosen and self._repeats[line.text] == 1 for line in below)

    def _are_teasers(self, boxes: list[_Box]) -> bool:
        lines = [line for box in boxes for line in box.lines]
        links = [line for line in lines if is_teaser(line.block)]
        is_shared = 4 * sum(self._repeats[line.text] > 1 for line in links) >= len(links)
        return is_shared and self._share(lines, links) >= _NEARLY_ALL

    def _are_lists(self, boxes: list[_Box]) -> bool:
        """A story may go on in any box. Its parts are neither shared with others nor signed."""
        after = [box for box in boxes if box.follows_story]
        if len(after) < _NEARLY_ALL * len(boxes):
            return False
        if 4 * sum(map(self._has_own_headings, after)) >= len(after):
            return False
        borders = [border for box in after for border in box.borders()]
        linked = [border for border in borders if any(line.is_link for line in border)]
        if len(linked) < _NEARLY_ALL * len(borders):
            return False
        lines = [line for box in boxes for line in box.lines]
        repeated = [line for line in lines if self._repeats[line.text] > 1]
        if self._share(lines, repeated) >= 0.5:
            shared = set(filter(self._is_rightly_shared, {line.text for line in repeated}))
            return self._share(repeated, [one for one in repeated if one.text in shared]) < 0.5
        dated = sum(any(map(_is_time, border)) for border in linked)
        return len(borders) > len(after) and dated >= _NEARLY_ALL * len(borders)

    def _has_own_headings(self, box: _Box) -> bool:
        """As have the entries of a list that follows a story's introduction."""
        return any(
            line.is_heading
            and (line.is_chosen or not line.is_link)
            and self._repeats[line.text] == 1
            for line in box.sample.lines[box.story.stop : box.at[-1]]
        )

    def _is_plug(self, found: list[tuple[Sample, int]]) -> bool:
        sample, index = found[0]
        line, share = sample.lines[index], len(found) / len(self._samples)
        if line.tag in _CELLS:  # tables share their headings, and many a value
            return share >= _ALL_BUT_A_FEW and not self._has_own_cells
        if self._is_subheading(sample, index):
            return False  # "Why it matters"
        if share >= _ALL_BUT_A_FEW:
            return True
        at_edge = all(_is_at_edge(*one) for one in found)
        if at_edge and all(line.text.startswith(tuple(one.authors)) for one, _ in found):
            return True  # a biography
        if line.place in self._boxes and self._holds_only_repeats(line.place):
            return True
        is_label = line.size < _LONGEST_LABEL
        if _stands_out(line.block) and (at_edge or is_label):
            return share >= _MOST
        return (at_edge or is_label) and share >= _NEARLY_ALL

    @cached_property
    def _has_own_cells(self) -> bool:
        cells = (line for one in self._samples for line in one.lines if line.tag in _CELLS)
        return any(self._repeats[cell.text] < _MOST * len(self._samples) for cell in cells)

    def _holds_only_repeats(self, place: str) -> bool:
        lines = [line for box in self._boxes[place] for line in box.lines]
        repeated = [line for line in lines if self._repeats[line.text] > 1]
        return self._share(lines, repeated) >= _NEARLY_ALL

    def _is_rightly_shared(self, text: str) -> bool:
        titles: dict[bool, list[str]] = {True: [], False: []}
        for sample in self._samples:
            titles[text in sample.texts].append(sample.title)
        return is_note(text) or is_background(text, titles[True], titles[False])

    @staticmethod
    def _share(lines: list[Line], part: list[Line]) -> float:
        return sum(line.size for line in part) / sum(line.size for line in lines)


def _is_at_edge(sample: Sample, index: int) -> bool:
    before = sum(line.is_chosen for line in sample.lines[:index])
    after = sum(line.is_chosen for line in sample.lines[index + 1 :])
    return min(before, after) < _EDGE


def _stands_out(block: Block) -> bool:
    return block.holder.tag in _EMPHASIS or block.link_share > 0.2 or has_cue(block.text)


def _is_time(line: Line) -> bool:
    text = line.text
    return line.size < _LONGEST_LABEL and (any(find_dates(text)) or is_counter(text))
