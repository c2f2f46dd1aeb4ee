"""Which windows are held out together. Every training side keeps every surface."""

from dataclasses import dataclass

import numpy as np

from terrain_classifier.imu import Array

from .examples import Examples

FOLDS = 5
# Rows in neither side of any split: outside the data, or in the gap between two blocks of time.
UNUSED = -1
SHUFFLED_REPEATS, SHUFFLED_TEST_SHARE = 3, 0.3


@dataclass(frozen=True)
class Split:
    """Two masks over the examples."""

    train: Array
    test: Array


@dataclass(frozen=True)
class Folds:
    of_row: Array
    blocked: list[int]
    """Classes with too few recordings to hold one out, which are split into blocks of time instead."""

    def splits(self) -> list[Split]:
        used = self.of_row != UNUSED
        return [Split(used & (self.of_row != fold), self.of_row == fold) for fold in np.unique(self.of_row[used])]


def by_recording(examples: Examples, rows: Array, count: int, given: Array | None = None) -> Folds:
    """Folds of the masked rows: as `given` for each recording, or else balanced within each surface."""
    of_unit = _balanced(examples, rows, count) if given is None else given
    of_row = np.where(rows, of_unit[examples.unit], UNUSED)
    used = len(np.unique(of_row[rows]))
    blocked = _uncovered(examples, of_row, least=_gap(examples) * 4 or 2)
    blocks = used if used > 1 and len(blocked) < len(examples.classes) else count
    for label in blocked:
        own = np.flatnonzero(rows & (examples.y == label))
        of_row[own] = _blocks(examples.moving[own], blocks, _gap(examples))
    return Folds(of_row, blocked)


def without(examples: Examples, folds: Folds, rows: Array) -> Folds:
    """The folds that remain inside a training side. Reusing them lets two outer folds share one fit."""
    of_row = np.where(rows, folds.of_row, UNUSED)
    used = of_row != UNUSED
    of_row[used] = np.unique(of_row[used], return_inverse=True)[1] % FOLDS
    return by_recording(examples, rows, FOLDS) if _uncovered(examples, of_row, least=1) else Folds(of_row, [])


def by_window(examples: Examples, rows: Array, count: int, seed: int) -> Folds:
    """Shuffled, stratified folds of windows. Neighbours land on both sides, so scores are optimistic."""
    of_row, random = np.full(len(rows), UNUSED), np.random.default_rng(seed)
    for label in range(len(examples.classes)):
        own = random.permutation(np.flatnonzero(rows & (examples.y == label)))
        of_row[own] = np.arange(len(own)) % count
    return Folds(of_row, [])


def shuffled_splits(examples: Examples, seed: int) -> list[Split]:
    """The NHEL paper's protocol: repeated random 7:3 splits of windows."""
    splits = []
    for repeat in range(SHUFFLED_REPEATS):
        tenth = by_window(examples, examples.scored, 10, seed + repeat).of_row
        test = np.isin(tenth, np.linspace(1, 8, round(10 * SHUFFLED_TEST_SHARE)).astype(int))
        splits.append(Split(examples.scored & ~test, test))
    return splits


def _balanced(examples: Examples, rows: Array, count: int) -> Array:
    """Longest first, each recording goes to the fold that has the least of its surface."""
    sizes = np.bincount(examples.unit[rows], minlength=len(examples.recordings))
    loads = {recording.label: np.zeros(count) for recording in examples.recordings}
    folds = np.zeros(len(sizes), dtype=int)
    for unit in np.argsort(-sizes, kind="stable"):
        load = loads[examples.recordings[unit].label]
        folds[unit] = load.argmin()
        load[folds[unit]] += sizes[unit]
    return folds


def _uncovered(examples: Examples, of_row: Array, least: int) -> list[int]:
    """Classes of which some fold would leave fewer than `least` rows to train on."""
    usable = (of_row != UNUSED) & examples.moving
    counts = [np.bincount(of_row[usable & (examples.y == c)], minlength=1) for c in range(len(examples.classes))]
    return [label for label, per_fold in enumerate(counts) if per_fold.sum() - per_fold.max() < least]


def _gap(examples: Examples) -> int:
    """Rows dropped between blocks, so that most of a window's length lies between them."""
    return 2 * (examples.per_window - 1)


def _blocks(moving: Array, count: int, gap: int) -> Array:
    """Blocks of time with equal amounts of motion."""
    total = int(moving.sum())
    count = max(2, min(count, total // max(2 * gap, 1)))
    blocks = np.maximum(np.cumsum(moving) - 1, 0) * count // max(total, 1)
    for start in np.flatnonzero(np.diff(blocks)) + 1:
        blocks[max(0, start - gap) : start] = UNUSED
    return blocks
