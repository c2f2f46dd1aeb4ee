"""What every block of features is made from, and what it knows about itself."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ..imu import CHANNELS
from ..numerics import averager

# Keeps logarithms and ratios finite on a constant channel.
FLOOR = 1e-10
# Added to the diagonal of a matrix of correlations, which is singular where one channel is a mix of the others.
RIDGE = 0.01


class Signals:
    """(n, window, 6) windows, and the forms of them that several blocks need."""

    def __init__(self, windows: np.ndarray) -> None:
        self.windows = windows
        mean = averager(windows.shape[1])
        self.means = mean @ windows
        self.centred = np.subtract(windows.swapaxes(1, 2), self.means[..., None], order="C")
        """(n, 6, window), as is `standard`."""
        rms = np.sqrt(np.square(self.centred).dot(mean) + FLOOR)
        self.standard, self.log_rms = self.centred / rms[..., None], np.log(rms)
        self._differences: np.ndarray | None = None

    @property
    def differences(self) -> np.ndarray:
        """float32 (n, 3, 6, window): the centred values, their slopes and their bends, padded with infinity."""
        # Before Python 3.12, `cached_property` makes threads wait for each other.
        if self._differences is None:
            self._differences = _differences(self.centred)
        return self._differences


def _differences(centred: np.ndarray) -> np.ndarray:
    orders = np.zeros((3, *centred.shape), dtype=np.float32)
    orders[0] = centred
    # In one run over all channels. What spans two of them falls where the padding goes.
    values, slopes, bends = orders.reshape(3, -1)
    np.subtract(values[1:], values[:-1], out=slopes[:-1])
    np.subtract(slopes[1:], slopes[:-1], out=bends[:-1])
    orders[1, ..., -1] = orders[2, ..., -2:] = np.inf
    return orders.swapaxes(0, 1)


@dataclass(frozen=True)
class Block:
    """Features that describe a window in one way. Its layout is found by running it."""

    parts: Callable[[Signals], dict[str, np.ndarray]]
    """Named (n, ...) arrays. Those that describe single channels are (n, 6, k)."""

    def __call__(self, signals: Signals) -> np.ndarray:
        """float32 (n, width)."""
        count = len(signals.windows)
        flat = [part.reshape(count, -1) for part in self.parts(signals).values()]
        return np.concatenate(flat, axis=1, dtype=np.float32)

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each part lies."""
        sizes = {name: part[0].size for name, part in self.parts(Signals(_probes())).items()}
        ends = np.cumsum(list(sizes.values())).tolist()
        return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}

    @property
    def width(self) -> int:
        return max(part.stop for part in self.columns.values())

    def rearranged_by(self, change: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """`index, sign` such that `features[index] * sign` gives the first `count` features of `samples @ change`."""
        before, after = (self(Signals(windows))[:, :count] for windows in (_probes(), _probes() @ change))
        index = np.abs(np.abs(after)[:, :, None] - np.abs(before)[:, None, :]).sum(axis=0).argmin(axis=1)
        return index, np.sign((before[:, index] * after).sum(axis=0))

    def response_to_load(self, features: np.ndarray) -> np.ndarray:
        """(width,): how the mean of (n, width) features moves with the logarithm of the acceleration's strength."""
        # A logarithm gains a constant, and an amplitude a share of itself. The probes tell which a feature is.
        step = 0.1
        plain, loaded = (self(Signals(_probes() * np.repeat([1, np.exp(each)], 3))) for each in (0, step))
        change = (loaded - plain).astype(float) / step
        is_amplitude = (np.abs(loaded - np.exp(step) * plain) < 1e-4 * np.abs(plain)).all(axis=0)
        return np.where(is_amplitude, features.mean(axis=0, dtype=float), change.mean(axis=0))

    @cached_property
    def handed(self) -> np.ndarray:
        """A mask of the features that change sign when left and right are swapped."""
        plain, mirrored = (self(Signals(windows)) for windows in (_probes(), _probes() * [-1, 1, -1, 1, -1, 1]))
        return (np.abs(plain + mirrored) < 1e-3 * np.abs(plain)).all(axis=0)


@cache
def _probes() -> np.ndarray:
    """Windows without any symmetry, from arithmetic alone: numpy.random takes long to load."""
    return (np.arange(3 * 128 * len(CHANNELS)) ** 2.5 % 1.7).reshape(3, 128, len(CHANNELS))
