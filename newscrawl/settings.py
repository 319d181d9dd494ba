"""Every setting with its default. config/newscrawl.toml explains each."""

import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from newscrawl.errors import UsageError

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Timeout = Annotated[float, Meta(gt=0, le=1e9)]
Strictness = Literal["strict", "normal", "loose"]


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class FetchSettings(Section, frozen=True):
    concurrency: Positive = 500
    per_host: Positive = 1
    per_domain: Positive = 4
    delay: Seconds = 1
    timeout: Timeout = 30
    retries: Count = 3
    retry_delay: Seconds = 30
    block_pause: Seconds = 300
    allow_private: bool = False
    processes: Positive | Literal["auto"] = "auto"
    contact: str = ""
    proxy: str = ""
    max_body_mb: Positive = 20
    nameservers: tuple[str, ...] = ()
    ca_file: str = ""
    middleware: tuple[str, ...] = ()


class HarvestSettings(Section, frozen=True):
    since: str = "7d"
    patience: Seconds = 600
    alarm_share: Annotated[float, Meta(ge=0, le=1)] = 0.2
    explore: Count = 50
    interval: Timeout = 900


class ScopeSettings(Section, frozen=True):
    strictness: Strictness = "normal"


class ExtractSettings(Section, frozen=True):
    workers: Positive | Literal["auto"] = "auto"
    timeout: Timeout = 20


class StoreSettings(Section, frozen=True):
    url: str = ""
    outage: Seconds = 300
    min_free_mb: Count = 200


class BrowserSettings(Section, frozen=True):
    pages: Positive = 4
    executable: str = ""


class MetricsSettings(Section, frozen=True):
    file: str = ""
    port: Annotated[int, Meta(ge=0, le=65535)] = 0


class LogSettings(Section, frozen=True):
    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"


class Program(Section, frozen=True):
    """A downloader, parser or pipeline of the user's: a command, or a Python import path."""

    command: tuple[str, ...] = ()
    python: str = ""
    batch: Positive = 20
    timeout: Timeout = 60


class Settings(Section, frozen=True):
    data: str = "data"
    fetch: FetchSettings = FetchSettings()
    harvest: HarvestSettings = HarvestSettings()
    scope: ScopeSettings = ScopeSettings()
    extract: ExtractSettings = field(default_factory=ExtractSettings)
    store: StoreSettings = StoreSettings()
    browser: BrowserSettings = BrowserSettings()
    metrics: MetricsSettings = MetricsSettings()
    log: LogSettings = LogSettings()
    downloaders: dict[str, Program] = {}
    parsers: dict[str, Program] = {}
    pipelines: dict[str, Program] = {}

    @property
    def folder(self) -> Path:
        if "://" in self.data:  # not quoted, as it may hold a password
            raise UsageError("--data takes a folder; give a MongoDB URL with --store")
        return Path(self.data).expanduser().absolute()
