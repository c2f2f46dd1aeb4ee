"""Smooths the votes over time with a hidden Markov model, and calibrates the result. It looks at the past only."""

import math
from typing import Any

import numpy as np

from ..arrays import Arrays
from ..numerics import chance, log_odds

DEFAULT_SMOOTHING = 4.0
# No single window may rule a surface out.
VOTE_FLOOR = 0.001
# Seconds over which the mean of the recent votes forgets.
RECENT_SECONDS = 1.0
MOST_CONFIDENT = 0.995


class RunningMean:
    """A weighted mean, in which a value's weight falls by a factor of e in so many seconds."""

    def __init__(self, hop_seconds: float, seconds: float) -> None:
        self._memory, self._weight, self._mean = math.exp(-hop_seconds / seconds), 0.0, 0.0

    def wait(self) -> None:
        self._weight *= self._memory

    def update(self, value: Any) -> Any:
        """Takes a number or an array, and gives the mean."""
        self._weight = self._memory * self._weight + 1
        self._mean = self._mean + (value - self._mean) / self._weight
        return self._mean


class ForwardFilter:
    """The forward filter of a hidden Markov model whose surface is drawn afresh every `smoothing` seconds."""

    def __init__(self, classes: int, smoothing: float, hop_seconds: float, seconds_per_vote: float) -> None:
        """Overlapping windows repeat each other's evidence, so only `seconds_per_vote` of them count as one vote."""
        self._stay = math.exp(-hop_seconds / smoothing) if smoothing > 0 else 0.0
        self._recent_memory = min(self._stay, math.exp(-hop_seconds / RECENT_SECONDS))
        self._power = min(1.0, hop_seconds / seconds_per_vote) if smoothing > 0 else 1.0
        self._shares = self._recent = [1 / classes] * classes
        self.leader = 0

    def wait(self) -> None:
        """A hop passes without evidence."""
        drawn_afresh = (1 - self._stay) / len(self._shares)
        self._shares = [self._stay * share + drawn_afresh for share in self._shares]

    def update(self, vote: np.ndarray) -> None:
        # Plain floats, because there are too few classes for NumPy to pay.
        self.wait()
        votes, kept = vote.tolist(), self._recent_memory
        weights = [share * (new + VOTE_FLOOR) ** self._power for share, new in zip(self._shares, votes, strict=True)]
        total = sum(weights)
        self._shares = [weight / total for weight in weights]
        self._recent = [kept * mean + (1 - kept) * new for mean, new in zip(self._recent, votes, strict=True)]
        self.leader = weights.index(max(weights))

    @property
    def support(self) -> tuple[float, float, float]:
        """For the leader: its log odds in the belief and in the recent votes, and 1.

        The belief soon saturates, even on lukewarm votes; the recent votes tell those from firm ones.
        """
        return log_odds(self._shares[self.leader]), log_odds(self._recent[self.leader]), 1.0

    def calibrated(self, coefficients: list[float]) -> list[float]:
        """The belief, with the leader's share replaced by its chance of being right. The order stays."""
        shares = self._shares.copy()
        shares[self.leader] = 0.0
        others = sum(shares)
        runner_up = max(shares) / others + 1e-6
        right = max(MOST_CONFIDENT * chance(coefficients, self.support), runner_up / (1 + runner_up))
        shares = [(1 - right) * share / others for share in shares]
        shares[self.leader] = right
        return shares


class Calibration:
    def __init__(self, arrays: Arrays, classes: int) -> None:
        self._smoothings = arrays.numbers("smoothing", None, dtype=float)
        self._coefficients = arrays.numbers("coefficients", len(self._smoothings), 3, dtype=float)
        self.seconds_per_vote = float(arrays.positive("seconds_per_vote", dtype=float))
        self.ceilings: list[float] = arrays.between("ceilings", classes, low=0.5, high=1).tolist()
        """The most that each class's confidence can be."""

    def coefficients(self, smoothing: float) -> list[float]:
        """Those of `ForwardFilter.support`, for a smoothing time in seconds."""
        at = np.log1p(smoothing), np.log1p(np.abs(self._smoothings))
        return [float(np.interp(*at, column)) for column in self._coefficients.T]
