"""The images that stand in a story, with their captions."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from newscrawl.extraction.body.cues import MARK, marks_of
from newscrawl.extraction.document import Attributes, Block, Document, Element
from newscrawl.extraction.markdown.addresses import Addresses
from newscrawl.extraction.structured_data import visible
from newscrawl.records import Image
from newscrawl.text import word_lists

_LISTS = word_lists(__file__)
_SOURCES = _LISTS["sources"].split()
_SURE_DECORATION = frozenset(_LISTS["decoration"].split())
_DECORATION = _SURE_DECORATION.union(_LISTS["doubtful"].split())
_OTHER_BOXES = sum(MARK[name] for name in _LISTS["boxes"].split())

_SMALLEST = 100  # pixels, of the longer side
_THINNEST = 20
_LONGEST_FILE_NAME = 3  # words; a longer one describes what the image shows
_SHORTEST_TEASER = 20
_MOST_CAPTION_BLOCKS = 4
_LONGEST_HEAD = 20  # blocks between a lead image and the story
_WORD = re.compile(r"[a-z0-9]+")
_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|\s*+(\d{0,9})[^,]*+)")
_IMAGE_FILE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif)\b", re.IGNORECASE)


class Placed(NamedTuple):
    image: Image
    parent: Element
    place: int  # the number of blocks before it


def story_images(
    document: Document, chosen: Sequence[int], start: int | None, addresses: Addresses
) -> Iterator[Placed]:
    """The images among the chosen blocks, and next to them. A lead image follows `start` blocks."""
    blocks = document.blocks
    first, last = blocks[chosen[0]].element, blocks[chosen[-1]].element
    lead = chosen[0] if start is None else min(max(start, chosen[0] - _LONGEST_HEAD), chosen[0])
    end = (last.parent or last).end
    previous = None
    for node, parent, place in document.pictures:
        if not lead <= place <= end or (boxes := _own_boxes(parent, chosen)) is None:
            continue
        home = boxes[-1].parent if boxes else parent
        if place > chosen[-1] and home not in (last, last.parent):
            continue
        if start is None and place == lead and home not in (first, first.parent):
            continue  # it may stand above the headline
        attrs = _attributes(node)
        if parent.tag == "noscript" and previous == (parent.parent, place):
            continue  # a copy of the image before it
        url = None if _is_decoration(attrs) else _address(attrs, addresses)
        if url and not _is_teaser(boxes, blocks):
            previous, caption = (parent, place), _caption(boxes, blocks, place)
            if caption or not url.endswith(".svg"):  # a chart has a caption, and an icon has none
                yield Placed({"url": url, "caption": caption or _description(attrs)}, parent, place)


def _own_boxes(element: Element, chosen: Sequence[int]) -> list[Element] | None:
    """The elements around an image that hold no story, innermost first. None if they are alien."""
    boxes = []
    while element.parent is not None:
        after = bisect_left(chosen, element.start)
        if after < len(chosen) and chosen[after] < element.end and element.tag != "a":
            break
        if element.tag == "aside" or marks_of(element) & _OTHER_BOXES:
            return None
        boxes.append(element)
        element = element.parent
    return boxes


def _attributes(node: LexborNode) -> Attributes:
    if node.tag != "picture":
        return node.attributes if node.tag in ("img", "amp-img") else {}
    image = node.css_first("img")
    attrs = image.attributes if image else {}
    if not attrs.get("srcset") and (source := node.css_first("source")):
        attrs["srcset"] = source.attrs.get("data-srcset") or source.attrs.get("srcset")
    return attrs


def _is_decoration(attrs: Attributes) -> bool:
    if not _DECORATION.isdisjoint((attrs.get("class") or "").replace("-", " ").split()):
        return not any(name.startswith("data-") and attrs.get(name) for name in _SOURCES)
    sides = [(attrs.get(side) or "").removesuffix("px") for side in ("width", "height")]
    sizes = [int(side[:9]) for side in sides if side.isdecimal()]
    if sizes and max(sizes) <= 1:  # the size of a placeholder, or of a tracking pixel
        return not any(attrs.get(name) for name in _SOURCES if name != "src")
    is_small = bool(sizes) and (max(sizes) < _SMALLEST or min(sizes) < _THINNEST)
    return is_small or "display:none" in (attrs.get("style") or "").replace(" ", "")


def _address(attrs: Attributes, addresses: Addresses) -> str | None:
    for name in _SOURCES:
        if value := attrs.get(name):
            url = addresses.absolute(_largest(value) if name.endswith("srcset") else value)
            if url and not _names_decoration(url):
                return url
    return None


def _largest(srcset: str) -> str:
    candidates = _CANDIDATE.findall(srcset) or [("", "")]
    address: str = max(candidates, key=lambda candidate: int(candidate[1] or 1))[0]
    return address.rstrip(",")


def _names_decoration(url: str) -> bool:
    *_, folder, name = url.partition("?")[0].lower().split("/")
    words = _WORD.findall(name.rpartition(".")[0] or name)
    telling = _SURE_DECORATION if name.endswith((".jpg", ".jpeg", ".webp")) else _DECORATION
    is_named = len(words) <= _LONGEST_FILE_NAME and not telling.isdisjoint(words)
    return is_named or folder in _DECORATION


def _is_teaser(boxes: list[Element], blocks: list[Block]) -> bool:
    """Whether the nearest box with text leads elsewhere, or a link does that has no caption."""
    box = next((box for box in boxes if box.end > box.start), None)
    lines = blocks[box.start : min(box.end, box.start + _MOST_CAPTION_BLOCKS)] if box else []
    if any(map(_is_caption, lines)):
        return False
    if any(line.link_share > 0.8 and line.linked > _SHORTEST_TEASER for line in lines):
        return True
    link = next((box.attrs for box in boxes if box.tag == "a"), {})
    is_advert = "sponsored" in (link.get("rel") or "") or link.get("target") == "_blank"
    return is_advert and not _IMAGE_FILE.search(link.get("href") or "")


def _caption(boxes: list[Element], blocks: list[Block], place: int) -> str | None:
    """The caption in the nearest box with text, or else just after the image."""
    box = next((box for box in boxes if box.end > box.start), None)
    is_figure = box is not None and box.end - box.start <= _MOST_CAPTION_BLOCKS
    lines = blocks[box.start : box.end] if box and is_figure else blocks[place : place + 1]
    return visible(" ".join([line.text for line in lines if _is_caption(line)])) or None


def _is_caption(block: Block) -> bool:
    around = (block.holder, block.element, block.element.parent)
    return any(element and marks_of(element) & MARK["caption"] for element in around)


def _description(attrs: Attributes) -> str | None:
    """The text for those who cannot see the image, unless it is a file name or a single word."""
    text = visible(attrs.get("alt") or "")
    return text if (" " in text or not text.isascii()) and not _IMAGE_FILE.search(text) else None
