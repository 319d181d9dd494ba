"""What a block's markup and wording suggest that it is. cues.toml has the words.

Marks come from an element's tag, class and id. Cues are words in the text that give away clutter
inside a story: credits, appeals, pointers and notices. Both are kept as bits.
"""

import re
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from newscrawl.extraction.document import HEADINGS, Element
from newscrawl.text import any_of, word_lists

_LISTS = word_lists(__file__)
_CLASS_WORDS: dict[str, str] = _LISTS["classes"]
_MARKED_TAGS: dict[str, str] = _LISTS["tags"]
MARKS = (*dict.fromkeys([*_CLASS_WORDS, *_MARKED_TAGS.values()]), "story_text", "centred")
MARK = {name: 1 << bit for bit, name in enumerate(MARKS)}

TAG_MARKS = {tag: MARK[name] for tag, name in _MARKED_TAGS.items()}
_WORD_MARKS = {word: MARK[name] for name, words in _CLASS_WORDS.items() for word in words.split()}
_WORD_MARKS |= dict.fromkeys(("commentary", "commentaries", "editorial"), MARK["story"])
_WORD_MARKS |= dict.fromkeys(("relative", "relations"), 0)
_STEM_LENGTHS = (5, 6, 7, 8, 9)
_WORD = re.compile(r"[A-Z]?[a-z]{2,24}|[A-Z]{2,24}")
# Classes that name a post's subjects, a state or a style, and not the element's job.
_INCIDENTAL = re.compile(
    r"(?:tag|category|has|with|no|is|text|bg|border|font|justify|elementor)-|[^:\[]*+[:\[]"
)
_REST_OF_STORY = re.compile(r"(?:asset|entry|post|text|article|story)-more")
_STORY_TEXT = MARK["story"] | MARK["text"]
_NAMING_ATTRIBUTES = frozenset({"class", "id", "itemprop", "role", "data-testid", "data-component"})
_ALIGNING_ATTRIBUTES = frozenset({"style", "align"})
_LONGEST_NAME = 120

_CUES: dict[str, str] = _LISTS["words"]
_SHAPES = ("symbol_first", "labelled", "address", "data", "in_description", "names_author")
WORDING = (*_SHAPES, *_CUES, *(f"opens_{name}" for name in _CUES))
_FLAG = {name: 1 << bit for bit, name in enumerate(WORDING)}

COOKIES = _FLAG["cookies"]
OPENS_LIKE_CLUTTER = sum(_FLAG[f"opens_{name}"] for name in _CUES if name != "reader")

_WORD_CUES = {word: _FLAG[name] for name, words in _CUES.items() for word in words.split()}
_CJK_CUES = [(any_of(cues), _FLAG[name]) for name, cues in _LISTS["cjk"].items()]
_ANY_CJK_CUE = any_of(cue.pattern for cue, _ in _CJK_CUES)
_CJK = re.compile("[\u3040-\u9fff\uac00-\ud7af]")
_TOPIC_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{2}|[^\W\u3040-\u9fff]{4,}")
_OPENING = 160


class Stated(NamedTuple):
    """What the page's metadata says of its story."""

    title: str
    description: str
    authors: list[str]
    body: str


class Wording(NamedTuple):
    numbers: dict[str, NDArray[np.int64]]
    flags: NDArray[np.int64]  # bits, as named in WORDING


def marks_of(element: Element) -> int:
    """The element's own marks, as bits."""
    if (marks := element.marks) >= 0:
        return marks
    marks = TAG_MARKS.get(element.tag, 0)
    for key, value in element.attrs.items():
        # A heading's id is made of its words.
        if key in _NAMING_ATTRIBUTES and value and not (key == "id" and element.tag in HEADINGS):
            marks |= _marks_of_names(value[:_LONGEST_NAME])
        elif key in _ALIGNING_ATTRIBUTES and value and "center" in value:
            marks |= MARK["centred"]
    element.marks = marks
    return marks


@lru_cache(maxsize=16_384)
def _marks_of_names(names: str) -> int:
    marks = 0
    for name in names.split():
        marks |= _marks_of_name(name)
    return marks | MARK["story_text"] if marks & _STORY_TEXT == _STORY_TEXT else marks


@lru_cache(maxsize=16_384)
def _marks_of_name(name: str) -> int:
    if _INCIDENTAL.match(name):
        return 0
    if "-more" in name:
        name = _REST_OF_STORY.sub("story-text", name)
    return reduce(or_, map(_marks_of_word, _WORD.findall(name)), 0)


@lru_cache(maxsize=16_384)
def _marks_of_word(word: str) -> int:
    word = word.lower()
    marks = _WORD_MARKS.get(word, 0)
    if word not in _WORD_MARKS:
        for length in _STEM_LENGTHS[: max(len(word) - 5, 0)]:
            marks |= _WORD_MARKS.get(word[:length], 0) | _WORD_MARKS.get(word[-length:], 0)
    return marks


def wording_of(texts: list[str], stated: Stated) -> Wording:
    """Read the opening of each text."""
    stems = sorted(_TOPIC_WORD.findall(stated.title[:200].lower()), key=len, reverse=True)
    topic = [stem[:6] for stem in stems[:6]]
    rows: list[int] = []
    for text in texts:
        opening = text[:_OPENING].lower()
        flags, cues = _cues_in(opening)
        rows += flags | _shape_of(text, stated), cues, sum(map(opening.__contains__, topic))
    all_flags, counts, on_topic = np.array(rows).reshape(-1, 3).T
    return Wording({"cues": counts, "on_topic": on_topic}, all_flags)


def has_cue(text: str) -> bool:
    """Whether a text opens like clutter, or has several of its words."""
    first, _, rest = text[:_OPENING].lower().partition(", ")
    # "Also, …" and "Next, …" begin sentences.
    flags, count = _cues_in(rest if first.isalpha() and first.isascii() else f"{first} {rest}")
    return count > 1 or bool(flags & OPENS_LIKE_CLUTTER) or "©" in text


def _cues_in(opening: str) -> tuple[int, int]:
    """Give the flags of the cues in a text, and their number."""
    flags = count = 0
    if not opening.isascii() and _CJK.search(opening):
        for found in _ANY_CJK_CUE.finditer(opening):
            flag = next(bit for cue, bit in _CJK_CUES if cue.match(opening, found.start()))
            flags |= flag | flag << len(_CUES) if found.start() < 5 else flag
            count += 1
    words = (
        opening.replace(":", " ")
        .replace(".", " ")
        .replace("(", " ")
        .replace(",", " ")
        .replace("?", " ")
        .split()
    )
    for word in _WORD_CUES.keys() & words:
        flag = _WORD_CUES[word]
        flags |= flag | flag << len(_CUES) if word in words[:2] else flag
        count += 1
    return flags, count


def _shape_of(text: str, stated: Stated) -> int:
    flags = 0
    if not text[0].isalnum():
        flags |= _FLAG["data"] if text[:2] in ('{"', "[{") else _FLAG["symbol_first"]
    if ":" in text[:24] or "：" in text[:12]:
        flags |= _FLAG["labelled"]
    if "@" in text or "http" in text:
        flags |= _FLAG["address"]
    if stated.description and stated.description[:30] in text[:_OPENING]:
        flags |= _FLAG["in_description"]
    if stated.authors and stated.authors[0] in text[:_OPENING]:
        flags |= _FLAG["names_author"]
    return flags
