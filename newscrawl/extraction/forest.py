"""Boosted decision trees over small whole numbers, evaluated with a few array operations.

Every split that a row fails rules out the leaves on its left, and the row's leaf is the first
one that remains (the QuickScorer method). The leaves that each value of each feature leaves
standing are worked out once, as one bit mask a tree.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

LEVELS = 32  # a feature's values are 0 to LEVELS - 1
MOST_LEAVES = 16
_ROWS_AT_ONCE = 256
_ALL_LEAVES = (1 << MOST_LEAVES) - 1

Floats = NDArray[np.float64]


class Tree(Struct, array_like=True):
    """Leaves run from left to right, and a row goes right where feature > threshold."""

    splits: list[tuple[int, int, int]]  # feature, threshold, bit mask of the leaves on the left
    leaves: list[int]  # log-odds, in thousandths


class Forest:
    def __init__(self, trees: Sequence[Tree]) -> None:
        splits = [(*split, number) for number, tree in enumerate(trees) for split in tree.splits]
        feature, threshold, left, tree_number = np.array(splits).T
        self._used, position = np.unique(feature, return_inverse=True)
        masks = np.full((len(self._used), LEVELS, len(trees)), _ALL_LEAVES, np.uint16)
        np.bitwise_and.at(masks, (position, threshold + 1, tree_number), (~left).astype(np.uint16))
        self._masks = np.bitwise_and.accumulate(masks, axis=1).reshape(-1, len(trees))
        self._feature_offsets = np.arange(len(self._used))[:, None] * LEVELS

        padded = [tree.leaves + [0] * (MOST_LEAVES - len(tree.leaves)) for tree in trees]
        self._leaves = np.array(padded).ravel() / 1000
        self._tree_offsets = np.arange(len(trees)) * MOST_LEAVES
        every_mask = np.arange(_ALL_LEAVES + 1)
        self._first_leaf = np.log2(np.maximum(every_mask & -every_mask, 1)).astype(np.uint8)

    def probabilities(self, features: NDArray[np.uint8]) -> Floats:
        """Score each column of a matrix that has one row a feature."""
        rows = features[self._used] + self._feature_offsets
        odds = np.empty(rows.shape[1])
        for start in range(0, len(odds), _ROWS_AT_ONCE):
            chunk = slice(start, start + _ROWS_AT_ONCE)
            standing = np.bitwise_and.reduce(self._masks.take(rows[:, chunk], axis=0), axis=0)
            leaves = self._first_leaf.take(standing) + self._tree_offsets
            odds[chunk] = self._leaves.take(leaves).sum(axis=1)
        return 1 / (1 + np.exp(-odds))
