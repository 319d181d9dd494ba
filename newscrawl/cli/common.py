"""What the commands share."""

import asyncio
import functools
import json
import logging
import sys
import time
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import click
from msgspec.structs import replace

from newscrawl.errors import redact
from newscrawl.settings import load_settings
from newscrawl.text import printable
from newscrawl.times import iso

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


# Log lines on stderr, as text or JSON, with passwords hidden.


if TYPE_CHECKING:
    from newscrawl.settings import LogSettings


class StderrHandler(logging.Handler):
    """Looks up stderr for each line, since the live display replaces it while it runs."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        message = redact(self.format(record))
        level = record.levelname.lower()
        if self.as_json:
            line = json.dumps({"time": iso(record.created), "level": level, "message": message})
        else:
            label = f"{level}: " if record.levelno >= logging.WARNING else ""
            line = label + "\n  ".join(map(printable, message.split("\n")))
        try:
            print(line, file=sys.stderr, flush=True)
        except OSError:
            return  # a closed or full log must not stop a harvest


def configure_logs(settings: "LogSettings | None" = None) -> None:
    as_json = settings is not None and settings.format == "json"
    logging.basicConfig(handlers=[StderrHandler(as_json)], format="%(message)s", force=True)
    logging.getLogger("newscrawl").setLevel(settings.level.upper() if settings else "INFO")


# A line now and then from a long job, so that it is seen to be alive.


log = logging.getLogger(__name__)


INTERVAL = 10.0


class Pulse(Generic[T]):
    def __init__(self, describe: Callable[[T], str]) -> None:
        self._describe = describe
        self._last = time.monotonic()

    def __call__(self, progress: T) -> None:
        if time.monotonic() - self._last >= INTERVAL:
            self._last = time.monotonic()
            log.info("%s", self._describe(progress))
