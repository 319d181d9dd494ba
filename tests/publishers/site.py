"""A site on a real publishing system, served on loopback."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from tests.publishers.clock import Clock
from tests.publishers.newsroom import Newsroom, Story
from tests.publishers.programs import free_port
from tests.publishers.servers import Redirects, serving


@dataclass(frozen=True)
class Plan:
    name: str
    system: str
    language: str
    zone: str
    permalinks: str
    theme: str = ""
    sitemap: bool = True
    paged: bool = True  # if not, only the ten newest stories are listed anywhere
    start: str = "/"
    new_permalinks: str = ""  # from the second night
    moves: str = ""  # before the last night: "with redirects" or "without redirects"

    @property
    def changes_addresses(self) -> bool:
        return bool(self.new_permalinks or self.moves)


class Site(ABC):
    kinds: ClassVar[set[str]] = {"brief", "picture"}
    states_offset: ClassVar[bool] = True

    def __init__(self, plan: Plan, folder: Path, clock: Clock, seed: int) -> None:
        self.plan, self.folder, self.clock = plan, folder, clock
        self.newsroom = Newsroom(plan.language, plan.zone, self.kinds, f"{plan.name} {seed}")
        self.permalinks = plan.permalinks
        self.port = free_port()
        self.start = self.origin + plan.start  # what the crawler is given
        self.log = folder / "requests.log"
        self._servers = ExitStack()

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def stories(self) -> list[Story]:
        """Those that anyone can read."""
        return [story for story in self.newsroom.stories if story.kind != "protected"]

    def __enter__(self) -> "Site":
        self.folder.mkdir(parents=True)
        self.log.touch()
        self._servers.enter_context(self.serve())
        return self

    def __exit__(self, *_: object) -> None:
        self._servers.close()

    def publish(self) -> None:
        """Bring the site up to date with its newsroom."""
        for story, addresses in self.build().items():
            story.url = addresses[0]
            story.addresses.update(addresses)

    def move(self, redirects: bool) -> None:
        """Without redirects the old address is dead, so the crawler is given the new one."""
        old_port, self.port = self.port, free_port()
        self._servers.close()
        self._servers.enter_context(self.serve())
        if redirects:
            options = {"origin": self.origin, "log": self.log, "clock": self.clock}
            self._servers.enter_context(serving(old_port, Redirects, **options))
        else:
            self.start = self.origin + self.plan.start

    def requests(self) -> int:
        return self.log.read_bytes().count(b"\n")

    @abstractmethod
    def serve(self) -> AbstractContextManager[None]:
        """Answer at `port`, and write each request's status and address to `log`."""

    @abstractmethod
    def build(self) -> dict[Story, list[str]]:
        """Publish, and give each story's addresses, the usual one first."""
