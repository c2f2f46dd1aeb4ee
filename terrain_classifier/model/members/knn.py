"""The labels of the k nearest training windows."""

import numpy as np

from ...arrays import Arrays, rowwise
from ...imu import Array
from ...probability import normalised
from .points import Points


class NearestNeighbours:
    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        self._points = Points(arrays, width)
        self._k = int(arrays.indices("k", below=self._points.count + 1))
        arrays.require(self._k > 0, "k must be positive")
        self._votes = np.eye(classes, dtype=np.float32)[arrays.indices("labels", self._points.count, below=classes)]

    def __call__(self, view: Array) -> Array:
        distances = self._points.squared_distances(view, rowwise)
        ordered = distances.copy()
        ordered.partition(self._k - 1)
        last = ordered[:, self._k - 1, None]
        near = distances <= last
        if np.count_nonzero(near) == self._k * len(view):
            return self._count(near) / self._k
        # Points tied for the last places share them, so that no sorting order can change a vote.
        nearer, tied = self._count(distances < last), self._count(distances == last)
        return (nearer + normalised(tied) * (self._k - nearer.sum(axis=1, keepdims=True))) / self._k

    def _count(self, chosen: Array) -> Array:
        """A mask of (n, points) -> (n, classes)."""
        return chosen.astype(np.float32).dot(self._votes).astype(float)
