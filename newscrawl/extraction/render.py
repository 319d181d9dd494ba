"""Chosen blocks as paragraphs of plain text, and the pages of one story as one text."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from newscrawl.extraction.document import INVISIBLE, Block, Element

_LONGEST_DATA_CELL = 200
_PAGER_WORDS = re.compile(
    r"\b(?:next|prev(?:ious)?|first|last|pages?|part|of|continued?|on|from|view|all|single"
    r"|seite|von|weiter|zurück|nächste|vorherige|suivante?|précédente?|sur|p[aá]gina|siguiente"
    r"|anterior|de|страница|из|далее|назад)\b"
    r"|[上下前后後]一?[页頁]|[首尾末][页頁]|[阅閱][读讀]全文|全文|本文|未完|[第共页頁]|[次前]の?ページ|[次前]へ|다음|이전"
)
_LONGEST_PAGER = 120


class Part(NamedTuple):
    paragraphs: list[str]
    texts: frozenset[str]  # of every block on its page, story or not


def paragraphs_of(blocks: Iterable[Block]) -> list[str]:
    """Give each block's text. A row of a data table is one paragraph, with tabs between cells."""
    return ["\t".join([text for _, text in cells]) for cells in grouped(blocks)]


def grouped(blocks: Iterable[Block]) -> list[list[tuple[Block, str]]]:
    """The blocks of each paragraph, with their texts."""
    paragraphs: list[list[tuple[Block, str]]] = []
    last_row = None
    for block in blocks:
        text = block.text
        if block.element.tag == "pre":
            text = INVISIBLE.sub("", "".join(block.pieces)).lstrip("\r\n").rstrip()
        row = data_row(block)
        if row is not None and row is last_row:
            paragraphs[-1].append((block, text))
        else:
            paragraphs.append([(block, text)])
        last_row = row
    return paragraphs


def data_row(block: Block) -> Element | None:
    """The table row in which this block is a whole, short cell."""
    cell = block.element
    if cell.tag not in ("td", "th") and cell.parent is not None:
        cell = cell.parent
    if cell.tag in ("td", "th") and cell.end - cell.start == 1:
        return cell.parent if len(block.text) <= _LONGEST_DATA_CELL else None
    return None


def join_parts(parts: Sequence[Part]) -> list[str]:
    """Put the parts end to end, less their pagers and what each repeats at its top or foot."""
    joined: list[str] = []
    seen: set[str] = set()
    for part in parts:
        fresh = [
            number
            for number, text in enumerate(part.paragraphs)
            if text not in seen and not is_pager(text)
        ]
        if fresh:
            joined += part.paragraphs[fresh[0] : fresh[-1] + 1]
        seen.update(part.texts, part.paragraphs)
    return joined


def is_pager(text: str) -> bool:
    """Whether a line is nothing but page numbers and words such as "next"."""
    if len(text) > _LONGEST_PAGER:
        return False
    rest, words = _PAGER_WORDS.subn("", text.lower())
    if any(map(str.isalpha, rest)):
        return False
    numbers = re.findall(r"\d+", rest)
    if words:
        return all(len(number) < 4 for number in numbers) and not text.endswith(".")
    return numbers[:2] == ["1", "2"] or bool(re.fullmatch(r"\W*\d\d? ?/ ?\d\d?\W*", text))
