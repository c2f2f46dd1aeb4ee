"""Refuses windows unlike those that the model was trained on, and names the likely cause."""

import math

import numpy as np

from .features.spectral import SIGNATURE, quarter_turn
from .imu import ACCELERATION, GRAVITY, GYRO, Array, nearest_axis
from .model.arrays import Arrays

# Mean acceleration below this holds no gravity, in either m/s² or g.
WEIGHTLESS = 0.6
# How much nearer a turned window must be before the mounting is doubted.
TURNED_RATIO = 0.9
# Gyro over acceleration RMS, against training. Degrees give 57.
DEGREES_RATIO = 12


def in_g(magnitude: float) -> bool:
    return WEIGHTLESS <= magnitude <= 1.5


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

    def wrong_gravity(self, window: Array) -> str:
        """Why the mean acceleration of (window, 6) samples does not fit the model, or ''."""
        mean = window[:, ACCELERATION].sum(axis=0) / len(window)
        magnitude = math.sqrt(mean @ mean)
        if self._weight < GRAVITY / 2:
            if magnitude > 0.8 * GRAVITY:
                return "acceleration includes gravity, but the model was trained on free acceleration"
        elif in_g(magnitude):
            return f"gravity reads {magnitude:.2f}, so acceleration seems to be in g: publish m/s²"
        elif magnitude > 5 * GRAVITY:
            return f"gravity reads {magnitude:.0f}, so acceleration is in another unit: publish m/s²"
        elif magnitude < GRAVITY / 3:
            return "no gravity in the acceleration: publish raw acceleration, not free acceleration or delta-v"
        elif mean @ self._gravity < self._least_cosine * magnitude * self._weight:
            here, trained = nearest_axis(mean), nearest_axis(self._gravity)
            return (
                f"gravity is tilted away from training (nearest axis {here}, trained on {trained}): "
                "if the IMU is mounted differently, set mounting_rpy"
            )
        return ""

    def unfamiliar(self, spectral: Array) -> str:
        """Why one window's (features,) do not fit the model, or ''."""
        distance = float(self.signature.distances(spectral[None])[0])
        if distance <= self._usual:
            return ""
        distances = self.signature.distances(self.signature.turned(spectral))
        turn = int(distances.argmin())
        if distances[turn] < min(TURNED_RATIO * distance, self.cut):
            yaw = (0, 90, 180, -90)[turn]
            return f"the IMU seems turned about z: if so, add {yaw} degrees of yaw to mounting_rpy"
        if distance <= self.cut:
            return ""
        excess = spectral[:6] - self.signature.mean[:6]
        if excess[GYRO].mean() - excess[ACCELERATION].mean() > math.log(DEGREES_RATIO):
            return "the gyro is far too strong, so it seems to be in deg/s: publish rad/s"
        if distance > 1.4 * self.cut:
            return "vibration is far from all training data: is this a model for another robot? Train your own"
        return "vibration is unlike the training data: record this surface and speed, and train again"
