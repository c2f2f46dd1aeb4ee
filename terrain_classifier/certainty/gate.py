"""Is this window from the robot that was trained on, in the same units and mounting?"""

import math
from collections.abc import Sequence
from functools import cache
from operator import mul

import numpy as np

from ..arrays import Arrays
from ..features.spectral import SIGNATURE, SPECTRAL
from ..imu import (
    ACCELERATION,
    DEGREES_RATIO,
    GYRO,
    MOST_FREE_ACCELERATION,
    gravity_fault,
    has_gravity,
    mounting_rotation,
    nearest_axis,
)
from ..reasons import Fault, Reason

# How much nearer a turned window must be before the mounting is doubted.
TURNED_RATIO = 0.9
TURNS = (90, 180, -90)
# A window this many times farther than the limit is hardly from the same robot.
OTHER_ROBOT_RATIO = 1.4
# Spectra of fewer samples scatter more, so the limit is divided by this power of the share of a window that is kept.
SCATTER_EXPONENT = 0.25


class Signature:
    """Mahalanobis distance from the training windows' RMS, PSD and coherence."""

    def __init__(self, arrays: Arrays) -> None:
        self.mean = arrays.numbers("mean", SIGNATURE)
        self._whitener = arrays.numbers("whitener", SIGNATURE, SIGNATURE)

    def distances(self, spectral: np.ndarray) -> np.ndarray:
        """(n, spectral features) -> (n,)."""
        white = (spectral[:, :SIGNATURE] - self.mean).dot(self._whitener)
        return np.sqrt((white * white).sum(axis=1))

    def turned_distances(self, spectral: np.ndarray) -> np.ndarray:
        """(n, spectral features) -> (n, 3): with the samples turned by each of TURNS about z."""
        index, sign = _turns()
        return self.distances((spectral[:, index] * sign).reshape(-1, SIGNATURE)).reshape(len(spectral), -1)


class Gate:
    """It judges each window alone, so it has nothing to remember or to forget."""

    def __init__(self, arrays: Arrays, signature: Signature) -> None:
        self._signature = signature
        self.threshold, self._usual = float(arrays.positive("cut")), float(arrays.positive("usual"))
        self._doubtful = float(arrays.positive("doubtful")) if "doubtful" in arrays else math.inf
        """The mean distance from which confidence falls. Models up to format 3 have none."""
        self._gravity: list[float] = arrays.numbers("gravity", 3, dtype=float).tolist()
        self._weight = math.hypot(*self._gravity)
        self._least_cosine = math.cos(math.radians(float(arrays.positive("max_tilt"))))

    def wrong_gravity(self, gravity: Sequence[float]) -> Fault | None:
        """Why a window's (3,) mean acceleration does not fit the model, if it does not."""
        magnitude = math.hypot(*gravity)
        if not has_gravity(self._weight):
            return Reason.UNEXPECTED_GRAVITY.fault() if magnitude > MOST_FREE_ACCELERATION else None
        if fault := gravity_fault(magnitude):
            return fault
        if sum(map(mul, gravity, self._gravity)) < self._least_cosine * self._weight * magnitude:
            return Reason.TILTED.fault(axis=nearest_axis(gravity), trained_axis=nearest_axis(self._gravity))
        return None

    def unfamiliar(self, spectral: np.ndarray, distances: Sequence[float], kept: Sequence[float]) -> list[Fault | None]:
        """For each of (n, spectral features), its distance and the share kept: why it does not fit the model, if so."""
        faults: list[Fault | None] = [None] * len(spectral)
        if unusual := [row for row, distance in enumerate(distances) if distance > self._usual]:
            for row, turned in zip(unusual, self._signature.turned_distances(spectral[unusual]).tolist(), strict=True):
                faults[row] = self._cause(
                    spectral[row], distances[row], turned, self.threshold / kept[row] ** SCATTER_EXPONENT
                )
        return faults

    def margin(self, mean_distance: float) -> float:
        """The chance that the sensor is sound. It falls to nothing as the mean distance nears the threshold."""
        margin, full_margin = max(self.threshold - mean_distance, 0.0), self.threshold - self._doubtful
        return margin / full_margin if margin < full_margin else 1.0

    def _cause(self, spectral: np.ndarray, distance: float, turned: list[float], threshold: float) -> Fault | None:
        if min(turned) < min(TURNED_RATIO * distance, threshold):
            return Reason.TURNED.fault(yaw=TURNS[turned.index(min(turned))])
        if distance <= threshold:
            return None
        rms = SPECTRAL.columns["rms"]
        excess = spectral[rms] - self._signature.mean[rms]
        if np.median(excess[GYRO]) - np.median(excess[ACCELERATION]) > math.log(DEGREES_RATIO):
            return Reason.IN_DEGREES.fault()
        return (Reason.OTHER_ROBOT if distance > OTHER_ROBOT_RATIO * threshold else Reason.UNFAMILIAR).fault()


@cache
def _turns() -> tuple[np.ndarray, np.ndarray]:
    turns = [SPECTRAL.rearranged_by(mounting_rotation([0, 0, yaw]), SIGNATURE) for yaw in TURNS]
    return np.array([index for index, _ in turns]), np.array([sign for _, sign in turns])
