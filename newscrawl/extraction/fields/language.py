"""The language of a story: the declared one, unless its text disproves it."""

import re

from gcld3 import NNetLanguageIdentifier

from newscrawl.extraction.document import Document
from newscrawl.extraction.structured_data import StructuredData
from newscrawl.text import word_lists

# In bytes. The detector's time grows with the text. A line may confirm the page, but not refute it.
_SAMPLE, _LINE, _SHORTEST = 700, 100, 40
_SURE = 0.5
_SURE_OF_MALAY = 0.95  # the detector is sure of real Malay, and leans to it on Indonesian
_EASTERN_SAMPLE = 130  # characters
_CODE = re.compile(r"\s*([a-z]{2,3})(?![a-z])")

_LISTS = word_lists(__file__)
_RENAMED: dict[str, str] = _LISTS["renamed"]
_ENGLISH = frozenset(_LISTS["english"].split())
_UNDETECTED = frozenset(_LISTS["undetected"].split())
_NEIGHBOURS = [frozenset(codes.split()) for codes in _LISTS["neighbours"]]
_DETECTOR = NNetLanguageIdentifier(min_num_bytes=0, max_num_bytes=_SAMPLE)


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
    if eastern := _eastern_language(text[:_EASTERN_SAMPLE], code):
        return eastern
    if code in ("en", None) and _is_english(text[:_SAMPLE]):
        return "en"
    sample = text[:_SAMPLE].encode(errors="replace")[:_SAMPLE]
    if code and (len(sample) <= _LINE or _detect(sample[-_LINE:]) == code):
        return code
    detected = _detect(sample) if len(sample) >= _SHORTEST else None
    if code is None or detected is None:
        return code or detected
    if any({code, detected} <= group for group in _NEIGHBOURS):
        return code
    return code if (code in _UNDETECTED or len(code) == 3) and detected != "en" else detected


def _is_english(text: str) -> bool:
    """Half of all pages are, and this takes a tenth of the detector's time."""
    words = text.split()
    return 12 * sum(map(_ENGLISH.__contains__, words)) > len(words)


def _detect(sample: bytes) -> str | None:
    found = _DETECTOR.FindLanguage(sample.decode(errors="ignore"))
    # Guesses such as "ru-Latn" are what it makes of names and numbers.
    if found.probability < _SURE or found.language.endswith("-Latn"):
        return None
    if found.language == "ms" and found.probability < _SURE_OF_MALAY:
        return "id"
    return str(_RENAMED.get(found.language, found.language))


def _eastern_language(text: str, code: str | None) -> str | None:
    """These go by their script, since a few Latin names among them mislead the detector."""
    if 2 * len(text.encode(errors="replace")) < 3 * len(text):
        return None
    kana = sum("\u3040" <= char <= "\u30ff" for char in text)
    hangul = sum("\uac00" <= char <= "\ud7af" for char in text)
    han = sum("\u3400" <= char <= "\u9fff" for char in text)
    if 4 * (kana + hangul + han) <= len(text):
        return None
    if hangul > kana + han:
        return "ko"
    if 10 * kana > han or (code == "ja" and han <= 40):
        return "ja"
    return "yue" if code == "yue" else "zh"
