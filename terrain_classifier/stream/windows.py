"""Stamped samples in; one clean window, or the reason why there is none, every hop.

Every decision falls at a sample count, never at a call, so chunking cannot change the result.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..extremes import least
from ..imu import Array
from ..reasons import Fault, Reason
from . import clock
from .channels import broken_channel
from .rate import MAX_RATIO, MEASURED_OVER, Rate
from .resample import decimate, fill_lost, raw_length
from .steady import SteadyStretches
from .timeline import Timeline

FILLING = Reason.FILLING.fault()
# However often messages repeat, the stream looks at them after this many hops.
MOST_HOPS_UNSEEN = 3
# Samples that are searched for steady stretches together, and the fewest windows' worth for which that pays.
PIECE, LEAST_SEARCHED = 1 << 16, 8


class Window(NamedTuple):
    stamp: float
    samples: Array | None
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
        self._buffer = self._timeline.buffer
        self.lost_samples = 0
        self._begin(FILLING)
        self._next_cut = self._awaited = hop

    @property
    def measured_rate(self) -> float:
        return self._rate.measured

    @property
    def resets(self) -> int:
        return self._timeline.restarts

    @property
    def samples_due(self) -> int:
        """Raw samples still needed before there can be another window."""
        return self._awaited - self._buffer.fresh

    def push(self, stamps: Array, samples: Array) -> Iterator[Window]:
        """Takes (n,) seconds and (n, 6) samples."""
        for start in range(0, len(stamps), PIECE):
            yield from self._push_piece(stamps[start : start + PIECE], samples[start : start + PIECE])

    def _push_piece(self, stamps: Array, samples: Array) -> Iterator[Window]:
        is_long = len(stamps) >= LEAST_SEARCHED * self._window * self._rate.ratio
        steady, start = SteadyStretches(stamps, samples, self._window) if is_long else None, 0
        while (stop := start + self.samples_due) <= len(stamps):
            self._buffer.append(stamps[start:stop], samples[start:stop])
            windows, start = self._windows_due(), stop
            if steady and windows and not windows[-1].fault and (first := start - len(self._buffer)) >= 0:
                stretch, pushed = slice(first, steady.end(first, self.measured_rate)), self._buffer.pushed
                windows += self._cut_steady(stamps[stretch], samples[stretch])
                start += self._buffer.pushed - pushed
            yield from windows
        if start < len(stamps):
            self._buffer.append(stamps[start:], samples[start:])

    def _cut_steady(self, stamps: Array, samples: Array) -> list[Window]:
        """The next windows, from a steady stretch that begins with the buffer's samples. It is resampled just once."""
        rate, stride, known = self._rate, self.samples_due, len(self._buffer)
        needed = raw_length(self._window, rate.ratio)
        if not (self._timeline.is_plain and stride == self._hop * rate.ratio and known + stride >= needed):
            return []
        cuts, kept = [], known
        for stop in range(known + stride, len(stamps) + 1, stride):
            timing = clock.without_loss(stamps[stop - stride - kept : stop])
            if not rate.suits(timing.rate):
                break
            rate.follow(stamp := stamps.item(stop - 1), timing)
            cuts.append((stamp, stop, rate.uneven(stamps[stop - needed : stop])))
            kept = min(kept + stride, self._worth_keeping(stride))
        if not cuts:
            return []

        before, end = self._buffer.pushed - known, known + len(cuts) * stride
        self._timeline.take_steady(stamps[known:end], samples[known:end], kept)
        self._next_cut += end - known
        resampled, windows = decimate(samples[known + stride - needed : end], rate.ratio), []
        for number, (stamp, stop, fault) in enumerate(cuts):
            own, last = None if fault else resampled[number * self._hop :][: self._window], before + stop
            windows.append(Window(stamp, own, fault, last - needed, last, last - 1, False))
        return windows

    def _windows_due(self) -> list[Window]:
        timeline, windows = self._timeline, []
        if interruption := self._settle():
            windows.append(interruption)
        while timeline.count >= self._next_cut + timeline.hold:
            windows.append(self._cut())
        missing = self._next_cut + timeline.hold - timeline.count
        self._awaited = min(missing * timeline.copies, math.ceil(MOST_HOPS_UNSEEN * self._hop * self._rate.ratio))
        return windows

    def _settle(self) -> Window | None:
        """Puts the fresh samples in order. If their stamps are at fault, returns the window that says so."""
        stamp, end, resets = float(self._buffer.stamps[-1]), self._buffer.pushed, self.resets
        fault = self._timeline.settle(int(self._window * self._rate.ratio))
        if not fault:
            return None
        if restarted := self.resets > resets:
            self._begin(fault)
        self._next_cut = self._cut_after(self._timeline.count)
        return Window(stamp if math.isfinite(stamp) else 0.0, None, fault, end - 1, end, end - 1, restarted)

    def _begin(self, cause: Fault) -> None:
        self._rate.restart()
        self._filling = cause
        self._counted_until = -math.inf

    def _cut(self) -> Window:
        buffer, held = self._buffer, self._timeline.count - self._next_cut
        stop = len(buffer) - held
        stamps = buffer.stamps[:stop]
        settled = stamps[-1] - stamps[0] >= self._settling or stop >= self._capacity
        outcome = self._samples_or_fault(stamps, buffer.samples[:stop]) if settled else self._filling
        samples, fault = (None, outcome) if isinstance(outcome, Fault) else (outcome, None)
        indices = buffer.indices[:stop][-raw_length(self._window, self._rate.ratio) :]
        window = Window(float(stamps[-1]), samples, fault, int(least(indices)), buffer.pushed, int(indices[-1]), False)

        this_cut, self._next_cut = self._next_cut, self._cut_after(self._next_cut)
        if settled:
            buffer.keep(held + self._worth_keeping(self._next_cut - this_cut))
        return window

    def _samples_or_fault(self, stamps: Array, samples: Array) -> Array | Fault:
        if stamps[-1] - stamps[0] < clock.NO_TIME:
            return Reason.STAMPS_STUCK.fault()
        timing = clock.measure(stamps)
        self._rate.follow(float(stamps[-1]), timing)
        self._count_lost(stamps, timing.steps)
        needed = raw_length(self._window, self._rate.ratio)
        if len(stamps) < needed:
            return (self._rate.out_of_range() if stamps[-1] - stamps[0] > 1 else None) or self._filling
        self._filling = FILLING

        raw = samples[-needed:]
        if fault := self._rate.out_of_range() or broken_channel(raw) or self._rate.uneven(stamps[-needed:]):
            return fault
        if timing.exact and timing.steps is not None:
            steps = timing.steps[1 - needed :]
            bridged = (steps == 2) | (steps - 1 <= clock.LONGEST_BRIDGED_GAP * timing.rate)
            raw = fill_lost(raw, np.where(bridged, steps, 1))[-needed:]
        return decimate(raw, self._rate.ratio)

    def _count_lost(self, stamps: Array, steps: Array | None) -> None:
        if steps is not None:
            new = (steps > 1) & (stamps[1:] > self._counted_until)
            self.lost_samples += int((steps[new] - 1).sum())
            self._counted_until = stamps[1:][new].max(initial=self._counted_until)

    def _cut_after(self, count: int) -> int:
        """Windows end a whole number of hops after the restart, to the nearest raw sample."""
        stride = self._hop * self._rate.ratio
        return math.ceil((count // stride + 1) * stride)

    def _worth_keeping(self, coming: int) -> int:
        """Samples that the next window and its rate will need, besides the `coming` ones."""
        ratio, measured = self._rate.ratio, self._rate.measured
        # A ratio that is not whole may follow the rate upwards.
        needed = raw_length(self._window, ratio if ratio % 1 == 0 else ratio * (1 + clock.RATE_TOLERANCE))
        remembered = max(needed, int(MEASURED_OVER * measured))
        return min(max(remembered - coming, 2 * int(self._settling * measured), 2), self._capacity)
