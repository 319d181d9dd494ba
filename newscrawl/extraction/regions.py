"""The parts of a page that its markup sets apart from the content."""

import re
from enum import Enum, auto
from functools import lru_cache

from newscrawl.extraction.body.cues import MARK, marks_of
from newscrawl.extraction.document import Document, Element


class Region(Enum):
    CONTENT = auto()
    FRAME = auto()  # menus, sidebars and footers
    COMMENTS = auto()


_MAY_BE_APART = sum(
    MARK[name]
    for name in ("comments", "menu", "footer", "sidebar", "widget", "aside_tag", "footer_tag")
)
_FRAME_TAGS = frozenset({"aside", "footer", "nav"})
_FRAME_ROLES = frozenset({"complementary", "contentinfo", "navigation"})
# Whole names only: a box named "has-sidebar" or "comments-open" may hold the story.
_REGION_NAME = re.compile(
    r"\s(?:((?:wp-block-)?(?:post-)?comment(?:s?[-_]?(?:area|list|section|respond|template|form)|s)"
    r"|comments[-_]?(?:block|box|container|content|wrap(?:per)?)|comment[-_]?thread"
    r"|respond|disqus_thread)"
    r"|(?:(?:site|page|main|global|left|right)[-_]?)?(?:footer|sidebar)(?:[-_]?\d)?|widget-area)"
    r"(?!\S)"
)
_ENTRY_NAMES = frozenset({"entry-content", "e-content", "post-content", "articlebody", "entry"})


class Regions:
    """Where each block lies. A box that holds the headline is content, whatever it is called."""

    def __init__(self, document: Document, headline: int | None) -> None:
        self._blocks = document.blocks
        self._headline = -1
        if headline is not None:
            # On a page with no headline, a sidebar's heading is the best that there is.
            block = document.blocks[headline]
            if block.element.tag == "h1" or block.text[:20].lower() in document.title.lower():
                self._headline = headline
        self._known: dict[Element, Region] = {}

    def of(self, index: int) -> Region:
        known, headline, path = self._known, self._headline, []
        element = self._blocks[index].holder
        while (region := known.get(element)) is None:
            if element.parent is None or element.start <= headline < element.end:
                region = known[element] = Region.CONTENT
                break
            path.append(element)
            element = element.parent
        for element in reversed(path):
            if marks_of(element) & _MAY_BE_APART and region is not Region.COMMENTS:
                region = _region_of(element) or region
            known[element] = region
        return region


def entry_content(document: Document, headline: int | None) -> Element | None:
    """The one box below the headline that the markup calls the entry's text."""
    boxes = [
        element
        for element in document.elements
        if element.attrs
        and element.start > (headline or 0)
        and not _ENTRY_NAMES.isdisjoint(element.names.split())
    ]
    return boxes[0] if boxes and headline is not None and boxes[-1].end <= boxes[0].end else None


def _region_of(element: Element) -> Region | None:
    if element.attrs and element.tag != "body" and (named := _named(element.names[:200])):
        return named
    is_frame = element.tag in _FRAME_TAGS or element.attrs.get("role") in _FRAME_ROLES
    return Region.FRAME if is_frame else None


@lru_cache(maxsize=4096)
def _named(names: str) -> Region | None:
    found = _REGION_NAME.findall(f" {names}")
    return Region.COMMENTS if any(found) else Region.FRAME if found else None
