"""A web of simulated outlets, served over real HTTP on loopback."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Self

from newscrawl.demo.outlet import Outlet, Story, Style, style_of
from newscrawl.demo.server import Reply, Server, Visit, not_found
from newscrawl.demo.website import Website
from newscrawl.sites.site import Site
from newscrawl.times import DAY

DEMO_PORT = 28_460
DEMO_OUTLETS = 8
DEMO_DAYS = 4
DEMO_STORIES_A_DAY = 3

Fault = Callable[[Visit, Reply], Reply]


class NewsWeb(Server):
    """`faults[name]` sees each request to that outlet with its reply, and may send another."""

    def __init__(self, seed: int = 0, latency: float = 0, first_port: int = 0) -> None:
        super().__init__(latency)
        self.seed = seed
        self.outlets: list[Outlet] = []
        self.faults: dict[str, Fault] = {}
        self.elsewhere = ""  # an advertiser that every page links to, and no harvest may visit
        self._first_port = first_port

    async def __aenter__(self) -> Self:
        port = await self.serve(lambda _: not_found(), self._first_port)
        self.elsewhere = f"http://127.0.0.1:{port}"
        return self

    @property
    def sites(self) -> list[Site]:
        return [Site(name=o.name, start=(o.url,), timezone=o.zone) for o in self.outlets]

    @property
    def stories(self) -> list[Story]:
        return [story for outlet in self.outlets for story in outlet.stories]

    async def add_outlet(self, style: Style | None = None, hostname: str = "127.0.0.1") -> Outlet:
        """An outlet with no stories yet. `hostname` must resolve to 127.0.0.1."""
        index = len(self.outlets)
        style = style or style_of(index, self.seed)
        outlet = Outlet(f"{style.language}-{style.layout}-{index + 1}", "", style, self.seed)
        website = Website(outlet, self.elsewhere)
        self.outlets.append(outlet)

        def respond(visit: Visit) -> Reply:
            reply, fault = website.respond(visit), self.faults.get(outlet.name)
            return fault(visit, reply) if fault else reply

        port = await self.serve(respond, self._first_port and self._first_port + index + 1)
        outlet.origin = f"http://{hostname}:{port}"
        return outlet

    def advance(self, stories: int) -> list[Story]:
        """The next night: every outlet has just published this many more."""
        now = time.time()
        return [story for outlet in self.outlets for story in outlet.publish(stories, now, now)]

    def reprint(self, at: float) -> None:
        """Each outlet that shares its language with an earlier one reprints that one's latest."""
        first: dict[str, Outlet] = {}
        for outlet in self.outlets:
            origin = first.setdefault(outlet.style.language, outlet)
            if origin is not outlet and origin.stories:
                outlet.reprint(origin.stories[-1], at)


@asynccontextmanager
async def news_web(
    sites: int, stories: int, *, old: int = 0, seed: int = 0, latency: float = 0
) -> AsyncIterator[NewsWeb]:
    """Varied outlets, each with `stories` from the last five days and `old` from long before."""
    now = time.time()
    async with NewsWeb(seed, latency) as web:
        for _ in range(sites):
            outlet = await web.add_outlet()
            outlet.publish(old, now - 400 * DAY, now - 40 * DAY)
            outlet.publish(stories, now - 5 * DAY, now - 7200)
        yield web


@asynccontextmanager
async def demo_web() -> AsyncIterator[NewsWeb]:
    """The web of `newscrawl demo`. It is the same all day, and has new stories tomorrow."""
    today = int(time.time() // DAY)
    async with NewsWeb(first_port=DEMO_PORT) as web:
        for _ in range(DEMO_OUTLETS):
            await web.add_outlet()
        for day in range(today - DEMO_DAYS, today):
            for outlet in web.outlets:
                outlet.next_number = day * (DEMO_STORIES_A_DAY + 1)
                outlet.publish(DEMO_STORIES_A_DAY, day * DAY, (day + 0.9) * DAY)
            if day % 2:
                web.reprint((day + 0.95) * DAY)
        yield web
