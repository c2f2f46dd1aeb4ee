"""Stamped samples in; one clean window, or the reason why there is none, every hop.

Every decision falls at a sample count, never at a call, so chunking cannot change the result.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..imu import CHANNELS, Array
from ..reasons import Fault, Reason
from . import clock
from .channels import broken_channel
from .resample import decimate, fill_lost, raw_length

# Seconds of stamps that a rate needs to ride out a USB stall.
RATE_MEMORY = 1.2
LARGEST_LOST_SHARE = 0.1


class Window(NamedTuple):
    stamp: float
    samples: Array | None
    """(window, 6) at the model's rate; None when `fault` says why not."""
    fault: Fault | None
    start: int
    end: int
    """It rests on the samples from `start` up to `end`, counted over everything that was ever pushed."""
    stamp_index: int
    """The sample that gave `stamp`, counted likewise. It is `end - 1` unless messages came out of order."""
    restarted: bool
    """Whether the stream began afresh since the window before, so that earlier evidence is void."""


class Stream:
    def __init__(self, rate: float, window: int, hop: int) -> None:
        self._model_rate, self._window, self._hop = rate, window, hop
        # The least time over which a rate means anything.
        self._settling = min(0.5, 0.4 * window / rate)
        self._capacity = raw_length(window, clock.MAX_FACTOR)
        self._stamps, self._samples = np.empty(0), np.empty((0, len(CHANNELS)))
        self._pushed = self._since_reset = 0
        self._factor = self._proven_factor = 1
        self._counted_until = -np.inf
        self._filling = Reason.FILLING.fault()
        self.measured_rate = 0.0
        self.lost_samples = 0
        self.resets = 0

    @property
    def samples_due(self) -> int:
        """Raw samples still needed for the next window."""
        stride = self._hop * self._factor
        return stride - self._since_reset % stride

    def push(self, stamps: Array, samples: Array) -> Iterator[Window]:
        """Takes (n,) seconds and (n, 6) samples."""
        start = 0
        while start < len(stamps):
            due = self.samples_due
            taken = min(due, len(stamps) - start)
            self._stamps = np.concatenate([self._stamps, stamps[start : start + taken]])
            self._samples = np.concatenate([self._samples, samples[start : start + taken]])
            start += taken
            self._since_reset += taken
            self._pushed += taken
            if taken == due:
                yield self._cut()

    def _cut(self) -> Window:
        stamp, resets = float(self._stamps[-1]), self.resets
        outcome = self._check_stamps() or self._samples_or_fault(stamp)
        samples, fault = (None, outcome) if isinstance(outcome, Fault) else (outcome, None)
        start, end = max(0, self._pushed - raw_length(self._window, self._factor)), self._pushed
        return Window(stamp if np.isfinite(stamp) else 0.0, samples, fault, start, end, end - 1, self.resets > resets)

    def _samples_or_fault(self, stamp: float) -> Array | Fault:
        if stamp - self._stamps[0] < self._settling and len(self._stamps) < self._capacity:
            return self._filling

        self.measured_rate, steps, even = clock.measure(self._stamps)
        self._factor = clock.nearest_factor(self.measured_rate, self._model_rate)
        needed = raw_length(self._window, self._factor)
        span = stamp - self._stamps[0]
        raw = self._samples[-needed:]
        if steps is not None:
            self._count_lost(steps)
        remembered = max(needed, int(min(RATE_MEMORY * self.measured_rate, self._capacity)))
        self._keep(max(remembered - self.samples_due, 2 * int(self._settling * self.measured_rate), 2))

        full = len(raw) == needed
        if not clock.is_multiple(self.measured_rate, self._model_rate) and (full or span > 1):
            return Reason.WRONG_RATE.fault(rate=self.measured_rate, model_rate=self._model_rate)
        if not full:
            return self._filling
        self._filling = Reason.FILLING.fault()
        # Heavy loss can pass for a lower multiple of the rate, with its spectrum scrambled.
        if self._factor < self._proven_factor and not even:
            return Reason.RATE_FELL.fault(before=self._proven_factor * self._model_rate, rate=self.measured_rate)
        self._proven_factor = self._factor if even or span > 0.9 * RATE_MEMORY else self._proven_factor
        if fault := broken_channel(raw):
            return fault
        if steps is not None:
            steps = steps[1 - needed :]
            if fault := self._gap(steps):
                return fault
            raw = fill_lost(raw, steps)[-needed:]
        return decimate(raw, self._factor)

    def _check_stamps(self) -> Fault | None:
        if not np.abs(self._stamps).max() < 1e12:
            self._restart(0, Reason.STAMPS_INVALID.fault())
            return self._filling
        if len(jumps := clock.jumps(self._stamps)):
            seconds = self._stamps[jumps[-1]] - self._stamps[jumps[-1] - 1]
            self._restart(len(self._stamps) - int(jumps[-1]), Reason.STAMPS_JUMPED.fault(seconds=float(seconds)))
            return self._filling
        # Half a window: longer than any burst that shares one stamp.
        alike = self._stamps[-max(self._window // 2 * self._factor, 2) :]
        if len(alike) > 1 and alike[0] == alike[-1] and (alike[0] == 0 or len(alike) >= self._window // 2):
            self._keep(len(alike))
            return (Reason.STAMPS_ZERO if alike[0] == 0 else Reason.STAMPS_STUCK).fault()
        if len(self._stamps) > self._window // 2 and self._stamps[-1] < self._stamps[0] - clock.BACKWARD_JUMP:
            self._restart(0, Reason.STAMPS_BACKWARDS.fault())
            return self._filling
        if len(self._stamps) >= self._capacity and self._stamps[-1] - self._stamps[0] < 1e-6:
            self._restart(0, Reason.STAMPS_STUCK.fault())
            return self._filling
        return None

    def _restart(self, kept: int, cause: Fault) -> None:
        self._keep(kept)
        self._since_reset, self._counted_until = kept, -np.inf
        self._factor = self._proven_factor = 1
        self._filling = cause
        self.resets += 1

    def _keep(self, count: int) -> None:
        start = max(0, len(self._stamps) - min(count, self._capacity))
        self._stamps, self._samples = self._stamps[start:], self._samples[start:]

    def _count_lost(self, steps: Array) -> None:
        new = (steps > 1) & (self._stamps[1:] > self._counted_until)
        self.lost_samples += int((steps[new] - 1).sum())
        self._counted_until = self._stamps[1:][new].max(initial=self._counted_until)

    def _gap(self, steps: Array) -> Fault | None:
        lost = int(steps.sum()) - len(steps)
        longest = (steps.max() - 1) / self.measured_rate
        if (longest > clock.LONGEST_BRIDGED_GAP and steps.max() > 2) or lost > LARGEST_LOST_SHARE * len(steps):
            return Reason.GAP.fault(lost=lost)
        return None
