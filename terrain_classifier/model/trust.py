"""The limits and coefficients that turn evidence into a confidence, or into a refusal."""

import math
from collections.abc import Mapping

import numpy as np

from ..imu import CHANNELS, Array
from ..reasons import Fault, Reason
from .arrays import Arrays

# Model files hold positions in these two lists, so they only ever grow at the end.
SYMPTOM_REASONS = (Reason.FILTERED, Reason.NOISY, Reason.MISSCALED, Reason.WEAK_AXIS)
SYMPTOM_SUBJECTS = (*CHANNELS, "gyro", "accelerometer", "IMU")


class GateLimits:
    def __init__(self, arrays: Arrays) -> None:
        self.cut = float(arrays.positive("cut"))
        self.usual = float(arrays.positive("usual"))
        self.gravity = arrays.numbers("gravity", 3, dtype=float)
        self.least_cosine = math.cos(math.radians(float(arrays.positive("max_tilt"))))


class Trust:
    def __init__(self, model_arrays: Mapping[str, Array], classes: int, departures: int) -> None:
        calibration = Arrays(model_arrays, "calibration")
        self._smoothings = calibration.numbers("smoothing", None, dtype=float)
        self._coefficients = calibration.numbers("coefficients", len(self._smoothings), 3, dtype=float)
        self.seconds_per_vote = float(calibration.positive("seconds_per_vote", dtype=float))
        self.ceilings: list[float] = calibration.between("ceilings", classes, low=0.5, high=1).tolist()
        """The most that each class's confidence can be."""

        ground = Arrays(model_arrays, "ground")
        self.taught: list[float] = ground.numbers("coefficients", 3, dtype=float).tolist()
        """The coefficients of `Evidence.likeness`."""
        self.strange_below = float(ground.between("strange_below", low=0, high=1))
        """Ground is strange while its chance of being a taught surface is less than this."""

        sensor = Arrays(model_arrays, "sensor")
        reasons = sensor.indices("reasons", None, below=len(SYMPTOM_REASONS))
        subjects = sensor.indices("subjects", len(reasons), below=len(SYMPTOM_SUBJECTS))
        sensor.require(len(reasons) < departures, "it has more symptoms than its projection")
        self.symptoms: list[Fault] = [
            SYMPTOM_REASONS[reason].fault(sensor=SYMPTOM_SUBJECTS[subject])
            for reason, subject in zip(reasons, subjects, strict=True)
        ]
        self.symptom_limits = sensor.positive("symptom_limits", len(reasons), dtype=float)
        self.overall_limit = float(sensor.positive("overall_limit"))

    def calibration(self, smoothing: float) -> list[float]:
        """The coefficients of `Evidence.support` for a smoothing time in seconds."""
        at = np.log1p(smoothing), np.log1p(np.abs(self._smoothings))
        return [float(np.interp(*at, column)) for column in self._coefficients.T]
