"""Calibrates the smoothed votes: the probability that the likeliest class is right."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from terrain_classifier.certainty.smoothing import DEFAULT_SMOOTHING, MOST_CONFIDENT, ForwardFilter
from terrain_classifier.imu import Array

from ..dataset.splicing import PIECE_SECONDS, alternating
from .sampling import HeldOut, evenly

# The independent votes that one window's length of driving is worth. More follows a change sooner, and flips more.
VOTES_PER_WINDOW = 3.0
# Confidence is calibrated at these smoothing times, in seconds, and interpolated between them.
CALIBRATED_SMOOTHINGS = (0.0, 1.0, DEFAULT_SMOOTHING, 20.0)
MAX_SPLICED_PIECES = 120
FIRST_GUESS = np.array([0.3, 0.3, 0.0])
# Tuned on parts of the drives that it was fitted on, a surface's labels on new drives are right this often at best.
MODEST_CEILING = 0.78


def beliefs(held_out: HeldOut, positions: Array, smoothing: float = DEFAULT_SMOOTHING) -> Iterator[ForwardFilter]:
    """The robot's belief after each window of one drive."""
    votes = held_out.votes
    belief = ForwardFilter(votes.shape[1], smoothing, held_out.cutter.hop_seconds, _seconds_per_vote(held_out))
    for vote in votes[positions]:
        belief.update(vote)
        yield belief


def calibration(held_out: HeldOut, seed: int) -> dict[str, Array]:
    """Splices the windows into one drive, so that the changes of surface are paid for."""
    length = max(1, round(PIECE_SECONDS / held_out.cutter.hop_seconds))
    pieces = [run[start : start + length] for run in held_out.runs for start in range(0, len(run), length)]
    pieces = [pieces[index] for index in evenly(len(pieces), MAX_SPLICED_PIECES)]
    drive = np.concatenate([pieces[i] for i in alternating([held_out.y[piece[0]] for piece in pieces], seed)])
    # On a real drive the surface has changed half a window before the vote does.
    truth = np.roll(held_out.y[drive], -(held_out.cutter.per_window // 2))

    coefficients = []
    for smoothing in CALIBRATED_SMOOTHINGS:
        steps = np.array([(each.leader, *each.support) for each in beliefs(held_out, drive, smoothing)])
        coefficients.append(_fit_confidence(steps[:, 1:], steps[:, 0] == truth))
    return {
        "smoothing": np.array(CALIBRATED_SMOOTHINGS),
        "coefficients": np.array(coefficients),
        "seconds_per_vote": np.array(_seconds_per_vote(held_out)),
        "ceilings": np.where(held_out.unsplittable, MODEST_CEILING, 1.0),
    }


def _seconds_per_vote(held_out: HeldOut) -> float:
    return held_out.cutter.window_seconds / VOTES_PER_WINDOW


def _fit_confidence(support: Array, right: Array) -> Array:
    """Logistic regression, held near a modest guess when there are few windows."""

    def loss(coefficients: Array) -> float:
        chance = MOST_CONFIDENT * expit(support @ coefficients)
        surprise = -np.log(np.where(right, chance, 1 - chance) + 1e-12).sum()
        return float(surprise + 2 * ((coefficients - FIRST_GUESS) ** 2).sum()) / len(right)

    return minimize(loss, FIRST_GUESS, method="L-BFGS-B", bounds=[(0, 5), (0, 5), (-5, 5)]).x
