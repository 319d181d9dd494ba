"""Adds the parts of a story that the model passed over."""

import re
from itertools import pairwise

from newscrawl.dates.parse import find_dates
from newscrawl.extraction.body.cues import MARK, has_cue, marks_of
from newscrawl.extraction.body.setting import Paragraphs, marks_in, setting_of, style_of
from newscrawl.extraction.document import HEADINGS, Block, Element
from newscrawl.extraction.fields.context import is_prose
from newscrawl.extraction.fields.metadata import Metadata
from newscrawl.extraction.notices import is_note

STOPS = tuple('.!?。！？"”»“’」।؟')
_DEEPEST_PLAIN = 6
_LONGEST_GAP = 400
_LONGEST_BREAK = 3  # blocks between two paragraphs
_FARTHEST_NOTE = 6  # blocks below the story
_SHORTEST_NOTE = 15
POST = re.compile(r"tweet|twitter|instagram|tiktok|bluesky|mastodon|text-post|fb-xfbml")
_CREDIT = re.compile(r"^[—–]|\(@[\w.]+\)|^.{0,30}Instagram.{0,12}$")
_HARMLESS = sum(MARK[f"{name}_tag"] for name in ("list", "table", "quote", "bold"))
_FOREIGN = sum(
    MARK[name]
    for name in (
        *(
            "comments",
            "menu",
            "footer",
            "sidebar",
            "related",
            "share",
            "promo",
            "advert",
            "caption",
        ),
        *("byline", "legal", "overlay", "pager", "unseen", "aside_tag", "footer_tag", "form_tag"),
    )
)


def with_parts_between(chosen: list[int], blocks: list[Block], story: Paragraphs) -> list[int]:
    """Add the subheadings, tables and quotations that stand among the chosen blocks."""
    added: list[int] = []
    for before, after in pairwise(chosen):
        if after - before == 1 or not story.places[0] <= before < after <= story.places[-1]:
            continue
        for index in range(before + 1, min(after, before + _LONGEST_GAP)):
            block = blocks[index]
            if block.holder.hidden:
                continue
            if block.element.tag in HEADINGS:
                is_part = index + 1 == after and _is_subheading(block, blocks[after], story)
            elif after - before == 2 and style_of(block.element) == story.style:
                is_part = _is_linking_line(block)
            else:
                is_part = _is_cell_or_quotation(block, blocks, story)
            if is_part:
                added.append(index)
    return sorted(chosen + added) if added else chosen


def _is_subheading(block: Block, following: Block, story: Paragraphs) -> bool:
    if block.linked or style_of(following.element) != story.style or has_cue(block.text):
        return False
    boxes = story.own_boxes(block)
    is_alone = not boxes or boxes[-1].end - boxes[-1].start == 1
    return is_alone and not marks_in(boxes) & (_FOREIGN | MARK["teaser"])


def _is_linking_line(block: Block) -> bool:
    """A paragraph that is largely a link. If it leads to another story, it goes as clutter."""
    return block.element.tag == "p" and 0.5 < block.link_share < 0.8 and not block.images


def _is_cell_or_quotation(block: Block, blocks: list[Block], story: Paragraphs) -> bool:
    element = block.element
    tags = (element.tag, element.parent and element.parent.tag)
    is_cell = "td" in tags or "th" in tags
    if not (is_cell or ("blockquote" in tags and is_prose(block))):
        return False
    boxes = story.own_boxes(block)
    if marks_in(boxes) & _FOREIGN:
        return False
    if not is_cell:
        return True
    table = next((box for box in boxes if box.tag == "table"), None)
    if table is None or table.end - table.start < 4:
        return False
    cells = blocks[table.start : min(table.end, table.start + 20)]
    return sum([cell.link_share for cell in cells]) < 0.4 * len(cells)


def with_like_paragraphs(chosen: list[int], blocks: list[Block], story: Paragraphs) -> list[int]:
    """Add the paragraphs that are set like the story's and stand beside them.

    They may also go on in another box of the same name, as after an advertisement.
    """
    if story.style[0] != "p":
        return chosen
    homes = {blocks[index].element.parent for index in story.places}
    known, last, added = set(chosen), chosen[-1], []
    for index in range(max(story.places[0] - _LONGEST_BREAK, 0), len(blocks)):
        if index in known:
            continue
        block = blocks[index]
        if index > last and (index > last + _LONGEST_BREAK + 1 or _is_teaser(block)):
            break
        if (
            block.element.tag != "p"
            or not _is_bare_prose(block)
            or style_of(block.element) != story.style
        ):
            continue
        is_named = index > last and (story.style[1] or story.style[3])
        if block.element.parent in homes or (
            is_named
            and _tags_around(block.element) == _tags_around(blocks[story.places[-1]].element)
        ):
            added.append(index)
            last = max(last, index)
    return sorted(chosen + added) if added else chosen


def _is_teaser(block: Block) -> bool:
    return block.link_share > 0.8 and block.element.tag != "p"


def _is_bare_prose(block: Block) -> bool:
    """Italics, a picture above or a cue make it a caption, a biography or an appeal."""
    is_bare = block.holder is block.element and block.link_share < 0.4 and not block.images
    return is_bare and is_prose(block) and not has_cue(block.text)


def _tags_around(element: Element) -> list[str]:
    return [tag for tag, _ in setting_of(element)]


def with_plain_neighbours(chosen: list[int], blocks: list[Block], metadata: Metadata) -> list[int]:
    """Add the bare lines between chosen blocks, and the bare sentences before and after them.

    The model tends to drop short lines, which on most pages are labels. Those have names or links.
    """
    homes = {blocks[index].element.parent for index in chosen}
    first = 0 if metadata.headline is None else metadata.headline + 1

    def sentences_in(places: range) -> list[int]:
        run: list[int] = []
        length = 0
        for index in places[:_LONGEST_GAP]:
            block = blocks[index]
            if not is_plain(block, homes) or (places.step < 0 and _may_be_byline(block, metadata)):
                break
            if block.text.endswith(STOPS):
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
            if all(is_plain(blocks[index], homes) for index in gap):
                added += gap
    return sorted(chosen + added)


def is_plain(block: Block, homes: set[Element | None]) -> bool:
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


def _may_be_byline(block: Block, metadata: Metadata) -> bool:
    return any(name in block.text for name in metadata.authors) or any(find_dates(block.text))


def with_quoted_posts(chosen: list[int], blocks: list[Block]) -> list[int]:
    """Add the post that follows a paragraph, and the quotation or the list that one announces."""
    added = set(chosen)
    for index in [index for index in chosen if index + 1 not in added]:
        is_announced = blocks[index].text.endswith((":", "："))
        tags = ("blockquote", "ul", "ol") if is_announced else ("blockquote",)
        for at in range(index + 1, min(index + _LONGEST_GAP, len(blocks))):
            block = blocks[at]
            box = None if at in added else _box_around(block, tags)
            if box is None or not (is_announced or POST.search(box.names)):
                break
            is_credit = _CREDIT.search(block.text) or block.link_share > 0.8
            if not is_credit and not block.holder.hidden:
                added.add(at)
    return sorted(added)


def _box_around(block: Block, tags: tuple[str, ...]) -> Element | None:
    element: Element | None = block.element
    for _ in range(_DEEPEST_PLAIN):
        if element is None or element.tag in tags:
            return element
        element = element.parent
    return None


def with_notes(chosen: list[int], blocks: list[Block], metadata: Metadata) -> list[int]:
    """A correction or a retraction belongs to the story, even in a box above or below it."""
    if not chosen:
        return chosen
    first = chosen[0] if metadata.headline is None else min(metadata.headline + 1, chosen[0])
    notes = [
        index
        for index in {*range(first, min(chosen[-1] + _FARTHEST_NOTE, len(blocks)))} - {*chosen}
        if len(blocks[index].text) > _SHORTEST_NOTE
        and is_note(blocks[index].text)
        and blocks[index].link_share < 0.5
        and not blocks[index].holder.hidden
    ]
    return sorted(chosen + notes)
