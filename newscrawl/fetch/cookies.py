"""A small cookie jar: some sites redirect until they see their own cookie."""

import re
from collections import OrderedDict
from typing import NamedTuple

from newscrawl.fetch.headers import parse_http_date

MAX_COOKIES = 50  # per site and domain
MAX_DOMAIN_BYTES = 7000  # servers refuse a Cookie header of 8 KB
MAX_JAR_BYTES = 32 << 20
_OVERHEAD = 400  # the objects that hold a cookie

_SECONDS = re.compile(r"-?[0-9]{1,15}")


class Target(NamedTuple):
    """A request, as far as cookies care."""

    site: str
    domain: str  # registered: no cookie reaches beyond it
    hostname: str
    path: str
    secure: bool
    signed_in: bool = False  # it carries the site's secrets, and so may the cookies that it earns


class _Cookie(NamedTuple):
    name: str
    value: str
    hostname: str
    subdomains: bool
    path: str
    secure: bool
    expires: float

    def goes_to(self, target: Target, now: float) -> bool:
        return (
            now < self.expires
            and (target.secure or not self.secure)
            and (
                target.hostname == self.hostname
                or (self.subdomains and target.hostname.endswith("." + self.hostname))
            )
            and (target.path == self.path or target.path.startswith(self.path.rstrip("/") + "/"))
        )


class CookieJar:
    """Cookies by RFC 6265, kept apart by site and domain. The least recently used go first."""

    def __init__(self, max_bytes: int = MAX_JAR_BYTES) -> None:
        self._shelves: OrderedDict[tuple[str, str, bool], list[_Cookie]] = OrderedDict()
        self._room = max_bytes

    def cookies_for(self, target: Target, now: float) -> dict[str, str]:
        key = target.site, target.domain, target.signed_in
        if key not in self._shelves:
            return {}
        self._shelves.move_to_end(key)
        # Of two cookies with one name, that with the longer path wins.
        shelf = sorted(self._shelves[key], key=lambda cookie: len(cookie.path))
        return {cookie.name: cookie.value for cookie in shelf if cookie.goes_to(target, now)}

    def remember(self, target: Target, set_cookies: list[str], now: float) -> None:
        key = target.site, target.domain, target.signed_in
        old = self._shelves.pop(key, [])
        cookies: dict[tuple[str, str, str], _Cookie] = {}
        for cookie in (*old, *(_parse(line, target, now) for line in set_cookies[-MAX_COOKIES:])):
            if cookie:
                identity = cookie.name, cookie.hostname, cookie.path
                cookies.pop(identity, None)
                cookies[identity] = cookie
        shelf = [cookie for cookie in cookies.values() if cookie.expires > now][-MAX_COOKIES:]
        while sum(len(cookie.name) + len(cookie.value) + 3 for cookie in shelf) > MAX_DOMAIN_BYTES:
            del shelf[0]
        if shelf:
            self._shelves[key] = shelf
        self._room += _weight(old) - _weight(shelf)
        while self._room < 0:
            self._room += _weight(self._shelves.popitem(last=False)[1])


def _weight(shelf: list[_Cookie]) -> int:
    return sum(len(c.name) + len(c.value) + len(c.path) + _OVERHEAD for c in shelf)


def _parse(line: str, target: Target, now: float) -> _Cookie | None:
    pair, *rest = line.split(";")
    name, equals, value = pair.partition("=")
    if not equals or not name.strip() or len(line) > 5000 or not pair.isprintable():
        return None
    attributes = {}
    for attribute in rest:
        key, _, setting = attribute.partition("=")
        attributes[key.strip().lower()] = setting.strip()

    domain = attributes.get("domain", "").lstrip(".").lower()
    if domain and not f".{target.hostname}".endswith(f".{domain}"):
        return None
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = target.path.rpartition("/")[0] or "/"
    expires: float | None
    if _SECONDS.fullmatch(attributes.get("max-age", "")):
        expires = now + int(attributes["max-age"])
    else:
        expires = parse_http_date(attributes.get("expires", ""))
    return _Cookie(
        name=name.strip(),
        value=value.strip(),
        hostname=domain or target.hostname,
        subdomains=bool(domain),
        path=path,
        secure="secure" in attributes,
        expires=float("inf") if expires is None else expires,
    )
