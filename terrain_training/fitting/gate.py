"""Fits the robot's signature, and how far from it a window may lie."""

import numpy as np
from sklearn.covariance import ledoit_wolf

from terrain_classifier.features.spectral import SIGNATURE, SPECTRAL
from terrain_classifier.imu import Array, angle_between
from terrain_classifier.units import MOUNTING_TOLERANCE

from .held_out import HeldOut
from .spreads import whitener, with_loads

# The gate refuses this share of good windows, and looks for a turned IMU in this share.
REFUSED_SHARE, UNUSUAL_SHARE = 0.0125, 0.4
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
    return {
        "cut": np.quantile(held_out.distances, 1 - REFUSED_SHARE),
        "usual": np.quantile(held_out.distances, 1 - UNUSUAL_SHARE),
        "gravity": gravity,
        "max_tilt": np.clip(tilt + TILT_MARGIN, MOUNTING_TOLERANCE, 180),
    }
