"""Run the full-size scenarios of docs/completeness.md and print their figures.

    python -m scripts.completeness [SCENARIO...] [--seed N]

Everything is served on loopback. The exit code is 1 if a figure misses its limit.
"""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Callable
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pytest

from tests.scenarios.crashes import killed_harvests, killed_workers, store_outage
from tests.scenarios.faults import bad_night
from tests.scenarios.giant import giant_nights
from tests.scenarios.nights import two_nights
from tests.scenarios.scorecard import Scorecard
from tests.support.giant_site import Build
from tests.support.mongo import Mongod

Cards = AsyncIterator[tuple[str, Scorecard]]


async def nights(folder: Path, seed: int) -> Cards:
    with Mongod(folder / "mongod") as mongod:
        stores = {"SQLite": None, "MongoDB": mongod.url}
        yield "Two nights on 40 sites", await two_nights(folder, stores, 40, 40, seed)


async def giant(folder: Path, seed: int) -> Cards:
    for urls, sitemaps in product(("dated", "undated"), repeat=2):
        build = Build(dated_urls=urls == "dated", dated_sitemaps=sitemaps == "dated", seed=seed)
        card = await giant_nights(folder / f"{urls}-{sitemaps}", build, nights=30)
        yield f"A giant site with {urls} URLs and {sitemaps} sitemaps", card


async def faults(folder: Path, seed: int) -> Cards:
    yield "A bad night on 40 sites", await bad_night(folder, 40, 40, seed)


async def kills(folder: Path, seed: int) -> Cards:
    size = {"kills": 50, "sites": 20, "stories": 200, "seed": seed}
    with Mongod(folder / "mongod") as mongod:
        for name, url in (("SQLite", lambda: None), ("MongoDB", mongod.fresh_url)):
            card = await killed_harvests(folder / name / "all", url(), processes=2, **size)
            yield f"Killed harvests on {name}", card
            card = await killed_workers(folder / name / "one", url(), **size)
            yield f"Killed workers on {name}", card


async def outage(folder: Path, seed: int) -> Cards:
    with Mongod(folder / "mongod") as mongod:
        card = await store_outage(folder, mongod, seconds=10, sites=20, stories=100, seed=seed)
        yield "mongod killed for 10 seconds", card


SCENARIOS: dict[str, Callable[[Path, int], Cards]] = {
    scenario.__name__: scenario for scenario in (nights, giant, faults, kills, outage)
}


async def run(names: tuple[str, ...], seed: int) -> int:
    misses = 0
    for name in names or SCENARIOS:
        with TemporaryDirectory(prefix="newscrawl-") as folder:
            started = time.monotonic()
            async for title, card in SCENARIOS[name](Path(folder), seed):
                click.echo(f"{title} ({time.monotonic() - started:.0f} s)\n{card}\n")
                misses += len(card.misses)
                started = time.monotonic()
    return misses


@click.command(help="Run the full-size scenarios, or those named, and print their figures.")
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--seed", default=0, help="Gives other sites, faults and moments.")
def main(names: tuple[str, ...], seed: int) -> None:
    try:
        sys.exit(1 if asyncio.run(run(names, seed)) else 0)
    except pytest.skip.Exception as no_mongod:
        raise click.ClickException(str(no_mongod)) from None


if __name__ == "__main__":
    main()
