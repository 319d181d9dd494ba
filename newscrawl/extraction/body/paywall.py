"""Whether a paywall cut a story short. One that is for subscribers but came whole is not cut."""

import re
from typing import TYPE_CHECKING

from newscrawl.extraction.document import Document
from newscrawl.extraction.fields.context import is_prose
from newscrawl.extraction.fields.metadata import Metadata
from newscrawl.text import any_of, word_lists

if TYPE_CHECKING:  # the body, in turn, leaves prompts out
    from newscrawl.extraction.body.selection import Body

_LONGEST_OPENING = 2500  # what a publisher gives away at most
_SHORT_OPENING = 900
_BLOCKS_AFTER = 6
_LONGEST_PROMPT = 300

_LISTS = word_lists(__file__)
_PROMPT = any_of(_LISTS["prompts"])
_FILLER = frozenset(_LISTS["filler"].split())
_FILLER_SAMPLE = 120
_WALL = re.compile(r"paywall|regwall|pay-wall|subscriber-only|premium-(?:gate|wall)")


def is_cut_short(document: Document, metadata: Metadata, body: "Body") -> bool:
    size = body.size
    if size > _LONGEST_OPENING:
        return False
    last = body.blocks[-1] if body.blocks else metadata.headline or 0
    shown = bool(body.blocks) or not body.paragraphs
    following = document.blocks[last : last + _BLOCKS_AFTER + 1] if shown else []
    following = [block for block in following if not block.holder.hidden]
    if any(is_prompt(block.text) for block in following):
        return True
    if any(is_filler(block.text) for block in following[1:2] if is_prose(block)):
        return True
    trails_off = not body.paragraphs or body.paragraphs[-1].endswith(("…", "...", "…]"))
    if is_locked(document, metadata):
        stated = _stated_words(metadata)
        is_all_there = 0 < stated <= 1.1 * sum(len(text.split()) for text in body.paragraphs)
        return trails_off or stated > size / 3 or (size < _SHORT_OPENING and not is_all_there)
    walls = (block.element for block in following[1:])
    return (trails_off or size < _SHORT_OPENING) and any(
        _WALL.search(element.names) and element.start > last
        for wall in walls
        for element in (wall, wall.parent or wall)
    )


def is_prompt(text: str) -> bool:
    """Whether a text asks the reader to pay or sign in for the rest."""
    return len(text) <= _LONGEST_PROMPT and bool(_PROMPT.search(text.lower()))


def is_filler(text: str) -> bool:
    """Whether a text is the mock Latin that some paywalls show blurred in place of the story."""
    words = text[:_FILLER_SAMPLE].lower().replace(".", "").replace(",", "").split()
    return 10 * sum(map(_FILLER.__contains__, words)) > 7 * len(words)


def is_locked(document: Document, metadata: Metadata) -> bool:
    """Whether the page says that it is for subscribers."""
    flags = (str(item.get("isAccessibleForFree")).lower() for item in metadata.objects)
    return any(flag.endswith("false") for flag in flags) or any(
        meta.get("property") == "article:content_tier" and meta.get("content") == "locked"
        for meta in document.metas
    )


def _stated_words(metadata: Metadata) -> int:
    counts = (str(item.get("wordCount")) for item in metadata.objects)
    return max((int(count[:9]) for count in counts if count.isdecimal()), default=0)
