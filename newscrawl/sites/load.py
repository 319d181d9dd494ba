"""Gathers the sites of a command from `--sites` and from its arguments."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from newscrawl.errors import UsageError
from newscrawl.settings import site_hint
from newscrawl.sites.labels import Wanted, has_labels, merged, require_labels
from newscrawl.sites.lists.documents import json_rows, opml_entries
from newscrawl.sites.lists.entries import Entry, entries_of, sites_of
from newscrawl.sites.lists.tables import table_rows, workbook_sheets
from newscrawl.sites.scope import Scope
from newscrawl.sites.site import Site
from newscrawl.sites.toml_file import read_site_file
from newscrawl.sites.values import basic_authorization, read_address
from newscrawl.text import printable, read_text
from newscrawl.urls.clean import identity

DEFAULT_FOLDER = Path("sites")
ON_REQUEST = ("catalogue", "examples")
TEXTS = (".toml", ".txt", ".list", ".csv", ".tsv", ".tab", ".opml", ".xml", ".json", ".jsonl")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = TEXTS + WORKBOOKS
APPLE_NUMBERS = ".numbers"

_JSON = re.compile(r'\s*(?:\{|\[\s*["{\[\]])')
_NO_SITES = (
    "name one, as in `newscrawl harvest news.example`; put TOML files or lists into ./sites; "
    "or give a file or a folder with --sites"
)


class SiteList(NamedTuple):
    """A file or a folder with all of its sites, whichever of them were chosen."""

    path: Path
    sites: list[Site]
    is_harvested: bool = True  # as a whole

    def covers(self, path: str) -> bool:
        """Whether that file or folder is read with this one."""
        if not f"{path}/".startswith(f"{self.path}/"):
            return False
        return not set(Path(path).relative_to(self.path).parts).intersection(ON_REQUEST)


class Loaded(NamedTuple):
    sites: list[Site]
    problems: list[str]  # bad rows and the like: worth telling, but no reason to stop
    lists: tuple[SiteList, ...] = ()


def load_sites(
    path: Path | None, named: Sequence[str] = (), labels: Wanted = (), *, required: bool = True
) -> Loaded:
    """Site names choose among the sites of `path`; addresses are sites of their own."""
    if named:
        loaded = _load_named(path, named)
    elif path or DEFAULT_FOLDER.is_dir():
        loaded = _read(path or DEFAULT_FOLDER)
    else:
        loaded = Loaded([], [])
    problems = [printable(problem) for problem in loaded.problems]
    if required and not loaded.sites:
        where = f" in {path}" if path else ""
        raise UsageError("; ".join([f"no sites{where}", *problems[:5], _NO_SITES]))
    if not labels:
        return loaded._replace(problems=problems)
    require_labels(labels, [site.labels for site in loaded.sites])
    sites = [site for site in loaded.sites if has_labels(site.labels, labels)]
    return Loaded(sites, problems, in_part(loaded.lists))


def load_one_site(path: Path | None, argument: str) -> Site:
    """The site that a name, an address or a site file stands for."""
    sites = _load_named(path, [argument], alone=True).sites
    if len(sites) != 1:
        raise UsageError(f"{argument} holds {len(sites)} sites; name one, and give it as --sites")
    return sites[0]


def _load_named(path: Path | None, named: Sequence[str], *, alone: bool = False) -> Loaded:
    known = _read(path) if path else _read_default_for(named)
    by_name = {site.name: site for site in known.sites}
    chosen: dict[str, Site] = {}
    entries, problems = [], []
    lists: tuple[SiteList, ...] = ()
    picked = alone
    for argument in named:
        if argument in by_name:
            chosen[argument], picked = by_name[argument], True
        elif argument.lower().endswith(SUFFIXES) and Path(argument).is_file():
            file = _read(Path(argument))
            chosen |= {site.name: site for site in file.sites}
            lists += file.lists
            problems += file.problems
        elif address := read_address(argument):
            entries.append(Entry([address], headers=basic_authorization(argument), is_extra=True))
        else:
            found = _on_request(argument, path or DEFAULT_FOLDER, list(by_name))
            chosen[argument], picked = found.sites[0], True
            lists += in_part(found.lists)
    if path and not picked:
        chosen, problems = by_name | chosen, known.problems + problems
        lists += known.lists
    elif picked:
        lists += in_part(known.lists)
    return Loaded(_combined(list(chosen.values()), entries), problems, lists)


def in_part(lists: Sequence[SiteList]) -> tuple[SiteList, ...]:
    return tuple(listed._replace(is_harvested=False) for listed in lists)


def _read_default_for(named: Sequence[str]) -> Loaded:
    """A bare domain may be the name of a site, but does not depend on ./sites being right."""
    addresses = [read_address(argument) for argument in named]
    if not DEFAULT_FOLDER.is_dir() or all(address and not address.bare for address in addresses):
        return Loaded([], [])
    try:
        return _read(DEFAULT_FOLDER)
    except UsageError:
        if all(addresses):
            return Loaded([], [])
        raise


def _on_request(name: str, folder: Path, known: list[str]) -> Loaded:
    for subfolder in (folder / subfolder for subfolder in ON_REQUEST):
        loaded = _read(subfolder) if subfolder.is_dir() else Loaded([], [])
        for site in loaded.sites:
            if site.name == name:
                return loaded._replace(sites=[site])
            known.append(site.name)
    hint = site_hint(name, known)
    raise UsageError(f"{name!r} is neither a web address nor a site in {folder}{hint}")


def _read(path: Path) -> Loaded:
    defined: dict[str, tuple[Path, Site]] = {}
    entries: list[Entry] = []
    problems: list[str] = []
    for file in _files_in(path, problems) if path.is_dir() else [path]:
        if file.suffix.lower() != ".toml":
            entries += _read_list(file, problems)
            continue
        site = read_site_file(file)
        if site.name in defined:
            other = defined[site.name][0]
            raise UsageError(f"{file}: name: {other} is called {site.name} too; rename one")
        defined[site.name] = file, site
        problems += _unreachable_channels(site, file)
    sites = _combined([site for _, site in defined.values()], entries)
    return Loaded(sites, problems, (SiteList(path.resolve(), sites),))


def _files_in(folder: Path, problems: list[str]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$", "__")) or path.stem.lower() in ("readme", "license"):
            continue
        if path.is_dir():
            if path.name not in ON_REQUEST and not path.is_symlink():
                yield from _files_in(path, problems)
        elif path.suffix.lower() in SUFFIXES:
            yield path
        elif path.suffix.lower() == APPLE_NUMBERS:
            problems.append(_export_first(path))


def _export_first(path: Path) -> str:
    return f"{path} is a Numbers file, which is not read; export it to Excel or CSV"


def _read_list(path: Path, problems: list[str]) -> list[Entry]:
    if path.suffix.lower() == APPLE_NUMBERS:
        raise UsageError(_export_first(path))
    if path.suffix.lower() in WORKBOOKS:
        return list(_workbook_entries(path, problems))
    text = read_text(path)
    if re.search(r"<(?:opml|outline)\b", text, re.IGNORECASE):
        return list(opml_entries(text, str(path), problems))
    is_json = _JSON.match(text) or path.suffix.lower() in (".json", ".jsonl")
    rows = json_rows(text, str(path)) if is_json else table_rows(text)
    return list(entries_of(rows, str(path), problems))


def _workbook_entries(path: Path, problems: list[str]) -> Iterator[Entry]:
    for name, rows in workbook_sheets(path):
        sheet, own_problems = f"{path}, sheet {name}", list[str]()
        if entries := list(entries_of(rows, sheet, own_problems)):
            problems += own_problems
            yield from entries
        else:
            problems.append(f"{sheet}: no address")


def _combined(defined: list[Site], entries: list[Entry]) -> list[Site]:
    """A site file goes before a row with its start URL, and takes that row's labels."""
    labels = defaultdict(list)
    for entry in entries if defined else ():
        labels[identity(entry.starts[0].url)].append(entry.labels or {})
    defined = [
        replace(
            s, labels=merged([s.labels, *(x for url in s.start for x in labels[identity(url)])])
        )
        for s in defined
    ]
    covered = {identity(url) for site in defined for url in site.start}
    new = (e for e in entries if any(identity(start.url) not in covered for start in e.starts))
    return defined + sites_of(new, taken={site.name for site in defined})


def _unreachable_channels(site: Site, file: Path) -> Iterator[str]:
    for channel in site.channels:
        if (host := channel.partition("/")[0]) and not Scope(site).covers(host):
            yield f"{file}: channels: {host} is outside the site's domains; add it to domains"
