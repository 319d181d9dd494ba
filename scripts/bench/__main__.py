"""Measures newscrawl beside Scrapy, trafilatura and bare aiohttp, on a loopback web.

CORPUS is a folder that holds saved pages as *.html or *.html.gz, at any depth. The exit code is 1
if a crawler misses a story or newscrawl misses a goal. Linux only: it needs all of 127.0.0.0/8.
"""

import argparse
import compileall
import json
import statistics
import sys
import tempfile
from argparse import Namespace as Options
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from isal import igzip

from scripts.bench import pages, top
from scripts.bench.meter import Usage, measure
from scripts.bench.web import Web

HERE = Path(__file__).parent
NEWSCRAWL = (sys.executable, "-m", "newscrawl")
HARVEST = (*NEWSCRAWL, "harvest", "--sites", "sites.txt", "--since", "all", "--json")
NO_DELAY = ("--set", "fetch.delay=0")
SPIDER = (sys.executable, str(HERE / "spider.py"), "sites.txt")
CRAWLERS = {
    "aiohttp": (sys.executable, str(HERE / "bare.py"), "stories.txt"),
    "no-extract": (*HARVEST, *NO_DELAY, "--no-extract"),
    "newscrawl": (*HARVEST, *NO_DELAY),
    "scrapy": SPIDER,
    "scrapy+trafilatura": (*SPIDER, "--extract"),
}
OURS = ("no-extract", "newscrawl")
GOALS = (  # the least ratios of stories per CPU-second
    ("no-extract", "scrapy", 10),
    ("no-extract", "aiohttp", 0.33),
    ("newscrawl", "scrapy+trafilatura", 8),
)
EXTRACTION_GOAL = 11
QUICK = {"hosts": 30, "stories": 30, "peer_stories": 4, "rounds": 1, "every": 20}
SLOW_HOSTS, SLOW_LATENCY, SLOW_LAYOUTS = 5000, 0.3, 100
SITEMAP_URLS = 3_000_000


class Crawl(NamedTuple):
    usage: Usage
    requests: int
    stories: int
    wanted: int
    cpu: float  # for all of the web's stories


def side_by_side(options: Options) -> Iterator[bool]:
    print(f"\ncrawl: {options.hosts} hosts with {options.stories} stories each")
    turns = [
        (name, checkout)
        for name in options.only or CRAWLERS
        for checkout in (options.checkout if name in OURS else options.checkout[:1])
    ]
    crawls: dict[tuple[str, Path], list[Crawl]] = defaultdict(list)
    with Web(options.hosts) as web:
        _serve(web, web.origins, options.stories, options)
        print(f"{'':20}stories  requests  per CPU-s  per second  peak MB  CPU-s")
        # A shared machine's speed drifts, so the crawlers take turns, and medians are compared.
        for name, checkout in turns * options.rounds:
            crawl = _crawl(name, web, checkout, options)
            crawls[name, checkout].append(crawl)
            kinds = ", ".join(f"{kind} {cpu:.1f}" for kind, cpu in crawl.usage.cpu_by_kind.items())
            print(
                f"{name:20}{crawl.stories:7}{crawl.requests:10}{len(web.stories) / crawl.cpu:11.1f}"
                f"{crawl.stories / crawl.usage.wall:12.1f}{crawl.usage.megabytes:9.0f}"
                f"  {kinds}{_label(name, checkout, options)}",
                flush=True,
            )
            if crawl.stories < crawl.wanted:
                yield _judge(f"{name} got {crawl.stories} of {crawl.wanted} stories", False)
    cpu = {turn: statistics.median(crawl.cpu for crawl in own) for turn, own in crawls.items()}
    for (name, checkout), own in crawls.items():
        rate, memory = len(web.stories) / cpu[name, checkout], max(c.usage.megabytes for c in own)
        label = _label(name, checkout, options)
        print(f"median {name}: {rate:.1f} per CPU-second, in at most {memory:.0f} MB{label}")
    for checkout in options.checkout:
        for ours, theirs, goal in GOALS:
            if (ours, checkout) in cpu and (peer := cpu.get((theirs, options.checkout[0]))):
                ratio, label = peer / cpu[ours, checkout], _label(ours, checkout, options)
                finding = f"{ours}: {ratio:.2f} times {theirs} (goal {goal}){label}"
                yield _judge(finding, ratio >= goal)


def _crawl(name: str, web: Web, checkout: Path, options: Options) -> Crawl:
    def run(each: int, *more: str) -> Crawl:
        usage = _run((*CRAWLERS[name], *more), web, checkout)
        requests, served = web.take_log()
        stories = min(len(served), _stored(usage))
        return Crawl(usage, requests, stories, each * options.hosts, usage.cpu)

    if not name.startswith("scrapy"):
        return run(options.stories)
    # Scrapy is slow, so it takes a few stories of each host. A run with only one shows what
    # start-up and hubs cost, and only the difference is scaled up.
    each = min(options.peer_stories, options.stories)
    first, more = run(1, "1"), run(each, str(each))
    scale = (options.stories - 1) / (each - 1)
    return more._replace(cpu=first.cpu + scale * (more.cpu - first.cpu))


def extraction(options: Options) -> Iterator[bool]:
    files = pages.page_files(options.corpus.resolve())[:: options.every]
    print(f"\nextraction: {len(files)} pages")
    for checkout in options.checkout:
        command = (sys.executable, "-P", str(HERE / "extractors.py"), *map(str, files))
        cpu = json.loads(measure(command, HERE, checkout).output)
        print(", ".join(f"{name} {len(files) / cpu[name]:.1f}" for name in cpu), "per CPU-second")
        ratio, label = cpu["trafilatura"] / cpu["newscrawl"], _label("newscrawl", checkout, options)
        finding = f"extraction: {ratio:.2f} times trafilatura (goal {EXTRACTION_GOAL}){label}"
        yield _judge(finding, ratio >= EXTRACTION_GOAL)


def profile(options: Options) -> Iterator[bool]:
    print(f"\nprofile: {options.hosts} hosts with {options.stories} stories each")
    with Web(options.hosts) as web:
        _serve(web, web.origins, options.stories, options)
        for checkout in options.checkout:
            for name in options.only or OURS:
                with _workplace(web) as folder:
                    samples = options.samples or folder / "samples.txt"
                    measure((*top.recorder(samples.resolve()), *CRAWLERS[name]), folder, checkout)
                    print(
                        f"\n{name}{_label(name, checkout, options)}", *top.tables(samples), sep="\n"
                    )
                served, wanted = len(web.take_log()[1]), len(web.stories)
                yield _judge(f"{name} got {served} of {wanted} stories", served == wanted)


def many_hosts(options: Options) -> Iterator[bool]:
    each = options.slow_stories
    print(f"\nhosts: {SLOW_HOSTS} that answer in {SLOW_LATENCY} s, with {each} stories each")
    with Web(SLOW_HOSTS, SLOW_LATENCY) as web:
        _serve(web, [""] * SLOW_LAYOUTS, each, options)  # shared pages cannot name their host
        usage = _run((*HARVEST, "--no-extract"), web, options.checkout[0])
        requests, served = web.take_log()
    stories = min(len(served), _stored(usage))
    # At first there are only robots.txt files and hubs to fetch, and at last only stragglers.
    middle = served[len(served) // 10 : -len(served) // 10]
    rate = len(middle) / (middle[-1] - middle[0])
    print(f"{requests} requests in {usage.wall:.0f} s and {usage.cpu:.0f} CPU-s")
    print(f"{stories / usage.wall:.0f} stories a second from start to exit")
    yield _judge(f"{stories} of {len(web.stories)} stories", stories == len(web.stories))
    yield _judge(f"{rate:.0f} stories a second over the middle 80% (goal 500)", rate >= 500)
    yield _judge(f"{usage.megabytes:.0f} MB (goal under 1000)", usage.megabytes < 1000)


def sitemaps(options: Options) -> Iterator[bool]:
    checkout = options.checkout[0]
    print(f"\nsitemaps: {SITEMAP_URLS} URLs on one host")
    with Web(1) as web:
        web.serve([pages.sitemaps_only(web.origins[0], SITEMAP_URLS)])
        with _workplace(web) as folder:
            # Sitemaps are read before the archive, so the first story marks the end.
            usage = measure(
                (*HARVEST, *NO_DELAY, "--no-extract", "--max-pages", "1"), folder, checkout
            )
            status = json.loads(measure((*NEWSCRAWL, "status", "--json"), folder, checkout).output)
    queued = status["urls"]["queued"]
    print(f"{usage.cpu:.0f} CPU-s, {usage.megabytes:.0f} MB")
    is_met = queued >= SITEMAP_URLS - 1 and usage.wall < 150
    yield _judge(f"{queued} queued in {usage.wall:.0f} s (goal under 150)", is_met)


def _serve(web: Web, origins: Sequence[str], each: int, options: Options) -> None:
    if not (corpus := pages.Corpus(options.corpus)):
        raise SystemExit(f"{options.corpus} holds no *.html or *.html.gz with links and prose")
    sites = corpus.sites(origins, each, web.elsewhere)
    firsts = [igzip.decompress(next(iter(site.pages.values()))) for site in sites]
    size = statistics.mean(map(len, firsts))
    links = statistics.mean(page.count(b"<a ") for page in firsts)
    print(f"{len(sites)} layouts; a story has {size / 1000:.0f} KB and {links:.0f} links")
    web.serve(sites)


def _run(command: Sequence[str], web: Web, checkout: Path) -> Usage:
    with _workplace(web) as folder:
        return measure(command, folder, checkout)


@contextmanager
def _workplace(web: Web) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="newscrawl-bench-") as name:
        folder = Path(name)
        (folder / "sites.txt").write_text("\n".join(web.origins))
        (folder / "stories.txt").write_text("\n".join(web.stories))
        yield folder


def _stored(usage: Usage) -> int:
    return int(json.loads(usage.output)["stored"])


def _judge(finding: str, is_met: bool) -> bool:
    print(f"{'ok    ' if is_met else 'MISSED'} {finding}", flush=True)
    return is_met


def _label(name: str, checkout: Path, options: Options) -> str:
    return f"  [{checkout}]" if name in OURS and len(options.checkout) > 1 else ""


CASES = {
    "crawl": side_by_side,
    "extraction": extraction,
    "profile": profile,
    "hosts": many_hosts,
    "sitemaps": sitemaps,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.bench", description=__doc__)
    add = parser.add_argument
    add("corpus", type=Path, metavar="CORPUS")
    add("--case", choices=CASES, action="append", help="default: crawl and extraction")
    add("--only", choices=CRAWLERS, action="append", help="a crawler to run; default: all")
    add("--checkout", type=Path, action="append", help="of newscrawl; several take turns")
    add("--quick", action="store_true", help="a small run, in which start-up weighs heavily")
    add("--hosts", type=int, default=100, help="each with its own layout")
    add("--stories", type=int, default=50, help="on each host")
    add("--peer-stories", type=int, default=6, help="how many of them Scrapy takes; at least 2")
    add("--rounds", type=int, default=3)
    add("--every", type=int, default=3, help="extraction reads one page in so many")
    add("--samples", type=Path, help="where to keep the profile's stacks, for a flame graph")
    add("--slow-stories", type=int, default=40, help="on each of the 5,000 hosts")
    if parser.parse_args().quick:
        parser.set_defaults(**QUICK)
    options = parser.parse_args()
    if not pages.page_files(options.corpus):
        parser.error(f"{options.corpus} holds no *.html or *.html.gz")
    if min(options.stories, options.peer_stories) < 2:
        parser.error("--stories and --peer-stories must be at least 2")
    options.checkout = [path.resolve() for path in options.checkout or [HERE.parents[1]]]
    for checkout in options.checkout:
        if not (checkout / "newscrawl").is_dir():
            parser.error(f"{checkout} is no checkout of newscrawl")
        compileall.compile_dir(checkout / "newscrawl", quiet=2)  # as an installed package is
    cases = options.case or ("crawl", "extraction")
    results = [is_met for case in cases for is_met in CASES[case](options)]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
