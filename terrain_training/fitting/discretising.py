"""Applies RLGA where it can work: to a few columns at a time.

Among hundreds of features, two dozen cuts tell any training windows apart and say nothing about new ones.
"""

from collections.abc import Iterator

import numpy as np

from terrain_classifier.imu import Array

from ..presets import Preset
from ..search.rlga import RLGA
from .sampling import capped
from .views import FittedViews

MAX_WINDOWS = 2000
# Q-learning chooses among subsets of at most this many groups of columns.
GROUPS = 6
# Candidate cuts in one search, and the fewest that any column gets.
CANDIDATE_CUTS, LEAST_CUTS_PER_COLUMN = 40, 3
COMPONENTS_AT_ONCE = 8
# A tenth of the paper's, since the searches are many and small.
ITERATIONS = 50
# This power keeps a few wide columns, whose intervals are coarse, from ruling a distance.
SPREAD_POWER = 0.75
# Of a column's interval numbers, so that one which is nearly constant gets no huge gain.
LEAST_SPREAD = 0.4
LARGEST_BYTE = 255


def fit_intervals(
    table: Array, y: Array, views: FittedViews, preset: Preset, seed: int
) -> tuple[dict[str, Array], list[tuple[Array, Array]]]:
    """The arrays of `Intervals`, and the columns and gains that each candidate reads of their output."""
    rows, found = capped(y, MAX_WINDOWS), set()
    table, y = table[rows], y[rows]
    wanted = [views.read_by(candidate) for _, candidate in preset.candidates]
    for columns in _searches(views, np.concatenate([columns for columns, _ in wanted])):
        per_column = max(CANDIDATE_CUTS // len(columns), LEAST_CUTS_PER_COLUMN)
        search = RLGA(iterations=ITERATIONS, cuts_per_feature=per_column, seed=seed)
        search.fit(table[:, columns], y, np.arange(len(columns)) * GROUPS // len(columns))
        found |= set(zip(columns[search.features_].tolist(), search.cuts_.tolist(), strict=True))
    cut_columns, cuts = map(np.array, zip(*sorted(found), strict=True))

    kept, counts = np.unique(cut_columns, return_counts=True)
    spreads = table[:, kept].std(axis=0)
    cut_spreads = np.array([cuts[cut_columns == column].searchsorted(table[:, column]).std() for column in kept])
    read = []
    for columns, gains in wanted:
        _, places, own = np.intersect1d(kept, columns, return_indices=True)
        steps = (gains[own] * spreads[places]) ** SPREAD_POWER / np.maximum(cut_spreads[places], LEAST_SPREAD)
        read.append((places, _whole_gains(steps, counts[places])))
    return {"columns": cut_columns.astype(np.uint16), "cuts": cuts.astype(np.float32)}, read


def _searches(views: FittedViews, wanted: Array) -> Iterator[Array]:
    """The columns of each search."""
    for block, view in views.columns.items():
        yield views.most_telling([block])
        components = np.intersect1d(view.components, wanted)
        for start in range(0, len(components), COMPONENTS_AT_ONCE):
            yield components[start : start + COMPONENTS_AT_ONCE]


def _whole_gains(gains: Array, counts: Array) -> Array:
    """In nearly the same proportions, such that each gain times its column's number of cuts is a byte."""
    return np.maximum(1, gains * LARGEST_BYTE // (gains * counts).max()).astype(np.float32)
