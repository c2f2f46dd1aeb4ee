"""How the ground feels at each tick, learnt without labels.

Ground lasts for seconds, while jolts and strides do not. So the directions of the features that change most slowly
are those that tell surfaces apart (slow feature analysis).
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import eigh

from terrain_classifier.features import BLOCKS, describe
from terrain_classifier.imu import Array

from ..messages import progress
from ..parallel import parallel_map
from .ticks import TICKS_IN_WINDOW, Ticks

FEATURES = ("spectral", "coupling", "filters", "quantiles", "magnitudes")
COMPONENTS = 200
# With more components than one in so many ticks, noise alone would seem to change slowly.
TICKS_PER_COMPONENT, FEWEST_COMPONENTS = 20, 12
# Windows on which the components are fitted, which bounds time and memory.
MOST_FITTED = 3000
# Standard deviations. One violent window must not claim a component.
FARTHEST = 5.0
# With fewer ticks than this, the slowest directions are mostly luck, and the largest ones take their place.
FEW_TICKS = 700


def components(drives: Sequence[Ticks]) -> Array:
    """(moving ticks of all drives, k): their features' principal components."""
    total = sum(int(drive.moving.sum()) for drive in drives)
    # The components of windows that overlap are slow waves, whatever the ground.
    fitted = np.vstack(list(_described(drives, step=max(TICKS_IN_WINDOW, -(-total // MOST_FITTED)))))
    mean, spread = fitted.mean(axis=0), fitted.std(axis=0) + 1e-3

    def standard(features: Array) -> Array:
        return ((features - mean) / spread).clip(-FARTHEST, FARTHEST)

    fitted, width = standard(fitted), fitted.shape[1]
    count = int(np.clip(total // TICKS_PER_COMPONENT, FEWEST_COMPONENTS, COMPONENTS))
    axes = eigh(fitted.T @ fitted, subset_by_index=[width - count, width - 1])[1]
    projected = []
    with progress("feeling the ground", total) as advance:
        for features in _described(drives, step=1):
            projected.append(standard(features) @ axes)
            advance(len(features))
    return np.vstack(projected, dtype=float)


def slowest(points: Array, lags: Sequence[int], count: int, most_contrast: float) -> Array:
    """`points` along the `count` directions that change least over `lags` ticks, in units of that change.

    Each counts by the share of its variance that lasts so long. None's variance exceeds `most_contrast`, or one odd
    recording would outweigh all other differences.
    """
    steps = [points[lag:] - points[:-lag] for lag in lags if lag < len(points)] or [points]
    change = np.sum([step.T @ step for step in steps], axis=0) / (2 * sum(map(len, steps)))
    weight = 1 / (1 + (FEW_TICKS / len(points)) ** 2)
    change = weight * change + ((1 - weight) * change.diagonal().mean() + 1e-3) * np.eye(len(change))
    contrasts, directions = eigh(points.T @ points / len(points), change)
    lasting = 1 - 1 / contrasts.clip(1)
    scales = np.sqrt(lasting * most_contrast / contrasts.clip(most_contrast))
    return points @ (directions * scales)[:, -count:]


def _described(drives: Sequence[Ticks], step: int) -> Iterator[Array]:
    """The features of every `step`th moving tick, a batch at a time."""
    batches = (batch for drive in drives for batch in drive.windows(np.flatnonzero(drive.moving)[::step]))
    return parallel_map(_features, batches)


def _features(windows: Array) -> Array:
    """Without those that tell left from right: a turn is no change of ground."""
    return np.hstack([values[:, ~BLOCKS[name].handed] for name, values in describe(windows, FEATURES).items()])
