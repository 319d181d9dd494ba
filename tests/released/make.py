"""Writes the files in 0.1.0/ with the code of that release, commit 70268bb.

    python -m tests.released.make CHECKOUT

For each back end it harvests one night, erases a story, and kills the second night's harvest. It
saves that folder untouched, and what the release says about a copy of it.
"""

import asyncio
import json
import signal
import sys
import tempfile
from pathlib import Path

from tests.released import web as stories
from tests.released.saved import SAVED, pack, set_night, unpack
from tests.released.shapes import shapes
from tests.released.web import Web, serve
from tests.support.command import Crawler
from tests.support.mongo import Mongod
from tests.support.processes import until

SETTINGS = '[pipelines.log]\ncommand = ["tee", "-a", "delivered.jsonl"]\n'
TEMPLATE = 'timezone = "Europe/Lisbon"\n[[template]]\ndesk = { xpath = "//article/@data-desk" }\n'
STATES = {
    stories.UNEXTRACTED.url: "done",
    stories.QUEUED.url: "queued",
    stories.RETRYING.url: "retrying",
    stories.GONE.url: "failed",
    stories.OLD.url: "skipped",
    stories.ERASED.url: "skipped",
}


async def harvest_and_kill(crawler: Crawler, web: Web, code: Path) -> None:
    (crawler.folder / "newscrawl.toml").write_text(SETTINGS)
    crawler.site("courier", f"{stories.COURIER}/", more=TEMPLATE)
    crawler.site("herald", f"{stories.HERALD}/")
    set_night(crawler, web, 1, code)
    await crawler.harvest()
    await crawler.run("purge", "--erase-url", stories.ERASED.url)
    (crawler.folder / "delivered.jsonl").unlink()

    set_night(crawler, web, 2, code)
    crawler.settings["fetch.retry_delay"] = 300
    web.failing = {stories.RETRYING.url}
    web.hanging = {stories.IN_FLIGHT.url, stories.HALF_STORED.addresses[1]}
    async with crawler.start("harvest", "--no-extract") as run:
        await until(lambda: web.hanging <= set(web.requests))
        await asyncio.sleep(12)  # for the pool's writes, and the record of the harvest so far
        run.signal(signal.SIGKILL)
        await run.wait(-signal.SIGKILL)
    web.failing, web.hanging = set(), set()


async def describe(crawler: Crawler, folder: Path) -> None:
    await crawler.run("export", "-o", str(folder / "articles.jsonl"))
    await crawler.run("export", "-o", str(folder / "pages.warc.gz"))
    why = {url: await crawler.why(url) for url in STATES}
    assert {url: answer["state"] for url, answer in why.items()} == STATES, why
    write(folder / "why.json", why)
    write(folder / "status.json", await crawler.status())


def write(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=1) + "\n")


async def make(code: Path, scratch: Path, name: str, mongod: Mongod | None = None) -> None:
    folder = SAVED / name
    folder.mkdir(parents=True, exist_ok=True)
    async with serve() as web:
        crawler = Crawler(scratch / name, mongod and mongod.fresh_url())
        await harvest_and_kill(crawler, web, code)
        pack(crawler, folder / "data.tar.xz")

        copy = unpack(folder / "data.tar.xz", scratch / f"{name}-copy", mongod and mongod.url)
        set_night(copy, web, 3, code)
        await describe(copy, folder)
        if not mongod:
            write(SAVED / "shapes.json", await shapes(copy))


async def main(code: Path) -> None:
    if not (code / "newscrawl").is_dir():
        sys.exit(f"{code} is not a checkout of newscrawl")
    with tempfile.TemporaryDirectory() as scratch, Mongod(Path(scratch, "mongod")) as mongod:
        await asyncio.gather(
            make(code, Path(scratch), "sqlite"), make(code, Path(scratch), "mongodb", mongod)
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    asyncio.run(main(Path(sys.argv[1]).resolve()))
