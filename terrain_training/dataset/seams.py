"""Whether one recording's vibration carries straight on in the next, where the stamps cannot tell."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import gammaln

from terrain_classifier.imu import CHANNELS, Array

from ..recordings import Recording

# Samples on each side of a seam: those that are judged, and those that show how such samples usually follow.
EDGE, CONTEXT, LEAST_CONTEXT = 6, 1000, 200
# Degrees of freedom of the Student's t that describes an edge. Heavy tails allow for bumps.
TAILS = 6
# Most drives begin and end at rest. An edge of this many samples that shakes less than this share says nothing.
QUIET_SAMPLES, QUIET_SHARE = 25, 0.4
# Evidence is the log of the odds. A row of seams needs this much in all, after a toll on each.
CONVINCING, TOLL = 14.0, 1.0


def evidence(before: Recording, after: Recording) -> float:
    """The log of how much likelier the start of `after` is as the sequel of `before` than on its own."""
    tail, head = before.samples[-CONTEXT:], after.samples[:CONTEXT]
    both = np.vstack([tail, head])
    if not (np.abs(both) < 1e6).all() or abs(before.rate - after.rate) > 0.05 * before.rate:
        return -np.inf
    if min(len(tail), len(head)) < LEAST_CONTEXT or _starts_quietly(tail[::-1]) or _starts_quietly(head):
        return 0.0
    tail, head = np.split((both - both.mean(axis=0)) / both.std(axis=0).clip(1e-9), [len(tail)])
    usual = np.vstack(
        [sliding_window_view(side.ravel(), 2 * EDGE * len(CHANNELS))[:: len(CHANNELS)] for side in (tail, head)]
    )
    covariance = usual.T @ usual / len(usual) + 1e-4 * np.eye(usual.shape[1])
    seam = np.concatenate([tail[-EDGE:], head[:EDGE]]).ravel()
    sides = (slice(None, EDGE * len(CHANNELS)), slice(EDGE * len(CHANNELS), None))
    return _log_density(seam, covariance) - sum(_log_density(seam[side], covariance[side, side]) for side in sides)


def continued(row: Sequence[Recording]) -> Array:
    """(n - 1,): whether each recording of a row carries on in the next.

    One seam seldom settles it, but a drive that was cut up has several in a row, and their evidence adds up.
    """
    scores = np.array([evidence(before, after) for before, after in pairwise(row)]) - TOLL
    joined = np.zeros(len(scores), dtype=bool)
    start, total, best = 0, 0.0, 0.0
    for index, score in enumerate(scores):
        total += score
        if total <= 0 or total < best - CONVINCING:
            start, total, best = index + 1, 0.0, 0.0
        elif total > best:
            best = total
            joined[start : index + 1] |= best > CONVINCING
    # Beside a drive that was cut into equal pieces, one more of that length gets the benefit of the doubt.
    plausible = (np.abs(np.diff([len(recording.stamps) for recording in row])) <= 1) & (scores > -CONVINCING)
    seams = list(pairwise(range(len(scores))))
    for known, neighbour in seams + [(later, earlier) for earlier, later in reversed(seams)]:
        joined[neighbour] |= joined[known] & plausible[neighbour]
    return joined


def _starts_quietly(samples: Array) -> bool:
    steps = np.diff(samples, axis=0)
    return bool(np.median(steps[:QUIET_SAMPLES].std(axis=0) / steps.std(axis=0).clip(1e-9)) < QUIET_SHARE)


def _log_density(values: Array, covariance: Array) -> float:
    """Of a Student's t, less the terms that cancel in `evidence`."""
    distance, power = values @ np.linalg.solve(covariance, values), (TAILS + len(values)) / 2
    scale = gammaln(power) - gammaln(TAILS / 2) - np.linalg.slogdet(covariance)[1] / 2
    return float(scale - power * np.log1p(distance / TAILS))
