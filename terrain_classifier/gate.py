"""Refuses windows unlike those that the model was trained on, and names the likely cause."""

import math

import numpy as np

from .features.spectral import SIGNATURE, quarter_turn
from .imu import ACCELERATION, GYRO, Array, nearest_axis
from .model.arrays import Arrays
from .reasons import Fault, Reason
from .units import DEGREES_RATIO, gravity_mismatch, has_gravity

# How much nearer a turned window must be before the mounting is doubted.
TURNED_RATIO = 0.9


class Signature:
    """Mahalanobis distance from the training windows' RMS, PSD and coherence."""

    def __init__(self, arrays: Arrays) -> None:
        self.mean = arrays.numbers("mean", SIGNATURE)
        self._whitener = arrays.numbers("whitener", SIGNATURE, SIGNATURE)
        index, sign = quarter_turn()
        indices, signs = [np.arange(SIGNATURE)], [np.ones(SIGNATURE)]
        for _ in range(3):
            indices.append(indices[-1][index])
            signs.append(signs[-1][index] * sign)
        self._turn_index, self._turn_sign = np.array(indices), np.array(signs, dtype=np.float32)

    def distances(self, spectral: Array) -> Array:
        """(n, spectral features) -> (n,)."""
        white = (spectral[:, :SIGNATURE] - self.mean) @ self._whitener
        return np.sqrt(np.einsum("ij,ij->i", white, white))

    def turned(self, spectral: Array) -> Array:
        """One window's (features,) -> (4, signature): as it is, and turned by 90°, 180° and 270° about z."""
        return spectral[self._turn_index] * self._turn_sign


class Gate:
    def __init__(self, arrays: Arrays) -> None:
        self.signature = Signature(arrays)
        self.cut = float(arrays.positive("cut"))
        self._usual = float(arrays.positive("usual"))
        self._gravity = arrays.numbers("gravity", 3, dtype=float)
        self._weight = float(np.linalg.norm(self._gravity))
        self._least_cosine = math.cos(math.radians(float(arrays.positive("max_tilt"))))

    def wrong_gravity(self, window: Array) -> Fault | None:
        """Why the mean acceleration of (window, 6) samples does not fit the model, if so."""
        mean = window[:, ACCELERATION].sum(axis=0) / len(window)
        magnitude = math.sqrt(mean @ mean)
        if fault := gravity_mismatch(magnitude, self._weight):
            return fault
        if has_gravity(self._weight) and mean @ self._gravity < self._least_cosine * magnitude * self._weight:
            return Reason.TILTED.fault(axis=nearest_axis(mean), trained_axis=nearest_axis(self._gravity))
        return None

    def unfamiliar(self, spectral: Array) -> Fault | None:
        """Why one window's (features,) do not fit the model, if so."""
        distance = float(self.signature.distances(spectral[None])[0])
        if distance <= self._usual:
            return None
        distances = self.signature.distances(self.signature.turned(spectral))
        turn = int(distances.argmin())
        if distances[turn] < min(TURNED_RATIO * distance, self.cut):
            return Reason.TURNED.fault(yaw=(0, 90, 180, -90)[turn])
        if distance <= self.cut:
            return None
        excess = spectral[:6] - self.signature.mean[:6]
        if excess[GYRO].mean() - excess[ACCELERATION].mean() > math.log(DEGREES_RATIO):
            return Reason.IN_DEGREES.fault()
        return (Reason.OTHER_ROBOT if distance > 1.4 * self.cut else Reason.UNFAMILIAR).fault()
