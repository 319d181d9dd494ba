"""`harvest` with its limits, its refusals and `--forever`; and `demo`."""

import asyncio
import json

import pytest

from newscrawl.demo.web import news_web
from newscrawl.engine import session
from newscrawl.engine.harvest import Plan, harvest
from newscrawl.settings import FetchSettings, Settings
from newscrawl.sites.load import Loaded
from tests.support.command import Crawler
from tests.support.programs import misbehaving


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "--sites"),
        (("http://127.0.0.1:9/", "--since", "soon"), "'soon' is not a time"),
        (("http://127.0.0.1:9/", "--for", "long"), "'long' is not a duration"),
        (("http://127.0.0.1:9/", "--for", "1h30"), "'1h30' is not a duration"),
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


async def test_forever_keeps_its_page_limit_when_a_round_also_runs_out_of_time(
    tmp_path, monkeypatch
):
    async def overrunning(*arguments):
        result = await harvest(*arguments)
        result.harvest.ended = "time_limit"
        return result

    monkeypatch.setattr(session, "harvest", overrunning)
    settings = Settings(data=str(tmp_path), fetch=FetchSettings(delay=0, processes=1))
    plan = Plan((), seconds=20, max_pages=3, extract=False, forever=True)
    async with news_web(sites=1, stories=8) as web:
        rounds = session.harvests(
            settings, lambda: Loaded(web.sites, []), plan, None, lambda _: None
        )
        assert [result.harvest.stored async for result in rounds] == [3]


async def test_a_harvest_whose_parser_is_broken_fails_and_extract_repairs_it(tmp_path):
    command = json.dumps(misbehaving(tmp_path / "journal").command)
    (tmp_path / "newscrawl.toml").write_text(f"[parsers.own]\ncommand = {command}")
    (down := tmp_path / "journal.down").touch()
    crawler = Crawler(tmp_path)
    async with news_web(sites=1, stories=4) as web:
        crawler.site("courier", web.outlets[0].url, more='parser = "own"')
        async with crawler.start("harvest", "--json") as run:
            code = await run.process.wait()
    status = await crawler.status()
    assert (code, status["harvest"]["ended"]) == (1, "failed")
    assert status["harvest"]["notes"][0].startswith("Extraction failed for 4 of 4 pages.")
    assert status["sites"][0]["verdict"] == "incomplete"
    down.unlink()
    await crawler.run("extract")
    assert len(await crawler.articles()) == 4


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
