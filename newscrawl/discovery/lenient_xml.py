"""Reads XML that need not be well-formed, in linear time.

libxml2 cannot replace this. In recovery mode its XML parser stops at a stray end tag, and both it
and its HTML parser lose most entries after an unclosed quote. Here a fault costs only its element.
"""

import re
from collections import defaultdict
from html import escape
from itertools import islice

from msgspec import Struct

from newscrawl.discovery.scan import attribute, resolve_entities

MAX_TAGS = 4_000_000
COMMENT_OR_CDATA = r"!(?:--.*?(?:-->|\Z)|\[CDATA\[(.*?)(?:\]\]>|\Z))"  # after the "<"

_COMMENT_OR_CDATA = re.compile(f"<{COMMENT_OR_CDATA}", re.DOTALL)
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


def only_tags(xml: str) -> str:
    """The XML without comments and with CDATA escaped, so that every "<" opens a tag."""
    if "<!" not in xml:
        return xml
    return _COMMENT_OR_CDATA.sub(lambda found: escape(found[1] or "", quote=False), xml)


def element_pattern(names: str) -> re.Pattern[str]:
    """Finds the text of an element. One that is cut off before its end tag is not found."""
    return re.compile(rf"<(?:{names})(?:\s[^<>]*+(?<!/))?>([^<]*+)</", re.IGNORECASE)


def text_of(pattern: re.Pattern[str], xml: str) -> str:
    found = pattern.search(xml)
    return plain(found[1]) if found else ""


def plain(text: str) -> str:
    """Entities that the document declares itself are never expanded."""
    text = text.strip()
    return resolve_entities(text).replace("&amp;", "&") if "&" in text else text
