"""Reads OPML and JSON lists."""

import json
import re
from collections.abc import Iterator
from html import unescape
from typing import Any

from newscrawl.errors import UsageError, redact
from newscrawl.sites.lists.entries import Entry, Row, role_of
from newscrawl.sites.values import read_address

# Exports are often not well-formed, so an outline is whatever lies between two of them.
_OUTLINE = re.compile(
    r"<!--.*?(?:-->|\Z)|<outline\b((?:[^<]++|<(?!/?outline\b|!--))*+)", re.DOTALL | re.IGNORECASE
)
_ADDRESS = re.compile(r"""\b(xmlUrl|htmlUrl|url)\s*=\s*(["'])(.*?)\2""", re.IGNORECASE | re.DOTALL)
_NOT_SPACE = re.compile(r"\S")
_ENTITY = re.compile(r"&#?\w+;")


def opml_entries(text: str, file: str, problems: list[str]) -> Iterator[Entry]:
    line, counted_to = 1, 0
    for outline in _OUTLINE.finditer(text):
        line += text.count("\n", counted_to, outline.start())
        counted_to = outline.start()
        values = {
            name.lower(): _ENTITY.sub(lambda entity: unescape(entity[0]), value).strip()
            for name, _, value in _ADDRESS.findall(outline[1] or "")
        }
        given = values.get("xmlurl") or values.get("htmlurl") or values.get("url")
        if given and (address := read_address(given)):
            yield Entry([address], home=read_address(values.get("htmlurl", "")), is_extra=True)
        elif given:
            problems.append(f"{file}, line {line}: {redact(given)[:200]!r} is not a web address")
        elif values or re.search(r"xmlUrl|type=.rss", outline[1] or "", re.IGNORECASE):
            problems.append(f"{file}, line {line}: no address")


def json_rows(text: str, file: str) -> list[Row]:
    """An array, an object keyed by id, any nesting of the two, or JSON Lines."""
    decoder = json.JSONDecoder(strict=False)
    documents, position = [], 0
    try:
        while start := _NOT_SPACE.search(text, position):
            document, position = decoder.raw_decode(text, start.start())
            documents.append(document)
        records = list(_records(documents))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not valid JSON: {error}") from None
    # A record that only points to another by its key is an alias, not a site without an address.
    keys = {key for key, _ in records if key}
    return [
        Row(f"entry {key or number}", cells)
        for number, (key, cells) in enumerate(records, 1)
        if cells.get("redirect") not in keys or any(map(read_address, cells.values()))
    ]


def _records(value: Any, key: str = "") -> Iterator[tuple[str, dict[str, str]]]:
    if isinstance(value, list):
        for item in value:
            yield from _records(item)
    elif not isinstance(value, dict):
        yield key, {"url": _cell(value)}
    elif _is_record(value):
        labels = value["labels"] if isinstance(value.get("labels"), dict) else {}
        yield key, {name: _cell(cell) for name, cell in (labels | value).items()}
    else:
        nested = {name: item for name, item in value.items() if isinstance(item, list | dict)}
        for name, item in (nested or value).items():
            if nested:
                yield from _records(item, name)
            else:  # names, each with its address
                yield name, {"name": name, "url": _cell(item)}


def _is_record(value: dict[str, Any]) -> bool:
    """Whether an object describes one site, rather than holding many."""
    if any(_holds_sites(name, item) for name, item in value.items()):
        return False
    if "redirect" in value:
        return True
    addresses = [name for name, item in value.items() if _is_address(item)]
    if len(addresses) == len(value) > 1:  # names with their addresses, or one site's addresses
        return all(map(role_of, addresses))
    named = any(role_of(name) and not isinstance(item, dict) for name, item in value.items())
    return named or 0 < len(addresses) * 2 <= len(value)


def _holds_sites(name: str, item: Any) -> bool:
    if name == "labels":
        return False
    if isinstance(item, dict):
        return bool(item) and all(isinstance(inner, dict | list) for inner in item.values())
    if not isinstance(item, list):
        return False
    if any(isinstance(inner, dict) for inner in item):
        return True
    own = name.lower() in ("start", "feeds", "channels", "domains", "bare", "exclude")
    return not own and any(map(_is_address, item))


def _is_address(value: Any) -> bool:
    return isinstance(value, str) and read_address(value) is not None


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(map(_cell, value))
    if value is None or isinstance(value, dict):
        return ""
    return str(value).encode(errors="replace").decode().strip()
