"""Follows a stream's rate, and decides whether the model's rate can be made from it."""

import math

import numpy as np

from ..imu import Array
from ..reasons import Fault, Reason
from . import clock
from .clock import LARGEST_LOST_SHARE, RATE_TOLERANCE, Timing
from .resample import PHASES

MAX_RATIO = 100
# An IMU this much faster than a whole multiple passes for that multiple. Twice as much costs a point of accuracy.
HARMLESS_EXCESS = 0.025
# A measured rate wavers. The ratio follows it only when they part by this share.
RATIO_SLACK = 0.02
# Seconds of stamps that a rate needs to ride out a USB stall.
RATE_MEMORY = 1.2
# Seconds. Doubt is time spent unsteady less time spent steady. A stall raises it a little; loss, to its limit.
HARMLESS_DOUBT, MOST_DOUBT = 0.5, 3.0


def can_resample(rate: float, model_rate: float) -> bool:
    """Whether a steady stream at `rate` can feed a model."""
    return 1 - RATE_TOLERANCE - 1e-9 <= rate / model_rate <= MAX_RATIO * (1 + RATE_TOLERANCE)


def resampling_ratio(rate: float, model_rate: float, excess: float = HARMLESS_EXCESS) -> float:
    """Raw samples per sample at the model's rate. Just under a whole number, or `excess` over, it is that number."""
    exact = min(max(rate / model_rate, 1), MAX_RATIO)
    if -RATE_TOLERANCE - 1e-9 <= exact / round(exact) - 1 <= excess + 1e-9:
        return round(exact)
    return round(exact * PHASES) / PHASES


class Rate:
    def __init__(self, model_rate: float) -> None:
        self._model_rate = model_rate
        self.measured = 0.0
        self.restart()

    def restart(self) -> None:
        self.ratio: float = 1
        # The ratio at which the stream was last seen to be steady; 0 if it never was.
        self._proven: float = 0
        self._doubt, self._judged_at = 0.0, math.inf

    def follow(self, timing: Timing) -> None:
        self.measured = timing.rate
        # Bursts and stalls blur a rate too much to tell a small difference.
        slack = RATE_TOLERANCE if self._trusted and not timing.even else RATIO_SLACK
        excess = HARMLESS_EXCESS if timing.even else RATE_TOLERANCE
        if abs(timing.rate / (self.ratio * self._model_rate) - 1) > slack:
            self.ratio = resampling_ratio(timing.rate, self._model_rate, excess)

    def out_of_range(self) -> Fault | None:
        if can_resample(self.measured, self._model_rate):
            return None
        return Reason.WRONG_RATE.fault(rate=self.measured, model_rate=self._model_rate)

    def hidden_loss(self, stamps: Array, timing: Timing) -> Fault | None:
        """Heavy loss can pass for a lower rate, with its spectrum scrambled. So a rate must prove to be steady."""
        if not timing.even and self.ratio < self._proven * (1 - LARGEST_LOST_SHARE):
            return Reason.RATE_FELL.fault(before=self._proven * self._model_rate, rate=self.measured)
        if not self._trusted and not self._weigh_doubt(stamps, timing):
            return Reason.RATE_UNSTEADY.fault(rate=self.measured)
        if timing.even or stamps[-1] - stamps[0] > 0.9 * RATE_MEMORY:
            self._proven = self.ratio
        return None

    @property
    def _trusted(self) -> bool:
        """Whether the present ratio has long been steady. Loss that begins now will change it."""
        return self.ratio == self._proven and self._doubt == -MOST_DOUBT

    def _weigh_doubt(self, stamps: Array, timing: Timing) -> bool:
        """Whether these stamps are steady, and not by chance among others that were not."""
        if timing.steps is not None:
            # The losses are in plain sight, and few enough to bridge.
            return timing.even or self._doubt <= 0
        steady, now = self._is_steady(stamps, timing), float(stamps[-1])
        elapsed = min(now - self._judged_at, HARMLESS_DOUBT) if now > self._judged_at else HARMLESS_DOUBT
        self._judged_at = now
        doubt = self._doubt - elapsed if steady else max(self._doubt, 0) + elapsed
        self._doubt = min(max(doubt, -MOST_DOUBT), MOST_DOUBT)
        return steady and (timing.even or self._doubt <= (HARMLESS_DOUBT if self._proven else 0))

    def _is_steady(self, stamps: Array, timing: Timing) -> bool:
        # A driver that polls on a timer skips beats too. At the model's own rate, that is the likelier cause.
        if self.ratio > 1 and clock.skips_beats(np.diff(stamps)):
            return False
        return timing.even or clock.keeps_pace(stamps, timing.rate)
