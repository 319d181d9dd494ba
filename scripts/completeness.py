"""Run the full-size scenarios of docs/measurements.md and print their figures.

    python -m scripts.completeness [SCENARIO...] [--seed N] [--keep DIR]
    python -m scripts.completeness publishers --only wp-de --small

Everything is served on loopback. The exit code is 1 if a figure misses its limit.
"""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Callable
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import pytest

from tests.publishers.bed import Options
from tests.publishers.changes import changed_stories
from tests.publishers.programs import ROOT, NotInstalled
from tests.publishers.scenarios import edited_nights, missed_nights, shifted_backfill
from tests.publishers.sites import BACKFILL, CHANGES, MISSED_NIGHTS, NIGHTS, SYSTEMS
from tests.scenarios.crashes import killed_harvests, killed_workers, store_outage
from tests.scenarios.faults import bad_night
from tests.scenarios.followers import followed_archive
from tests.scenarios.giant import giant_nights
from tests.scenarios.nights import two_nights
from tests.scenarios.scorecard import Scorecard
from tests.support.giant_site import Build
from tests.support.mongo import Mongod

Cards = AsyncIterator[tuple[str, Scorecard]]


async def publishers(folder: Path, options: Options) -> Cards:
    if plans := options.choose(NIGHTS):
        yield "Three nights on real systems", await edited_nights(folder, plans, options)


async def gaps(folder: Path, options: Options) -> Cards:
    if plans := options.choose(MISSED_NIGHTS):
        yield "Nine missed nights", await missed_nights(folder / "missed", plans, options)
    if plans := options.choose(BACKFILL):
        yield "A shifted backfill", await shifted_backfill(folder / "backfill", plans, options)


async def changes(folder: Path, options: Options) -> Cards:
    for plan in options.choose(CHANGES):
        card = await changed_stories(folder / plan.name, plan, options)
        yield f"Stories that change on {plan.name}", card


async def nights(folder: Path, options: Options) -> Cards:
    with Mongod(folder / "mongod") as mongod:
        stores = {"SQLite": None, "MongoDB": mongod.url}
        yield "Two nights on 40 sites", await two_nights(folder, stores, 40, 40, options.seed)


async def giant(folder: Path, options: Options) -> Cards:
    for urls, sitemaps in product(("dated", "undated"), repeat=2):
        build = Build(
            dated_urls=urls == "dated", dated_sitemaps=sitemaps == "dated", seed=options.seed
        )
        card = await giant_nights(folder / f"{urls}-{sitemaps}", build, nights=30)
        yield f"A giant site with {urls} URLs and {sitemaps} sitemaps", card


async def faults(folder: Path, options: Options) -> Cards:
    yield "A bad night on 40 sites", await bad_night(folder, 40, 40, options.seed)


async def kills(folder: Path, options: Options) -> Cards:
    size = {"kills": 50, "sites": 20, "stories": 200, "seed": options.seed}
    with Mongod(folder / "mongod") as mongod:
        for name, url in (("SQLite", lambda: None), ("MongoDB", mongod.fresh_url)):
            card = await killed_harvests(folder / name / "all", url(), processes=2, **size)
            yield f"Killed harvests on {name}", card
            card = await killed_workers(folder / name / "one", url(), **size)
            yield f"Killed workers on {name}", card


async def outage(folder: Path, options: Options) -> Cards:
    with Mongod(folder / "mongod") as mongod:
        card = await store_outage(
            folder, mongod, seconds=10, sites=20, stories=100, seed=options.seed
        )
        yield "mongod killed for 10 seconds", card


async def followers(folder: Path, options: Options) -> Cards:
    with Mongod(folder / "mongod") as mongod:
        for name, url in (("SQLite", None), ("MongoDB", mongod.url)):
            card = await followed_archive(folder / name, url, rounds=4, seed=options.seed)
            yield f"Followers of an archive on {name}", card


REAL, SIMULATED = (publishers, gaps, changes), (nights, giant, faults, kills, outage, followers)
SCENARIOS: dict[str, Callable[[Path, Options], Cards]] = {
    scenario.__name__: scenario for scenario in (*REAL, *SIMULATED)
}
SITES = [
    *map(str.lower, SYSTEMS),
    *(plan.name for plan in (*NIGHTS, *MISSED_NIGHTS, *BACKFILL, *CHANGES)),
]


async def run(names: list[str], options: Options, keep: Path | None) -> int:
    cards = []
    for name in names:
        with TemporaryDirectory(prefix="newscrawl-") as temporary:
            folder = (keep or Path(temporary)) / name
            folder.mkdir(parents=True)
            started = time.monotonic()
            async for title, card in SCENARIOS[name](folder, options):
                click.echo(f"{title} ({time.monotonic() - started:.0f} s)\n{card}\n")
                cards.append(card)
                started = time.monotonic()
    if not cards:
        raise click.UsageError(f"{' and '.join(names)}: no such site as {', '.join(options.only)}")
    return sum(len(card.misses) for card in cards)


@click.command(help="Run the full-size scenarios, or those named, and print their figures.")
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--seed", default=0, help="Gives other sites, faults and moments.")
@click.option(
    "--keep",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Keep the data, the exports, the truth and the request logs in this new folder.",
)
@click.option(
    "--only", multiple=True, type=click.Choice(SITES), help="Only this real site or system."
)
@click.option("--small", is_flag=True, help="Give the real sites few stories.")
@click.option(
    "--crawler",
    default=ROOT,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Harvest the real sites with the newscrawl of another checkout.",
)
def main(names: tuple[str, ...], keep: Path | None, **chosen: Any) -> None:
    options = Options(**chosen)
    real_only = options != Options(seed=options.seed)
    allowed = [scenario.__name__ for scenario in REAL] if real_only else list(SCENARIOS)
    if not set(names) <= set(allowed):
        raise click.UsageError(f"--only, --small and --crawler go with {' and '.join(allowed)}")
    if not (options.crawler / "newscrawl").is_dir():
        raise click.UsageError(f"{options.crawler} is not a checkout of newscrawl")
    if keep and keep.exists() and any(keep.iterdir()):
        raise click.UsageError(f"{keep} is not empty")
    try:
        sys.exit(1 if asyncio.run(run(list(dict.fromkeys(names)) or allowed, options, keep)) else 0)
    except (NotInstalled, pytest.fail.Exception) as lacking:
        raise click.ClickException(str(lacking)) from None


if __name__ == "__main__":
    main()
