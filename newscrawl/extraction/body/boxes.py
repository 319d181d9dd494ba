"""Leaves out the boxes among a story's paragraphs that their markup gives away."""

import re
from itertools import pairwise

from newscrawl.extraction.body.additions import POST, STOPS
from newscrawl.extraction.body.clutter import is_appeal
from newscrawl.extraction.body.cues import MARK
from newscrawl.extraction.body.setting import Paragraphs, marks_in
from newscrawl.extraction.document import HEADINGS, Block, Element
from newscrawl.text import width

_LONGEST_CAPTION = 400
_LONGEST_UNMARKED_CAPTION = 160
_LONGEST_LABEL = 70
_LONGEST_BOX = 12  # blocks
_LONGEST_BREAK = 3
_PHRASE = 4  # words
_MOST_PARAGRAPHS = 200

_PICTURE = MARK["media"] | MARK["figure_tag"]
_QUOTED_OR_TABLED = MARK["quote_tag"] | MARK["table_tag"]
_QUOTATION = MARK["quote_tag"] | MARK["quote"] | MARK["aside_tag"]
_LABEL = sum(MARK[name] for name in ("advert", "share", "form_tag", "footer_tag"))
_LIST_OF_LINKS = sum(MARK[name] for name in ("tags", "menu", "pager", "related"))
_APPEALING = re.compile(r"(?<![a-z])cta(?![a-z])|disclaim|disclosure|affiliate|postmetadata")
_HIDING = frozenset(
    {"hidden", "hide", "d-none", "sr-only", "visually-hidden", "screen-reader-text"}
)
_SCREEN_SIZE = re.compile(r"(?:sm|md|lg|xl)[:-]|show|visible")
_WORD = re.compile(r"[\u3040-\u9fff]|\w+")


def without_boxes(chosen: list[int], blocks: list[Block], story: Paragraphs) -> list[int]:
    """Unless they tell much of the story, as a gallery's captions do."""
    dropped = set(_beyond_links(chosen, blocks, story))
    for index in set(chosen).difference(story.places):
        block = blocks[index]
        if block.element.tag in ("td", "th", "pre") or not (boxes := story.own_boxes(block)):
            continue
        marks = marks_in(boxes)
        if marks & MARK["unseen"] and block.element.tag != "p" and any(map(_is_styled_away, boxes)):
            dropped.add(index)
        elif block.element.tag in HEADINGS:
            continue
        elif _is_caption(block, boxes[-1], marks) or _is_label(block, marks):
            dropped.add(index)
        elif box := _appeal_around(boxes, blocks):
            dropped.update(range(box.start, box.end))
        elif (
            index > story.places[0]
            and _is_quotation(boxes, marks)
            and _repeats(block, blocks, story)
        ):
            dropped.add(index)
    size = sum([len(blocks[index].text) for index in dropped.intersection(chosen)])
    if not size or 3 * size > sum([len(blocks[index].text) for index in chosen]):
        return chosen
    return [index for index in chosen if index not in dropped]


def _beyond_links(chosen: list[int], blocks: list[Block], story: Paragraphs) -> list[int]:
    """What stands outside the story's box, with links to other pages in between."""
    last = story.places[-1]
    if not chosen or chosen[-1] - last <= _LONGEST_BREAK:
        return []
    home = blocks[last].element
    while home.parent is not None and (home.start > story.places[0] or home.end - home.start < 2):
        home = home.parent
    for before, after in pairwise(index for index in chosen if index >= last):
        gap = blocks[max(before + 1, home.end) : after]
        if len(gap) >= _LONGEST_BREAK and any(block.link_share > 0.8 for block in gap):
            return chosen[chosen.index(after) :]
    return []


def _is_styled_away(box: Element) -> bool:
    """By a class that hides it on screens of every size."""
    names = box.attrs.get("class") or ""
    return not _HIDING.isdisjoint(names.split()) and not _SCREEN_SIZE.search(names)


def _is_caption(block: Block, outer: Element, marks: int) -> bool:
    if block.element.tag == "figcaption":
        return True
    if marks & _QUOTED_OR_TABLED or width(block.text) > _LONGEST_CAPTION:
        return False
    if marks & MARK["caption"]:
        return True
    # A longer text beside a picture may be a step or an entry of the story.
    is_brief = outer.end - outer.start <= 2 and width(block.text) < _LONGEST_UNMARKED_CAPTION
    return bool(block.images and marks & _PICTURE and is_brief and not marks & MARK["story_text"])


def _is_label(block: Block, marks: int) -> bool:
    """A menu, a few words on an advertisement or a button, or data that is not shown."""
    if marks & _QUOTED_OR_TABLED:
        return False
    if block.link_share > 0.8 and marks & _LIST_OF_LINKS:
        return True
    if block.holder.hidden:
        return not block.text.endswith(STOPS) and block.element.tag not in ("p", "li")
    return bool(marks & _LABEL) and block.element.tag != "li" and width(block.text) < _LONGEST_LABEL


def _appeal_around(boxes: list[Element], blocks: list[Block]) -> Element | None:
    """A small box that is named as an appeal or a disclaimer, or that opens with one."""
    small = [box for box in boxes if box.end - box.start <= _LONGEST_BOX]
    for box in small:
        if (names := box.attrs.get("class")) and _APPEALING.search(names):
            return box
    outer = boxes[-1]
    is_box = (
        outer in small and outer.end - outer.start > 1 and outer.tag in ("div", "aside", "section")
    )
    opening = blocks[outer.start : outer.start + 2] if is_box else []
    return outer if any(is_appeal(block.text.lower()) for block in opening) else None


def _is_quotation(boxes: list[Element], marks: int) -> bool:
    names = " ".join([box.attrs.get("class") or "" for box in boxes])
    return bool(marks & _QUOTATION or "pull" in names) and not POST.search(names)


def _repeats(block: Block, blocks: list[Block], story: Paragraphs) -> bool:
    """Whether it is words of the story, shown again in large type."""
    words = _WORD.findall(block.text[:_LONGEST_CAPTION])
    space = " " if " " in block.text[:20] else ""
    starts = range(1, len(words) - _PHRASE, _PHRASE)
    phrases = [space.join(words[start : start + _PHRASE]) for start in starts]
    text = "\n".join([blocks[index].text for index in story.places[:_MOST_PARAGRAPHS]])
    return 2 * sum(map(text.__contains__, phrases)) > len(phrases) > 1
