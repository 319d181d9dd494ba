"""An extractor process: it is sent story ids, reads the pages itself, and answers with articles."""

import asyncio
import logging
import traceback
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from msgspec import structs

from newscrawl.discovery.canonical import canonical_on_own_domain, head_of, shortlink_of
from newscrawl.engine.extractor_group import (
    NO_VERSION,
    FirstBatch,
    Started,
    StoryInfo,
    StoryResult,
    Study,
    ids_in,
)
from newscrawl.engine.parser import ProgramParser
from newscrawl.errors import NewscrawlError, StoreUnavailableError
from newscrawl.extraction.article import Draft, Reading, draft_of, extract_story, extractor_version
from newscrawl.extraction.changes import Change, compare, compare_articles
from newscrawl.extraction.live_blogs import with_earlier_entries
from newscrawl.extraction.profile.update import updated
from newscrawl.records import Article, Page
from newscrawl.settings import Settings
from newscrawl.sites.profile import Profile
from newscrawl.sites.site import Site, with_shared_rules
from newscrawl.store import open_store
from newscrawl.store.duplicates.reprints import minhash
from newscrawl.store.profiles import Learned
from newscrawl.store.records import Difference, Extracted, Story
from newscrawl.store.store import Store
from newscrawl.store.values import instant
from newscrawl.workers.plugins import no_such_parser
from newscrawl.workers.process import Channel
from newscrawl.workers.program import RecordFailed, Unavailable, excerpt

log = logging.getLogger(__name__)

_LARGEST_STUDIED = 2 << 20
_MOST_STUDIED = 8 << 20  # bytes of pages, which are all held parsed
_DIFFERENCES: dict[Change, Difference] = {
    Change.SAME: "same",
    Change.REVISED: "revised",
    Change.LESS: "less",
    Change.REMOVED: "removed",
    Change.OTHER: "other",
}


class StoryExtractor:
    """Extracts stories with their site's templates and parser. A failure is a result too."""

    def __init__(self, settings: Settings, sites: Sequence[Site]) -> None:
        self._sites = {site.name: site for site in sites}
        self._shared_rules = settings.template
        self._parsers = {name: ProgramParser(name, p) for name, p in settings.parsers.items()}
        self._one_at_a_time = asyncio.Lock()
        self.drafts: dict[str, Draft] = {}  # of the stories last learned from, until extracted

    def use(self, learned: Mapping[str, Learned]) -> None:
        """A site may have come with a later profile, which `extract --diff` has not stored."""
        for name, stored in learned.items():
            site = self._sites.get(name, Site(name, ()))
            if stored.version > (site.profile.version if site.profile else 0):
                self._sites[name] = structs.replace(site, profile=stored.profile)

    async def learn(self, stories: Sequence[Story], profile: Profile | None) -> Profile | None:
        drafts, room = [], _MOST_STUDIED
        try:
            for story in stories:
                page = story.pages[0]
                if room > 0 and len(page.content) < _LARGEST_STUDIED:
                    room -= len(page.content)
                    async with self._turn():
                        self.drafts[story.id] = draft_of(page, self._site_of(story))
                    drafts.append((page, self.drafts[story.id]))
            return updated(drafts, profile)
        except Exception:  # the story that is to blame fails by itself, and is reported then
            log.debug("%s", traceback.format_exc())
            return profile

    def info(self, story: Story) -> StoryInfo:
        site = self._site_of(story)
        return StoryInfo(
            story.id,
            story.site,
            story.pages[0].story_url,
            story.generation,
            extractor_version(site),
            story.more,
        )

    async def extract(self, story: Story) -> StoryResult:
        site, info = self._site_of(story), self.info(story)
        try:
            change, (article, hits, misses, fits) = await self._compare(story, site)
            if story.article and change is not Change.OTHER:
                article = with_earlier_entries(article, story.article)
            first = story.pages[0]
            head = head_of(first.content, first.headers.get("content-type", ""))
            result = Extracted(
                story.id,
                story.generation,
                info.version,
                article,
                signature=minhash(article.body) if article.is_article else b"",
                canonical=canonical_on_own_domain(head, first.final_url),
                shortlink=shortlink_of(head, first.final_url),
                requested=tuple(sorted({first.url, first.final_url} - {first.story_url})),
                listed=first.published_hint,
                change=_DIFFERENCES[change],
            )
        except RecordFailed as error:
            # The version does not cover a program's code, so a fix there would go unnoticed.
            return replace(info, version=NO_VERSION).failure(str(error))
        except Exception as error:
            log.debug("%s", traceback.format_exc())
            return info.failure(excerpt(f"{type(error).__name__}: {error}"))
        return StoryResult(info, result, hits, misses, fits)

    async def close(self) -> None:
        await asyncio.gather(*(parser.close() for parser in self._parsers.values()))

    async def _compare(self, story: Story, site: Site | None) -> tuple[Change, Reading]:
        """Read the story's pages, and say how they differ from its earlier ones."""
        earlier = story.earlier
        if earlier is None:
            return Change.REVISED, await self._read(story.id, story.pages, site)
        stored = [] if isinstance(earlier, Article) else earlier
        new = [page for page in story.pages if page not in stored] or story.pages
        since = earlier.fetched if isinstance(earlier, Article) else earlier[0].fetched
        if since and max(instant(page.fetched) for page in new) < instant(since):
            return await self._compare_older(story, earlier, site)
        if site and site.parser:
            reading = await self._read(story.id, story.pages, site)
            change = compare_articles(await self._article(story.id, earlier, site), reading.article)
        else:
            async with self._turn():
                change, reading = compare(earlier, story.pages, site)
        if change is Change.OTHER and new != story.pages:
            if story.pages[0] not in new:  # a later part alone is no story
                return Change.REVISED, reading
            reading = await self._read(story.id, new, site)
        return change, reading

    async def _compare_older(
        self, story: Story, later: list[Page] | Article, site: Site | None
    ) -> tuple[Change, Reading]:
        """An imported capture counts if it is another story, or if the stored one is its teaser."""
        reading = await self._read(story.id, story.pages, site)
        change = compare_articles(reading.article, await self._article(story.id, later, site))
        if change in (Change.LESS, Change.REMOVED):
            return Change.REVISED, reading
        return Change.OTHER if change is Change.OTHER else Change.SAME, reading

    async def _article(self, key: str, stored: list[Page] | Article, site: Site | None) -> Article:
        if isinstance(stored, Article):
            return stored
        return (await self._read(key, stored, site)).article

    async def _read(self, key: str, pages: Sequence[Page], site: Site | None) -> Reading:
        async with self._turn():
            reading = extract_story(pages, site, draft=self.drafts.pop(key, None))
        if not (site and site.parser):
            return reading
        if site.parser not in self._parsers:
            raise Unavailable(no_such_parser(site.parser))
        article = await self._parsers[site.parser].improve(reading.article, pages, key)
        return reading._replace(article=article)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        async with self._one_at_a_time:
            await asyncio.sleep(0)  # a turn for the heartbeat between any two pages
            yield

    def _site_of(self, story: Story) -> Site | None:
        return with_shared_rules(self._sites.get(story.site), self._shared_rules)


async def serve(channel: Channel, settings: Settings, sites: Sequence[Site]) -> None:
    """Answer each batch with Started and then a list of results, or with an error.

    A Study is answered with a Study.
    """
    extractor, store = StoryExtractor(settings, sites), None
    channel.send(None)  # ready
    try:
        while (request := await channel.receive()) is not None:
            heartbeats = asyncio.create_task(
                _send_heartbeats(channel, min(settings.extract.timeout / 4, 1))
            )
            try:
                store = store or await open_store(settings)
                if isinstance(request, Study):
                    stories, _ = await _load(store, request.ids)
                    profile = await extractor.learn(stories, request.profile)
                    channel.send(structs.replace(request, profile=profile))
                    continue
                stories, unreadable = await _load(store, ids_in(request))
                if isinstance(request, FirstBatch):
                    await _learn_first(store, extractor, request.site, stories)
                extractor.use(await store.learned({story.site for story in stories}))
                channel.send(Started([extractor.info(story) for story in stories]))
                channel.send([*unreadable, *await asyncio.gather(*map(extractor.extract, stories))])
            except NewscrawlError as error:
                unavailable = isinstance(error, StoreUnavailableError)
                channel.send((StoreUnavailableError if unavailable else NewscrawlError)(str(error)))
            finally:
                heartbeats.cancel()
                extractor.drafts.clear()
    finally:
        await extractor.close()
        if store:
            await store.close()


async def _learn_first(
    store: Store, extractor: StoryExtractor, site: str, stories: Sequence[Story]
) -> None:
    """No story is marked as taken into account, since the store may have older ones."""
    profile = await extractor.learn([story for story in stories if story.earlier is None], None)
    if profile:
        await store.put_learned(site, Learned(), Learned(structs.replace(profile, version=1)))


async def _send_heartbeats(channel: Channel, interval: float) -> None:
    """It goes on while the store or a parser is slow. Only a page that hangs silences it."""
    while True:
        channel.send(None)
        await asyncio.sleep(interval)


async def _load(store: Store, ids: Sequence[str]) -> tuple[list[Story], list[StoryResult]]:
    """The stories, and a failure for each one whose stored bytes are damaged."""
    try:
        return await store.stories(ids), []
    except StoreUnavailableError:
        raise
    except NewscrawlError as error:
        if len(ids) == 1:
            return [], [StoryInfo.unknown(ids[0]).failure(str(error))]
    loads = [await _load(store, [key]) for key in ids]
    return [s for stories, _ in loads for s in stories], [o for _, bad in loads for o in bad]
