"""The cookies that servers set. Some sites redirect until they see their own cookie."""

import re
from collections.abc import Iterable
from operator import attrgetter

from aiohttp import CookieJar
from cachetools import LRUCache
from yarl import URL

from newscrawl.fetch.credentials import sends_secrets, site_cookies
from newscrawl.sites.site import Site
from newscrawl.urls.clean import domain_of, host_of

MAX_HEADER_BYTES = 7000  # servers refuse 8 KB, and the site file's cookies need room too
MAX_TOTAL_BYTES = 32 << 20

_MAX_JAR_BYTES = 512 << 10
_JAR_OVERHEAD, _COOKIE_OVERHEAD = 2000, 1500  # of the objects that hold them

_LEGAL_NAME = re.compile(r'\s*[^\x00-\x20",;\\=\x7f-\U0010ffff]+\s*=')
_DOMAIN = re.compile(r";\s*domain\s*=[^;]*", re.I)
_EPOCH = re.compile(r"(;\s*expires\s*=[^;]{0,30}70 00:00):00", re.I)


class _Jar:
    """aiohttp's jar, with its size. It returns each value exactly as the server wrote it."""

    def __init__(self) -> None:
        self._jar = CookieJar(unsafe=True, quote_cookie=False)  # "unsafe" admits IP addresses
        self._as_written: dict[tuple[str, str], str] = {}  # aiohttp would remove quotes
        self.size = _JAR_OVERHEAD

    def matching(self, url: str) -> dict[str, str]:
        cookies = self._jar.filter_cookies(URL(url, encoded=True))
        return {name: self._as_written[name, cookie.value] for name, cookie in cookies.items()}

    def update(self, url: str, set_cookies: list[str]) -> None:
        self._jar.update_cookies_from_headers(set_cookies, URL(url, encoded=True))
        self._as_written, self.size = {}, _JAR_OVERHEAD
        for cookie in self._jar:
            self._as_written[cookie.key, cookie.value] = cookie.coded_value
            text = cookie.key + cookie.value + cookie["path"] + cookie["comment"]
            self.size += _COOKIE_OVERHEAD + len(text)


class Cookies:
    """One jar for each site and registered domain. The least recently used jar is dropped first."""

    def __init__(self, max_bytes: int = MAX_TOTAL_BYTES) -> None:
        self._jars: LRUCache[tuple[str, str, bool], _Jar] = LRUCache(max_bytes, attrgetter("size"))

    def for_request(self, url: str, site: Site) -> dict[str, str]:
        """The site file's cookies for the URL, and those that its server has set."""
        configured = site_cookies(url, site)
        if not (self._jars and (jar := self._jars.get(_jar_key(url, site)))):
            return configured
        cookies = jar.matching(url)
        while sum(len(name) + len(value) + 3 for name, value in cookies.items()) > MAX_HEADER_BYTES:
            del cookies[next(iter(cookies))]
        return configured | cookies

    def update(self, url: str, site: Site, set_cookies: Iterable[str]) -> None:
        """Take in the Set-Cookie headers of the answer from `url`."""
        # aiohttp would log a warning for every illegal name.
        lines = [_normalised(line) for line in set_cookies if _LEGAL_NAME.match(line)]
        if not lines:
            return
        key = _jar_key(url, site)
        jar = self._jars.get(key)
        if jar is None or jar.size > _MAX_JAR_BYTES:  # one site must not displace all others
            jar = _Jar()
        jar.update(url, lines)
        self._jars[key] = jar


def _jar_key(url: str, site: Site) -> tuple[str, str, bool]:
    """A cookie that was earned with the site's secrets goes only where the secrets go."""
    return site.name, domain_of(host_of(url)), sends_secrets(url, site)


def _normalised(line: str) -> str:
    """aiohttp matches a domain by its case, and takes an expiry at Unix time 0 for none."""
    return _EPOCH.sub(r"\1:01", _DOMAIN.sub(lambda found: found[0].lower(), line))
