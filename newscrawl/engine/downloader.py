"""The downloader: it fetches, reads and stores pages, and reports outcomes without HTML.

It receives lists of requests, then None when it is to stop.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from newscrawl.engine.response import ResponseReader
from newscrawl.errors import NewscrawlError
from newscrawl.fetch.connections import fit_open_files
from newscrawl.fetch.dns import network_is_down
from newscrawl.fetch.downloaders import Downloaders
from newscrawl.fetch.robots import Robots
from newscrawl.records import Outcome, Page, Reason, Release, Request, Response
from newscrawl.settings import Settings
from newscrawl.sites.site import Site
from newscrawl.store import open_store
from newscrawl.store.outage import retry_outage
from newscrawl.store.store import Store
from newscrawl.urls.clean import host_of, is_address

log = logging.getLogger(__name__)

HEARTBEAT = 1
_UNSAVED_BYTES = 32 << 20  # no download starts while more than this waits for the store
_SAVED_WITHIN = 0.15  # seconds, if the store is quick enough: a kill repeats what is not saved
_READS_PER_TURN = 16
_STOP_GRACE = 1.5
_GOOD_HOSTS = 5
_MAY_BE_OURS = (
    Reason.DNS_FAILED, Reason.NO_SUCH_HOST, Reason.CONNECT_FAILED, Reason.TIMEOUT,
    Reason.PROXY_FAILED,
)  # fmt: skip


class Channel(Protocol):
    def send(self, message: Any) -> None: ...

    async def receive(self) -> Any: ...


class Report(Struct):
    """A downloader's one kind of message. An empty one says that it is alive."""

    events: list[Outcome | Release] = []
    busy: float | None = None  # the share of a core that its process used lately
    failure: str | None = None  # why it cannot go on


async def serve(
    channel: Channel, settings: Settings, sites: Sequence[Site], good_hosts: Sequence[str]
) -> None:
    """The whole life of a downloader in a process of its own."""
    fit_open_files(settings.fetch.concurrency)
    try:
        store = await retry_outage(partial(open_store, settings), settings.store.outage)
    except NewscrawlError as error:
        channel.send(Report(failure=str(error)))
        return
    try:
        await Downloader(channel, store, settings, sites, good_hosts).run()
    finally:
        await store.close()


class Downloader:
    def __init__(
        self,
        channel: Channel,
        store: Store,
        settings: Settings,
        sites: Sequence[Site],
        good_hosts: Sequence[str],
    ) -> None:
        """`good_hosts` are hosts that have answered before: they tell our outage from a site's."""
        self._channel = channel
        self._store = store
        self._settings = settings
        self._sites = {site.name: site for site in sites}
        self._robots: dict[str, Robots] = {}
        self._client = Downloaders(settings, sites, self._robots.get)
        self._reader = ResponseReader(self._client, settings)
        self._good_hosts = dict.fromkeys(good_hosts)
        self._outage_checks: dict[bool, tuple[float, asyncio.Task[bool]]] = {}
        self._downloads: set[asyncio.Task[None]] = set()
        self._events: list[Outcome | Release] = []
        self._unsaved: list[tuple[Outcome, Page]] = []
        self._unsaved_bytes = 0
        self._reading = asyncio.Semaphore(_READS_PER_TURN)
        self._has_pages = asyncio.Event()
        self._has_room = asyncio.Event()
        self._all_saved = asyncio.Event()
        self._has_room.set()
        self._all_saved.set()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                background = [
                    group.create_task(self._save()),
                    group.create_task(self._send_heartbeats()),
                ]
                while (requests := await self._channel.receive()) is not None:
                    for request in requests:
                        task = group.create_task(self._download(request))
                        self._downloads.add(task)
                        task.add_done_callback(self._downloads.discard)
                await self._drain()
                for task in background:
                    task.cancel()
        except* NewscrawlError as errors:
            self._channel.send(Report(failure=str(errors.exceptions[0])))
        except* EOFError:
            pass
        finally:
            self._flush()
            self._reader.close()
            await self._client.close()

    async def _download(self, request: Request) -> None:
        await self._has_room.wait()
        site = self._sites[request.site]
        if request.robots is not None and (host := host_of(request.url)) not in self._robots:
            self._robots[host] = Robots(request.robots)
        started = time.monotonic()
        try:
            response = await self._fetch(request, site)
            elapsed = time.monotonic() - started
            # Hundreds of pages read in one turn of the loop would hold up commits and the engine.
            async with self._reading:
                await asyncio.sleep(0)
            outcome, page = await self._reader.read(request, response, site, elapsed, time.time())
        except NewscrawlError:
            raise
        except Exception as error:
            log.exception("Reading %s failed", request.url)
            outcome, page = Outcome(request.lease, Reason.WORKER_FAILED, detail=repr(error)), None
        if page is None:
            self._report(outcome)
            return
        self._report(Release(request.lease, elapsed, outcome.story_url or request.url))
        self._unsaved.append((outcome, page))
        self._unsaved_bytes += len(page.content)
        self._has_pages.set()
        self._all_saved.clear()
        if self._unsaved_bytes > _UNSAVED_BYTES:
            self._has_room.clear()

    async def _fetch(self, request: Request, site: Site) -> Response:
        response = await self._client.fetch(request, site)
        host = self._client.first_hop(request.url, site)
        if response.status and host not in self._good_hosts:
            self._good_hosts[host] = None
            if len(self._good_hosts) > _GOOD_HOSTS:
                del self._good_hosts[next(iter(self._good_hosts))]
        elif response.failure in _MAY_BE_OURS and await self._network_is_down(host):
            return replace(response, failure=Reason.NETWORK_DOWN)
        return response

    async def _network_is_down(self, host: str) -> bool:
        """Failures that come together share one check."""
        now, literal = time.monotonic(), is_address(host)
        asked, check = self._outage_checks.get(literal, (0, None))
        if check is None or (check.done() and (now - asked > 1 or not check.result())):
            check = asyncio.create_task(network_is_down(self._settings, [*self._good_hosts], host))
            self._outage_checks[literal] = (now, check)
        return await asyncio.shield(check)

    async def _save(self) -> None:
        """Commit pages in groups. Only then may the pool hear of their outcomes."""
        while await self._has_pages.wait():
            self._has_pages.clear()
            started = time.monotonic()
            batch, self._unsaved = self._unsaved, []
            pages = [page for _, page in batch]
            await retry_outage(partial(self._store.put_pages, pages), self._settings.store.outage)
            for outcome, page in batch:
                self._report(outcome)
                self._unsaved_bytes -= len(page.content)
            del batch, pages
            if self._unsaved_bytes <= _UNSAVED_BYTES:
                self._has_room.set()
            if not self._unsaved:
                self._all_saved.set()
            # Large groups are cheaper. The pause leaves time for this commit and a slower next one.
            await asyncio.sleep(_SAVED_WITHIN - 3 * (time.monotonic() - started))

    async def _send_heartbeats(self) -> None:
        self._channel.send(Report())
        while True:
            wall, cpu = time.monotonic(), time.process_time()
            await asyncio.sleep(HEARTBEAT)
            self._channel.send(Report(busy=(time.process_time() - cpu) / (time.monotonic() - wall)))

    async def _drain(self) -> None:
        """Whatever is cut off here is still queued in the pool."""
        if self._downloads:
            await asyncio.wait(self._downloads, timeout=_STOP_GRACE)
        for task in self._downloads:
            task.cancel()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._all_saved.wait(), _STOP_GRACE)

    def _report(self, event: Outcome | Release) -> None:
        if not self._events:
            asyncio.get_running_loop().call_soon(self._flush)
        self._events.append(event)

    def _flush(self) -> None:
        if self._events:
            events, self._events = self._events, []
            self._channel.send(Report(events))
