"""Small helpers for rows of probabilities."""

import numpy as np

from .imu import Array


def softmax(scores: Array) -> Array:
    return normalised(np.exp(scores - scores.max(axis=-1, keepdims=True)))


def normalised(weights: Array) -> Array:
    return weights / weights.sum(axis=-1, keepdims=True)
