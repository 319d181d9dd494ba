"""Where another story begins, on a page that appends whole stories for endless scrolling."""

import re
from collections.abc import Iterator

from newscrawl.dates.parse import NO_YEAR, find_dates
from newscrawl.extraction.document import HEADINGS, Document, Element
from newscrawl.extraction.live_blogs import CLOCK_ALONE, is_live_blog

_MOST_BLOCKS = 1500
_MOST_HEADINGS = 40
_DATELINE_BLOCKS = 4
_LONGEST_DATELINE = 110
_SHORTEST_STORY = 40
_SHORTEST_HEADLINE = 12
_LIVE = re.compile(r"(?<![a-z])live|ticker|timeline")


def end_of_story(document: Document, headline: range | None) -> int:
    """The first block of a story with a headline and a date of its own, or else the page's end."""
    blocks = document.blocks
    if headline is None:
        return len(blocks)
    own = blocks[headline.start].element
    home = None  # the box of the story's latest paragraph
    headings = 0
    for index in range(headline.stop, min(len(blocks), headline.stop + _MOST_BLOCKS)):
        block = blocks[index]
        size = len(block.text.encode())
        if block.element.tag not in HEADINGS:
            if size - block.linked > _SHORTEST_STORY:
                home = block.element.parent
        elif _repeats_title(block.text, document, headline):  # the story begins only here
            own, home = block.element, None
        elif home and (size >= _SHORTEST_HEADLINE or block.element.tag == "h1"):
            box = _story_box(block.element, own)
            if box and _is_dated(document, box, index) and not _is_inset(document, box, home):
                return box.start
            if (headings := headings + 1) == _MOST_HEADINGS:
                break
    return len(blocks)


def _repeats_title(text: str, document: Document, headline: range) -> bool:
    is_most = 3 * len(text) > len(document.title) and text in document.title
    return is_most or text == document.blocks[headline.start].text


def _story_box(heading: Element, headline: Element) -> Element | None:
    """What a heading opens, if it is set as a headline is and not as a subheading."""
    own_article = next((one for one in _ancestors(headline) if one.tag == "article"), None)
    for box in _ancestors(heading):
        if box.start < heading.start - _DATELINE_BLOCKS or box.start <= headline.start:
            break
        if box.tag == "article" and own_article and box.start >= own_article.end:
            return box
        if any(_are_alike(box, one) for one in _ancestors(headline) if one.end <= box.start):
            return box
    return heading if heading.tag == headline.tag == "h1" or _are_alike(heading, headline) else None


def _are_alike(one: Element, other: Element) -> bool:
    name = one.attrs.get("class")
    is_story = one.tag in HEADINGS or bool(name and re.search(r"post|story|article|entry", name))
    return bool(name) and is_story and (one.tag, name) == (other.tag, other.attrs.get("class"))


def _is_dated(document: Document, box: Element, heading: int) -> bool:
    lines = document.blocks[box.start : heading] + document.blocks[heading + 1 :][:_DATELINE_BLOCKS]
    for block in lines:
        if block.element.tag in HEADINGS or len(block.text) > _LONGEST_DATELINE:
            break
        if block.holder.tag == "time":
            return True
        dates = find_dates(block.text)
        if not block.text.endswith((".", "。")) and any(
            d.moment.day.year != NO_YEAR for d in dates
        ):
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
    if is_live_blog(document) or any(_LIVE.search(one.names) for one in around):
        return True
    opening = document.blocks[box.start : box.start + _DATELINE_BLOCKS]
    return any(CLOCK_ALONE.fullmatch(one.text) for one in opening) and not any(
        one.element.tag == "h1" or any(find_dates(one.text[:_LONGEST_DATELINE])) for one in opening
    )


def _ancestors(element: Element) -> Iterator[Element]:
    while element.parent is not None:
        element = element.parent
        yield element
