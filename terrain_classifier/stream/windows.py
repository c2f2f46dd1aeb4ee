"""Stamped samples in; one clean window, or the reason why there is none, every hop.

Every decision falls at a sample count, never at a call, so chunking cannot change the result.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..imu import CHANNELS, Array
from . import clock
from .resample import decimate, fill_lost, raw_length

FILLING = "the window is still filling"
# Far beyond any IMU's range, and small enough that no feature overflows.
LARGEST_VALUE = 1e5
# Seconds of stamps that a rate needs to ride out a USB stall.
RATE_MEMORY = 1.2
LARGEST_LOST_SHARE = 0.1


class Window(NamedTuple):
    stamp: float
    samples: Array | None
    """(window, 6) at the model's rate; None when `fault` says why not."""
    fault: str = ""


class Stream:
    def __init__(self, rate: float, window: int, hop: int) -> None:
        self._model_rate, self._window, self._hop = rate, window, hop
        # The least time over which a rate means anything.
        self._settling = min(0.5, 0.4 * window / rate)
        self._capacity = raw_length(window, clock.MAX_FACTOR)
        self._stamps, self._samples = np.empty(0), np.empty((0, 6))
        self._since_reset = 0
        self._factor = self._proven_factor = 1
        self._counted_until = -np.inf
        self._filling = FILLING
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
            if taken == due:
                yield self._cut()

    def _cut(self) -> Window:
        stamp = float(self._stamps[-1])
        if fault := self._check_stamps():
            return Window(stamp if np.isfinite(stamp) else 0.0, None, fault)
        if stamp - self._stamps[0] < self._settling and len(self._stamps) < self._capacity:
            return Window(stamp, None, self._filling)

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
            return Window(stamp, None, self._wrong_rate())
        if not full:
            return Window(stamp, None, self._filling)
        self._filling = FILLING
        # Heavy loss can pass for a lower multiple of the rate, with its spectrum scrambled.
        if self._factor < self._proven_factor and not even:
            return Window(stamp, None, self._fallen_rate())
        self._proven_factor = self._factor if even or span > 0.9 * RATE_MEMORY else self._proven_factor
        if fault := broken_channel(raw):
            return Window(stamp, None, fault)
        if steps is not None:
            steps = steps[1 - needed :]
            if fault := self._gap(steps):
                return Window(stamp, None, fault)
            raw = fill_lost(raw, steps)[-needed:]
        return Window(stamp, decimate(raw, self._factor))

    def _check_stamps(self) -> str:
        if not np.abs(self._stamps).max() < 1e12:
            self._restart(0, "stamps were not a time")
            return "stamps are NaN or out of range: fix the driver's time source"
        if len(jumps := clock.jumps(self._stamps)):
            seconds = self._stamps[jumps[-1]] - self._stamps[jumps[-1] - 1]
            self._restart(len(self._stamps) - int(jumps[-1]), f"stamps jumped by {seconds:+.2f} s")
            return self._filling
        # Half a window: longer than any burst that shares one stamp.
        alike = self._stamps[-max(self._window // 2 * self._factor, 2) :]
        if len(alike) > 1 and alike[0] == alike[-1] and (alike[0] == 0 or len(alike) >= self._window // 2):
            self._keep(len(alike))
            what = "are all zero" if alike[0] == 0 else "do not advance"
            return f"stamps {what}: have the driver fill in header.stamp, or give a file --input-rate"
        if len(self._stamps) > self._window // 2 and self._stamps[-1] < self._stamps[0] - clock.BACKWARD_JUMP:
            self._restart(0, "stamps run backwards")
            return self._filling
        if len(self._stamps) >= self._capacity and self._stamps[-1] - self._stamps[0] < 1e-6:
            self._restart(0, "stamps stood still")
            return self._filling
        return ""

    def _restart(self, kept: int, cause: str) -> None:
        self._keep(kept)
        self._since_reset, self._counted_until = kept, -np.inf
        self._factor = self._proven_factor = 1
        self._filling = f"{cause}; the window is filling again"
        self.resets += 1

    def _keep(self, count: int) -> None:
        start = max(0, len(self._stamps) - min(count, self._capacity))
        self._stamps, self._samples = self._stamps[start:], self._samples[start:]

    def _count_lost(self, steps: Array) -> None:
        new = (steps > 1) & (self._stamps[1:] > self._counted_until)
        self.lost_samples += int((steps[new] - 1).sum())
        self._counted_until = self._stamps[1:][new].max(initial=self._counted_until)

    def _gap(self, steps: Array) -> str:
        lost = int(steps.sum()) - len(steps)
        longest = (steps.max() - 1) / self.measured_rate
        if (longest > clock.LONGEST_BRIDGED_GAP and steps.max() > 2) or lost > LARGEST_LOST_SHARE * len(steps):
            return f"a gap: {lost} samples are missing from the window; check the cable and the CPU load"
        return ""

    def _fallen_rate(self) -> str:
        before = self._proven_factor * self._model_rate
        return f"the rate fell from {before:.4g} to {self.measured_rate:.4g} Hz: check the cable and the CPU load"

    def _wrong_rate(self) -> str:
        return (
            f"the IMU runs at {self.measured_rate:.4g} Hz and the model at {self._model_rate:.4g} Hz: "
            "set the driver to the model's rate or a whole multiple of it"
        )


def broken_channel(samples: Array) -> str:
    """Why (n, 6) samples cannot be trusted, or ''."""
    if not np.abs(samples).max() < LARGEST_VALUE:
        name = CHANNELS[int((np.abs(samples) < LARGEST_VALUE).all(axis=0).argmin())]
        return f"{name} is NaN, infinite or marked absent: have the driver output gyro and acceleration"
    quarter = len(samples) // 4
    quarters = samples[-4 * quarter :].reshape(4, quarter, 6)
    held = (quarters == quarters[:, :1]).all(axis=1)
    if held.any():
        # One coarse channel may rest for a while; all six at once never do.
        frozen = (held[1:] & held[:-1]).any(axis=0) | held.all(axis=1).any()
        if frozen.any():
            name = "every channel" if frozen.all() else CHANNELS[int(frozen.argmax())]
            return f"{name} is frozen at one value: check the driver's outputs"
    return ""
