"""Made-up text for the real systems: the demo's grammars, with the additions in words.toml."""

import re
import tomllib
from functools import cache
from pathlib import Path
from random import Random

from newscrawl import demo


@cache
def grammar(language: str) -> dict[str, list[str]]:
    base = tomllib.loads(Path(demo.__file__).with_name("languages.toml").read_text("utf-8"))
    more = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))
    entries: dict[str, list[str]] = {}
    for words in (base.get(language, {}).get("words", {}), more[language]):
        for name, choices in words.items():
            entries.setdefault(name, []).extend(choices.split("|"))
    return entries


class Writer:
    """Writes about one topic in one place."""

    def __init__(self, language: str, random: Random) -> None:
        self.words = grammar(language)
        self.random = random
        self.space = "" if language in ("zh", "ja") else " "
        self.subject: dict[str, str] = {}
        self.subject.update(place=self.write("town"), topic=self.write("thing"))

    def write(self, name: str) -> str:
        text = self._fill(self.random.choice(self.words[name]))
        return text[0].upper() + text[1:] if name == "title" else text

    def paragraph(self, name: str = "sentence", sentences: int = 0) -> str:
        patterns = self.random.sample(self.words[name], sentences or self.random.randint(1, 3))
        return self.space.join(map(self._fill, patterns)).replace("..", ".")

    def _fill(self, pattern: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda slot: self._slot(slot[1]), pattern)

    def _slot(self, name: str) -> str:
        if name == "n":
            return str(self.random.randint(2, 97))
        return self.subject.get(name) or self.write(name)
