"""newscrawl: every new article, once.

The names in `__all__` are the whole library. All other modules are internal, and may change.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from newscrawl.errors import NewscrawlError
    from newscrawl.extraction.article import extract
    from newscrawl.library import Archive
    from newscrawl.library import open_archive as open
    from newscrawl.records import Article, Page
    from newscrawl.urls.classify import classify
    from newscrawl.urls.clean import clean_url

__all__ = [
    "Archive",
    "Article",
    "NewscrawlError",
    "Page",
    "classify",
    "clean_url",
    "extract",
    "open",
]

# Each name is imported on first use, so that a command loads only what it needs.
_HOMES = {
    "Archive": ("library", "Archive"),
    "Article": ("records", "Article"),
    "NewscrawlError": ("errors", "NewscrawlError"),
    "Page": ("records", "Page"),
    "classify": ("urls.classify", "classify"),
    "clean_url": ("urls.clean", "clean_url"),
    "extract": ("extraction.article", "extract"),
    "open": ("library", "open_archive"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module, attribute = _HOMES[name]
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__
