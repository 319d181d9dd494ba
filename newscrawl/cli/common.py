"""What the commands share: settings, logging, the event loop and opening the store."""

import functools
import json
import logging
import sys
import time
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import click
from msgspec.structs import replace

from newscrawl.errors import UsageError, redact
from newscrawl.settings import LogSettings, Settings, load_settings, no_such_site, site_hint
from newscrawl.sites.labels import Wanted, parse_labels
from newscrawl.store import open_store
from newscrawl.store.records import Selection
from newscrawl.text import printable
from newscrawl.times import iso

if TYPE_CHECKING:
    from newscrawl.store.store import Store

T = TypeVar("T")

log = logging.getLogger(__name__)
LOG_EVERY = 10.0
MAX_WARNINGS = 5


def with_settings(command: Callable[..., T]) -> Callable[..., T]:
    """Add --data, --store, --config and --set, and pass the result as `settings`."""

    @click.option("--data", metavar="DIR", help="The data folder.  [default: ./data]")
    @click.option("--store", metavar="URL", help="Use MongoDB, not SQLite: mongodb://host/db.")
    @click.option("--config", type=Path, metavar="FILE", help="A TOML file of settings.")
    @click.option(
        "--set", "assignments", metavar="KEY=VALUE", multiple=True, help="Override a setting."
    )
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
        _check_template(settings)
        configure_logs(settings.log)
        return command(settings=settings, **options)

    return wrapper


def _check_template(settings: Settings) -> None:
    for field, rule in settings.template.items():
        from newscrawl.sites.values import check_rule

        try:
            check_rule(field, rule)
        except UsageError as error:
            raise UsageError(f"template.{field}: {error}") from None


label_option = click.option(
    "--label",
    "labels",
    metavar="KEY=VALUE",
    multiple=True,
    callback=lambda context, option, texts: parse_labels(texts),
    help="Only sites with this label; may be repeated.",
)


async def selected_sites(store: "Store", names: Collection[str], labels: Wanted) -> tuple[str, ...]:
    """The present names of the sites that --site and --label choose. Empty only without both."""
    if not names and not labels:
        return ()
    registry, known = await store.registry(), await store.site_names()
    for name in names:
        if name not in known and not registry.find(name):
            raise no_such_site(name, known)
    await store.check_labels(Selection(sites=tuple(names), labels=labels))
    return tuple(dict.fromkeys(map(registry.name, registry.select(names, labels) or ())))


def run(main: Coroutine[Any, Any, T]) -> T:
    import uvloop

    return uvloop.run(main)


@asynccontextmanager
async def opened_store(settings: Settings, *, create: bool = False) -> AsyncIterator["Store"]:
    store = await open_store(settings, create=create)
    try:
        yield store
    finally:
        await store.close()


async def warn_of_unknown_sites(store: "Store", names: Collection[str]) -> None:
    known = await store.totals() if names else {}
    registry = await store.registry()
    unknown = [name for name in names if registry.name(registry.key(name)) not in known]
    for name in unknown[:MAX_WARNINGS]:
        log.warning("The store has nothing from a site named %s%s", name, site_hint(name, known))


class StderrHandler(logging.Handler):
    """Writes text or JSON lines, with passwords hidden.

    It looks up stderr for each line, since the live display replaces it while it runs.
    """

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


def configure_logs(settings: LogSettings | None = None) -> None:
    as_json = settings is not None and settings.format == "json"
    logging.basicConfig(handlers=[StderrHandler(as_json)], format="%(message)s", force=True)
    logging.getLogger("newscrawl").setLevel(settings.level.upper() if settings else "INFO")


class ProgressLog(Generic[T]):
    """Logs the progress of a long job, at most every LOG_EVERY seconds."""

    def __init__(self, describe: Callable[[T], str]) -> None:
        self._describe = describe
        self._last = time.monotonic()

    def __call__(self, progress: T) -> None:
        if time.monotonic() - self._last >= LOG_EVERY:
            self._last = time.monotonic()
            log.info("%s", self._describe(progress))
