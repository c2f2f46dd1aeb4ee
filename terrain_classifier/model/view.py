"""Turns features into the columns that the members read."""

import numpy as np

from ..imu import Array
from .arrays import Arrays


class View:
    """Projections of the standardised features, then those features; or, with cuts, interval numbers."""

    def __init__(self, arrays: Arrays, features: int) -> None:
        self._cuts = self._projection = None
        if "cuts" in arrays:
            self._cuts = arrays.numbers("cuts", None)
            self._cut_features = arrays.indices("cut_features", len(self._cuts), below=features)
            arrays.require(bool((np.diff(self._cut_features) >= 0).all()), "cuts are out of order")
            self._first_cuts = np.unique(self._cut_features, return_index=True)[1]
            self.width = len(self._first_cuts)
            return
        self._mean = arrays.numbers("mean", features)
        self._scale = arrays.positive("scale", features)
        self.width = features
        if "projection" in arrays:
            self._projection = arrays.numbers("projection", features, None)
            self.width += self._projection.shape[1]

    def __call__(self, features: Array) -> Array:
        """float32 (n, features) -> float32 (n, width)."""
        if self._cuts is not None:
            above = features.take(self._cut_features, axis=1) > self._cuts
            return np.add.reduceat(above, self._first_cuts, axis=1, dtype=np.float32)
        standard = (features - self._mean) / self._scale
        if self._projection is None:
            return standard
        return np.concatenate([standard @ self._projection, standard], axis=1)
