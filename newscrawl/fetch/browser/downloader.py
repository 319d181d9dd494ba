"""`downloader = "browser"`: downloads a page like any other, then runs its scripts."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from newscrawl.fetch.browser.chromium import Chromium
from newscrawl.fetch.browser.interceptor import Initiator, Interceptor
from newscrawl.fetch.browser.rendering import CookieSync, Rendering
from newscrawl.fetch.client import HttpDownloader
from newscrawl.fetch.content import HEAD_BYTES, is_listing
from newscrawl.fetch.credentials import has_secrets
from newscrawl.fetch.errors import one_line
from newscrawl.fetch.robots import Robots
from newscrawl.records import Kind, Reason, Request, Response
from newscrawl.settings import Settings
from newscrawl.sites.site import Site

_NEVER_RENDERED = frozenset({Kind.ROBOTS, Kind.FEED, Kind.SITEMAP})


class BrowserDownloader:
    def __init__(
        self,
        settings: Settings,
        http: HttpDownloader,
        robots: Callable[[str], Robots | None] | None = None,
    ) -> None:
        self._settings = settings.fetch
        self._jar = http.cookies
        self._interceptor = Interceptor(settings.fetch, http, robots)
        self._chromium = Chromium(settings.browser, http.user_agent)

    async def fetch(self, request: Request, site: Site, headers: Mapping[str, str]) -> Response:
        if request.kind in _NEVER_RENDERED:
            return await self._interceptor.leased(request, site, headers)
        # An unchanged shell says nothing about what its scripts will load.
        request = replace(request, etag=None, last_modified=None)
        document = await self._interceptor.leased(request, site, headers)
        if document.failure or document.location or not _is_html(document.content):
            return document
        try:
            response, needs_more = await self._render(request, site, document, any_domain=False)
            # Never beyond the user's `domains`, nor where a foreign script could read secrets.
            if needs_more and not site.domains and not has_secrets(site):
                response, _ = await self._render(request, site, document, any_domain=True)
            return response
        except TimeoutError:
            detail = f"the page did not finish rendering within {self._settings.timeout:g} s"
            return Response(request.url, failure=Reason.TIMEOUT, detail=detail)
        except Exception as error:  # Playwright reports a dead driver as a plain Exception
            detail = one_line(f"the browser failed: {error}")
            return Response(request.url, failure=Reason.WORKER_FAILED, detail=detail)

    async def close(self) -> None:
        self._interceptor.close()
        await self._chromium.close()

    async def _render(
        self, request: Request, site: Site, document: Response, *, any_domain: bool
    ) -> tuple[Response, bool]:
        """The page, and whether it stayed empty for want of another domain's scripts or data."""
        async with self._chromium.context() as context:
            cookies = CookieSync(context, self._jar, request.url, site)
            initiator = Initiator(request, site, any_domain)
            page = Rendering(initiator, document, self._interceptor, cookies, self._settings)
            return await page.run(context), page.needs_other_domains


def _is_html(content: bytes) -> bool:
    """A start URL may prove to be a feed or a sitemap."""
    head = content[:HEAD_BYTES]
    return b"<" in head and not is_listing(head) and not head.lstrip().startswith(b"{")
