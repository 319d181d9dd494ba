"""Measures the everyday commands on a young store, and on one that is ten times as old.

The two data folders are generated in FOLDER, and used again by later runs.
The exit code is 1 if a command gives other rows on one store than on the other. Linux only: it
serves sites on 127.17.0.1 and the addresses after it.
"""

import argparse
import asyncio
import json
import re
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random

from newscrawl.extraction.article import VERSION
from newscrawl.settings import Settings, StoreSettings
from newscrawl.store import open_store
from newscrawl.times import DAY, iso
from scripts import aged_store
from scripts.aged_store import (
    LIVE_SITES,
    PER_NIGHT,
    PORT,
    RARE_HAN,
    RARE_WORD,
    Archive,
    origin,
    site_name,
)
from scripts.bench.meter import Usage, measure

NEW_STORIES = 10  # on each live site
HARVEST = ("harvest", "--sites", "sites", "--set", "fetch.delay=0", "--json")


class Web(ExitStack):
    """The live sites. Each has a front page, a feed and tonight's stories."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.language = aged_store.latin()
        self.pages: dict[str, str] = {}
        pages = self.pages

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                page = pages.get(f"http://{self.headers['Host']}{self.path}")
                self.send_response(200 if page else 404)
                self.send_header("Content-Type", "text/xml" if "feed" in self.path else "text/html")
                self.end_headers()
                self.wfile.write((page or "").encode())

            def log_message(self, *_: object) -> None:
                pass

        (folder / "sites").mkdir(parents=True, exist_ok=True)
        for site in range(LIVE_SITES):
            (folder / f"sites/{site_name(site)}.toml").write_text(f'start = ["{origin(site)}/"]')
            server = ThreadingHTTPServer((f"127.17.0.{site + 1}", PORT), Handler)
            self.enter_context(server)
            threading.Thread(target=server.serve_forever, daemon=True).start()

    def publish(self) -> str:
        """Puts new stories on every site, and returns the address of one."""
        chance, now = Random(), time.time()
        for site in range(LIVE_SITES):
            links = items = ""
            for _ in range(NEW_STORIES):
                title, *sentences = chance.sample(self.language.sentences, 21)
                day, number = iso(now)[:10].replace("-", "/"), chance.getrandbits(32)
                url = f"{origin(site)}/{day}/story-{number}"
                published = now - chance.randrange(3600, DAY // 2)
                text = "".join(f"<p>{'. '.join(sentences[n::5])}.</p>" for n in range(5))
                self.pages[url] = (
                    f'<html lang="en"><head><title>{title}</title>'
                    f'<meta property="article:published_time" content="{iso(published)}"></head>'
                    f"<body><article><h1>{title}</h1>{text}</article></body></html>"
                )
                links += f'<li><a href="{url}">{title}</a></li>'
                items += (
                    f"<item><title>{title}</title><link>{url}</link>"
                    f"<pubDate>{formatdate(published)}</pubDate></item>"
                )
            self.pages[f"{origin(site)}/"] = (
                '<html><head><link rel="alternate" type="application/rss+xml" href="/feed.xml">'
                f"</head><body><ul>{links}</ul></body></html>"
            )
            self.pages[f"{origin(site)}/feed.xml"] = f"<rss><channel>{items}</channel></rss>"
        return url


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self._checkout, self._mongo = options.checkout, options.mongo
        kind = "mongodb" if options.mongo else "sqlite"
        self.folder = options.folder.absolute() / f"{kind}-{options.articles}"
        nights = round(options.articles / PER_NIGHT)
        self.ages = nights // 10, nights

    def settings(self, nights: int) -> Settings:
        database = f"{self.folder.name}-{nights}"
        url = f"{self._mongo.rstrip('/')}/{database}" if self._mongo else ""
        return Settings(data=str(self.folder / str(nights)), store=StoreSettings(url=url))

    def run(self, settings: Settings, *command: str) -> Usage:
        store = ("--store", settings.store.url) if settings.store.url else ()
        program = sys.executable, "-m", "newscrawl", *command, "--data", settings.data, *store
        return measure(program, self.folder, self._checkout)

    async def generate(self, web: Web) -> tuple[float, str]:
        """Returns when the last generated night ended, and the extractor's version then."""
        done = self.folder / "generated"
        if not done.exists():
            now = time.time()
            with tempfile.TemporaryDirectory() as folder:
                web.publish()
                self.run(settings := Settings(data=folder), *HARVEST)
                store = await open_store(settings)
                [harvest], name = await store.harvests(1), site_name(0)
                [record] = (await store.site_history(1))[name]
                profile = (await store.learned([name]))[name].profile
                await store.close()
            for nights in self.ages:
                print(f"Generating {nights} nights", file=sys.stderr)
                self._remove(settings := self.settings(nights))
                sample = aged_store.Sample(harvest, record, profile)
                await aged_store.fill(settings, Archive(nights, self.ages[0], now, sample))
                self.run(settings, "extract")  # which builds the index of words
            done.write_text(f"{now} {VERSION}")
        end, version = done.read_text().split()
        return float(end), version

    async def commands(self, web: Web, nights: int, url: str, end: float) -> dict[str, tuple]:
        store = await open_store(self.settings(nights), upgrade=False)
        last_seq = await store.last_seq()
        await store.close()
        site, since = site_name(100), iso(end - (self.ages[0] - 1) * DAY)[:10]
        return {
            "harvest": HARVEST,
            "status": ("status", "--json"),
            "why": ("why", url, "--json"),
            "export --after": ("export", "--after", str(last_seq)),
            "export --site --since": ("export", "--site", site, "--since", since),
            "export --words": ("export", "--words", RARE_WORD),
            "export --words, with a common word": (
                "export", "--words", f"{web.language.words[0]} {RARE_WORD[:5]}*",
            ),
            "export --words, in Chinese": ("export", "--words", RARE_HAN),
            "report --site": ("report", "--site", site, "--since", since),
            "extract": ("extract", "--json"),
        }  # fmt: skip

    def _remove(self, settings: Settings) -> None:
        """What an interrupted run has left."""
        shutil.rmtree(settings.folder, ignore_errors=True)
        if settings.store.url:
            from pymongo import MongoClient

            with MongoClient(settings.store.url) as client:
                client.drop_database(client.get_default_database())


def rows_of(command: str, output: str) -> list[object]:
    """What must be the same on both stores."""
    match command:
        case "export":
            return sorted(json.loads(line)["url"] for line in output.splitlines())
        case "status":
            return sorted(site["name"] for site in json.loads(output)["sites"])
        case "why":
            return [json.loads(output)["reason"]]
        case "report":
            return [line for line in output.split("<tr")[1:] if "<td" in line[:200]]
        case _:
            return list(range(json.loads(output)["articles"]))


def table(usages: dict[str, tuple[list[Usage], ...]], counts: dict[str, int]) -> Iterator[str]:
    yield "| Command | Rows | CPU at 1× | At 10× | Ratio | Peak memory at 1× | At 10× |"
    yield "|---|---|---|---|---|---|---|"
    for name, both in usages.items():
        young, old = (statistics.median(usage.cpu for usage in runs) for runs in both)
        memory = " | ".join(f"{max(u.megabytes for u in runs):.0f} MB" for runs in both)
        cpu = f"{young:.2f} s | {old:.2f} s | {old / young:.2f}"
        yield f"| {name} | {counts[name]:,} | {cpu} | {memory} |"


async def compare(options: argparse.Namespace) -> bool:
    bench, counts, agree = Bench(options), {}, True
    usages: dict[str, tuple[list[Usage], ...]] = defaultdict(lambda: ([], []))
    with Web(bench.folder) as web:
        end, version = await bench.generate(web)
        wanted = re.compile(f"harvest|{options.only}").search
        for _ in range(options.rounds):
            url = web.publish()
            commands = [await bench.commands(web, nights, url, end) for nights in bench.ages]
            for name in filter(wanted, commands[0]):
                if name == "extract" and version != VERSION:  # it would extract the whole store
                    continue
                rows = []
                for nights, own, runs in zip(bench.ages, commands, usages[name], strict=True):
                    runs.append(bench.run(bench.settings(nights), *own[name]))
                    rows.append(rows_of(own[name][0], runs[-1].output))
                counts[name] = len(rows[0])
                if rows[0] != rows[1]:
                    print(f"{name} gave other rows: {len(rows[0])} and {len(rows[1])}")
                    agree = False
    print(" and ".join(f"{n * PER_NIGHT:,} articles of {n} nights" for n in bench.ages))
    print("\n".join(table(usages, counts)))
    return agree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--articles", type=int, default=1_000_000, help="in the older store")
    parser.add_argument("--mongo", metavar="URL", help="a server, such as mongodb://127.0.0.1")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="a pattern for the commands after the harvest")
    parser.add_argument("--checkout", type=Path, default=Path(__file__).absolute().parents[1])
    sys.exit(not asyncio.run(compare(parser.parse_args())))


if __name__ == "__main__":
    main()
