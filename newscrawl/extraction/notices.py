"""Lines that speak about a story and not of its subject. notices.toml has the words."""

import re

from newscrawl.dates.parse import find_dates
from newscrawl.dates.relative import find_relative
from newscrawl.dates.words import UPDATED, before_date
from newscrawl.text import any_of, width, word_lists

_LONGEST_LABEL = 90
_LONGEST_NOTICE = 1000
_MOST_WORDS = 12  # of a counter or a time, with what it says
_ANY_TIME = 1e9

_WORDS = {name: "|".join(patterns) for name, patterns in word_lists(__file__).items()}
_NOTE = re.compile(
    rf"\W{{0,3}}(?:(?:{_WORDS['note_labels']})(?:\s?[:：】\]—–]|[ ,(]+(?:\w+\.? )?\d| - )"
    rf"|{_WORDS['note_openings']})"
)
_REMOVAL = re.compile(_WORDS["removal"])
_DOUBT = re.compile(_WORDS["doubt"])
_COUNTED = any_of([rf"(?<![^\W\d])(?:{_WORDS['counted']})(?![^\W\d])", _WORDS["counted_unspaced"]])
_PROMOTION = re.compile(rf"\W*(?:{_WORDS['promotion']})\s?(?:[:：|】\]>»—–]|- |$)")
_SENTENCE_END = re.compile(r"(?:[^\W\d_]{4}[.!?]|\d\.|[。！？])[\"”’»]?$")


def is_note(text: str) -> bool:
    """Whether a paragraph is a correction, a retraction or an editor's note."""
    return bool(_NOTE.match(text[:_LONGEST_LABEL].lower()))


def tells_of_removal(text: str) -> bool:
    """Whether a text says for certain that the story was taken down."""
    text = text.lower()
    return len(text) <= _LONGEST_NOTICE and bool(_REMOVAL.search(text)) and not _DOUBT.search(text)


def is_promotion(text: str) -> bool:
    """Whether a text is labelled as an advert, or as a pointer to another story."""
    return bool(_PROMOTION.match(text[:_LONGEST_LABEL].lower()))


def is_counter(text: str) -> bool:
    """Whether a line changes by itself: "12 comments", "3 hours ago" or "Updated 3 May, 10:15"."""
    if width(text) > _LONGEST_LABEL or text.count(" ") > _MOST_WORDS or _SENTENCE_END.search(text):
        return False
    if any(map(str.isdigit, text)) and _COUNTED.search(text.lower()):
        return True
    if find_relative(text, _ANY_TIME, None):
        return True
    return any(before_date(text[: dated.start]) == UPDATED for dated in find_dates(text))
