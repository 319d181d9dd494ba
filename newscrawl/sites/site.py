"""A site as the rest of the crawler sees it: checked, cleaned and frozen."""

from typing import Annotated

from msgspec import Meta, Struct

Priority = Annotated[int, Meta(ge=1, le=10)]


class Rule(Struct, frozen=True, omit_defaults=True):
    """Where one field is on a page. Exactly one of the three is set."""

    xpath: str | None = None
    css: str | None = None
    regex: str | None = None


class Template(Struct, frozen=True):
    """Rules by field name, for the pages of one channel."""

    channel: str = ""  # host and path prefix, or a path prefix alone; empty for the whole site
    rules: dict[str, Rule] = {}


class Site(Struct, frozen=True):
    """One outlet. docs/reference/site-files.md describes the keys."""

    name: str
    start: tuple[str, ...]
    domains: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    priority: Priority = 5
    since: str | None = None
    downloader: str = "http"
    parser: str | None = None
    timezone: str | None = None
    headers: dict[str, str] = {}
    cookies: dict[str, str] = {}
    proxy: str | None = None
    middleware: tuple[str, ...] = ()
    templates: tuple[Template, ...] = ()
    bare: tuple[str, ...] = ()  # start URLs given without a scheme: HTTPS first, then HTTP
    revisit: tuple[str, ...] | None = None
    every: str | None = None
