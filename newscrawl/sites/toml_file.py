"""Reads and writes a site's TOML file. Every error names the file and the key."""

import textwrap
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import msgspec
import tomli_w
from msgspec import Struct

from newscrawl.errors import UsageError, redact
from newscrawl.settings import Rule, convert, nearest, read_toml
from newscrawl.sites.labels import check_labels
from newscrawl.sites.site import Priority, Site, Template
from newscrawl.sites.values import (
    PUBLIC_HEADERS,
    basic_authorization,
    check_channel,
    check_headers,
    check_name,
    check_proxy,
    check_regex,
    check_rule,
    check_timezone,
    read_address,
    read_domain,
)
from newscrawl.times import parse_ages, parse_interval, parse_since

_LISTS = ("start", "domains", "channels", "exclude", "middleware")
_TEMPLATE_KEYS = ("channel", "title", "published", "source", "authors", "body")
_HIDDEN = "***"
_SECRET_KEYS = ("proxy", "headers", "cookies")
_SUGGESTIONS = {
    "channels": '["news.example/world/"]  # only these hosts and path prefixes',
    "exclude": '["/video/"]  # regular expressions',
    "timezone": '"Europe/Paris"  # for times that the pages give without an offset',
    "priority": "8  # 1 to 10; higher goes first",
}
_SUGGESTED_TEMPLATE = '# [[template]]\n# body = { css = "div.story" }\n'


class _SiteFile(Struct, kw_only=True):
    name: str = ""
    start: list[str] = []
    domains: list[str] = []
    channels: list[str] = []
    exclude: list[str] = []
    priority: Priority = 5
    since: str | None = None
    every: str | None = None
    revisit: list[str] | None = None
    downloader: str = "http"
    parser: str | None = None
    timezone: str | None = None
    headers: dict[str, str] = {}
    cookies: dict[str, str] = {}
    proxy: str | None = None
    middleware: list[str] = []
    labels: dict[str, str] = {}
    template: list[dict[str, Any]] = []


def read_site_file(path: Path) -> Site:
    file = convert(_lenient(read_toml(path)), _SiteFile, path)
    if not file.start:
        raise UsageError(f'{path}: start is missing; write start = ["https://news.example/"]')

    def each(key: str, read: Callable[[Any], Any], *values: Any) -> tuple[Any, ...]:
        try:
            return tuple(read(value) for value in values if value is not None)
        except UsageError as error:
            raise UsageError(f"{path}: {key}: {error}") from None

    starts = each("start", _required(read_address, "a web address"), *file.start)
    each("since", lambda text: parse_since(text, 0), file.since)
    each("every", parse_interval, file.every)
    each("revisit", parse_ages, file.revisit)
    if file.proxy is not None:
        check_proxy(file.proxy, f"{path}: proxy")
    check_headers(file.headers, f"{path}: headers")
    check_headers(file.cookies, f"{path}: cookies")
    each("exclude", check_regex, *file.exclude)
    return Site(
        name=each("name", check_name, file.name or path.stem)[0],
        start=tuple(dict.fromkeys(address.url for address in starts)),
        bare=tuple(address.url for address in starts if address.bare),
        domains=each("domains", _required(read_domain, "a domain"), *file.domains),
        channels=each("channels", check_channel, *file.channels),
        exclude=tuple(file.exclude),
        priority=file.priority,
        since=file.since,
        every=file.every,
        labels=each("labels", check_labels, file.labels)[0],
        revisit=None if file.revisit is None else tuple(file.revisit),
        downloader=file.downloader,
        parser=file.parser,
        timezone=next(iter(each("timezone", check_timezone, file.timezone)), None),
        headers=basic_authorization(file.start[0]) | file.headers,
        cookies=file.cookies,
        proxy=file.proxy,
        middleware=tuple(file.middleware),
        templates=tuple(
            _template(table, f"{path}: template {number}")
            for number, table in enumerate(file.template, 1)
        ),
    )


def site_as_dict(site: Site) -> dict[str, Any]:
    """The site as its user is shown it, without its secrets."""
    shown: dict[str, Any] = msgspec.to_builtins(site)
    del shown["profile"]
    shown["headers"] = {
        name: value if name.lower() in PUBLIC_HEADERS else _HIDDEN
        for name, value in site.headers.items()
    }
    del shown["neighbours"]
    shown["cookies"] = dict.fromkeys(site.cookies, _HIDDEN)
    shown["proxy"] = site.proxy and redact(site.proxy)
    return shown


def site_as_toml(site: Site) -> str:
    """A site file with the keys that are set. The usual others, and secrets, are comments."""
    shown, defaults = site_as_dict(site), site_as_dict(Site("", ()))
    keys = {key: value for key, value in shown.items() if value != defaults[key] and key != "bare"}
    secrets = {key: keys.pop(key) for key in _SECRET_KEYS if key in keys}
    templates = [
        ({"channel": template["channel"]} if template["channel"] else {}) | template["rules"]
        for template in keys.pop("templates", ())
    ]
    sections = [
        tomli_w.dumps(keys),
        "".join(f"# {key} = {text}\n" for key, text in _SUGGESTIONS.items() if key not in keys),
        textwrap.indent(tomli_w.dumps(secrets), "# "),
        tomli_w.dumps({"template": templates}) if templates else _SUGGESTED_TEMPLATE,
    ]
    return "\n".join(filter(None, sections))


def _lenient(table: dict[str, Any]) -> dict[str, Any]:
    """One value may stand for a list of one, and a TOML date for its text."""
    for key, value in table.items():
        if (key in _LISTS and isinstance(value, str)) or (
            key == "template" and isinstance(value, dict)
        ):
            table[key] = [value]
        elif key == "since" and isinstance(value, date):
            table[key] = value.isoformat()
        elif key == "labels" and isinstance(value, dict):
            table[key] = {name: _label_text(label) for name, label in value.items()}
    return table


def _label_text(value: Any) -> Any:
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return "; ".join(map(_label_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, list | dict) else str(value)


def _required(read: Callable[[str], Any], what: str) -> Callable[[str], Any]:
    def check(text: str) -> Any:
        if value := read(text):
            return value
        raise UsageError(f"{text!r} is not {what}")

    return check


def _template(table: dict[str, Any], where: str) -> Template:
    channel, rules = "", {}
    for key, value in table.items():
        if key != "channel" and isinstance(value, dict):
            rules[key] = convert(value, Rule, f"{where}: {key}")
        try:
            if key == "channel":
                channel = check_channel(str(value)) if value else ""
            elif key in rules:
                check_rule(key, rules[key])
            else:
                raise UsageError(_not_a_rule(key))
        except UsageError as error:
            raise UsageError(f"{where}: {key}: {error}") from None
    return Template(channel, rules)


def _not_a_rule(key: str) -> str:
    if key in _SiteFile.__struct_fields__:
        return "this key of the site must stand above the first [[template]]"
    advice = 'a rule reads { css = "…" }, { xpath = "…" } or { regex = "…" }'
    hint = nearest(key, _TEMPLATE_KEYS, "")
    return f"{hint} {advice}" if hint and key not in _TEMPLATE_KEYS else advice
