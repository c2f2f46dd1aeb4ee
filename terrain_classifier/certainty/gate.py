"""Is this window from the robot that was trained on, in the same units and mounting?"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from ..arrays import Arrays
from ..features.spectral import SIGNATURE, SPECTRAL
from ..imu import (
    ACCELERATION,
    DEGREES_RATIO,
    GYRO,
    Array,
    gravity_mismatch,
    has_gravity,
    mounting_rotation,
    nearest_axis,
)
from ..reasons import Fault, Reason
from .sensor import SENSOR_SECONDS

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

    def distances(self, spectral: Array) -> Array:
        """(n, spectral features) -> (n,)."""
        white = (spectral[:, :SIGNATURE] - self.mean).dot(self._whitener)
        return np.sqrt((white * white).sum(axis=1))

    def turned_distances(self, spectral: Array) -> Array:
        """(n, spectral features) -> (n, 3): with the samples turned by each of TURNS about z."""
        index, sign = _turns()
        return self.distances((spectral[:, index] * sign).reshape(-1, SIGNATURE)).reshape(len(spectral), -1)


class Gate:
    """It judges each window alone, so it has nothing to remember or to forget."""

    def __init__(self, arrays: Arrays, signature: Signature) -> None:
        self._signature = signature
        self.cut, self._usual = float(arrays.positive("cut")), float(arrays.positive("usual"))
        self.doubtful = float(arrays.positive("doubtful")) if "doubtful" in arrays else math.inf
        """The mean distance from which confidence falls. Models up to format 3 have none."""
        self._gravity = arrays.numbers("gravity", 3, dtype=float)
        self._weight = float(np.linalg.norm(self._gravity))
        self._least_cosine = math.cos(math.radians(float(arrays.positive("max_tilt"))))

    def wrong_gravity(self, gravities: Array) -> list[Fault | None]:
        """For each of (n, 3) mean accelerations: why it does not fit the model, if so."""
        magnitudes = np.sqrt((gravities * gravities).sum(axis=1))
        tilted = gravities @ self._gravity < self._least_cosine * self._weight * magnitudes
        faults = [gravity_mismatch(magnitude, self._weight) for magnitude in magnitudes.tolist()]
        for row in np.flatnonzero(tilted) if has_gravity(self._weight) else ():
            axes = {"axis": nearest_axis(gravities[row]), "trained_axis": nearest_axis(self._gravity)}
            faults[row] = faults[row] or Reason.TILTED.fault(**axes)
        return faults

    def unfamiliar(self, spectral: Array, distances: Sequence[float], kept: Sequence[float]) -> list[Fault | None]:
        """For each of (n, spectral features), its distance and the share kept: why it does not fit the model, if so."""
        faults: list[Fault | None] = [None] * len(spectral)
        if unusual := [row for row, distance in enumerate(distances) if distance > self._usual]:
            for row, turned in zip(unusual, self._signature.turned_distances(spectral[unusual]).tolist(), strict=True):
                faults[row] = self._cause(
                    spectral[row], distances[row], turned, self.cut / kept[row] ** SCATTER_EXPONENT
                )
        return faults

    def _cause(self, spectral: Array, distance: float, turned: list[float], cut: float) -> Fault | None:
        if min(turned) < min(TURNED_RATIO * distance, cut):
            return Reason.TURNED.fault(yaw=TURNS[turned.index(min(turned))])
        if distance <= cut:
            return None
        rms = SPECTRAL.columns["rms"]
        excess = spectral[rms] - self._signature.mean[rms]
        if np.median(excess[GYRO]) - np.median(excess[ACCELERATION]) > math.log(DEGREES_RATIO):
            return Reason.IN_DEGREES.fault()
        return (Reason.OTHER_ROBOT if distance > OTHER_ROBOT_RATIO * cut else Reason.UNFAMILIAR).fault()


class DistanceCheck:
    """Windows that stay near the gate's threshold for seconds are not to be trusted, though many of them pass."""

    def __init__(self, gate: Gate, hop_seconds: float) -> None:
        self._doubtful, self._cut, self._memory = gate.doubtful, gate.cut, math.exp(-hop_seconds / SENSOR_SECONDS)
        self.reset()

    def reset(self) -> None:
        self._mean = self._weight = 0.0

    def wait(self) -> None:
        self._weight *= self._memory

    def update(self, distance: float) -> float:
        """The chance that the sensor is sound. It falls to nothing as the running mean nears the threshold."""
        self._weight = self._memory * self._weight + 1
        # No window counts as farther than the threshold, so that a bump is soon forgotten.
        self._mean += (min(distance, self._cut) - self._mean) / self._weight
        margin, full_margin = max(self._cut - self._mean, 0.0), self._cut - self._doubtful
        return margin / full_margin if margin < full_margin else 1.0


@cache
def _turns() -> tuple[Array, Array]:
    turns = [SPECTRAL.rearranged_by(mounting_rotation([0, 0, yaw]), SIGNATURE) for yaw in TURNS]
    return np.array([index for index, _ in turns]), np.array([sign for _, sign in turns])
