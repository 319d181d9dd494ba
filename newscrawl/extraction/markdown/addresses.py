"""The addresses in a page, made absolute."""

import re
from functools import cached_property

from ada_url import join_url, normalize_url

from newscrawl.extraction.document import Document
from newscrawl.urls.clean import MAX_URL_LENGTH

_WEB = ("https://", "http://")
# Most addresses need no parser, which is slow to call.
_PLAIN = re.compile(r"https?://(?:[a-z0-9-]+\.)+[a-z]+/[\w./%=&?,+~-]*", re.ASCII)


class Addresses:
    def __init__(self, page: Document, url: str | None) -> None:
        self._page = page
        self._url = url

    def absolute(self, address: str | None) -> str | None:
        """None unless it is an HTTP or HTTPS address, and more than a place on this page."""
        address = (address or "").strip()
        if not address or address[0] == "#" or len(address) > MAX_URL_LENGTH:
            return None
        if _PLAIN.fullmatch(address) and "/." not in address:
            return address
        return _joined(None if address.startswith(_WEB) else self._base, address)

    @cached_property
    def _base(self) -> str | None:
        url = self._url or _joined(None, self._page.meta("og:url"))
        stated = (node.attrs.get("href") for node in self._page.tree.tags("base"))
        return _joined(url, next(filter(None, stated), "")) or url


def _joined(base: str | None, address: str) -> str | None:
    try:
        url: str = join_url(base, address) if base else normalize_url(address)
    except ValueError:
        return None
    return url if url.startswith(_WEB) else None
