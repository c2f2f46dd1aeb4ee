"""Runs of equal values."""

from itertools import pairwise

import numpy as np

from terrain_classifier.imu import Array


def runs(values: Array) -> list[slice]:
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return [slice(start, stop) for start, stop in pairwise(edges) if stop > start]
