"""The language of a story: the declared one, unless its script or its common words disprove it."""

import re
from collections import Counter

from newscrawl.extraction.document import Document
from newscrawl.extraction.structured_data import StructuredData
from newscrawl.text import word_lists

_SAMPLE = 480
_CODE = re.compile(r"\s*([a-z]{2,3})(?![a-z])")
_LISTS = word_lists(__file__)
_RENAMED: dict[str, str] = _LISTS["renamed"]

_SCRIPTS: dict[str, str] = _LISTS["scripts"]
_SCRIPT = re.compile("|".join(f"([{span}]+)" for span in _SCRIPTS))
_NOT_LATIN_LETTER = re.compile(f"[{''.join(_SCRIPTS)}]")
_LANGUAGES = [codes.split() for codes in _SCRIPTS.values()]
_NOT_LATIN = {code for codes in _LANGUAGES for code in codes} - {"sr", "uz", "ku", "kk"}
_TELLING_LETTERS: dict[str, dict[str, str]] = _LISTS["letters"]

_COMMON_WORDS: dict[str, str] = _LISTS["common_words"]
_LANGUAGES_OF_WORD: dict[str, list[str]] = {}
for _code, _words in _COMMON_WORDS.items():
    for _word in _words.split():
        _LANGUAGES_OF_WORD.setdefault(_word, []).append(_code)


def declared_language(document: Document, data: StructuredData) -> str | None:
    """The tag that the page declares, such as `en-us`, in lower case."""
    root = document.elements[0].attrs if document.elements else {}
    tag = root.get("lang") or root.get("xml:lang")
    tag = tag or data.meta("content-language", "og:locale", "language", "dc.language")
    tag = tag or data.story_value("inLanguage")
    return tag.lower().replace("_", "-") if tag else None


def language_of(text: str, declared: str | None) -> str | None:
    """The ISO 639 code of a sample of prose."""
    found = _CODE.match(declared or "")
    code = _RENAMED.get(found[1], found[1]) if found and found[1] != "und" else None
    text = text[:_SAMPLE].lower()
    if languages := _languages_of_script(text):
        return code if code in languages else _by_letters(text, languages[0])
    votes = Counter(
        [
            code
            for word in text.split()
            if word in _LANGUAGES_OF_WORD
            for code in _LANGUAGES_OF_WORD[word]
        ]
    )
    if not votes:
        return code
    guess, count = votes.most_common(1)[0]
    if code is None or (code in _NOT_LATIN and count > 3):
        return guess if count > 1 else None
    # Templates declare English by default, so another code is believed more readily.
    sure = count >= 5 and count > 3 * votes[code]
    return guess if sure and (code in _COMMON_WORDS or guess == "en") else code


def _languages_of_script(text: str) -> list[str] | None:
    if not _NOT_LATIN_LETTER.search(text):
        return None
    sizes: Counter[int] = Counter()
    for run in _SCRIPT.finditer(text, 0, _SAMPLE // 3):
        sizes[(run.lastindex or 1) - 1] += len(run[0])
    if 4 * sizes.total() < min(len(text), _SAMPLE // 3):
        return None
    kana, _, han = sizes[0], sizes[1], sizes[2]
    if han and 10 * kana > han:
        return ["ja"]
    script = sizes.most_common(1)[0][0]
    return ["zh", "yue"] if script == 2 and han > 40 else _LANGUAGES[script]


def _by_letters(text: str, commonest: str) -> str:
    for code, telling in _TELLING_LETTERS.get(commonest, {}).items():
        if any(letter in text for letter in telling):
            return code
    return commonest
