"""Where a page states its date. Extraction and the downloader's precheck go by the same rules."""

import re
from functools import lru_cache

LONGEST_DATELINE = 110  # characters
PUBLISHED_METAS = ("meta:article", "meta:published")

_META_NAME = re.compile(r"date|time|publi|creat|issued|modif")
_META_KINDS = re.compile(
    r"(?P<other>expir|valid|start|end(?:time|date)|event|found|birth|build|make|render|cache|server"
    r"|current|zone|video|read|copyright|publisher|creator|upload|embargo|revisit|generat)"
    r"|(?P<updated>modif|updat|moddate|lastmod|revis|edit|last)"
    r"|(?P<published>pub|issued|release|posted|regdate)|(?P<created>creat)"
)


@lru_cache(maxsize=2048)
def kind_of_meta(name: str) -> str | None:
    """Which date a <meta> with this lower-case name holds. The kinds are features of the model."""
    kinds = {found.lastgroup for found in _META_KINDS.finditer(name)}
    if "other" in kinds or not _META_NAME.search(name):
        return None
    if "updated" in kinds:
        return "updated"
    if "published" in kinds:
        return "meta:article" if name == "article:published_time" else "meta:published"
    return "meta:created" if kinds else "meta:date"


def is_sentence(line: str) -> bool:
    """A date in a sentence is that of an event: a dateline has no full stop."""
    return line.endswith((".", "。"))
