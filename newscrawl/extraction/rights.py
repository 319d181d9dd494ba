"""What a publisher reserves for a page: in its meta tags, its headers and its site's files."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from newscrawl.extraction.document import Attributes, Document
from newscrawl.records import Page
from newscrawl.rights import AGAINST_MINING, PRODUCT_TOKEN, TDM_RESERVATION, refused_uses

_PLAIN = ("noai", "noml", "noimageai", "noarchive", "nocache", "nosnippet", "noindex")
_DIRECTIVES = {name: name for name in _PLAIN} | {"none": "noindex", "max-snippet:0": "nosnippet"}
_LONGEST_VALUE = 4096
_FOR_US = ("robots", "*", PRODUCT_TOKEN)
_CRAWLER = re.compile(r"\s*(?!max-|unavailable_after)([a-z*][\w.-]*)\s*:")
_DIRECTIVE = re.compile(r"max-[\w-]+: ?\S+|[\w-]+")


def read_rights(
    metas: Iterable[Attributes], headers: Mapping[str, str], site_rights: Collection[str]
) -> list[str]:
    rights = {*site_rights, *refused_uses(headers.get("content-usage", ""))}
    rights.update(_in_header(headers.get("x-robots-tag", "")))
    stated = []
    for attrs in metas:
        name = attrs.get("name") or attrs.get("property") or attrs.get("http-equiv") or ""
        if (name := name.strip().lower()) in _FOR_US or name == "x-robots-tag":
            rights.update(_in_header((attrs.get("content") or "")[:_LONGEST_VALUE]))
        elif name == TDM_RESERVATION:
            stated.append((attrs.get("content") or "").strip())
    # TDMRep: the header overrules the site's file, and a meta tag overrules both.
    for values in (headers.get(TDM_RESERVATION, "").replace(",", " ").split(), stated):
        if "1" in values:
            rights.add(TDM_RESERVATION)
        elif "0" in values:
            rights.discard(TDM_RESERVATION)
    return sorted(rights)


def rights_of(page: Page) -> list[str]:
    """For a page that no article was made from."""
    metas = Document(page.content, page.headers.get("content-type", "")).metas
    return read_rights(metas, page.headers, page.site_rights)


@lru_cache(1024)  # a site says the same on all its pages
def _in_header(value: str) -> frozenset[str]:
    """A crawler's name holds for all that follows it.

    But several headers arrive joined by commas, so what follows a comma may have been meant for
    everyone. In that doubt a reservation against mining counts.
    """
    rights = set()
    is_ours = True
    for item in re.split("[,;]", value.lower()):
        if named := _CRAWLER.match(item):
            is_ours, item = named[1] in _FOR_US, item[named.end() :]
        for directive in _DIRECTIVE.findall(item):
            right = _DIRECTIVES.get(directive.replace(" ", ""))
            if right and (is_ours or (not named and right in AGAINST_MINING)):
                rights.add(right)
    return frozenset(rights)
