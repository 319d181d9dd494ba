"""Turns the rows of any list into entries, and the entries of one outlet into a site."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from newscrawl.errors import UsageError, redact
from newscrawl.records import Kind
from newscrawl.sites.labels import merged
from newscrawl.sites.lists.columns import label_columns, labels_in
from newscrawl.sites.scope import is_shared_feed_host
from newscrawl.sites.sections import looks_like_feed, section_of
from newscrawl.sites.site import Site
from newscrawl.sites.values import (
    Address,
    basic_authorization,
    check_channel,
    check_name,
    check_timezone,
    read_address,
)
from newscrawl.times import parse_interval
from newscrawl.urls.classify import link_kind
from newscrawl.urls.clean import host_of, identity

MAX_NAMED_ROWS = 20

_ROLES = {
    "feed": r".*(?:rss|feed|atom|sitemap|xmlurl).*|订阅.*",
    "address": r".*(?:url|uri|link|web|homepage|domain|address|adresse).*|home|host|start|sites?"
    r"|sitio|网址|網址|链接|地址|域名|首页|адрес|сайт|ссылка",
    "name": r"(?:site|outlet|source|display)?name|title|outlet|publication|publisher|newspaper"
    r"|nom|nombre|nome|naam|titel|(?:网站|媒体|站点)?名称|名稱|名字|名前|媒体|이름|название",
    "timezone": r"timezone|tz|zone|zeitzone|fuseau.*|zonahoraria|时区|時區",
    "priority": r"prio|priority|priorität|priorité|prioridade?|优先级|優先級|приоритет",
    "channels": r"channels?|频道|頻道",
    "every": r"every",
}
_HEADING = re.compile("|".join(f"(?P<{role}>{pattern})" for role, pattern in _ROLES.items()))
_SEVERAL = re.compile(r"[\s;|，；]+|,\s*")
_BLANK = ("", "-", "—", "n/a", "na", "none", "null", "nan")


class Row(NamedTuple):
    place: str  # "line 7", or "entry 7" where lines mean nothing
    cells: dict[str, str]  # by heading


class Entry(NamedTuple):
    """One row's site, before the rows of one outlet are put together."""

    starts: list[Address]
    home: Address | None = None  # the outlet that a feed belongs to
    name: str | None = None
    timezone: str | None = None
    priority: int | None = None
    channels: tuple[str, ...] = ()
    headers: dict[str, str] | None = None
    every: str | None = None
    labels: dict[str, str] | None = None
    is_extra: bool = False  # a further way into an outlet, such as a feed, rather than a section


def role_of(heading: str) -> str | None:
    found = _HEADING.fullmatch(re.sub(r"\(.*\)|[\W_]+", "", heading.lower()))
    return found.lastgroup if found else None


def entries_of(rows: Sequence[Row], file: str, problems: list[str]) -> Iterator[Entry]:
    """Bad rows and bad values are added to `problems`, and the rest is read."""
    cells = {cell for row in rows for cell in row.cells.values() if "." in cell or ":" in cell}
    addresses = {cell: found for cell in cells if (found := _addresses_in(cell))}
    headings = list(dict.fromkeys(heading for row in rows for heading in row.cells))
    roles = {heading: role_of(heading) for heading in headings}
    main = max(headings, key=lambda h: _merit(h, roles[h], rows, addresses), default="")
    feeds = [heading for heading in headings if roles[heading] == "feed" and heading != main]
    spares = [heading for heading in headings if roles[heading] == "address"]
    columns = _setting_columns(roles, main)
    unread = [
        heading
        for heading in headings
        if heading not in (main, "bare", *columns.values())
        and not (heading in feeds + spares and any(r.cells.get(heading) in addresses for r in rows))
    ]
    labelled = label_columns(unread, [row.cells for row in rows], file, problems)
    empty = []
    for place, row in rows:
        given = row.get(main, "")
        starts = [a for heading in (main, *feeds) for a in addresses.get(row.get(heading, ""), ())]
        if given.lower() not in _BLANK and given not in addresses:
            problems.append(f"{file}, {place}: {redact(given)[:200]!r} is not a web address")
        elif not starts:
            starts = next((addresses[row[h]] for h in spares if row.get(h) in addresses), [])
            if not starts:
                empty.append(place)
        if starts:
            entry = Entry(
                starts,
                headers=basic_authorization(given),
                labels=labels_in(row, labelled),
                is_extra=roles[main] == "feed",
            )
            yield _with_settings(entry, row, columns, f"{file}, {place}", problems)
    if empty:
        more = f" and {len(empty) - MAX_NAMED_ROWS:,} more" if len(empty) > MAX_NAMED_ROWS else ""
        problems.append(f"{file}, {', '.join(empty[:MAX_NAMED_ROWS])}{more}: no address")


def sites_of(entries: Iterable[Entry], taken: Collection[str] = ()) -> list[Site]:
    """One site for each host, section or set of channels. No name depends on row order."""
    outlets: dict[str, list[Entry]] = {}
    for entry in entries:
        outlets.setdefault(_outlet(entry), []).append(entry)
    groups: dict[str, list[Entry]] = {}
    for outlet, group in outlets.items():
        sections = {} if "/" in outlet or len(group) == 1 else _sections(group)
        if len(sections) > 1:
            for section, rows in sections.items():
                groups.setdefault(outlet + section, []).extend(rows)
        else:
            groups.setdefault(outlet, []).extend(group)
    wanted = {outlet: _given_name(group) or outlet for outlet, group in groups.items()}
    uses = Counter([*wanted.values(), *taken])
    sites = []
    for outlet, group in groups.items():
        name = wanted[outlet]
        if uses[name] > 1 and (name != outlet or name in taken):
            name = f"{name} ({outlet if name != outlet else 'listed'})"
        sites.append(_site(name, group))
    return sites


def _addresses_in(cell: str) -> list[Address]:
    """One address, or one on each line of the cell."""
    found = [read_address(line) for line in cell.splitlines() if line.strip()]
    return [address for address in found if address] if all(found) else []


def _merit(
    heading: str, role: str | None, rows: Sequence[Row], addresses: dict[str, list[Address]]
) -> tuple[float, bool]:
    """The sites' column names many hosts; one of social accounts names a single one."""
    found = [address for row in rows for address in addresses.get(row.cells.get(heading, ""), ())]
    merit = len({host_of(address.url) for address in found}) * 1.0
    merit *= {"address": 2.0, "feed": 1.5, "channels": 0.1, "name": 0.5}.get(role or "", 1.0)
    whole = sum(not address.bare for address in found) / max(len(found), 1)
    return merit * (1 + whole / 2), role == "address"


def _setting_columns(roles: dict[str, str | None], main: str) -> dict[str, str]:
    """A column that is called "name" goes before one called "title" or "publisher"."""
    columns: dict[str, str] = {}
    for heading in sorted(roles, key=lambda heading: heading.lower().strip() != roles[heading]):
        if heading != main and (role := roles[heading]) and role not in ("address", "feed"):
            columns.setdefault(role, heading)
    return columns


def _with_settings(
    entry: Entry, row: dict[str, str], columns: dict[str, str], where: str, problems: list[str]
) -> Entry:
    for role, heading in columns.items():
        text = row.get(heading, "")
        if text.lower() in _BLANK:
            continue
        try:
            if role == "name":
                entry = entry._replace(name=check_name(text))
            elif role == "timezone":
                entry = entry._replace(timezone=check_timezone(text))
            elif role == "priority":
                entry = entry._replace(priority=_priority(text))
            elif role == "every":
                parse_interval(text)
                entry = entry._replace(every=text)
            elif role == "channels":
                channels = map(check_channel, filter(None, _SEVERAL.split(text)))
                entry = entry._replace(channels=tuple(channels))
        except UsageError as error:
            problems.append(f"{where}: {role}: {error}; the site is read without it")
    return entry


def _priority(text: str) -> int:
    with suppress(ValueError):
        if (number := float(text.replace(",", "."))) in range(1, 11):
            return int(number)
    raise UsageError(f"{text!r} is not a number from 1 to 10")


def _outlet(entry: Entry) -> str:
    url = entry.starts[0].url
    if entry.home and not is_shared_feed_host(host_of(entry.home.url)):
        url = entry.home.url
    if is_shared_feed_host(host_of(url)):
        return identity(url).rstrip("/")
    host = host_of(url).removeprefix("www.")
    channels = (host + c if c.startswith("/") else c.removeprefix("www.") for c in entry.channels)
    return "+".join(sorted(channels)) or host


def _sections(group: list[Entry]) -> dict[str, list[Entry]]:
    """The rows of one host by site, each under its first section."""
    by_section: dict[str, list[Entry]] = {}
    for entry in group:
        by_section.setdefault(section_of(entry.starts[0].url), []).append(entry)
    sites: dict[str, list[Entry]] = {}
    for section, rows in sorted(by_section.items()):
        first = next((s for s, site in sites.items() if _belongs(rows, site, not s)), section)
        sites.setdefault(first, []).extend(rows)
    return sites


def _belongs(rows: list[Entry], site: list[Entry], is_front: bool) -> bool:
    """Whether the rows are further start URLs of the site."""
    name, other = _given_name(rows), _given_name(site)
    if name and other and name != other:
        return False
    is_extra = all(map(_is_extra, rows))
    if (labels := _labels(rows)) and labels != _labels(site):
        return is_extra and name is not None
    return is_extra or is_front or (name is not None and name == other)


def _is_extra(entry: Entry) -> bool:
    url = entry.starts[0].url
    return entry.is_extra or looks_like_feed(url) or link_kind(url, "", "strict") is Kind.ARTICLE


def _labels(group: list[Entry]) -> dict[str, str]:
    return merged(entry.labels for entry in group if entry.labels)


def _given_name(group: list[Entry]) -> str | None:
    names = {entry.name for entry in group if entry.name}
    return names.pop() if len(names) == 1 else None


def _site(name: str, group: list[Entry]) -> Site:
    starts: dict[str, Address] = {}
    for address in (address for entry in group for address in entry.starts):
        key = address.url.partition("://")[2]
        if key not in starts or (starts[key].bare and not address.bare):
            starts[key] = address
    return Site(
        name=name,
        start=tuple(address.url for address in starts.values()),
        bare=tuple(address.url for address in starts.values() if address.bare),
        channels=group[0].channels,
        priority=max((entry.priority for entry in group if entry.priority), default=5),
        timezone=next((entry.timezone for entry in group if entry.timezone), None),
        headers=next((entry.headers for entry in group if entry.headers), {}),
        every=min((e.every for e in group if e.every), key=parse_interval, default=None),
        labels=_labels(group),
    )
