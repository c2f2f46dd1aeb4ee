"""Applies RLGA where it can work: to a few discriminants, with many candidate cuts on each.

Among hundreds of features, two dozen cuts tell any training windows apart and say nothing about new ones.
"""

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
CANDIDATE_CUTS, LEAST_CUTS_PER_COLUMN = 256, 3


def fit_intervals(
    table: Array, y: Array, views: FittedViews, preset: Preset, seed: int
) -> tuple[dict[str, Array], list[tuple[Array, Array]]]:
    """The arrays of `Intervals`, and the columns and gains that each candidate reads of their output."""
    rows, found = capped(y, MAX_WINDOWS), set()
    for block in preset.blocks:
        columns = views.most_telling([block])
        search = RLGA(cuts_per_feature=max(CANDIDATE_CUTS // len(columns), LEAST_CUTS_PER_COLUMN), seed=seed)
        search.fit(table[rows][:, columns], y[rows], np.arange(len(columns)) * GROUPS // len(columns))
        found |= set(zip(columns[search.features_].tolist(), search.cuts_.tolist(), strict=True))
    cut_columns, cuts = map(np.array, zip(*sorted(found), strict=True))

    kept, read = np.unique(cut_columns), []
    for _, candidate in preset.candidates:
        columns = np.flatnonzero(np.isin(kept, views.most_telling(candidate.blocks)))
        read.append((columns, np.ones(len(columns), dtype=np.float32)))
    return {"columns": cut_columns.astype(np.uint16), "cuts": cuts.astype(np.float32)}, read
