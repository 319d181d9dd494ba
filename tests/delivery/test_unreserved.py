"""What publishers reserve, from a harvest through the store to each export."""

import json
from dataclasses import replace

import pytest

import newscrawl
from newscrawl.delivery.rows import pages, rows
from newscrawl.demo.server import Reply, Server
from newscrawl.engine.extractor import StoryExtractor
from newscrawl.store import open_store
from newscrawl.store.backends.base import fetch
from newscrawl.store.records import Selection
from newscrawl.store.schema import ArticleRow
from tests.support.command import Crawler
from tests.support.programs import story_page
from tests.support.scripted import hub, scripted_site, story
from tests.support.stores import ALL, listed, settings_for

NOAI = '<meta name="robots" content="noai">'
UNRESERVED = Selection(unreserved=True)


@pytest.fixture
async def store(tmp_path):
    opened = await open_store(settings_for(tmp_path / "data"), create=True)
    yield opened
    await opened.close()


async def extract(store, tmp_path, *new):
    await store.put_pages(new)
    extractor = StoryExtractor(settings_for(tmp_path / "data"), [])
    stories = await store.stories(await store.unextracted(10))
    await store.put_extracted([(await extractor.extract(one)).extracted for one in stories])


async def test_a_sites_files_reserve_its_stories_also_after_export_and_import(tmp_path):
    rights = {
        "/news/open-1001.html": [],
        "/news/kept-1002.html": ["noarchive"],
        "/paid/mine-1003.html": ["tdm-reservation"],
        "/own/train-1004.html": ["ai-train=no"],
    }
    crawler, other = Crawler(tmp_path / "a"), Crawler(tmp_path / "b")
    async with Server() as server:
        site = await scripted_site(server)
        site.pages = {path: story(path) for path in rights} | {
            "/": hub(rights),
            "/robots.txt": Reply(b"User-agent: *\nContent-Signal: /own/ ai-train=no\n"),
            "/.well-known/tdmrep.json": Reply(
                json.dumps([{"location": "/paid/", "tdm-reservation": 1}]).encode(),
                content_type="application/json",
            ),
        }
        site.pages["/news/kept-1002.html"].headers["X-Robots-Tag"] = "noarchive"
        await crawler.harvest(f"{site.origin}/")
    await crawler.run("export", "-o", "all.warc")
    await other.run("import", str(crawler.folder / "all.warc"))
    await other.run("extract")

    def paths(items):
        return {item.url.removeprefix(site.origin): item for item in items}

    with newscrawl.open(other.data) as archive:
        assert {path: a.rights for path, a in paths(archive.articles()).items()} == rights
        wanted = set(list(rights)[:2])
        assert set(paths(archive.articles(unreserved=True))) == wanted
        assert set(paths(archive.pages(unreserved=True))) == wanted
    assert len(await crawler.articles("--unreserved")) == 2


async def test_a_story_that_becomes_reserved_is_deleted_from_a_copy(store, tmp_path):
    await extract(store, tmp_path, story_page(1), story_page(2))
    before = await listed(rows(store, UNRESERVED))
    later = replace(story_page(1, more=NOAI), fetched="2031-01-01T00:00:00+00:00")
    await extract(store, tmp_path, later)

    [change] = await listed(rows(store, Selection(after=before[-1].seq, unreserved=True)))
    assert change.deleted and change.body is None
    assert change.id == next(article.id for article in before if article.url == later.url)
    for remaining in rows(store, UNRESERVED, revisions=True), pages(store, UNRESERVED):
        assert [item.url for item in await listed(remaining)] == [story_page(2).url]


async def test_rows_from_before_rights_were_read_go_by_their_pages(store, tmp_path):
    await extract(store, tmp_path, story_page(1, more=NOAI), story_page(2))
    ids = [article.id for article in await listed(store.articles(ALL))]
    old = (await fetch(store.backend, ArticleRow, ids)).values()
    for row in old:
        for key in ("markdown", "links", "images", "tags", "rights"):
            del row.fields[key]
    await store.put_rows(list(old))

    articles = await listed(rows(store, ALL))
    assert [(a.markdown, a.links, a.rights) for a in articles] == [("", [], None)] * 2
    [article] = await listed(rows(store, UNRESERVED))
    assert (article.url, article.rights) == (story_page(2).url, [])
