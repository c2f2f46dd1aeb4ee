"""Fits the novelty check: each surface's centre, and the threshold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from terrain_classifier.certainty.novelty import RunningMean
from terrain_classifier.certainty.smoothing import DEFAULT_SMOOTHING, Calibration
from terrain_classifier.imu import Array
from terrain_classifier.numerics import SURE

from .gate import PIECE_WINDOWS, whitener, with_loads
from .sampling import HeldOut, group_means, pieces
from .smoothing import beliefs
from .views import leading_directions

GROUND_DIRECTIONS = 10
# The least share of a surface's spread that is taken from the other surfaces'.
POOLED_SHARE = 0.2


def fit_centres(table: Array, y: Array, recording: Array, load: Array) -> dict[str, Array]:
    """`load` is the table's response to one."""
    directions = _telling_recordings_apart(table.astype(float), recording)
    piece = pieces(recording, PIECE_WINDOWS)
    means, _ = group_means(table @ directions, piece)
    surface = y[np.unique(piece, return_index=True)[1]]
    centres, _ = group_means(means, surface)
    residuals, size = means - centres[surface], directions.shape[1]
    # A piece's mean varies at least as the mean of its windows must.
    pooled = residuals.T @ residuals / len(residuals) + np.eye(size) / PIECE_WINDOWS / (1 + len(means) / size)

    whiteners = []
    for own in (residuals[surface == label] for label in range(len(centres))):
        borrowed = max(POOLED_SHARE, size / (size + len(own)))
        covariance = (1 - borrowed) * own.T @ own / len(own) + borrowed * pooled
        whiteners.append(whitener(with_loads(covariance, load @ directions)))
    return {
        "projection": np.hstack([directions @ each for each in whiteners]).astype(np.float32),
        "centres": np.array([centre @ each for centre, each in zip(centres, whiteners, strict=True)], dtype=np.float32),
    }


def _telling_recordings_apart(table: Array, recording: Array) -> Array:
    """Discriminants of recordings, or of pieces of them where they are too few to span the directions."""
    enough = 2 * GROUND_DIRECTIONS
    if len(np.unique(recording)) <= GROUND_DIRECTIONS:
        recording = pieces(recording, max(len(table) // enough, PIECE_WINDOWS))
    centres, shares = group_means(table, recording)
    residuals = table - centres[np.unique(recording, return_inverse=True)[1]]
    within = residuals.T @ residuals / len(table)
    ridge = (1e-3 + (len(within) / len(table)) ** 2) * max(within.trace() / len(within), 1e-9)
    between = np.cov(centres.T, aweights=shares**0.5, bias=True)
    return leading_directions(between, GROUND_DIRECTIONS, within + ridge * np.eye(len(within)))


# The familiarity score weighs the vote's log odds and the log of the squared distance from the surface's centre so.
SCORE_WEIGHTS = np.array([1.0, -1.2])
# The probability of taught ground is SURE at the threshold, and gains this much in log odds for each unit of score.
SLOPE = 1.3
# The threshold is the lowest at which the surfaces that were left out are sure this often, on average.
SURE_WHEN_LEFT_OUT = 0.12
# Two surfaces leave none to leave out. They get about what the trial gives models of three.
THRESHOLD_FOR_TWO = 2.5
# Ground is strange below this quantile of the taught ground's scores, and this probability of being taught.
STRANGE_QUANTILE, STRANGE_PROBABILITY = 0.02, 0.001


class Trace(NamedTuple):
    """What the robot would have weighed at each window."""

    truth: Array
    leader: Array
    right: Array
    """The probability that the leader is the best of the taught classes."""
    score: Array

    def is_sure(self, threshold: float) -> Array:
        return self.right * _taught_probability(self.score, threshold) >= SURE

    def mistakes(self, threshold: float, labels: Sequence[str]) -> dict[str, dict[str, float]]:
        """By true surface, the share of its windows in which each other surface is named surely."""
        counts = np.zeros((max(self.truth.max(), self.leader.max(), len(labels)) + 1,) * 2)
        np.add.at(counts, (self.truth, self.leader), self.is_sure(threshold) & (self.truth != self.leader))
        shares = (counts / np.bincount(self.truth, minlength=len(counts)).clip(1)[:, None]).round(4).tolist()
        return {
            true: {name: share for name, share in zip(labels, row, strict=False) if share}
            for true, row in zip(labels, shares, strict=False)
        }


def novelty_threshold(left_out: Sequence[Trace]) -> float:
    if not left_out:
        return THRESHOLD_FOR_TWO
    scores = np.concatenate([each.score for each in left_out])
    # From the median up, since a trial that is never sure says nothing of how low the threshold may be.
    for threshold in np.linspace(np.median(scores), scores.max() + 1, 200).tolist():
        if np.mean([each.is_sure(threshold).mean() for each in left_out]) <= SURE_WHEN_LEFT_OUT:
            break
    return threshold


def novelty_arrays(taught: Trace, threshold: float) -> dict[str, Array]:
    least_taught = _taught_probability(float(np.quantile(taught.score, STRANGE_QUANTILE)), threshold)
    return {
        "coefficients": np.append(SLOPE * SCORE_WEIGHTS, logit(SURE) - SLOPE * threshold),
        "strange_below": np.minimum(least_taught, STRANGE_PROBABILITY),
    }


def _taught_probability(score: Array | float, threshold: float) -> Array:
    return expit(logit(SURE) + SLOPE * np.subtract(score, threshold))


def trace(held_out: HeldOut, calibration: Calibration) -> Trace:
    coefficients, steps = calibration.coefficients(DEFAULT_SMOOTHING), []
    for run in held_out.runs:
        mean = RunningMean(held_out.cutter.hop_seconds)
        for position, belief in zip(run.tolist(), beliefs(held_out, run), strict=True):
            firmness, distance, _ = mean.update(belief.leader, held_out.votes[position], held_out.offsets[position])
            steps.append((belief.leader, belief.calibrated(coefficients)[belief.leader], firmness, distance))
    leader, right, terms = np.hsplit(np.array(steps), [1, 2])
    return Trace(
        held_out.y[np.concatenate(held_out.runs)], leader[:, 0].astype(int), right[:, 0], terms @ SCORE_WEIGHTS
    )
