"""Measures newscrawl beside Scrapy and bare aiohttp, and at scale, on a loopback web.

CORPUS is a folder that holds saved pages as *.html or *.html.gz, at any depth. The exit code is 1
if a crawler misses a story or newscrawl misses a goal. Linux only: it needs all of 127.0.0.0/8.
"""

import argparse
import compileall
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from isal import igzip

import newscrawl
from scripts.bench import pages
from scripts.bench.meter import Usage, measure
from scripts.bench.web import Web

HERE = Path(__file__).parent
NEWSCRAWL = (sys.executable, "-m", "newscrawl")
HARVEST = (*NEWSCRAWL, "harvest", "--sites", "sites.txt", "--since", "all", "--json")
NO_DELAY = ("--set", "fetch.delay=0")
WEBS = {"one-layout": pages.one_layout, "all-different": pages.all_different}
CASES = (*WEBS, "hosts", "sitemaps")
GOALS = (  # the least ratios of stories per CPU-second
    ("newscrawl --no-extract", "Scrapy", 8),
    ("newscrawl --no-extract", "bare aiohttp", 0.3),
    ("newscrawl", "Scrapy + trafilatura", 5),
)
SLOW_HOSTS, SLOW_LATENCY, SLOW_LAYOUTS = 5000, 0.3, 100
SITEMAP_URLS = 3_000_000


def side_by_side(case: str, corpus: Sequence[bytes], options: argparse.Namespace) -> Iterator[bool]:
    spider = (options.peers, str(HERE / "spider.py"), "sites.txt")
    crawlers = {
        "bare aiohttp": (sys.executable, str(HERE / "bare.py"), "stories.txt"),
        "newscrawl --no-extract": (*HARVEST, *NO_DELAY, "--no-extract"),
        "newscrawl": (*HARVEST, *NO_DELAY),
        "Scrapy": spider,
        "Scrapy + trafilatura": (*spider, "--extract"),
    }
    sites = [WEBS[case](corpus, number, options.stories) for number in range(options.hosts)]
    print(f"\n{case}: {options.hosts} hosts with {options.stories} stories each; {_sizes(sites)}")
    if options.no_scrapy:
        del crawlers["Scrapy"], crawlers["Scrapy + trafilatura"]
    print(f"{'':24}stories  requests  per CPU-s  per second  peak MB")
    measured: dict[str, list[float]] = {name: [] for name in crawlers}
    with Web(options.hosts) as web:
        web.serve(sites)
        # A shared machine's speed drifts, so the crawlers take turns, and medians are compared.
        for name, command in [*crawlers.items()] * options.rounds:
            with _workplace(web) as folder:
                usage = measure(command, folder)
            requests, served = web.take_log()
            stories = min(len(served), _stored(usage))
            measured[name].append(stories / usage.cpu)
            print(
                f"{name:24}{stories:7}{requests:10}{stories / usage.cpu:11.1f}"
                f"{stories / usage.wall:12.1f}{usage.megabytes:9.0f}",
                flush=True,
            )
            if stories < len(web.stories):
                yield _judge(f"{name} got {stories} of {len(web.stories)} stories", False)
    rates = {name: statistics.median(own) for name, own in measured.items()}
    for ours, theirs, goal in GOALS:
        if theirs in rates:
            ratio = rates[ours] / rates[theirs]
            yield _judge(f"{ours}: {ratio:.2f} times {theirs} (goal {goal})", ratio >= goal)


def many_hosts(corpus: Sequence[bytes], each: int) -> Iterator[bool]:
    sites = [pages.one_layout(corpus, number, each) for number in range(SLOW_LAYOUTS)]
    print(f"\nhosts: {SLOW_HOSTS} that answer in {SLOW_LATENCY} s, with {each} stories each")
    print(_sizes(sites))
    with Web(SLOW_HOSTS, SLOW_LATENCY) as web, _workplace(web.serve(sites)) as folder:
        usage = measure((*HARVEST, "--no-extract"), folder)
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


def sitemaps() -> Iterator[bool]:
    print(f"\nsitemaps: {SITEMAP_URLS} URLs on one host")
    with Web(1) as web:
        web.serve([pages.sitemaps_only(web.origins[0], SITEMAP_URLS)])
        with _workplace(web) as folder:
            # Sitemaps are read before the archive, so the first story marks the end.
            usage = measure((*HARVEST, *NO_DELAY, "--no-extract", "--max-pages", "1"), folder)
            status = json.loads(measure((*NEWSCRAWL, "status", "--json"), folder).output)
    queued = status["urls"]["queued"]
    print(f"{usage.cpu:.0f} CPU-s, {usage.megabytes:.0f} MB")
    is_met = queued >= SITEMAP_URLS - 1 and usage.wall < 150
    yield _judge(f"{queued} queued in {usage.wall:.0f} s (goal under 150)", is_met)


@contextmanager
def _workplace(web: Web) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="newscrawl-bench-") as name:
        folder = Path(name)
        (folder / "sites.txt").write_text("\n".join(web.origins))
        (folder / "stories.txt").write_text("\n".join(web.stories))
        yield folder


def _stored(usage: Usage) -> int:
    return int(json.loads(usage.output)["stored"])


def _sizes(sites: Sequence[pages.Site]) -> str:
    stories = [page for site in sites for path, page in site.items() if pages.is_story(path)]
    size = links = 0
    for story in map(igzip.decompress, stories):
        size, links = size + len(story), links + story.count(b"<a ")
    return f"a story has {size // len(stories) // 1000} KB and {links // len(stories)} links"


def _judge(finding: str, is_met: bool) -> bool:
    print(f"{'ok    ' if is_met else 'MISSED'} {finding}", flush=True)
    return is_met


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.bench", description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    parser.add_argument("--case", choices=CASES, action="append", help="default: all")
    parser.add_argument("--hosts", type=int, default=20, help="of the side-by-side cases")
    parser.add_argument("--stories", type=int, default=200, help="on each of those hosts")
    parser.add_argument("--rounds", type=int, default=3, help="of the side-by-side cases")
    parser.add_argument("--slow-stories", type=int, default=40, help="on each of the 5,000 hosts")
    parser.add_argument("--peers", default=sys.executable, help="a Python with Scrapy, trafilatura")
    parser.add_argument("--no-scrapy", action="store_true", help="leave out the slow runs")
    options = parser.parse_args()
    if not (corpus := pages.read_corpus(options.corpus)):
        parser.error(f"{options.corpus} holds no *.html or *.html.gz with links")
    compileall.compile_dir(newscrawl.__path__[0], quiet=2)  # as an installed package is
    results: list[bool] = []
    for case in options.case or CASES:
        if case == "hosts":
            results += many_hosts(corpus, options.slow_stories)
        elif case == "sitemaps":
            results += sitemaps()
        else:
            results += side_by_side(case, corpus, options)
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
