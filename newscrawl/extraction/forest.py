"""Boosted decision trees, evaluated with a few array operations.

All splits are tested at once. Each that sends a row to the right rules out the leaves on its
left, and the row's leaf is the first one that remains (the QuickScorer method).
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

MOST_LEAVES = 8  # so that a byte has a bit for each
_ROWS_AT_ONCE = 512

Floats = NDArray[np.float64]
Matrix = NDArray[np.float32]


class Tree(Struct, array_like=True):
    """Leaves run from left to right, and a row goes right where feature > threshold."""

    splits: list[tuple[int, float, int]]  # feature, threshold, bit mask of the leaves on the left
    leaves: list[int]  # log-odds, in thousandths


class Forest:
    def __init__(self, trees: Sequence[Tree]) -> None:
        splits = np.zeros((3, MOST_LEAVES - 1, len(trees)))
        leaves = np.zeros((len(trees), MOST_LEAVES))
        for number, tree in enumerate(trees):
            splits[:, : len(tree.splits), number] = np.reshape(tree.splits, (-1, 3)).T
            leaves[number, : len(tree.leaves)] = tree.leaves
        self._features = splits[0].astype(np.intp)
        self._thresholds = splits[1].astype(np.float32)
        self._left = splits[2].astype(np.uint8)
        self._leaves = leaves.ravel() / 1000
        self._offsets = np.arange(len(trees)) * MOST_LEAVES
        self._first_remaining = np.array(
            [(~mask & mask + 1).bit_length() - 1 for mask in range(256)]
        )

    def probabilities(self, rows: Matrix) -> Floats:
        odds = np.empty(len(rows))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            batch = slice(start, start + _ROWS_AT_ONCE)
            goes_right = rows[batch].take(self._features, axis=1, mode="wrap") > self._thresholds
            ruled_out = np.bitwise_or.reduce(goes_right.view(np.uint8) * self._left, axis=1)
            leaves = self._first_remaining.take(ruled_out) + self._offsets
            odds[batch] = self._leaves.take(leaves).sum(axis=1)
        chances: Floats = 1 / (1 + np.exp(-odds))
        return chances
