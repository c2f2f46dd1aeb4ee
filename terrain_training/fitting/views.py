"""Fits each block's view and any discretisation of it, and says which columns a candidate reads."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh, solve

from terrain_classifier.arrays import prefixed
from terrain_classifier.features import BLOCKS, Features

from ..presets import Candidate, Preset
from ..search.rlga import RLGA, DecisionTable
from .sampling import capped, group_means, interleaved_folds

COMPONENTS = 80
# Of the test for handedness.
SHRINKAGE = 0.03
# How strongly the components favour features that persist through a recording.
EMPHASIS = 0.75
# The accuracy that handed features must add to be kept.
HANDED_GAIN = 0.01


class Columns(NamedTuple):
    """Of one view, in the table."""

    discriminants: np.ndarray
    components: np.ndarray
    plain: np.ndarray


class FittedViews(NamedTuple):
    arrays: dict[str, np.ndarray]
    columns: dict[str, Columns]

    def read_by(self, candidate: Candidate) -> tuple[np.ndarray, np.ndarray]:
        """Its columns, and the weight of each in a distance."""
        parts = []
        for view in (self.columns[block] for block in candidate.blocks):
            if candidate.discriminants:
                parts.append((view.discriminants, candidate.discriminants))
            parts += [(view.components[: candidate.components], 1.0), (view.plain, 1.0)]
        gains = [np.full(len(columns), gain, dtype=np.float32) for columns, gain in parts]
        return np.concatenate([columns for columns, _ in parts]), np.concatenate(gains)


def fit_views(
    features: Features, y: np.ndarray, recording: np.ndarray, drive: np.ndarray, preset: Preset
) -> FittedViews:
    fitted, start = FittedViews({}, {}), 0
    for block in preset.blocks:
        mean, spread = features[block].mean(axis=0, dtype=float), features[block].std(axis=0, dtype=float)
        view = {"mean": mean.astype(np.float32), "scale": np.where(spread > 1e-9, spread, 1).astype(np.float32)}
        if block in preset.shrinkage:
            standard = (features[block] - view["mean"]) / view["scale"]
            total, handed = (standard.T @ standard).astype(float), BLOCKS[block].handed
            used = ~handed | (handed.any() and _handedness_tells(standard, total, y, drive, handed))
            discriminants, components = _projections(standard, total, y, recording, used, preset.shrinkage[block])
            view["projection"] = np.hstack([discriminants, components])
            sizes = [discriminants.shape[1], components.shape[1], 0]
        else:
            view["plain"], sizes = np.arange(len(mean), dtype=np.uint16), [0, 0, len(mean)]
        fitted.arrays.update(prefixed(f"view.{block}", view))
        fitted.columns[block] = Columns(*np.split(start + np.arange(sum(sizes)), np.cumsum(sizes)[:-1]))
        start += sum(sizes)
    return fitted


def leading_directions(matrix: np.ndarray, count: int, metric: np.ndarray | None = None) -> np.ndarray:
    """Eigenvectors as columns, the largest eigenvalue first."""
    return eigh(matrix, metric, subset_by_index=[max(len(matrix) - count, 0), len(matrix) - 1])[1][:, ::-1]


def _projections(
    standard: np.ndarray, total: np.ndarray, y: np.ndarray, recording: np.ndarray, used: np.ndarray, shrinkage: float
) -> tuple[np.ndarray, np.ndarray]:
    """Linear discriminants, and principal components of the features that persist through a recording."""
    standard, total = standard[:, used], total[used][:, used] / len(standard)

    def with_unit_variance(directions: np.ndarray) -> np.ndarray:
        full = np.zeros((len(used), directions.shape[1]), dtype=np.float32)
        full[used] = directions / np.sqrt(max(float((directions * (total @ directions)).sum()), 1e-12))
        return full

    # A feature that changes from window to window as much as from drive to drive is mostly noise.
    recordings, shares = group_means(standard, recording)
    persistence = shares @ recordings**2 + 1e-3
    centres, shares = group_means(standard, y)
    within = total - (centres.T * shares) @ centres + np.diag(shrinkage * persistence.mean() / persistence)
    emphasis = persistence**EMPHASIS
    components = leading_directions(total * np.outer(emphasis, emphasis), COMPONENTS) * emphasis[:, None]
    return with_unit_variance(_discriminants(centres - centres.mean(axis=0), within)), with_unit_variance(components)


def _discriminants(centres: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Solved among the classes, which are far fewer than the features."""
    towards = solve(within, centres.T, assume_a="pos")
    separations, mixes = np.linalg.eigh(centres @ towards)
    return towards @ (mixes / np.sqrt(np.abs(separations) + 1e-12))[:, :0:-1]


def _handedness_tells(
    standard: np.ndarray, products: np.ndarray, y: np.ndarray, drive: np.ndarray, handed: np.ndarray
) -> bool:
    """Whether the features that a mirror would flip help on other drives.

    On a symmetric robot they only record which way a drive turned or leant. On a lopsided one they carry signal.
    """
    folds = interleaved_folds(y, drive, 4)
    tests = [folds == fold for fold in np.unique(folds) if (folds != fold).any()]
    means = [group_means(standard[~test], y[~test]) for test in tests]

    def mistakes(used: np.ndarray) -> Iterator[int]:
        """Of linear discriminant analysis on these features, in each fold."""
        for test, (whole, shares) in zip(tests, means, strict=True):
            tested, centres = standard[test][:, used], whole[:, used]
            total = (products[used][:, used] - tested.T @ tested) / (~test).sum()
            within = total - (centres.T * shares) @ centres + SHRINKAGE * np.eye(len(total))
            directions = cho_solve(cho_factor(within), centres.T)
            margins = tested @ directions - 0.5 * (centres * directions.T).sum(axis=1)
            yield int((np.unique(y[~test])[margins.argmax(axis=1)] != y[test]).sum())

    without, least_gain = sum(mistakes(~handed)), HANDED_GAIN * len(y)
    # The larger system is solved only if there are enough mistakes to mend.
    return without > least_gain and without - sum(mistakes(np.ones_like(handed))) > least_gain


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


def fit_intervals(
    table: np.ndarray, y: np.ndarray, views: FittedViews, preset: Preset, seed: int
) -> tuple[dict[str, np.ndarray], list[tuple[np.ndarray, np.ndarray]]]:
    """The arrays for `discretiser`, and the columns and gains that each candidate reads of its output."""
    rows, found = capped(y, MAX_WINDOWS), set()
    table, y = table[rows], y[rows]
    wanted = [views.read_by(candidate) for _, candidate in preset.candidates]
    for columns in _searches(views, np.concatenate([columns for columns, _ in wanted])):
        decision = DecisionTable(table[:, columns], y, max(CANDIDATE_CUTS // len(columns), LEAST_CUTS_PER_COLUMN))
        *_, best = RLGA(decision, np.arange(len(columns)) * GROUPS // len(columns), seed).run(ITERATIONS)
        found |= set(zip(columns[decision.features[best]].tolist(), decision.cuts[best].tolist(), strict=True))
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


def _searches(views: FittedViews, wanted: np.ndarray) -> Iterator[np.ndarray]:
    """The columns of each search."""
    for block, view in views.columns.items():
        # Its discriminants, or its plain features if it has none.
        yield views.read_by(Candidate((block,)))[0]
        components = np.intersect1d(view.components, wanted)
        for start in range(0, len(components), COMPONENTS_AT_ONCE):
            yield components[start : start + COMPONENTS_AT_ONCE]


def _whole_gains(gains: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """In nearly the same proportions, such that each gain times its column's number of cuts is a byte."""
    return np.maximum(1, gains * np.iinfo(np.uint8).max // (gains * counts).max()).astype(np.float32)
