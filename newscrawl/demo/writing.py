"""Made-up news text in several languages, from the small grammars in languages.toml."""

import re
import tomllib
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.resources import files
from random import Random
from typing import NamedTuple

_SLOT = re.compile(r"\{(\w+)\}")


class Labels(NamedTuple):
    home: str
    about: str
    next_page: str
    most_read: str
    related: str
    by: str
    source: str
    search: str
    calendar: str
    rights: str


@dataclass(frozen=True)
class Language:
    zone: str
    space: str
    dateline: str
    months: list[str]
    sections: list[str]
    labels: Labels
    wire: str
    words: dict[str, list[str]]

    def date(self, moment: datetime) -> str:
        return self.dateline.format(
            year=moment.year,
            month=moment.month,
            month_name=self.months[moment.month - 1] if self.months else "",
            day=moment.day,
            time=f"{moment:%H:%M}",
        )


@cache
def language(code: str) -> Language:
    entry = tomllib.loads((files("newscrawl.demo") / "languages.toml").read_text("utf-8"))[code]
    return Language(
        zone=entry["zone"],
        space=entry["space"],
        dateline=entry["dateline"],
        months=entry["months"].split("|") if entry["months"] else [],
        sections=entry["sections"].split("|"),
        labels=Labels(*entry["labels"].split("|")),
        wire=entry["wire"],
        words={name: choices.split("|") for name, choices in entry["words"].items()},
    )


class Writer:
    """Writes about one topic in one place. The same seed gives the same text."""

    def __init__(self, code: str, seed: object) -> None:
        self._language = language(code)
        self._random = Random(str(seed))
        self._subject: dict[str, str] = {}
        self._subject.update(place=self.write("town"), topic=self.write("thing"))

    def write(self, name: str) -> str:
        """One entry of the grammar, such as "title", "person" or "outlet"."""
        if name == "n":
            return str(self._random.randint(2, 97))
        if name in self._subject:
            return self._subject[name]
        pattern = self._random.choice(self._language.words[name])
        return _SLOT.sub(lambda slot: self.write(slot[1]), pattern)

    def paragraphs(self, count: int) -> tuple[str, ...]:
        return tuple(self._paragraph() for _ in range(count))

    def _paragraph(self) -> str:
        sentences = [self.write("sentence") for _ in range(self._random.randint(2, 3))]
        return self._language.space.join(sentences).replace("..", ".")
