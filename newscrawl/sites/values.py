"""Reads and checks a site's values as people type them, wherever they were typed.

A `read_` function gives None for a bad value, and a `check_` function raises UsageError.
"""

import re
from base64 import b64encode
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote
from zoneinfo import available_timezones

from yarl import URL

from newscrawl.errors import UsageError
from newscrawl.settings import Rule, nearest
from newscrawl.urls.clean import clean_url, has_public_suffix, host_of, hostname_of, is_address

if TYPE_CHECKING:
    from lxml.etree import XPath

HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
PUBLIC_HEADERS = frozenset({"accept", "accept-language", "user-agent"})  # any other may be a key
PROXY_FORM = (
    "expected http://[user:password@]host:port, or https://, "
    "with any of / ? # in the password percent-encoded"
)

_XPATH_EXTENSIONS = {"re": "http://exslt.org/regular-expressions"}
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_WRAPPING = " \t\n\"'<>“”‘’\u00a0\u200b\u200e\u200f\u3000\ufeff"
_SCHEME = re.compile(r"(?:feed:(?=http))?(https?|feed)[:：]//(?=\S)", re.IGNORECASE)
_BARE = re.compile(
    r"(?://)?((?:[\w-]+[.。])+(?:[^\W\d_][\w-]+)\.?|localhost|\d+\.\d+\.\d+\.\d+|\[[\da-f:.]+\])"
    r"(:\d+)?([/?#]\S*)?",
    re.IGNORECASE,
)
_PLAUSIBLE_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)*\.?|\[.*\]")
_PRIVATE_SUFFIXES = (".test", ".example", ".invalid", ".localhost", ".local", ".internal", ".lan")
_HYPERLINK = re.compile(r'=HYPERLINK\("([^"]+)".*|\[[^\]]*\]\((\S+)\)', re.IGNORECASE)


class Address(NamedTuple):
    url: str  # cleaned
    bare: bool  # given without a scheme


def read_address(text: str) -> Address | None:
    """A URL, or a domain with an optional port and path. None for anything else."""
    text = text.strip(_WRAPPING)
    if link := _HYPERLINK.fullmatch(text):
        text = link[1] or link[2]
    if scheme := _SCHEME.match(text):
        rest = text[scheme.end() :]
        url = clean_url(f"{'https' if scheme[1].lower() == 'https' else 'http'}://{rest}")
        if not url or " http" in rest or not _PLAUSIBLE_HOST.fullmatch(hostname_of(host_of(url))):
            return None
        return Address(url, bare=False)
    if not (bare := _BARE.fullmatch(text)):
        return None
    is_http = bare[2] == ":80"
    url = clean_url(f"{'http' if is_http else 'https'}://{text.removeprefix('//')}")
    if url and (bare[2] or _is_known_host(host_of(url))):
        return Address(url, bare=not is_http)
    return None


def _is_known_host(host: str) -> bool:
    return is_address(host) or host.endswith(_PRIVATE_SUFFIXES) or has_public_suffix(host)


def read_channel(text: str) -> str | None:
    """`host/prefix`, or `/prefix` on any host, spelled as cleaned addresses are."""
    text = text.strip(_WRAPPING).removesuffix("*")
    if text.startswith("/") and not text.startswith("//"):
        url = clean_url(text, "https://host.invalid/")
        return url and url.removeprefix("https://host.invalid")
    address = read_address(text)
    return address.url.partition("://")[2] if address else None


def read_domain(text: str) -> str | None:
    """A host or a domain, also as `*.example.org` or as the URL of its front page."""
    text = text.strip(_WRAPPING).removeprefix("*").lstrip(".")
    address = read_address(text if "://" in text else f"http://{text}")
    if not address or address.url.count("/") > 3 or not address.url.endswith("/"):
        return None
    return host_of(address.url).removeprefix("www.")


def check_name(name: str) -> str:
    name = " ".join(name.split())
    if not name or _CONTROL.search(name):
        raise UsageError(f"{name!r} is empty or holds a control character")
    return name


def check_channel(text: str) -> str:
    if channel := read_channel(text):
        return channel
    raise UsageError(f"{text!r} is not a channel such as news.example/world/ or /world/")


def check_timezone(name: str) -> str:
    if zone := _timezones().get(name.strip().lower().replace(" ", "_")):
        return zone
    cities = [zone for key, zone in _timezones().items() if key.endswith(f"/{name.lower()}")]
    hint = nearest(name, cities[:1] or _timezones().values(), "write one such as Asia/Shanghai")
    raise UsageError(f"{name!r} is not a time zone; {hint}")


@cache
def _timezones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones())}


def basic_authorization(address: str) -> dict[str, str]:
    """Cleaning takes the credentials out of a start URL, so they travel as a header."""
    found = re.match(r"\s*https?://([^/?#]+)@", address, re.IGNORECASE)
    if not found:
        return {}
    user, _, password = found[1].partition(":")
    token = b64encode(unquote(f"{user}:{password}").encode(errors="replace")).decode()
    return {"Authorization": f"Basic {token}"}


def check_headers(headers: Mapping[str, str], where: str) -> None:
    """Values stay out of the message: they may be secrets."""
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name):
            raise UsageError(f"{where}: {name!r} is not a valid name")
        if not isinstance(value, str) or not value.replace("\t", " ").isprintable():
            raise UsageError(f"{where}: the value of {name!r} must be one line of text")


def check_proxy(proxy: str, where: str) -> None:
    """The value stays out of the message: it may hold a password."""
    if not is_usable_proxy(proxy):
        raise UsageError(f"{where}: {PROXY_FORM}")


def is_usable_proxy(proxy: str) -> bool:
    try:
        url = URL(proxy)
    except ValueError:
        return False
    # An `@` further on means that a password was cut short, and a part of it taken for the host.
    whole = "@" not in url.path_qs + url.fragment
    return (
        url.scheme in ("http", "https")
        and bool(url.host and url.port)
        and whole
        and " " not in proxy
    )


def check_regex(pattern: str) -> None:
    if not pattern:
        raise UsageError("an empty pattern would match everything")
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(f"{pattern!r} is not a regular expression: {error}") from None


def check_rule(field: str, rule: Rule) -> None:
    from cssselect import SelectorError
    from lxml import etree

    selectors = [text for text in (rule.xpath, rule.css, rule.regex) if text is not None]
    if len(selectors) != 1:
        raise UsageError("give exactly one of xpath, css and regex")
    if rule.all and field in ("published", "image", "language"):
        raise UsageError("an article has only one; give `all` to a field with a name of your own")
    if rule.regex is not None:
        check_regex(rule.regex)
        return
    try:
        compile_selector(rule)(etree.fromstring("<html><body><div><h1/><p/></div></body></html>"))
    except (SelectorError, etree.XPathError, ValueError) as error:
        language = "CSS selector" if rule.css is not None else "XPath"
        raise UsageError(f"{selectors[0]!r} is not a valid {language}: {error}") from None


@lru_cache(maxsize=1024)
def compile_selector(rule: Rule) -> "XPath":
    """A rule's CSS or XPath. lxml is imported late, because most sites have no template."""
    from lxml.cssselect import CSSSelector
    from lxml.etree import XPath

    if rule.css is not None:
        return CSSSelector(rule.css, translator="html")
    return XPath(rule.xpath or "", namespaces=_XPATH_EXTENSIONS, smart_strings=False)
