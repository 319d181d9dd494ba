"""The cookies that servers set. Some sites redirect until they see their own cookie."""

import re
from collections.abc import Iterable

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


class Cookies:
    """One jar for each site and registered domain. The least recently used jar is dropped first."""

    def __init__(self, max_bytes: int = MAX_TOTAL_BYTES) -> None:
        self._jars: LRUCache[tuple[str, str, bool], CookieJar] = LRUCache(max_bytes, _size)

    def for_request(self, url: str, site: Site) -> dict[str, str]:
        """The site file's cookies for the URL, and those that its server has set."""
        configured = site_cookies(url, site)
        if not (self._jars and (jar := self._jars.get(_jar_key(url, site)))):
            return configured
        # aiohttp would add or remove quotes, and servers expect a value back as they wrote it.
        as_written = {(cookie.key, cookie.value): cookie.coded_value for cookie in jar}
        matching = jar.filter_cookies(URL(url, encoded=True))
        cookies = {name: as_written[name, cookie.value] for name, cookie in matching.items()}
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
        if jar is None or _size(jar) > _MAX_JAR_BYTES:  # one site must not displace all others
            jar = CookieJar(unsafe=True, quote_cookie=False)  # "unsafe" admits IP addresses
        jar.update_cookies_from_headers(lines, URL(url, encoded=True))
        self._jars[key] = jar


def _jar_key(url: str, site: Site) -> tuple[str, str, bool]:
    """A cookie that was earned with the site's secrets goes only where the secrets go."""
    return site.name, domain_of(host_of(url)), sends_secrets(url, site)


def _normalised(line: str) -> str:
    """aiohttp matches a domain by its case, and takes an expiry at Unix time 0 for none."""
    return _EPOCH.sub(r"\1:01", _DOMAIN.sub(lambda found: found[0].lower(), line))


def _size(jar: CookieJar) -> int:
    texts = (cookie.key + cookie.value + cookie["path"] + cookie["comment"] for cookie in jar)
    return _JAR_OVERHEAD + sum(_COOKIE_OVERHEAD + len(text) for text in texts)
