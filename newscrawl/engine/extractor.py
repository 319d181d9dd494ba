"""An extractor process: it is sent story ids, reads the pages itself, and answers with articles."""

import asyncio
import logging
import traceback
from collections.abc import Sequence
from dataclasses import replace

from newscrawl.discovery.canonical import canonical_on_own_domain, head_of, shortlink_of
from newscrawl.engine.extractor_group import NO_VERSION, Started, StoryInfo, StoryResult
from newscrawl.engine.parser import ProgramParser
from newscrawl.errors import NewscrawlError, StoreUnavailableError
from newscrawl.extraction.article import extract_story, extractor_version
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.store import open_store
from newscrawl.store.duplicates.reprints import minhash
from newscrawl.store.records import Extracted, Story
from newscrawl.store.store import Store
from newscrawl.workers.plugins import no_such_parser
from newscrawl.workers.process import Channel
from newscrawl.workers.program import RecordFailed, Unavailable, excerpt

log = logging.getLogger(__name__)


class StoryExtractor:
    """Extracts stories with their site's templates and parser. A failure is a result too."""

    def __init__(self, settings: Settings, sites: Sequence[Site]) -> None:
        self._sites = {site.name: site for site in sites}
        self._parsers = {name: ProgramParser(name, p) for name, p in settings.parsers.items()}
        self._one_at_a_time = asyncio.Lock()

    def info(self, story: Story) -> StoryInfo:
        site = self._sites.get(story.site)
        return StoryInfo(
            story.id,
            story.site,
            story.pages[0].story_url,
            story.generation,
            extractor_version(site),
        )

    async def extract(self, story: Story) -> StoryResult:
        site, info = self._sites.get(story.site), self.info(story)
        try:
            async with self._one_at_a_time:
                await asyncio.sleep(0)  # a turn for the heartbeat between any two pages
                article, hits, misses = extract_story(story.pages, site)
            if site and site.parser:
                if site.parser not in self._parsers:
                    raise Unavailable(no_such_parser(site.parser))
                article = await self._parsers[site.parser].improve(article, story.pages, story.id)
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
            )
        except RecordFailed as error:
            # The version does not cover a program's code, so a fix there would go unnoticed.
            return replace(info, version=NO_VERSION).failure(str(error))
        except Exception as error:
            log.debug("%s", traceback.format_exc())
            return info.failure(excerpt(f"{type(error).__name__}: {error}"))
        return StoryResult(info, result, hits, misses)

    async def close(self) -> None:
        await asyncio.gather(*(parser.close() for parser in self._parsers.values()))


async def serve(channel: Channel, settings: Settings, sites: Sequence[Site]) -> None:
    """Answer each list of ids with Started and then a list of results, or with an error."""
    extractor, store = StoryExtractor(settings, sites), None
    channel.send(None)  # ready
    try:
        while (ids := await channel.receive()) is not None:
            heartbeats = asyncio.create_task(
                _send_heartbeats(channel, min(settings.extract.timeout / 4, 1))
            )
            try:
                store = store or await open_store(settings)
                stories, unreadable = await _load(store, ids)
                channel.send(Started([extractor.info(story) for story in stories]))
                channel.send([*unreadable, *await asyncio.gather(*map(extractor.extract, stories))])
            except NewscrawlError as error:
                unavailable = isinstance(error, StoreUnavailableError)
                channel.send((StoreUnavailableError if unavailable else NewscrawlError)(str(error)))
            finally:
                heartbeats.cancel()
    finally:
        await extractor.close()
        if store:
            await store.close()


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
