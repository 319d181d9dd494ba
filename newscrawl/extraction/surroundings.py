"""Where a line stands in relation to the story: above the headline, below it, or far away."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter

from newscrawl.dates.parse import find_dates
from newscrawl.extraction.document import HEADINGS, Block, Document, Element
from newscrawl.extraction.next_story import end_of_story
from newscrawl.extraction.ranking import band
from newscrawl.text import width

ABOVE, HEAD, STORY, TAIL, AWAY = "above", "head", "story", "tail", "away"

Ring = tuple[range, range]  # blocks below the headline, and blocks above it

_BLOCKS_ABOVE = 12
_LONGEST_HEAD = 60
_BLOCKS_IN_TAIL = 12
_LONGEST_GAP = 12  # blocks between two paragraphs of one story
_LONGEST_STORY = 400
_FARTHEST = 150
_MOST_ELEMENTS = 2000
_DEEPEST = 12

_REGIONS = re.compile(
    r"(?P<comment>comment(?!ary)|kommentare|disqus|\breply|replies)"
    r"|(?P<teaser>related|teaser|recommend|popular|trending|recent|latest|more-|most-?read|promo"
    r"|\bcard|next|\bprev(?!iew)|similar|ticker)"
    r"|(?P<side>sidebar|widget|aside)|(?P<footer>\bfoot|footer|copyright|colophon)"
    r"|(?P<menu>\bnav|menu|masthead|top-?bar|site-?header)"
    r"|(?P<caption>caption|photo|\bimage|figure|gallery)"
)
_REGION_TAGS = {
    "aside": "side",
    "footer": "footer",
    "header": "header",
    "nav": "menu",
    "figure": "caption",
    "blockquote": "quote",
}
_START = attrgetter("start")
_SENTENCE_END = tuple('.。!！?？…"”」»।؟')


def is_prose(block: Block) -> bool:
    text = block.text
    if len(text) < 20 or 2 * block.linked > len(text) or block.element.tag in HEADINGS:
        return False
    if text.endswith(_SENTENCE_END):
        return width(text) >= 70 and not block.element.hidden
    return width(text) >= 200 and not block.element.hidden


def spaced(block: Block, separator: str = " ") -> str:
    """A block's text with its pieces kept apart, as a style sheet usually shows them."""
    if len(block.pieces) == 1:
        return block.text
    return separator.join(" ".join(words) for piece in block.pieces if (words := piece.split()))


@lru_cache(maxsize=4096)
def _regions_named(tag: str, names: str) -> frozenset[str]:
    found = {match.lastgroup for match in _REGIONS.finditer(names)} | {_REGION_TAGS.get(tag)}
    return frozenset(filter(None, found))


class Surroundings:
    """The rough extent of the story, which is enough to tell its dateline from a teaser's."""

    def __init__(self, document: Document, headline: range | None) -> None:
        self.document = document
        self.blocks = blocks = document.blocks[: end_of_story(document, headline)]
        self.has_headline = headline is not None
        if headline is None:
            first = next((n for n, block in enumerate(blocks) if is_prose(block)), 0)
            headline = range(max(first - 6, 0), max(first - 6, 0))
        self.headline = headline
        self.prose = self._find_prose()
        # The first paragraph may be a standfirst or a caption, with the byline still to come.
        in_a_row = (a for a, b in pairwise(self.prose) if b == a + 1)
        lead = next(in_a_row, self.prose[0] if self.prose else headline.stop + _BLOCKS_IN_TAIL)
        self.lead = min(lead, headline.stop + _LONGEST_HEAD)
        self.end = max(self.prose[-1] + 1 if self.prose else 0, self.lead)
        self.near = range(
            max(headline.start - _BLOCKS_ABOVE, 0), min(self.end + _BLOCKS_IN_TAIL, len(blocks))
        )
        self.head = range(max(headline.start - 4, 0), min(self.lead + 1, len(blocks)))
        self._regions: dict[int, frozenset[str]] = {}

    def zone(self, index: int) -> str:
        if index not in self.near:
            return AWAY
        if index < self.headline.start:
            return ABOVE
        if index < self.lead:
            return HEAD
        return STORY if index < self.end - 1 else TAIL

    def describe(self, index: int, element: Element) -> set[str]:
        """Features of the place of an element that lies in block `index`."""
        zone = self.zone(index)
        features = {f"zone:{zone}", *(f"in:{region}" for region in self.regions(element))}
        if zone == ABOVE:
            features.add(band("above", self.headline.start - index, 1, 3, 6))
        elif zone in (HEAD, STORY):
            features.add(band("below", index - self.headline.stop, 1, 4, 9, 20))
        if element.hidden:
            features.add("hidden")
        if self._is_teaser(index):
            features.update(("beside_link", "after_link"))
        elif any(map(self._is_teaser, range(max(index - (1 if zone == HEAD else 2), 0), index))):
            features.add("after_link")
        if self._shares_box_with_headline(element):
            features.add("with_headline")
        elif zone == ABOVE and any(
            block.linked for block in self.blocks[index + 1 : self.headline.start]
        ):
            features.add("above_links")
        return features

    def _is_teaser(self, index: int) -> bool:
        """Whether a block is a link as long as a headline."""
        if index >= len(self.blocks) or index in self.headline:
            return False
        block = self.blocks[index]
        if not 3 * block.linked > len(block.text) > 10:
            return False
        longest = max(map(str.strip, block.pieces), key=len)
        own = block.holder.attrs.get("rel") in ("author", "bookmark") or any(
            find_dates(longest[:80])
        )
        return width(longest) > (60 if own else 30)

    def regions(self, element: Element, depth: int = 0) -> frozenset[str]:
        """What the boxes around an element are named for, short of those that hold the headline."""
        if element.parent is None or depth > _DEEPEST or self._holds_headline(element):
            return frozenset()
        if (known := self._regions.get(element.index)) is None:
            own = _regions_named(element.tag, element.names[:200])
            known = self._regions[element.index] = self.regions(element.parent, depth + 1) | own
        return known

    def rings(self) -> Iterator[Ring]:
        """The blocks around the headline, then those near the story, then the rest."""
        head, near = self.head, self.near
        yield range(self.headline.start, head.stop), range(head.start, self.headline.start)
        yield range(head.stop, near.stop), range(near.start, head.start)
        stop = min(len(self.blocks), near.stop + _FARTHEST)
        yield range(near.stop, stop), range(max(near.start - _FARTHEST, 0), near.start)

    def elements_in(self, ring: Ring) -> list[Element]:
        """The elements that start in these blocks."""
        elements = self.document.elements
        found = []
        for side in ring:
            first = bisect_left(elements, side.start, key=_START)
            found += elements[first : bisect_left(elements, side.stop, key=_START)][:_MOST_ELEMENTS]
        return found

    def _holds_headline(self, element: Element) -> bool:
        return element.start <= self.headline.start and element.end >= self.headline.stop

    def _shares_box_with_headline(self, element: Element) -> bool:
        """Whether some box that holds little but the story holds both."""
        for _ in range(_DEEPEST):
            if element.parent is None or element.tag == "body":
                break
            if self._holds_headline(element):
                before, after = self.near.start - element.start, element.end - self.near.stop
                return (
                    before <= 0
                    and after <= _LONGEST_HEAD
                    and element.end - element.start < len(self.blocks)
                )
            element = element.parent
        return False

    def _find_prose(self) -> list[int]:
        found: list[int] = []
        start = self.headline.stop
        limit = start + _LONGEST_HEAD
        for index, block in enumerate(self.blocks[start : start + _LONGEST_STORY], start):
            if index > limit:
                break
            if is_prose(block):
                found.append(index)
                limit = index + (_LONGEST_GAP if len(found) > 2 else _LONGEST_HEAD // 2)
            elif len(found) > 2 and block.element.tag in HEADINGS and block.link_share == 1:
                limit = index  # the summaries of teasers read like prose
        return found
