"""Synthetic vibration from the vector-autoregressive fits stored in a model. Never evidence of accuracy."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from .arrays import Arrays
from .errors import InputError
from .imu import CHANNELS
from .labels import NO_DATA, STATIONARY, normalise
from .model import Model
from .motion import SENSOR_NOISE

_WIDTH = len(CHANNELS)
# A resting IMU's standard deviations, as a share of what counts as standing still.
_REST_SHARE = 0.1


def parse_script(script: str, model: Model) -> list[tuple[str, float]]:
    """'flooring:8, ice:8' -> labels and seconds. `stationary` is a stop, and `no_data` a silent IMU."""
    known = (*model.labels, STATIONARY, NO_DATA)
    legs = []
    for part in filter(str.strip, script.split(",")):
        name, _, seconds = part.partition(":")
        if normalise(name) not in known:
            raise InputError(f"script: {name.strip()!r} is not one of {', '.join(known)}")
        if not (re.fullmatch(r"\d+\.?\d*|\.\d+", seconds.strip()) and 0 < float(seconds) < 1e6):
            raise InputError(f"script: {part.strip()!r} needs a positive number of seconds, as in 'ice:8'")
        legs.append((normalise(name), float(seconds)))
    if not legs:
        raise InputError(f"script is empty: write legs such as '{known[0]}:8, {known[1]}:8'")
    return legs


class Vibration:
    def __init__(self, labels: Sequence[str], model_arrays: Mapping[str, np.ndarray], seed: int = 0) -> None:
        arrays, surfaces = Arrays(model_arrays, "synthetic"), len(labels)
        self._labels = labels
        self._dynamics = arrays.numbers("dynamics", surfaces, None, _WIDTH, _WIDTH, dtype=float)
        self._noise = arrays.numbers("noise", surfaces, _WIDTH, _WIDTH, dtype=float)
        self._means = arrays.numbers("means", surfaces, _WIDTH, dtype=float)
        self._random = np.random.default_rng(seed)

    def samples(self, label: str) -> Iterator[np.ndarray]:
        """Endless (6,) samples of one surface, or of standing."""
        if label == STATIONARY:
            rest = self._means.mean(axis=0) * [0, 0, 0, 1, 1, 1]
            while True:
                yield rest + _REST_SHARE * np.repeat(SENSOR_NOISE, 3) * self._random.standard_normal(_WIDTH)
        surface = self._labels.index(label)
        dynamics = self._dynamics[surface].reshape(-1, _WIDTH)
        past = np.zeros(len(dynamics))
        while True:
            sample = past @ dynamics + self._random.standard_normal(_WIDTH) @ self._noise[surface]
            past = np.concatenate([sample, past[:-_WIDTH]])
            yield sample + self._means[surface]
