"""One harvest of a web where much goes wrong."""

import asyncio
import time
from dataclasses import replace
from pathlib import Path

from newscrawl.demo.server import Reply, Visit
from newscrawl.demo.web import Fault, news_web
from newscrawl.demo.website import link
from tests.scenarios import audit
from tests.scenarios.scorecard import Scorecard
from tests.support import faulty_web
from tests.support.command import Crawler
from tests.support.scripted import headline

BLOCK_SECONDS = 5
TRAPS = {"/news/990001.html": faulty_web.bomb, "/news/990002.html": faulty_web.endless}


async def bad_night(folder: Path, sites: int, stories: int, seed: int = 0) -> Scorecard:
    card = Scorecard()
    crawler = Crawler(folder, settings={"fetch.block_pause": 2, "fetch.timeout": 2})
    faulty_web.bomb()  # made now, since it would stall the server
    async with news_web(sites, stories, seed=seed) as web:
        blocks = []
        for index, outlet in enumerate(web.outlets):
            fault = _with_traps(faulty_web.every_third_fails_once(outlet.seed))
            if index % 4 == 0:
                status = (200, 403, 302)[len(blocks) % 3]
                wall = faulty_web.challenge(status, outlet.style.language)
                fault = faulty_web.TemporaryFault(wall, 3, BLOCK_SECONDS, otherwise=fault)
                blocks.append(fault)
            web.faults[outlet.name] = fault
        crawler.follow(web.outlets)

        started, megabytes = time.monotonic(), 0.0
        async with crawler.start("harvest") as run:
            while not run.ended:
                megabytes = max(megabytes, run.megabytes())
                await asyncio.sleep(0.2)
            await run.wait(0)
        card.note("seconds", time.monotonic() - started)
        articles = await crawler.articles()
        await crawler.run("export", "-o", "pages.warc")

    pages = (folder / "pages.warc").read_bytes()
    walls = [text for _, text in faulty_web.CHALLENGES.values() if text.encode() in pages]
    trapped = {(visit.host, visit.path) for visit in web.log if visit.path in TRAPS}
    card.note("requests", len(web.log))
    card.note("requests that failed", sum(v.status in (0, 429) or v.status >= 500 for v in web.log))
    card.none(f"stories lost, of {len(web.stories)}", audit.missing(web.stories, articles))
    card.none("stories with a paragraph missing", audit.incomplete(web.stories, articles))
    card.none("exported and not news", audit.not_news(web.stories, articles))
    card.none("challenge pages stored", walls)
    card.none("forbidden requests", audit.forbidden(web.log, web.elsewhere))
    card.at_least("sites that blocked", sum(bool(spell.visits) for spell in blocks), sites / 4)
    card.at_most("requests during a block, most", max(len(spell.visits) for spell in blocks), 8)
    card.at_least("bombs and endless bodies requested", len(trapped), len(TRAPS) * sites)
    card.at_most("peak memory of all processes, MB", megabytes, 1000)
    return card


def _with_traps(fault: Fault) -> Fault:
    """Adds a bomb and an endless body, which the front page lists among its stories."""
    links = "".join(link(path, headline(path)) for path in TRAPS).encode()

    def respond(visit: Visit, reply: Reply) -> Reply:
        if visit.path in TRAPS:
            return TRAPS[visit.path]()
        if visit.target == "/":
            reply = replace(reply, body=reply.body.replace(b"</h1>", b"</h1>" + links))
        return fault(visit, reply)

    return respond
