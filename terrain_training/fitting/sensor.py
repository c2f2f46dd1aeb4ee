"""Fits the sensor's baseline, a filter for each common fault of a driver or an IMU, and the limits of both."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from terrain_classifier.certainty.sensor import (
    DOUBTFUL_DEVIATION,
    SENSOR_TRAITS,
    SYMPTOM_REASONS,
    SYMPTOM_SUBJECTS,
    Drift,
    split_departures,
)
from terrain_classifier.features.spectral import BINS
from terrain_classifier.imu import ACCELERATION, CHANNELS, GYRO, Array
from terrain_classifier.reasons import Reason

from .gate import PIECE_WINDOWS, whitener, with_loads
from .sampling import HeldOut, group_means, pieces

# Standard deviations that are allowed however steady training was: of each log PSD bin, and of log gravity.
LEAST_PSD_SPREAD, LEAST_GRAVITY_SPREAD = 0.1, 0.015
# Confidence starts to fall for this share of a sound sensor's windows, by any one symptom or by the whole departure.
SYMPTOM_FALSE_ALARMS, OVERALL_FALSE_ALARMS = 0.003, 0.01
# Standard deviations.
LEAST_SYMPTOM_LIMIT = 3.5

SENSORS = {"gyro": GYRO, "accelerometer": ACCELERATION, "IMU": slice(None)}
# In PSD bins.
LOW_PASS_CORNERS, HIGH_PASS_CORNER = (3, 6, 10), 2
# The quantiles of a sensor's usual spectrum that added noise may reach. It lifts the weakest bins most.
NOISE_LEVELS = (0.3, 0.9)


class Symptom(NamedTuple):
    reason: Reason
    subject: str
    shape: Array


def fit_baseline(traits: Array, recording: Array) -> dict[str, Array]:
    """Each symptom gets the filter that best tells it from the ordinary changes of ground, speed and load."""
    means, _ = group_means(traits, pieces(recording, PIECE_WINDOWS))
    centred = means - means.mean(axis=0)
    covariance = centred.T @ centred / len(means)
    # With fewer pieces than traits, most directions were never seen to vary.
    unseen = min(1.0, len(covariance) / len(means)) ** 2 / 4
    least = np.append(np.full(len(covariance) - 1, LEAST_PSD_SPREAD), LEAST_GRAVITY_SPREAD)
    covariance += np.diag(least**2 + unseen * covariance.diagonal())
    white = whitener(with_loads(covariance, _shape(ACCELERATION, 2)))
    symptoms = list(_symptoms_around(means.mean(axis=0)))
    shapes = np.array([symptom.shape for symptom in symptoms]) @ white
    filters = white @ (shapes.T / np.linalg.norm(shapes, axis=1))
    return {
        "mean": means.mean(axis=0).astype(np.float32),
        "projection": np.hstack([filters, white]).astype(np.float32),
        "reasons": np.array([SYMPTOM_REASONS.index(symptom.reason) for symptom in symptoms]),
        "subjects": np.array([SYMPTOM_SUBJECTS.index(symptom.subject) for symptom in symptoms]),
    }


def sensor_limits(held_out: HeldOut) -> dict[str, Array]:
    departures, hop = held_out.departures, held_out.cutter.hop_seconds
    drifts = [drift for run in held_out.runs for drift in map(Drift(hop).update, departures[run])]
    splits = [split_departures(drift, departures.shape[1] - SENSOR_TRAITS) for drift in drifts]
    symptoms, overall = map(np.array, zip(*splits, strict=True))

    def limit(values: Array, false_alarms: float) -> Array:
        usual = np.quantile(values, 1 - false_alarms, axis=0)
        return held_out.slack * np.maximum(usual / DOUBTFUL_DEVIATION, LEAST_SYMPTOM_LIMIT)

    return {
        "symptom_limits": limit(symptoms, SYMPTOM_FALSE_ALARMS),
        "overall_limit": limit(overall, OVERALL_FALSE_ALARMS),
    }


def _symptoms_around(usual: Array) -> Iterator[Symptom]:
    """How each fault would change the traits from their `usual` values. Only the direction matters."""
    log_psd = usual[:-1].reshape(len(CHANNELS), BINS)
    bins = np.arange(BINS) + 0.5
    for subject, channels in SENSORS.items():
        for corner in LOW_PASS_CORNERS:
            yield Symptom(Reason.FILTERED, subject, _shape(channels, -np.log1p((bins / corner) ** 4)))
        yield Symptom(Reason.FILTERED, subject, _shape(channels, -np.log1p((HIGH_PASS_CORNER / bins) ** 4)))
        for level in NOISE_LEVELS:
            noise = np.repeat([np.quantile(log_psd[sensor], level) for sensor in (GYRO, ACCELERATION)], 3)[:, None]
            yield Symptom(Reason.NOISY, subject, _shape(channels, np.log1p(np.exp(noise - log_psd))[channels]))
    for sign in (1, -1):
        # Power goes with the square of a scale, and gravity with the scale itself.
        yield Symptom(Reason.MISSCALED, "gyro", _shape(GYRO, 2 * sign))
        yield Symptom(Reason.MISSCALED, "accelerometer", _shape(ACCELERATION, 2 * sign, gravity=0.75 * sign))
    for index, channel in enumerate(CHANNELS):
        yield Symptom(Reason.WEAK_AXIS, channel, _shape(slice(index, index + 1), -1))


def _shape(channels: slice, change: Array | float, gravity: float = 0.0) -> Array:
    psd = np.zeros((len(CHANNELS), BINS))
    psd[channels] = change
    return np.append(psd, gravity)
