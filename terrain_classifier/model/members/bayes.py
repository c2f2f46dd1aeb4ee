"""Gaussian naive Bayes."""

import numpy as np

from ...arrays import Arrays
from ...imu import Array
from ...probability import softmax


class NaiveBayes:
    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        self._columns = arrays.indices("columns", None, below=width)
        self._means = arrays.numbers("means", classes, len(self._columns), dtype=float)
        variances = arrays.positive("variances", classes, len(self._columns), dtype=float)
        priors = arrays.positive("priors", classes, dtype=float)
        self._precision = 0.5 / variances
        self._offset = np.log(priors) - 0.5 * np.log(variances).sum(axis=1)

    def __call__(self, view: Array) -> Array:
        away = view.take(self._columns, axis=1)[:, None] - self._means
        return softmax(self._offset - np.add.reduce(away * away * self._precision, axis=2))
