"""A page's blocks and their ancestors as arrays, so that all blocks are measured at once."""

from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from newscrawl.extraction.body_markup import marks_of
from newscrawl.extraction.document import Document
from newscrawl.extraction.forest import Floats

Integers = NDArray[np.int64]

GENERATIONS = 16
_SHORTEST_PROSE = 40


def text_size(text: str) -> int:
    """Length in Latin letters, of which a Chinese, Japanese or Korean character is worth two."""
    if text.isascii() or not "\u3000" <= max(text[::8]) <= "\uffef":
        return len(text)
    return (len(text) + len(text.encode())) // 2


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
        self.size = np.array(list(map(text_size, self.texts)), float)
        linked = np.array([block.linked for block in blocks]) / list(map(len, self.texts))
        self.link_share = np.minimum(linked, 1)
        unlinked = self.size * (1 - self.link_share)
        self.prose = np.where(unlinked >= _SHORTEST_PROSE, unlinked, unlinked / 8)

        # Most blocks are menu items: links with no prose near them.
        near_prose = np.convolve(unlinked >= _SHORTEST_PROSE, np.ones(5))[2:-2] > 0
        wanted = near_prose | (self.link_share < 0.7)
        if headline is not None:
            wanted[:headline] = unlinked[:headline] >= _SHORTEST_PROSE
            wanted[headline] = False
        if not wanted.any():  # an unclosed link may hold the whole page
            wanted = self.size > 200
        self.candidates: Integers = wanted.nonzero()[0]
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
        self.ancestors = ancestors = np.empty((GENERATIONS, len(holders)), np.int64)
        ancestors[0] = holders
        for generation in range(1, GENERATIONS):
            ancestors[generation] = parent_of[ancestors[generation - 1]]
        self.starts: Integers = np.array(list(map(attrgetter("start"), elements)))[ancestors]
        self.ends: Integers = np.array(list(map(attrgetter("end"), elements)))[ancestors]
        marks = [
            0 if element.tag in ("html", "body") else marks_of(element) for element in elements
        ]
        self.marks: Integers = np.array(marks)[ancestors]

    def inside_ancestors(self, values: Floats) -> Floats:
        """Sum a value of every block within each ancestor of each candidate."""
        totals = running_total(values)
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
