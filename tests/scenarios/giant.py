"""Many nights on one very large site, and then its archive."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from newscrawl.demo.server import Server, Visit
from tests.scenarios import audit
from tests.scenarios.scorecard import Scorecard
from tests.support.command import Crawler
from tests.support.giant_site import Build, GiantSite


async def giant_nights(folder: Path, build: Build, nights: int) -> Scorecard:
    card, site = Scorecard(), GiantSite(build)
    crawler = Crawler(folder, settings={"fetch.allow_private": True})
    async with Server() as server:
        await site.serve(server)
        crawler.site("giant", f"{site.origin()}/")
        new = range(build.archive, len(site.times))
        logs: list[list[Visit]] = []
        late: list[str] = []
        for night in range(nights):
            if night:
                new = site.publish(build.subdomains)
            start = len(server.log)
            await crawler.harvest("--no-extract")
            logs.append(server.log[start:])
            had = {visit.story for visit in server.log}
            late += [f"night {night + 1}: {site.url(n)}" for n in new if site.url(n) not in had]

        first, second, last = logs[0], logs[1], logs[-1]
        card.none("new stories not found in their night", late)
        # Each host is also asked for its reservations, about once a month.
        cost = sum("tdmrep" not in visit.target for visit in first) / build.week
        card.at_most("night 1: requests per story", cost, 3, [_kinds(first)])
        card.note("night 2: requests", len(second))
        card.at_most(
            f"night {nights}: requests", len(last), len(second), map(_kinds, (second, last))
        )
        card.note("any later night: requests, most", max(map(len, logs[1:])))

        start = len(server.log)
        await crawler.harvest("--since", "all")
        exported = {row["url"] for row in await crawler.articles()}
        urls = {site.url(number) for number in range(len(site.times))}
        share = 100 * len(urls & exported) / len(urls)
        card.at_least(f"--since all: % of {len(urls)} stories", share, 99.5, urls - exported)
        card.note("--since all: requests", len(server.log) - start)
        card.none("exported and not news", exported - urls)
        card.none("downloaded twice before that", audit.downloaded_twice(server.log[:start]))
        # A spot check of an old story is not stored, so the backfill downloads it again.
        twice = audit.downloaded_twice(server.log)
        card.at_most("old stories that were spot-checked", len(twice), 3 * nights)
    return card


def _kinds(log: Sequence[Visit]) -> str:
    """Where a night's requests went."""
    kinds = Counter(
        "stories" if visit.story else re.sub(r"(?<=.)/.*|=.*", "", visit.target) for visit in log
    )
    return ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
