"""The gate's limits and the confidence's calibration, from windows that the members never saw."""

import numpy as np
from scipy.optimize import minimize

from terrain_classifier.imu import Array, angle_between
from terrain_classifier.smoothing import CALIBRATED_SMOOTHINGS, Smoother, calibrated

from ..examples import Examples
from ..splicing import PIECE_SECONDS, alternating, stretches
from .sampling import evenly

REFUSED_SHARE = 0.0125
LEAST_TILT, TILT_MARGIN = 35.0, 10.0
MAX_CALIBRATION_PIECES = 300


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
        fitted.append(_fit_confidence(np.array([smoother.update(vote) for vote in votes[drive]]), truth))
    sharpness, doubt = np.array(fitted).T
    return {"smoothing": np.array(CALIBRATED_SMOOTHINGS), "sharpness": sharpness, "doubt": doubt}


def _fit_confidence(beliefs: Array, truth: Array) -> Array:
    """Sharpness and doubt under which the top probability best predicts whether the label is right."""
    right = beliefs.argmax(axis=1) == truth

    def loss(settings: Array) -> float:
        confidence = calibrated(beliefs, settings[0], settings[1]).max(axis=1)
        return float(-np.log(np.where(right, confidence, 1 - confidence)).mean())

    return minimize(loss, [1.0, 0.05], method="L-BFGS-B", bounds=[(0.05, 5), (0.002, 0.99)]).x
