"""Candidate cut points, the rough-set check of a choice among them, and entropy-based cuts."""

import numpy as np
from scipy.special import entr

from terrain_classifier.imu import Array

_CLASS_BITS = np.uint64(6)
# The share of the values at either end that does not widen the intervals.
OUTLYING = 0.005


def candidate_cuts(x: Array, per_feature: int) -> tuple[Array, Array]:
    """(feature of each cut, its value): between neighbouring values, thinned to equal widths.

    Equal frequencies would leave no cut in the tails, where a rare class lies.
    """
    features, cuts = [], []
    for feature, column in enumerate(x.T):
        values = np.unique(column)
        below = np.arange(len(values) - 1)
        if len(below) > per_feature:
            low, high = np.quantile(column, [OUTLYING, 1 - OUTLYING])
            wanted = np.linspace(low, high, per_feature + 2)[1:-1]
            below = np.unique((values.searchsorted(wanted) - 1).clip(0, below[-1]))
        middles = (values[below] + values[below + 1]) / 2
        cuts.append(np.where(middles < values[below + 1], middles, values[below]))
        features.append(np.full(len(below), feature))
    return np.concatenate(features), np.concatenate(cuts)


class DecisionTable:
    """Rows that no chosen cut separates form one cell. A chromosome is one bool per candidate cut."""

    def __init__(self, x: Array, y: Array, per_feature: int) -> None:
        self.features, self.cuts = candidate_cuts(x, per_feature)
        self.above = np.ascontiguousarray((x[:, self.features] > self.cuts).T)
        self.y = np.unique(y, return_inverse=True)[1]
        self.classes = int(self.y.max()) + 1
        # A cell's key is a sum of random 58-bit numbers, one per cut passed; the low bits carry the class.
        keys = np.random.default_rng(0).integers(0, 2**58, len(self.cuts), dtype=np.uint64) << _CLASS_BITS
        self._terms = self.above * keys[:, None]
        self._original = self._boundaries(np.ones(len(self.cuts), dtype=bool))

    def kept_approximations(self, chromosome: Array) -> int:
        """How many of the classes' lower and upper approximations are as with every cut: 2 * classes at best."""
        # Dropping cuts only merges cells, so a set is unchanged exactly when its size is.
        return int((self._boundaries(chromosome) == self._original).sum())

    def inconsistencies(self, chromosome: Array) -> int:
        """Rows that are not of their cell's commonest class."""
        counts = self._mixed_cells(chromosome)
        return int(counts.sum() - counts.max(axis=1).sum())

    def _boundaries(self, chromosome: Array) -> Array:
        """(2, classes): rows missing from each lower approximation, and strangers in each upper one."""
        counts = self._mixed_cells(chromosome)
        own = counts.sum(axis=0)
        return np.array([own, counts.sum(axis=1) @ (counts > 0) - own])

    def _mixed_cells(self, chromosome: Array) -> Array:
        """(cells, classes) counts, for the cells that hold more than one class."""
        keys = np.sort(self._terms[chromosome].sum(axis=0, dtype=np.uint64) + self.y.astype(np.uint64))
        cells = keys >> _CLASS_BITS
        clash = (cells[1:] == cells[:-1]) & (keys[1:] != keys[:-1])
        mixed = np.unique(cells[1:][clash])
        bounds = (mixed << _CLASS_BITS)[:, None] + np.arange(self.classes + 1, dtype=np.uint64)
        return np.diff(np.searchsorted(keys, bounds), axis=1)


def entropy_scheme(table: DecisionTable) -> Array:
    """Fayyad and Irani's recursive splits with the MDL stop, among the table's candidates."""
    chosen = np.zeros(len(table.cuts), dtype=bool)
    truth = np.eye(table.classes)[table.y]
    total = truth.sum(axis=0)
    below = total - np.array([truth[above].sum(axis=0) for above in table.above]).reshape(-1, table.classes)

    def split(cuts: Array, start: Array, end: Array) -> None:
        if len(cuts) == 0:
            return
        left, right, whole = below[cuts] - start, end - below[cuts], end - start
        best = int((_bits(left) * left.sum(axis=1) + _bits(right) * right.sum(axis=1)).argmin())
        parts, rows = np.array([left[best], right[best]]), whole.sum()
        gain = _bits(whole) - _bits(parts) @ parts.sum(axis=1) / rows
        kinds = np.count_nonzero(whole)
        cost = np.log2(3.0**kinds - 2) - kinds * _bits(whole) + np.count_nonzero(parts, axis=1) @ _bits(parts)
        if gain > (np.log2(rows - 1) + cost) / rows:
            chosen[cuts[best]] = True
            split(cuts[:best], start, below[cuts[best]])
            split(cuts[best + 1 :], below[cuts[best]], end)

    for feature in np.unique(table.features):
        split(np.flatnonzero(table.features == feature), np.zeros(table.classes), total)
    return chosen


def _bits(counts: Array) -> Array:
    return entr(counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)).sum(axis=-1) / np.log(2)
