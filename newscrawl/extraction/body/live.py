"""Finds a live blog's entries and their times, in its markup and in its JSON-LD."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from html import unescape
from typing import NamedTuple

from newscrawl.dates.parse import read_value
from newscrawl.extraction.body.cues import has_cue
from newscrawl.extraction.body.embedded import paragraphs_in
from newscrawl.extraction.document import HEADINGS, Block, Document, Element
from newscrawl.extraction.fields.context import CLOCK_ALONE, is_prose, spaced
from newscrawl.extraction.fields.metadata import Metadata
from newscrawl.extraction.live_blogs import Entry, LiveBlog
from newscrawl.extraction.regions import Region, Regions
from newscrawl.extraction.render import data_row, paragraphs_of
from newscrawl.extraction.structured_data import Json, tidy

_FEWEST_ENTRIES = 4
_DEEPEST_TIME = 5
_LONGEST_TIME = 50
_SHORTEST_HEADLINE = 25
_OPENING = 40  # letters by which an entry of the data is found on the page
_CLOCK = re.compile(r"(?<![\d:])\d\d?:\d\d(?: ?[AaPp]\.?[Mm]\b\.?)?")
_NO_LETTER = re.compile(r"\W+")


class ShownEntry(NamedTuple):
    time: str | None  # None where the page says only "5 minutes ago"
    blocks: range
    dateline: int
    text: list[int]  # those of its blocks that are surely text


def shown_entries(document: Document, story: range, regions: Regions) -> list[ShownEntry]:
    """A row of boxes that each have a time, and lead to no other story."""
    blocks = document.blocks
    is_declared = document.is_live_blog
    fewest = 1 if is_declared else _FEWEST_ENTRIES
    times = [
        index
        for index in story
        if len(blocks[index].text) < _LONGEST_TIME
        and (CLOCK_ALONE.fullmatch(blocks[index].text) or (is_declared and _is_time(blocks[index])))
    ]
    times = [index for index in times if is_declared or not data_row(blocks[index])]  # a timetable
    # A single time above all the text is the story's own.
    if len(times) < fewest or not (times[1:] or any(map(is_prose, blocks[story.start : times[0]]))):
        return []
    rows: dict[tuple[Element, str], dict[Element, int]] = defaultdict(dict)
    for index in times:
        box = blocks[index].holder
        for _ in range(_DEEPEST_TIME):
            if box.parent is None or box.start < story.start:
                break
            if regions.of(index) is not Region.COMMENTS:
                rows[box.parent, box.tag].setdefault(box, index)
            box = box.parent
    row = max(rows.values(), key=len, default={})
    # Where the row is one of times alone, an entry reaches to the next time.
    ends = [box.start for box in row][1:] + [box.parent.end for box in row if box.parent][-1:]
    entries = []
    for (box, dateline), end in zip(row.items(), ends, strict=True):
        places = range(box.start, min(end if box.end - box.start == 1 else box.end, story.stop))
        text = [n for n in places if _is_text(blocks[n]) and regions.of(n) is Region.CONTENT]
        if is_declared or not any(_is_teaser(blocks[index]) for index in places):
            entries.append(ShownEntry(_time_of(box, blocks[dateline]), places, dateline, text))
    with_text = sum(any([*one.text, *(is_prose(blocks[n]) for n in one.blocks)]) for one in entries)
    return entries if with_text >= max(fewest, len(row) / 3) else []


def _is_time(block: Block) -> bool:
    if block.holder.tag == "time":
        return True
    return not block.text.endswith(".") and bool(_CLOCK.search(spaced(block)))


def _time_of(box: Element, dateline: Block) -> str | None:
    marked = box.node.css_first("time[datetime]")
    if marked is not None and (stated := _iso(marked.attrs.get("datetime"))):
        return stated
    clock = CLOCK_ALONE.fullmatch(dateline.text) or _CLOCK.search(spaced(dateline))
    return clock[0] if clock else None


def _iso(value: object) -> str | None:
    dated = read_value(value, None, False, None) if isinstance(value, str) else None
    return dated.when.iso() if dated and dated.when.clock else None


def _is_teaser(block: Block) -> bool:
    return block.link_share > 0.8 and block.linked > _SHORTEST_HEADLINE and block.element.tag != "p"


def _is_text(block: Block) -> bool:
    if block.link_share > 0.5 or block.holder.hidden or block.holder.tag == "time":
        return False
    if block.element.tag in HEADINGS:
        return len(block.text) > _SHORTEST_HEADLINE
    is_sentence = block.text.endswith((".", "!", "?", "。", '"', "”"))
    return block.element.tag == "p" and is_sentence and not has_cue(block.text)


def timed_paragraphs(
    blocks: list[Block], chosen: list[int], entries: list[ShownEntry]
) -> list[str]:
    """The chosen blocks, with each entry's time before its text."""
    paragraphs, done = [], 0
    datelines = {entry.dateline for entry in entries if entry.time}
    chosen = [index for index in chosen if index not in datelines]
    for entry in entries:
        first = bisect_left(chosen, entry.blocks.start)
        if entry.time and first < len(chosen) and chosen[first] in entry.blocks:
            paragraphs += [*paragraphs_of(blocks[n] for n in chosen[done:first]), f"[{entry.time}]"]
            done = first
    return paragraphs + paragraphs_of(blocks[index] for index in chosen[done:])


def with_declared_entries(paragraphs: list[str], metadata: Metadata) -> list[str]:
    """Give the entries on the page their stated times, and add those that only the data has."""
    declared = [entry for item in metadata.objects for entry in _declared_entries(item)]
    if not declared:
        return paragraphs
    shown = LiveBlog.of(paragraphs)
    if not shown.entries:
        shown = LiveBlog.of(_cut_into_entries(paragraphs, declared))
    places: dict[str, list[int]] = defaultdict(list)
    for place, entry in enumerate(shown.entries):
        for text in entry.paragraphs:
            places[_opening(text)].append(place)
    unshown, dated = [], set()
    for entry in declared:
        found = (n for text in entry.paragraphs[:2] for n in places.get(_opening(text), ()))
        if (own := next((place for place in found if place not in dated), None)) is None:
            unshown.append(entry)
        else:
            dated.add(own)
            shown.entries[own] = shown.entries[own]._replace(time=entry.time)
    return shown.with_older(unshown).paragraphs


def _cut_into_entries(paragraphs: list[str], declared: list[Entry]) -> Iterator[str]:
    """Where the markup shows no times, the data says where each entry begins."""
    entries = {_opening(text): entry for entry in declared for text in entry.paragraphs[:2]}
    current = None
    for text in paragraphs:
        if (entry := entries.get(_opening(text), current)) and entry is not current:
            current = entry
            yield f"[{entry.time}]"
        yield text


def _declared_entries(item: Json) -> Iterator[Entry]:
    updates = item.get("liveBlogUpdate")
    for update in updates if isinstance(updates, list) else [updates]:
        if not isinstance(update, dict):
            continue
        time = _iso(update.get("datePublished") or update.get("dateModified"))
        headline, body = update.get("headline"), update.get("articleBody") or update.get("text")
        texts = paragraphs_in(unescape(body)) if isinstance(body, str) else []
        headline = tidy(headline) if isinstance(headline, str) else ""
        # Some systems make a headline of the text's first words.
        if headline and not (texts and _opening(texts[0])[:20] in _opening(headline)):
            texts.insert(0, headline)
        if time and texts:
            yield Entry(time, texts)


def _opening(text: str) -> str:
    return _NO_LETTER.sub("", text[: 3 * _OPENING])[:_OPENING]
