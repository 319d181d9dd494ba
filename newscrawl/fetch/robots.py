"""robots.txt by RFC 9309, with Crawl-delay and Sitemap lines.

Only the rules that apply to newscrawl are kept, so thousands of files fit in a cache.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

from w3lib.encoding import html_encoding

PRODUCT_TOKEN = "newscrawl"
MAX_ROBOTS_BYTES = 1 << 20

_LINE = re.compile(r"\s*(user[ _-]?agent|crawl[ _-]?delay|site-?maps?|[a-z-]+)(?:\s*:|\s)", re.I)
_FIELDS = {
    "useragent": "agent",
    "allow": "allow",
    "crawldelay": "delay",
    "sitemap": "sitemap",
    "sitemaps": "sitemap",
    **dict.fromkeys(("disallow", "dissallow", "dissalow", "disalow", "disallaw"), "disallow"),
}
_TOKEN = re.compile(r"\*(?!\S)|[\w-]+")
_SECONDS = re.compile(r"(\d{1,9}(?:[.,]\d*)?|\.\d+)\s*(?:s|secs?|seconds?)?", re.I | re.A)
_TO_NORMALISE = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9_.~/?=&;+-]")
_UNESCAPED = frozenset("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.~-")
_ORIGIN = re.compile(r"https?://[^/?#]*", re.I)


def decode_robots(content: bytes) -> str:
    """The file is UTF-8, unless a byte order mark says otherwise.

    Other bytes become the escapes that a URL would hold, so their rules still match.
    """
    if len(content) > MAX_ROBOTS_BYTES:
        content = cut_robots(content)
    encoding = html_encoding("text/plain; charset=utf-8", content)
    return content.decode(encoding, "backslashreplace").replace("\\x", "%")


def cut_robots(content: bytes) -> bytes:
    """The whole lines that lie within the size limit."""
    return content[: content.rfind(b"\n", 0, MAX_ROBOTS_BYTES) + 1]


class Robots:
    """What one robots.txt asks of newscrawl. The longest match decides, and Allow wins a tie."""

    __slots__ = ("_allowed", "_disallowed", "_prefixes", "_wildcards", "delay", "sitemaps")

    def __init__(self, text: str) -> None:
        group, sitemaps = _parse(text)
        self.delay: float | None = max(group.delays, default=None)
        self.sitemaps: list[str] = sitemaps
        self._allowed = tuple(group.allowed)
        self._disallowed = tuple(group.disallowed)
        self._prefixes = tuple(rule for rule in self._disallowed if _is_prefix(rule))
        # Most URLs lack a wildcard rule's longest literal, which is a quick test.
        self._wildcards = tuple(
            (max(rule.removesuffix("$").split("*"), key=len), rule)
            for rule in self._disallowed
            if not _is_prefix(rule)
        )

    def allows(self, url: str) -> bool:
        if not self._disallowed:
            return True
        path = _path_of(url)
        if not path.startswith(self._prefixes) and not any(
            literal in path and _matches(rule, path) for literal, rule in self._wildcards
        ):
            return True
        return self._decide(path)[0]

    def rule_for(self, url: str) -> str:
        """The line that decides this URL, or an empty string where none matches."""
        allowed, rule = self._decide(_path_of(url))
        return f"{'Allow' if allowed else 'Disallow'}: {rule}" if rule else ""

    def _decide(self, path: str) -> tuple[bool, str]:
        if path == "/robots.txt":
            return True, ""
        allowing, disallowing = _longest(self._allowed, path), _longest(self._disallowed, path)
        return (True, allowing) if len(allowing) >= len(disallowing) else (False, disallowing)


@dataclass(slots=True)
class _Group:
    """Every group for one agent, merged. The dicts are ordered sets."""

    allowed: dict[str, None] = field(default_factory=dict)
    disallowed: dict[str, None] = field(default_factory=dict)
    delays: list[float] = field(default_factory=list)


def _parse(text: str) -> tuple[_Group, list[str]]:
    groups: dict[str, _Group] = {}
    sitemaps: dict[str, None] = {}
    agents: set[str] = set()
    # By the RFC only a rule ends a list of agents. A delay is meant for those just above it.
    delayed_agents: set[str] = set()
    after_rule = after_delay = False
    for name, value in _directives(text):
        if name == "agent":
            if after_rule:
                agents = set()
            if after_rule or after_delay:
                delayed_agents = set()
            after_rule = after_delay = False
            for agent in _agents_of(value):
                groups.setdefault(agent, _Group())
                agents.add(agent)
                delayed_agents.add(agent)
        elif name == "sitemap":
            if value:
                sitemaps[value.split()[0]] = None
        elif name == "delay":
            after_delay = True
            if seconds := _SECONDS.fullmatch(value):
                for agent in delayed_agents:
                    groups[agent].delays.append(float(seconds[1].replace(",", ".")))
        else:
            after_rule = True
            for agent in agents if value else ():
                rules = groups[agent].allowed if name == "allow" else groups[agent].disallowed
                rules[_pattern_of(value)] = None
    return groups.get(PRODUCT_TOKEN) or groups.get("*") or _Group(), list(sitemaps)


def _directives(text: str) -> Iterator[tuple[str, str]]:
    for line in re.split(r"[\r\n]+", text.lstrip("\ufeff")):
        line = line.partition("#")[0].strip()
        if found := _LINE.match(line + " "):
            name = re.sub("[ _-]", "", found[1].lower())
            if name in _FIELDS:
                yield _FIELDS[name], line[found.end() :].strip()


def _agents_of(value: str) -> set[str]:
    """Which of `*` and our own product token the line names: whole tokens, in any case."""
    tokens = (_TOKEN.match(name.strip()) for name in value.lower().split(","))
    return {token[0] for token in tokens if token} & {"*", PRODUCT_TOKEN}


def _normalise(found: re.Match[str]) -> str:
    if len(found[0]) == 1:
        return quote(found[0], safe="", errors="replace")
    character = chr(int(found[0][1:], 16))
    return character if character in _UNESCAPED else found[0].upper()


def _path_of(url: str) -> str:
    """Path and query in the one spelling that rules are compared in."""
    origin = _ORIGIN.match(url)
    path = (url[origin.end() :] if origin else url).partition("#")[0]
    return _TO_NORMALISE.sub(_normalise, path if path.startswith("/") else "/" + path)


def _pattern_of(value: str) -> str:
    parts = re.split(r"\*+", value.removesuffix("$"))
    pattern = "*".join(_TO_NORMALISE.sub(_normalise, part) for part in parts)
    return pattern + "$" if value.endswith("$") else pattern


def _is_prefix(rule: str) -> bool:
    return "*" not in rule and not rule.endswith("$")


def _longest(rules: tuple[str, ...], path: str) -> str:
    return max((rule for rule in rules if _matches(rule, path)), key=len, default="")


def _matches(rule: str, path: str) -> bool:
    """Match without backtracking, so that no rule can be slow."""
    if _is_prefix(rule):
        return path.startswith(rule)
    # A path holds no literal `$` once it is normalised, so one can stand for its end.
    path += "$"
    first, *others = rule.split("*")
    if not path.startswith(first):
        return False
    position = len(first)
    for part in others:
        position = path.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return True
