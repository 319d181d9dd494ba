"""Where a line stands in relation to the story: above the headline, below it, or far away."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter

from newscrawl.dates.datelines import LONGEST_DATELINE, is_sentence
from newscrawl.dates.parse import NO_YEAR, find_dates
from newscrawl.extraction.document import HEADINGS, Block, Document, Element
from newscrawl.extraction.fields.ranking import band
from newscrawl.text import width

ABOVE, HEAD, STORY, TAIL, AWAY = "above", "head", "story", "tail", "away"

Area = tuple[range, range]  # blocks below the headline, and blocks above it

_BLOCKS_ABOVE = 12
_LONGEST_HEAD = 60
_BLOCKS_IN_TAIL = 12
_LONGEST_GAP = 12  # blocks between two paragraphs of one story
_LONGEST_STORY = 400
_FARTHEST = 150
_MOST_ELEMENTS = 2000
_DEEPEST = 12

_REGION_WORDS = {
    "": "commentary preview",  # these only begin like the words below
    "comment": "comment kommentare disqus reply replies",
    "teaser": "related teaser recommend popular trending recent latest more- mostread most-read"
    " promo card next prev similar ticker",
    "side": "sidebar widget aside",
    "footer": "footer foot copyright colophon",
    "menu": "nav menu masthead topbar top-bar siteheader site-header",
    "caption": "caption photo image figure gallery",
}
_REGION_OF = {word: name for name, words in _REGION_WORDS.items() for word in words.split()}
_ONLY_AS_A_START = ("reply", "card", "prev", "foot", "nav", "image")
# One flat choice of literals is several times faster than a group for each region.
_REGIONS = re.compile(
    "|".join(rf"{word}(?<!\w{word})" if word in _ONLY_AS_A_START else word for word in _REGION_OF)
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
_SENTENCE_END = frozenset('.。!！?？…"”」»।؟')

# Telling where another story begins, on a page that appends stories for endless scrolling
_FARTHEST_NEXT_STORY = 1500
_MOST_HEADINGS = 40
_DATELINE_BLOCKS = 4
_SHORTEST_STORY = 40
_SHORTEST_HEADLINE = 12
_STORY_CLASS = re.compile(r"post|story|article|entry")
_LIVE = re.compile(r"(?<![a-z])live|ticker|timeline")
CLOCK_ALONE = re.compile(r"\d\d?[:.h]\d\d(?: ?[AaPp]\.?[Mm]\.?)?(?: (?:[A-Z]{2,4}|Uhr))?")


def is_prose(block: Block) -> bool:
    text = block.text
    size = len(text)
    if size < 20 or 2 * block.linked > size:
        return False
    shortest = 70 if text[-1] in _SENTENCE_END else 200
    if size < shortest and (text.isascii() or width(text) < shortest):
        return False
    return block.element.tag not in HEADINGS and not block.element.hidden


def spaced(block: Block, separator: str = " ") -> str:
    """A block's text with its pieces kept apart, as a style sheet usually shows them."""
    if len(block.pieces) == 1:
        return block.text
    return separator.join([" ".join(words) for piece in block.pieces if (words := piece.split())])


@lru_cache(maxsize=4096)
def _regions_named(tag: str, names: str) -> frozenset[str]:
    found = {*map(_REGION_OF.get, _REGIONS.findall(names)), _REGION_TAGS.get(tag)}
    return frozenset(filter(None, found))


class Context:
    """The rough extent of the story, which is enough to tell its dateline from a teaser's."""

    def __init__(self, document: Document, headline: range | None) -> None:
        self.document = document
        blocks, end = document.blocks, _end_of_story(document, headline)
        self.blocks = blocks = blocks if end == len(blocks) else blocks[:end]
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
        self._elements: dict[range, list[Element]] = {}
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
        features = {f"zone:{zone}", *[f"in:{region}" for region in self.regions(element)]}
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

    def areas(self) -> Iterator[Area]:
        """The blocks around the headline, then those near the story, then the rest."""
        head, near = self.head, self.near
        yield range(self.headline.start, head.stop), range(head.start, self.headline.start)
        yield range(head.stop, near.stop), range(near.start, head.start)
        stop = min(len(self.blocks), near.stop + _FARTHEST)
        yield range(near.stop, stop), range(max(near.start - _FARTHEST, 0), near.start)

    def elements_in(self, lines: range) -> list[Element]:
        """The elements that start in these blocks."""
        if lines not in self._elements:
            elements = self.document.elements
            first = bisect_left(elements, lines.start, key=_START)
            stop = bisect_left(elements, lines.stop, first, key=_START)
            self._elements[lines] = elements[first : min(stop, first + _MOST_ELEMENTS)]
        return self._elements[lines]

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
        for index in range(start, min(start + _LONGEST_STORY, len(self.blocks))):
            if index > limit:
                break
            block = self.blocks[index]
            if is_prose(block):
                found.append(index)
                limit = index + (_LONGEST_GAP if len(found) > 2 else _LONGEST_HEAD // 2)
            elif len(found) > 2 and block.element.tag in HEADINGS and block.link_share == 1:
                limit = index  # the summaries of teasers read like prose
        return found


def _end_of_story(document: Document, headline: range | None) -> int:
    """The first block of a story with a headline and a date of its own, or else the page's end."""
    blocks = document.blocks
    if headline is None:
        return len(blocks)
    own = blocks[headline.start].element
    start = headline.stop
    later = enumerate(blocks[start : start + _FARTHEST_NEXT_STORY], start)
    headings = [index for index, block in later if block.element.tag in HEADINGS]
    around = _story_like_ancestors(own) if headings else []
    for index in headings[:_MOST_HEADINGS]:
        text, heading = blocks[index].text, blocks[index].element
        if _repeats_title(text, document, headline):  # the story begins only here
            own, around, start = heading, _story_like_ancestors(heading), index + 1
        elif (box := _story_box(heading, own, around)) and (
            heading.tag == "h1" or len(text.encode()) >= _SHORTEST_HEADLINE
        ):
            home = _latest_box(blocks[start:index])
            if home and _is_dated(document, box, index) and not _is_inset(document, box, home):
                return box.start
    return len(blocks)


def _latest_box(blocks: list[Block]) -> Element | None:
    """What holds the last paragraph among these blocks."""
    for block in reversed(blocks):
        size = len(block.text.encode()) - block.linked
        if size > _SHORTEST_STORY and block.element.tag not in HEADINGS:
            return block.element.parent
    return None


def _repeats_title(text: str, document: Document, headline: range) -> bool:
    is_most = 3 * len(text) > len(document.title) and text in document.title
    return is_most or text == document.blocks[headline.start].text


def _story_box(heading: Element, headline: Element, around: list[Element]) -> Element | None:
    """What a heading opens, if it is set as a headline is and not as a subheading.

    `around` are the story-like boxes that hold the page's own headline.
    """
    box = heading.parent
    first = max(heading.start - _DATELINE_BLOCKS, headline.start + 1)
    while box is not None and box.start >= first:
        for one in around:
            if one.tag == box.tag and one.end <= box.start and _are_alike(box, one):
                return box
        if box.tag == "article":
            own = next((one for one in around if one.tag == "article"), None)
            if own and box.start >= own.end:
                return box
        box = box.parent
    is_alike = heading.tag == headline.tag and (
        heading.tag == "h1" or _are_alike(heading, headline)
    )
    return heading if is_alike else None


def _story_like_ancestors(headline: Element) -> list[Element]:
    return [one for one in _ancestors(headline) if one.tag == "article" or _is_story_like(one)]


def _is_story_like(element: Element) -> bool:
    return element.tag in HEADINGS or bool(_STORY_CLASS.search(element.attrs.get("class") or ""))


def _are_alike(one: Element, other: Element) -> bool:
    name = one.attrs.get("class")
    is_same = one.tag == other.tag and name == other.attrs.get("class")
    return is_same and bool(name) and _is_story_like(one)


def _is_dated(document: Document, box: Element, heading: int) -> bool:
    lines = document.blocks[box.start : heading] + document.blocks[heading + 1 :][:_DATELINE_BLOCKS]
    for block in lines:
        if block.element.tag in HEADINGS or len(block.text) > LONGEST_DATELINE:
            break
        if block.holder.tag == "time":
            return True
        dates = find_dates(block.text)
        if not is_sentence(block.text) and any(d.when.day.year != NO_YEAR for d in dates):
            return True
    first = document.blocks[heading].element.index
    following = document.elements[first : first + 3 * _DATELINE_BLOCKS]
    return any(one.tag == "time" and one.start <= heading + 2 for one in following)


def _is_inset(document: Document, box: Element, home: Element) -> bool:
    """Whether a box is a teaser between the story's paragraphs, or an entry of a live blog."""
    if box.tag in HEADINGS and document.blocks[box.start].linked:
        return True
    later = document.blocks[box.end : home.end] if box.tag not in HEADINGS else []
    if any(block.element.parent is home and block.element.tag == "p" for block in later):
        return True
    around = (one for one in (box, *_ancestors(box)) if one.tag not in ("body", "html"))
    if document.is_live_blog or any(_LIVE.search(one.names) for one in around):
        return True
    opening = document.blocks[box.start : box.start + _DATELINE_BLOCKS]
    return any(CLOCK_ALONE.fullmatch(one.text) for one in opening) and not any(
        one.element.tag == "h1" or any(find_dates(one.text[:LONGEST_DATELINE])) for one in opening
    )


def _ancestors(element: Element) -> Iterator[Element]:
    while element.parent is not None:
        element = element.parent
        yield element
