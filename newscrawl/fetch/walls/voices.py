"""Sorts a page's text by who speaks in it: a wall, the site, or a reporter."""

import re
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto

from newscrawl.fetch.walls.phrases import normalise, phrase_book, weight

SENTENCE = 40  # by phrases.weight, like every amount here

_MAX_BLOCKS = 300
_OPENING = 15
_QUOTED = re.compile(
    r'"[^"]{1,300}"|[“„«「『‘][^“”„«»「」『』]{1,300}[”“»」』’](?![a-z])'
    r"|(?<!\w)'[^']{1,200}'(?!\w)"
)
_DATE = re.compile(r"(?:19|20)\d\d[-/.年]\d|\d.{1,15}\b(?:19|20)\d\d\b")


class Voice(Enum):
    WALL = auto()  # says one of a wall's phrases
    SMALL_PRINT = auto()  # speaks to the reader about cookies, browsers and the like
    PERSONAL = auto()  # speaks to the reader about something else
    TECHNICAL = auto()  # reports on cookies, browsers and the like
    NARRATIVE = auto()  # reports on anything else
    LABEL = auto()  # too short to tell


@dataclass(slots=True)
class Prose:
    voices: list[Voice] = field(default_factory=list)  # block by block
    amount: Counter[Voice] = field(default_factory=Counter)
    said: Counter[str] = field(default_factory=Counter)  # Voice.WALL, by wall
    dated: bool = False  # a dateline comes before any report

    @property
    def wall_like(self) -> int:
        return self.amount[Voice.WALL] + self.amount[Voice.SMALL_PRINT]

    @property
    def personal(self) -> int:
        return self.amount[Voice.PERSONAL]

    @property
    def reported(self) -> int:
        return self.amount[Voice.NARRATIVE] + self.amount[Voice.TECHNICAL]


def read_prose(blocks: list[str], first_under_heading: int) -> Prose:
    prose = Prose()
    for index, block in enumerate(blocks[:_MAX_BLOCKS]):
        size = weight(block)
        voice, wall = _voice_of(block, size)
        if not wall and is_dateline(block):
            voice = Voice.LABEL
            # One above the heading is the masthead's.
            prose.dated |= index >= first_under_heading and not prose.reported and "©" not in block
        prose.voices.append(voice)
        prose.amount[voice] += size
        if wall:
            prose.said[wall] += size
    return prose


def is_dateline(block: str) -> bool:
    return weight(block) < 1.5 * SENTENCE and _DATE.search(block) is not None


def addresses_reader(block: str) -> bool:
    return phrase_book().personal.find(_unquoted(block)) is not None


def _unquoted(block: str) -> str:
    return normalise(_QUOTED.sub(" ", block[:1000]))


def _voice_of(block: str, size: int) -> tuple[Voice, str | None]:
    book = phrase_book()
    text = _unquoted(block)
    personal = book.personal.find(text) is not None
    hit = book.says.find(text)
    # A report has the phrase somewhere within a sentence about other people.
    opens = hit and hit.start < _OPENING and size < 3 * SENTENCE
    spoken = hit and (personal or opens or hit.length * 3 > len(text))
    if hit and spoken and not (hit.wall == "region" and "video" in text):
        return Voice.WALL, hit.wall
    if size < SENTENCE:
        return Voice.LABEL, None
    if book.topics.find(text):
        return Voice.SMALL_PRINT if personal else Voice.TECHNICAL, None
    return Voice.PERSONAL if personal else Voice.NARRATIVE, None
