"""`harvest` with its limits, its refusals and `--forever`; and `demo`."""

import asyncio

import pytest

from newscrawl.demo.serving import news_web
from tests.support.command import Crawler


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "--sites"),
        (("http://127.0.0.1:9/", "--since", "soon"), "'soon' is not a time"),
        (("http://127.0.0.1:9/", "--for", "long"), "'long' is not a duration"),
        (("http://127.0.0.1:9/", "--set", "fetch.dealy=1"), "did you mean fetch.delay?"),
    ],
)
async def test_bad_usage_is_named_and_creates_nothing(tmp_path, arguments, message):
    crawler = Crawler(tmp_path)
    assert message in (await crawler.harvest(*arguments, codes=[2])).stderr
    assert not crawler.data.exists()


async def test_a_page_limit_leaves_the_rest_for_the_next_harvest(tmp_path):
    crawler = Crawler(tmp_path)
    async with news_web(sites=2, stories=8) as web:
        crawler.follow(web.outlets)
        first = (await crawler.harvest("--max-pages", "5", "--no-extract", "--json")).json()
        assert (first["ended"], first["stored"]) == ("page_limit", 5)
        await crawler.harvest()
        assert len(await crawler.articles()) == len(web.stories)


async def test_forever_picks_up_new_stories_and_new_site_files(tmp_path):
    crawler = Crawler(tmp_path, settings={"harvest.interval": 0.2})

    async def until_all_are_downloaded():
        while {story.url for story in web.stories} - {visit.story for visit in web.log}:
            await asyncio.sleep(0.1)

    async with news_web(sites=1, stories=4) as web:
        crawler.follow(web.outlets)
        async with asyncio.timeout(120), crawler.start("harvest", "--forever") as run:
            await until_all_are_downloaded()
            crawler.follow([await web.add_outlet()])
            web.advance(2)
            await until_all_are_downloaded()
            run.signal(15)
            await run.wait(0)
        await crawler.run("extract")
        assert len(await crawler.articles()) == len(web.stories)


async def test_the_demo_gives_articles_once(tmp_path):
    crawler = Crawler(tmp_path)
    assert "Try next" in (await crawler.run("demo")).stdout
    assert len(await crawler.articles()) >= 50
