"""How ordinary driving varies, for the measures of how far a window lies from it."""

import numpy as np

from terrain_classifier.imu import Array

# Consecutive training windows that stand for one running mean.
PIECE_WINDOWS = 6
# A load changes the acceleration's vibration by a factor that training never showed. This is the standard deviation
# that is allowed for in its logarithm. On BorealTC, factors of 0.6 to 1.6 cost the vote about a point.
LOAD_SPREAD = 0.2


def whitener(covariance: Array) -> Array:
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def with_loads(covariance: Array, response: Array) -> Array:
    """`response` is the change in each feature for a step of 1 in that logarithm."""
    return covariance + LOAD_SPREAD**2 * np.outer(response, response)
