"""Cuts drives into stretches of like ground, and groups those that are alike, with no labels and no model.

Ground lasts for seconds, while jolts and strides do not. So the directions of the features that change most slowly
are those that tell surfaces apart (slow feature analysis). Along them, optimal partitioning finds every likely change,
the faint changes are dropped, and Ward's linkage groups the stretches. Lengths and lags are in hops of about 0.3 s.
"""

import math
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import accumulate, pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import eigh

from terrain_classifier.features import BLOCKS, describe
from terrain_classifier.imu import CHANNELS

from ..messages import progress
from ..parallel import parallel_map
from .windows import HOPS_IN_WINDOW, Windowed

FEATURES = ("spectral", "coupling", "filters", "quantiles", "magnitudes")
# With more principal components than one in so many windows, noise alone would seem to change slowly.
MOST_COMPONENTS, WINDOWS_PER_COMPONENT = 200, 20
# Windows on which the components are fitted, which bounds time and memory.
MOST_FITTED = 3000
# Standard deviations. One violent window must not claim a component.
FARTHEST = 5.0
# The number of slow directions, and the variance of each at the most, or one odd recording would outweigh all others.
DIRECTIONS, MOST_VARIANCE = 30, 4.0
# With fewer windows than this, the slowest directions are mostly luck, so they are shrunk towards the largest ones.
FEW_WINDOWS = 700
# Windows that straddle a change are like neither side, and must not make a stretch of their own. The longest only
# bounds the search: such pieces are joined again.
SHORTEST, LONGEST = 8, 400
# Up to ten seconds, to overlook what varies on one surface, such as turns. Grouping looks twice as far.
LAGS = range(SHORTEST, 32, SHORTEST)
# A cut must take this much off the squared error, and so many times the noise.
PENALTY, PENALTY_IN_NOISE = 40.0, 12.0
# A change with the first contrast is kept however many there are, and one with less than the second never is.
ALWAYS_KEPT, NEVER_KEPT = 2.2, 0.1
# What a person can look through: an hour in five minutes.
STRETCHES_A_MINUTE, MOST_GROUPS = 3.4, 40
# Short drives get more stretches a minute, until they have this few. One minute may also have that many groups, and
# more minutes more, by the root of their number.
FEW_STRETCHES, MOST_A_MINUTE = 24, 5.7
# Groups this close are one, however few there are. Opposite directions are 2 apart.
ALIKE = 0.45
# Of the autoregressive model that places a cut to the sample, and the length on each side that it is fitted on.
ORDER, SIDE = 2, 20


class NoGroup(str, Enum):
    """Why a stretch is in no group, as the page says it."""

    TAKEN_OUT = "In no group"
    BORDER = "Borders, left empty"
    STOP = "Stops"


# Groups are counted from 1, the longest first.
Group = int | NoGroup


def find_stretches(drives: Sequence[Windowed]) -> list[dict[int, Group]]:
    """For each drive, the first sample of each stretch or stop, in order, and its group."""
    runs = [(drive, run) for drive in drives for run in drive.moving_runs()]
    found: dict[Windowed, dict[int, Group]] = {drive: {0: NoGroup.STOP} for drive in drives}
    if runs:
        ends = [0, *accumulate(run.stop - run.start for _, run in runs)]
        minutes = sum((run.stop - run.start) * drive.hop_seconds for drive, run in runs) / 60
        points = _principal_components(drives)
        # The shortest lag at which windows do not overlap shows short stretches.
        likely = _likely_cuts(_slow_features(points, [HOPS_IN_WINDOW]), ends)
        wanted = max(STRETCHES_A_MINUTE * minutes, min(MOST_A_MINUTE * minutes, FEW_STRETCHES))
        cuts = _clearest_cuts(_slow_features(points, LAGS), likely, set(ends), wanted)
        groups = _groups(_slow_features(points, [2 * lag for lag in LAGS]), cuts, minutes)
        for (drive, run), (first, last) in zip(runs, pairwise(cuts.searchsorted(ends)), strict=True):
            edges = _in_samples(drive, cuts[first : last + 1] - cuts[first] + run.start)
            # A stop follows, unless the next run begins on that very sample.
            found[drive].update(zip(edges, [*groups[first:last], NoGroup.STOP], strict=True))
    return list(found.values())


def _principal_components(drives: Sequence[Windowed]) -> np.ndarray:
    """(moving windows of all drives, k)."""
    total = sum(int(drive.moving.sum()) for drive in drives)
    # The components of windows that overlap are slow waves, whatever the ground.
    fitted = np.vstack(list(_features(drives, step=max(HOPS_IN_WINDOW, math.ceil(total / MOST_FITTED)))))
    mean, spread = fitted.mean(axis=0), fitted.std(axis=0) + 1e-3

    def standardised(features: np.ndarray) -> np.ndarray:
        return ((features - mean) / spread).clip(-FARTHEST, FARTHEST)

    fitted, width = standardised(fitted), fitted.shape[1]
    count = int(np.clip(total // WINDOWS_PER_COMPONENT, 1, MOST_COMPONENTS))
    axes = eigh(fitted.T @ fitted, subset_by_index=[width - count, width - 1])[1]
    projected = []
    with progress("comparing the ground", total) as advance:
        for features in _features(drives, step=1):
            projected.append(standardised(features) @ axes)
            advance(len(features))
    return np.vstack(projected, dtype=float)


def _features(drives: Sequence[Windowed], step: int) -> Iterator[np.ndarray]:
    """Of every `step`th moving window, a batch at a time. None tells left from right: a turn is no change of ground."""

    def of(windows: np.ndarray) -> np.ndarray:
        return np.hstack([values[:, ~BLOCKS[name].handed] for name, values in describe(windows, FEATURES).items()])

    return parallel_map(of, (batch for each in drives for batch in each.windows(np.flatnonzero(each.moving)[::step])))


def _slow_features(points: np.ndarray, lags: Sequence[int]) -> np.ndarray:
    """`points` along the directions that change least over `lags`, in units of that change.

    Each is weighted by the share of its variance that lasts so long.
    """
    steps = [points[lag:] - points[:-lag] for lag in lags if lag < len(points)] or [points]
    change = np.sum([step.T @ step for step in steps], axis=0) / (2 * sum(map(len, steps)))
    weight = 1 / (1 + (FEW_WINDOWS / len(points)) ** 2)
    change = weight * change + ((1 - weight) * change.diagonal().mean() + 1e-3) * np.eye(len(change))
    variances, directions = eigh(points.T @ points / len(points), change)
    lasting = 1 - 1 / variances.clip(1)
    scales = np.sqrt(lasting * MOST_VARIANCE / variances.clip(MOST_VARIANCE))
    return points @ (directions * scales)[:, -DIRECTIONS:]


def _likely_cuts(points: np.ndarray, ends: Sequence[int]) -> list[int]:
    """At `ends`, which include both of the points' own, and wherever else the ground may change."""
    noise = ((points[HOPS_IN_WINDOW:] - points[:-HOPS_IN_WINDOW]) ** 2).sum() / (2 * len(points))
    penalty = PENALTY + PENALTY_IN_NOISE * noise
    return [0, *(start + cut for start, stop in pairwise(ends) for cut in _partition(points[start:stop], penalty))]


def _partition(points: np.ndarray, penalty: float) -> list[int]:
    """The ends of the pieces that leave the least squared error and penalty."""
    sums = np.vstack([np.zeros(points.shape[1]), points.cumsum(axis=0)])
    squares = (sums**2).sum(axis=1)
    least, previous = np.append(0, np.full(len(points), np.inf)), np.zeros(len(sums), dtype=int)
    for stop in range(SHORTEST, len(sums)):
        starts = slice(max(0, stop - LONGEST), stop - SHORTEST + 1)
        lengths = stop - np.arange(starts.start, starts.stop)
        totals = least[starts] - (squares[stop] + squares[starts] - 2 * (sums[starts] @ sums[stop])) / lengths
        least[stop], previous[stop] = totals.min() + penalty, starts.start + totals.argmin()
    cuts = [len(points)]
    while cuts[-1]:
        cuts.append(int(previous[cuts[-1]]))
    return cuts[-2::-1]


def _clearest_cuts(points: np.ndarray, cuts: list[int], fixed: set[int], wanted: float) -> np.ndarray:
    """Drops from `cuts` the faintest that is not `fixed`, again and again, until `wanted` stretches are left."""
    sums = np.vstack([np.zeros(points.shape[1]), points.cumsum(axis=0)])

    def contrast(index: int) -> float:
        if cuts[index] in fixed:
            return math.inf
        start, cut, stop = cuts[index - 1 : index + 2]
        left, right = (sums[cut] - sums[start]) / (cut - start), (sums[stop] - sums[cut]) / (stop - cut)
        # Relative to how unusual both sides are, since rough ground also varies more.
        difference = (left - right) @ (left - right) / (left @ left + right @ right + 1e-9)
        return difference * np.sqrt((cut - start) * (stop - cut) / (stop - start))

    contrasts = np.array([contrast(index) for index in range(len(cuts))])
    while contrasts.min() < (ALWAYS_KEPT if len(cuts) - 1 > wanted else NEVER_KEPT):
        faintest = int(contrasts.argmin())
        del cuts[faintest]
        contrasts = np.delete(contrasts, faintest)
        contrasts[[faintest - 1, faintest]] = contrast(faintest - 1), contrast(faintest)
    return np.array(cuts)


def _groups(points: np.ndarray, cuts: np.ndarray, minutes: float) -> list[int]:
    """By the direction in which each stretch departs from the average ground."""
    if len(cuts) == 2:
        return [1]
    sums = np.add.reduceat(points, cuts[:-1])
    tree = linkage(sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9), "ward")
    most = int(np.clip(MOST_A_MINUTE * np.sqrt(minutes), 1, MOST_GROUPS))
    needed = tree[-most, 2] if len(tree) >= most else 0.0
    clusters = fcluster(tree, max(needed, ALIKE), "distance") - 1
    longest_first = np.argsort(-np.bincount(clusters, np.diff(cuts)), kind="stable")
    return (np.argsort(longest_first)[clusters] + 1).tolist()


def _in_samples(drive: Windowed, cuts: np.ndarray) -> list[int]:
    """The rougher side dominates a window, so a cut between windows may be half a window into the smoother side."""
    edges = drive.starts[cuts].tolist()
    for number in range(1, len(cuts) - 1):
        before, cut, after = cuts[number - 1 : number + 2]
        start, stop = max(before + 1, cut - SIDE) * drive.hop, min(after - 1, cut + SIDE) * drive.hop
        exact = _exact_cut(drive.samples[start:stop], cut * drive.hop - start, drive.window // 2)
        edges[number] = round((start + exact) * drive.ratio)
    return edges


def _exact_cut(samples: np.ndarray, cut: int, reach: int) -> int:
    """The sample within `reach` of `cut` up to which the left side predicts the signal better than the right one."""
    rows = sliding_window_view(samples, ORDER + 1, axis=0).swapaxes(1, 2).reshape(len(samples) - ORDER, -1)
    low, high = cut - reach - ORDER, cut + reach - ORDER
    left, right = (_negative_log_likelihood(rows[low:high], side) for side in (rows[:low], rows[high:]))
    return cut - reach + 1 + int(np.cumsum(left - right).argmin())


def _negative_log_likelihood(rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Of each row's last sample, given those before, under a Student's t model of the `known` rows."""
    covariance = np.cov(known.T)
    factor = np.linalg.cholesky(covariance + np.diag(1e-4 * covariance.diagonal() + 1e-12))
    last = slice(-len(CHANNELS), None)
    errors = np.linalg.solve(factor, (rows - known.mean(axis=0)).T)[last]
    return np.log(factor.diagonal()[last]).sum() + len(CHANNELS) * np.log1p((errors**2).mean(axis=0))
