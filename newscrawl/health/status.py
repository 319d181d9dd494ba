"""The state of a data folder, from the store's counters alone."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from newscrawl.health.summary import (
    all_states,
    change_lines,
    completeness_json,
    completeness_lines,
    count_changes,
    counts_line,
    duration,
    harvest_json,
    headline,
    plain,
    site_json,
    verdict_lines,
)
from newscrawl.health.targets import TargetStatus, read_targets, target_json, target_lines
from newscrawl.health.verdicts import as_retired, count_verdicts, has_problem, worst_first
from newscrawl.records import Harvest, SiteHarvest
from newscrawl.store.records import Totals
from newscrawl.store.store import Store
from newscrawl.text import counted

SITES_SHOWN = 40
SILENT_TOO_LONG = 120  # seconds; a running harvest reports every few


@dataclass(frozen=True)
class Status:
    now: float
    harvest: Harvest | None
    running: bool
    sites: list[SiteHarvest]  # each site's latest record, worst first
    totals: dict[str, Totals]
    targets: Sequence[TargetStatus] = ()

    @property
    def total(self) -> Totals:
        sums: Counter[str] = Counter()
        for totals in self.totals.values():
            sums.update(asdict(totals))
        return Totals(**sums)

    @property
    def killed(self) -> bool:
        return self.harvest is not None and self.harvest.ended is None and not self.running

    @property
    def without_verdict(self) -> list[str]:
        """Sites that were imported, or whose first harvest has not ended."""
        return sorted(self.totals.keys() - {site.site for site in self.sites})

    @property
    def urls(self) -> dict[str, int]:
        urls = all_states(self.harvest.urls if self.harvest else {})
        if not self.running:
            # Leases end with their harvest.
            urls["queued"], urls["fetching"] = urls["queued"] + urls["fetching"], 0
        return urls

    @property
    def headline(self) -> str:
        if self.harvest is None:
            return "No harvest has run yet."
        if self.killed:
            return (
                f"Harvest {self.harvest.number} was killed: {counts_line(self.harvest)}."
                " The next one continues its work."
            )
        return headline(self.harvest)


async def read_status(store: Store, folder: Path, now: float, only: Collection[str] = ()) -> Status:
    """`only` names the sites to count. The harvest's own figures are those of all."""
    # The lock is read first: a harvest that ends meanwhile must not look killed.
    locked = _is_locked(folder / "harvest.lock")
    harvest = next(iter(await store.harvests(1)), None)
    running = (
        harvest is not None
        and harvest.ended is None
        and now - harvest.updated < SILENT_TOO_LONG
        and (locked is not False or bool(_is_locked(folder / "harvest.lock")))
    )
    totals = await store.totals()
    if only:
        totals = {name: totals.get(name, Totals()) for name in only}
    sites = worst_first(await latest_records(store, only))
    return Status(now, harvest, running, sites, totals, await read_targets(store, now))


async def latest_records(store: Store, only: Collection[str] = ()) -> list[SiteHarvest]:
    known = (await store.registry()).by_name
    retired = {name: site.retired for name, site in known.items() if site.retired}
    return [
        as_retired(last, retired[name]) if name in retired else last
        for name, (last, *_) in (await store.site_history(1, only or None)).items()
    ]


def status_json(status: Status) -> dict[str, Any]:
    harvest, total = status.harvest, status.total
    live = harvest if status.running else None
    without_verdict = [{"name": name, "verdict": None} for name in status.without_verdict]
    return {
        "running": status.running,
        "harvest": harvest
        and harvest_json(harvest) | ({"ended": "killed"} if status.killed else {}),
        **asdict(total),
        "urls": status.urls,
        "backlog": {
            "download": harvest.download_backlog if harvest else 0,
            "extraction": total.unextracted,
        },
        "workers": {
            "download": live.downloaders if live else 0,
            "extraction": live.extractors if live else 0,
        },
        **completeness_json(status.sites),
        **count_changes(status.sites),
        "targets": [target_json(target) for target in status.targets],
        "verdicts": count_verdicts(status.sites),
        "sites": [
            site | {"totals": asdict(status.totals.get(str(site["name"]), Totals()))}
            for site in [*map(site_json, status.sites), *without_verdict]
        ],
    }


def status_text(status: Status) -> str:
    harvest, total = status.harvest, status.total
    lines = [status.headline]
    if harvest and status.running:
        lines.append(
            f"Waiting: {counted(harvest.download_backlog, 'URL')} for"
            f" {counted(harvest.downloaders, 'downloader')}, {counted(total.unextracted, 'page')}"
            f" for {counted(harvest.extractors, 'extractor')}."
        )
    elif harvest:
        lines[0] += f" That was {duration(status.now - harvest.updated)} ago."
    stored = [
        counted(total.articles, "article"),
        f"{counted(total.pages, 'page')} in {size(total.stored_bytes)}",
        f"{total.unextracted:,} not extracted yet" if total.unextracted else "",
        f"{total.failed:,} that the extractor failed on" if total.failed else "",
    ]
    lines.append(f"Store: {', '.join(filter(None, stored))}.")
    if harvest:
        lines.append(f"URLs: {', '.join(f'{n:,} {state}' for state, n in status.urls.items())}.")
    lines += [line for target in status.targets for line in target_lines(target, status.now)]
    lines += verdict_lines(status.sites, SITES_SHOWN)
    lines += _other_sites(status)
    return plain([*lines, *completeness_lines(status.sites), *change_lines(status.sites)])


def size(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def _other_sites(status: Status) -> list[str]:
    others = [
        (site.site, f"{site.verdict}, {site.downloads.listed:,} listed")
        for site in status.sites
        if not has_problem(site.verdict)
    ]
    names = [*others, *((name, "no verdict yet") for name in status.without_verdict)]
    lines = [
        f"  {name}: {verdict}, {counted(status.totals.get(name, Totals()).articles, 'article')}."
        for name, verdict in names[:SITES_SHOWN]
    ]
    if (rest := len(names) - SITES_SHOWN) > 0:
        lines.append(f"  And {rest:,} more without a problem.")
    return lines


def _is_locked(path: Path) -> bool | None:
    """None where we cannot tell. Trying the lock would turn a starting harvest away."""
    try:
        inode = path.stat().st_ino
        locks = Path("/proc/locks").read_text()
    except OSError:
        return None
    return re.search(rf"FLOCK .* WRITE .*:{inode} ", locks) is not None
