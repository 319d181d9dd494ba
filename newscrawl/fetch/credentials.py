"""What a request says about us: the User-Agent, and a site's own headers, cookies and proxy."""

from collections.abc import Mapping
from functools import lru_cache
from importlib.metadata import version
from urllib.parse import quote

from yarl import URL

from newscrawl.errors import UsageError
from newscrawl.fetch.headers import HEADER_NAME
from newscrawl.fetch.robots import PRODUCT_TOKEN
from newscrawl.scope.site import Site
from newscrawl.scope.urls import domain_of, host_of

_VISIBLE_ASCII = "".join(map(chr, range(0x20, 0x7F)))


def user_agent(contact: str) -> str:
    product = f"{PRODUCT_TOKEN}/{version('newscrawl')}"
    contact = quote(" ".join(contact.split()), _VISIBLE_ASCII, errors="replace")
    return f"{product} (+{contact})" if contact else product


def is_own(url: str, site: Site) -> bool:
    """Whether the URL lies on one of the site's domains, which alone get its secrets."""
    host = host_of(url)
    hosts, domains = _own_places(site.start, site.domains)
    if host in hosts or domain_of(host) in domains:
        return True
    name = "." + host.partition(":")[0]
    return any(name.endswith("." + domain) for domain in site.domains)


@lru_cache(maxsize=16384)
def _own_places(
    start: tuple[str, ...], domains: tuple[str, ...]
) -> tuple[frozenset[str], frozenset[str]]:
    hosts = frozenset(map(host_of, start))
    return hosts, frozenset(domains or map(domain_of, hosts))


def site_headers(url: str, site: Site) -> dict[str, str]:
    """The site's configured headers for this URL, with their names in lower case."""
    if not site.headers or not is_own(url, site):
        return {}
    return {name.lower(): value for name, value in site.headers.items()}


def check_headers(headers: Mapping[str, str], where: str) -> None:
    """Values stay out of the message: they may be secrets."""
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name):
            raise UsageError(f"{where}: {name!r} is not a valid name")
        if not isinstance(value, str) or not value.replace("\t", " ").isprintable():
            raise UsageError(f"{where}: the value of {name!r} must be one line of text")


def check_proxy(proxy: str, where: str) -> None:
    try:
        url = URL(proxy)
        usable = url.scheme in ("http", "https") and bool(url.host)
    except ValueError:
        usable = False
    if not usable:
        raise UsageError(f"{where}: expected http://[user:password@]host:port, or https://")
