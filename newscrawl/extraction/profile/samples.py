"""What learning keeps of a page, so that no two parsed pages are held at once."""

from collections.abc import Sequence
from typing import NamedTuple

from newscrawl.dates.partial import PartialTime
from newscrawl.extraction.body.cues import has_cue
from newscrawl.extraction.body.selection import Body
from newscrawl.extraction.document import HEADINGS, Document
from newscrawl.extraction.fields.authors import clean_names
from newscrawl.extraction.fields.context import spaced
from newscrawl.extraction.fields.metadata import Metadata
from newscrawl.extraction.profile.places import Places
from newscrawl.records import Page
from newscrawl.text import text_size

_MOST_LINES = 3000
_LONGEST_TEXT = 2000
_LONGEST_HEAD_LINE = 250
_ABOVE, _BELOW = 12, 25
_FROM_THE_TOP = 150
_EMPHASIS = frozenset({"em", "i", "b", "strong", "small"})


class Line(NamedTuple):
    text: str
    place: str
    size: int
    is_chosen: bool  # for the body, by the page alone
    tag: str
    is_hidden: bool
    is_link: bool
    stands_out: bool  # by its wording, emphasis or links

    @property
    def is_heading(self) -> bool:
        return self.tag in HEADINGS


class Sample(NamedTuple):
    lines: list[Line]
    extents: dict[str, range]  # of the story, if its body stood at this place
    head: dict[str, str]  # the first short line at each place around the headline
    headline: int | None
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


def head_of(document: Document, metadata: Metadata) -> Sequence[int]:
    """The short blocks around the headline."""
    blocks, at = document.blocks, metadata.headline
    near = range(_FROM_THE_TOP) if at is None else range(max(at - _ABOVE, 0), at + _BELOW)
    return [n for n in near if n < metadata.end and len(blocks[n].text) <= _LONGEST_HEAD_LINE]


def sample_of(page: Page, document: Document, metadata: Metadata, body: Body) -> Sample:
    """`metadata` is read without the feed's date, which is to be compared with it."""
    places, chosen = Places(document), set(body.blocks)
    lines = [
        Line(
            block.text[:_LONGEST_TEXT],
            places.of(block.element),
            text_size(block.text),
            index in chosen,
            block.element.tag,
            block.holder.hidden,
            block.link_share > 0.5,
            block.holder.tag in _EMPHASIS or block.link_share > 0.2 or has_cue(block.text),
        )
        for index, block in enumerate(document.blocks[:_MOST_LINES])
    ]
    head: dict[str, str] = {}
    for index in head_of(document, metadata):
        if not (block := document.blocks[index]).holder.hidden:
            head.setdefault(places.of_line(block), spaced(block))
    chosen_places = {line.place for line in lines if line.is_chosen}
    return Sample(
        lines=lines,
        extents={place: places.extent(place, body.blocks) for place in chosen_places},
        head=head,
        headline=metadata.headline,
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


def _time(iso: str | None) -> PartialTime | None:
    try:
        return PartialTime.from_iso(iso) if iso else None
    except ValueError:
        return None
