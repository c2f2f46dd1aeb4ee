"""A causal filter over the votes, and the calibration of what it publishes."""

import math

import numpy as np

from .imu import Array
from .probability import normalised

DEFAULT_SMOOTHING = 4.0
# Calibration is fitted at these smoothing times, in seconds, and interpolated between them.
CALIBRATED_SMOOTHINGS = (0.0, 1.0, DEFAULT_SMOOTHING, 20.0)
# No single window may rule a surface out.
VOTE_FLOOR = 0.01


class Smoother:
    """The forward filter of a hidden Markov model whose surface is drawn afresh every `smoothing` seconds."""

    def __init__(self, classes: int, smoothing: float, hop_seconds: float, window_seconds: float) -> None:
        self._stay = math.exp(-hop_seconds / smoothing) if smoothing > 0 else 0.0
        # Overlapping windows repeat each other's evidence.
        self._power = min(1.0, 3 * hop_seconds / window_seconds) if smoothing > 0 else 1.0
        self._uniform = np.full(classes, 1 / classes)
        self._belief = self._uniform

    def reset(self) -> None:
        self._belief = self._uniform

    def wait(self) -> None:
        """A hop passes without evidence."""
        self._belief = self._stay * self._belief + (1 - self._stay) * self._uniform

    def update(self, vote: Array) -> Array:
        self.wait()
        self._belief = normalised(self._belief * (vote + VOTE_FLOOR) ** self._power)
        return self._belief


def calibrated(belief: Array, sharpness: float, doubt: float) -> Array:
    """Tempers (..., classes) and spreads `doubt` over them; their order stays."""
    return (1 - doubt) * normalised(belief**sharpness) + doubt / belief.shape[-1]
