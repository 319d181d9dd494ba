"""The language of a story: the declared one, unless its script or its common words disprove it."""

import re
from collections import Counter

from newscrawl.extraction.document import Document
from newscrawl.extraction.structured_data import StructuredData

_SAMPLE = 480
_CODE = re.compile(r"\s*([a-z]{2,3})(?![a-z])")
_RENAMED = {"cn": "zh", "jp": "ja", "kr": "ko", "iw": "he", "in": "id", "nb": "no", "nn": "no"}
_RENAMED |= {
    "ua": "uk",
    "cz": "cs",
    "eng": "en",
    "deu": "de",
    "ger": "de",
    "fra": "fr",
    "spa": "es",
}

# Per script, the languages that are written in it, the commonest first.
_SCRIPTS = {
    "\u3040-\u30ff": "ja",
    "\uac00-\ud7af": "ko",
    "\u3400-\u9fff": "zh ja yue",
    "\u0400-\u04ff": "ru uk bg sr mk be kk ky mn tg uz tt",
    "\u0600-\u06ff": "ar fa ur ps ku ckb ug sd",
    "\u0370-\u03ff": "el",
    "\u0590-\u05ff": "he yi",
    "\u0530-\u058f": "hy",
    "\u10a0-\u10ff": "ka",
    "\u0900-\u097f": "hi mr ne",
    "\u0980-\u09ff": "bn as",
    "\u0a00-\u0a7f": "pa",
    "\u0a80-\u0aff": "gu",
    "\u0b80-\u0bff": "ta",
    "\u0c00-\u0c7f": "te",
    "\u0c80-\u0cff": "kn",
    "\u0d00-\u0d7f": "ml",
    "\u0d80-\u0dff": "si",
    "\u0e00-\u0e7f": "th",
    "\u1000-\u109f": "my",
    "\u1200-\u137f": "am ti",
    "\u1780-\u17ff": "km",
}
_SCRIPT = re.compile("|".join(f"([{span}]+)" for span in _SCRIPTS))
_NOT_LATIN_LETTER = re.compile(f"[{''.join(_SCRIPTS)}]")
_LANGUAGES = [codes.split() for codes in _SCRIPTS.values()]
_NOT_LATIN = {code for codes in _LANGUAGES for code in codes} - {"sr", "uz", "ku", "kk"}
_TELLING_LETTERS = {
    "ru": (("uk", "їє"), ("sr", "ђћџј"), ("be", "ў"), ("kk", "қғ"), ("ru", "ыэ"), ("bg", "ъ")),
    "ar": (("ur", "ےٹں"), ("fa", "پچژگی")),
}

_COMMON_WORDS = {
    "en": "the and of to that is was for with on it are have has from said will by this",
    "de": "der die und das ist nicht mit den von zu ein eine auf für sich im dem auch wird",
    "fr": "le la les des et est une du dans pour que qui sur pas au de un en à",
    "es": "el la los las y que en del por con una para es se de un al su",
    "pt": "o a os as e que do da em não uma para com de um no na dos foi",
    "it": "il la di che e per non una del della con sono un è le gli nel ha",
    "ca": "el la els les i que amb per una del és de un als més",
    "nl": "de het een en van dat niet op voor met zijn is te ook wordt",
    "sv": "och att det som är på för med inte av till har en ett om",
    "da": "og at det som er på for med ikke af til har en et efter blev",
    "no": "og at det som er på for med ikke av til har en et å etter ble",
    "fi": "ja on että ei oli hän mukaan myös ovat mutta kun sekä",
    "pl": "i w na z się nie że do jest to od przez oraz dla",
    "cs": "a se na v je že pro ve do podle ale jako které také",
    "sk": "a sa na v je že pre vo do podľa ale ako ktoré aj",
    "hr": "i je u na se da za su od koji kako će nije što",
    "hu": "a az és hogy nem is egy meg volt szerint már",
    "ro": "și în de la cu că nu pe din este care pentru au",
    "tr": "ve bir bu için ile da de olarak daha çok olan sonra",
    "id": "yang dan di dengan untuk dari ini itu tidak pada akan dalam",
    "vi": "và của là có các trong được cho không với những đã",
    "sw": "na ya wa kwa katika za ni kuwa hiyo amesema",
}
_SPEAKERS: dict[str, list[str]] = {}
for _code, _words in _COMMON_WORDS.items():
    for _word in _words.split():
        _SPEAKERS.setdefault(_word, []).append(_code)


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
        [code for word in text.split() if word in _SPEAKERS for code in _SPEAKERS[word]]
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
    for code, telling in _TELLING_LETTERS.get(commonest, ()):
        if any(letter in text for letter in telling):
            return code
    return commonest
