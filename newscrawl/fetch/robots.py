"""robots.txt by RFC 9309, with Crawl-delay, Sitemap, Content-Signal and Content-Usage lines.

Only the rules that apply to newscrawl are kept, so thousands of files fit in a cache.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

from w3lib.encoding import html_encoding

from newscrawl.rights import PRODUCT_TOKEN, refused_uses

MAX_ROBOTS_BYTES = 1 << 20

_LINE = re.compile(r"\s*(user[ _-]?agent|crawl[ _-]?delay|site-?maps?|[a-z-]+)(?:\s*:|\s)", re.I)
_FIELDS = {
    "useragent": "agent",
    "allow": "allow",
    "crawldelay": "delay",
    "contentsignal": "signal",
    "contentusage": "usage",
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

    __slots__ = ("_allowed", "_disallowed", "_prefixes", "_uses", "_wildcards", "delay", "sitemaps")

    def __init__(self, text: str) -> None:
        group, sitemaps = _parse(text)
        self.delay: float | None = max(group.delays, default=None)
        self.sitemaps: list[str] = sitemaps
        self._uses = tuple(group.uses.values())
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

    def may_allow_more_than(self, other: "Robots") -> bool:
        lifted = set(other._disallowed).difference(self._disallowed)
        return bool(lifted or set(self._allowed).difference(other._allowed))

    def rule_for(self, url: str) -> str:
        """The line that decides this URL, or an empty string where none matches."""
        allowed, rule = self._decide(_path_of(url))
        return f"{'Allow' if allowed else 'Disallow'}: {rule}" if rule else ""

    def refused_uses(self, url: str) -> set[str]:
        """What the most specific Content-Signal and Content-Usage lines for this URL refuse."""
        refused: set[str] = set()
        for rules in self._uses:
            refused.update(rules.get(_longest(rules, _path_of(url)), ()))
        return refused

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
    uses: dict[str, dict[str, set[str]]] = field(default_factory=dict)  # by line and path


def _parse(text: str) -> tuple[_Group, list[str]]:
    groups: dict[str, _Group] = {}
    for_all = _Group()  # lines above the first agent
    sitemaps: dict[str, None] = {}
    agents: set[str] = set()
    # By the RFC only a rule ends a list of agents. Other lines are meant for those just above.
    delayed_agents: set[str] = set()
    has_agents = after_rule = after_delay = False
    for name, value in _directives(text):
        if name == "agent":
            if after_rule:
                agents = set()
            if after_rule or after_delay:
                delayed_agents = set()
            has_agents, after_rule, after_delay = True, False, False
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
        elif name in ("signal", "usage"):
            after_delay = True
            after_rule |= name == "usage"  # its draft makes it a rule
            path = value.split()[0] if value.startswith(("/", "*")) else ""
            for group in [groups[agent] for agent in delayed_agents] if has_agents else [for_all]:
                refused = group.uses.setdefault(name, {}).setdefault(_pattern_of(path), set())
                refused.update(refused_uses(value.removeprefix(path)))
        else:
            after_rule = True
            for agent in agents if value else ():
                rules = groups[agent].allowed if name == "allow" else groups[agent].disallowed
                rules[_pattern_of(value)] = None
    anyone = groups.get("*") or _Group()
    ours = groups.get(PRODUCT_TOKEN) or anyone
    ours.uses = for_all.uses | anyone.uses | ours.uses  # rules of our own lift no reservation
    return ours, list(sitemaps)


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


def covers(pattern: str, url: str) -> bool:
    """Whether a path, which may have `*` and `$` as in robots.txt, matches the URL."""
    return _matches(_pattern_of(pattern), _path_of(url))


def _is_prefix(rule: str) -> bool:
    return "*" not in rule and not rule.endswith("$")


def _longest(rules: Iterable[str], path: str) -> str:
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
