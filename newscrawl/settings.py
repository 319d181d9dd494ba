"""The settings, their defaults and their loading. config/newscrawl.toml explains each."""

import difflib
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, inspect

from newscrawl.errors import UsageError
from newscrawl.text import read_text
from newscrawl.times import parse_ages, parse_since

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Timeout = Annotated[float, Meta(gt=0, le=1e9)]
Names = str | tuple[str, ...]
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
    revisit: tuple[str, ...] = ("12h", "7d")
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


class AlertSettings(Section, frozen=True):
    to: Names = ()


class LogSettings(Section, frozen=True):
    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"


class Program(Section, frozen=True):
    """A downloader, parser or pipeline of the user's: a command, or a Python import path."""

    command: tuple[str, ...] = ()
    python: str = ""
    batch: Positive = 20
    timeout: Timeout = 60


class Rule(Struct, frozen=True, omit_defaults=True):
    """Where one field is on a page. Exactly one of the first three is set."""

    xpath: str | None = None
    css: str | None = None
    regex: str | None = None
    all: bool = False  # take every match, not only the first
    optional: bool = False  # a page without it is no sign of a new layout


class Pipeline(Program, frozen=True):
    """A program, or a target with the filters of `export`."""

    to: str = ""
    site: Names = ()
    label: Names = ()
    since: str | None = None
    until: str | None = None
    language: Names = ()
    words: Names = ()
    unreserved: bool = False


class Settings(Section, frozen=True):
    data: str = "data"
    fetch: FetchSettings = FetchSettings()
    harvest: HarvestSettings = HarvestSettings()
    scope: ScopeSettings = ScopeSettings()
    extract: ExtractSettings = msgspec.field(default_factory=ExtractSettings)
    store: StoreSettings = StoreSettings()
    browser: BrowserSettings = BrowserSettings()
    metrics: MetricsSettings = MetricsSettings()
    alerts: AlertSettings = AlertSettings()
    log: LogSettings = LogSettings()
    template: dict[str, Rule] = {}  # by field, for every site
    downloaders: dict[str, Program] = {}
    parsers: dict[str, Program] = {}
    pipelines: dict[str, Pipeline] = {}

    @property
    def folder(self) -> Path:
        if "://" in self.data:  # not quoted, as it may hold a password
            raise UsageError("--data takes a folder; give a MongoDB URL with --store")
        return Path(self.data).expanduser().absolute()


T = TypeVar("T")
Table = dict[str, Any]

DEFAULT_FILES = (Path("newscrawl.toml"), Path("config/newscrawl.toml"))
PREFIX = "NEWSCRAWL_"
MAX_SITES_NAMED = 10


def read_toml(path: Path) -> Table:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None


def convert(data: Any, kind: type[T], where: str | Path) -> T:
    """Validate data against a struct. An error names the place, the key and the nearest one."""
    info = inspect.type_info(kind)
    _refuse_unknown_keys(data, info, where)
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$.")
        key = key.rstrip("`")
        problem = problem[0].lower() + problem[1:] + _choices(info, key)
        raise UsageError(f"{where}: {key}: {problem}" if key else f"{where}: {problem}") from None


def nearest(word: str, known: Iterable[str], otherwise: str | None = None) -> str:
    """A hint for an error: the known word that was probably meant, else `otherwise` or them all."""
    known = list(known)
    if close := difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.5):
        return f"did you mean {close[0]}?"
    return f"expected one of {', '.join(known)}" if otherwise is None else otherwise


def site_hint(name: str, known: Collection[str]) -> str:
    """What to append to a message about an unknown site. A long list of names would not help."""
    hint = nearest(name, known, None if 0 < len(known) <= MAX_SITES_NAMED else "")
    return hint and f"; {hint}"


def no_such_site(name: str, known: Collection[str]) -> UsageError:
    return UsageError(f"there is no site {name!r}{site_hint(name, known)}")


def load_settings(
    file: Path | None = None,
    assignments: Sequence[str] = (),
    environ: Mapping[str, str] = os.environ,
) -> Settings:
    """Later sources win: the defaults, the file, NEWSCRAWL_* variables, then --set."""
    layers: list[tuple[str, Table]] = []
    if not file and environ.get(f"{PREFIX}CONFIG"):
        file = Path(environ[f"{PREFIX}CONFIG"])
    if file := file or next((path for path in DEFAULT_FILES if path.is_file()), None):
        layers.append((str(file), read_toml(file)))
    for name, value in sorted(environ.items()):
        if key := _key_of_variable(name):
            layers.append((name, _nested(key, value)))
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, such as fetch.delay=2, not {assignment!r}")
        layers.append(("--set", _nested(key.strip(), value.strip())))

    merged: Table = {}
    settings = Settings()
    for where, layer in layers:
        merged = _merged(merged, layer)
        settings = convert(merged, Settings, where)
        try:
            parse_since(settings.harvest.since, 0)
        except UsageError as error:
            raise UsageError(f"{where}: harvest.since: {error}") from None
        try:
            parse_ages(settings.harvest.revisit)
        except UsageError as error:
            raise UsageError(f"{where}: harvest.revisit: {error}") from None
    return settings


def _key_of_variable(name: str) -> str | None:
    """NEWSCRAWL_FETCH_PER_HOST and NEWSCRAWL_FETCH__PER_HOST both set fetch.per_host."""
    if not name.startswith(PREFIX):
        return None
    section, _, key = name.removeprefix(PREFIX).lower().partition("_")
    if not key:
        return {"data": "data", "store": "store.url"}.get(section)
    if section in Settings.__struct_fields__ and section != "data":
        return f"{section}.{key.lstrip('_').replace('__', '.')}"
    return None


def _nested(key: str, text: str) -> Table:
    """Lists and quoted strings are TOML; other values are converted by the setting's type."""
    value: Any = text
    if text.startswith(("[", '"')):
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
    elif key.endswith((".nameservers", ".middleware", ".revisit")):
        value = re.findall(r"[^,\s]+", text)
    elif key == "fetch.processes" and text.isdecimal():
        value = int(text)
    *sections, last = key.split(".")
    table = {last: value}
    for section in reversed(sections):
        table = {section: table}
    return table


def _merged(lower: Table, upper: Table) -> Table:
    merged = dict(lower)
    for key, value in upper.items():
        if isinstance(value, dict):
            below = merged.get(key)
            merged[key] = _merged(below if isinstance(below, dict) else {}, value)
        else:
            merged[key] = value.isoformat() if isinstance(value, date) else value
    return merged


def _choices(info: inspect.Type, key: str) -> str:
    for name in key.split("."):
        fields = info.fields if isinstance(info, inspect.StructType) else ()
        info = next((field.type for field in fields if field.encode_name == name), info)
    if not isinstance(info, inspect.LiteralType):
        return ""
    return f"; choose one of {', '.join(map(str, info.values))}"


def _keys_of(info: inspect.StructType, prefix: str = "") -> list[str]:
    keys = []
    for field in info.fields:
        if isinstance(field.type, inspect.StructType):
            keys += _keys_of(field.type, f"{prefix}{field.encode_name}.")
        else:
            keys.append(prefix + field.encode_name)
    return keys


def _refuse_unknown_keys(
    data: Any, info: inspect.Type, where: str | Path, prefix: str = "", known: Sequence[str] = ()
) -> None:
    if not isinstance(data, dict):
        return
    if isinstance(info, inspect.DictType):
        for name, value in data.items():
            _refuse_unknown_keys(value, info.value_type, where, f"{prefix}{name}.")
    elif isinstance(info, inspect.StructType):
        known = known or _keys_of(info, prefix)
        fields = {field.encode_name: field.type for field in info.fields}
        for key, value in data.items():
            if key not in fields:
                inner = f".{next(iter(value))}" if isinstance(value, dict) and value else ""
                wrong = f"{prefix}{key}{inner}"
                # A right name in the wrong section is likelier than a similar name.
                moved = [k for k in known if k.rpartition(".")[2] == wrong.rpartition(".")[2]]
                hint = f"did you mean {moved[0]}?" if moved else nearest(wrong, known)
                raise UsageError(f"{where}: unknown key {wrong}; {hint}")
            _refuse_unknown_keys(value, fields[key], where, f"{prefix}{key}.", known)
