"""The elements around a headline that is beyond doubt, which show what the walk may leave out."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from selectolax.lexbor import LexborHTMLParser

if TYPE_CHECKING:
    from newscrawl.extraction.document import Block

_MOST_HEADINGS = 8
_ECHO = 20  # characters of a headline that a title has to repeat
_SHORTEST_PARAGRAPH = 80
_WHOLE_STORY = 1000
_AFTERMATH = 12  # blocks below a story that may hold its date, its author or a paywall
_MORE_STORY = 500


def find_spine(tree: LexborHTMLParser, titles: Iterable[str]) -> list[int]:
    """The `mem_id` of the one <h1> that is most of a title, then its ancestors' up to <body>."""
    titles = [title.lower() for title in titles]
    headings = tree.tags("h1")
    if len(headings) > _MOST_HEADINGS:
        return []
    echoed = [node for node in headings if _is_echoed(" ".join(node.text().split()), titles)]
    spine = []
    node = echoed[0] if len(echoed) == 1 else None
    while node is not None and node.tag != "html":
        spine.append(node.mem_id)
        node = node.parent
    return spine


def _is_echoed(text: str, titles: list[str]) -> bool:
    text = text.lower()
    return len(text.encode()) >= _ECHO and any(
        2 * len(text) > len(title) and (text[:_ECHO] in title or text[-_ECHO:] in title)
        for title in titles
    )


class Ending:
    """Tells when the story is over: a box around the headline has closed, and no prose follows."""

    def __init__(self, blocks: list["Block"], *, may_be_early: bool) -> None:
        self._blocks = blocks
        self._may_be_early = may_be_early
        self._counted = self._story = 0
        self.due = 0  # the number of blocks at which to ask `is_reached`

    def begin(self) -> None:
        self._counted = len(self._blocks)

    def close_box(self) -> None:
        if self._may_be_early and not self.due:
            self._story += self._new_prose()
            if self._story >= _WHOLE_STORY:
                self.due = len(self._blocks) + _AFTERMATH

    def call_off(self) -> None:
        self._may_be_early, self.due = False, 0

    def is_reached(self) -> bool:
        self.due += _AFTERMATH
        return self._new_prose() < _MORE_STORY

    def _new_prose(self) -> int:
        blocks, self._counted = self._blocks[self._counted :], len(self._blocks)
        return sum(
            [
                size
                for block in blocks
                if (size := len(block.text) - block.linked) >= _SHORTEST_PARAGRAPH
                and not block.element.hidden
            ]
        )
