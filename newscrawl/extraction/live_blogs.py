"""The entries of a live blog, which look like teasers or comments and are the story."""

import re
from collections import defaultdict

from newscrawl.extraction.body_wording import has_cue
from newscrawl.extraction.document import HEADINGS, Block, Document, Element
from newscrawl.extraction.regions import Region, Regions

_FEWEST_ENTRIES = 4
_DEEPEST_STAMP = 5
_LONGEST_STAMP = 40
_HEADLINE = 25
CLOCK_ALONE = re.compile(r"\d\d?[:.h]\d\d(?: ?[AaPp]\.?[Mm]\.?)?(?: (?:[A-Z]{2,4}|Uhr))?")


def is_live_blog(document: Document) -> bool:
    return any("LiveBlogPosting" in text for text in document.json_ld)


def live_entries(document: Document, story: range, regions: Regions) -> list[int]:
    """The text in a row of boxes that each have a time, and lead to no other story."""
    blocks = document.blocks
    is_declared = is_live_blog(document)
    stamps = [
        index
        for index in story
        if len(blocks[index].text) < _LONGEST_STAMP
        and (
            CLOCK_ALONE.fullmatch(blocks[index].text)
            or (is_declared and blocks[index].holder.tag == "time")
        )
    ]
    rows: dict[tuple[Element, str], dict[Element, None]] = defaultdict(dict)
    for index in stamps:
        box = blocks[index].holder
        for _ in range(_DEEPEST_STAMP):
            if (
                box.parent is None
                or box.start < story.start
                or regions.of(index) is Region.COMMENTS
            ):
                break
            rows[box.parent, box.tag][box] = None
            box = box.parent
    row = max(rows.values(), key=len, default={})
    entries = [range(box.start, min(box.end, story.stop)) for box in row]
    entries = [one for one in entries if not any(_is_teaser(blocks[index]) for index in one)]
    if len(entries) < max(_FEWEST_ENTRIES, len(row) / 2):
        return []
    return [
        index
        for entry in entries
        for index in entry
        if _is_text(blocks[index]) and regions.of(index) is Region.CONTENT
    ]


def _is_teaser(block: Block) -> bool:
    return block.link_share > 0.8 and block.linked > _HEADLINE and block.element.tag != "p"


def _is_text(block: Block) -> bool:
    if block.link_share > 0.5 or block.holder.hidden or block.holder.tag == "time":
        return False
    if block.element.tag in HEADINGS:
        return len(block.text) > _HEADLINE
    is_sentence = block.text.endswith((".", "!", "?", "。", '"', "”"))
    return block.element.tag == "p" and is_sentence and not has_cue(block.text)
