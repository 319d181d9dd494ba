"""Measure what the store makes of real pages: space against plain zstd, and CPU time a page.

    python scripts/compression.py CORPUS [--sites 5000] [--store mongodb://127.0.0.1/scratch]

CORPUS holds folders, each with `labels.jsonl` (keys `url` and `file`) and gzipped pages.
"""

import argparse
import asyncio
import gzip
import json
import resource
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

import zstandard

from newscrawl.records import Page
from newscrawl.settings import Settings, StoreSettings
from newscrawl.store import open_store
from newscrawl.store.backends.base import batches

LEAST_PAGES = 5
TYPICAL_BYTES = 230_000


def sites_in(corpus: Path) -> dict[str, list[bytes]]:
    """Different pages of one host, from one set and so from one period."""
    files = defaultdict(list)
    for labels in sorted(corpus.glob("*/labels.jsonl")):
        for row in map(json.loads, labels.read_text().split("\n")[:-1]):
            host = urlsplit(row["url"] or "").hostname
            if host and host != "web.archive.org":  # which stands for many sites
                files[f"{host} ({labels.parent.name})"].append(labels.parent / row["file"])
    return {
        site: list(dict.fromkeys(gzip.decompress(path.read_bytes()) for path in paths))
        for site, paths in files.items()
        if len(paths) >= LEAST_PAGES
    }


def page(site: str, number: int, content: bytes) -> Page:
    url = f"https://{site.split()[0]}/news/{number}.html"
    return Page(
        url=url,
        final_url=url,
        story_url=url,
        site=site,
        status=200,
        headers={"content-type": "text/html"},
        fetched="2024-05-10T02:00:00+00:00",
        content=content,
    )


async def measure_space(sites: dict[str, list[bytes]], folder: str) -> None:
    store = await open_store(Settings(data=folder), create=True)
    for site, contents in sites.items():
        await store.put_pages([page(site, n, content) for n, content in enumerate(contents)])
    totals = await store.totals()
    await store.close()
    print(f"{'site':42} pages  raw KB  zstd KB  stored KB  share  after the first")
    rows = {
        site: (
            len(contents),
            totals[site].raw_bytes,
            sum(len(zstandard.compress(content, 3)) for content in contents),
            totals[site].stored_bytes,
            len(zstandard.compress(contents[0], 3)),
        )
        for site, contents in sites.items()
    }
    rows["all"] = tuple(map(sum, zip(*rows.values(), strict=True)))
    for site, (count, raw, plain, stored, first) in rows.items():
        sizes = f"{raw / 1e3:7.0f} {plain / 1e3:8.0f} {stored / 1e3:10.0f}"
        shares = f"{stored / plain:6.2f} {(stored - first) / (plain - first):6.2f}"
        print(f"{site:42} {count:5} {sizes} {shares}")


async def measure_time(sites: dict[str, list[bytes]], count: int, folder: str, url: str) -> None:
    """`count` sites take turns, each with the pages of a real one."""
    models = [
        contents
        for contents in sites.values()
        if TYPICAL_BYTES / 2 < sum(map(len, contents)) / len(contents) < TYPICAL_BYTES * 1.7
    ]
    store = await open_store(Settings(data=folder, store=StoreSettings(url=url)), create=True)

    async def timed(label: str, numbers: Iterable[int]) -> None:
        pages = [
            page(
                f"site{site}.example",
                n,
                models[site % len(models)][max(1, n % LEAST_PAGES) if n else 0],
            )
            for n in numbers
            for site in range(count)
        ]
        start = time.process_time()
        for batch in batches(pages, 100):
            await store.put_pages(batch)
        spent = (time.process_time() - start) * 1000 / len(pages)
        size = sum(len(p.content) for p in pages) / len(pages)
        print(f"{count} sites, {label}: {spent:.2f} ms of CPU a page of {size / 1000:.0f} KB")

    before = peak_megabytes()
    await timed("their first pages", [0])
    await timed("later pages", range(1, 1 + max(2, 4000 // count)))
    print(f"peak memory grew by {peak_megabytes() - before} MB")
    await store.close()


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sites", type=int, default=50, help="how many take turns")
    parser.add_argument("--store", default="", help="an empty MongoDB database for the timing")
    arguments = parser.parse_args()
    sites = sites_in(arguments.corpus)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure_time(sites, arguments.sites, f"{folder}/time", arguments.store))
        asyncio.run(measure_space(sites, f"{folder}/space"))


if __name__ == "__main__":
    main()
