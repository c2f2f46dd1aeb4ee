"""Does the IMU measure as it did in training, or has a filter, its noise, its scale or an axis changed?"""

import math
from typing import Any

import numpy as np

from ..arrays import Arrays
from ..features import CORE, Features
from ..features.spectral import SPECTRAL
from ..imu import CHANNELS
from ..numerics import largest
from ..reasons import Fault, Reason

# The log PSD of each channel, then the log of the mean acceleration's size.
SENSOR_TRAITS = SPECTRAL.columns["psd"].stop - SPECTRAL.columns["psd"].start + 1
# m/s², added to that size so that free acceleration has a steady logarithm too.
GRAVITY_FLOOR = 3.0
# Model files hold positions in these two lists, so they only ever grow at the end.
SYMPTOM_REASONS = (Reason.FILTERED, Reason.NOISY, Reason.MISSCALED, Reason.WEAK_AXIS)
SYMPTOM_SUBJECTS = (*CHANNELS, "gyro", "accelerometer", "IMU")

# Seconds over which the mean departure forgets.
SENSOR_SECONDS = 3.0
# Confidence falls to nothing as the sensor's deviation rises from here to 1, where the sensor is refused.
DOUBTFUL_DEVIATION = 0.75
# One window is noisier than a running mean, so it shows a fault only at this deviation.
PLAIN_DEVIATION = 2.0
# A symptom is named if it accounts for this share of the sensor's whole departure.
EXPLAINED_SHARE = 0.3
# The symptoms that may explain each of the gate's vague refusals. Another robot, too, looks like noise or a scale.
_EXPLANATIONS = {Reason.UNFAMILIAR: SYMPTOM_REASONS, Reason.OTHER_ROBOT: (Reason.FILTERED, Reason.WEAK_AXIS)}


def sensor_traits(features: Features, gravities: np.ndarray) -> np.ndarray:
    """What a driver's settings change: float32 (n, traits), given each window's (n, 3) mean acceleration."""
    size = np.sqrt((gravities * gravities).sum(axis=1, keepdims=True))
    psd = features[CORE][:, SPECTRAL.columns["psd"]]
    return np.concatenate([psd, np.log(size + GRAVITY_FLOOR)], axis=1, dtype=np.float32)


class Baseline:
    """How a window's spectrum departs from training's: along each known symptom, then in every direction."""

    def __init__(self, arrays: Arrays) -> None:
        self._mean = arrays.numbers("mean", SENSOR_TRAITS)
        self._projection = arrays.numbers("projection", SENSOR_TRAITS, None)
        self.width = self._projection.shape[1]

    def departures(self, traits: np.ndarray) -> np.ndarray:
        """(n, traits) -> (n, width), in standard deviations."""
        return (traits - self._mean).dot(self._projection)


def split_departures(departures: np.ndarray, symptoms: int) -> tuple[np.ndarray, float]:
    """(width,) -> the (symptoms,) departures along each symptom, and the size of the whole."""
    whole = departures[symptoms:]
    return departures[:symptoms], math.sqrt(whole.dot(whole))


class Drift:
    """The mean of the last few seconds' departures: a fault lasts, and a bump does not."""

    def __init__(self, hop_seconds: float) -> None:
        self._memory = math.exp(-hop_seconds / SENSOR_SECONDS)
        self._mean: Any = 0.0

    def wait(self) -> None:
        self._mean = self._memory * self._mean

    def update(self, departures: np.ndarray) -> np.ndarray:
        self._mean = self._memory * self._mean + (1 - self._memory) * departures
        return self._mean


class SensorCheck:
    def __init__(self, arrays: Arrays, width: int) -> None:
        reasons = arrays.indices("reasons", None, below=len(SYMPTOM_REASONS))
        subjects = arrays.indices("subjects", len(reasons), below=len(SYMPTOM_SUBJECTS))
        arrays.require(len(reasons) < width, "it has more symptoms than its projection")
        self._symptoms = [
            SYMPTOM_REASONS[reason].fault(sensor=SYMPTOM_SUBJECTS[subject])
            for reason, subject in zip(reasons, subjects, strict=True)
        ]
        self._symptom_limits = arrays.positive("symptom_limits", len(reasons), dtype=float)
        self._overall_limit = float(arrays.positive("overall_limit"))

    def deviation(self, departures: np.ndarray) -> float:
        """The worst departure from training, as a share of its limit."""
        symptoms, overall = split_departures(departures, len(self._symptoms))
        return max(largest(symptoms / self._symptom_limits), overall / self._overall_limit)

    def symptom(self, departures: np.ndarray) -> Fault | None:
        symptoms, overall = split_departures(departures, len(self._symptoms))
        likeliest = int(symptoms.argmax())
        return self._symptoms[likeliest] if symptoms[likeliest] > math.sqrt(EXPLAINED_SHARE) * overall else None

    def soundness(self, drift: np.ndarray) -> float | Fault:
        """The chance that the sensor is sound, or its refusal."""
        if (deviation := self.deviation(drift)) >= 1:
            return self.symptom(drift) or Reason.CHANGED_SPECTRUM.fault()
        return min(1.0, (1 - deviation) / (1 - DOUBTFUL_DEVIATION))

    def explain(self, refusal: Fault, departures: np.ndarray, drift: Drift) -> Fault:
        """Takes in a window that the gate refused. Gives the symptom behind that, where the gate names no cause."""
        deviation = self.deviation(departures)
        # Enough that a fault is not forgotten between the windows that pass, and too little to outlast a bump.
        mean = drift.update(departures * (DOUBTFUL_DEVIATION / max(deviation, DOUBTFUL_DEVIATION)))
        symptom = self.symptom(mean) if deviation > PLAIN_DEVIATION else None
        return symptom if symptom and symptom.reason in _EXPLANATIONS.get(refusal.reason, ()) else refusal
