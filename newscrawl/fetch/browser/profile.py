"""Keeps `document.cookie` and the downloader's jar in step."""

import time
from contextlib import suppress

from playwright.async_api import BrowserContext, Error
from yarl import URL

from newscrawl.fetch.client import cookie_target
from newscrawl.fetch.cookies import CookieJar
from newscrawl.fetch.credentials import site_cookies
from newscrawl.sites.site import Site


class CookieBridge:
    def __init__(self, context: BrowserContext, jar: CookieJar, url: str, site: Site) -> None:
        self._context = context
        self._jar = jar
        self._url = URL(url, encoded=True)
        self._target = cookie_target(self._url, site)
        self._configured = site_cookies(url, site)
        self._in_step: dict[str, str] = {}

    async def to_browser(self) -> None:
        cookies = self._configured | self._jar.cookies_for(self._target, time.time())
        for name, value in cookies.items() - self._in_step.items():
            self._in_step[name] = value
            with suppress(Error):  # Chromium refuses some that servers set
                await self._context.add_cookies(
                    [{"name": name, "value": value, "url": f"{self._url.origin()}/"}]
                )

    async def from_browser(self) -> bool:
        """Take over the cookies that scripts have set. Returns whether there were any."""
        lines = []
        for cookie in await self._context.cookies(str(self._url)):
            name, value, domain = cookie["name"], cookie["value"], cookie["domain"]
            if self._in_step.get(name) != value:
                self._in_step[name] = value
                scope = f"; Domain={domain}" if domain.startswith(".") else ""
                lines.append(f"{name}={value}; Path={cookie['path']}{scope}")
        self._jar.remember(self._target, lines, time.time())
        return bool(lines)
