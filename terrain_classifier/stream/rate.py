"""Follows a stream's rate, and decides whether the model's rate can be made from it."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from ..imu import Array
from ..reasons import Fault, Reason
from . import clock
from .clock import RATE_TOLERANCE, Timing
from .resample import PHASES

MAX_RATIO = 100
# An IMU this much faster than a whole multiple passes for that multiple. Twice as much costs a point of accuracy.
HARMLESS_EXCESS = 0.025
# A measured rate wavers. The ratio follows it only when they part by this share.
RATIO_SLACK = 0.02
# Seconds of stamps that one measurement needs to ride out a USB stall, and seconds for which measurements are kept.
MEASURED_OVER, REMEMBERED_FOR = 1.2, 10.0
# Samples of a recording that are measured together, and how many such pieces get a closer look.
PIECE, MOST_PIECES = 1000, 50

# Beyond these three limits the vote loses ten points or more.
# The share of a window's samples that may be missing.
MOST_MISSING = 0.25
# The share of the samples that late stamps may hide the loss of, which shows as a lower rate.
MOST_HIDDEN_LOSS = 0.1
# Of `Timing.wander`.
MOST_WANDER = 0.33


def can_resample(rate: float, model_rate: float, tolerance: float = RATE_TOLERANCE) -> bool:
    """Whether a steady stream at `rate` can feed a model."""
    return 1 - tolerance - 1e-9 <= rate / model_rate <= MAX_RATIO * (1 + RATE_TOLERANCE)


def resampling_ratio(rate: float, model_rate: float) -> float:
    """Raw samples per sample at the model's rate. Near a whole number, it is that number."""
    exact = min(max(rate / model_rate, 1), MAX_RATIO)
    if -RATE_TOLERANCE - 1e-9 <= exact / round(exact) - 1 <= HARMLESS_EXCESS + 1e-9:
        return round(exact)
    return round(exact * PHASES) / PHASES


def usual_rate(stamps: Array) -> float:
    """Hz, of a whole recording's (n,) stamps, whatever its gaps and bursts. 0 if they give none."""
    timings = _piece_by_piece(stamps, PIECE)
    if not timings:
        return 0.0
    rate = float(np.median(np.repeat([each.rate for each, _ in timings], [count for _, count in timings])))
    if all(each.exact for each, _ in timings):
        return rate
    # Long pieces are more precise, but any loss in them lowers the rate.
    short = _piece_by_piece(stamps[: PIECE * MOST_PIECES], max(int(MEASURED_OVER * rate), 2 * clock.CHECKPOINTS))
    unspoilt = _at_better_moments(each for each, _ in short)[0] if short else 0.0
    return unspoilt if unspoilt > (1 + RATIO_SLACK) * rate else rate


def _piece_by_piece(stamps: Array, length: int) -> list[tuple[Timing, int]]:
    """Each piece's timing and number of samples."""
    runs = np.split(stamps, clock.jumps(stamps))
    pieces = [piece for run in runs for piece in np.array_split(run, max(1, len(run) // length))]
    return [(clock.measure(each), len(each)) for each in pieces if len(each) > 2 and 0 < each[-1] - each[0] < np.inf]


def _at_better_moments(timings: Iterable[Timing]) -> tuple[float, float]:
    """The upper quartile of the rates and the lower one of the wanders, since losses come and go."""
    rates, wanders = map(sorted, zip(*((each.rate, each.wander) for each in timings), strict=True))
    quartile = (len(rates) - 1) // 4
    return rates[-1 - quartile], wanders[quartile]


class Rate:
    def __init__(self, model_rate: float) -> None:
        self._model_rate = model_rate
        self.measured = 0.0
        self.restart()

    def restart(self) -> None:
        self.ratio: float = 1
        self._recent: deque[tuple[float, Timing]] = deque()
        self._wander, self._tolerance, self._last_usable = 0.0, RATE_TOLERANCE, 0.0

    def follow(self, now: float, timing: Timing) -> None:
        """Exact stamps prove a rate at once. Late ones are judged together with those before."""
        self._recent.append((now, timing))
        while self._recent[0][0] < now - REMEMBERED_FOR:
            self._recent.popleft()
        if timing.exact:
            self.measured, self._wander, self._tolerance = timing.rate, 0.0, RATE_TOLERANCE
        else:
            self.measured, self._wander = _at_better_moments(each for _, each in self._recent)
            self._tolerance = MOST_HIDDEN_LOSS
        if not self.suits(self.measured):
            self.ratio = resampling_ratio(self.measured, self._model_rate)

    def suits(self, rate: float) -> bool:
        """Whether the present ratio makes the model's rate from this one."""
        return abs(rate / (self.ratio * self._model_rate) - 1) <= RATIO_SLACK

    def out_of_range(self) -> Fault | None:
        if can_resample(self.measured, self._model_rate, self._tolerance):
            self._last_usable = self.measured
            return None
        if self.measured < self._last_usable:
            return Reason.RATE_FELL.fault(before=self._last_usable, rate=self.measured)
        return Reason.WRONG_RATE.fault(rate=self.measured, model_rate=self._model_rate)

    def uneven(self, stamps: Array) -> Fault | None:
        """Why one window's (n,) stamps are too far from n samples at the measured rate, if they are."""
        due = (stamps.item(-1) - stamps.item(0)) * self.measured + 1
        if len(stamps) < (1 - MOST_MISSING) * due:
            return Reason.GAP.fault(lost=round(due) - len(stamps))
        if len(stamps) > (1 + MOST_MISSING) * due or self._wander > MOST_WANDER:
            return Reason.RATE_UNSTEADY.fault(rate=self.measured)
        return None
