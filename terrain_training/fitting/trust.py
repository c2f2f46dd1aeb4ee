"""The gate's limits and the confidence's calibration, from windows that the members never saw."""

import numpy as np
from scipy.optimize import minimize

from terrain_classifier.imu import Array, angle_between
from terrain_classifier.smoothing import CALIBRATED_SMOOTHINGS, Smoother, chance_right

from ..dataset.examples import Examples
from ..dataset.splicing import PIECE_SECONDS, alternating, stretches
from .sampling import evenly

REFUSED_SHARE = 0.0125
LEAST_TILT, TILT_MARGIN = 35.0, 10.0
MAX_CALIBRATION_PIECES = 300
FIRST_GUESS = np.array([0.3, 0.3, 0.0])


def gate_limits(distances: Array, gravities: Array) -> dict[str, Array]:
    gravity = gravities.mean(axis=0)
    tilt = np.quantile(angle_between(gravities, gravity), 0.999)
    return {
        "cut": np.quantile(distances, 1 - REFUSED_SHARE),
        "usual": np.quantile(distances, 0.6),
        "gravity": gravity,
        "max_tilt": np.clip(tilt + TILT_MARGIN, LEAST_TILT, 180),
    }


def fit_calibration(examples: Examples, rows: Array, votes: Array, seed: int) -> dict[str, Array]:
    """Splices the (rows, classes) votes into one drive, so that the changes of surface are paid for."""
    hop_seconds, window_seconds = examples.hop / examples.rate, examples.window / examples.rate
    length = max(1, round(PIECE_SECONDS / hop_seconds))
    pieces = [run[i : i + length] for run in stretches(examples, rows) for i in range(0, len(run), length)]
    pieces = [pieces[index] for index in evenly(len(pieces), MAX_CALIBRATION_PIECES)]
    drive = np.concatenate([pieces[i] for i in alternating([examples.y[rows[p[0]]] for p in pieces], seed)])
    # On a real drive the surface has changed half a window before the vote does.
    truth = np.roll(examples.y[rows[drive]], -(examples.per_window // 2))

    fitted = []
    for smoothing in CALIBRATED_SMOOTHINGS:
        smoother = Smoother(votes.shape[1], smoothing, hop_seconds, window_seconds)
        support, leaders = [], []
        for vote in votes[drive]:
            smoother.update(vote)
            support.append(smoother.support())
            leaders.append(smoother.belief.argmax())
        fitted.append(_fit_confidence(np.array(support), np.array(leaders) == truth))
    return {"smoothing": np.array(CALIBRATED_SMOOTHINGS), "coefficients": np.array(fitted)}


def _fit_confidence(support: Array, right: Array) -> Array:
    """Logistic regression, held near a modest guess when there are few windows."""

    def loss(coefficients: Array) -> float:
        chance = chance_right(support @ coefficients)
        surprise = -np.log(np.where(right, chance, 1 - chance) + 1e-12).sum()
        return float(surprise + 2 * ((coefficients - FIRST_GUESS) ** 2).sum()) / len(right)

    return minimize(loss, FIRST_GUESS, method="L-BFGS-B", bounds=[(0, 5), (0, 5), (-5, 5)]).x
