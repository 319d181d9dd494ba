"""Reads one site from a TOML file. Every error names the file and the key."""

import json
import re
from base64 import b64encode
from collections.abc import Callable
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from zoneinfo import available_timezones

import msgspec
from msgspec import Struct

from newscrawl.errors import UsageError, redact
from newscrawl.settings import convert, nearest, read_toml
from newscrawl.sites.site import Priority, Rule, Site, Template
from newscrawl.sites.values import read_address, read_channel, read_domain
from newscrawl.times import parse_since

_LISTS = ("start", "domains", "channels", "exclude", "middleware")
_TEMPLATE_KEYS = ("channel", "title", "published", "source", "authors", "body")
_XPATH_EXTENSIONS = {"re": "http://exslt.org/regular-expressions"}
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class _SiteFile(Struct, kw_only=True):
    name: str = ""
    start: list[str] = []
    domains: list[str] = []
    channels: list[str] = []
    exclude: list[str] = []
    priority: Priority = 5
    since: str | None = None
    downloader: str = "http"
    parser: str | None = None
    timezone: str | None = None
    headers: dict[str, str] = {}
    cookies: dict[str, str] = {}
    proxy: str | None = None
    middleware: list[str] = []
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
    each("proxy", _check_proxy, file.proxy)
    each("headers", _check_header, *file.headers.items())
    each("cookies", _check_header, *file.cookies.items())
    each("exclude", _check_regex, *file.exclude)
    return Site(
        name=each("name", check_name, file.name or path.stem)[0],
        start=tuple(dict.fromkeys(address.url for address in starts)),
        bare=tuple(address.url for address in starts if address.bare),
        domains=each("domains", _required(read_domain, "a domain"), *file.domains),
        channels=each("channels", check_channel, *file.channels),
        exclude=tuple(file.exclude),
        priority=file.priority,
        since=file.since,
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


def _lenient(table: dict[str, Any]) -> dict[str, Any]:
    """One value may stand for a list of one, and a TOML date for its text."""
    for key, value in table.items():
        if (key in _LISTS and isinstance(value, str)) or (
            key == "template" and isinstance(value, dict)
        ):
            table[key] = [value]
        elif key == "since" and isinstance(value, date):
            table[key] = value.isoformat()
    return table


def _required(read: Callable[[str], Any], what: str) -> Callable[[str], Any]:
    def check(text: str) -> Any:
        if value := read(text):
            return value
        raise UsageError(f"{text!r} is not {what}")

    return check


def check_name(name: str) -> str:
    name = " ".join(name.split())
    if not name or _CONTROL.search(name):
        raise UsageError(f"{name!r} is empty or holds a control character")
    return name


def check_channel(text: str) -> str:
    if channel := read_channel(text):
        return channel
    raise UsageError(f"{text!r} is not a channel such as news.example/world/ or /world/")


def check_timezone(name: str) -> str:
    if zone := _timezones().get(name.strip().lower().replace(" ", "_")):
        return zone
    cities = [zone for key, zone in _timezones().items() if key.endswith(f"/{name.lower()}")]
    hint = nearest(name, cities[:1] or _timezones().values())
    hint = hint if hint.startswith("did you") else "write one such as Asia/Shanghai"
    raise UsageError(f"{name!r} is not a time zone; {hint}")


@cache
def _timezones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones())}


def basic_authorization(address: str) -> dict[str, str]:
    """Cleaning takes the credentials out of a start URL, so they travel as a header."""
    found = re.match(r"\s*https?://([^/?#]+)@", address, re.IGNORECASE)
    if not found:
        return {}
    user, _, password = found[1].partition(":")
    token = b64encode(unquote(f"{user}:{password}").encode(errors="replace")).decode()
    return {"Authorization": f"Basic {token}"}


def _check_proxy(url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:  # the value may hold a password, so it is not repeated
        raise UsageError("write it as http://host:port or http://user:password@host:port")


def _check_header(header: tuple[str, str]) -> None:
    name, value = header
    if not _TOKEN.fullmatch(name):
        raise UsageError(f"{name!r} is not a valid name")
    if _CONTROL.search(value):
        raise UsageError(f"the value of {name} holds a line break or a control character")


def _check_regex(pattern: str) -> None:
    if not pattern:
        raise UsageError("an empty pattern would match everything")
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(f"{pattern!r} is not a regular expression: {error}") from None


def _template(table: dict[str, Any], where: str) -> Template:
    channel, rules = "", {}
    for key, value in table.items():
        if key != "channel" and isinstance(value, dict):
            rules[key] = convert(value, Rule, f"{where}: {key}")
        try:
            if key == "channel":
                channel = check_channel(str(value)) if value else ""
            elif key in rules:
                _check_rule(rules[key])
            else:
                raise UsageError(_not_a_rule(key))
        except UsageError as error:
            raise UsageError(f"{where}: {key}: {error}") from None
    return Template(channel, rules)


def _not_a_rule(key: str) -> str:
    if key in _SiteFile.__struct_fields__:
        return "this key of the site must stand above the first [[template]]"
    advice = 'a rule reads { css = "…" }, { xpath = "…" } or { regex = "…" }'
    hint = nearest(key, _TEMPLATE_KEYS)
    return f"{hint} {advice}" if key not in _TEMPLATE_KEYS and hint.startswith("did") else advice


def _check_rule(rule: Rule) -> None:
    # Most sites have no template, and then no parser needs loading.
    from cssselect import SelectorError
    from lxml import etree
    from lxml.cssselect import CSSSelector

    selectors = [text for text in (rule.xpath, rule.css, rule.regex) if text is not None]
    if len(selectors) != 1:
        raise UsageError("give exactly one of xpath, css and regex")
    if rule.regex is not None:
        _check_regex(rule.regex)
        return
    try:
        select = (
            CSSSelector(rule.css, translator="html")
            if rule.css is not None
            else etree.XPath(selectors[0], namespaces=_XPATH_EXTENSIONS)
        )
        select(etree.fromstring("<html><body><div><h1/><p/></div></body></html>"))
    except (SelectorError, etree.XPathError, ValueError) as error:
        language = "CSS selector" if rule.css is not None else "XPath"
        raise UsageError(f"{selectors[0]!r} is not a valid {language}: {error}") from None


# Shows a site to its user, without the secrets that it holds.


HIDDEN = "***"

_HARMLESS_HEADERS = ("accept", "accept-language", "user-agent")
_SUGGESTIONS = {
    "channels": '["news.example/world/"]  # only these hosts and path prefixes',
    "exclude": '["/video/"]  # regular expressions',
    "timezone": '"Europe/Paris"  # for times that the pages give without an offset',
    "priority": "8  # 1 to 10; higher goes first",
}


def site_as_dict(site: Site) -> dict[str, Any]:
    shown: dict[str, Any] = msgspec.to_builtins(site)
    shown["headers"] = {
        name: value if name.lower() in _HARMLESS_HEADERS else HIDDEN
        for name, value in site.headers.items()
    }
    shown["cookies"] = dict.fromkeys(site.cookies, HIDDEN)
    shown["proxy"] = site.proxy and redact(site.proxy)
    return shown


def site_as_toml(site: Site) -> str:
    """A site file with the keys that are set, and the usual others as comments."""
    shown, defaults = site_as_dict(site), site_as_dict(Site("", ()))
    del shown["bare"]
    templates = shown.pop("templates")
    lines = [
        f"{'# ' if key in ('headers', 'cookies', 'proxy') else ''}{key} = {_toml(value)}"
        for key, value in shown.items()
        if value != defaults[key]
    ]
    lines += [
        f"# {key} = {text}" for key, text in _SUGGESTIONS.items() if shown[key] == defaults[key]
    ]
    for template in templates:
        lines += ["", "[[template]]"]
        keys = ({"channel": template["channel"]} if template["channel"] else {}) | template["rules"]
        lines += [f"{_key(key)} = {_toml(value)}" for key, value in keys.items()]
    if not templates:
        lines += ["", "# [[template]]", '# body = { css = "div.story" }']
    return "\n".join(lines) + "\n"


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _toml(name)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{ " + ", ".join(f"{_key(key)} = {_toml(item)}" for key, item in value.items()) + " }"
        )
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)
