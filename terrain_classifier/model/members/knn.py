"""The labels of the k nearest training windows."""

import numpy as np

from ...imu import Array
from ...probability import normalised
from ..arrays import Arrays
from .points import Points


class NearestNeighbours:
    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        self._points = Points(arrays, width)
        self._k = int(arrays.indices("k", below=self._points.count + 1))
        arrays.require(self._k > 0, "k must be positive")
        labels = arrays.indices("labels", self._points.count, below=classes)
        self._memberships = np.eye(classes, dtype=np.float32)[labels]

    def __call__(self, view: Array) -> Array:
        distances = self._points.squared_distances(view)
        last = np.partition(distances, self._k - 1, axis=1)[:, self._k - 1, None]
        nearer, tied = ((mask @ self._memberships).astype(float) for mask in (distances < last, distances == last))
        # Points tied for the last places share them, so that no sorting order can change a vote.
        return (nearer + normalised(tied) * (self._k - nearer.sum(axis=1, keepdims=True))) / self._k
