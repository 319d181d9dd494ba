"""Stories whose addresses look like something else, through the real command."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from newscrawl.demo.server import Reply, Server
from tests.support.command import Crawler
from tests.support.scripted import headline, hub, rss, scripted_site, story


async def test_a_story_arrives_whatever_its_address_looks_like(tmp_path: Path) -> None:
    linked = ["/newsdetail.aspx?ncid=60146000", "/read?spm=1", "/read?spm=2"]
    listed = ["/tech/domains-ending-in-.zip", "/tech/the-trouble-with.pdf", "/privacy", "/tag/fog"]
    posted = ["/ferry/"]
    yesterday = f"{datetime.now(UTC) - timedelta(days=1):%Y-%m-%dT09:00:00}"
    posts = [{"link": path, "date": yesterday, "date_gmt": yesterday} for path in posted]
    head = '<link rel="alternate" type="application/rss+xml" href="/rss">'
    head += '<link rel="https://api.w.org/" href="/wp-json/">'
    async with Server() as server:
        site = await scripted_site(server)
        site.pages = {target: story(target) for target in linked + listed + posted}
        site.pages["/"] = hub([*linked, "/files/minutes-of-the-meeting.pdf"], head=head)
        site.pages["/rss"] = rss([*listed, "/report.pdf"])
        site.pages["/wp-json/wp/v2/posts"] = Reply(
            json.dumps(posts).encode(), content_type="application/json"
        )
        crawler = Crawler(tmp_path)
        crawler.site("courier", f"{site.origin}/")
        await crawler.harvest()
        exported = {row["url"]: row["title"] for row in await crawler.articles()}
        kept = f"{site.origin}/read?spm=1"
        assert (await crawler.why(kept))["reason"] == "stored"
        await crawler.run("purge", "--erase-url", kept)
        assert {row["url"] for row in await crawler.articles()} == exported.keys() - {kept}
    assert exported == {site.origin + path: headline(path) for path in linked + listed + posted}
    assert not {"/report.pdf", "/files/minutes-of-the-meeting.pdf"} & set(site.targets)
