"""The keys and types of everything that a command prints as JSON."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from tests.released.web import COURIER, GONE, PLAIN, story_page
from tests.support.command import Crawler

# The commands of one group do not affect each other, and run at once.
GROUPS = [
    {
        "harvest": ["harvest", "--json"],
        "sites list": ["sites", "list", "--json"],
        "sites check": ["sites", "check", "courier", "--json"],
        "parse": ["parse", "page.html", "--url", PLAIN.url, "--sites", "sites"],
    },
    {
        "status": ["status", "--json"],
        "extract --diff": ["extract", "--diff", "--json", "--sites", "changed"],
        "export": ["export"],
    },
    {
        "why": ["why", GONE.url, "--json"],
        "extract": ["extract", "--json", "--sites", "changed"],
    },
]
JSON_LINES = {"sites list", "parse", "export"}
CHANGED_SITE = f"""start = ["{COURIER}/"]
[[template]]
source = {{ xpath = "//article/@data-desk" }}
title = {{ css = "h6" }}
"""
# Objects whose keys are data, and come and go with what a harvest meets.
TABLES = {"outcomes", "dropped"}


async def shapes(crawler: Crawler) -> dict[str, dict[str, str]]:
    """For each command, the types that were seen at each path."""
    (crawler.folder / "page.html").write_text(story_page(PLAIN), encoding="utf-8")
    (crawler.folder / "changed").mkdir()
    (crawler.folder / "changed" / "courier.toml").write_text(CHANGED_SITE)
    found = {}
    for group in GROUPS:
        results = await asyncio.gather(*(crawler.run(*arguments) for arguments in group.values()))
        for name, result in zip(group, results, strict=True):
            texts = result.stdout.splitlines() if name in JSON_LINES else [result.stdout]
            found[name] = _shape(map(json.loads, texts))
    return found


def _shape(values: Iterable[Any]) -> dict[str, str]:
    types = defaultdict(set)
    for value in values:
        for path, kind in _walk(value, ""):
            types[path or "."].add(kind)
    return {path: " ".join(sorted(types[path])) for path in sorted(types)}


def _walk(value: Any, path: str) -> Iterator[tuple[str, str]]:
    yield path, "null" if value is None else type(value).__name__
    if isinstance(value, list):
        for item in value:
            yield from _walk(item, f"{path}[]")
    elif isinstance(value, dict):
        is_table = path.rpartition(".")[2] in TABLES
        for key, item in value.items():
            yield from _walk(item, f"{path}.{'*' if is_table else key}")
