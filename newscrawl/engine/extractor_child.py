"""Asks the whole extractor what a page is, where a downloader's precheck is unsure.

The child process imports this module, so it leaves out all that downloading needs.
"""

import asyncio
import logging
from functools import partial
from typing import NamedTuple

from newscrawl.dates.partial import PartialTime
from newscrawl.extraction.page_source import PageSource
from newscrawl.records import Article, PageType
from newscrawl.sites.site import Site
from newscrawl.text import text_size
from newscrawl.workers.group import WorkerFault, try_alone
from newscrawl.workers.process import Channel, Child

log = logging.getLogger(__name__)

_SHORTEST_HEADLINE, _SHORTEST_BODY = 22, 600  # characters; less may be a placeholder
_TRIES = 2  # the child may have died of something other than this page
_NOT_THE_PAGES_OWN = ("url", "feed", "updated")


class PageSummary(NamedTuple):
    """What the child found."""

    type: PageType
    published: float | None  # the latest instant that the page's date can mean
    has_own_date: bool  # as opposed to that of its address, its feed or an update
    placeholder_title: str | None  # only of a short page without date, author or real headline


class ExtractorChild:
    """Runs the extractor in a child, where a page that hangs or exhausts memory harms no other.

    The child starts with the first page, and takes one at a time.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._child: Child | None = None
        self._lock = asyncio.Lock()

    async def summarise(
        self, html: bytes, url: str, feed_date: str | None, timezone: str | None
    ) -> PageSummary | None:
        """None where the extractor fails on the page. `html` is UTF-8."""
        async with self._lock:
            try:
                return await try_alone(partial(self._ask, (html, url, feed_date, timezone)), _TRIES)
            except (WorkerFault, TimeoutError):
                log.debug("Could not tell what %s is", url)
                return None

    async def own_date(self, page: PageSource, site: Site) -> float | None:
        """The date that a story gives itself, whatever its URL or its feed says."""
        found = await self.summarise(page.whole, "", None, site.timezone)
        return found.published if found and found.has_own_date else None

    def close(self) -> None:
        if self._child:
            self._child.kill()
            self._child = None

    async def _ask(self, question: object) -> PageSummary | None:
        try:
            if self._child is None:
                self._child = await Child.start(f"{__name__}:serve")
                await self._child.receive()
            self._child.send(question)
            async with asyncio.timeout(self._timeout):
                answer: PageSummary | None = await self._child.receive()
        except BaseException as error:
            self.close()  # or its late answer would be taken for the next page's
            if isinstance(error, EOFError):
                raise WorkerFault("the extractor's process ended") from None
            raise
        return answer


async def serve(channel: Channel) -> None:
    """The child's side. Its first message says that it is ready."""
    from newscrawl.extraction.article import examine  # slow to import, and needed only here

    channel.send(None)
    while True:
        html, url, feed_date, timezone = await channel.receive()
        try:
            text = html.decode(errors="replace")
            article, page_type = examine(text, url, listed=feed_date, timezone=timezone)
        except Exception:
            log.debug("The extractor failed on %s", url, exc_info=True)
            channel.send(None)
        else:
            channel.send(_summary(article, page_type))


def _summary(article: Article, page_type: PageType) -> PageSummary:
    latest = PartialTime.from_iso(article.published).latest() if article.published else None
    is_own = latest is not None and article.published_from not in _NOT_THE_PAGES_OWN
    title = article.title or ""
    is_short = text_size(title) < _SHORTEST_HEADLINE and text_size(article.body) < _SHORTEST_BODY
    may_be_placeholder = is_short and not (is_own or article.authors)
    return PageSummary(page_type, latest, is_own, title if may_be_placeholder else None)
