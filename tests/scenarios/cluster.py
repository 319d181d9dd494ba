"""Harvests of the simulated web on real Ray nodes, with a real mongod."""

import asyncio
import signal
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from pathlib import Path

from newscrawl.demo.server import Visit
from newscrawl.demo.web import NewsWeb, news_web
from tests.scenarios import audit
from tests.scenarios.scorecard import Scorecard
from tests.support.command import Crawler, Run
from tests.support.mongo import Mongod
from tests.support.processes import descendants, is_running, until
from tests.support.ray_nodes import RayNodes

DELAY = 0.05
WAITING_LATENCY = 1.5  # keeps a harvest from ending while a node starts
# On a cluster a downloader is the child of its node's agent.
SIGNATURE = """
import os

class Signature:
    def before(self, request, headers):
        return {**headers, "x-node": str(os.getppid())}
"""


@dataclass
class Lab:
    folder: Path
    mongod: Mongod
    nodes: RayNodes

    def crawler(self, name: str, web: NewsWeb, cap: int) -> Crawler:
        settings = {
            "fetch.delay": DELAY,
            "fetch.concurrency": cap,
            "harvest.explore": 10,
            "fetch.middleware": "signature:Signature",
        }
        crawler = Crawler(self.folder / name, self.mongod.fresh_url(), settings)
        for site in web.sites:
            # Without a zone, a time has an offset only if its feed was read before its page.
            zone = f'timezone = "{site.timezone}"' if site.timezone else ""
            crawler.site(site.name, *site.start, more=zone)
        (crawler.folder / "signature.py").write_text(SIGNATURE)
        return crawler

    @property
    def cluster(self) -> tuple[str, str]:
        return "--cluster", self.nodes.address

    async def grow_to(self, count: int) -> None:
        while len(self.nodes.raylets) < count:
            await asyncio.to_thread(self.nodes.add)


async def rates(lab: Lab, sites: int, stories: int, cap: int, latency: float) -> Scorecard:
    """The same harvest on one node and on three, from first request to last answer."""
    card, rate = Scorecard(), {}
    async with news_web(sites, stories, latency=latency) as web:
        for count in (1, 3):
            await lab.grow_to(count)
            web.log.clear()
            crawler = lab.crawler(f"rate-{count}", web, cap)
            await crawler.harvest(*lab.cluster)
            rate[count] = len(web.log) / _duration(web.log)
            nodes = [[v for v in web.log if v.headers["x-node"] == n] for n in _nodes_in(web.log)]
            busiest = max(nodes, key=len)
            in_use = sum(v.answered - v.started for v in busiest) / (cap * _duration(web.log))
            card.note(f"requests a second on {count} of 3 nodes", rate[count])
            card.note("  the busiest node's share of them", len(busiest) / len(web.log))
            card.note("  the share of its concurrency that it used", in_use)
            card.none("requests that broke the delay", audit.too_soon(web.log, DELAY))
            card.none("stories missing", audit.missing(web.stories, await crawler.articles()))
    card.at_least("rate of three nodes over that of one", rate[3] / rate[1], 2.5)
    return card


async def kill_and_join(lab: Lab, sites: int, stories: int, cap: int, slack: float) -> Scorecard:
    """One of three nodes is killed in mid-harvest, and another is added."""
    card = Scorecard()
    async with news_web(sites, stories) as web:
        alone = lab.crawler("alone", web, 100)
        await asyncio.gather(alone.harvest(), lab.grow_to(3))
        web.log.clear()
        web.latency = WAITING_LATENCY
        crawler = lab.crawler("kill-and-join", web, cap)
        async with crawler.start("harvest", *lab.cluster) as run:
            await _while_running(run, lambda: len(_nodes_in(web.log)) == 3)
            # The downloaders that were up first had the others' hosts as well.
            web.latency, settled = 0.1, len(web.log) + 3 * cap
            await _while_running(run, lambda: len(web.log) >= settled + 4 * sites)
            web.latency, first_nodes = WAITING_LATENCY, _nodes_in(web.log)
            before_kill = [visit for visit in web.log if visit.answered]
            victim = list(lab.nodes.raylets)[-1]
            [dead] = first_nodes & set(map(str, descendants(lab.nodes.raylets[victim])))
            lab.nodes.kill(victim)
            await lab.grow_to(3)
            await _while_running(run, lambda: _nodes_in(web.log) - first_nodes)
            web.latency = 0.02
            await run.wait(0)
        articles, expected = await asyncio.gather(crawler.articles(), alone.articles())

        card.note("stories", len(web.stories))
        card.none("stories missing", audit.missing(web.stories, articles))
        card.none("exported twice", audit.repeated(article["url"] for article in articles))
        card.none("articles unlike a single process's", audit.differences(expected, articles))
        card.none("requests that broke the delay", audit.too_soon(web.log, DELAY))
        card.none("forbidden requests", audit.forbidden(web.log, web.elsewhere))
        card.note("stories downloaded twice", len(audit.downloaded_twice(web.log)))
        card.at_least("downloads at once on three nodes", _peak(before_kill), 2 * cap + 1)
        card.at_most("downloads at once on one node", _peak_of_a_node(before_kill), cap)

        owners = _owners(web.log[settled:])
        moves = [move for nodes in owners.values() for move in pairwise(nodes)]
        needless = [move for move in moves if move[0] != dead and move[1] in first_nodes]
        card.none("moves from a living node to an old one", needless)
        joined = sum(nodes[-1] not in first_nodes for nodes in owners.values())
        left = sum(dead in nodes[:-1] for nodes in owners.values())
        for name, hosts in (("left the killed node", left), ("went to the new", joined)):
            card.note(f"share of hosts that {name}", hosts / sites)
            card.at_most("  its distance from a third", abs(hosts / sites - 1 / 3), slack)
    return card


async def killed_driver(lab: Lab, sites: int, stories: int) -> Scorecard:
    """The command dies on the cluster, and a single machine finishes from the same folder."""
    card = Scorecard()
    await lab.grow_to(3)
    async with news_web(sites, stories, latency=0.1) as web:
        crawler = lab.crawler("killed-driver", web, 4)
        async with crawler.start("harvest", *lab.cluster) as run:
            await _while_running(run, lambda: sum(bool(v.story) for v in web.log) >= sites)
            agents = list(map(int, _nodes_in(web.log)))
            workers = [*agents, *(pid for agent in agents for pid in descendants(agent))]
            run.signal(signal.SIGKILL)
        await until(lambda: not any(map(is_running, workers)))
        card.at_least("processes on the nodes that ended with the command", len(workers), 2)
        web.latency = 0
        await crawler.harvest("--no-extract")
        await crawler.run("extract", *lab.cluster)
        articles = await crawler.articles()
        card.none("stories missing", audit.missing(web.stories, articles))
        card.none("exported twice", audit.repeated(article["url"] for article in articles))
    return card


async def sqlite_refused(lab: Lab) -> Scorecard:
    card, crawler = Scorecard(), Crawler(lab.folder / "sqlite")
    await lab.grow_to(3)
    async with news_web(1, 1) as web:
        refusal = await crawler.harvest(web.outlets[0].url, *lab.cluster, codes=(2,))
        card.none("requests", web.log)
    card.at_least("refusals that name the remedy", "--store mongodb://" in refusal.stderr, 1)
    return card


async def _while_running(run: Run, condition: Callable[[], object]) -> None:
    try:
        await until(lambda: run.ended or condition(), seconds=180)
    except TimeoutError:
        run.signal(signal.SIGKILL)
    assert condition(), f"the harvest never got that far:\n{(await run.wait()).stderr}"


def _nodes_in(log: Iterable[Visit]) -> set[str]:
    return {visit.headers["x-node"] for visit in log}


def _duration(log: Sequence[Visit]) -> float:
    return max(visit.answered for visit in log) - log[0].started


def _owners(log: Iterable[Visit]) -> dict[str, list[str]]:
    """The nodes that each host has had, in turn."""
    nodes = defaultdict(list)
    for visit in log:
        nodes[visit.host].append(visit.headers["x-node"])
    return {host: [node for node, _ in groupby(turns)] for host, turns in nodes.items()}


def _peak(log: Sequence[Visit]) -> int:
    steps = sorted([*((v.started, 1) for v in log), *((v.answered, -1) for v in log)])
    return max(accumulate(step for _, step in steps))


def _peak_of_a_node(log: Sequence[Visit]) -> int:
    return max(_peak([v for v in log if v.headers["x-node"] == node]) for node in _nodes_in(log))
