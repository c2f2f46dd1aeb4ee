"""Fits the novelty check: each surface's centre, and the threshold."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from terrain_classifier.certainty.novelty import RunningMean
from terrain_classifier.certainty.smoothing import DEFAULT_SMOOTHING, Calibration
from terrain_classifier.imu import Array
from terrain_classifier.numerics import SURE

from ..options import MOST_WRONG, MOST_WRONG_ON_ONE
from .gate import PIECE_WINDOWS, whitener, with_loads
from .sampling import HeldOut, group_means, pieces
from .smoothing import MODEST_CEILING, beliefs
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


# Likeness weighs the vote and the distance so. On four robots, that best told left-out surfaces from taught ones.
LIKENESS_WEIGHTS = np.array([1.0, -1.2])
# The chance of taught ground is SURE at a class's cut, and gains this much in log odds for each unit of likeness.
SLOPE = 0.86
STEP = 0.1

# A few surfaces may all differ, while the next is the twin of one. So the first cut doubts this share of taught ground,
# though no further than this above the usual share: a wider range comes from unlike drives, not from the ground.
DOUBTED_AMONG_FEW, USUALLY_DOUBTED, MOST_EXTRA_DOUBT = 0.45, 0.11, 2.4
# With few drives, new ones lie far from training on any ground, and a share of them would set no cut at all.
# The higher floor keeps BorealTC's twins of three taught surfaces from being sure a quarter of the time.
LEAST_CUT, LEAST_CUT_AMONG_FEW = 0.2, 1.6
# Where drives are all alike, even their least alike share is plainly taught. Only a measurement sets a cut above this.
PLAINLY_ALIKE = 1.6
# So few surfaces, with fewer drives than this for each, have earned no certainty of the ground.
FEW_SURFACES, LEAST_DRIVES_EACH = 3, 3

# A class's cut rises by up to this as up to this share of its sure claims are wrong.
DISTRUST, DISTRUSTED_SHARE = 1.15, 0.015
# Inner models have less data, count here from their first window, and one drive can swing a surface's share.
# Beyond this many times the verdict's limits, a cut rises for as long as it takes.
INNER_EXCESS = 2.0
# The surfaces that were left out may be sure this often on average.
MOST_SURE_WHEN_LEFT_OUT = 0.2

# Ground is strange if it lies as far below this quantile of taught ground as this share of the way to the median.
STRANGE_QUANTILE, STRANGE_REACH = 0.21, 1.2
LEAST_SPREAD = 0.5


class Trace(NamedTuple):
    """What the robot would have weighed at each window."""

    truth: Array
    leader: Array
    right: Array
    """The chance that the leader is the best of the taught classes."""
    likeness: Array

    def is_sure(self, cuts: Array) -> Array:
        """Under a cut for each class."""
        return self.right * _chance(self.likeness, cuts[self.leader]) >= SURE

    def is_sure_and_wrong(self, cuts: Array) -> Array:
        return self.is_sure(cuts) & (self.leader != self.truth)


def ground_limits(
    held_out: HeldOut, left_out: Mapping[str, HeldOut], calibration: Calibration, drives: int
) -> tuple[dict[str, Array], dict[str, float]]:
    """The arrays, and the share of each left-out surface on which they would have been sure."""
    taught = _trace(held_out, calibration)
    untaught = {surface: _trace(each, calibration) for surface, each in left_out.items()}
    surfaces = len(untaught) or 2
    first_cut = _first_cut(taught, surfaces)
    cuts = raised_cuts(np.full(len(held_out.unsplittable), first_cut), taught, untaught)
    earned = surfaces > FEW_SURFACES or drives >= LEAST_DRIVES_EACH * surfaces
    arrays = {
        "coefficients": np.append(SLOPE * LIKENESS_WEIGHTS, logit(SURE) - SLOPE * first_cut),
        "shifts": SLOPE * (first_cut - cuts),
        "ceiling": np.array(1.0 if earned else MODEST_CEILING),
        "strange_below": _chance(_strange_likeness(taught, held_out.slack), first_cut),
    }
    return arrays, {surface: earned * share for surface, share in _sure_shares(untaught, cuts).items()}


def raised_cuts(cuts: Array, taught: Trace, untaught: Mapping[str, Trace]) -> Array:
    """Each class's cut, raised by what was measured: on surfaces that were left out, then on the taught ones."""
    while untaught and np.mean(list(_sure_shares(untaught, cuts).values())) > MOST_SURE_WHEN_LEFT_OUT:
        cuts = cuts + STEP
    cuts = cuts + _distrust(taught, cuts)
    while (claimed := _claimed_too_often(taught, cuts)) is not None:
        cuts[claimed] += STEP
    return cuts


def _first_cut(taught: Trace, surfaces: int) -> float:
    usual, wary = np.quantile(taught.likeness, [USUALLY_DOUBTED, DOUBTED_AMONG_FEW]).tolist()
    if surfaces <= FEW_SURFACES:
        return max(LEAST_CUT_AMONG_FEW, min(wary, usual + MOST_EXTRA_DOUBT))
    return max(LEAST_CUT, min(usual, PLAINLY_ALIKE))


def _distrust(taught: Trace, cuts: Array) -> Array:
    """A class that other taught ground passes for is the one that untaught ground will pass for too."""
    claims = np.bincount(taught.leader[taught.is_sure(cuts)], minlength=len(cuts))
    mistakes = np.bincount(taught.leader[taught.is_sure_and_wrong(cuts)], minlength=len(cuts))
    return DISTRUST * np.minimum(mistakes / (DISTRUSTED_SHARE * claims.clip(1)), 1)


def _sure_shares(untaught: Mapping[str, Trace], cuts: Array) -> dict[str, float]:
    """Each was shown to a model with one rival fewer, which adds to the odds of every vote."""
    rivals = len(untaught) - 1
    return {name: float(each.is_sure(cuts + np.log(rivals / (rivals - 1))).mean()) for name, each in untaught.items()}


def _claimed_too_often(taught: Trace, cuts: Array) -> int | None:
    """The class behind most of the sure mistakes that would make the verdict `unsafe`."""
    wrong = taught.is_sure_and_wrong(cuts)
    shares = np.bincount(taught.truth, wrong) / np.bincount(taught.truth).clip(1)
    if shares.max() > INNER_EXCESS * MOST_WRONG_ON_ONE:
        wrong &= taught.truth == shares.argmax()
    elif wrong.mean() <= INNER_EXCESS * MOST_WRONG:
        return None
    return int(np.bincount(taught.leader[wrong]).argmax())


def _strange_likeness(taught: Trace, slack: float) -> float:
    low, median = np.quantile(taught.likeness, [STRANGE_QUANTILE, 0.5]).tolist()
    # A distance that grows by the slack costs this much likeness.
    allowance = -LIKENESS_WEIGHTS[1] * np.log(slack**2)
    return float(median - (1 + STRANGE_REACH) * slack * max(median - low, LEAST_SPREAD) - allowance)


def _chance(likeness: Array | float, cuts: Array | float) -> Array:
    return expit(logit(SURE) + SLOPE * np.subtract(likeness, cuts))


def _trace(held_out: HeldOut, calibration: Calibration) -> Trace:
    coefficients, steps = calibration.coefficients(DEFAULT_SMOOTHING), []
    for run in held_out.runs:
        running_mean = RunningMean(held_out.cutter.hop_seconds)
        for position, belief in zip(run.tolist(), beliefs(held_out, run), strict=True):
            firmness, distance, _ = running_mean.update(
                belief.leader, held_out.votes[position], held_out.offsets[position]
            )
            steps.append((belief.leader, belief.calibrated(coefficients)[belief.leader], firmness, distance))
    leader, right, likeness = np.hsplit(np.array(steps), [1, 2])
    truth = held_out.y[np.concatenate(held_out.runs)]
    return Trace(truth, leader[:, 0].astype(int), right[:, 0], likeness @ LIKENESS_WEIGHTS)
