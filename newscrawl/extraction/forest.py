"""Boosted decision trees over small whole numbers, evaluated with a few array operations.

All splits are tested at once. Each that sends a row to the right rules out the leaves on its
left, and the row's leaf is the first one that remains (the QuickScorer method).
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

LEVELS = 32  # a feature's values are 0 to LEVELS - 1
MOST_LEAVES = 16
_COLUMNS_AT_ONCE = 256

Floats = NDArray[np.float64]


class Tree(Struct, array_like=True):
    """Leaves run from left to right, and a row goes right where feature > threshold."""

    splits: list[tuple[int, int, int]]  # feature, threshold, bit mask of the leaves on the left
    leaves: list[int]  # log-odds, in thousandths


class Forest:
    def __init__(self, trees: Sequence[Tree]) -> None:
        splits = np.zeros((3, MOST_LEAVES - 1, len(trees)), np.intp)
        leaves = np.zeros((len(trees), MOST_LEAVES))
        for number, tree in enumerate(trees):
            splits[:, : len(tree.splits), number] = np.reshape(tree.splits, (-1, 3)).T
            leaves[number, : len(tree.leaves)] = tree.leaves
        self._features = splits[0].ravel()
        self._thresholds = splits[1].astype(np.uint8)
        self._left = splits[2].astype(np.uint16)
        self._leaves = leaves.ravel() / 1000
        self._offsets = np.arange(len(trees), dtype=np.uint16) * np.uint16(MOST_LEAVES)

    def probabilities(self, features: NDArray[np.uint8]) -> Floats:
        """Score each column of a matrix that has one row a feature."""
        starts = range(0, features.shape[1], _COLUMNS_AT_ONCE)
        odds = [self._odds(features[:, start : start + _COLUMNS_AT_ONCE]) for start in starts]
        return 1 / (1 + np.exp(-np.concatenate(odds)))

    def _odds(self, features: NDArray[np.uint8]) -> Floats:
        values = np.ascontiguousarray(features.take(self._features, axis=0).T)
        goes_right = values.reshape(-1, *self._thresholds.shape) > self._thresholds
        ruled_out = np.bitwise_or.reduce(goes_right * self._left, axis=1)
        first_left = np.bitwise_count(ruled_out & ~(ruled_out + 1))
        odds: Floats = self._leaves.take(first_left + self._offsets).sum(axis=1)
        return odds
