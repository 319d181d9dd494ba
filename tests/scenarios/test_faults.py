"""Faulty sites, and faults of our own network."""

import asyncio
from pathlib import Path

from newscrawl.demo.server import Reply, Server, Visit
from newscrawl.demo.web import news_web
from tests.scenarios import audit
from tests.scenarios.faults import bad_night
from tests.scenarios.nameserver import nameserver
from tests.support import faulty_web
from tests.support.command import Crawler
from tests.support.processes import until
from tests.support.scripted import hub, scripted_site, story


async def test_a_bad_night_loses_nothing(tmp_path: Path) -> None:
    (await bad_night(tmp_path, sites=9, stories=8)).check()


async def test_a_later_harvest_tries_passing_failures_again(tmp_path: Path) -> None:
    crawler = Crawler(tmp_path, settings={"fetch.retries": 1})
    async with news_web(sites=1, stories=6) as web:
        [outlet], unlucky = web.outlets, web.stories[-1]
        web.faults[outlet.name] = lambda visit, reply: (
            faulty_web.cut_short(visit, reply) if reply.story == unlucky.url else reply
        )
        crawler.follow(web.outlets)
        await crawler.harvest()
        assert sum(visit.target == unlucky.target for visit in web.log) == 2
        fate = await crawler.why(unlucky.url)
        assert (fate["state"], fate["reason"]) == ("failed", "truncated")

        web.faults.clear()
        await crawler.harvest()
        assert not audit.missing(web.stories, await crawler.articles())
        assert not audit.downloaded_twice(web.log)


async def test_a_silent_resolver_costs_no_tries(tmp_path: Path) -> None:
    """It is silent at the start, and again when the stories' own hosts are first needed."""
    async with Server() as server, nameserver() as dns:
        site = await scripted_site(server, "www.courier.test")
        urls = [f"{site.origin.replace('www', f'desk{n}')}/news/{4800 + n}.html" for n in range(4)]

        def front_page(_: Visit) -> Reply:
            dns.silent = True
            return hub(urls)

        site.pages = {f"/news/{4800 + n}.html": story(n) for n in range(4)} | {"/": front_page}
        settings = {"fetch.nameservers": [dns.address], "fetch.allow_private": True}
        crawler = Crawler(tmp_path, None, settings | {"fetch.retries": 0, "fetch.timeout": 2})
        dns.silent = True
        async with crawler.start("harvest", f"{site.origin}/") as run:
            for name in ("www.", "desk"):
                await until(lambda name=name: run.ended or any(name in q for q in dns.questions))
                await asyncio.sleep(3.5)  # past the look-up's time-out, and the check that follows
                dns.silent = False
            await run.wait(0)
        assert sorted(row["url"] for row in await crawler.articles()) == urls
