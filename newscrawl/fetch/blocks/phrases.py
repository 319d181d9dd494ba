"""Finds the phrases of phrases.toml in a text, in about the time it takes to split the text."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from itertools import product
from typing import NamedTuple

WALLS = ("captcha", "challenge", "region", "consent", "login", "missing", "maintenance")

_NOT_WORD = re.compile(r"[\W_]+")
_CHOICE = re.compile(r"\{([^}]*)\}")
# Thai, Japanese, Chinese and Korean: phrases there do not start and end at spaces.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]")
_MAX_GAP, _MAX_UNSPACED_GAP = 40, 10


class Match(NamedTuple):
    wall: str
    start: int
    length: int


def normalise(text: str) -> str:
    return _NOT_WORD.sub(" ", text.lower()).strip()


def weight(text: str) -> int:
    """About how many Latin letters it would take to say this."""
    return len(text) if text.isascii() else len(text) + 2 * len(_UNSPACED.findall(text))


class PhraseSet:
    """Phrases, each indexed by its longest word so that a text is tried against only a few."""

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        self._by_word: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)
        self._by_piece: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)
        for wall, pattern in entries:
            for phrase in _expand(pattern):
                parts = [normalise(part) for part in phrase.split("…")]
                if _UNSPACED.search(phrase):
                    self._by_piece[max(parts, key=len)].append((wall, parts))
                else:
                    word = max(" ".join(parts).split(), key=len)
                    self._by_word[word].append((wall, [f" {part} " for part in parts]))

    def find(self, text: str) -> Match | None:
        """The longest phrase in a normalised text, of the first wall in WALLS that has one."""
        padded = f" {text} "
        matches = [
            Match(wall, *span)
            for word in self._by_word.keys() & text.split()
            for wall, parts in self._by_word[word]
            if (span := _span(padded, parts, _MAX_GAP))
        ]
        if not text.isascii() and _UNSPACED.search(text):
            matches += [
                Match(wall, *span)
                for piece, phrases in self._by_piece.items()
                if piece in text
                for wall, parts in phrases
                if (span := _span(text, parts, _MAX_UNSPACED_GAP))
            ]
        return min(
            matches, key=lambda match: (WALLS.index(match.wall), -match.length), default=None
        )


class Phrases:
    def __init__(self) -> None:
        data = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))
        self.says = PhraseSet((wall, entry) for wall in WALLS for entry in data[wall]["says"])
        self.personal = PhraseSet((WALLS[0], entry) for entry in data["personal"])
        self.topics = PhraseSet((WALLS[0], entry) for entry in data["topics"])
        self._filler = frozenset(data["filler"].split())
        self._titles = {
            normalise(title): wall
            for wall in WALLS
            for entry in data[wall]["titles"]
            for title in _expand(entry)
        }

    def wall_titled(self, heading: str) -> str | None:
        """The wall that a normalised heading announces. One that only mentions it does not."""
        words = [word for word in heading.split() if word not in self._filler]
        if len(words) > 1:
            words = [word for word in words if not (len(word) == 3 and word.isdecimal())]
        text = " ".join(words)
        if wall := self._titles.get(text):
            return wall
        match = self.says.find(text)
        return match.wall if match and match.length >= 0.6 * len(text) else None


@cache
def load_phrases() -> Phrases:
    return Phrases()


def _expand(pattern: str) -> Iterator[str]:
    pieces = _CHOICE.split(pattern)
    options = (piece.split(",") if n % 2 else [piece] for n, piece in enumerate(pieces))
    return map("".join, product(*options))


def _span(text: str, parts: list[str], max_gap: int) -> tuple[int, int] | None:
    """The start and length of the first stretch that holds the parts in order."""
    start = text.find(parts[0])
    while start >= 0:
        end = start + len(parts[0])
        for part in parts[1:]:
            # Neighbouring words share the space between them.
            position = text.find(part, end - 1, end + max_gap + len(part))
            if position < 0:
                break
            end = position + len(part)
        else:
            return start, end - start
        start = text.find(parts[0], start + 1)
    return None
