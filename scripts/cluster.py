"""Run the scenarios of docs/measurements.md on three real Ray nodes, and print their figures.

    python -m scripts.cluster [SCENARIO...] [--small]

Ray is kept on loopback and silent, in a network namespace of its own where the system allows
one. The exit code is 1 if a figure misses its limit.
"""

import asyncio
import os
import signal
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pytest

from scripts.engine_rate import engine_rate
from tests.scenarios.cluster import Lab, kill_and_join, killed_driver, rates, sqlite_refused
from tests.support.isolation import isolated
from tests.support.mongo import Mongod
from tests.support.ray_nodes import RayNodes

# `rates` goes first, as it starts from one node.
FULL = {
    "rates": partial(rates, sites=90, stories=3, cap=10, latency=1),
    "engine": partial(engine_rate, sites=40, stories=75),
    "kill-and-join": partial(kill_and_join, sites=90, stories=10, cap=10, slack=0.15),
    "killed-driver": partial(killed_driver, sites=20, stories=20),
    "sqlite": sqlite_refused,
}
SMALL = {
    "kill-and-join": partial(kill_and_join, sites=24, stories=6, cap=3, slack=0.4),
    "killed-driver": partial(killed_driver, sites=4, stories=5),
    "sqlite": sqlite_refused,
}


async def run(names: tuple[str, ...], small: bool) -> int:
    misses = 0
    with (
        TemporaryDirectory(prefix="newscrawl-") as folder,
        Mongod(Path(folder, "mongod")) as mongod,
        RayNodes() as nodes,
    ):
        os.environ.update(nodes.environment)
        lab = Lab(Path(folder), mongod, nodes)
        for name, scenario in (SMALL if small else FULL).items():
            if name in names or not names:
                started = time.monotonic()
                card = await scenario(lab)
                click.echo(f"{name} ({time.monotonic() - started:.0f} s)\n{card}\n")
                misses += len(card.misses)
    return misses


@click.command(help="Run the cluster's scenarios, or those named, and print their figures.")
@click.argument("names", nargs=-1, type=click.Choice(list(FULL)))
@click.option("--small", is_flag=True, help="The size that the tests run, without the rates.")
@click.option("--isolate/--no-isolate", default=True, help="Use a network namespace if possible.")
def main(names: tuple[str, ...], small: bool, isolate: bool) -> None:
    if isolate and (prefix := isolated()):
        again = [sys.executable, "-m", "scripts.cluster", *sys.argv[1:], "--no-isolate"]
        os.execvp(prefix[0], [*prefix, *again])
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the nodes are stopped
    try:
        sys.exit(1 if asyncio.run(run(names, small)) else 0)
    except pytest.skip.Exception as no_mongod:
        raise click.ClickException(str(no_mongod)) from None


if __name__ == "__main__":
    main()
