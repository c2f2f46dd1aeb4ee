"""Refuses single windows unlike those that the model was trained on, and names the likely cause."""

import math

import numpy as np

from .features.spectral import SPECTRAL
from .imu import ACCELERATION, GYRO, Array, nearest_axis
from .model import Model
from .reasons import Fault, Reason
from .units import DEGREES_RATIO, gravity_mismatch, has_gravity

# How much nearer a turned window must be before the mounting is doubted.
TURNED_RATIO = 0.9
TURNS = (90, 180, -90)
# A window this many times farther than the limit is hardly from the same robot.
OTHER_ROBOT_RATIO = 1.4


class Gate:
    def __init__(self, model: Model) -> None:
        self._signature, self._limits = model.signature, model.gate_limits
        self._weight = float(np.linalg.norm(self._limits.gravity))

    def wrong_gravity(self, gravities: Array) -> list[Fault | None]:
        """For each of (n, 3) mean accelerations: why it does not fit the model, if so."""
        trained, magnitudes = self._limits.gravity, np.sqrt((gravities * gravities).sum(axis=1))
        tilted = gravities @ trained < self._limits.least_cosine * self._weight * magnitudes
        faults = [gravity_mismatch(magnitude, self._weight) for magnitude in magnitudes.tolist()]
        for row in np.flatnonzero(tilted) if has_gravity(self._weight) else ():
            axes = {"axis": nearest_axis(gravities[row]), "trained_axis": nearest_axis(trained)}
            faults[row] = faults[row] or Reason.TILTED.fault(**axes)
        return faults

    def unfamiliar(self, spectral: Array) -> list[Fault | None]:
        """For each of (n, spectral features): why it does not fit the model, if so."""
        faults: list[Fault | None] = [None] * len(spectral)
        distances = self._signature.distances(spectral)
        unusual = np.flatnonzero(distances > self._limits.usual)
        if len(unusual):
            for row, turned in zip(unusual, self._signature.turned_distances(spectral[unusual]).tolist(), strict=True):
                faults[row] = self._cause(spectral[row], float(distances[row]), turned)
        return faults

    def _cause(self, spectral: Array, distance: float, turned: list[float]) -> Fault | None:
        cut = self._limits.cut
        if min(turned) < min(TURNED_RATIO * distance, cut):
            return Reason.TURNED.fault(yaw=TURNS[turned.index(min(turned))])
        if distance <= cut:
            return None
        rms = SPECTRAL.columns["rms"]
        excess = spectral[rms] - self._signature.mean[rms]
        if np.median(excess[GYRO]) - np.median(excess[ACCELERATION]) > math.log(DEGREES_RATIO):
            return Reason.IN_DEGREES.fault()
        return (Reason.OTHER_ROBOT if distance > OTHER_ROBOT_RATIO * cut else Reason.UNFAMILIAR).fault()
