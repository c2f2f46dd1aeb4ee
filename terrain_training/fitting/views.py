"""Fits each block's view, and says which columns of the views' table a candidate reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, solve

from terrain_classifier.arrays import prefixed
from terrain_classifier.features import BLOCKS, Features
from terrain_classifier.imu import Array

from ..presets import Candidate, Preset
from .sampling import group_means, interleaved_folds

COMPONENTS = 80
# Of the test for handedness.
SHRINKAGE = 0.03
# How strongly the components favour features that persist through a recording.
EMPHASIS = 0.75
# The accuracy that handed features must add to be kept.
HANDED_GAIN = 0.01


class Columns(NamedTuple):
    """Of one view, in the table."""

    discriminants: Array
    components: Array
    plain: Array


class FittedViews(NamedTuple):
    arrays: dict[str, Array]
    columns: dict[str, Columns]

    def read_by(self, candidate: Candidate) -> tuple[Array, Array]:
        """Its columns, and the weight of each in a distance."""
        parts = []
        for view in (self.columns[block] for block in candidate.blocks):
            if candidate.discriminants:
                parts.append((view.discriminants, candidate.discriminants))
            parts += [(view.components[: candidate.components], 1.0), (view.plain, 1.0)]
        gains = [np.full(len(columns), gain, dtype=np.float32) for columns, gain in parts]
        return np.concatenate([columns for columns, _ in parts]), np.concatenate(gains)

    def most_telling(self, blocks: Sequence[str]) -> Array:
        """The discriminants of these blocks, or the plain features of those that have none."""
        return self.read_by(Candidate(tuple(blocks)))[0]


def fit_views(features: Features, y: Array, recording: Array, drive: Array, preset: Preset) -> FittedViews:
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


def leading_directions(matrix: Array, count: int, metric: Array | None = None) -> Array:
    """Eigenvectors as columns, the largest eigenvalue first."""
    return eigh(matrix, metric, subset_by_index=[max(len(matrix) - count, 0), len(matrix) - 1])[1][:, ::-1]


def _projections(
    standard: Array, total: Array, y: Array, recording: Array, used: Array, shrinkage: float
) -> tuple[Array, Array]:
    """Linear discriminants, and principal components of the features that persist through a recording."""
    standard, total = standard[:, used], total[used][:, used] / len(standard)

    def with_unit_variance(directions: Array) -> Array:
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


def _discriminants(centres: Array, within: Array) -> Array:
    """Solved among the classes, which are far fewer than the features."""
    towards = solve(within, centres.T, assume_a="pos")
    separations, mixes = np.linalg.eigh(centres @ towards)
    return towards @ (mixes / np.sqrt(np.abs(separations) + 1e-12))[:, :0:-1]


def _handedness_tells(standard: Array, products: Array, y: Array, drive: Array, handed: Array) -> bool:
    """Whether the features that a mirror would flip help on other drives.

    On a symmetric robot they only record which way a drive turned or leant. On a lopsided one they carry signal.
    """
    folds, gain = interleaved_folds(y, drive, 4), 0
    for test in (folds == fold for fold in np.unique(folds)):
        if test.all():
            continue
        tested = standard[test]
        centres, shares = group_means(standard[~test], y[~test])
        total = (products - tested.T @ tested) / (~test).sum()
        within = total - (centres.T * shares) @ centres + SHRINKAGE * np.eye(len(handed))
        for sign, used in ((1, np.ones(len(handed), dtype=bool)), (-1, ~handed)):
            directions = solve(within[used][:, used], centres[:, used].T, assume_a="pos")
            margins = tested[:, used] @ directions - 0.5 * (centres[:, used] * directions.T).sum(axis=1)
            gain += sign * int((np.unique(y[~test])[margins.argmax(axis=1)] == y[test]).sum())
    return gain > HANDED_GAIN * len(y)
