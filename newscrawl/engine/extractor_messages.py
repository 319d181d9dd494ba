"""What an extractor tells the engine. The engine imports this, and so never the extractor."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from newscrawl.store.protocol import Extracted

ALIVE = None
REDO = ""  # a stamp that no site has, so that the next `extract` takes the story again


@dataclass(frozen=True, slots=True)
class Heading:
    """All that it takes to record a story's failure."""

    story: str
    site: str
    url: str
    revision: int
    stamp: str

    @classmethod
    def unknown(cls, story: str) -> "Heading":
        """For a story that could not be loaded. The store ignores a result for this revision."""
        return cls(story, "", f"story {story}", -1, REDO)

    def failure(self, error: str) -> "Outcome":
        return Outcome(self, Extracted(self.story, self.revision, self.stamp, None, error))


class Opened(Struct, frozen=True):
    """The stories are loaded, and their extraction begins."""

    headings: list[Heading]


class Outcome(Struct, frozen=True):
    heading: Heading
    result: Extracted
    template_hits: Sequence[str] = ()
    template_misses: Sequence[str] = ()
