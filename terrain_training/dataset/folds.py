"""Which windows are held out together. Every training side keeps every surface."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from terrain_classifier.imu import Array

from .examples import Examples

FOLDS = 5
# Rows in neither side of any split: outside the data, or in the gap between two blocks of time.
UNUSED = -1


@dataclass(frozen=True)
class Split:
    """Two masks over the examples."""

    train: Array
    test: Array


@dataclass(frozen=True)
class Folds:
    of_row: Array
    leaky: list[int]
    """Classes of which one drive lies in several folds, because they have too few drives to hold one out."""

    def splits(self) -> list[Split]:
        used = self.of_row != UNUSED
        return [Split(used & (self.of_row != fold), self.of_row == fold) for fold in np.unique(self.of_row[used])]


def by_drive(examples: Examples, rows: Array, count: int, given: Array | None = None) -> Folds:
    """Folds of the masked rows: as `given` for each row, or else of whole drives, balanced within each surface."""
    of_row = np.where(rows, _balanced(examples, rows, count) if given is None else given, UNUSED)
    used = len(np.unique(of_row[rows]))
    leaky = _uncovered(examples, of_row, least=_gap(examples) * 4 or 2)
    blocks = used if used > 1 and len(leaky) < len(examples.classes) else count
    for label in leaky:
        own = np.flatnonzero(rows & (examples.y == label))
        of_row[own] = _blocks(examples.moving[own], blocks, _gap(examples))
    return Folds(of_row, leaky)


def within(examples: Examples, folds: Folds, rows: Array) -> Folds:
    """The folds that remain inside a training side. Reusing them lets two outer folds share one fit."""
    of_row = np.where(rows, folds.of_row, UNUSED)
    used = of_row != UNUSED
    of_row[used] = np.unique(of_row[used], return_inverse=True)[1] % FOLDS
    return by_drive(examples, rows, FOLDS) if _uncovered(examples, of_row, least=1) else Folds(of_row, folds.leaky)


def by_window(examples: Examples, rows: Array, count: int, seed: int) -> Folds:
    """Shuffled, stratified folds of windows. Neighbours land on both sides, so scores are optimistic."""
    of_row, random = np.full(len(rows), UNUSED), np.random.default_rng(seed)
    for label in range(len(examples.classes)):
        own = random.permutation(np.flatnonzero(rows & (examples.y == label)))
        of_row[own] = np.arange(len(own)) % count
    return Folds(of_row, list(range(len(examples.classes))))


def _balanced(examples: Examples, rows: Array, count: int) -> Array:
    of_row, own = np.zeros(len(rows), dtype=int), np.flatnonzero(rows)
    y, drive = examples.y[own], examples.drive[own]
    # No more folds than the best-covered surface has drives, so that each fold holds more than one surface.
    count = min(count, np.bincount(y).max(), max(len(np.unique(drive[y == label])) for label in np.unique(y)))
    if count > 1:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # `_uncovered` deals with those.
            for fold, (_, test) in enumerate(StratifiedGroupKFold(int(count)).split(own, y, drive)):
                of_row[own[test]] = fold
    return of_row


def _uncovered(examples: Examples, of_row: Array, least: int) -> list[int]:
    """Classes of which some fold would leave fewer than `least` rows to train on."""
    usable = (of_row != UNUSED) & examples.moving
    counts = [np.bincount(of_row[usable & (examples.y == c)], minlength=1) for c in range(len(examples.classes))]
    return [label for label, per_fold in enumerate(counts) if per_fold.sum() - per_fold.max() < least]


def _gap(examples: Examples) -> int:
    """Rows dropped between blocks, so that most of a window's length lies between them."""
    return 2 * (examples.cutter.per_window - 1)


def _blocks(moving: Array, count: int, gap: int) -> Array:
    """Blocks of time with equal amounts of motion."""
    total = int(moving.sum())
    count = max(2, min(count, total // max(2 * gap, 1)))
    blocks = np.maximum(np.cumsum(moving) - 1, 0) * count // max(total, 1)
    for start in np.flatnonzero(np.diff(blocks)) + 1:
        blocks[max(0, start - gap) : start] = UNUSED
    return blocks
