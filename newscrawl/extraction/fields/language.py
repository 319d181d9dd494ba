"""The language of a story: the declared one, unless its text disproves it."""

import re
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from newscrawl.extraction.document import Document
from newscrawl.extraction.structured_data import StructuredData
from newscrawl.text import word_lists

_SAMPLE = 400
_FEWEST_LETTERS = 40
_CODE = re.compile(r"\s*([a-z]{2,3})(?![a-z])")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_KANA, _HANGUL, _HAN = map(re.compile, ("[\u3040-\u30ff]", "[\uac00-\ud7af]", "[\u3400-\u9fff]"))
# By how much, in log-odds a byte, the text must speak against the declared language.
_MARGIN = 0.15

_LISTS = word_lists(__file__)
_RENAMED: dict[str, str] = _LISTS["renamed"]
_ENGLISH = frozenset(_LISTS["english"].split())
_COMMON_WORDS = {code: frozenset(text.split()) for code, text in _LISTS["common_words"].items()}
_FEWEST_COMMON_WORDS = 3
_NEIGHBOURS = [frozenset(codes.split()) for codes in _LISTS["neighbours"]]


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
    # The commonest cases are plain without the model, which takes a second and 100 MB to load.
    if eastern := _eastern_language(text, code):
        return eastern
    words = text.split()
    is_english = len(_ENGLISH.intersection(words)) >= max(2, min(len(words) / 16, 4))
    if is_english and code in ("en", None):
        return "en"
    if code and code in _COMMON_WORDS and _is_borne_out(code, set(words)):
        return code
    if len(_NOT_LETTERS.sub("", text).encode()) < _FEWEST_LETTERS:
        return code
    return _by_model(text, code)


def _is_borne_out(code: str, words: set[str]) -> bool:
    own = len(_COMMON_WORDS[code] & words)
    others = _COMMON_WORDS.values()
    fewest = min(_FEWEST_COMMON_WORDS, 1 + len(words) // 20)
    return own >= fewest and all(len(other & words) <= own for other in others)


def _eastern_language(text: str, code: str | None) -> str | None:
    if text.isascii():
        return None
    text = text[: _SAMPLE // 3]
    kana, hangul, han = (len(script.findall(text)) for script in (_KANA, _HANGUL, _HAN))
    if 4 * (kana + hangul + han) < len(text):
        return None
    if hangul > kana + han:
        return "ko"
    if 10 * kana > han or (code == "ja" and han <= 40):
        return "ja"
    return "yue" if code == "yue" else "zh"


def _by_model(text: str, code: str | None) -> str | None:
    if code and _model().classify(text[-_SAMPLE // 4 :])[0] == code:  # a little text confirms it
        return code
    ranked = _model().rank(text)
    best, score = ranked[0]
    best = _RENAMED.get(best, best)
    if code is None or code == best:
        return best
    own = dict(ranked).get(code)
    if own is None:  # a language that the model lacks, or a country's code in its place
        return code if len(code) == 3 and best != "en" else best
    is_close = score - own < _MARGIN * len(text.encode())
    return code if is_close or any({code, best} <= group for group in _NEIGHBOURS) else best


@cache
def _model() -> LanguageIdentifier:
    model = LanguageIdentifier.from_model_file(MODEL_FILE)
    # Those with longer codes are mostly dialects, which would take texts from their languages.
    model.set_languages([code for code in model.labels if len(code) == 2])
    return model
