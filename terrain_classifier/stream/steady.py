"""Finds the stretches of a long input in which no check of stamps or channels can find anything.

The stream cuts those without a look at each hop. Whatever is in any doubt is left out of them.
"""

from bisect import bisect_left

import numpy as np

from ..imu import Array
from .channels import suspect_samples
from .clock import FORWARD_JUMP
from .timeline import LARGEST_STAMP

# The shares by which an interval may differ from the usual one, and that from a stream's own. Together they stay
# within the half at which `clock.measure` sees a burst or a loss.
MOST_JITTER, MOST_OFFSET = 1 / 3, 0.05
# Intervals that are averaged, so that stamps in whole milliseconds give their true period.
AVERAGED = 64


class SteadyStretches:
    def __init__(self, stamps: Array, samples: Array, window: int) -> None:
        """Takes (n,) stamps, with n over AVERAGED, and (n, 6) samples."""
        sound = np.where(np.abs(stamps) < LARGEST_STAMP, stamps, np.nan)
        spans = np.sort(np.diff(sound[::AVERAGED]))
        self._period = float(spans[len(spans) // 2]) / AVERAGED
        intervals = np.diff(sound, append=np.nan)
        even = (np.abs(intervals - self._period) < MOST_JITTER * self._period) & (intervals <= FORWARD_JUMP)
        self._ends = np.flatnonzero(~even | suspect_samples(samples, window)).tolist()

    def end(self, first: int, rate: float) -> int:
        """The first sample from `first` on that needs a look, in a stream of this rate."""
        if not abs(rate * self._period - 1) < MOST_OFFSET:
            return first
        return self._ends[bisect_left(self._ends, first)]
