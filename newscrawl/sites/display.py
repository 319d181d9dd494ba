"""Shows a site to its user, without the secrets that it holds."""

import json
from typing import Any

import msgspec

from newscrawl.errors import redact
from newscrawl.sites.site import Site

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
