"""A trained model: the views, the voter, and the measures and limits of its certainty, checked against each other."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..certainty.judge import Certainty
from ..errors import InputError
from ..features import describe
from ..files import shipped
from ..imu import CHANNELS
from ..labels import STATIONARY
from ..numerics import SURE, normalised
from . import file as model_file
from .voter import Views, Voter

SHIPPED = "models/borealtc.npz"
# Windows worked on at once: enough to spread the cost of a NumPy call, at about 7 MB.
BATCH = 96


class Model:
    def __init__(self, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        model_file.check_header(header)
        self.header, self.arrays = dict(header), dict(arrays)
        self.path: Path | None = None
        self.labels: tuple[str, ...] = tuple(header["labels"])
        self.classes = (*self.labels, STATIONARY) if header["idling"] else self.labels
        self.rate = float(header["rate"])
        self.window: int = header["window"]
        self.stillness = float(header["stillness"])
        self.weights: dict[str, float] = dict(header["weights"])
        self.blocks: tuple[str, ...] = tuple(header["features"])
        self.speeds = as_ranges(header.get("speeds", {}))
        """The ranges of speed, in m/s, that training covered on each surface. Empty if it had no speeds."""
        self.turn_rates = as_ranges(header.get("turn_rates", {}))
        """The same for the rate of turn, in rad/s and in either direction. Empty before format 3."""
        self.verdict: str | None = header.get("verdict")
        """One of VERDICTS; None if the model was never judged."""
        self.trained_on: str | None = header.get("trained_on")
        """A date, as 2030-12-31."""
        self.all_ground_taught: bool = header.get("all_ground_taught", False)
        """Whether the confidence takes it that the robot meets no other surface."""

        self.views = Views(arrays, self.blocks)
        self.voter = Voter(arrays, self.weights, self.views.width, len(self.classes))
        self.certainty = Certainty(arrays, self.views.width, len(self.classes), self.all_ground_taught)

    @cached_property
    def id(self) -> str:
        return model_file.model_id(self.header, self.arrays)

    @property
    def mistakes(self) -> dict[str, dict[str, float]] | None:
        """By true surface, the share of held-out time in which each other was named surely. None before format 4."""
        return self.header.get("mistakes", {}).get("all_ground_taught" if self.all_ground_taught else "alone")

    @cached_property
    def held_out_sure_share(self) -> float | None:
        """The share of the time on held-out drives in which it was sure, if training measured that."""
        with suppress(KeyError, TypeError):
            scores = self.header["scores"]["smoothed"]
            return float(scores["sure_and_right"] + scores["sure_and_wrong"])
        return None

    @property
    def modest(self) -> list[str]:
        """The surfaces of which it is never sure."""
        ceilings = [self.certainty.novelty.ceiling * each for each in self.certainty.calibration.ceilings]
        return [label for label, ceiling in zip(self.labels, ceilings, strict=False) if ceiling < SURE]

    def assuming(self, all_ground_taught: bool) -> "Model":
        """The same model, with or without its doubt of untaught ground."""
        return Model(self.header | {"all_ground_taught": all_ground_taught}, self.arrays)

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

    def predict_proba(self, windows: ArrayLike) -> np.ndarray:
        """(n, window, 6) -> (n, surfaces): the plain weighted vote, without gate or smoothing."""
        votes = self.votes(windows)
        return votes if self.classes == self.labels else normalised(votes[:, :-1] + 1e-12)

    def votes(self, windows: ArrayLike) -> np.ndarray:
        """The same for every class, so with a last column for idling if the model was taught that."""
        windows = np.asarray(windows, dtype=float)
        if windows.shape[1:] != (self.window, len(CHANNELS)):
            raise InputError(f"expected windows of shape (n, {self.window}, {len(CHANNELS)}), not {windows.shape}")
        if np.count_nonzero(np.isfinite(windows)) < windows.size:
            raise InputError("the windows hold NaN or infinite samples")
        votes = np.empty((len(windows), len(self.classes)))
        for start in range(0, len(windows), BATCH):
            votes[start : start + BATCH] = self.voter(self.views(describe(windows[start : start + BATCH], self.blocks)))
        return votes


def as_ranges(by_label: Mapping[str, Any]) -> dict[str, list[tuple[float, float]]]:
    return {label: sorted((float(low), float(high)) for low, high in ranges) for label, ranges in by_label.items()}
