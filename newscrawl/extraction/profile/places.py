"""Names for places in a page that hold from one story of a site to the next."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from newscrawl.extraction.document import HEADINGS, Block, Element

_LONGEST_NAME = 40
_LONGEST_HEAD_LINE = 250
_TELLING_TAGS = frozenset(
    {"article", "aside", "figure", "footer", "form", "header", "main", "section", "h1", "time"}
)
_ANCHORS = frozenset({"p", "li", *HEADINGS})  # whose ids are made for each story
_NUMBER = re.compile(r"\d+")


def place_of(element: Element) -> str:
    """The two innermost named elements around a text, such as `div.story p.text`."""
    inner = ""
    above: Element | None = element
    while above is not None:
        attrs = above.attrs
        if name := _name(above.tag, attrs.get("class"), attrs.get("id")):
            if inner:
                return f"{name} {inner}"
            inner = name
        above = above.parent
    return inner


def tagged_place_of(element: Element) -> str:
    """The tag tells a paragraph from a heading, and a byline from the line that it shares."""
    return f"{place_of(element)} {element.tag}".lstrip()


def line_at(place: str, head: Iterable[Block]) -> Block | None:
    """The first short line that is shown at a place with a tag."""
    tag = place.rpartition(" ")[2]
    for block in head:
        holder = block.holder
        if holder.tag == tag and is_head_line(block) and tagged_place_of(holder) == place:
            return block
    return None


def is_head_line(block: Block) -> bool:
    return len(block.text) <= _LONGEST_HEAD_LINE and not block.holder.hidden


def extent(blocks: Sequence[Block], first: int, last: int) -> range:
    """The blocks from a story's first paragraph to the end of its last one's box."""
    element = blocks[last].element
    box = element.parent if element.end - element.start == 1 and element.parent else element
    return range(first, max(box.end, last + 1))


@lru_cache(maxsize=4096)
def _name(tag: str, classes: str | None, id_: str | None) -> str:
    """Later classes, and numbers, tend to belong to the story and not to the design."""
    if tag in ("html", "body"):
        return ""
    for mark, names in ((".", classes), ("#", None if tag in _ANCHORS else id_)):
        if words := (names or "").split(maxsplit=1):
            return f"{tag}{mark}{_NUMBER.sub('', words[0][:_LONGEST_NAME])}"
    return tag if tag in _TELLING_TAGS else ""
