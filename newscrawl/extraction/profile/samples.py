"""A page as learning sees it: its lines by place, what it gave alone, and what its feed said."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from newscrawl.dates.partial import PartialTime
from newscrawl.extraction.body.selection import Body
from newscrawl.extraction.document import HEADINGS, Block, Document
from newscrawl.extraction.fields.authors import clean_names
from newscrawl.extraction.fields.metadata import Metadata
from newscrawl.extraction.profile.places import extent, is_head_line, place_of
from newscrawl.records import Page
from newscrawl.text import text_size

_MOST_LINES = 3000
_LINES_AFTER = 40  # the last chosen one
_ABOVE, _BELOW = 12, 25
_FROM_THE_TOP = 150


class Line(Struct, gc=False):
    block: Block
    text: str
    place: str
    size: int
    is_chosen: bool  # for the body, by the page alone

    @property
    def tag(self) -> str:
        return self.block.element.tag

    @property
    def tagged_place(self) -> str:
        return f"{self.place} {self.tag}".lstrip()

    @property
    def is_heading(self) -> bool:
        return self.tag in HEADINGS

    @property
    def is_link(self) -> bool:
        return self.block.link_share > 0.5


class Sample(NamedTuple):
    lines: list[Line]  # near the body
    texts: dict[str, int]  # where each stands among them
    extents: dict[str, range]  # of the story among them, if its body stood at this place
    head: list[Block]  # the short lines around the headline
    page_title: str
    # What the page alone gave.
    title: str
    authors: list[str]
    published: PartialTime | None
    image: str | None
    language: str | None
    # What its feed said.
    feed_title: str
    feed_authors: list[str]
    feed_time: PartialTime | None


def head_of(document: Document, metadata: Metadata) -> list[Block]:
    """The blocks around the headline."""
    at = metadata.headline
    start, stop = (0, _FROM_THE_TOP) if at is None else (max(at - _ABOVE, 0), at + _BELOW)
    return document.blocks[start : min(stop, metadata.end)]


def sample_of(page: Page, document: Document, metadata: Metadata, body: Body) -> Sample:
    """`metadata` is read without the feed's date, which is to be compared with it."""
    blocks, chosen = document.blocks, set(body.blocks)
    near = near_body(body.blocks, metadata)
    lines = [
        Line(block, block.text, place_of(block.element), text_size(block.text), index in chosen)
        for index, block in enumerate(blocks[near.start : near.stop], near.start)
    ]
    at: dict[str, list[int]] = {}
    for index, line in zip(near, lines, strict=True):
        if line.is_chosen:
            at.setdefault(line.place, []).append(index)
    extents = {place: extent(blocks, found[0], found[-1]) for place, found in at.items()}
    return Sample(
        lines=lines,
        texts={line.text: index for index, line in enumerate(lines)},
        extents={p: range(e.start - near.start, e.stop - near.start) for p, e in extents.items()},
        head=list(filter(is_head_line, head_of(document, metadata))),
        page_title=document.title,
        title=metadata.title or "",
        authors=metadata.authors,
        published=_time(metadata.published),
        image=metadata.image,
        language=metadata.language,
        feed_title=page.labels.title if page.labels else "",
        feed_authors=clean_names(page.labels.author, metadata.language) if page.labels else [],
        feed_time=_time(page.published_hint),
    )


def near_body(chosen: Sequence[int], metadata: Metadata) -> range:
    """The blocks from the headline to a little below the chosen ones."""
    if not chosen:
        return range(0)
    start = chosen[0] if metadata.headline is None else min(chosen[0], metadata.headline + 1)
    return range(start, min(chosen[-1] + _LINES_AFTER, metadata.end))[:_MOST_LINES]


def _time(iso: str | None) -> PartialTime | None:
    try:
        return PartialTime.from_iso(iso) if iso else None
    except ValueError:
        return None
