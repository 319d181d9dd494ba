"""A site as the rest of the crawler sees it: checked, cleaned and frozen."""

from typing import Annotated

from msgspec import Meta, Struct, structs

from newscrawl.settings import Rule
from newscrawl.sites.profile import Profile

Priority = Annotated[int, Meta(ge=1, le=10)]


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
    profile: Profile | None = None  # learned from its stored pages, and no key of site files
    labels: dict[str, str] = {}
    neighbours: tuple[str, ...] = ()  # where listed sites that are not harvested start on its hosts


def with_shared_rules(site: Site | None, shared: dict[str, Rule]) -> Site | None:
    """Add the rules for every site. Its own rule for a field goes first."""
    if not shared:
        return site
    site = site or Site("", ())
    own = (*site.templates, Template())  # the last serves pages outside the others' channels
    return structs.replace(
        site, templates=tuple(Template(t.channel, shared | t.rules) for t in own)
    )
