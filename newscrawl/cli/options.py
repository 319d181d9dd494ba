"""What the commands share."""

import asyncio
import functools
import sys
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, TypeVar

import click
from msgspec.structs import replace

from newscrawl.cli.logs import configure_logs
from newscrawl.settings import load_settings

T = TypeVar("T")


def with_settings(command: Callable[..., T]) -> Callable[..., T]:
    """Add --data, --store, --config and --set, and pass their sum as `settings`."""

    @click.option("--data", metavar="DIR", help="The data folder.  [default: ./data]")
    @click.option("--store", metavar="URL", help="mongodb://host/db in place of SQLite.")
    @click.option("--config", type=Path, metavar="FILE", help="A TOML file of settings.")
    @click.option("--set", "assignments", metavar="KEY=VALUE", multiple=True, help="One setting.")
    @functools.wraps(command)
    def wrapper(
        data: str | None,
        store: str | None,
        config: Path | None,
        assignments: tuple[str, ...],
        **options: Any,
    ) -> T:
        settings = load_settings(config, assignments)
        if data:
            settings = replace(settings, data=data)
        if store:
            settings = replace(settings, store=replace(settings.store, url=store))
        configure_logs(settings.log)
        return command(settings=settings, **options)

    return wrapper


def run(main: Coroutine[Any, Any, T]) -> T:
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)
