"""A causal filter over the votes, and the calibration of what it publishes."""

import math

import numpy as np

from .imu import Array
from .probability import normalised

DEFAULT_SMOOTHING = 4.0
# Calibration is fitted at these smoothing times, in seconds, and interpolated between them.
CALIBRATED_SMOOTHINGS = (0.0, 1.0, DEFAULT_SMOOTHING, 20.0)
# No single window may rule a surface out.
VOTE_FLOOR = 0.001
RECENT_SECONDS = 1.0
MOST_CONFIDENT = 0.995


class Smoother:
    """The forward filter of a hidden Markov model whose surface is drawn afresh every `smoothing` seconds."""

    def __init__(self, classes: int, smoothing: float, hop_seconds: float, window_seconds: float) -> None:
        self._stay = math.exp(-hop_seconds / smoothing) if smoothing > 0 else 0.0
        self._memory = min(self._stay, math.exp(-hop_seconds / RECENT_SECONDS))
        # Overlapping windows repeat each other's evidence.
        self._power = min(1.0, 2 * hop_seconds / window_seconds) if smoothing > 0 else 1.0
        self._uniform = np.full(classes, 1 / classes)
        self.reset()

    def reset(self) -> None:
        self.belief = self._recent = self._uniform

    def wait(self) -> None:
        """A hop passes without evidence."""
        self.belief = self._stay * self.belief + (1 - self._stay) * self._uniform

    def update(self, vote: Array) -> None:
        self.wait()
        self.belief = normalised(self.belief * (vote + VOTE_FLOOR) ** self._power)
        self._recent = self._memory * self._recent + (1 - self._memory) * vote

    def support(self) -> list[float]:
        """Log odds of the leading class in the belief and in the recent votes, and a constant.

        The belief soon saturates, even on lukewarm votes; the recent votes tell those from firm ones.
        """
        best = self.belief.argmax()
        shares = (min(max(float(each[best]), 1e-4), 1 - 1e-4) for each in (self.belief, self._recent))
        return [*(math.log(share / (1 - share)) for share in shares), 1.0]

    def calibrated(self, coefficients: Array) -> Array:
        """The belief, with the leader's share replaced by its chance of being right. The order stays."""
        best, others = self.belief.argmax(), self.belief.copy()
        others[best] = 0
        others = normalised(others)
        runner_up = others.max() + 1e-6
        confidence = max(float(chance_right(coefficients @ self.support())), runner_up / (1 + runner_up))
        probabilities = (1 - confidence) * others
        probabilities[best] = confidence
        return probabilities


def chance_right(log_odds: Array) -> Array:
    return MOST_CONFIDENT * (0.5 + 0.5 * np.tanh(log_odds / 2))
