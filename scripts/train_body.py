"""Fit the body model to a labelled corpus, or cross-validate it by site.

    python scripts/train_body.py CORPUS                       # writes the model file
    python scripts/train_body.py CORPUS --cross-validate OUT  # predictions for score.py

The second pass learns from first-pass chances of sites that the first pass has not seen, as it
will meet them in use. Cross-validation keeps a fold's sites out of both passes altogether.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import lightgbm
import msgspec
import numpy as np
from body_examples import plain_page, shortened
from body_labels import label_blocks
from corpus import Label, labelled_pages, site_number

import newscrawl.extraction.body
from newscrawl.extraction.body.features import BlockFeatures
from newscrawl.extraction.body.model import (
    MODEL_FILE,
    MOST_LEAVES,
    BodyModel,
    Forest,
    Tree,
    Weights,
    in_doubt,
)
from newscrawl.extraction.body.selection import features_of, read_body
from newscrawl.extraction.document import Document
from newscrawl.extraction.fields.metadata import read_metadata

FOLDS = 5
PARAMETERS = {
    "objective": "binary",
    "num_leaves": MOST_LEAVES,
    "min_data_in_leaf": 30,
    "min_sum_hessian_in_leaf": 1.5,
    "lambda_l2": 20,
    "max_bin": 31,
    "boost_from_average": False,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
FIRST_PASS = {"num_iterations": 64, "learning_rate": 0.2, "feature_fraction": 0.4}
SECOND_PASS = {
    "num_iterations": 256,
    "learning_rate": 0.08,
    "feature_fraction": 0.3,
    "extra_trees": True,
}

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # features, labels and weights


@dataclass
class Example:
    fold: int
    features: BlockFeatures
    first: np.ndarray
    story: np.ndarray
    weights: np.ndarray


def fold_of(label: Label) -> int:
    return site_number(label) % FOLDS


def examples_from(corpus: Path) -> Iterator[Example]:
    random = Random(0)
    earlier_lines: dict[tuple[int, bool], list[str]] = {}
    for label, content in labelled_pages(corpus, "body", "with"):
        document = Document(content)
        yield from example(document, label, 1)
        lines = [line.strip() for line in (label.get("body") or "").splitlines() if line.strip()]
        if len(lines) < 3:
            continue
        story, weights = label_blocks(document.blocks, label)
        if story.any() and weights[~story].any():
            brief = Document(shortened(Document(content), story, random))
            kept, _ = label_blocks(brief.blocks, label)
            texts = [block.text for block, keep in zip(brief.blocks, kept, strict=True) if keep]
            yield from example(brief, label | {"body": "\n".join(texts)}, 0.25)
        others = earlier_lines.setdefault((fold_of(label), max(lines[0]) > "\u3000"), [])
        for _ in range(2 if len(others) > 5 else 0):
            page, body = plain_page(lines[random.randrange(2) :], others[-200:], random)
            yield from example(Document(page), label | {"body": body, "optional": None}, 0.15)
        others += [line for line in lines if len(line) > 50]


def example(document: Document, label: Label, importance: float) -> Iterator[Example]:
    page = features_of(document, read_metadata(document, url=label["url"]))
    if page is not None and (label.get("body") or label.get("with")):
        story, weights = label_blocks(document.blocks, label)
        at = page.layout.candidates
        first = page.first_pass().matrix()
        for element in document.elements:
            del element.node  # lets the parsed page go; the features do not need it
        yield Example(fold_of(label), page, first, story[at], weights[at] * importance)


def fit(rows: list[Rows], parameters: dict[str, Any]) -> list[Tree]:
    features, story, weights = map(np.concatenate, zip(*rows, strict=True))
    known = weights > 0
    data = lightgbm.Dataset(features[known], story[known], weight=weights[known])
    booster = lightgbm.train(PARAMETERS | parameters, data)
    return [as_tree(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]


def as_tree(root: dict[str, Any]) -> Tree:
    tree = Tree([], [])

    def add(node: dict[str, Any]) -> int:
        """Add a subtree, and give the bit mask of its leaves."""
        if "leaf_value" in node:
            tree.leaves.append(round(node["leaf_value"] * 1000))
            return 1 << (len(tree.leaves) - 1)
        left, right = add(node["left_child"]), add(node["right_child"])
        threshold = float(f"{node['threshold']:.4g}")
        tree.splits.append((node["split_feature"], threshold, left))
        return left | right

    add(root)
    return tree


class Trainer:
    def __init__(self, examples: list[Example]) -> None:
        self.examples = examples
        self.first_pass = cache(self._first_pass)

    def weights(self, held_out: frozenset[int]) -> Weights:
        """Fit both passes to all but the given folds."""
        rows = []
        for fold in sorted(set(range(FOLDS)) - held_out):
            forest = Forest(self.first_pass(held_out | {fold}))
            for page in (page for page in self.examples if page.fold == fold):
                chances = forest.probabilities(page.first)
                if len(doubts := in_doubt(chances)):
                    second = page.features.second_pass(chances, doubts)
                    features = np.hstack((page.first[doubts], second.matrix()))
                    rows.append((features, page.story[doubts], page.weights[doubts]))
        names = page.features.first_pass().names() + second.names()
        return Weights(names, self.first_pass(held_out), fit(rows, SECOND_PASS))

    def _first_pass(self, held_out: frozenset[int]) -> list[Tree]:
        pages = [page for page in self.examples if page.fold not in held_out]
        return fit([(page.first, page.story, page.weights) for page in pages], FIRST_PASS)


def cross_validate(trainer: Trainer, corpus: Path, output: Path) -> None:
    models = [BodyModel(trainer.weights(frozenset({fold}))) for fold in range(FOLDS)]
    with output.open("w", encoding="utf-8") as predictions:
        for label, content in labelled_pages(corpus, "body", "with"):
            document = Document(content)
            metadata = read_metadata(document, url=label["url"])
            body = read_body(document, metadata, models[fold_of(label)])
            row = {"id": label["id"], "body": "\n\n".join(body.paragraphs)}
            print(json.dumps(row), file=predictions)


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit or cross-validate the body model.")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--cross-validate", type=Path, metavar="OUT.jsonl")
    arguments = parser.parse_args()
    trainer = Trainer(list(examples_from(arguments.corpus)))
    if not trainer.examples:
        parser.error(f"no labelled bodies in {arguments.corpus}/*/labels.jsonl")
    if arguments.cross_validate:
        cross_validate(trainer, arguments.corpus, arguments.cross_validate)
    else:
        path = Path(newscrawl.extraction.body.__file__).with_name(MODEL_FILE)
        path.write_bytes(msgspec.json.encode(trainer.weights(frozenset())) + b"\n")
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
