"""Starts Chromium when it is first needed, and again after a crash."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from newscrawl.errors import UsageError
from newscrawl.settings import BrowserSettings

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext, Playwright

log = logging.getLogger(__name__)

_SYSTEM_NAMES = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome")
_ARGUMENTS = (
    # Chromium can reach no address by itself, literal ones included. Whatever gets past the
    # interception (WebSockets, prefetching, WebRTC, its own updates) ends here.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--disable-gpu",
    "--js-flags=--max-old-space-size=512",
)
_OPENING_SECONDS = 30
_CLOSING_SECONDS = 5


def check_browser(settings: BrowserSettings, site: str) -> None:
    """Say what to install, before the harvest starts."""
    if find_spec("playwright") is None:
        raise UsageError(
            f'site {site} has downloader = "browser", which needs an extra: '
            'pip install "newscrawl[browser]"'
        )
    if find_chromium(settings) is None and not _has_own_chromium():
        raise UsageError(
            f"site {site} needs Chromium: install your system's package, run "
            "`playwright install chromium`, or set browser.executable"
        )


def find_chromium(settings: BrowserSettings) -> str | None:
    """The configured Chromium, or the system's. None leaves the choice to Playwright."""
    if not settings.executable:
        return next(filter(None, map(shutil.which, _SYSTEM_NAMES)), None)
    if found := shutil.which(Path(settings.executable).expanduser()):
        return found
    raise UsageError(f"browser.executable: {settings.executable} is not a program")


def _has_own_chromium() -> bool:
    """Whether `playwright install` has run. In a thread: the caller may be in an event loop."""
    from concurrent.futures import ThreadPoolExecutor

    from playwright.sync_api import sync_playwright

    def look() -> bool:
        with sync_playwright() as playwright:
            return Path(playwright.chromium.executable_path).exists()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(look).result()


class Chromium:
    """One browser with a bounded number of pages.

    It is driven through pipes, and exits when they close: so it cannot outlive this process.
    """

    def __init__(self, settings: BrowserSettings, user_agent: str) -> None:
        self._settings = settings
        self._user_agent = user_agent
        self._pages = asyncio.Semaphore(settings.pages)
        self._starting = asyncio.Lock()
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._sandbox = True
        self._stuck = False

    @asynccontextmanager
    async def context(self) -> AsyncIterator["BrowserContext"]:
        """A fresh profile for one page, so that nothing of one site is left for the next."""
        async with self._pages:
            browser = await self._running()
            context = None
            try:
                async with asyncio.timeout(_OPENING_SECONDS):
                    context = await browser.new_context(
                        user_agent=self._user_agent,
                        service_workers="block",
                        accept_downloads=False,
                        viewport={"width": 1280, "height": 4000},  # tall, for lazy loading
                    )
                yield context
            finally:
                closed = False
                if context:
                    with suppress(Exception):
                        await asyncio.wait_for(context.close(), _CLOSING_SECONDS)
                        closed = True
                self._stuck |= not closed and browser is self._browser

    async def close(self) -> None:
        playwright, self._playwright, self._browser = self._playwright, None, None
        if playwright:
            with suppress(Exception):  # it may be dead already
                await asyncio.wait_for(playwright.stop(), _CLOSING_SECONDS)

    async def _running(self) -> "Browser":
        from playwright.async_api import async_playwright

        async with self._starting:
            if self._browser and (self._stuck or not self._browser.is_connected()):
                log.warning("Chromium has crashed or hangs; starting it again")
                await self.close()
            if self._browser is None:
                self._playwright = self._playwright or await async_playwright().start()
                self._browser = await self._launch(self._playwright)
                self._stuck = False
            return self._browser

    async def _launch(self, playwright: "Playwright") -> "Browser":
        from playwright.async_api import Error

        try:
            return await playwright.chromium.launch(
                executable_path=find_chromium(self._settings),
                args=_ARGUMENTS,
                chromium_sandbox=self._sandbox,
                handle_sigint=False,  # the harvest decides when to stop
                handle_sigterm=False,
            )
        except Error as error:
            # Playwright has one type for every failure, so only Chromium's output can tell.
            output = error.message.lower().replace("no-sandbox", "")
            if not self._sandbox or "sandbox" not in output:
                raise
        log.warning("Chromium's sandbox is not available here; pages run without it")
        self._sandbox = False
        return await self._launch(playwright)
