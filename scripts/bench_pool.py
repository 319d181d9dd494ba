"""Measures the pool at two sizes: rates, memory, disk and the time to open.

Usage: python -m scripts.bench_pool [--urls 30000000] [--hosts 5000] [--stories 5000000]

Each phase runs in a fresh process, so that peak memory is its own.
"""

import argparse
import contextlib
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

from newscrawl.collector import collect_rarely
from newscrawl.pool.frontier import Frontier
from newscrawl.pool.pool import UrlPool
from newscrawl.records import Kind, Link, Outcome, Reason, Request
from newscrawl.settings import load_settings
from newscrawl.sites.site import Site

NOW = 1_800_000_000
BATCH = 1000  # links, as a sitemap might bring
REPORT = 20  # outcomes that a downloader sends at once
SAMPLE = 1_000_000  # stories over which a rate is taken
MENU_LINKS, MENU_PAGES = 100, 200_000
SECTIONS = ("world", "politics", "business", "sport", "culture", "science", "local", "opinion")
Figures = dict[str, float]


class Web:
    """Addresses like real ones: a section, a date, five words and an id, 85 bytes on average."""

    def __init__(self, hosts: int, seed: int) -> None:
        self.sites = [Site(f"site{n}", (f"https://www.outlet{n}.example/",)) for n in range(hosts)]
        self._random = Random(seed)
        letters = Random(0)
        self._words = [
            "".join(letters.choices("etaoinshrdlucmfwypbg", k=letters.randint(3, 8)))
            for _ in range(5000)
        ]

    def stories(self, origin: str, count: int) -> list[Link]:
        random, links = self._random, []
        for _ in range(count):
            date = NOW - random.randrange(6 * 86400)
            slug = "-".join(random.choices(self._words, k=5))
            folder = f"{random.choice(SECTIONS)}/2027/01/{10 + date // 86400 % 7}"
            url = f"{origin}{folder}/{slug}-{random.randrange(10**7)}"
            links.append(Link(url, Kind.ARTICLE, date))
        return links


def open_pool(frontier: Frontier, web: Web) -> UrlPool:
    settings = load_settings(None, ["fetch.delay=0"], {})
    return UrlPool(frontier, settings, [(site, NOW - 7 * 86400) for site in web.sites], NOW)


def fill(path: Path, urls: int, hosts: int) -> Figures:
    web, spent, added = Web(hosts, 1), 0.0, 0
    batch = min(BATCH, urls // hosts)
    with contextlib.closing(Frontier(path, "bench")) as frontier:
        pool = open_pool(frontier, web)
        for turn in range(urls // batch):
            site = web.sites[turn % hosts]
            links = web.stories(site.start[0], batch)
            started = time.process_time()
            pool.add(site.name, links)
            if (turn + 1) * batch > urls * 0.9:
                spent, added = spent + time.process_time() - started, added + batch
    disk = sum(file.stat().st_size for file in path.iterdir())
    return {
        "add, a second": added / spent,
        "memory while adding, MB": peak_memory(),
        "disk, bytes a URL": disk / urls,
    }


def serve(path: Path, hosts: int, operations: int, menu_links: int) -> Figures:
    """Take and finish stories. With `menu_links`, each brings that many known links and one new."""
    web = Web(hosts, 2 + menu_links)
    started = time.perf_counter()
    with contextlib.closing(Frontier(path, "bench")) as frontier:
        pool = open_pool(frontier, web)
        pool.take(1, NOW)
        opening = time.perf_counter() - started
        sample = min(operations, SAMPLE)
        rates, done, taking, finishing = [], 0, 0.0, 0.0
        while done < operations:
            started = time.process_time()
            requests = pool.take(500, NOW + 1 + done)
            taking += time.process_time() - started
            outcomes = [answer(web, request, menu_links) for request in requests]
            started = time.process_time()
            for start in range(0, len(outcomes), REPORT):
                pool.apply(outcomes[start : start + REPORT], NOW + 1 + done)
            finishing += time.process_time() - started
            done += len(requests)
            if done // sample > len(rates):
                rates.append((sample / taking, sample / finishing))
                taking = finishing = 0
            if not requests:
                raise SystemExit("the pool ran dry: ask for fewer operations")
    if menu_links:
        return {f"pages of {menu_links} links served, a second": 1 / sum(1 / r for r in rates[-1])}
    return {
        "open, seconds": opening,
        "take, a second": rates[0][0],
        "finish, a second": rates[0][1],
        "take at the end, a second": rates[-1][0],
        "finish at the end, a second": rates[-1][1],
        "operations by then": 2 * done,
        "memory while serving, MB": peak_memory(),
    }


def answer(web: Web, request: Request, menu_links: int) -> Outcome:
    if request.kind is not Kind.ARTICLE:
        return Outcome(request.lease, Reason.READ)
    origin = request.url[: request.url.index("/", 8) + 1]
    links = [Link(f"{origin}menu/{n}", Kind.HUB) for n in range(menu_links)]
    links += web.stories(origin, bool(menu_links))
    fingerprint = request.lease
    return Outcome(
        request.lease, Reason.STORED, found=Kind.ARTICLE, links=links, fingerprint=fingerprint
    )


def peak_memory() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def apart(phase: Callable[..., Figures], *arguments: object) -> Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), collect_rarely) as executor:
        figures = executor.submit(phase, *arguments).result()
    for name, value in figures.items():
        print(f"  {name:<40}{value:>14,.{0 if value > 100 else 2}f}", flush=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=30_000_000)
    parser.add_argument("--hosts", type=int, default=5000)
    parser.add_argument("--stories", type=int, default=5_000_000, help="to take from the larger")
    options = parser.parse_args()
    sample = min(options.stories, SAMPLE)
    for urls, stories in ((options.urls // 10, sample), (options.urls, options.stories)):
        print(f"{urls:,} URLs on {options.hosts:,} hosts; rates are by CPU time")
        with tempfile.TemporaryDirectory(prefix="pool-") as folder:
            path = Path(folder) / "pool"
            apart(fill, path, urls, options.hosts)
            apart(serve, path, options.hosts, stories, 0)
            apart(serve, path, options.hosts, min(stories, MENU_PAGES), MENU_LINKS)


if __name__ == "__main__":
    main()
