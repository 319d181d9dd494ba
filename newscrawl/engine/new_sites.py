"""Gathers a new site's first stories into one batch, so that none is extracted twice."""

import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field

from newscrawl.engine.extractor_group import FirstBatch
from newscrawl.sites.profile import FEWEST_STORIES
from newscrawl.store.profiles import SAMPLE

_PATIENCE = 3  # seconds for a site's next story, after which those that wait go without it
_MOST_WAITING = 4000  # each look for unextracted stories reads past them


@dataclass
class _Waiting:
    ids: list[str] = field(default_factory=list)
    latest: float = 0
    is_learning: bool = False  # its first batch is with an extractor
    is_learned: bool = False


class NewSites:
    """`learned` tells which of some sites have been learned from before."""

    def __init__(self, learned: Callable[[set[str]], Awaitable[Collection[str]]]) -> None:
        self._learned = learned
        self._met: set[str] = set()
        self._sites: dict[str, _Waiting] = {}

    @property
    def waiting(self) -> int:
        return sum(len(site.ids) for site in self._sites.values())

    async def hold(self, stories: Mapping[str, str]) -> list[str]:
        """Given stories' sites by id, keep the stories of new sites, and return the others."""
        if names := set(stories.values()) - self._met:
            self._met |= names
            self._sites |= {n: _Waiting() for n in names.difference(await self._learned(names))}
        others = []
        for key, name in stories.items():
            if site := self._sites.get(name):
                site.ids.append(key)
                site.latest = time.monotonic()
            else:
                others.append(key)
        return others

    def release(self, *, caught_up: bool, last: bool) -> tuple[list[str], list[FirstBatch]]:
        """What need wait no longer. Until we have caught up, a site's next story may be stored."""
        ids: list[str] = []
        batches = []
        excess = self.waiting - _MOST_WAITING
        for name, site in list(self._sites.items()):
            is_quiet = caught_up and time.monotonic() - site.latest > _PATIENCE
            is_due = len(site.ids) >= SAMPLE or is_quiet or last or excess > 0
            if site.is_learning or not (is_due or site.is_learned):
                continue
            excess -= len(site.ids)
            if site.is_learned or len(site.ids) < FEWEST_STORIES:
                ids += self._sites.pop(name).ids
            else:
                batches.append(FirstBatch(name, site.ids[:SAMPLE]))
                site.is_learning, site.ids = True, site.ids[SAMPLE:]
        return ids, batches

    def finish(self, name: str) -> None:
        """The site's first batch has been extracted."""
        site = self._sites[name]
        site.is_learning, site.is_learned = False, True
