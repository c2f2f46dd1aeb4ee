"""Sets how like a taught surface the ground must be before a model is sure of it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from terrain_classifier.certainty.belief import DEFAULT_SMOOTHING, Calibration
from terrain_classifier.certainty.ground import Reign
from terrain_classifier.imu import Array
from terrain_classifier.probability import SURE

from ..options import MOST_WRONG, MOST_WRONG_ON_ONE
from .belief import MODEST_CEILING, beliefs
from .held_out import HeldOut

# Likeness weighs the vote and the distance so. On four robots, that best told left-out surfaces from taught ones.
LIKENESS_WEIGHTS = np.array([1.0, -1.2])
# The chance of taught ground is SURE at the cut, and gains this much in log odds for each unit of likeness.
SLOPE = 0.9
STEP = 0.1

# The cut is the highest of three. First: the surfaces that were left out may be sure this often on average.
MOST_SURE_WHEN_LEFT_OUT = 0.2
# Second: a few surfaces may all differ, while the next is the twin of one. So this share of taught ground is doubted,
# though no further than this above the usual share: a wider range comes from unlike drives, not from the ground.
DOUBTED_BY_SURFACES, USUALLY_DOUBTED, MOST_EXTRA_DOUBT = {2: 0.56, 3: 0.46, 4: 0.19}, 0.16, 2.0
# Third: with few drives, new ones lie far from training on any ground, and a share of them would set no cut at all.
LEAST_CUT = 1.0
# So few surfaces, with fewer drives than this for each, have earned no certainty of the ground.
FEW_SURFACES, LEAST_DRIVES_EACH = 3, 3

# Ground is strange if it lies as far below this quantile of taught ground as this share of the way to the median.
STRANGE_QUANTILE, STRANGE_REACH = 0.21, 1.2
LEAST_SPREAD = 0.5
# Inner models have less data, and count here from their first window. They err this much more than is then scored.
INNER_EXCESS = 1.7


class Trace(NamedTuple):
    """What the robot would have weighed at each window."""

    truth: Array
    leader: Array
    right: Array
    """The chance that the leader is the best of the taught classes."""
    likeness: Array

    def is_sure(self, cuts: Array | float) -> Array:
        return self.right * _chance(self.likeness, cuts) >= SURE


def ground_limits(
    held_out: HeldOut, left_out: Mapping[str, HeldOut], calibration: Calibration, drives: int
) -> tuple[dict[str, Array], dict[str, float]]:
    """The arrays, and the share of each left-out surface on which they would have been sure."""
    taught = _trace(held_out, calibration)
    untaught = {surface: _trace(each, calibration) for surface, each in left_out.items()}
    surfaces = len(untaught) or 2

    usual, wary = np.quantile(taught.likeness, [USUALLY_DOUBTED, DOUBTED_BY_SURFACES.get(surfaces, USUALLY_DOUBTED)])
    cut = max(LEAST_CUT, min(wary, usual + MOST_EXTRA_DOUBT))
    while untaught and np.mean(list(_sure_shares(untaught, cut).values())) > MOST_SURE_WHEN_LEFT_OUT:
        cut += STEP
    earned = surfaces > FEW_SURFACES or drives >= LEAST_DRIVES_EACH * surfaces

    arrays = {
        "coefficients": np.append(SLOPE * LIKENESS_WEIGHTS, logit(SURE) - SLOPE * cut),
        "shifts": SLOPE * (cut - _raised_until_safe(taught, cut, len(held_out.leaky))),
        "ceiling": np.array(1.0 if earned else MODEST_CEILING),
        "strange_below": _chance(_strange_likeness(taught, held_out.slack), cut),
    }
    return arrays, {surface: earned * share for surface, share in _sure_shares(untaught, cut).items()}


def _sure_shares(untaught: Mapping[str, Trace], cut: float) -> dict[str, float]:
    """Each was shown to a model with one rival fewer, which adds to the odds of every vote."""
    head_start = np.log((len(untaught) - 1) / (len(untaught) - 2)) if untaught else 0.0
    return {surface: float(each.is_sure(cut + head_start).mean()) for surface, each in untaught.items()}


def _raised_until_safe(taught: Trace, cut: float, classes: int) -> Array:
    """Each class's cut. The class that is claimed wrongly most often, where that is too often, must be more alike."""
    cuts, time_on = np.full(classes, cut, dtype=float), np.bincount(taught.truth, minlength=classes).clip(1)
    while True:
        wrong = taught.is_sure(cuts[taught.leader]) & (taught.leader != taught.truth)
        shares = np.bincount(taught.truth[wrong], minlength=classes) / time_on
        if shares.max() > INNER_EXCESS * MOST_WRONG_ON_ONE:
            wrong &= taught.truth == shares.argmax()
        elif wrong.mean() <= INNER_EXCESS * MOST_WRONG:
            return cuts
        cuts[np.bincount(taught.leader[wrong]).argmax()] += STEP


def _strange_likeness(taught: Trace, slack: float) -> float:
    low, median = np.quantile(taught.likeness, [STRANGE_QUANTILE, 0.5])
    # A distance that grows by the slack costs this much likeness.
    allowance = -LIKENESS_WEIGHTS[1] * np.log(slack**2)
    return float(median - (1 + STRANGE_REACH) * slack * max(median - low, LEAST_SPREAD) - allowance)


def _chance(likeness: Array | float, cuts: Array | float) -> Array:
    return expit(logit(SURE) + SLOPE * (likeness - cuts))


def _trace(held_out: HeldOut, calibration: Calibration) -> Trace:
    coefficients, steps = calibration.coefficients(DEFAULT_SMOOTHING), []
    for run in held_out.runs:
        reign = Reign(held_out.cutter.hop_seconds)
        for position, belief in zip(run.tolist(), beliefs(held_out, run), strict=True):
            likeness = reign.update(belief.leader, held_out.votes[position], held_out.offsets[position])
            steps.append((belief.leader, belief.calibrated(coefficients)[belief.leader], *likeness[:-1]))
    leader, right, likeness = np.hsplit(np.array(steps), [1, 2])
    truth = held_out.y[np.concatenate(held_out.runs)]
    return Trace(truth, leader[:, 0].astype(int), right[:, 0], likeness @ LIKENESS_WEIGHTS)
