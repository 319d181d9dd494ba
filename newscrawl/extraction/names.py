"""From a byline as it is written to a list of clean names."""

import re
from functools import lru_cache

from newscrawl.dates.parse import find_dates
from newscrawl.extraction.outlets import is_agency, letters

PIECE = "\t"  # marks where one element's text ends and the next begins
_LONGEST_BYLINE = 400
_MOST_NAMES = 20

_HAN = "\u3040-\u30ff\u3400-\u9fff"
_VERBS = (
    r"written|posted|published|reported|reporting|story|words|text|article|analysis|review|opinion"
    r"|submitted|eingestellt|gespeichert|geschrieben|veröffentlicht|verfasst|erstellt|gepostet"
    r"|(?:ein )?(?:artikel|beitrag|kommentar"
    r"|gastbeitrag|bericht|interview)|eine? (?:analyse|kolumne|reportage|glosse)"
    r"|écrit|publié|rédigé"
    r"|posté|escrito|publicado|postado|scritto|geschreven|skrevet|skriven|ditulis"
)
_BY = r"by|von|par|por|door|av|af|di|oleh|przez"
_LABELS = (
    r"authors?|author\(s\)|autor(?:in|en|a|es|e|ka)?|auteure?s?|auteur\(s\)|te[xk]st|texto?|words"
    r"|writer|reporter|penulis|yazar|szerző|tác giả|авторы?|текст|автори|بقلم|كتب|מאת|लेखक"
)
BYLINE_CUE = re.compile(
    rf"(?:(?:{_VERBS})\s)?(?:{_BY})(?:\s?:\s?|\s)|(?:{_LABELS})\s?[:：\t]\s?|(?:بقلم|מאת|автор)\s"
    r"|(?:本文)?(?:作者|撰文|撰稿|执筆|執筆|著者|筆者|文|글)\s?[:：/／|｜丨=]\s?"
    rf"|[{_HAN}]{{0,8}}?[记記]者\s?[:：]?\s?",
    re.IGNORECASE,
)
_BRACKETS = re.compile(r"[(（\[【][^()（）\[\]【】]{0,80}[)）\]】]")
_ADDRESS = re.compile(r"\S{0,60}@\S+|https?://\S+")
_SEPARATOR = re.compile(
    r"[\t,;|/&+·•、，；／｜]|\s[-–—]\s|\s(?:and|und|et|y|e|en|och|og|ve|dan|i|и|і|та|with|mit|sowie)\s"
    r"|\sAND\s|\sUND\s"
)
_BETWEEN_HAN_NAMES = re.compile(rf"(?<=[{_HAN}]{{2}})(?<![记記]者)\s(?=[{_HAN}]{{2}})")
_END_OF_NAMES = re.compile(
    r"\b(?:photo(?:graph)?s?|fotos?|bilder|illustrations?|edit(?:ed|ing)|reviewed|fact.checked"
    r"|translat\w+|übersetz\w+|updated?|published|posted|aktualisiert|veröffentlicht|publié|mis à"
    r"|publicado|actualizado|filed|tags|categor(?:y|ies)|kategorien?|source|quelle|fuente|fonte"
    r"|источник|фото)\b|(?:责任|責任)?(?:编辑|編輯)|责编|来源|來源|摄影|时间|发布|日期|浏览|阅读|字号|选稿|통신원",
    re.IGNORECASE,
)
_FILED_UNDER = re.compile(r"\s(?:in|under|unter|dans|en)\t")
_TAIL = re.compile(
    r"\s(?:on|in|at|under|unter|for|from|am|um|für|aus|le|à|pour|el|em|il|op|[Ff]ollow|is|ist|est)(?:\s.*|$)"
    r"|\s?(?:\w{0,3}기자|특파원|논설위원).*|(?:即時|綜合)?報導.*|报道.*|\s[摄文]$"
)
_ROLE_WORDS = (
    r"editor|correspondent|reporter|writer|columnist|contributor|journalist|producer|analyst|critic"
    r"|director|manager|president|founder|professor|specialist|expert|intern|chief|officer|ceo"
    r"|redakteur|korrespondent|autor|author|volontär|leiter|journaliste|rédact(?:eur|rice)|redactora?"
    r"|periodista|corresponsal|корреспондент|обозреватель|редактор"
)
_ROLE = re.compile(rf"(?:{_ROLE_WORDS})(?:s|in|innen)?\b", re.IGNORECASE)
_ROLE_AFTER_NAME = re.compile(
    r"\s(?:(?:senior|staff|chief|political|contributing|special|associate|deputy|managing|executive"
    rf"|news|sports?|business|guest|freelance)\s){{0,3}}(?:{_ROLE_WORDS})(?:s|in)?$",
    re.IGNORECASE,
)
_NOT_A_NAME = re.compile(
    r"\b(?:comments?|kommentare?|share|teilen|follow|folgen|subscribe|email|e-mail|twitter|facebook"
    r"|linkedin|instagram|read|more|mehr|view|about|über|posts?|articles?|artikel|profile?|bio|min"
    r"|minutes?|ago|vor|uhr|print|contact|kontakt|website|home|getty|images"
    r"|shutterstock|log ?in|sign"
    r"|alle?|unknown|null|undefined|none|anonymous|ph\.?d|m\.?d|the author|name|(?:mon|tues|wednes"
    r"|thurs|fri|satur|sun)day)\b|^(?:by|von|par|por|and|und|on|am|in|text|stand|佚名|未知|不详)$",
    re.IGNORECASE,
)
_PARTICLES = frozenset(
    "von van de der den del della di da dos das do du la le el al bin ben ter ten zu y af".split()  # noqa: SIM905
)
_PAIR = re.compile(r"\s(?:and|und|et|&)\s")
_HAS_HAN = re.compile(rf"[{_HAN}\uac00-\ud7af]")


def clean_names(text: str, language: str | None = None) -> list[str]:
    """The people in a byline; else the agencies, desks or user names in it."""
    return list(_clean_names(text[:_LONGEST_BYLINE], language))


@lru_cache(maxsize=1024)  # a page repeats its byline, and a site its staff
def _clean_names(text: str, language: str | None) -> list[str]:
    if language != "ja" and not text.isascii():  # in Japanese the space is within the name
        text = _BETWEEN_HAN_NAMES.sub("、", text)
    parts = [name for part in _split(text) if (name := _clean(part))]
    if any(map(is_person, parts)):
        # Beside a person, anything else is a job, a place or a button.
        parts = [part for part in parts if is_person(part) or is_agency(part)]
    elif not any(map(is_agency, parts)) and not (len(parts) == 2 and _PAIR.search(text)):
        parts = parts[:1]
    return distinct(parts)


def distinct(names: list[str]) -> list[str]:
    by_key: dict[str, str] = {}
    for name in names:
        by_key.setdefault(letters(name), name)
    return list(by_key.values())[:_MOST_NAMES]


@lru_cache(maxsize=1024)
def is_person(name: str) -> bool:
    """Whether this is shaped like a person's name."""
    if _HAS_HAN.match(name):
        return 2 <= len(name.replace(" ", "")) <= 5 and not name.endswith(("网", "报", "社", "報"))
    words = [word for word in name.split() if word not in _PARTICLES]
    if not 2 <= len(words) <= 4 or _ROLE.search(name) or words[0] == "The":
        return False
    return all(word[0].isalpha() and not word.islower() for word in words)


def _split(text: str) -> list[str]:
    text = _ADDRESS.sub(PIECE, text) if "@" in text or "://" in text else text
    text = text.strip(" \t-–—|·•/(（【[")
    if cue := BYLINE_CUE.match(text):
        text = text[cue.end() :]
    text = _BRACKETS.sub(PIECE, text)
    if (end := _END_OF_NAMES.search(text)) and end.start():
        text = text[: end.start()]
    elif end:
        return []
    # What follows the date, or "in", is the rest of the dateline: sections, tags and buttons.
    for dated in reversed(list(find_dates(text))):
        text = text[: dated.start] if letters(text[: dated.start]) else text[dated.end :]
    text = _FILED_UNDER.split(text, maxsplit=1)[0]
    parts = [part for part in map(str.strip, _SEPARATOR.split(text.replace(PIECE, " \t "))) if part]
    if len(parts) == 2 and all(map(_is_half_a_name, parts)):
        if f"{parts[0]}, {parts[1]}" in text:
            return [f"{parts[1]} {parts[0]}"]
        if f"{parts[0]}{PIECE}{parts[1]}" in text:
            return [" ".join(parts)]
    return parts


def _is_half_a_name(word: str) -> bool:
    return word.istitle() and " " not in word and not is_agency(word) and not _ROLE.search(word)


def _clean(part: str) -> str | None:
    if cue := BYLINE_CUE.match(f"{part} "):
        part = part[cue.end() :]
    name = _TAIL.sub("", part).strip(' :：-–—*"“”„«»()（）[]【】©')
    if (shorter := _ROLE_AFTER_NAME.sub("", name)) != name and is_person(shorter):
        name = shorter
    if name.endswith(".") and name.rpartition(" ")[2][:-1].isalpha() and len(name.split()[-1]) > 3:
        name = name[:-1]
    digits = sum(map(str.isdigit, name))
    if not 2 <= len(name) <= 60 or name.count(" ") > 5 or 2 * digits >= len(name) or ":" in name:
        return None
    if _NOT_A_NAME.search(name) or _ROLE.fullmatch(name) or not letters(name):
        return None
    return name
