"""Measures the link classifier, the link finder and the sitemap reader.

python scripts/measure_discovery.py CORPUS

CORPUS holds links.tsv (a header, then url, anchor and label), and folders with a labels.jsonl
(id, url) and pages/ID.html.gz. Times are CPU times, mostly the best of three runs.
"""

import argparse
import gzip
import json
import random
import time
from collections.abc import Callable
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from newscrawl.discovery.formats import read_feed_or_sitemap
from newscrawl.discovery.links import LinkFinder
from newscrawl.extraction.page_source import PageSource
from newscrawl.sites.scope import Scope
from newscrawl.sites.site import Site
from newscrawl.urls.classify import classify, link_kind
from newscrawl.urls.clean import clean_url, domain_of, host_of

PAGES = 200
SITEMAP_ENTRIES = 50_000

Answer = tuple[bool, bool]  # is an article; was taken for one


def cpu_seconds(work: Callable[[], object], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def scores(answers: list[Answer]) -> tuple[float, float, float]:
    hits = answers.count((True, True))
    wanted, given = (sum(column) for column in zip(*answers, strict=True))
    return hits / given, hits / wanted, 2 * hits / (wanted + given)


def measure_classifier(labels: Path) -> None:
    lines = labels.read_text(encoding="utf-8").rstrip("\n").split("\n")[1:]
    links = [(clean_url(url) or url, *rest) for url, *rest in (row.split("\t") for row in lines)]
    for mode in ("with anchor", "address only"):
        by_site: dict[str, list[Answer]] = {}
        for url, anchor, label in links:
            given = classify(url, anchor if mode == "with anchor" else "")
            site = domain_of(host_of(url))
            by_site.setdefault(site, []).append((label == "article", given == "article"))
        sites, chance = list(by_site.values()), random.Random(0)
        draws = (chance.choices(sites, k=len(sites)) for _ in range(1000))
        spread = sorted(scores([a for site in draw for a in site])[2] for draw in draws)
        precision, recall, f1 = scores([answer for site in sites for answer in site])
        print(
            f"{mode}: precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f} "
            f"({spread[25]:.3f} to {spread[-26]:.3f} over resampled sites)"
        )
    seconds = cpu_seconds(lambda: [link_kind(url, anchor, "normal") for url, anchor, _ in links])
    print(f"classifier: {seconds / len(links) * 1e6:.1f} µs a link")


def measure_link_finder(corpus: Path) -> None:
    files = [
        (url, labels.parent / "pages" / f"{label['id']}.html.gz")
        for labels in sorted(corpus.glob("*/labels.jsonl"))
        for label in map(json.loads, labels.read_bytes().splitlines())
        if (url := clean_url(label["url"] or ""))
    ]
    pages = [
        (PageSource(gzip.decompress(file.read_bytes())), url, Scope(Site("site", (url,))))
        for url, file in random.Random(0).sample(files, min(PAGES, len(files)))
    ]
    finder = LinkFinder()
    print(f"pages of {sum(len(page[0].whole) for page in pages) // len(pages) // 1000} KB:")
    # Paths and anchors are cached for the whole process, so only the first run finds them new.
    first = cpu_seconds(lambda: [LinkFinder().find(*page) for page in pages], runs=1)
    print(f"  links, every tag new: {first / len(pages) * 1e3:.2f} ms a page")
    for name, work in {
        "links, every tag known": lambda: [finder.find(*page) for page in pages],
        "lexbor, parsing alone": lambda: [bool(LexborHTMLParser(page[0].whole)) for page in pages],
    }.items():
        print(f"  {name}: {cpu_seconds(work) / len(pages) * 1e3:.2f} ms a page")


def measure_sitemap_reader() -> None:
    entries = (
        f"<url><loc>https://news.example/2024/05/{n % 28 + 1:02}/ferry-fares-rise-{n}</loc>"
        f"<lastmod>2024-06-{n % 28 + 1:02}</lastmod></url>"
        for n in range(SITEMAP_ENTRIES)
    )
    content = gzip.compress(f"<urlset>{''.join(entries)}</urlset>".encode())
    seconds = cpu_seconds(
        lambda: read_feed_or_sitemap(content, "https://news.example/sitemap.xml.gz")
    )
    print(f"sitemaps: {SITEMAP_ENTRIES / seconds:,.0f} entries a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    measure_classifier(corpus / "links.tsv")
    measure_link_finder(corpus)
    measure_sitemap_reader()


if __name__ == "__main__":
    main()
