"""Holds each night's export against what a site has published."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from tests.publishers.newsroom import Story

Row = dict[str, Any]
FIELDS = ("title", "time", "offset", "authors", "body")
ROW_FAULTS = ("missed", "doubled", "id changed", "no story")


def spaced(text: str | None) -> str:
    return " ".join((text or "").split())


def comparable(url: str) -> str:
    return unquote(url).removesuffix("index.html").rstrip("/")


def story_of(row: Row, stories: Iterable[Story]) -> Story | None:
    """The story at the row's address. A comment page or a later part is known by its text."""
    url, body = comparable(row["url"]), spaced(row["body"])
    below = None
    for story in stories:
        addresses = set(map(comparable, story.addresses))
        if url in addresses:
            return story
        if url.startswith(tuple(addresses)) and any(spaced(p) in body for p in story.paragraphs):
            below = story
    return below


def wrong_fields(row: Row, story: Story, states_offset: bool) -> Iterator[tuple[str, str]]:
    def differs(got: object, wanted: object) -> str:
        return f"got {got!r}, wanted {wanted!r}"

    if spaced(row["title"]) != story.title:
        yield "title", differs(row["title"], story.title)
    if row["authors"] != story.authors:
        yield "authors", differs(row["authors"], story.authors)

    stated = row["published"] or ""
    got = datetime.fromisoformat(stated) if "T" in stated else None
    local = got and (got if got.tzinfo else got.replace(tzinfo=story.published.tzinfo))
    times = [story.published, *story.former_times]
    wanted = next((time for time in times if time == local), None)
    difference = differs(row["published"], story.published.isoformat())
    if not wanted:
        yield "time", difference
    offset = (wanted or story.published).utcoffset()
    if not got or not got.tzinfo or (states_offset and got.utcoffset() != offset):
        yield "offset", difference

    body = spaced((row["body"] or "").replace(story.caption, "", 1))
    paragraphs = list(map(spaced, story.paragraphs))
    if body != " ".join(paragraphs):
        lacking = sum(paragraph not in body for paragraph in paragraphs)
        for paragraph in paragraphs:
            body = body.replace(paragraph, "", 1)
        yield (
            "body",
            f"lacks {lacking} of {len(paragraphs)} paragraphs, adds {spaced(body)[:120]!r}",
        )


class Audit:
    """One site's faults. Each counts once, from the first night on which it shows."""

    def __init__(self, states_offset: bool = True) -> None:
        self.states_offset = states_offset
        self.faults: dict[str, dict[object, str]] = defaultdict(dict)
        self.ids: dict[Story, str] = {}
        self.night = 0

    def check(self, rows: list[Row], stories: list[Story], expected: Iterable[Story]) -> None:
        """`stories` is all that may be exported, and `expected` what must be."""
        self.night += 1
        found: dict[Story, list[Row]] = defaultdict(list)
        for row in rows:
            if story := story_of(row, stories):
                found[story].append(row)
            else:
                self.fault("no story", row["url"], f"{row['url']} {row['title']!r}")
        for story in expected:
            if story not in found:
                self._fault("missed", story, story.url, f"published {story.published}")
        for story, copies in found.items():
            self._check_story(story, copies)

    def fault(self, kind: str, subject: object, text: str) -> None:
        self.faults[kind].setdefault(subject, f"night {self.night}, {kind}: {text}")

    def _check_story(self, story: Story, rows: list[Row]) -> None:
        first = self.ids.setdefault(story, rows[0]["id"])
        row = next((row for row in rows if row["id"] == first), rows[0])
        if others := [other["url"] for other in rows if other is not row]:
            self._fault("doubled", story, row["url"], f"also {' '.join(others)}")
        elif comparable(row["url"]) not in map(comparable, story.addresses):
            self._fault("no story", story, row["url"], f"stands in for {story.url}")
        if row["id"] != first:
            self._fault("id changed", story, row["url"], f"got {row['id']}, wanted {first}")
        for field, difference in wrong_fields(row, story, self.states_offset):
            self._fault(field, story, row["url"], difference)

    def _fault(self, kind: str, story: Story, url: str, text: str) -> None:
        self.fault(kind, story, f"{url} ({', '.join([story.kind, *story.edits])}) {text}")
