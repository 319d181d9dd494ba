"""Real sites, a clock and the real command: harvests night by night, and audits every export."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from tests.publishers.audit import Audit
from tests.publishers.clock import Clock
from tests.publishers.newsroom import Story
from tests.publishers.programs import ROOT
from tests.publishers.site import Plan, Site
from tests.publishers.sites import SYSTEMS
from tests.support.command import Crawler

SITES_NEED_A_PERSON = 3


@dataclass(frozen=True)
class Options:
    seed: int = 0
    small: bool = False
    only: tuple[str, ...] = ()  # names of sites or of systems
    crawler: Path = ROOT  # the checkout whose newscrawl is run

    def choose(self, plans: Iterable[Plan]) -> list[Plan]:
        return [p for p in plans if not self.only or {p.name, p.system.lower()} & set(self.only)]


class Bed:
    def __init__(self, folder: Path, clock: Clock, sites: list[Site], checkout: Path) -> None:
        self.folder, self.clock, self.sites = folder, clock, sites
        self.crawler = Crawler(folder / "crawler")
        self.checkout = checkout.resolve()
        self.audits = {site: Audit(site.states_offset) for site in sites}
        self.expected: dict[Site, list[Story]] = {site: [] for site in sites}
        self.verdicts: dict[Site, list[str]] = {site: [] for site in sites}
        self.requests: Counter[Site] = Counter()  # other than revisits
        self.revisits: Counter[Site] = Counter()
        self.night = 0

    def write(self, site: Site, count: int, days: float, until: float = 0) -> list[Story]:
        """That many stories that anyone can read, between two numbers of days ago."""
        end = self.clock.now() - timedelta(days=until, minutes=1)
        return site.newsroom.write(count, end - timedelta(days=days - until), end)

    async def harvest(self, *arguments: str, verdicts: Mapping[Site, str] | None = None) -> None:
        """Publish, harvest and audit. Sites must be `healthy`, but for those in `verdicts`."""
        self.night += 1
        for site in self.sites:
            site.publish()
            self.requests[site] -= site.requests()
        listed = "".join(f"{site.plan.name},{site.start}\n" for site in self.sites)
        (self.crawler.folder / "sites.csv").write_text(f"name,url\n{listed}")
        with patch.dict(os.environ, self.clock.for_python(self.checkout)):
            arguments = ("--sites", "sites.csv", "--json", *arguments)
            result = await self.crawler.harvest(*arguments, codes=(0, SITES_NEED_A_PERSON))
            rows = await self.crawler.articles()
        self._keep(f"night-{self.night}.json", result.json())
        self._keep(f"export-{self.night}.json", rows)
        started = datetime.fromisoformat(result.json()["started"])
        assert self.clock.now() - timedelta(hours=6) < started <= self.clock.now()
        assert {row["site"] for row in rows} <= {site.plan.name for site in self.sites}

        summaries = {summary["name"]: summary for summary in result.json()["sites"]}
        for site, audit in self.audits.items():
            name = site.plan.name
            self.revisits[site] += summaries[name]["revisits"]
            self.requests[site] += site.requests() - summaries[name]["revisits"]
            with site.log.open("a") as log:
                log.write(f"-- end of night {self.night}\n")
            self._keep(f"{name}/truth.json", list(map(asdict, site.newsroom.stories)))
            audit.check([r for r in rows if r["site"] == name], site.stories, self.expected[site])
            got, wanted = summaries[name]["verdict"], (verdicts or {}).get(site, "healthy")
            self.verdicts[site].append(got)
            if got != wanted:
                text = f"got {got} ({summaries[name]['evidence']}), wanted {wanted}"
                audit.fault("verdict", self.night, text)

    def _keep(self, name: str, value: object) -> None:
        def plain(value):
            return sorted(value) if isinstance(value, set) else value.isoformat()

        text = json.dumps(value, ensure_ascii=False, indent=1, default=plain)
        (self.folder / name).write_text(text, "utf-8")


@contextmanager
def running_sites(
    folder: Path, plans: list[Plan], days_ago: int, options: Options
) -> Iterator[Bed]:
    folder.mkdir(parents=True, exist_ok=True)
    clock = Clock(folder, days_ago)
    with ExitStack() as stack:
        sites = [
            stack.enter_context(SYSTEMS[plan.system](plan, folder / plan.name, clock, options.seed))
            for plan in plans
        ]
        yield Bed(folder, clock, sites, options.crawler)
