"""The labels of the k nearest training windows."""

import numpy as np

from ..arrays import Arrays
from ..imu import Array
from .points import Points


class NearestNeighbours:
    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        self._points = Points(arrays, width)
        self._k = int(arrays.indices("k", below=self._points.count + 1))
        arrays.require(self._k > 0, "k must be positive")
        self._shares = np.eye(classes)[arrays.indices("labels", self._points.count, below=classes)] / self._k

    def __call__(self, view: Array) -> Array:
        nearest = self._points.squared_distances(view).argpartition(self._k - 1, axis=1)[:, : self._k]
        return self._shares.take(nearest, axis=0).sum(axis=1)
