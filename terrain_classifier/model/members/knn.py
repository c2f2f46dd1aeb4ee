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
        self._votes = np.eye(classes)[arrays.indices("labels", self._points.count, below=classes)]
        self._mean = np.full(self._k, 1 / self._k)

    def __call__(self, view: Array) -> Array:
        distances = self._points.squared_distances(view, rowwise)
        last = np.partition(distances, self._k - 1, axis=1)[:, self._k - 1, None]
        near = (distances <= last).ravel().nonzero()[0]
        if len(near) == self._k * len(view):
            return self._mean @ self._votes.take(near.reshape(len(view), -1) % self._points.count, axis=0)
        # Points tied for the last places share them, so that no sorting order can change a vote.
        nearer, tied = (distances < last) @ self._votes, (distances == last) @ self._votes
        return (nearer + normalised(tied) * (self._k - nearer.sum(axis=1, keepdims=True))) / self._k
