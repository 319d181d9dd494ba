"""Reads the other addresses that a page gives for itself."""

import re

from newscrawl.discovery.scan import attribute, tags_named
from newscrawl.extraction.page_source import PageSource
from newscrawl.urls.canonical import name_of
from newscrawl.urls.clean import clean_url, domain_of, host_of, identity

_HEAD_BYTES = 100_000
_LINK_TAG = rb"""<(link\s[^<>]{0,2000}?rel=["']?%s[^<>]{0,2000}>)"""
_CANONICAL_TAG = re.compile(_LINK_TAG % b"canonical")
_SHORTLINK_TAG = re.compile(_LINK_TAG % b"shortlink")


def claimed_canonical(content: bytes, url: str) -> str | None:
    """The address on its own domain that a page calls its canonical, believable or not."""
    claim = _target_of(_CANONICAL_TAG, content, url)
    return claim if claim and domain_of(host_of(claim)) == domain_of(host_of(url)) else None


def shortlink_of(content: bytes, url: str) -> str | None:
    """The address that WordPress and Drupal give a story by its id."""
    link = _target_of(_SHORTLINK_TAG, content, url)
    return link if link and name_of(link).ids else None


def _target_of(tag: re.Pattern[bytes], content: bytes, url: str) -> str | None:
    found = tag.search(content, 0, _HEAD_BYTES)
    href = attribute(found[1].decode(errors="replace"), "href") if found else ""
    return clean_url(href, url) if href else None


def is_language_version(page: PageSource, url: str) -> bool:
    """Whether the page lists itself among a story's languages, and so is no copy of another."""
    if page.find(b"hreflang") < 0:
        return False
    tags = (tag.decode(errors="replace") for tag in tags_named(page, b"link"))
    versions = (tag for tag in tags if attribute(tag, "hreflang").lower() not in ("", "x-default"))
    addresses = (clean_url(attribute(tag, "href"), url) for tag in versions)
    return any(address and identity(address) == identity(url) for address in addresses)
