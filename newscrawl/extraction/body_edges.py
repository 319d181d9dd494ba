"""Rules that tidy the model's choice of blocks, where a page leaves no room for doubt."""

import re
from itertools import pairwise

from newscrawl.extraction.body_markup import MARK, marks_of
from newscrawl.extraction.body_wording import has_cue
from newscrawl.extraction.dates import find_dates
from newscrawl.extraction.document import HEADINGS, Block, Element
from newscrawl.extraction.error_messages import is_php_warning
from newscrawl.extraction.metadata import Metadata
from newscrawl.extraction.parts import is_pager
from newscrawl.extraction.paywall import is_prompt

CLUE = 30  # characters that identify a passage
_LONGEST_LINE = 100
_DEEPEST_PLAIN = 6
_LONGEST_GAP = 400
_STOPS = tuple('.!?。！？"”»“’」।؟')
_HARMLESS = sum(MARK[f"{name}_tag"] for name in ("list", "table", "quote", "bold"))
_TRAILER = re.compile(
    r"[\W_]*(?:(?:责任|責任|本文|值班|网站)?(?:编辑|編輯)|责编|責編|校对|审核|选稿)\s?[:：/|丨].{0,30}"
)


def tidy(chosen: list[int], blocks: list[Block], metadata: Metadata) -> list[int]:
    chosen = _with_plain_neighbours(_without_hidden_copies(chosen, blocks), blocks, metadata)
    chosen = [index for index in chosen if not _repeats_headline(blocks[index], blocks, metadata)]
    chosen = [index for index in chosen if not _is_stray_warning(blocks[index])]
    start, end = 0, len(chosen)
    while end - start > 1 and _is_dateline(blocks[chosen[start]], metadata):
        start += 1
    while end - start > 1 and _is_trailer(blocks[chosen[end - 1]]):
        end -= 1
    return chosen[start:end]


def _without_hidden_copies(chosen: list[int], blocks: list[Block]) -> list[int]:
    """Pages repeat their story out of sight, for search engines or for another screen size."""
    hidden = {index for index in chosen if blocks[index].holder.hidden}
    if not hidden:
        return chosen
    texts = (blocks[index].text for index in chosen if index not in hidden)
    openings = {text[:CLUE] for text in texts if len(text) >= CLUE}

    def is_copy(text: str) -> bool:
        return any(text[at : at + CLUE] in openings for at in range(min(len(text), 1000)))

    return [index for index in chosen if index not in hidden or not is_copy(blocks[index].text)]


def _with_plain_neighbours(chosen: list[int], blocks: list[Block], metadata: Metadata) -> list[int]:
    """Add the bare lines between chosen blocks, and the bare sentences before and after them.

    The model is shy of short lines, which on most pages are labels. Those have names or links.
    """
    if not chosen:
        return chosen
    homes = {blocks[index].element.parent for index in chosen}
    first = 0 if metadata.headline is None else metadata.headline + 1

    def sentences_in(places: range) -> list[int]:
        run: list[int] = []
        length = 0
        for index in places[:_LONGEST_GAP]:
            block = blocks[index]
            if not _is_plain(block, homes) or (places.step < 0 and _may_be_byline(block, metadata)):
                break
            if block.text.endswith(_STOPS):
                length = len(run) + 1
            elif block.element.tag not in (*HEADINGS, "li"):
                break
            run.append(index)
        return run[:length]

    added = sentences_in(range(chosen[0] - 1, first - 1, -1))
    added += sentences_in(range(chosen[-1] + 1, len(blocks)))
    for before, after in pairwise(chosen):
        if 1 < after - before < _LONGEST_GAP:
            gap = range(max(before + 1, first), after)
            if all(_is_plain(blocks[index], homes) for index in gap):
                added += gap
    return sorted(chosen + added)


def _is_plain(block: Block, homes: set[Element | None]) -> bool:
    """Whether only nameless, ordinary elements lie between a block and the story's paragraphs."""
    if block.link_share > 0.5 or block.images or block.holder.hidden:
        return False
    element: Element | None = block.holder
    for _ in range(_DEEPEST_PLAIN):
        if element in homes:
            return not has_cue(block.text)
        if element is None or "class" in element.attrs or "id" in element.attrs:
            break
        if marks_of(element) & ~_HARMLESS:
            break
        element = element.parent
    return False


def _repeats_headline(block: Block, blocks: list[Block], metadata: Metadata) -> bool:
    if block.text == metadata.title:
        return True
    if metadata.headline is None or block.element.tag not in HEADINGS:
        return False
    headline = blocks[metadata.headline]
    return block.element is headline.element or block.text == headline.text


def _is_stray_warning(block: Block) -> bool:
    """PHP sets the kind, the file and the line in bold. A story that quotes it does not."""
    return len(block.pieces) > 3 and block.element.tag != "pre" and is_php_warning(block.text)


def _is_dateline(block: Block, metadata: Metadata) -> bool:
    """Whether a line is little more than the story's date, authors and source."""
    rest = text = block.text
    if len(text) > _LONGEST_LINE:
        return False
    for dated in reversed(list(find_dates(text))):
        rest = rest[: dated.start] + rest[dated.end :]
    for name in filter(None, (*metadata.authors, metadata.source)):
        rest = rest.replace(name, "")
    letters = sum(map(str.isalpha, rest))
    if text.endswith(_STOPS):  # "It opens on 3 May 2024." is news
        return rest != text and letters <= 3
    is_short = letters <= (8 if max(text) > "\u3000" else 24)
    return is_short and (rest != text or block.holder.tag == "time")


def _may_be_byline(block: Block, metadata: Metadata) -> bool:
    return any(name in block.text for name in metadata.authors) or any(find_dates(block.text))


def _is_trailer(block: Block) -> bool:
    """A heading over nothing, an editor's name, a pager or a request to subscribe."""
    text = block.text
    if len(text) > _LONGEST_LINE:
        return False
    heading = block.element.tag in HEADINGS
    return heading or bool(_TRAILER.fullmatch(text)) or is_pager(text) or is_prompt(text)
