"""What the body model knows about each block, as arrays, so that all are measured at once.

The first pass sees a block's place in the tree. The second, over the blocks that are still in
doubt, adds their wording and what the first pass made of the rest of the page.
"""

from collections import Counter
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from newscrawl.extraction.body.cues import (
    COOKIES,
    MARK,
    MARKS,
    OPENS_LIKE_CLUTTER,
    TAG_MARKS,
    WORDING,
    Stated,
    marks_of,
    wording_of,
)
from newscrawl.extraction.body.setting import Style, style_of
from newscrawl.extraction.document import HEADINGS, Document

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Matrix = NDArray[np.float32]

GENERATIONS = 12
_SHORTEST_PROSE = 40
_LONGEST_LINK = 1000
_SMALL_PAGE = 20

_CLUTTER = sum(MARK[name] for name in ("comments", "footer", "footer_tag", "menu", "overlay"))
_CLUTTER |= sum(MARK[name] for name in ("related", "sidebar", "aside_tag", "legal", "caption"))
_TAG_TRAITS = ("p", "heading", "h1", "item", "cell", "pre", "div")
_TAG_BITS = {"p": 1, **dict.fromkeys(HEADINGS, 2), "h1": 2 | 4, "li": 8, "dd": 8, "dt": 8}
_TAG_BITS |= {"td": 16, "th": 16, "pre": 32, "div": 64}
_ENDINGS = {
    "stop": '.!?。！？"”»“’」।؟۔',
    "colon": ":：",
    "ellipsis": "…>→›",
    "bracket": ")）]】",
    "digit": "0123456789",
}
_ENDING_BITS = {
    character: 1 << bit
    for bit, characters in enumerate(_ENDINGS.values(), len(_TAG_TRAITS))
    for character in characters
}
_TRAITS = (*_TAG_TRAITS, *_ENDINGS, "hidden", "declared", "undeclared")
_HIDDEN, _DECLARED, _UNDECLARED = (1 << bit for bit in range(len(_TRAITS))[-3:])
_LONGEST_DECLARED = 30_000
_FAR = 5000


def running_total(values: Floats) -> Floats:
    """Totals such that `totals[end] - totals[start]` is the sum of `values[start:end]`."""
    totals = np.zeros(len(values) + 1)
    values.cumsum(out=totals[1:])
    return totals


def _steps(through: NDArray[np.bool_]) -> Integers:
    """Count each candidate's chosen ancestors. Bytes add up much faster than truth values."""
    counts: Integers = np.add.reduce(through.view(np.uint8), 0, np.uint8).astype(np.int64)
    return counts


class Layout:
    """`size`, `link_share` and `prose` cover every block; the rest, only the `candidates`.

    `ancestors`, `starts`, `ends` and `marks` have a row a generation and a column a candidate.
    The first row is the element that holds the text, and <html> is its own parent.
    """

    def __init__(self, document: Document, headline: int | None) -> None:
        self.blocks = blocks = document.blocks
        self.headline = headline
        self.texts = [block.text for block in blocks]
        lengths = np.array(list(map(len, self.texts)))
        octets = np.array(list(map(len, map(str.encode, self.texts))))
        self.size: Floats = np.maximum(lengths, octets * (2 / 3))  # as `text_size` has it
        self.link_share = np.minimum(np.array([block.linked for block in blocks]) / lengths, 1)
        self.linked = self.size * self.link_share
        unlinked = self.size - self.linked
        is_prose = unlinked >= _SHORTEST_PROSE
        self.prose = np.where(is_prose, unlinked, unlinked / 8)

        # Most blocks are links with no prose near them, or labels above the headline.
        near_prose = is_prose.copy()
        near_prose[1:] |= is_prose[:-1]
        near_prose[:-1] |= is_prose[1:]
        is_text = self.link_share < 0.7
        wanted = near_prose | is_text
        if headline is not None:
            wanted[:headline] = is_prose[:headline]
            wanted[headline] = False
        wanted &= is_text | (self.size < _LONGEST_LINK)
        self.candidates: Integers = wanted.nonzero()[0]
        if not len(self.candidates):  # an unclosed link may hold the whole page
            self.candidates = (self.size > 200).nonzero()[0]
        self._trace_ancestors(document)

    def _trace_ancestors(self, document: Document) -> None:
        root = document.elements[0]
        elements, parents, holders = [root], [0], []
        numbers = [0] * len(document.elements)  # in `elements`, by an element's own index
        for index in self.candidates.tolist():
            element = self.blocks[index].holder
            holders.append(numbers[element.index] or len(elements) * (element is not root))
            while not numbers[element.index] and (parent := element.parent) is not None:
                numbers[element.index] = number = len(elements)
                elements.append(element)
                parents.append(numbers[parent.index] or (number + 1) * (parent is not root))
                element = parent

        parent_of = np.array(parents)
        self.ancestors = ancestors = np.empty((GENERATIONS, len(holders)), np.int64)
        ancestors[0] = holders
        for generation in range(1, GENERATIONS):
            ancestors[generation] = parent_of[ancestors[generation - 1]]
        # The names of the page's outer wrappers say nothing, and are slow to read.
        headline, half = self.headline or 0, max(len(self.blocks) // 2, _SMALL_PAGE)
        marks = [
            marks_of(element)
            if element.attrs
            and not element.start <= headline < element.end - half
            and element.tag not in ("html", "body")
            else TAG_MARKS.get(element.tag, 0)
            for element in elements
        ]
        starts, ends = [one.start for one in elements], [one.end for one in elements]
        self.starts: Integers
        self.ends: Integers
        self.marks: Integers
        self.starts, self.ends, self.marks = np.array([starts, ends, marks]).take(ancestors, axis=1)

    def inside_ancestors(self, totals: Floats) -> Floats:
        """Sum a value within each ancestor of each candidate, from its running total."""
        sums: Floats = totals[self.ends] - totals[self.starts]
        return sums

    def inherited_marks(self, through: NDArray[np.bool_]) -> Integers:
        """Join the marks of the chosen ancestors of each candidate."""
        marks: Integers = np.bitwise_or.reduce(self.marks * through, axis=0)
        return marks

    def spread(self, values: Floats) -> Floats:
        """Turn a value of each candidate into one of each block, with 0 for the others."""
        everywhere = np.zeros(len(self.blocks))
        everywhere[self.candidates] = values
        return everywhere


class Features(NamedTuple):
    """Named arrays with one value a block. Each of `bits` holds up to 48 named flags."""

    numbers: dict[str, NDArray[Any]]
    bits: dict[str, tuple[Integers, tuple[str, ...]]]

    def names(self) -> list[str]:
        flags = [f"{group}:{name}" for group, (_, names) in self.bits.items() for name in names]
        return [*self.numbers, *flags]

    def matrix(self) -> Matrix:
        """A row a block, a column a feature."""
        sizes = tuple(len(names) for _, names in self.bits.values())
        groups, masks = _flag_places(sizes)
        flags = np.array([values for values, _ in self.bits.values()]).take(groups, axis=0)
        numbers = np.array([*self.numbers.values()], np.float32)
        # The forest reads a feature at a time, so that is how the values lie in memory.
        return np.concatenate((numbers, flags & masks > 0), dtype=np.float32).T


@cache
def _flag_places(sizes: tuple[int, ...]) -> tuple[Integers, Integers]:
    """For each flag of groups of these sizes, its group and its mask."""
    groups, masks = np.array(
        [(group, 1 << bit) for group, size in enumerate(sizes) for bit in range(size)]
    ).T
    return groups.copy(), masks[:, None].copy()


class BlockFeatures:
    """The features of one page's candidate blocks, for both passes."""

    def __init__(self, layout: Layout, stated: Stated) -> None:
        self.layout = layout
        self.stated = stated
        self.blocks = [layout.blocks[index] for index in layout.candidates.tolist()]
        self.size = layout.size[layout.candidates]
        self.columns = np.arange(len(self.blocks))
        self.spans = spans = layout.ends - layout.starts
        # Where the parent and the grandparent are in the layout, not counting mere wrappers.
        wrappers = _steps(spans[:-1] <= 1)
        parents = wrappers * len(self.blocks) + self.columns
        steps = _steps(spans[:-1] <= spans.take(parents))
        self.parents, self.grandparents = parents, steps * len(self.blocks) + self.columns
        self.siblings = layout.ancestors.take(parents)
        self._read_blocks()

    def _read_blocks(self) -> None:
        """Everything that takes a Python loop over all the candidates."""
        styles: dict[Style, int] = {}
        copies = Counter(self.layout.texts)
        declared = self.stated.body[:_LONGEST_DECLARED]
        rows: list[int] = []
        for block in self.blocks:
            text, element = block.text, block.element
            traits = _TAG_BITS.get(element.tag, 0)
            traits |= _ENDING_BITS.get("…" if text[-2:] == ".." else text[-1], 0)
            if block.holder.hidden:
                traits |= _HIDDEN
            if declared and len(text) > 30:
                traits |= _DECLARED if text[5:30] in declared else _UNDECLARED
            rows += styles.setdefault(style_of(element), len(styles)), traits, copies[text]
        self.styles, self.traits, self.copies = np.array(rows).reshape(-1, 3).T

    def first_pass(self) -> Features:
        layout, at, spans = self.layout, self.layout.candidates, self.spans
        headline = -1 if layout.headline is None else layout.headline
        # A wrapper around the headline may be called anything: "has-sidebar" says nothing.
        apart = (layout.starts > headline) | (layout.ends <= headline)
        marks = layout.inherited_marks(apart)
        doubtful = (marks & _CLUTTER | self.traits & _HIDDEN) > 0
        prose = layout.prose[at] * np.where(doubtful, 0.1, 1)
        total = prose.sum() + 1
        totals = running_total(layout.spread(prose / total))
        inside = layout.inside_ancestors(totals)
        steps_to_headline = _steps(apart[:-1])
        with_headline = steps_to_headline * len(at) + self.columns
        self.sizes = layout.inside_ancestors(running_total(layout.size)) + 1
        linked = layout.inside_ancestors(running_total(layout.linked)) / self.sizes
        # Clutter that is most of the page may be the story in an ill-named wrapper.
        cluttered = apart & (layout.marks & _CLUTTER > 0)
        among_siblings = np.bincount(self.siblings, prose)

        numbers = {
            "size": self.size,
            "links": layout.link_share[at],
            "copies": self.copies,
            "previous_links": layout.link_share.take(at - 1, mode="clip"),
            "next_links": layout.link_share.take(at + 1, mode="clip"),
            "page_prose": np.zeros(len(at)) + total,
            "prose_before": totals[at],
            "clutter_extent": (self.sizes * cluttered).max(axis=0) / total,
            "steps_to_bulk": _steps(inside < 0.5),
            "blocks_from_headline": at - headline + (_FAR if headline < 0 else 0),
            "prose_from_headline": (totals[at] - totals[max(headline, 0)]) * total,
            "steps_to_headline": steps_to_headline,
            "prose_with_headline": inside.take(with_headline),
            "page_with_headline": spans.take(with_headline) / len(layout.blocks),
            "in_article": layout.inherited_marks(~apart) & MARK["article_tag"],
            "siblings_of_best": among_siblings[self.siblings] / (among_siblings.max() + 1),
            "siblings_count": np.bincount(self.siblings)[self.siblings],
            "style_prose": np.bincount(self.styles, prose)[self.styles] / total,
            "style_count": np.bincount(self.styles)[self.styles],
            "parent_links": linked.take(self.parents),
            "grandparent_links": linked.take(self.grandparents),
            "grandparent_blocks": spans.take(self.grandparents),
        }
        bits = {
            "block": (self.traits, _TRAITS),
            "within": (marks, MARKS),
            "is": (layout.inherited_marks(spans <= 2), MARKS),
        }
        return Features(numbers, bits)

    def second_pass(self, chances: Floats, doubts: Integers) -> Features:
        """Describe the candidates numbered in `doubts`, given the first pass's chances for all."""
        layout, size = self.layout, self.size
        at = layout.candidates[doubts]
        everywhere = layout.spread(chances)
        story = chances * size
        total = story.sum()
        totals = running_total(everywhere * layout.size)
        best = chances.max()

        # The core is the smallest element that has most of the story. A block's branch is its
        # largest ancestor that has less.
        inside = layout.inside_ancestors(totals)
        purity = inside / self.sizes
        below_core = inside < 0.6 * total
        steps = _steps(below_core[:-1])
        meetings = steps * len(size) + self.columns
        meeting = meetings[doubts]
        branch = np.maximum(meeting - len(size), doubts)

        numbers = {
            "chance": chances[doubts],
            "chance_of_best": chances[doubts] / best,
            "previous_chance": everywhere.take(at - 1, mode="clip"),
            "next_chance": everywhere.take(at + 1, mode="clip"),
            "chance_after_next": everywhere.take(at + 2, mode="clip"),
            "story_after": total - totals[at + 1],
            "steps_to_core": steps[doubts],
            "beyond_core": self.spans.take(meeting) / self.spans.take(meetings).min(),
            "meeting_purity": purity.take(meeting),
            "branch_purity": purity.take(branch),
            "grandparent_purity": purity.take(self.grandparents[doubts]),
        }
        for name, groups in (("siblings", self.siblings), ("style", self.styles)):
            own = groups[doubts]
            numbers[f"{name}_purity"] = (
                np.bincount(groups, story)[own] / np.bincount(groups, size)[own]
            )

        wording = wording_of([self.blocks[number].text for number in doubts.tolist()], self.stated)
        numbers |= wording.numbers
        numbers["opens_like_clutter"] = wording.flags & OPENS_LIKE_CLUTTER > 0
        styles = self.styles[doubts]
        members = np.bincount(styles)[styles]
        cookies = wording.flags & COOKIES > 0
        for name, values in (*wording.numbers.items(), ("cookies", cookies)):
            numbers[f"style_{name}"] = np.bincount(styles, values)[styles] / members
        bits = {
            "text": (wording.flags, WORDING),
            "branch": (layout.inherited_marks(below_core)[doubts], MARKS),
        }
        return Features(numbers, bits)
