"""Reads the elements of XML that need not be well-formed, in linear time.

A recovering XML parser nests all that follows an unclosed `<br>` inside it. Here an element that
is never closed is empty, so that it costs nothing but itself.
"""

import re
from collections import defaultdict
from itertools import islice

from msgspec import Struct

from newscrawl.discovery.entries import plain
from newscrawl.discovery.scan import attribute

MAX_TAGS = 4_000_000

_TAG = re.compile(
    r"""<(/?)([^\W\d][\w:.-]*+)([^<>=]*+(?:=\s*+(?:"[^"<]*+"|'[^'<]*+')?+[^<>=]*+)*+)>"""
)


class Element(Struct):
    name: str  # in lower case, with its prefix
    attributes: str
    start: int  # of its content
    end: int | None = None  # None where it is never closed
    children: "list[Element] | tuple[()]" = ()

    @property
    def local_name(self) -> str:
        return self.name.rpartition(":")[2]

    def get(self, name: str) -> str:
        return attribute(f"_{self.attributes}", name)

    def text(self, xml: str) -> str:
        """Its content in the document `xml`, with any tags that it holds."""
        return "" if self.end is None else plain(xml[self.start : self.end])


def read_elements(xml: str) -> tuple[list[Element], bool]:
    """The outermost elements of what `only_tags` gave, and whether all tags were read."""
    elements: list[Element] = []
    unclosed: defaultdict[str, list[int]] = defaultdict(list)  # positions in `elements`
    tags = _TAG.finditer(xml)
    for tag in islice(tags, MAX_TAGS):
        name = tag[2].lower()
        if tag[3].endswith("/"):
            elements.append(Element(name, tag[3][:-1], tag.end(), tag.end()))
        elif not tag[1]:
            unclosed[name].append(len(elements))
            elements.append(Element(name, tag[3], tag.end()))
        elif unclosed[name]:
            position = unclosed[name].pop()
            element = elements[position]
            element.end, element.children = tag.start(), elements[position + 1 :] or ()
            del elements[position + 1 :]
            for child in element.children:
                if child.end is None:
                    unclosed[child.name].pop()
    return elements, next(tags, None) is None
