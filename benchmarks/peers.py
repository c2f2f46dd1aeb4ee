"""Other time-series classifiers, as their libraries ship them."""

from typing import Any

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.classification.feature_based import Catch22Classifier

from terrain_classifier.imu import Array

PEERS = {"MiniRocket": MiniRocketClassifier, "catch22 with a forest": Catch22Classifier}


def as_series(windows: Array) -> Array:
    return np.ascontiguousarray(windows.transpose(0, 2, 1))


def fitted(name: str, windows: Array, y: Array) -> Any:
    return PEERS[name](random_state=0, n_jobs=1).fit(as_series(windows), y)


def predictions(name: str, windows: Array, y: Array, test: Array) -> Array:
    return fitted(name, windows, y).predict(as_series(test))
