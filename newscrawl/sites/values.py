"""Reads addresses and channels as people type them."""

import re
from typing import NamedTuple

from newscrawl.urls.clean import clean_url, has_public_suffix, host_of, hostname_of, is_address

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
