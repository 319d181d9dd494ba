"""How a story's own paragraphs are set, which tells them from the boxes among them."""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import lru_cache

from newscrawl.extraction.body.cues import marks_of
from newscrawl.extraction.document import Block, Element

Style = tuple[str, str, str, str]

_NUMBER = re.compile(r"\d+")


def style_of(element: Element) -> Style:
    """The tag and class of an element and of its parent."""
    if element.style is None:
        parent = element.parent or element
        own, outer = element.attrs.get("class"), parent.attrs.get("class")
        element.style = (
            element.tag,
            _unnumbered(own) if own else "",
            parent.tag,
            _unnumbered(outer) if outer else "",
        )
    return element.style


def setting_of(element: Element) -> list[tuple[str, str]]:
    """The tags and classes around an element."""
    around = []
    while element.parent is not None:
        around.append((element.tag, _unnumbered(element.attrs.get("class") or "")))
        element = element.parent
    return around


@lru_cache(maxsize=4096)
def _unnumbered(names: str) -> str:
    """Pages number the boxes that are otherwise alike."""
    return _NUMBER.sub("", names)


class Paragraphs:
    """The chosen blocks in the style that has most of the text."""

    def __init__(self, chosen: list[int], blocks: list[Block]) -> None:
        by_style: dict[Style, list[int]] = defaultdict(list)
        for index in chosen:
            by_style[style_of(blocks[index].element)].append(index)
        self.style, self.places = max(
            by_style.items(), key=lambda item: sum([len(blocks[n].text) for n in item[1]])
        )

    def own_boxes(self, block: Block) -> list[Element]:
        """The elements around a block that hold no paragraph of the story, innermost first."""
        places, element, boxes = self.places, block.holder, []
        while element.parent is not None:
            after = bisect_left(places, element.start)
            if after < len(places) and places[after] < element.end:
                break
            boxes.append(element)
            element = element.parent
        return boxes


def marks_in(boxes: list[Element]) -> int:
    marks = 0
    for box in boxes:
        marks |= marks_of(box)
    return marks
