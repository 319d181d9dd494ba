"""A random life of an archive, which `export --after` and a pipeline must follow exactly."""

import asyncio
import json
import signal
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from random import Random

from newscrawl.demo.server import Reply, Server
from tests.scenarios.audit import Row
from tests.scenarios.scorecard import Scorecard
from tests.support.command import Crawler
from tests.support.processes import until
from tests.support.scripted import ScriptedSite, hub, scripted_site, story

PIPELINE = '[pipelines.journal]\ncommand = ["tee", "-a", "items.jsonl"]\nbatch = 5\n'
ALWAYS_DUE = ",".join(f"{seconds}s" for seconds in range(1, 1800))


async def followed_archive(folder: Path, store: str | None, *, rounds: int, seed: int) -> Scorecard:
    """Each round has every kind of step once, in a random order."""
    card, random = Scorecard(), Random(seed)
    crawler = Crawler(folder, store, {"harvest.revisit": ALWAYS_DUE})
    (folder / "newscrawl.toml").write_text(PIPELINE)
    async with Server(latency=0.01) as server:
        life = Life(crawler, await scripted_site(server), random)
        kinds = [life.edit, life.remove, life.erase, life.extract_again, life.kill]
        steps = [step for _ in range(rounds) for step in random.sample(kinds, len(kinds))]
        copy: dict[str, Row] = {}
        cursor, seen, unlike, unlike_piped = 0, Counter(), [], []
        for number, step in enumerate([life.begin, *steps, life.settle]):
            await step()
            rows, whole = await asyncio.gather(
                crawler.articles("--after", str(cursor)), crawler.articles()
            )
            apply(rows, copy)
            cursor = max([cursor, *(row["seq"] for row in rows)])
            for row in rows:
                seen.update(key for key in ("deleted", "withdrawn") if row[key])
                seen["revised"] += (row["revision"] or 0) > 1
            export = {row["id"]: row for row in whole}
            if copy != export:
                unlike.append(f"{number} {step.__name__}")
            # These two leave the pipeline's work to the next command.
            if step not in (life.kill, life.erase) and life.piped() != export:
                unlike_piped.append(f"{number} {step.__name__}")

    card.note("steps", len(steps) + 2)
    card.none("steps after which the reader of --after differs from the export", unlike)
    card.none("steps after which the pipeline's copy differs from the export", unlike_piped)
    card.none("stories unlike the site's at the end", life.wrong(whole))
    card.at_least("kills", life.kills, rounds)
    for kind in ("revised", "withdrawn", "deleted"):
        card.at_least(f"rows that are {kind}", seen[kind], 1)
    return card


def apply(rows: Iterable[Row], copy: dict[str, Row]) -> None:
    for row in rows:
        if row["deleted"]:
            copy.pop(row["id"], None)
        else:
            copy[row["id"]] = row


class Life:
    """The steps, and the truth about each story."""

    def __init__(self, crawler: Crawler, site: ScriptedSite, random: Random) -> None:
        self.crawler, self.site, self.random = crawler, site, random
        self.tolls: dict[str, int] = {}  # by path, the figure that editors correct
        self.gone: set[str] = set()
        self.erased: set[str] = set()
        self.exported: list[str] = []  # less those that are gone or erased
        self.kills = 0

    async def begin(self) -> None:
        self.crawler.site("courier", f"{self.site.origin}/")
        self._publish(8)
        await self._harvest()

    async def edit(self) -> None:
        self._publish(2)
        self._correct()
        await self._harvest()

    async def remove(self) -> None:
        """One story goes, and one that went earlier may come back."""
        for path in sorted(self.gone):
            if self.random.random() < 0.3:
                self.gone.remove(path)
        self.gone.add(self._take())
        await self._harvest()

    async def erase(self) -> None:
        self.erased.add(path := self._take())
        await self.crawler.run("purge", "--erase-url", self.site.origin + path)

    async def extract_again(self) -> None:
        field = f"field{self.random.randrange(10**6)}"
        template = f'[[template]]\n{field} = {{ css = "h1" }}'
        self.crawler.site("courier", f"{self.site.origin}/", more=template)
        await self.crawler.run("extract")

    async def kill(self) -> None:
        """In a harvest with new and changed stories: while it downloads, or just after."""
        self._publish(2)
        self._correct()
        await self._serve()
        visits = len(self.site.visits) + self.random.randint(2, len(self.exported))
        async with self.crawler.start("harvest", "--forever") as run:
            await until(lambda: run.ended or len(self.site.visits) >= visits)
            await asyncio.sleep(self.random.choice([0, 0.1, 1]) * self.random.random())
            run.signal(signal.SIGKILL)
            await run.wait(-signal.SIGKILL)
            self.kills += 1
            with suppress(TimeoutError):
                await until(lambda: not run.children(), seconds=10)

    async def settle(self) -> None:
        await self._harvest()

    def piped(self) -> dict[str, Row]:
        lines = (self.crawler.folder / "items.jsonl").read_text().splitlines()
        apply((json.loads(line)["value"] for line in lines), copy := {})
        return copy

    def wrong(self, export: list[Row]) -> list[str]:
        rows = {row["url"].removeprefix(self.site.origin): row for row in export}
        wrong = rows.keys() ^ (self.tolls.keys() - self.erased)
        for path in rows.keys() - wrong:
            is_gone = path in self.gone
            has_toll = is_gone or f" {self.tolls[path]} people" in rows[path]["body"]
            if not has_toll or bool(rows[path]["withdrawn"]) != is_gone:
                wrong.add(path)
        return sorted(wrong)

    def _publish(self, count: int) -> None:
        for _ in range(count):
            self.tolls[f"/news/{4821 + len(self.tolls)}-harbour-fares-rise.html"] = 100

    def _correct(self) -> None:
        for path in self.random.sample(self.exported, 2):
            self.tolls[path] += 1

    def _take(self) -> str:
        return self.exported.pop(self.random.randrange(len(self.exported)))

    async def _serve(self) -> None:
        self.site.pages = {"/": hub(path for path in self.tolls if path not in self.gone)}
        for path, toll in self.tolls.items():
            sentence = f" The police say that {toll} people were there.</p>"
            html = story(path).body.replace(b"</p>", sentence.encode(), 1)
            self.site.pages[path] = Reply(status=410) if path in self.gone else Reply(html)
        await asyncio.sleep(1)  # times are kept to the second

    async def _harvest(self) -> None:
        await self._serve()
        await self.crawler.harvest()
        self.exported = [path for path in self.tolls if path not in self.gone | self.erased]
