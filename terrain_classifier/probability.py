"""Small helpers for rows of probabilities."""

import math
from collections.abc import Sequence
from operator import mul

import numpy as np

from .imu import Array

# The confidence from which an estimate counts as sure. By default, the gait adapter relaxes there.
SURE = 0.8


def softmax(scores: Array) -> Array:
    return np.exp(scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True))


def normalised(weights: Array) -> Array:
    return weights / np.add.reduce(weights, axis=-1, keepdims=True)


def log_odds(share: float) -> float:
    share = min(max(share, 1e-4), 1 - 1e-4)
    return math.log(share / (1 - share))


def chance(coefficients: Sequence[float], values: Sequence[float], shift: float = 0.0) -> float:
    """The logistic function of a weighted sum."""
    return 0.5 + 0.5 * math.tanh((shift + sum(map(mul, coefficients, values))) / 2)
