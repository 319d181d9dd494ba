"""Reads the structure, links and images of a story's blocks. No other block is looked at."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from newscrawl.extraction.document import BLOCK_TAGS, HEADINGS, Block, Document, Element
from newscrawl.extraction.markdown.addresses import Addresses
from newscrawl.extraction.markdown.images import story_images
from newscrawl.extraction.markdown.inline import (
    PLAIN,
    Style,
    as_heading,
    as_paragraph,
    escaped,
    fence_for,
    line_of,
)
from newscrawl.extraction.render import data_row, grouped
from newscrawl.records import Hyperlink, Image

_DEEPEST = 6  # lists and quotations within each other; parsers have limits of their own
_WIDEST_CELL = 20  # columns
_MOST_IMAGES = 1000  # of one page
_STARS = {"i": 1, "em": 1, "b": 2, "strong": 2}
_CODE = frozenset({"code", "kbd", "samp", "tt"})
_STYLING = frozenset({"a", "blockquote", "li", *_STARS, *_CODE})
_LINE_BREAK = re.compile(r"\r\n?|\n")


class Box(Struct, eq=False):
    """A quotation, or an item of a list."""

    marker: str  # "> ", "- " or a number
    series: object = None  # shared by the items of one list


Setting = tuple[tuple[Box, ...], Style]
_BARE: Setting = (), PLAIN


class Figure(NamedTuple):
    image: Image
    boxes: tuple[Box, ...]


class Passage(Struct, gc=False):
    """One paragraph of the body. It holds nothing of the page's tree."""

    text: str
    lines: list[str]  # in Markdown; for a row of a table, its cells
    boxes: tuple[Box, ...] = ()  # around it, outermost first
    table: object = None  # shared by the rows of one table
    links: list[Hyperlink] = []
    above: tuple[Figure, ...] = ()
    below: tuple[Figure, ...] = ()


def passages_of(
    document: Document, chosen: Sequence[int], addresses: Addresses, start: int | None = None
) -> list[Passage]:
    """Read the chosen blocks. The story's images may begin earlier, at block `start`."""
    paragraphs = grouped([document.blocks[index] for index in chosen])
    if not paragraphs:
        return []
    reader = _Reader(chosen, addresses)
    passages = [reader.passage(cells) for cells in paragraphs]
    number = 0
    images = list(islice(story_images(document, chosen, start, addresses), _MOST_IMAGES))
    places = {id(document.blocks[index]): index for index in chosen} if images else {}
    for image, parent, place in images:
        figure = Figure(image, reader.setting(parent)[0])
        while number < len(passages) and places[id(paragraphs[number][-1][0])] < place:
            number += 1
        if number < len(passages):
            passages[number].above += (figure,)
        else:
            passages[-1].below += (figure,)
    return passages


def passages_for(
    body: str, document: Document, addresses: Addresses, start: int | None = None
) -> list[Passage]:
    """Read the blocks that say a line of a body which was not made from them."""
    texts = {" ".join(text.split()) for text in (*re.split(r"[\n\t]", body), *body.split("\n\n"))}
    chosen = [index for index, block in enumerate(document.blocks) if block.text in texts]
    return passages_of(document, chosen, addresses, start)


def passages_in(html: Sequence[str], body: str, addresses: Addresses) -> list[Passage]:
    """Read the stretches of HTML that a body was made from."""
    return passages_for(body, Document("<br>".join(["<body>", *html])), addresses, 0)


class _Table:
    """The column of each cell, which counts empty cells and those that span."""

    def __init__(self, section: Element) -> None:
        self.columns: dict[int, int] = {}  # by `mem_id`
        taken: dict[int, int] = {}  # per column, the first row in which it is free
        for number, row in enumerate(node for node in section.node.iter() if node.tag == "tr"):
            column = 0
            for cell in (node for node in row.iter() if node.tag in ("td", "th")):
                while taken.get(column, 0) > number:
                    column += 1
                self.columns[cell.mem_id] = column
                attrs = cell.attributes
                for _ in range(min(_number(attrs.get("colspan")) or 1, _WIDEST_CELL)):
                    taken[column] = number + _number(attrs.get("rowspan"))
                    column += 1


class _Reader:
    def __init__(self, chosen: Sequence[int], addresses: Addresses) -> None:
        self._first, self._last = chosen[0], chosen[-1]
        self._addresses = addresses
        self._settings: dict[Element, Setting] = {}
        self._items: dict[Element, list[Box]] = {}  # by list
        self._tables: dict[Element, _Table] = {}  # by <thead>, <tbody> or <tfoot>
        self._begun: dict[Element | None, object] = {}  # by <table>

    def passage(self, cells: list[tuple[Block, str]]) -> Passage:
        block, text = cells[0]
        element, tag = block.element, block.element.tag
        if tag == "p" and len(block.pieces) == 1 and self._is_plain(block):
            return Passage(text, [as_paragraph(escaped(text.strip()))])
        row = data_row(block) if len(cells) > 1 or self._begun else None
        if row and (section := row.parent) and (len(cells) > 1 or section.parent in self._begun):
            return self._row(cells, row, section)
        passage = Passage(text, [], self.setting(element)[0])
        if tag == "pre":
            fence = fence_for(text, 3)
            passage.lines = [fence, *_LINE_BREAK.split(text), fence]
        else:
            line = self._line(block, text, passage.links)
            passage.lines = [
                as_heading(line, int(tag[1])) if tag in HEADINGS else as_paragraph(line)
            ]
        return passage

    def setting(self, element: Element) -> Setting:
        """The boxes around an element, and its style. What holds the whole story is layout."""
        known, unread = self._settings, []
        while element not in known:
            holds_all = element.start <= self._first and self._last < element.end
            if element.parent is None or (holds_all and element.tag in BLOCK_TAGS):
                known[element] = _BARE
            else:
                unread.append(element)
                element = element.parent
        setting = known[element]
        for inner in reversed(unread):
            if inner.tag in _STYLING:
                setting = self._within(inner, *setting)
            known[inner] = setting
        return setting

    def _is_plain(self, block: Block) -> bool:
        """A quick test that most paragraphs pass: bare text, directly in a bare box."""
        parent = block.element.parent
        if block.holder is not block.element or parent is None or parent.tag in ("td", "th"):
            return False
        return self._settings.get(parent) is _BARE

    def _within(self, element: Element, boxes: tuple[Box, ...], style: Style) -> Setting:
        tag, link = element.tag, style.link
        if tag == "a":
            link = self._addresses.absolute(element.attrs.get("href"))
        elif tag in ("li", "blockquote") and len(boxes) < _DEEPEST:
            boxes += (self._item(element.parent or element) if tag == "li" else Box("> "),)
        return boxes, Style(link, style.stars | _STARS.get(tag, 0), style.code or tag in _CODE)

    def _item(self, series: Element) -> Box:
        items = self._items.setdefault(series, [])
        number = _number(series.attrs.get("start")) + len(items)
        items.append(Box(f"{number}. " if series.tag == "ol" else "- "))
        items[-1].series = items[0]
        return items[-1]

    def _row(self, cells: list[tuple[Block, str]], row: Element, section: Element) -> Passage:
        if section not in self._tables:
            self._tables[section] = _Table(section)
        columns = self._tables[section].columns
        table = self._begun.setdefault(section.parent, object())
        passage = Passage("\t".join([text for _, text in cells]), [], self.setting(row)[0], table)
        for block, text in cells:
            cell = block.element if block.element.parent is row else block.element.parent or row
            passage.lines += [""] * (columns.get(cell.node.mem_id, 0) - len(passage.lines))
            passage.lines.append(self._line(block, text, passage.links, in_table=True))
        return passage

    def _line(
        self, block: Block, text: str, links: list[Hyperlink], *, in_table: bool = False
    ) -> str:
        known = self._settings.get
        styles = [(known(parent) or self.setting(parent))[1] for parent in block.parents]
        if styles.count(PLAIN) == len(styles):
            return escaped(" ".join(text.split()) if in_table else text.strip())
        return line_of(zip(block.pieces, styles, strict=True), links, in_table=in_table)


def _number(text: str | None) -> int:
    return int(text[:6]) if text and text.isdecimal() else 1
