"""Finds where the ground changes: every likely change first, then only the clearest, each placed to the sample."""

import heapq
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from terrain_classifier.imu import CHANNELS, Array

from .ticks import TICKS_IN_WINDOW

# Ticks. Windows that straddle a change are like neither side, and must not make a stretch of their own.
SHORTEST = 8
# Ticks. It only bounds the search: `clearest` joins such pieces again.
LONGEST = 400
# A cut must take this much off the squared error, and so many times the noise.
PENALTY, PENALTY_IN_NOISE = 40.0, 12.0
# A change at least this clear is kept, however many stretches there are.
ALWAYS_KEPT = 2.6
# One that is less clear than this never is.
NEVER_KEPT = 0.1
_AT_ONCE = 128
# Samples from which `exact` predicts the next.
_MEMORY = 2


def likely(points: Array, ends: Sequence[int]) -> list[int]:
    """Cuts at `ends`, which include both of the points' own, and wherever else the ground may change."""
    noise = ((points[TICKS_IN_WINDOW:] - points[:-TICKS_IN_WINDOW]) ** 2).sum() / (2 * len(points))
    penalty = PENALTY + PENALTY_IN_NOISE * noise
    return [0, *(start + cut for start, stop in pairwise(ends) for cut in _partition(points[start:stop], penalty))]


def _partition(points: Array, penalty: float) -> list[int]:
    """The ends of the pieces that leave the least squared error and penalty (optimal partitioning)."""
    count = len(points)
    sums = np.vstack([np.zeros(points.shape[1]), points.cumsum(axis=0)])
    squares = np.einsum("ij,ij->i", sums, sums)
    least, previous = np.full(count + 1, np.inf), np.zeros(count + 1, dtype=int)
    least[0] = 0
    for first in range(SHORTEST, count + 1, _AT_ONCE):
        stops = np.arange(first, min(first + _AT_ONCE, count + 1))
        starts = np.arange(max(0, first - LONGEST), stops[-1])
        lengths = stops[:, None] - starts
        explained = (squares[stops, None] + squares[starts] - 2 * sums[stops] @ sums[starts].T) / lengths.clip(1)
        for stop, costs in zip(stops, np.where(lengths >= SHORTEST, penalty - explained, np.inf), strict=True):
            totals = least[starts[0] : stops[-1]] + costs
            best = totals.argmin()
            least[stop], previous[stop] = totals[best], starts[best]
    cuts = [count]
    while cuts[-1]:
        cuts.append(int(previous[cuts[-1]]))
    return cuts[-2::-1]


def clearest(points: Array, cuts: Sequence[int], fixed: set[int], wanted: float) -> list[int]:
    """Drops the faintest cut that is not `fixed`, again and again, until `wanted` stretches are left."""
    sums = np.vstack([np.zeros(points.shape[1]), points.cumsum(axis=0)])
    after, before = dict(pairwise(cuts)), dict(pairwise(reversed(cuts)))

    def weighed(cut: int) -> tuple[float, int, int, int]:
        start, stop = before[cut], after[cut]
        left, right = (sums[cut] - sums[start]) / (cut - start), (sums[stop] - sums[cut]) / (stop - cut)
        # Relative to how unusual both sides are, since rough ground also varies more.
        contrast = (left - right) @ (left - right) / (left @ left + right @ right + 1e-9)
        return contrast * np.sqrt((cut - start) * (stop - cut) / (stop - start)), cut, start, stop

    queue = sorted(weighed(cut) for cut in cuts if cut not in fixed)
    while queue and queue[0][0] < (ALWAYS_KEPT if len(after) > wanted else NEVER_KEPT):
        _, cut, start, stop = heapq.heappop(queue)
        if (before.get(cut), after.get(cut)) == (start, stop):
            del before[cut], after[cut]
            after[start], before[stop] = stop, start
            for neighbour in {start, stop} - fixed:
                heapq.heappush(queue, weighed(neighbour))
    return [*sorted(after), cuts[-1]]


def exact(samples: Array, cut: int, reach: int) -> int:
    """The sample within `reach` of `cut` up to which the left side predicts the signal better than the right one.

    A window is a second long, and the rougher side dominates it, so a cut between windows lies on the smoother side.
    """
    rows = sliding_window_view(samples, _MEMORY + 1, axis=0).swapaxes(1, 2).reshape(len(samples) - _MEMORY, -1)
    low, high = cut - reach - _MEMORY, cut + reach - _MEMORY
    left, right = (_surprise(side, rows[low:high]) for side in (rows[:low], rows[high:]))
    return cut - reach + 1 + int(np.cumsum(left - right).argmin())


def _surprise(known: Array, rows: Array) -> Array:
    """Of each row's last sample, given those before, under a Student's t model of the `known` rows."""
    covariance = np.cov(known.T)
    factor = np.linalg.cholesky(covariance + np.diag(1e-4 * covariance.diagonal() + 1e-12))
    last = slice(-len(CHANNELS), None)
    errors = np.linalg.solve(factor, (rows - known.mean(axis=0)).T)[last]
    return np.log(factor.diagonal()[last]).sum() + len(CHANNELS) * np.log1p((errors**2).mean(axis=0))
