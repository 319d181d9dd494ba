"""Everything on a page that may state when its story was published."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, tzinfo
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from newscrawl.dates.datelines import PUBLISHED_METAS, kind_of_meta
from newscrawl.dates.parse import NO_YEAR, FoundDate, find_dates, read_value
from newscrawl.dates.partial import PartialTime
from newscrawl.dates.relative import find_relative
from newscrawl.dates.words import BARE, MONTHS, OTHER, UPDATED, before_date
from newscrawl.extraction.document import Block, Element, is_json_ld
from newscrawl.extraction.fields.context import AWAY, Area, Context, is_prose, spaced
from newscrawl.extraction.fields.ranking import band, flags
from newscrawl.extraction.structured_data import Json, StructuredData
from newscrawl.text import width

_MOST_LINES = 6
_MOST_TIMES = 4
_MOST_METAS = 16
_SHORT_LINE, _LONGEST_LINE = 40, 240
_LONGEST_SCRIPT = 150_000

_KEYS = {"datePublished": (), "dateCreated": ("ld:created",), "dateModified": ("updated",)}
_MAY_HOLD_DATE = re.compile(r"\d(?:\d\d\d|[-./:月월]\s?\d)")
_DIGIT = re.compile(r"\d")
_POSTED_NOTE = re.compile(
    r"(?:This|Dieser|Der|Cet|Cette|Esta|Este|Dit) \w+ (?:was|wurde|a été|fue|foi|werd)"
    r" (?=.{0,200}(?:posted|publi|veröffentl|geschrieben|erstellt|gepost|geplaatst))"
)
_MAY_HOLD_CLOCK = re.compile(r"\d(?:\s?[:：hH时時点시]\s?\d|\.\d\d(?![.\d])|\s?[apAP]\.?[mM])")
_DATE_NAMES = re.compile(r"date|time|datum|publi|posted|created|fecha|meta|byline|info|source")
_PUBLISHED_NAMES = re.compile(r"publi|pub[-_]?(?:date|time)|posted|created|entry-date|post-date")
_UPDATED_NAMES = re.compile(r"updat|modif")
_TODAY_NAMES = re.compile(
    r"\btoday|today[-_]?date|current[-_]?(?:date|time)|clock|(?:header|top|bar)[-_]?date"
)
_CLOCK_ALONE = re.compile(r"\d\d?:\d\d[\w .:]{0,12}")
_LABEL = re.compile(r"[^\d:：]{2,22}[:：]?")
_PLACE = re.compile(r"\(?|[^\d.]{2,30}(?:[,(/]|, (?:den|le)| vom| du)\s?")
_AFTER_OPENING = re.compile(r"\s?[-–—:|)/]|\.?\s[„“\"A-ZÄÖÜ]")
# It starts at "ub" because a search for a literal is many times faster than for [pP].
_IN_SCRIPT = re.compile(
    r"ub(?<=[pP]ub)(?:lish(?:ed)?|lication)?[_-]?(?:[dD]ate|[tT]ime|[aA]t|[oO]n)?(?:_?[tT]ime)?"
    r"""\\?["']?\s?[:=]\s?\\?["']?(\d[-\d/:TZ+. ]{7,34})"""
)


@dataclass(slots=True)
class DateCandidate:
    when: PartialTime
    origin: str  # becomes Article.published_from
    features: set[str]
    other_day: date | None = None


class DateReader(NamedTuple):
    """How this page's dates are to be read."""

    language: str | None
    month_first: bool
    fetched: float | None
    zone: tzinfo | None

    def candidate(self, text: str | None, origin: str, *features: str) -> Iterator[DateCandidate]:
        if text and (dated := read_value(text, self.language, self.month_first, self.zone)):
            yield DateCandidate(dated.when, origin, {*features}, dated.other_day)


def in_json_ld(data: StructuredData, reader: DateReader) -> list[DateCandidate]:
    """The story's dates, or else the page's."""
    found: list[DateCandidate] = []
    for place, story in enumerate(data.stories[:3]):
        found += _in_object(story, data, reader, "ld:story", ["ld:later"] if place else [])
    if not any("stated" in one.features for one in found):
        stories = set(map(id, data.stories))
        for item in [item for item in data.objects if id(item) not in stories][:20]:
            found += _in_object(item, data, reader, "ld:page", [])
    return found


def _in_object(
    item: Json, data: StructuredData, reader: DateReader, kind: str, more: list[str]
) -> Iterator[DateCandidate]:
    for key in filter(item.__contains__, _KEYS):
        for text in data.texts(_as_text(item[key]))[:1]:
            yield from reader.candidate(text, "json-ld", *(_KEYS[key] or (kind, "stated")), *more)


def _as_text(value: object) -> object:
    return str(value) if isinstance(value, int) and abs(value) < 10**14 else value


def in_metas(data: StructuredData, reader: DateReader) -> Iterator[DateCandidate]:
    for name in islice(filter(kind_of_meta, data.metas), _MOST_METAS):
        kind = kind_of_meta(name) or ""
        features = [kind, "stated"] if kind in PUBLISHED_METAS else [kind]
        if len(set(data.metas[name])) > 2:
            features.append("meta:many")
        yield from reader.candidate(data.metas[name][0], "meta", *features)


def in_scripts(context: Context, reader: DateReader) -> Iterator[DateCandidate]:
    """The first value in a script under a name such as `publishDate`. Other names do not count."""
    for node in context.document.scripts[:60]:
        text = "" if is_json_ld(node) else node.text()
        if found := _IN_SCRIPT.search(text, 0, _LONGEST_SCRIPT):
            yield from reader.candidate(found[1], "script", "script")
            return


def in_elements(
    context: Context, reader: DateReader, area: Area, *, only_local: bool = False
) -> Iterator[DateCandidate]:
    """Machine-readable times on <time>, <abbr> and microdata elements."""
    below, above = area
    if above.stop == below.start:
        elements = context.elements_in(range(above.start, below.stop))
    else:
        elements = context.elements_in(below) + context.elements_in(above)
    marked = [
        element
        for element in elements
        if element.tag in ("time", "abbr")
        or "datetime" in element.attrs
        or "content" in element.attrs
    ]
    marked.sort(key=lambda element: abs(element.start - context.headline.stop))
    for element in marked[:_MOST_TIMES]:
        get = element.attrs.get
        value = get("datetime") or get("title")
        if not value and "date" in element.names:
            value = get("content")
        for candidate in reader.candidate(value, "time", "time"):
            if only_local and (candidate.when.offset == 0 or not candidate.when.is_timed):
                continue
            candidate.features |= context.describe(element.start, element) | _name_features(element)
            candidate.features |= _cue_features(_words_before(context, element), candidate.features)
            if element.end > element.start and _is_within_prose(
                context.blocks[element.start], element
            ):
                candidate.features.add("sentence")
            yield candidate


def _is_within_prose(block: Block, element: Element) -> bool:
    return element.end == element.start + 1 and is_prose(block) and block.holder is not element


def _words_before(context: Context, element: Element) -> str:
    """The text that leads up to the date in an element."""
    if element.start >= len(context.blocks) or element.end == element.start:
        return ""
    line, own = spaced(context.blocks[element.start])[:_LONGEST_LINE], element.text[:_LONGEST_LINE]
    before = line[: max(line.find(own[:12]), 0)] + re.split(r"\d", own, maxsplit=1)[0]
    return before if len(before) > 10 else f"{_label_above(context, element.start)} {before}"


def in_text(
    context: Context, reader: DateReader, area: Area, *, only_local: bool = False
) -> Iterator[DateCandidate]:
    """Dates in the short lines of the page, the nearest to the headline first.

    `only_local` passes over those that cannot show the outlet's own clock.
    """
    blocks, start = context.blocks, context.headline.stop
    below, above = area
    lines = 0
    for index in (*below, *reversed(above)):
        if index in context.headline:
            continue
        block = blocks[index]
        if not only_local and index >= context.lead and _POSTED_NOTE.match(block.text):
            yield from _in_note(context, reader, index)
            continue
        if len(block.text) > _LONGEST_LINE:
            if not only_local and index in context.prose[:3]:
                yield from _opening(context, reader, index)
            continue
        close = -3 <= index - start < 8 and index < context.lead
        sign = _DIGIT if close and len(block.text) < _SHORT_LINE else _MAY_HOLD_DATE
        if (close and reader.fetched) or sign.search(block.text):
            if only_local and not _may_hold_clock(blocks[index : index + 2]):
                continue
            found = list(_in_line(context, reader, index, close))
            yield from found
            lines += bool(found)
            if lines == _MOST_LINES:
                return


def _may_hold_clock(lines: list[Block]) -> bool:
    return bool(_MAY_HOLD_CLOCK.search(lines[0].text) or _CLOCK_ALONE.fullmatch(lines[-1].text))


def _in_note(context: Context, reader: DateReader, index: int) -> Iterator[DateCandidate]:
    """Blogs end with "This entry was posted on 3 May 2024 and is filed under Ferries"."""
    block = context.blocks[index]
    text = block.text[: 2 * _LONGEST_LINE]
    dated = next(find_dates(text, reader.language, reader.month_first, reader.zone), None)
    if dated and before_date(text[: dated.start]) != UPDATED:
        features = {"text", "cue:published", *context.describe(index, block.holder)}
        yield DateCandidate(dated.when, "text", features - {"after_link"}, dated.other_day)


def _opening(context: Context, reader: DateReader, index: int) -> Iterator[DateCandidate]:
    """A press release has its date where its text begins: "Dover, 3 May 2024 - The ferry…"."""
    block = context.blocks[index]
    text = block.text[:70]
    dated = next(find_dates(text, reader.language, reader.month_first, reader.zone), None)
    if dated and _opens(text, dated):
        features = {"text", "opening", *context.describe(index, block.holder)}
        yield DateCandidate(dated.when, "text", features, dated.other_day)


def _opens(text: str, dated: FoundDate) -> bool:
    before, after = text[: dated.start], text[dated.end :]
    return bool(_PLACE.fullmatch(before) and _AFTER_OPENING.match(after))


def _in_line(
    context: Context, reader: DateReader, index: int, close: bool
) -> Iterator[DateCandidate]:
    block = context.blocks[index]
    text = spaced(block)
    if close and len(text) <= 4 and text.isdigit():  # a date set as a calendar's leaf
        first = index - 1 if index and context.blocks[index - 1].text.lower() in MONTHS else index
        text = " ".join(spaced(part)[:20] for part in context.blocks[first : first + 3])
    elif close and len(text) < _SHORT_LINE:
        below = (part.text for part in context.blocks[index + 1 : index + 2])
        text = " ".join((text, *filter(_CLOCK_ALONE.fullmatch, below)))
    dates = list(find_dates(text, reader.language, reader.month_first, reader.zone))[:3]
    origin = "text"
    if not dates and close and reader.fetched is not None and width(text) < 100:
        when = None if is_prose(block) else find_relative(text, reader.fetched, reader.zone)
        dates, origin = [FoundDate(when, 0, len(text))] if when else [], "relative"
    if not dates:
        return
    place = context.describe(index, block.holder) | _name_features(block.holder)
    rest = width(text) - sum(width(text[dated.start : dated.end]) for dated in dates)
    done = 0
    for dated in dates:
        before = text[done : dated.start]
        if not done and len(before) < 4:
            before = f"{_label_above(context, index)} {before}"
        if origin == "relative":
            before = re.split(r"\d", text, maxsplit=1)[0]
        features = {origin, band("rest", rest, 3, 20, 50, 100), *place}
        features |= _cue_features(before, place) | flags(
            second=done,
            leads_line=dated.start < 3
            and (rest < 12 or text[dated.end :].startswith((" |", " ·", " •"))),
            sentence=rest and _in_sentence(block.pieces, text, dated),
            opening=rest > 30
            and context.headline.stop <= index <= context.lead
            and _opens(text, dated),
            yearless=dated.when.day.year == NO_YEAR,
            # Chinese portals stamp their metadata anew each time that they rebuild a page.
            chinese_dateline=reader.language == "zh" and close and dated.when.clock and rest < 100,
            timed_line=dated.when.clock and context.zone(index) != AWAY,
            heading=block.element.tag in ("h1", "h2", "h3"),
        )
        yield DateCandidate(dated.when, origin, features, dated.other_day)
        done = dated.end


def _in_sentence(pieces: list[str], text: str, dated: FoundDate) -> bool:
    """Whether the date is part of running text, as the date of an event is."""
    written = text[dated.start : dated.end]
    piece = next((piece for piece in pieces if written in piece), "").strip()
    rest = piece.replace(written, "")
    if width(rest) > 90:
        return True
    if dated.when.clock or not rest.endswith((".", "。", "!", "?")):
        return False
    return rest.endswith("。") or sum(word[0].islower() for word in rest.split()) > 2


def _label_above(context: Context, index: int) -> str:
    """The block before, if it is only a label such as "Published"."""
    text = context.blocks[index - 1].text if index and index - 1 not in context.headline else ""
    return text if _LABEL.fullmatch(text) and before_date(text) != OTHER else ""


def _cue_features(before: str, known: set[str]) -> set[str]:
    cue = before_date(before)
    if cue == UPDATED or (cue == BARE and "named_updated" in known):
        return {"updated"}
    return {f"cue:{cue}"}


def _name_features(element: Element) -> frozenset[str]:
    own = element.names[:200] + (" pubdate" if "pubdate" in element.attrs else "")
    return _features_of_names(own, element.parent.names[:200] if element.parent else "")


@lru_cache(maxsize=2048)
def _features_of_names(own: str, parent: str) -> frozenset[str]:
    names = f"{own} {parent}"
    return frozenset(
        flags(
            named_date=_DATE_NAMES.search(names),
            named_published=_PUBLISHED_NAMES.search(names),
            named_updated=_UPDATED_NAMES.search(own) and not _PUBLISHED_NAMES.search(own),
            named_today=_TODAY_NAMES.search(names),
        )
    )
