"""Distances to stored points, which the SVM and KNN share."""

from collections.abc import Callable

import numpy as np

from ...arrays import Arrays
from ...imu import Array


class Points:
    def __init__(self, arrays: Arrays, width: int) -> None:
        self._columns = arrays.indices("columns", None, below=width)
        self._gains = arrays.positive("gains", len(self._columns))[None]
        points = arrays.numbers("points", None, len(self._columns))
        self._doubled = np.ascontiguousarray(2 * points.T)
        self._squares = (points.astype(float) ** 2).sum(axis=1).astype(np.float32)[None]
        self.count = len(points)

    def squared_distances(self, view: Array, product: Callable[[Array, Array], Array] = np.dot) -> Array:
        """(n, width) -> float32 (n, points)."""
        queries = view.take(self._columns, axis=1) * self._gains
        distances = product(queries, self._doubled)
        np.subtract(self._squares, distances, out=distances)
        distances += np.add.reduce(queries * queries, axis=1, keepdims=True)
        return distances
