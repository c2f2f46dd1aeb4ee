"""The limits and coefficients behind refusals and confidence, from windows that the members never saw."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from terrain_classifier.classifier import evidence_along
from terrain_classifier.confidence import FIRST_STRAIN, MOST_CONFIDENT, split_departures
from terrain_classifier.imu import Array, angle_between
from terrain_classifier.model import Observation
from terrain_classifier.model.arrays import prefixed
from terrain_classifier.smoothing import DEFAULT_SMOOTHING, Evidence
from terrain_classifier.units import MOUNTING_TOLERANCE

from ..dataset.splicing import PIECE_SECONDS, alternating
from ..dataset.windows import Cutter
from .sampling import evenly
from .symptoms import SYMPTOM_COUNT

# The gate refuses this share of good windows, and looks for a turned IMU in this share.
REFUSED_SHARE, UNUSUAL_SHARE = 0.0125, 0.4
TILT_MARGIN = 10.0

# The independent votes that one window's length of driving is worth. More follows a change sooner, and flips more.
VOTES_PER_WINDOW = 3.0
# Confidence is calibrated at these smoothing times, in seconds, and interpolated between them.
CALIBRATED_SMOOTHINGS = (0.0, 1.0, DEFAULT_SMOOTHING, 20.0)
MAX_SPLICED_PIECES = 120
FIRST_GUESS = np.array([0.3, 0.3, 0.0])

# Likeness weighs the vote and the distance so. On three robots, that best told left-out surfaces from taught ones.
LIKENESS_WEIGHTS = np.array([1.0, -1.2])
# The least alike share of taught ground is doubted: it cannot be told from ground that was never taught.
DOUBTED_SHARE, CHANCE_AT_DOUBT = 0.21, 0.8
# Log odds gained from that point to the median of taught ground, which is taken to be at least this much more alike.
ODDS_TO_MEDIAN, LEAST_SPREAD = 1.5, 0.5
STRANGE_BELOW = 0.4

# Confidence starts to fall for this share of a sound sensor's windows, by any one symptom or by the whole departure.
STRAINED_BY_SYMPTOM, STRAINED_OVERALL = 0.003, 0.02
# Standard deviations.
LEAST_SYMPTOM_LIMIT = 3.5

# Tuned on parts of the drives that it was fitted on, a model knows nothing of new ones. They will be this much
# farther from training, and its labels there will be right this often at best.
LEAKY_SLACK, LEAKY_CEILING = 1.5, 0.78


@dataclass(frozen=True)
class HeldOut:
    """Windows of inner folds, as the model of their fold saw them."""

    observations: list[Observation]
    y: Array
    runs: list[Array]
    """Positions of windows that follow on from each other."""
    distances: Array
    gravities: Array
    cutter: Cutter
    leaky: Array
    """A mask of the classes whose inner folds were not whole drives."""

    @property
    def seconds_per_vote(self) -> float:
        return self.cutter.window_seconds / VOTES_PER_WINDOW

    def evidence(self, positions: Array, smoothing: float) -> list[Evidence]:
        observations = [self.observations[position] for position in positions]
        return evidence_along(observations, smoothing, self.cutter.hop_seconds, self.seconds_per_vote)


def fit_trust(held_out: HeldOut, seed: int) -> dict[str, Array]:
    evidence = [each for run in held_out.runs for each in held_out.evidence(run, DEFAULT_SMOOTHING)]
    slack = LEAKY_SLACK ** float(held_out.leaky.mean())
    return (
        prefixed("gate", _gate_limits(held_out.distances, held_out.gravities))
        | prefixed("sensor", _sensor_limits(np.array([each.departures for each in evidence]), slack))
        | prefixed("ground", _taught_coefficients(np.array([each.likeness for each in evidence]), slack))
        | prefixed("calibration", _calibration(held_out, seed))
    )


def _gate_limits(distances: Array, gravities: Array) -> dict[str, Array]:
    gravity = gravities.mean(axis=0)
    tilt = np.quantile(angle_between(gravities, gravity), 0.999)
    return {
        "cut": np.quantile(distances, 1 - REFUSED_SHARE),
        "usual": np.quantile(distances, 1 - UNUSUAL_SHARE),
        "gravity": gravity,
        "max_tilt": np.clip(tilt + TILT_MARGIN, MOUNTING_TOLERANCE, 180),
    }


def _sensor_limits(departures: Array, slack: float) -> dict[str, Array]:
    symptoms, overall = split_departures(departures, SYMPTOM_COUNT)
    usual = np.quantile(symptoms, 1 - STRAINED_BY_SYMPTOM, axis=0)
    return {
        "symptom_limits": slack * np.maximum(usual / FIRST_STRAIN, LEAST_SYMPTOM_LIMIT),
        "overall_limit": slack * max(np.quantile(overall, 1 - STRAINED_OVERALL) / FIRST_STRAIN, LEAST_SYMPTOM_LIMIT),
    }


def _taught_coefficients(likeness: Array, slack: float) -> dict[str, Array]:
    doubted, median = np.quantile(likeness[:, :-1] @ LIKENESS_WEIGHTS, [DOUBTED_SHARE, 0.5])
    spread = max(median - doubted, LEAST_SPREAD) * slack
    # A distance that grows by `slack` costs this much likeness.
    allowance = -LIKENESS_WEIGHTS[1] * np.log(slack**2)
    slope = ODDS_TO_MEDIAN / spread
    intercept = logit(CHANCE_AT_DOUBT) - slope * (median - spread - allowance)
    return {"coefficients": np.append(slope * LIKENESS_WEIGHTS, intercept), "strange_below": np.array(STRANGE_BELOW)}


def _calibration(held_out: HeldOut, seed: int) -> dict[str, Array]:
    """Splices the windows into one drive, so that the changes of surface are paid for."""
    length = max(1, round(PIECE_SECONDS / held_out.cutter.hop_seconds))
    pieces = [run[start : start + length] for run in held_out.runs for start in range(0, len(run), length)]
    pieces = [pieces[index] for index in evenly(len(pieces), MAX_SPLICED_PIECES)]
    drive = np.concatenate([pieces[i] for i in alternating([held_out.y[piece[0]] for piece in pieces], seed)])
    # On a real drive the surface has changed half a window before the vote does.
    truth = np.roll(held_out.y[drive], -(held_out.cutter.per_window // 2))

    coefficients = []
    for smoothing in CALIBRATED_SMOOTHINGS:
        evidence = held_out.evidence(drive, smoothing)
        right = np.array([each.leader for each in evidence]) == truth
        coefficients.append(_fit_confidence(np.array([each.support for each in evidence]), right))
    return {
        "smoothing": np.array(CALIBRATED_SMOOTHINGS),
        "coefficients": np.array(coefficients),
        "seconds_per_vote": np.array(held_out.seconds_per_vote),
        "ceilings": np.where(held_out.leaky, LEAKY_CEILING, 1.0),
    }


def _fit_confidence(support: Array, right: Array) -> Array:
    """Logistic regression, held near a modest guess when there are few windows."""

    def loss(coefficients: Array) -> float:
        chance = MOST_CONFIDENT * expit(support @ coefficients)
        surprise = -np.log(np.where(right, chance, 1 - chance) + 1e-12).sum()
        return float(surprise + 2 * ((coefficients - FIRST_GUESS) ** 2).sum()) / len(right)

    return minimize(loss, FIRST_GUESS, method="L-BFGS-B", bounds=[(0, 5), (0, 5), (-5, 5)]).x
