"""Fits the gate: the Mahalanobis distance from the training windows, and its threshold."""

import numpy as np
from sklearn.covariance import ledoit_wolf

from terrain_classifier.features.spectral import SIGNATURE, SPECTRAL
from terrain_classifier.imu import MOUNTING_TOLERANCE, Array, angle_between

from .sampling import HeldOut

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


# The gate refuses this share of good windows, and looks for a turned IMU in this share.
REFUSED_SHARE, UNUSUAL_SHARE = 0.0125, 0.4
# Confidence falls once the mean distance has gone this share of the way from the second threshold to the first.
# On BorealTC, it does so in 2% of good windows.
DOUBTFUL_SHARE = 0.6
TILT_MARGIN = 10.0


def fit_signature(spectral: Array) -> dict[str, Array]:
    signatures = spectral[:, :SIGNATURE].astype(float)
    response = SPECTRAL.response_to_load(spectral)[:SIGNATURE]
    covariance = with_loads(ledoit_wolf(signatures)[0] + 1e-6 * np.eye(SIGNATURE), response)
    return {
        "mean": signatures.mean(axis=0).astype(np.float32),
        "whitener": np.triu(whitener(covariance)).astype(np.float32),
    }


def gate_limits(held_out: HeldOut) -> dict[str, Array]:
    gravity = held_out.gravities.mean(axis=0)
    tilt = np.quantile(angle_between(held_out.gravities, gravity), 0.999)
    cut, usual = np.quantile(held_out.distances, [1 - REFUSED_SHARE, 1 - UNUSUAL_SHARE])
    return {
        "cut": cut,
        "usual": usual,
        "doubtful": usual + DOUBTFUL_SHARE * (cut - usual),
        "gravity": gravity,
        "max_tilt": np.clip(tilt + TILT_MARGIN, MOUNTING_TOLERANCE, 180),
    }
