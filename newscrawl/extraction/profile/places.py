"""Names for places in a page that hold from one story of a site to the next."""

import re
from collections.abc import Sequence

from newscrawl.extraction.document import Block, Document, Element

_NAMES_IN_PLACE = 2
_LONGEST_NAME = 40
_TELLING_TAGS = frozenset(
    {"article", "aside", "figure", "footer", "form", "header", "main", "section", "h1", "time"}
)
_NUMBER = re.compile(r"\d+")


class Places:
    """A place is the innermost named elements around a text, such as `div.story p.text`."""

    def __init__(self, document: Document) -> None:
        self.blocks = document.blocks
        self._names: dict[int, tuple[str, ...]] = {}

    def of(self, element: Element) -> str:
        return " ".join(self._names_around(element))

    def of_line(self, block: Block) -> str:
        """A headline, byline or time is often told from its neighbours by an inline element."""
        return f"{self.of(block.holder)} {block.holder.tag}".lstrip()

    def line_at(self, place: str, among: Sequence[int]) -> Block | None:
        lines = (self.blocks[index] for index in among)
        return next((b for b in lines if not b.holder.hidden and self.of_line(b) == place), None)

    def extent(self, place: str, chosen: Sequence[int]) -> range:
        """The blocks from the first chosen one at a place to the end of the last one's box."""
        own = [index for index in chosen if self.of(self.blocks[index].element) == place]
        if not own:
            return range(0)
        last = self.blocks[own[-1]].element
        box = last.parent if last.end - last.start == 1 and last.parent else last
        return range(own[0], max(box.end, own[-1] + 1))

    def _names_around(self, element: Element) -> tuple[str, ...]:
        unnamed = []
        above: Element | None = element
        while above is not None and above.index not in self._names:
            unnamed.append(above)
            above = above.parent
        names = self._names[above.index] if above else ()
        for one in reversed(unnamed):
            if name := _name(one):
                names = (*names, name)[-_NAMES_IN_PLACE:]
            self._names[one.index] = names
        return names


def _name(element: Element) -> str:
    """Later classes, and numbers, tend to belong to the story and not to the design."""
    tag = element.tag
    if tag in ("html", "body"):
        return ""
    for mark, attribute in ((".", "class"), ("#", "id")):
        if words := (element.attrs.get(attribute) or "").split(maxsplit=1):
            return f"{tag}{mark}{_NUMBER.sub('', words[0][:_LONGEST_NAME])}"
    return tag if tag in _TELLING_TAGS else ""
