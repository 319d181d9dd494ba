"""A page's blocks and their ancestors as arrays, so that all blocks are measured at once."""

from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from newscrawl.extraction.body_markup import TAG_MARKS, marks_of
from newscrawl.extraction.document import Document
from newscrawl.extraction.forest import Floats

Integers = NDArray[np.int64]

GENERATIONS = 12
_SHORTEST_PROSE = 40
_LONGEST_LINK = 1000
_SMALL_PAGE = 20


def text_size(text: str) -> int:
    """Length in Latin letters, of which a Chinese, Japanese or Korean character is worth two."""
    if text.isascii():
        return len(text)
    return max(len(text), len(text.encode(errors="replace")) * 2 // 3)


def running_total(values: Floats) -> Floats:
    """Totals such that `totals[end] - totals[start]` is the sum of `values[start:end]`."""
    totals = np.zeros(len(values) + 1)
    values.cumsum(out=totals[1:])
    return totals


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
        elements = [document.elements[0]]
        parents = [0]
        numbers = {elements[0]: 0}
        holders = []
        for index in self.candidates.tolist():
            element = self.blocks[index].holder
            holders.append(numbers.get(element, len(elements)))
            while element not in numbers and (parent := element.parent) is not None:
                numbers[element] = len(elements)
                elements.append(element)
                parents.append(numbers.get(parent, len(elements)))
                element = parent

        self.elements = elements
        parent_of = np.array(parents)
        generations = [np.array(holders, np.int64)]
        for _ in range(1, GENERATIONS):
            generations.append(parent_of[generations[-1]])
        self.ancestors = ancestors = np.array(generations)
        self.starts: Integers = np.array(list(map(attrgetter("start"), elements)))[ancestors]
        self.ends: Integers = np.array(list(map(attrgetter("end"), elements)))[ancestors]
        # The names of the page's outer wrappers say nothing, and are slow to read.
        headline, half = self.headline or 0, max(len(self.blocks) // 2, _SMALL_PAGE)
        marks = [
            marks_of(element)
            if element.attrs
            and element.tag not in ("html", "body")
            and not element.start <= headline < element.end - half
            else TAG_MARKS.get(element.tag, 0)
            for element in elements
        ]
        self.marks: Integers = np.array(marks)[ancestors]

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
