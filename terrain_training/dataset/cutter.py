"""Cuts a recording into the windows that the node would see, with the node's own stream."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from terrain_classifier.imu import Array
from terrain_classifier.reasons import Fault, Reason
from terrain_classifier.stream import Stream, Window

from ..recordings import Recording


@dataclass(frozen=True)
class Cutter:
    rate: float
    window: int
    hop: int

    least_windows: ClassVar[int] = 16
    """Of motion, not overlapping, that a surface needs."""
    can_drive: ClassVar[bool] = True
    """Whether a classifier can be run on the recordings, whole or spliced."""

    @classmethod
    def live(cls, rate: float, window: int) -> "Cutter":
        """With a hop of about a quarter of the window, as the node has by default."""
        divisors = (hop for hop in range(window // 4, window // 8, -1) if window % hop == 0)
        return cls(rate, window, next(divisors, window // 4))

    @property
    def per_window(self) -> int:
        """Hops by which one must step to reach a window that does not overlap."""
        return -(-self.window // self.hop)

    @property
    def hop_seconds(self) -> float:
        return self.hop / self.rate

    @property
    def window_seconds(self) -> float:
        return self.window / self.rate

    def usable(self, recording: Recording, faults: Counter[Fault]) -> Iterator[tuple[int, Window]]:
        """Each usable window with its number among all the hops. The others are counted in `faults`."""
        for number, window in enumerate(self._windows(recording)):
            if window.fault is None:
                yield number, window
            elif window.fault.reason is not Reason.FILLING:
                faults[window.fault] += 1

    def samples(self, recording: Recording, numbers: Array) -> Array:
        """(n, window, 6): the usable windows with these rising numbers."""
        wanted, found = set(numbers.tolist()), []
        for number, window in self.usable(recording, Counter()):
            if number in wanted:
                found.append(window.samples)
                if len(found) == len(wanted):
                    break
        return np.array(found)

    def _windows(self, recording: Recording) -> Iterator[Window]:
        return Stream(self.rate, self.window, self.hop).push(recording.stamps, recording.samples)
