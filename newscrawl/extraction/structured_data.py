"""What a page says of itself in <meta> tags and JSON-LD, in whatever shape it says it."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from html import unescape
from typing import Any
from urllib.parse import unquote

import msgspec

from newscrawl.extraction.document import Document

Json = dict[str, Any]

_MOST_OBJECTS = 200
_MOST_VALUES = 40
_DEEPEST = 4
_LONGEST_NAME, _LONGEST_VALUE = 60, 5000
_SAME_HEADLINE = 0.8
_ORIGIN = re.compile(r"^(?:https?:)?//[^/?]*")
_ID = re.compile(r"(?<!\d)(?!20\d{6}\b|20\d{4}\b)\d{5,}")
_STORY_TYPE = re.compile(r"Article|Posting|Report$|^Review|^Recipe|^Blog$|^News", re.IGNORECASE)
_WRAPPERS = re.compile(r"^\s*(?://|/\*)?\s?(?:<!\[CDATA\[|<!--)(?:\s?\*/)?")
_TRAILING_COMMA = re.compile(r",(?=\s{0,200}[]}])")
_SALVAGED = re.compile(r'"(@type|headline|datePublished|dateModified)"\s{0,9}:\s{0,9}"([^"]*)"')
_MARKUP = re.compile(r"</?(?:a|b|i|em|strong|span|p|br|div|sup|sub)\b[^<>]{0,500}>")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u2060\ufeff\ud800-\udfff]")


class StructuredData:
    """A page's meta tags by lower-case name, and its JSON-LD objects."""

    def __init__(self, document: Document, url: str | None = None) -> None:
        metas: dict[str, list[str]] = {}
        for attrs in document.metas:
            if content := attrs.get("content"):
                if name := attrs.get("property") or attrs.get("name") or attrs.get("http-equiv"):
                    metas.setdefault(name[:_LONGEST_NAME].strip().lower(), []).append(content)
                if "itemprop" in attrs and (name := attrs["itemprop"]):
                    metas.setdefault(name[:_LONGEST_NAME].strip().lower(), []).append(content)
        self.metas = metas
        self.objects: list[Json] = []
        self.stories: list[Json] = []
        self._by_type: dict[str, list[Json]] = {}
        self._by_id: dict[str, Json] = {}
        for text in document.json_ld[:_MOST_OBJECTS]:
            self._add(_parse(text), 0)
        if foreign := self._other_stories(document, url):
            self.objects = [item for item in self.objects if id(item) not in foreign]
            self.stories = [item for item in self.stories if id(item) not in foreign]

    def meta(self, *names: str) -> str | None:
        """The value of the first of these meta tags that has one."""
        for name in names:
            for content in self.metas.get(name, ()):
                if text := tidy(content):
                    return text
        return None

    def story_value(self, key: str, inner: str = "name") -> str | None:
        """The first text that a story object gives under this key."""
        return self.first_text(self.stories, key, inner)

    def first_text(self, items: list[Json], key: str, inner: str = "name") -> str | None:
        for item in items:
            if key in item and (texts := self.texts(item[key], inner)):
                return texts[0]
        return None

    def of_type(self, kind: str) -> list[Json]:
        return self._by_type.get(kind, [])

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

    def _other_stories(self, document: Document, url: str | None) -> set[int]:
        """The `id` of each: pages also describe the story before, the next and the most read."""
        headed = [item for item in self.stories if isinstance(item.get("headline"), str)]
        titles = " ".join([document.title, *self.metas.get("og:title", ())])
        if len({item["headline"] for item in headed}) < 2 and all(
            item["headline"] in titles or item.get("url", "") == url for item in headed
        ):
            return set()
        records = [(item, item["headline"], _paths(item)) for item in headed]
        here = _keys(filter(None, (url, self.meta("og:url"))))
        if len(records) == 1 and records[0][2] & here:
            return set()
        headings = (node.text() for node in document.tree.tags("h1")[:1])
        title = tidy(" ".join([titles, *headings])).lower()
        fits = [
            (bool(paths & here), _likeness(tidy(text).lower(), title)) for _, text, paths in records
        ]
        best = max(fits)
        foreign = set()
        for (item, headline, paths), fit in zip(records, fits, strict=True):
            is_elsewhere = bool(paths and here) and not fit[0]
            has_rival = fit[1] < best[1] and (best[0] or best[1] > _SAME_HEADLINE)
            if (
                not fit[0]
                and headline
                and (has_rival or (is_elsewhere and fit[1] < _SAME_HEADLINE / 2))
            ):
                foreign.add(id(item))
        return foreign

    def _add(self, value: object, depth: int) -> None:
        if depth > _DEEPEST or len(self.objects) >= _MOST_OBJECTS:
            return
        if isinstance(value, list):
            for item in value:
                self._add(item, depth + 1)
        elif isinstance(value, dict):
            self.objects.append(value)
            kinds = _types(value)
            for kind in kinds:
                self._by_type.setdefault(kind, []).append(value)
            if any(map(_is_story_type, kinds)):
                self.stories.append(value)
            if len(value) > 2 and isinstance(name := value.get("@id"), str):
                self._by_id[name] = value
            for key in ("@graph", "mainEntity", "mainEntityOfPage"):
                if key in value:
                    self._add(value[key], depth + 1)


def _paths(item: Json) -> set[str]:
    """Where a record says that its story is."""
    values = [item.get("url"), item.get("@id"), page := item.get("mainEntityOfPage")]
    if isinstance(page, dict):
        values += page.get("@id"), page.get("url")
    return _keys(value for value in values if isinstance(value, str) and "/" in value)


def _keys(addresses: Iterable[str]) -> set[str]:
    """What two addresses of one story have in common: the path, or else its last long number."""
    paths = {unquote(_ORIGIN.sub("", each.partition("#")[0])).strip("/") for each in addresses}
    return {key for path in paths for key in (path, *_ID.findall(path)[-1:]) if key}


def _likeness(headline: str, title: str) -> float:
    """The share of a headline that a title repeats, in any script."""
    runs = [headline[at : at + 4] for at in range(min(len(headline), 200) - 3)] or [headline]
    return sum(run in title for run in runs) / len(runs)


def _types(item: Json) -> list[str]:
    value = item.get("@type")
    if isinstance(value, str):
        return [value.rpartition("/")[2]]
    names = value[:3] if isinstance(value, list) else ()
    return [name.rpartition("/")[2] for name in names if isinstance(name, str)]


@lru_cache(maxsize=256)
def _is_story_type(kind: str) -> bool:
    return _STORY_TYPE.search(kind) is not None


def tidy(text: str) -> str:
    """Metadata as plain text: sites leave markup in it, and escape it twice."""
    text = text[:_LONGEST_VALUE]
    if "&" in text and ";" in text:
        text = unescape(text)
        text = unescape(text) if ";" in text else text
    if "<" in text:
        text = _MARKUP.sub("", text)
    return visible(text)


def visible(text: str) -> str:
    if text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join(_INVISIBLE.sub("", text).split())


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
