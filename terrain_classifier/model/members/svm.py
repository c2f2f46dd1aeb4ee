"""A one-against-one support vector machine with a Gaussian kernel."""

from functools import cache

import numpy as np

from ...arrays import Arrays
from ...imu import Array
from ...probability import softmax
from .points import Points

# A point on the margin wins its pair at 92%. Margins have a fixed scale, so this needs no fitting.
MARGIN_SLOPE = 2.5


class SupportVectorMachine:
    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        pairs = classes * (classes - 1) // 2
        self._classes = classes
        self._vectors = Points(arrays, width)
        self._gamma = float(arrays.positive("gamma", dtype=float))
        self._coefficients = np.asfortranarray(arrays.numbers("coefficients", self._vectors.count, pairs, dtype=float))
        self._intercepts = arrays.numbers("intercepts", pairs, dtype=float)[None]

    def __call__(self, view: Array) -> Array:
        # `abs` undoes rounding below zero.
        kernel = np.abs(self._vectors.squared_distances(view))
        kernel *= -self._gamma
        np.exp(kernel, out=kernel)
        # Summed in double precision, because under a large C big coefficients cancel.
        return couple(kernel.astype(float).dot(self._coefficients) + self._intercepts, self._classes)


def couple(margins: Array, classes: int) -> Array:
    """(n, pairs) margins, positive for a pair's first class -> each class's chance of winning all its pairs."""
    slopes, contestants = _contests(classes)
    return softmax(np.logaddexp(0, margins.dot(slopes)).dot(contestants))


@cache
def _contests(classes: int) -> tuple[Array, Array]:
    """Matrices from margins to the log odds against either side of each pair, and from its losses to its class."""
    sides = np.concatenate(np.triu_indices(classes, 1))
    return np.kron([-MARGIN_SLOPE, MARGIN_SLOPE], np.eye(len(sides) // 2)), -np.eye(classes)[sides]
