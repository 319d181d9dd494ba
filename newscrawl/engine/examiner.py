"""Runs the whole extractor on the pages that a downloader is unsure of.

It does so in a child process, where a page that hangs or exhausts memory costs only itself.
"""

import asyncio
import logging
from datetime import UTC, datetime
from typing import NamedTuple

from newscrawl.records import PageType
from newscrawl.times import DAY
from newscrawl.workers.process import Channel, Child

log = logging.getLogger(__name__)

_TRIES = 2  # the child may have died of something other than this page
_HEADLINE, _BRIEF = 22, 600  # characters
_NOT_THE_PAGES_OWN = ("url", "feed", "updated")


class Examination(NamedTuple):
    type: PageType
    published: float | None  # the latest instant that the page's date can mean
    has_own_date: bool  # as opposed to that of its address, its feed or an update
    bare_name: str | None = None  # its title, if it is short, undated and has no real headline


class Examiner:
    """The child starts with the first page, and takes one at a time."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._child: Child | None = None
        self._turn = asyncio.Lock()

    async def examine(
        self, html: bytes, url: str, listed: str | None, timezone: str | None
    ) -> Examination | None:
        """None where the extractor fails on the page. `html` is UTF-8."""
        async with self._turn:
            for _ in range(_TRIES):
                try:
                    return await self._ask((html, url, listed, timezone))
                except EOFError:
                    continue
                except TimeoutError:
                    break
        log.debug("Could not tell what %s is", url)
        return None

    def close(self) -> None:
        if self._child:
            self._child.kill()
            self._child = None

    async def _ask(self, question: object) -> Examination | None:
        try:
            if self._child is None:
                self._child = await Child.start(f"{__name__}:serve")
                await self._child.receive()
            self._child.send(question)
            async with asyncio.timeout(self._timeout):
                answer: Examination | None = await self._child.receive()
        except BaseException:
            self.close()  # or its late answer would be taken for the next page's
            raise
        return answer


async def serve(channel: Channel) -> None:
    """The child's side. Its first message says that it is ready."""
    from newscrawl.extraction.article import examine  # slow to import, and needed only here
    from newscrawl.text import text_size

    channel.send(None)
    while True:
        html, url, listed, timezone = await channel.receive()
        try:
            text = html.decode(errors="replace")
            article, page_type = examine(text, url, listed=listed, timezone=timezone)
        except Exception:
            log.debug("The extractor failed on %s", url, exc_info=True)
            channel.send(None)
        else:
            is_own = bool(article.published) and article.published_from not in _NOT_THE_PAGES_OWN
            title = article.title or ""
            is_bare = text_size(title) < _HEADLINE and text_size(article.body) < _BRIEF
            name = title if is_bare and not (is_own or article.authors) else None
            channel.send(Examination(page_type, _latest(article.published), is_own, name))


def _latest(published: str | None) -> float | None:
    """The latest instant that an ISO time can mean, whatever its missing hour or zone."""
    if not published:
        return None
    moment = datetime.fromisoformat(published)
    if moment.tzinfo:
        return moment.timestamp()
    return moment.replace(tzinfo=UTC).timestamp() + (DAY / 2 if "T" in published else 1.5 * DAY)
