"""Small helpers for rows of probabilities."""

import numpy as np

from .imu import Array

# The confidence from which an estimate counts as sure. By default, the gait adapter relaxes there.
SURE = 0.8


def softmax(scores: Array) -> Array:
    return normalised(np.exp(scores - scores.max(axis=-1, keepdims=True)))


def normalised(weights: Array) -> Array:
    return weights / weights.sum(axis=-1, keepdims=True)
