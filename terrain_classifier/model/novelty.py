"""Three measures of how far a window lies from training: the robot's, the ground's and the sensor's."""

from functools import cache

import numpy as np

from ..features import CORE, Features
from ..features.spectral import SIGNATURE, SPECTRAL
from ..imu import Array, mounting_rotation
from .arrays import Arrays, rowwise

# The log PSD of each channel, then the log of the mean acceleration's size.
SENSOR_TRAITS = SPECTRAL.columns["psd"].stop - SPECTRAL.columns["psd"].start + 1
# m/s², added to that size so that free acceleration has a steady logarithm too.
GRAVITY_FLOOR = 3.0


class Signature:
    """Mahalanobis distance from the training windows' RMS, PSD and coherence: is this the same robot?"""

    def __init__(self, arrays: Arrays) -> None:
        self.mean = arrays.numbers("mean", SIGNATURE)
        self._whitener = arrays.numbers("whitener", SIGNATURE, SIGNATURE)

    def distances(self, spectral: Array) -> Array:
        """(n, spectral features) -> (n,)."""
        white = rowwise(spectral[:, :SIGNATURE] - self.mean, self._whitener)
        return np.sqrt((white * white).sum(axis=1))

    def turned_distances(self, spectral: Array) -> Array:
        """(n, spectral features) -> (n, 3): with the samples turned by 90°, 180° and 270° about z."""
        index, sign = _turns()
        return self.distances((spectral[:, index] * sign).reshape(-1, SIGNATURE)).reshape(len(spectral), -1)


class Ground:
    """Where a window lies from each surface's centre, in the directions that tell recordings apart.

    Directions that tell surfaces apart would drop the very ones in which a new surface differs.
    """

    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        self._centres = arrays.numbers("centres", classes, None)
        self._projection = arrays.numbers("projection", width, self._centres.size)

    def offsets(self, table: Array) -> Array:
        """(n, width) -> (n, classes, directions), in units of that surface's own spread."""
        return rowwise(table, self._projection).reshape(len(table), *self._centres.shape) - self._centres


class Sensor:
    """How a window's spectrum departs from training's: along each known symptom, then in every direction."""

    def __init__(self, arrays: Arrays) -> None:
        self._mean = arrays.numbers("mean", SENSOR_TRAITS)
        self._projection = arrays.numbers("projection", SENSOR_TRAITS, None)
        self.width = self._projection.shape[1]

    def departures(self, traits: Array) -> Array:
        """(n, traits) -> (n, width), in standard deviations."""
        return rowwise(traits - self._mean, self._projection)


def sensor_traits(features: Features, gravities: Array) -> Array:
    """What a driver's settings change: float32 (n, traits), given each window's (n, 3) mean acceleration."""
    size = np.sqrt((gravities * gravities).sum(axis=1, keepdims=True))
    psd = features[CORE][:, SPECTRAL.columns["psd"]]
    return np.concatenate([psd, np.log(size + GRAVITY_FLOOR)], axis=1, dtype=np.float32)


@cache
def _turns() -> tuple[Array, Array]:
    turns = [SPECTRAL.rearranged_by(mounting_rotation([0, 0, yaw]), SIGNATURE) for yaw in (90, 180, 270)]
    return np.array([index for index, _ in turns]), np.array([sign for _, sign in turns])
