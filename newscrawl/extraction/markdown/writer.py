"""Gives an article its `markdown`, `links` and `images`."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import TypedDict

from newscrawl.extraction.markdown.inline import as_link, as_paragraph, escaped
from newscrawl.extraction.markdown.passages import Box, Figure, Passage
from newscrawl.records import Hyperlink, Image

_LINE = re.compile(r"[^\n]+")


class Markup(TypedDict):
    markdown: str
    links: list[Hyperlink]
    images: list[Image]


def markup_of(body: str, passages: Sequence[Passage]) -> Markup:
    """The body decides what is said. A line that is none of the passages is a plain paragraph."""
    writer = _Writer()
    said = list(_said(body, passages))
    for (table, boxes), group in groupby(said, attrgetter("table", "boxes")):
        if table:
            rows = list(group)
            writer.add(_table([row.lines for row in rows]), boxes)
            writer.add_figures([figure for row in rows for figure in (*row.above, *row.below)])
            continue
        for passage in group:
            if passage.above:
                writer.add_figures(passage.above)
            writer.add(passage.lines, boxes)
            if passage.below:
                writer.add_figures(passage.below)
    links = {(link["url"], link["text"]): link for passage in said for link in passage.links}
    return {
        "markdown": "\n".join(writer.lines),
        "links": list(links.values()),
        "images": list(writer.images.values()),
    }


def _said(body: str, passages: Sequence[Passage]) -> Iterator[Passage]:
    if body == "\n\n".join([passage.text for passage in passages]):
        yield from passages
        return
    by_first_line: defaultdict[str, deque[Passage]] = defaultdict(deque)
    for passage in passages:
        by_first_line[passage.text.partition("\n")[0]].append(passage)
    position = 0
    while line := _LINE.search(body, position):
        found, position = by_first_line.get(line[0]), line.end()
        if found and body.startswith(found[0].text, line.start()):
            position = line.start() + len(found[0].text)
            yield found.popleft()
        elif text := " ".join(line[0].split()):
            yield Passage(text, [as_paragraph(escaped(text))])


def _table(rows: list[list[str]]) -> list[str]:
    """Markdown has no table without a header, so the first row is that."""
    width = max(map(len, rows))
    header = rows[0] + [""] * (width - len(rows[0]))
    return [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * width, *rows[1:])]


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.images: dict[str, Image] = {}
        self._open: tuple[Box, ...] = ()

    def add_figures(self, figures: Sequence[Figure]) -> None:
        for image, boxes in figures:
            if self.images.setdefault(image["url"], image) is image:
                self.add([f"!{as_link(escaped(image['caption'] or ''), image['url'])}"], boxes)

    def add(self, lines: list[str], boxes: tuple[Box, ...]) -> None:
        before, self._open = self._open, boxes
        if not boxes:
            self.lines += ["", *lines] if self.lines else lines
            return
        shared = 0
        while shared < min(len(before), len(boxes)) and before[shared] is boxes[shared]:
            shared += 1
        indent = _indent(boxes[:shared])
        if self.lines and not _goes_on_with_a_list(before, boxes, shared):
            self.lines.append(indent.rstrip())
        self.lines.append(indent + "".join([box.marker for box in boxes[shared:]]) + lines[0])
        self.lines += [_indent(boxes) + line for line in lines[1:]]


def _indent(boxes: tuple[Box, ...]) -> str:
    return "".join([" " * len(box.marker) if box.series else box.marker for box in boxes])


def _goes_on_with_a_list(before: tuple[Box, ...], boxes: tuple[Box, ...], shared: int) -> bool:
    """Whether this is the next item, or the first of a list within an item: no blank line."""
    if shared == len(boxes) or not boxes[shared].series:
        return False
    if shared < len(before):
        return before[shared].series is boxes[shared].series
    return bool(before and before[-1].series) and boxes[shared].marker in ("- ", "1. ")
