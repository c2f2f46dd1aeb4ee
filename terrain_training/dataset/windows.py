"""Cuts a recording into the windows that the node would see, with the node's own stream."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.imu import CHANNELS, Array
from terrain_classifier.reasons import Fault, Reason
from terrain_classifier.stream import Stream, Window, broken_channel

from ..recordings import Recording


@dataclass(frozen=True)
class Cutter:
    rate: float
    window: int
    hop: int

    @classmethod
    def suited_to(cls, recordings: Sequence[Recording], rate: float, window: int) -> "Cutter":
        """With a hop of about a quarter of the window, or of all of it if the windows come ready-cut."""
        lengths = {recording.ready_cut for recording in recordings}
        if lengths == {window}:
            return cls(rate, window, window)
        if lengths != {0}:
            raise InputError(
                f"ready-cut windows of {max(lengths)} samples cannot mix with other data or another --window"
            )
        return cls.live(rate, window)

    @classmethod
    def live(cls, rate: float, window: int) -> "Cutter":
        """With a hop of about a quarter of the window, as the node has by default."""
        divisors = (hop for hop in range(window // 4, window // 8, -1) if window % hop == 0)
        return cls(rate, window, next(divisors, window // 4))

    @property
    def continuous(self) -> bool:
        """Whether the windows come from a stream, so that drives can be replayed and spliced."""
        return self.hop < self.window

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
        stream = Stream(self.rate, self.window, self.hop)
        windows = stream.push(recording.stamps, recording.samples) if self.continuous else self._ready_cut(recording)
        for number, window in enumerate(windows):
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

    def _ready_cut(self, recording: Recording) -> Iterator[Window]:
        for index, samples in enumerate(recording.samples.reshape(-1, self.window, len(CHANNELS))):
            start, end, fault = index * self.window, (index + 1) * self.window, broken_channel(samples)
            yield Window(
                float(recording.stamps[end - 1]), None if fault else samples, fault, start, end, end - 1, False
            )
