"""Rules that tidy the model's choice of blocks, where a page leaves no room for doubt."""

import re
from itertools import accumulate

from newscrawl.dates.parse import find_dates
from newscrawl.extraction.body.additions import (
    STOPS,
    with_like_paragraphs,
    with_notes,
    with_parts_between,
    with_plain_neighbours,
    with_quoted_posts,
)
from newscrawl.extraction.body.boxes import without_boxes
from newscrawl.extraction.body.clutter import without_clutter
from newscrawl.extraction.body.paywall import is_prompt
from newscrawl.extraction.body.setting import Paragraphs, setting_of
from newscrawl.extraction.document import HEADINGS, Block, Document
from newscrawl.extraction.fields.context import is_prose
from newscrawl.extraction.fields.metadata import Metadata
from newscrawl.extraction.fields.outlets import letters
from newscrawl.extraction.page_signs import is_php_warning
from newscrawl.extraction.render import is_pager
from newscrawl.text import text_size

CLUE = 30  # characters that identify a passage
_LONGEST_LINE = 100
_SHORTEST_COPY = 60
_MANY_LINES = 50
_HEAD_LINES = 3
_LONGEST_KICKER = 40
_LONGEST_HEADLINE = 200
_LABEL = re.compile(r"\w+ ?:")
_WORD = re.compile(r"\w+")
_RULE_OR_CODE = re.compile(r"[-–—_*=~#•·.<> ]+|\d{5,}")
_TRAILER = re.compile(
    r"[\W_]*(?:(?:责任|責任|本文|值班|网站)?(?:编辑|編輯)|责编|責編|校对|审核|选稿)\s?[:：/|丨].{0,30}"
)


def tidy(chosen: list[int], document: Document, metadata: Metadata) -> list[int]:
    blocks = document.blocks[: metadata.end]
    if not (chosen := _without_hidden_copies(chosen, blocks)):
        return chosen
    story = Paragraphs(chosen, blocks)
    chosen = with_parts_between(with_like_paragraphs(chosen, blocks, story), blocks, story)
    chosen = with_plain_neighbours(chosen, blocks, metadata)
    chosen = [index for index in chosen if not _repeats_headline(blocks[index], blocks, metadata)]
    chosen = [index for index in chosen if not _is_stray_warning(blocks[index])]
    chosen = _without_copies(with_quoted_posts(chosen, blocks), blocks)
    chosen = without_boxes(_without_comments(chosen, blocks), blocks, story)
    chosen = without_clutter(chosen, document, metadata)
    head = [n for n in chosen[:_HEAD_LINES] if _belongs_to_head(blocks[n], document, metadata)]
    head += [n for n in chosen[:_HEAD_LINES] if n + 1 not in chosen[:4] and _is_label(blocks, n)]
    if head:  # what little stands above it is a kicker or a category
        head += [n for n in chosen[:_HEAD_LINES] if n < max(head) and _is_kicker(blocks[n])]
    chosen = [index for index in chosen if index not in head] or chosen
    start, end = 0, len(chosen)
    while end > start and _is_dateline(blocks[chosen[start]], metadata):
        start += 1
    while end - start > 1 and _is_trailer(blocks[chosen[end - 1]], metadata):
        end -= 1
    return with_notes(chosen[start:end], blocks, metadata)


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


def _without_copies(chosen: list[int], blocks: list[Block]) -> list[int]:
    """Drop the paragraphs that repeat those just before them in a box for another screen size."""
    texts = [blocks[index].text for index in chosen]
    if len(set(texts)) == len(texts):
        return chosen
    sizes = [0, *accumulate(map(text_size, texts))]
    first: dict[str, int] = {}
    copies: set[int] = set()
    done = 0
    for place, text in enumerate(texts):
        gap = place - first.setdefault(text, place)
        if not gap or place < done or sizes[place + 1] - sizes[place] < _SHORTEST_COPY:
            continue
        one, other = blocks[chosen[place - gap]].element, blocks[chosen[place]].element
        if other.tag in ("td", "th") or (one.parent is other.parent and one.names == other.names):
            continue
        start = end = place
        while start > max(gap, done) and texts[start - 1] == texts[start - 1 - gap]:
            start -= 1
        while end < len(texts) and texts[end] == texts[end - gap]:
            end += 1
        done = end
        # A list's entries are set alike and may share much, and a summary may quote a paragraph.
        share = 1 if end - start == 1 or setting_of(one) == setting_of(other) else 1 / 3
        if sizes[end] - sizes[start] >= share * (sizes[start] - sizes[start - gap]):
            copies.update(range(start, end))
    return [index for place, index in enumerate(chosen) if place not in copies]


def _without_comments(chosen: list[int], blocks: list[Block]) -> list[int]:
    """Unmarked comments weigh as much as a story: a long run of short lines after its last."""
    last = next((index for index in reversed(chosen) if is_prose(blocks[index])), None)
    if last is None:
        return chosen
    lines = [index for index in chosen if index > last and blocks[index].element.tag == "p"]
    box = blocks[last].element.parent
    if box is not None and sum(index >= box.end for index in lines) > _MANY_LINES:
        return [index for index in chosen if index < box.end]
    if len(lines) > 10 * _MANY_LINES:
        return [index for index in chosen if index <= last]
    return chosen


def _repeats_headline(block: Block, blocks: list[Block], metadata: Metadata) -> bool:
    if block.text == metadata.title:
        return True
    if metadata.headline is None or block.element.tag not in HEADINGS:
        return False
    headline = blocks[metadata.headline]
    return block.element is headline.element or block.text == headline.text


def _belongs_to_head(block: Block, document: Document, metadata: Metadata) -> bool:
    """Whether an opening line is the byline, the date, or the headline in another form."""
    text = block.text
    if len(text) > _LONGEST_HEADLINE or text.endswith((".", "。")):
        return False
    if _is_byline(block, metadata):
        return True
    if _is_own_date(block, metadata) or _rewords_headline(block, metadata.title or ""):
        return True
    own = letters(text)
    for title in map(letters, (metadata.title or "", document.meta("og:title"))):
        shorter, longer = sorted((own, title), key=len)
        is_part = longer.endswith(shorter) or (own is shorter and longer.startswith(shorter))
        if is_part and len(shorter) > 0.6 * len(longer):
            return True
    return False


def _is_own_date(block: Block, metadata: Metadata) -> bool:
    dates = find_dates(block.text, metadata.language) if len(block.text) < _LONGEST_KICKER else ()
    is_own = any((metadata.published or "").startswith(str(one.when.day)) for one in dates)
    is_label = block.element.tag not in HEADINGS or not any(map(str.isalpha, block.text))
    return is_own and is_label and _is_dateline(block, metadata)


def _rewords_headline(block: Block, title: str) -> bool:
    """Pages write one headline for search engines and show another."""
    element = block.element
    if not {"h1", "h2"} & {element.tag, element.parent and element.parent.tag}:
        return False
    own, known = (set(_WORD.findall(text.lower())) for text in (block.text, title))
    return len(own & known) >= max(4, 0.7 * len(own), 0.4 * len(known))


def _is_label(blocks: list[Block], index: int) -> bool:
    """A heading such as "Date:", above a short value."""
    block, values = blocks[index], blocks[index + 1 : index + 2]
    is_label = block.element.tag in HEADINGS and _LABEL.fullmatch(block.text) is not None
    return is_label and any(_is_kicker(value) and not value.images for value in values)


def _is_kicker(block: Block) -> bool:
    return len(block.text) < _LONGEST_KICKER and not block.text.endswith((".", "。"))


def _is_stray_warning(block: Block) -> bool:
    """PHP sets the kind, the file and the line in bold. A story that quotes it does not."""
    return len(block.pieces) > 3 and block.element.tag != "pre" and is_php_warning(block.text)


def _is_dateline(block: Block, metadata: Metadata) -> bool:
    """Whether a line is little more than the story's date, authors and source."""
    rest = text = block.text
    if len(text) > _LONGEST_LINE:
        return False
    for dated in reversed(list(find_dates(text, metadata.language))):
        rest = rest[: dated.start] + rest[dated.end :]
    for name in filter(None, (*metadata.authors, metadata.source)):
        rest = rest.replace(name, "")
    left = sum(map(str.isalpha, rest))
    if text.endswith(STOPS):  # "It opens on 3 May 2024." is news
        return rest != text and left <= 3
    is_short = left <= (8 if max(text) > "\u3000" else 24)
    return is_short and (rest != text or block.holder.tag == "time")


def _is_byline(block: Block, metadata: Metadata) -> bool:
    return any(name in block.text for name in metadata.authors) and _is_dateline(block, metadata)


def _is_trailer(block: Block, metadata: Metadata) -> bool:
    """A heading over nothing, a rule, a byline, an editor's name or code, a pager or a prompt."""
    text = block.text
    if len(text) > _LONGEST_LINE:
        return False
    if block.element.tag not in ("td", "li") and _RULE_OR_CODE.fullmatch(text):
        return True
    if _is_byline(block, metadata):
        return True
    heading = block.element.tag in HEADINGS or (text.endswith(":") and text.count(" ") < 5)
    return heading or bool(_TRAILER.fullmatch(text)) or is_pager(text) or is_prompt(text)
