"""Gaussian naive Bayes."""

import numpy as np

from ...arrays import Arrays
from ...imu import Array
from ...probability import softmax


class NaiveBayes:
    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        columns = arrays.indices("columns", None, below=width)
        means = arrays.numbers("means", classes, len(columns), dtype=float)
        variances = arrays.positive("variances", classes, len(columns), dtype=float)
        priors = arrays.positive("priors", classes, dtype=float)
        # All classes side by side in one row, so that one product sums the terms of each.
        self._columns, self._means = np.tile(columns, classes), means.reshape(1, -1)
        self._precision = np.eye(classes).repeat(len(columns), axis=0) * 0.5 / variances.reshape(-1, 1)
        self._offset = (np.log(priors) - 0.5 * np.log(variances).sum(axis=1))[None]

    def __call__(self, view: Array) -> Array:
        away = view.take(self._columns, axis=1).astype(float) - self._means
        return softmax(self._offset - np.square(away).dot(self._precision))
