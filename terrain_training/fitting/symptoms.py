"""How each common fault of a driver or an IMU would change the sensor's traits. Only the direction matters."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from terrain_classifier.features.spectral import BINS
from terrain_classifier.imu import ACCELERATION, CHANNELS, GYRO, Array
from terrain_classifier.model.novelty import SENSOR_TRAITS
from terrain_classifier.reasons import Reason

SENSORS = {"gyro": GYRO, "accelerometer": ACCELERATION, "IMU": slice(None)}
# In PSD bins.
LOW_PASS_CORNERS, HIGH_PASS_CORNER = (3, 6, 10), 2
# The quantiles of a sensor's usual spectrum that added noise may reach. It lifts the weakest bins most.
NOISE_LEVELS = (0.3, 0.9)


class Symptom(NamedTuple):
    reason: Reason
    subject: str
    shape: Array


def symptoms_around(usual: Array) -> Iterator[Symptom]:
    """`usual` is the mean of the traits. It changes the shapes, but not which symptoms there are."""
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


SYMPTOM_COUNT = len(list(symptoms_around(np.zeros(SENSOR_TRAITS))))
