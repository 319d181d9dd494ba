"""What a request says about us: the User-Agent, and a site's own headers and cookies."""

from collections.abc import Mapping
from functools import lru_cache
from importlib.metadata import version
from urllib.parse import quote

from newscrawl.records import Request
from newscrawl.rights import PRODUCT_TOKEN
from newscrawl.sites.site import Site
from newscrawl.sites.values import PUBLIC_HEADERS
from newscrawl.urls.clean import domain_of, host_of, hostname_of, identity

_VISIBLE_ASCII = "".join(map(chr, range(0x20, 0x7F)))


def user_agent(contact: str) -> str:
    product = f"{PRODUCT_TOKEN}/{version('newscrawl')}"
    contact = quote(" ".join(contact.split()), _VISIBLE_ASCII, errors="replace")
    return f"{product} (+{contact})" if contact else product


def request_headers(
    request: Request, agent: str, own: Mapping[str, str], cookies: Mapping[str, str]
) -> dict[str, str]:
    """The site's `own` headers, with our name, validators and cookies. Names are in lower case."""
    headers = {"user-agent": agent, **own}
    if PRODUCT_TOKEN not in headers["user-agent"]:
        headers["user-agent"] += f" {agent}"
    if request.etag and request.etag.isprintable():
        headers["if-none-match"] = request.etag
    if request.last_modified and request.last_modified.isprintable():
        headers["if-modified-since"] = request.last_modified
    if cookies:
        pairs = [own.get("cookie"), *(f"{name}={value}" for name, value in cookies.items())]
        headers["cookie"] = "; ".join(filter(None, pairs))
    return headers


def is_own(url: str, site: Site) -> bool:
    """Whether the URL lies on one of the site's domains."""
    host = host_of(url)
    if "@" in host:  # what comes before it only looks like a host
        return False
    hosts, domains = _hosts_and_domains(site.start, site.domains)
    if host in hosts or domain_of(host) in domains:
        return True
    name = "." + hostname_of(host)
    return any(name.endswith("." + domain) for domain in site.domains)


@lru_cache(maxsize=16384)
def _hosts_and_domains(
    start: tuple[str, ...], domains: tuple[str, ...]
) -> tuple[frozenset[str], frozenset[str]]:
    hosts = frozenset(map(host_of, start))
    return hosts, frozenset(domains or map(domain_of, hosts))


def sends_secrets(url: str, site: Site) -> bool:
    """Whether a request for the URL carries cookies or secret headers from the site file.

    Plain HTTP and unusual ports get them only where the user has named such an address.
    """
    if not (has_secrets(site) and is_own(url, site)):
        return False
    if origin_of(url) in map(origin_of, site.start):
        return True
    if url.startswith("http:") and any(start.startswith("https:") for start in site.start):
        return False
    host = host_of(url)
    return host in site.domains or _port_of(host) in ("", *map(_port_of, map(host_of, site.start)))


def https_upgrade(url: str, site: Site) -> str | None:
    """For an `http:` URL that must go without the site's secrets, the one that can have them."""
    if not (url.startswith("http:") and has_secrets(site)) or sends_secrets(url, site):
        return None
    secure = url.replace("http:", "https:", 1)
    # Only a host that was typed with `https:` is known to speak it.
    known = {identity(origin_of(start)) for start in site.start if start not in site.bare}
    return secure if identity(origin_of(url)) in known and not _port_of(host_of(url)) else None


def site_headers(url: str, site: Site) -> dict[str, str]:
    """The site's configured headers for this URL, with their names in lower case."""
    if not site.headers or not is_own(url, site):
        return {}
    headers = {name.lower(): value for name, value in site.headers.items()}
    if sends_secrets(url, site):
        return headers
    return {name: value for name, value in headers.items() if name in PUBLIC_HEADERS}


def site_cookies(url: str, site: Site) -> dict[str, str]:
    return site.cookies if sends_secrets(url, site) else {}


def origin_of(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def _port_of(host: str) -> str:
    return host.removeprefix(hostname_of(host))


def has_secrets(site: Site) -> bool:
    return bool(site.cookies) or any(name.lower() not in PUBLIC_HEADERS for name in site.headers)
