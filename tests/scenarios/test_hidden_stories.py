"""Fresh stories that hide among old ones, where no address or listing gives a date."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from newscrawl.demo import listings
from newscrawl.demo.server import Reply, Server
from newscrawl.demo.website import link
from tests.support.command import Crawler
from tests.support.scripted import ScriptedSite, hub, scripted_site, story

LONG_AGO = datetime.now(UTC) - timedelta(days=200)


def publish(site: ScriptedSite, first: int, count: int, when: datetime | None = None) -> list[str]:
    pages = {f"/news/{n}.html": story(n, when=when) for n in range(first, first + count)}
    site.pages |= pages
    return list(pages)


def sitemap(site: ScriptedSite, targets: list[str]) -> Reply:
    return listings.sitemap(listings.Entry(site.origin + target) for target in targets)


def paginate(site: ScriptedSite, targets: list[str]) -> None:
    """A section of five stories a page, under three old ones that are pinned to every page."""
    pinned = publish(site, 1000, 3, LONG_AGO)
    for page, start in enumerate(range(0, len(targets), 5), 1):
        more = link(f"/local/?page={page + 1}", "Next page") if targets[start + 5 :] else ""
        address = "/local/" if page == 1 else f"/local/?page={page}"
        site.pages[address] = hub(pinned + targets[start : start + 5], more=more)


@pytest.mark.slow
async def test_fresh_stories_are_found_among_undated_old_ones(tmp_path: Path) -> None:
    crawler = Crawler(tmp_path)
    async with Server() as server:
        sites = {name: await scripted_site(server) for name in ("pinned", "flat", "index")}
        pinned, flat, index = sites.values()
        for name, site in sites.items():
            crawler.site(name, f"{site.origin}/")
            site.pages["/"] = hub(publish(site, 900, 1), more=link("/local/", "Local"))
            old = publish(site, 2000, 150, LONG_AGO)

        fresh: list[str] = []
        for night in range(3):
            for site in sites.values():
                tonight = publish(site, 5000 + 100 * night, 12)
            fresh += tonight
            paginate(pinned, (old + fresh)[::-1])
            # New entries land in the middle, as in a sitemap that is sorted by title.
            flat.pages["/sitemap.xml"] = sitemap(
                flat, old[:70] + fresh[12:] + old[70:] + fresh[:12]
            )
            # The last child fills up, and then a new one is begun.
            children = {
                f"/maps/{start // 10}.xml": sitemap(index, (old + fresh)[start : start + 10])
                for start in range(0, len(old + fresh), 10)
            }
            entries = (listings.Entry(index.origin + child) for child in children)
            index.pages |= {"/sitemap.xml": listings.sitemap_index(entries), **children}

            await crawler.harvest("--no-extract")
            lost = {name: sorted(set(fresh) - set(site.targets)) for name, site in sites.items()}
            assert not any(lost.values()), f"night {night + 1}: {lost}"
        assert all(len(set(old) & set(site.targets)) < 100 for site in sites.values())
