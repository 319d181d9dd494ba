"""A real harvest that is exported, imported, moved and purged, and then goes on."""

from newscrawl.demo.web import news_web
from tests.scenarios import audit
from tests.support.command import Crawler


def without_seq(articles):
    return {article["id"]: article | {"seq": None} for article in articles}


async def assert_warc_gives_the_same(crawler, articles):
    await crawler.run("export", "-o", "pages.warc.gz")
    await crawler.run("import", "pages.warc.gz", "--data", "elsewhere")
    await crawler.run("extract", "--data", "elsewhere")
    assert without_seq(await crawler.articles("--data", "elsewhere")) == without_seq(articles)


async def test_an_archive_is_exported_moved_and_purged_and_goes_on(tmp_path, mongo_url):
    crawler = Crawler(tmp_path)
    async with news_web(sites=3, stories=8) as web:
        crawler.follow(web.outlets)
        await crawler.harvest()
        before = await crawler.articles()
        assert len(before) >= 24
        await assert_warc_gives_the_same(crawler, before)
        await crawler.run("copy", mongo_url)
        await crawler.run("copy", "--store", mongo_url, "moved")
        assert await crawler.articles("--data", "moved") == before

        site = web.outlets[0].name
        url = next(article["url"] for article in before if article["site"] != site)
        await crawler.run("purge", "--data", "moved", "--older-than", "0s")
        await crawler.run("purge", "--data", "moved", "--erase-site", site, "--erase-url", url)
        web.advance(3)
        await crawler.harvest("--data", "moved")
        after = await crawler.articles("--data", "moved")
    assert not audit.downloaded_twice(web.log)
    assert [a for a in after if a["site"] == site or a["url"] == url] == []
    assert len(after) == sum(a["site"] != site for a in before) - 1 + 2 * 3
