"""What `extract --diff` prints: old and new values, field by field."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from newscrawl.records import Article
from newscrawl.text import counted, printable

Changes = dict[str, tuple[Any, Any]]

SHOWN_CHARACTERS = 160
MOST_PARAGRAPHS = 4
_NOT_CONTENT = ("id", "seq", "url", "site", "fetched", "extractor", "duplicate_of", "extra")
_NOT_COMPARED = (*_NOT_CONTENT, "published_from", "revision", "withdrawn", "deleted", "labels")
_FIELDS = [f.name for f in fields(Article) if f.name not in _NOT_COMPARED]


def changes_between(old: Article, new: Article) -> Changes:
    values = {name: (getattr(old, name), getattr(new, name)) for name in _FIELDS}
    for name in old.extra | new.extra:
        values[f"extra.{name}"] = old.extra.get(name), new.extra.get(name)
    return {name: pair for name, pair in values.items() if pair[0] != pair[1]}


class Diff:
    """Prints each change as it comes, as text or as the start of one JSON object."""

    def __init__(self, as_json: bool) -> None:
        self.changed = 0
        self.new = 0
        self.fields: dict[str, Counter[str]] = {}
        self._as_json = as_json
        self._separator = ""
        if as_json:
            print('{"changes": [', end="")

    def add(self, old: Article | None, new: Article) -> None:
        if not (new.is_article or (old and old.is_article)):
            return
        changes = changes_between(old or Article(), new)
        if old is None:
            self.new += 1
        elif changes:
            self.changed += 1
            for name, (before, after) in changes.items():
                kind = "gained" if _is_empty(before) else "lost" if _is_empty(after) else "altered"
                self.fields.setdefault(name, Counter())[kind] += 1
        else:
            return
        if self._as_json:
            shown = {name: {"old": a, "new": b} for name, (a, b) in changes.items()}
            entry = {"url": new.url, "site": new.site, "new": old is None, "fields": shown}
            print(self._separator, json.dumps(entry), sep="\n", end="")
            self._separator = ","
        else:
            print(printable(f"{new.url}{'' if old else ' (new)'}"), *_lines(changes), "", sep="\n")

    def finish_json(self, summary: dict[str, Any]) -> None:
        totals = {"changed": self.changed, "new": self.new, "fields": self.fields}
        print("\n],", json.dumps(summary | totals).removeprefix("{"))

    def totals(self) -> Iterator[str]:
        yield f"{counted(self.changed, 'article')} would change, and {self.new:,} would be new."
        for name, kinds in sorted(self.fields.items()):
            detail = ", ".join(f"{count:,} {kind}" for kind, count in sorted(kinds.items()))
            yield f"  {printable(name)}: {kinds.total():,} ({detail})"
        yield "Nothing was written."


def _is_empty(value: object) -> bool:
    return value in (None, "", [])


def _lines(changes: Changes) -> Iterator[str]:
    for name, (old, new) in changes.items():
        if name == "markdown" and "body" in changes:
            continue  # it would say the same again
        if name in ("body", "markdown"):
            yield f"  {name}: {len(old):,} -> {len(new):,} characters"
            yield from _paragraphs_only_in(old, new, "-")
            yield from _paragraphs_only_in(new, old, "+")
        else:
            yield f"  {printable(name)}:"
            yield f"    - {_shown(old)}"
            yield f"    + {_shown(new)}"


def _paragraphs_only_in(body: str, other: str, sign: str) -> Iterator[str]:
    shared = {"", *other.split("\n\n")}
    own = [paragraph for paragraph in body.split("\n\n") if paragraph not in shared]
    for paragraph in own[:MOST_PARAGRAPHS]:
        yield f"    {sign} {_shown(paragraph)}"
    if len(own) > MOST_PARAGRAPHS:
        yield f"    {sign} (and {counted(len(own) - MOST_PARAGRAPHS, 'more paragraph')})"


def _shown(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return printable(text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "…")
