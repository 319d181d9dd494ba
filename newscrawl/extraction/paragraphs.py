"""Chosen blocks as paragraphs of plain text."""

import re
from collections.abc import Iterable

from newscrawl.extraction.document import Block, Element

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u2060\ufeff]")
_LONGEST_DATA_CELL = 200


def paragraphs_of(blocks: Iterable[Block]) -> list[str]:
    """Give each block's text. A row of a data table is one paragraph, with tabs between cells."""
    paragraphs: list[list[str]] = []
    last_row = None
    for block in blocks:
        text = "".join(block.pieces).strip("\r\n") if block.element.tag == "pre" else block.text
        if not text.isprintable():
            text = _INVISIBLE.sub("", text).rstrip()
            if not text.strip("\u200c\u200d\u200e\u200f "):
                continue
        row = _data_row(block)
        if row is not None and row is last_row:
            paragraphs[-1].append(text)
        else:
            paragraphs.append([text])
        last_row = row
    return ["\t".join(cells) for cells in paragraphs]


def _data_row(block: Block) -> Element | None:
    """The table row in which this block is a whole, short cell."""
    cell = block.element
    if cell.tag not in ("td", "th") and cell.parent is not None:
        cell = cell.parent
    if cell.tag in ("td", "th") and cell.end - cell.start == 1:
        return cell.parent if len(block.text) <= _LONGEST_DATA_CELL else None
    return None
