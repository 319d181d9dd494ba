"""When a site's profile is learned, and which stories are extracted again for it."""

import asyncio
import logging
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from newscrawl.engine.extractor_group import ExtractorGroup, FirstBatch, StoryResult, Study
from newscrawl.settings import Settings
from newscrawl.sites.profile import FEWEST_STORIES, Profile
from newscrawl.store.backends.base import batches
from newscrawl.store.outage import retry_outage
from newscrawl.store.profiles import SAMPLE, Learned
from newscrawl.store.store import Store
from newscrawl.text import printable

log = logging.getLogger(__name__)

_ROUTINE = 300  # a site whose pages still fit is looked at when they double, or after so many
_MOST_AGAIN = 200
_SITES_AT_ONCE = 16


@dataclass
class _Progress:
    """A site's stories in this run, since it was last looked at."""

    articles: int = 0
    unfit: deque[str] = field(default_factory=lambda: deque(maxlen=_MOST_AGAIN))
    patience: int = SAMPLE  # doubles, as some sites have no layout to learn
    has_changed: bool = False
    first: int = 0  # the size of its first batch, if that was its last look

    @property
    def is_unknown(self) -> bool:
        """Whether the site is new to us, or redesigned."""
        return 2 * len(self.unfit) >= min(self.articles, _MOST_AGAIN) > 0


class Learning:
    """Stories of earlier runs are left as they are, until `newscrawl extract` takes them."""

    def __init__(self, store: Store, settings: Settings, extractors: ExtractorGroup) -> None:
        self._store = store
        self._outage = settings.store.outage
        self._extractors = extractors
        self._sites: dict[str, _Progress] = {}
        self._due: set[str] = set()

    def note(self, results: Iterable[StoryResult]) -> None:
        for result in results:
            if result.extracted.article and result.extracted.article.is_article:
                site = self._sites.setdefault(result.story.site, _Progress())
                site.articles += 1
                if not result.fits:
                    site.unfit.append(result.story.id)
                if site.articles >= site.patience and site.is_unknown:
                    self._due.add(result.story.site)

    def note_first(self, batch: FirstBatch) -> None:
        """Its stories are read by what they showed, so another look at them would add nothing."""
        site = self._sites.get(batch.site)
        if site is None or not site.is_unknown:  # else they showed nothing, and wait for a profile
            site = self._sites[batch.site] = _Progress(first=len(batch.ids))
        site.patience = 2 * SAMPLE
        self._due.discard(batch.site)

    async def outdated(self, *, last: bool) -> list[str]:
        """Learn where that is due. Returns the noted stories that a new profile may read better."""
        due = sorted(self._sites if last else self._due)
        self._due.clear()
        ids: list[str] = []
        for names in batches(due, _SITES_AT_ONCE):
            for found in await asyncio.gather(*map(self._outdated_of, names)):
                ids += found
        if last:
            self._sites.clear()
        return ids

    async def catch_up(self, sites: Sequence[str], *, save: bool) -> dict[str, Profile]:
        """Learn from all stories that are new to these sites' profiles, and give the profiles."""
        profiles: dict[str, Profile] = {}
        for names in batches(sites, _SITES_AT_ONCE):
            looks = await asyncio.gather(*(self._look(name, save=save) for name in names))
            profiles |= {name: new for name, (_, new) in zip(names, looks, strict=True) if new}
        return profiles

    async def _outdated_of(self, name: str) -> list[str]:
        site = self._sites[name]
        if not site.is_unknown and (site.first == SAMPLE or site.articles < site.first):
            return []
        old, new = await self._look(name, routine=not site.is_unknown)
        # Stories that were under way during the last look are among the unfit ones.
        ids = list(site.unfit) if new != old or site.has_changed else []
        self._sites[name] = _Progress(patience=2 * site.patience, has_changed=new != old)
        self._due.discard(name)
        return ids

    async def _look(
        self, site: str, *, routine: bool = False, save: bool = True
    ) -> tuple[Profile | None, Profile | None]:
        """The profile before and after. With too few new stories, nothing is read."""
        known = await retry_outage(partial(self._store.learned, [site]), self._outage)
        old = known.get(site, Learned())
        fewest = max(FEWEST_STORIES, min(old.stories, _ROUTINE) if routine else 0)
        sample = partial(self._store.sample, site, after=old.newest, fewest=fewest)
        if (sampled := await retry_outage(sample, self._outage)) is None:
            return old.profile, old.profile
        profile = old.profile
        for ids in sampled.runs:
            profile = await self._extractors.learn(Study(site, ids, profile))
        if profile and profile != old.profile:
            profile = replace(profile, version=old.version + 1)
            log.debug("Learned version %d of the profile of %s", profile.version, printable(site))
        if save:
            new = Learned(profile, sampled.newest, old.stories + sampled.stories)
            put = partial(self._store.put_learned, site, old, new)
            profile = (await retry_outage(put, self._outage)).profile
        return old.profile, profile
