"""What a page says of itself in <meta> tags and JSON-LD, in whatever shape it says it."""

import json
import re
from html import unescape
from typing import Any

import msgspec

from newscrawl.extraction.document import Document

Json = dict[str, Any]

_MOST_OBJECTS = 200
_MOST_VALUES = 40
_DEEPEST = 4
_LONGEST_VALUE = 5000
_STORY_TYPE = re.compile(r"Article|Posting|Report$|^Review|^Recipe|^Blog$|^News", re.IGNORECASE)
_WRAPPERS = re.compile(r"^\s*(?://|/\*)?\s?(?:<!\[CDATA\[|<!--)(?:\s?\*/)?")
_TRAILING_COMMA = re.compile(r",(?=\s{0,200}[]}])")
_SALVAGED = re.compile(r'"(@type|headline|datePublished|dateModified)"\s{0,9}:\s{0,9}"([^"]*)"')
_MARKUP = re.compile(r"</?(?:a|b|i|em|strong|span|p|br|div|sup|sub)\b[^<>]{0,500}>")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u2060\ufeff\ud800-\udfff]")


class Structured:
    """A page's meta tags by lower-case name, and its JSON-LD objects."""

    def __init__(self, document: Document) -> None:
        self.metas: dict[str, list[str]] = {}
        for attrs in document.metas:
            if content := attrs.get("content"):
                name = attrs.get("property") or attrs.get("name") or attrs.get("http-equiv")
                for key in (name, attrs.get("itemprop")):
                    if key:
                        self.metas.setdefault(key.strip().lower(), []).append(content)
        self.objects: list[Json] = []
        for text in document.json_ld[:_MOST_OBJECTS]:
            self._add(_parse(text), 0)
        self._by_id = {
            item["@id"]: item
            for item in self.objects
            if isinstance(item.get("@id"), str) and len(item) > 2
        }
        self._typed = [(kind, item) for item in self.objects for kind in _types(item)[:3]]
        stories = {id(item): item for kind, item in self._typed if _STORY_TYPE.search(kind)}
        self.stories = list(stories.values())

    def meta(self, *names: str) -> str | None:
        """The value of the first of these meta tags that has one."""
        for name in names:
            for content in self.metas.get(name, ()):
                if text := tidy(content):
                    return text
        return None

    def story_value(self, key: str, inner: str = "name") -> str | None:
        """The first text that a story object gives under this key."""
        texts = (text for story in self.stories for text in self.texts(story.get(key), inner))
        return next(texts, None)

    def of_type(self, *wanted: str) -> list[Json]:
        return [item for kind, item in self._typed if kind in wanted]

    def texts(self, value: object, inner: str = "name", depth: int = 0) -> list[str]:
        """The strings in a value that may be a string, a list, an object or a reference."""
        if isinstance(value, str):
            return [text] if (text := tidy(value)) else []
        if depth >= _DEEPEST:
            return []
        if isinstance(value, list):
            items = value[:_MOST_VALUES]
            return [text for item in items for text in self.texts(item, inner, depth + 1)]
        if isinstance(value, dict):
            if inner not in value and isinstance(value.get("@id"), str):
                value = self._by_id.get(value["@id"], value)
            return self.texts(value.get(inner) or value.get("@value"), inner, depth + 1)
        return []

    def _add(self, value: object, depth: int) -> None:
        if depth > _DEEPEST or len(self.objects) >= _MOST_OBJECTS:
            return
        if isinstance(value, list):
            for item in value:
                self._add(item, depth + 1)
        elif isinstance(value, dict):
            self.objects.append(value)
            for key in ("@graph", "mainEntity", "mainEntityOfPage"):
                if key in value:
                    self._add(value[key], depth + 1)


def _types(item: Json) -> list[str]:
    value = item.get("@type")
    names = value if isinstance(value, list) else [value]
    return [name.rpartition("/")[2] for name in names if isinstance(name, str)]


def tidy(text: str) -> str:
    """Metadata as plain text: sites leave markup in it, and escape it twice."""
    text = text[:_LONGEST_VALUE]
    for _ in range(2):
        if "&" in text and ";" in text:
            text = unescape(text)
    if "<" in text:
        text = _MARKUP.sub("", text)
    return visible(text)


def visible(text: str) -> str:
    return " ".join((text if text.isprintable() else _INVISIBLE.sub("", text)).split())


def _parse(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        mended = _TRAILING_COMMA.sub("", _WRAPPERS.sub("", text.strip())).lstrip()
    try:
        return json.JSONDecoder(strict=False).raw_decode(mended)[0]
    except (ValueError, RecursionError):
        # One unescaped quotation mark need not cost the date.
        return dict(reversed(_SALVAGED.findall(text))) or None
