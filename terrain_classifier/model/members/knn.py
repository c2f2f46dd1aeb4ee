"""The labels of the k nearest training windows."""

import numpy as np

from ...arrays import Arrays
from ...imu import Array
from ...probability import normalised
from .points import Points


class NearestNeighbours:
    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        self._points = Points(arrays, width)
        self._k = int(arrays.indices("k", below=self._points.count + 1))
        arrays.require(self._k > 0, "k must be positive")
        self._labels, self._classes = arrays.indices("labels", self._points.count, below=classes), classes

    def __call__(self, view: Array) -> Array:
        distances = self._points.squared_distances(view)
        last = np.partition(distances, self._k - 1, axis=1)[:, self._k - 1]
        rows, points = np.divmod(np.flatnonzero(distances <= last[:, None]), self._points.count)
        is_tied = distances[rows, points] == last[rows]
        cells = (is_tied * len(view) + rows) * self._classes + self._labels[points]
        nearer, tied = np.bincount(cells, minlength=2 * len(view) * self._classes).reshape(2, len(view), -1)
        # Points tied for the last places share them, so that no sorting order can change a vote.
        return (nearer + normalised(tied) * (self._k - nearer.sum(axis=1, keepdims=True))) / self._k
