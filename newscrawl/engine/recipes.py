"""The store remembers each site's templates, timezone and parser.

Without that, extracting a site whose file is not at hand would undo them.
"""

from collections.abc import Sequence

import msgspec

from newscrawl.sites.site import Site
from newscrawl.store.protocol import Store

NOTE = "recipes"


async def recipes_for(store: Store, sites: Sequence[Site], *, remember: bool) -> list[Site]:
    """The sites that are not extracted generically: as given, else as last remembered."""
    stored = await store.note(NOTE) or "[]"
    given = {site.name for site in sites}
    recipes = [s for s in msgspec.json.decode(stored, type=list[Site]) if s.name not in given]
    # Headers, cookies and proxies stay out of the store: they may hold secrets.
    recipes += [
        Site(site.name, (), parser=site.parser, timezone=site.timezone, templates=site.templates)
        for site in sites
        if site.templates or site.timezone or site.parser
    ]
    recipes.sort(key=lambda site: site.name)
    if remember and (text := msgspec.json.encode(recipes).decode()) != stored:
        await store.put_note(NOTE, text)
    return recipes
