"""The model that scores blocks, in two passes. scripts/train_body.py writes its trees."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from newscrawl.extraction.body.features import BlockFeatures, Floats, Integers, Matrix

MODEL_FILE = "model.json"
SURELY_NOT, SURELY = 0.05, 0.95
MOST_LEAVES = 8  # so that a byte has a bit for each
_ROWS_AT_ONCE = 512


class Tree(msgspec.Struct, array_like=True):
    """Leaves run from left to right, and a row goes right where feature > threshold."""

    splits: list[tuple[int, float, int]]  # feature, threshold, bit mask of the leaves on the left
    leaves: list[int]  # log-odds, in thousandths


class Forest:
    """Boosted decision trees, evaluated with a few array operations (the QuickScorer method).

    All splits are tested at once. Each that sends a row to the right rules out the leaves on its
    left, and the row's leaf is the first one that remains.
    """

    def __init__(self, trees: Sequence[Tree]) -> None:
        splits = np.zeros((3, MOST_LEAVES - 1, len(trees)))
        leaves = np.zeros((len(trees), MOST_LEAVES))
        for number, tree in enumerate(trees):
            splits[:, : len(tree.splits), number] = np.reshape(tree.splits, (-1, 3)).T
            leaves[number, : len(tree.leaves)] = tree.leaves
        # Many trees ask the same question, so each is put only once.
        questions, asked = np.unique(splits[:2].reshape(2, -1), axis=1, return_inverse=True)
        self._features = questions[0].astype(np.intp)
        self._thresholds = questions[1].astype(np.float32)[:, None]
        self._asked = asked.reshape(splits.shape[1:])
        self._left = splits[2].astype(np.uint8)[:, :, None]
        self._leaves = leaves.ravel() / 1000
        self._offsets = np.arange(len(trees))[:, None] * MOST_LEAVES
        self._first_remaining = np.array(
            [(~mask & mask + 1).bit_length() - 1 for mask in range(256)]
        )

    def probabilities(self, rows: Matrix) -> Floats:
        odds = np.empty(len(rows))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            batch = slice(start, start + _ROWS_AT_ONCE)
            answers = rows.T[:, batch].take(self._features, axis=0) > self._thresholds
            goes_right = answers.view(np.uint8).take(self._asked, axis=0)
            ruled_out = np.bitwise_or.reduce(goes_right * self._left)
            leaves = self._first_remaining.take(ruled_out) + self._offsets
            odds[batch] = self._leaves.take(leaves).sum(axis=0)
        chances: Floats = 1 / (1 + np.exp(-odds))
        return chances


class Weights(msgspec.Struct):
    features: list[str]  # of the second pass, which begin with those of the first
    first: list[Tree]
    second: list[Tree]


class BodyModel:
    def __init__(self, weights: Weights) -> None:
        self.features = weights.features
        self._first, self._second = Forest(weights.first), Forest(weights.second)

    def chances(self, page: BlockFeatures) -> Floats:
        """For each candidate block, the probability that it is part of the story."""
        first = page.first_pass().matrix()
        chances = self._first.probabilities(first)
        if len(doubts := in_doubt(chances)):
            second = page.second_pass(chances, doubts).matrix()
            both = np.concatenate((first.T.take(doubts, axis=1), second.T)).T
            chances[doubts] = self._second.probabilities(both)
        return chances


def in_doubt(chances: Floats) -> Integers:
    """The candidates that are worth a second pass."""
    doubts: Integers = ((chances >= SURELY_NOT * chances.max()) & (chances < SURELY)).nonzero()[0]
    return doubts


@cache
def shipped_model() -> BodyModel:
    content = files(__package__).joinpath(MODEL_FILE).read_bytes()
    return BodyModel(msgspec.json.decode(content, type=Weights))
