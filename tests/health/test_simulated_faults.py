"""Eight nights of the real command, on sites that go wrong in every way and on some that do not."""

import re
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace

import pytest

from newscrawl.demo.outlet import URL_PATTERNS, Outlet, Style
from newscrawl.demo.server import Reply, Visit, not_found
from newscrawl.demo.web import Fault, NewsWeb
from tests.support.command import Crawler, Result
from tests.support.faulty_web import challenge, dead

SHELL = b'<!doctype html><title>News</title><div id="root"></div><script src="/app.js"></script>'
CODES = {
    "H": "healthy",
    "q": "quiet",
    "I": "incomplete",
    "L": "behind",
    "U": "unreachable",
    "B": "blocked",
    "R": "barred",
    "J": "needs_browser",
    "Y": "yield_dropped",
    "D": "drifted",
}
PLAIN = Style(feed=None, url_pattern="/{section}/{number}.html")


def is_robots(visit: Visit) -> bool:
    return visit.path == "/robots.txt"


def robots(rules: str) -> Fault:
    text = Reply(f"User-agent: *\n{rules}\n".encode(), content_type="text/plain")
    return lambda visit, reply: text if is_robots(visit) else reply


def script_only(visit: Visit, reply: Reply) -> Reply:
    return reply if is_robots(visit) else Reply(SHELL)


def without_story_links(visit: Visit, reply: Reply) -> Reply:
    body = re.sub(rb'<div class="teaser">.*?</div>|href="[^"]*\d{5}[^"]*"', b"", reply.body)
    return replace(reply, body=body)


def stories_gone(visit: Visit, reply: Reply) -> Reply:
    return not_found() if reply.story else reply


@dataclass(frozen=True)
class Plot:
    """One site's eight nights, with a character for each."""

    verdicts: str
    stories: str = "96666666"
    fault: Fault | None = None  # on the nights that `trouble` marks
    redesign: Callable[[Style], Style] | None = None  # from the first of them on
    trouble: str = "        "
    style: Style = PLAIN
    toml: str = ""


PLOTS = {
    "morning-post": Plot("HHHHHHHH", "97868978", style=Style(sitemap="news")),
    "weekday-journal": Plot("HHHHHqqH", "96666006", style=replace(PLAIN, etags=False)),
    "early-weekend": Plot("HqqHHHHH", "90066666"),
    "weekly-review": Plot("HqqqqqqH", "90000009"),
    "village-news": Plot("HHqHqqHq", "31020010"),
    "new-addresses": Plot(
        "HHHHHHHH", redesign=lambda s: replace(s, url_pattern=URL_PATTERNS[5]), trouble="    x   "
    ),
    "new-look": Plot(
        "HHHHHHHH",
        redesign=lambda s: replace(s, layout="table", dates="dateline"),
        trouble="   x    ",
    ),
    "brief-block": Plot("HHBHHHHH", fault=challenge(200, "de"), trouble="  x     "),
    "evening-star": Plot("HHHUUUUU", fault=dead, trouble="   xxxxx"),
    "city-herald": Plot("HHHHHBBB", fault=challenge(403), trouble="     xxx"),
    "coast-courier": Plot("HHHHRRRR", fault=robots("Disallow: /"), trouble="    xxxx"),
    "closed-sections": Plot("HHHHHRRH", fault=robots("Disallow: /*.html"), trouble="     xx "),
    "metro-live": Plot("HHHHHHJJ", fault=script_only, trouble="      xx"),
    "valley-times": Plot("HHHHHHHY", fault=without_story_links, trouble="       x"),
    "lost-stories": Plot("HHIIHHHH", fault=stories_gone, trouble="  xx    "),
    "moved-channel": Plot(
        "HHHYYYYY",
        redesign=lambda s: replace(s, url_pattern="/news/{number}"),
        trouble="   x    ",
        toml='channels = ["{host}/local/", "{host}/business/", "{host}/culture/"]',
    ),
    "harbour-gazette": Plot(
        "HHHHDDDD", "96666606", redesign=lambda s: replace(s, dates="none"), trouble="    x   "
    ),
    "slow-tribune": Plot("HHHHHHIL", fault=robots("Crawl-delay: 3600"), trouble="      xx"),
}


def play(web: NewsWeb, outlet: Outlet, plot: Plot, night: int) -> None:
    troubled = plot.trouble[night] == "x"
    web.faults.pop(outlet.name, None)
    if troubled and plot.fault:
        web.faults[outlet.name] = plot.fault
    if troubled and plot.redesign:
        outlet.style = plot.redesign(outlet.style)
    now = time.time()
    outlet.publish(int(plot.stories[night]), now - 86_400, now - 600)


async def eight_nights(crawler: Crawler) -> AsyncIterator[Result]:
    async with NewsWeb() as web:
        outlets = {name: await web.add_outlet(plot.style) for name, plot in PLOTS.items()}
        for name, outlet in outlets.items():
            crawler.site(name, outlet.url, more=PLOTS[name].toml.format(host=outlet.host))
        for night in range(8):
            for name, outlet in outlets.items():
                play(web, outlet, PLOTS[name], night)
            yield await crawler.harvest("--json", codes=(0, 3))


@pytest.mark.slow
async def test_each_fault_is_named_at_once_and_no_healthy_site_is_flagged(tmp_path):
    crawler = Crawler(tmp_path, settings={"fetch.retries": 1, "harvest.patience": 1})
    letters = {verdict: letter for letter, verdict in CODES.items()}
    found, exits = dict.fromkeys(PLOTS, ""), []
    async for result in eight_nights(crawler):
        exits.append(result.code)
        for site in result.json()["sites"]:
            found[site["name"]] += letters[site["verdict"]]

    assert found == {name: plot.verdicts for name, plot in PLOTS.items()}
    assert exits == [0, 0, 0, 0, 3, 3, 3, 3]
    assert await crawler.verdicts() == {name: CODES[nights[-1]] for name, nights in found.items()}
