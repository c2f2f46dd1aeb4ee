"""Stamped samples in; one clean window, or the reason why there is none, every hop.

Every decision falls at a sample count, never at a call, so chunking cannot change the result.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..imu import CHANNELS, sensors_take_turns
from ..numerics import largest, least
from ..reasons import Fault, Reason
from .rate import (
    LONGEST_BRIDGED_GAP,
    MAX_RATIO,
    MEASURED_OVER,
    NO_TIME,
    RATE_TOLERANCE,
    Rate,
    decimate,
    fill_lost,
    measure,
    raw_length,
)
from .timeline import Timeline

# Far beyond any IMU's range, and small enough that no feature overflows.
LARGEST_VALUE = 1e5


def broken_channel(samples: np.ndarray) -> Fault | None:
    """Why (n, 6) samples cannot be trusted, if they cannot."""
    if not -LARGEST_VALUE < least(samples) <= largest(samples) < LARGEST_VALUE:
        sound = (np.abs(samples) < LARGEST_VALUE).all(axis=0)
        return Reason.CHANNEL_INVALID.fault(channel=CHANNELS[int(sound.argmin())])
    if 0 in samples[-1].tolist() and sensors_take_turns(samples):
        return Reason.CHANNEL_INVALID.fault(channel="the gyro or the acceleration")
    quarter = len(samples) // 4
    quarters = samples[-4 * quarter :].reshape(4, quarter, len(CHANNELS))
    # Most windows are cleared by two samples of each quarter.
    if not np.count_nonzero(quarters[:, 0] == quarters[:, -1]):
        return None
    held = (quarters == quarters[:, :1]).all(axis=1)
    # One coarse channel may rest for a while; all six at once never do.
    frozen = (held[1:] & held[:-1]).any(axis=0) | held.all(axis=1).any()
    if frozen.any():
        name = "every channel" if frozen.all() else CHANNELS[int(frozen.argmax())]
        return Reason.CHANNEL_FROZEN.fault(channel=name)
    return None


FILLING = Reason.FILLING.fault()
# However often messages repeat, the stream looks at them after this many hops.
MOST_HOPS_UNSEEN = 3


class Window(NamedTuple):
    stamp: float
    samples: np.ndarray | None
    """(window, 6) at the model's rate; None when `fault` says why not."""
    fault: Fault | None
    start: int
    end: int
    """It rests on samples from `start` up to `end`, counted over everything that was ever pushed."""
    stamp_index: int
    """The sample that gave `stamp`, counted likewise. It is `end - 1` unless messages came late or twice."""
    restarted: bool
    """Whether the stream began afresh since the window before, so that earlier evidence is void."""


class Stream:
    def __init__(self, rate: float, window: int, hop: int) -> None:
        self._window, self._hop = window, hop
        # The least time over which a rate means anything.
        self._settling = min(0.5, 0.4 * window / rate)
        self._capacity = raw_length(window, MAX_RATIO)
        self._timeline, self._rate = Timeline(), Rate(rate)
        self._filling = FILLING
        self._next_cut = self.samples_due = hop
        """Raw samples still needed before there can be another window."""
        self.measured_rate = 0.0
        self.lost_samples = self.resets = 0

    def push(self, stamps: np.ndarray, samples: np.ndarray) -> Iterator[Window]:
        """Takes (n,) seconds and (n, 6) samples."""
        start = 0
        while (stop := start + self.samples_due) <= len(stamps):
            self._timeline.append(stamps[start:stop], samples[start:stop])
            start = stop
            yield from self._windows_due()
        if start < len(stamps):
            self._timeline.append(stamps[start:], samples[start:])
            self.samples_due = stop - len(stamps)

    def _windows_due(self) -> list[Window]:
        timeline, windows = self._timeline, self._settle()
        while (missing := self._next_cut + timeline.hold - timeline.count) <= 0:
            windows.append(self._cut())
        self.samples_due = min(missing * timeline.copies, math.ceil(MOST_HOPS_UNSEEN * self._hop * self._rate.ratio))
        return windows

    def _settle(self) -> list[Window]:
        """Puts the fresh samples in order. If their stamps are at fault, returns the one window that says so."""
        timeline, length = self._timeline, int(self._window * self._rate.ratio)
        stamp, end = timeline.stamps.item(-1), timeline.pushed
        if restart := timeline.settle(length):
            self._rate, self._filling = Rate(self._rate.model_rate), restart
            self.resets += 1
        if not (fault := restart or timeline.stuck(length)):
            return []
        self._next_cut = self._cut_after(timeline.count)
        return [Window(stamp if math.isfinite(stamp) else 0.0, None, fault, end - 1, end, end - 1, bool(restart))]

    def _cut(self) -> Window:
        timeline, held = self._timeline, self._timeline.count - self._next_cut
        stop = len(timeline.stamps) - held
        stamps = timeline.stamps[:stop]
        stamp = stamps.item(-1)
        settled = stamp - stamps.item(0) >= self._settling or stop >= self._capacity
        outcome = self._samples_or_fault(stamps, timeline.samples[:stop]) if settled else self._filling
        samples, fault = (None, outcome) if isinstance(outcome, Fault) else (outcome, None)
        indices = timeline.indices[max(0, stop - raw_length(self._window, self._rate.ratio)) : stop]

        this_cut, self._next_cut = self._next_cut, self._cut_after(self._next_cut)
        if settled:
            timeline.keep(held + self._worth_keeping(self._next_cut - this_cut))
        return Window(stamp, samples, fault, int(least(indices)), timeline.pushed, indices.item(-1), False)

    def _samples_or_fault(self, stamps: np.ndarray, samples: np.ndarray) -> np.ndarray | Fault:
        seconds = stamps.item(-1) - stamps.item(0)
        if seconds < NO_TIME:
            return Reason.STAMPS_STUCK.fault()
        timing = measure(stamps)
        self.measured_rate = self._rate.follow(stamps.item(-1), timing)
        if timing.steps is not None:
            self.lost_samples += self._rate.newly_lost(stamps, timing.steps)
        needed = raw_length(self._window, self._rate.ratio)
        if len(stamps) < needed:
            return (self._rate.out_of_range() if seconds > 1 else None) or self._filling
        self._filling = FILLING

        raw = samples[-needed:]
        if fault := self._rate.out_of_range() or broken_channel(raw) or self._rate.uneven(stamps[-needed:]):
            return fault
        if timing.exact and timing.steps is not None:
            steps = timing.steps[1 - needed :]
            bridged = (steps == 2) | (steps - 1 <= LONGEST_BRIDGED_GAP * timing.rate)
            raw = fill_lost(raw, np.where(bridged, steps, 1))[-needed:]
        return decimate(raw, self._rate.ratio)

    def _cut_after(self, count: int) -> int:
        """Windows end a whole number of hops after the restart, to the nearest raw sample."""
        stride = self._hop * self._rate.ratio
        return math.ceil((count // stride + 1) * stride)

    def _worth_keeping(self, coming: int) -> int:
        """Samples that the next window and its rate will need, besides the `coming` ones."""
        ratio, measured = self._rate.ratio, self.measured_rate
        # A ratio that is not whole may follow the rate upwards.
        needed = raw_length(self._window, ratio if ratio % 1 == 0 else ratio * (1 + RATE_TOLERANCE))
        remembered = max(needed, int(MEASURED_OVER * measured))
        return min(max(remembered - coming, 2 * int(self._settling * measured), 2), self._capacity)
