"""Fit the weights that choose a story's title, time, authors and publisher.

    python scripts/train_metadata.py CORPUS            # cross-validate, grouped by site
    python scripts/train_metadata.py CORPUS --write    # also fit on all pages and save

CORPUS holds score.py and, per set, labels.jsonl with the pages that it names. Needs numpy.
"""

import argparse
import importlib
import json
import sys
import tomllib
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from corpus import labelled_pages

from newscrawl.extraction.document import Document
from newscrawl.extraction.fields import ranking
from newscrawl.extraction.fields.metadata import Candidates, read_metadata
from newscrawl.urls.clean import clean_url, domain_of, host_of

FOLDS = 5
STEPS = 300
PULL = 5.0  # towards the priors
FIELDS = ("title", "published", "authors", "source")
PRIORS = tomllib.loads(Path(__file__).with_name("metadata_priors.toml").read_text())

Weights = dict[str, dict[str, int]]
Choice = list[tuple[set[str], float]]  # each candidate's features, and how right it is


class Example(NamedTuple):
    label: dict[str, Any]
    html: str
    fold: int


def read_examples(corpus: Path) -> Iterator[Example]:
    for label, html in labelled_pages(corpus, *FIELDS):
        url = clean_url(label["url"] or "")
        site = domain_of(host_of(url)) if url else label["id"]
        kept = {key: label.get(key) for key in ("id", "set", "url", *FIELDS)}
        yield Example(kept, html, zlib.crc32(site.encode()) % FOLDS)


def choices(example: Example, scorer: ModuleType) -> dict[str, Choice]:
    label = example.label
    page = Candidates(Document(example.html), label["url"])

    def scored(key: str, candidates: list[Any], value: Callable[[Any], object]) -> Choice:
        scores = (scorer.score_page({key: label[key]}, {key: value(one)}) for one in candidates)
        rightness = (min(result.scores.values(), default=0) for result in scores)
        return [(one.features, right) for one, right in zip(candidates, rightness, strict=True)]

    return {
        "title": scored("title", page.titles, lambda one: one.text),
        "published": scored("published", page.dates(), lambda one: one.when.iso()),
        "authors": scored("authors", page.bylines(), lambda one: one.names),
        "publisher": scored("source", page.publishers(), lambda one: one.name),
    }


def fit_field(priors: dict[str, float], pages: list[Choice]) -> dict[str, int]:
    """Maximise the chance that a softmax over a page's candidates picks one of its best."""
    pages = [page for page in pages if len({right for _, right in page}) > 1]
    rows = [features for page in pages for features, _ in page]
    names = sorted(set(priors).union(*rows))
    table = np.array([[name in row for name in names] for row in rows], dtype=float)
    table = table.reshape(len(rows), len(names))
    best = np.array([right == max(r for _, r in page) for page in pages for _, right in page])
    owner = np.array([n for n, page in enumerate(pages) for _ in page], dtype=int)
    start = np.array([priors.get(name, 0.0) for name in names])
    weights, squares = start.copy(), np.full(len(names), 1e-8)
    for _ in range(STEPS):
        odds = np.exp(table @ weights)
        chosen = odds / np.bincount(owner, odds)[owner]
        wanted = odds * best / np.bincount(owner, odds * best)[owner]
        slope = table.T @ (wanted - chosen) - PULL * (weights - start)
        squares += slope**2
        weights += 0.3 * slope / np.sqrt(squares)
    return {name: round(100 * w) for name, w in zip(names, weights, strict=True) if abs(w) > 0.005}


def fit(pages: list[dict[str, Choice]]) -> Weights:
    return {field: fit_field(PRIORS[field], [page[field] for page in pages]) for field in PRIORS}


def use(weights: Weights) -> None:
    ranking.weights().update(weights)


def predict(example: Example) -> dict[str, Any]:
    found = read_metadata(Document(example.html), url=example.label["url"])
    return {"id": example.label["id"]} | {field: getattr(found, field) for field in FIELDS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--write", action="store_true", help="save weights fitted on all pages")
    parser.add_argument("-o", type=Path, metavar="FILE", help="save the held-out predictions")
    args = parser.parse_args()
    sys.path.insert(0, str(args.corpus))
    scorer = importlib.import_module("score")

    examples = list(read_examples(args.corpus))
    # The other fields' features depend on the headline: the priors place it, so no label leaks.
    use(fit([]))
    pages = [choices(example, scorer) for example in examples]
    results = []
    for fold in range(FOLDS):
        use(fit([page for page, one in zip(pages, examples, strict=True) if one.fold != fold]))
        held_out = [one for one in examples if one.fold == fold]
        results += [scorer.score_page(one.label, predict(one)) for one in held_out]
    scorer.print_report(scorer.report(results))
    if args.o:
        args.o.write_text("".join(json.dumps(result.prediction) + "\n" for result in results))
    if args.write:
        target = Path(ranking.__file__).with_name(ranking.WEIGHTS_FILE)
        target.write_text(json.dumps(fit(pages), indent=0) + "\n")


if __name__ == "__main__":
    main()
