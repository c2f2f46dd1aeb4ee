"""A trained model: the voter, the gate and the calibration, checked against each other."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..features import FEATURE_SETS, LONGEST_WINDOW, SHORTEST_WINDOW, spectral_features
from ..files import shipped
from ..gate import Gate
from ..imu import Array
from ..labels import RESERVED, STATIONARY, normalise
from ..probability import normalised
from . import file as model_file
from .arrays import Arrays
from .members import MEMBERS
from .voter import Voter

SHIPPED = "models/borealtc.npz"
MAX_SURFACES = 32
BATCH = 128


class Model:
    def __init__(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        _check_header(header)
        self.header, self.arrays = dict(header), dict(arrays)
        self.path: Path | None = None
        self.labels: tuple[str, ...] = tuple(header["labels"])
        self.classes = (*self.labels, STATIONARY) if header["idling"] else self.labels
        self.rate = float(header["rate"])
        self.window: int = header["window"]
        self.stillness = float(header["stillness"])
        self.weights: dict[str, float] = dict(header["weights"])
        # For each surface, the (low, high) ranges in m/s that training covered.
        self.speeds: dict[str, list[tuple[float, float]]] = {
            label: [(low, high) for low, high in ranges] for label, ranges in header.get("speeds", {}).items()
        }

        self._features = FEATURE_SETS[header["features"]]
        width = self._features(np.zeros((1, self.window, 6))).shape[1]
        self.voter = Voter(arrays, self.weights, width, len(self.classes))
        self.gate = Gate(Arrays(arrays, "gate"))
        calibration = Arrays(arrays, "calibration")
        self._smoothings = calibration.numbers("smoothing", None, dtype=float)
        self._coefficients = calibration.numbers("coefficients", len(self._smoothings), 3, dtype=float)

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> "Model":
        """Opens a model file; without a path, the shipped model."""
        file = Path(path).expanduser() if path else shipped(SHIPPED)
        try:
            model = cls(*model_file.read(file))
        except InputError as error:
            raise InputError(f"cannot use the model {file}: {error}. `terrain train` writes a new one") from error
        model.path = file
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        model_file.write(Path(path), self.header, self.arrays)

    def predict_proba(self, windows: ArrayLike) -> Array:
        """(n, window, 6) -> (n, surfaces): the plain weighted vote, without gate or smoothing."""
        windows = np.asarray(windows, dtype=float)
        if windows.shape[1:] != (self.window, 6):
            raise InputError(f"expected windows of shape (n, {self.window}, 6), not {windows.shape}")
        if not np.isfinite(windows).all():
            raise InputError("the windows hold NaN or infinite samples")
        votes = np.empty((len(windows), len(self.classes)))
        for start in range(0, len(windows), BATCH):
            votes[start : start + BATCH] = self.voter(self._features(windows[start : start + BATCH]))
        return votes if self.classes == self.labels else normalised(votes[:, :-1] + 1e-12)

    def vote(self, windows: Array, spectral: Array) -> Array:
        """(n, classes), reusing the spectral features that the gate needed."""
        return self.voter(spectral if self._features is spectral_features else self._features(windows))

    def calibration(self, smoothing: float) -> Array:
        """The coefficients of `Smoother.calibrated` for a smoothing time in seconds."""
        at = np.log1p(smoothing), np.log1p(np.abs(self._smoothings))
        return np.array([np.interp(*at, column) for column in self._coefficients.T])


def _check_header(header: Mapping[str, Any]) -> None:
    def number(value: Any, low: float, high: float = math.inf) -> bool:
        return isinstance(value, int | float) and low <= value < high

    def surface(label: Any) -> bool:
        return isinstance(label, str) and label == normalise(label) and label not in ("", *RESERVED)

    labels, weights, window = header.get("labels"), header.get("weights"), header.get("window")
    recordings = header.get("recordings", [])
    sound = {
        "labels": isinstance(labels, list)
        and all(map(surface, labels))
        and 2 <= len(set(labels)) == len(labels) <= MAX_SURFACES,
        "weights": isinstance(weights, dict)
        and all(name in MEMBERS and number(weight, 0, 1e6) for name, weight in weights.items())
        and sum(weights.values()) > 0,
        "window": isinstance(window, int) and SHORTEST_WINDOW <= window <= LONGEST_WINDOW,
        "rate": number(header.get("rate"), 1, 1e5),
        "stillness": number(header.get("stillness"), 0, 1e6),
        "idling": isinstance(header.get("idling"), bool),
        "recordings": isinstance(recordings, list) and all(isinstance(entry, dict) for entry in recordings),
        "search": isinstance(header.get("search", {}), dict),
        "features": header.get("features") in list(FEATURE_SETS),
    }
    for name, holds in sound.items():
        if not holds:
            raise InputError(f"the header's {name} entry is missing or wrong")
