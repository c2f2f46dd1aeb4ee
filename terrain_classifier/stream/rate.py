"""A stream's rate: resamples it to the model's, measures it from the stamps, and decides whether it will do.

A `ratio` is raw samples per sample at the model's rate.
"""

import math
from collections import deque
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..numerics import largest, least
from ..reasons import Fault, Reason

# Half the anti-aliasing filter, in output samples; also the delay that it adds.
FILTER_REACH = 12
KAISER_BETA = 5.0
# Ratios are whole multiples of 1 / PHASES, so the filter's weights repeat after this many outputs.
PHASES = 32
# Outputs per matrix product at a whole ratio. More would multiply mostly zeros.
WHOLE_BLOCK = 8


def raw_length(window: int, ratio: float) -> int:
    """Raw samples that one window needs."""
    return window if ratio == 1 else math.ceil((window + 2 * FILTER_REACH) * ratio)


def fill_lost(samples: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Interpolates (n, 6) samples across the (n - 1,) intervals that are longer than one step."""
    known = np.concatenate([[0], np.cumsum(steps)])
    grid = np.arange(known[-1] + 1)
    return np.stack([np.interp(grid, known, channel) for channel in samples.T], axis=1)


def decimate(samples: np.ndarray, ratio: float) -> np.ndarray:
    """(raw_length, 6) -> (window, 6), low-passed at the new Nyquist frequency."""
    if ratio == 1:
        return samples
    weights = _block_weights(ratio)
    (block, span), channels = weights.shape, samples.shape[1]
    count = int(len(samples) / ratio) - 2 * FILTER_REACH
    blocks, advance = -(-count // block), round(block * ratio)
    # Blocks are counted back from the newest sample. Padding reaches only outputs that are thrown away.
    spare = len(samples) - (blocks - 1) * advance - span
    samples = np.ascontiguousarray(samples[spare:] if spare >= 0 else np.pad(samples, ((-spare, 0), (0, 0))), float)
    row, column = samples.strides
    spans = np.ndarray((blocks, span, channels), float, samples, 0, (advance * row, row, column))
    return (weights @ spans).reshape(-1, channels)[-count:]


@lru_cache(maxsize=16)
def _block_weights(ratio: float) -> np.ndarray:
    """(outputs, raw samples): a Kaiser-windowed sinc around each output, the last ending on the last raw sample."""
    block = WHOLE_BLOCK if ratio % 1 == 0 else PHASES
    span = int((block - 1 + 2 * FILTER_REACH) * ratio) + 1
    centres = span - 1 - (FILTER_REACH + np.arange(block)[::-1, None]) * ratio
    offsets = (np.arange(span) - centres) / ratio
    nearness = 1 - (offsets / FILTER_REACH) ** 2
    weights = np.sinc(offsets) * np.i0(KAISER_BETA * np.sqrt(nearness.clip(0))) * (nearness >= 0)
    return weights / weights.sum(axis=1, keepdims=True)


RATE_TOLERANCE = 0.05
# Seconds for which a message may be held up, by a stall or while others overtake it. USB stalls of 0.1 s are normal.
FORWARD_JUMP = 0.25
# Host stamps can cross by a few milliseconds.
BACKWARD_JUMP = 0.05
# Seconds. A gap up to this long is interpolated. A longer one is closed, since a line would be a lull in the vibration.
LONGEST_BRIDGED_GAP = 0.055
NO_TIME = 1e-6
# Stamps in whole milliseconds make even intervals differ by up to this.
ROUNDING = 0.0011
# Skipped beats are a polling tick if they follow this share of the samples, and if so many of them are evenly spaced.
LEAST_TICKING, EVENLY_SPACED = 1 / 24, 0.8
# A pace is taken between this many checkpoints, which may stray from it by two periods or by this many seconds.
CHECKPOINTS, PACE_JITTER = 8, 0.008


class Timing(NamedTuple):
    rate: float
    steps: np.ndarray | None = None
    """Sample periods in each interval; None when no sample is known to be lost."""
    exact: bool = True
    """Whether each stamp is its sample's time. Late stamps hide single losses, and place the others roughly."""
    wander: float = 0.0
    """How far the pace strays, scaled to be about half the root of the share of samples that are lost unseen."""


def measure(stamps: np.ndarray) -> Timing:
    """The timing of (n,) stamps that span some time and hold no jump."""
    intervals = stamps[1:] - stamps[:-1]
    mean = (stamps.item(-1) - stamps.item(0)) / len(intervals)
    if least(intervals) <= 0.5 * mean:
        return _by_pace(stamps - stamps[0])
    # A long last interval may be a stall whose burst is still to come; the next window will tell.
    settled = intervals[:-1] if len(intervals) > 1 else intervals
    longest = largest(settled)
    # Just under 1 kHz, stamps in whole milliseconds often step by two.
    rounded = longest < 2 * ROUNDING and mean > ROUNDING
    if longest < 1.5 * mean or rounded:
        return Timing(len(settled) / (stamps.item(len(settled)) - stamps.item(0)))
    usual = settled[settled < 1.6 * np.median(settled)].mean()
    steps = np.ones(len(intervals), dtype=int)
    steps[: len(settled)] = np.maximum(1, settled / usual + 0.4)
    if _ticks(steps):
        return _by_pace(stamps - stamps[0])
    return Timing(float(steps[: len(settled)].sum() / settled.sum()), steps if steps.max() > 1 else None)


def _ticks(steps: np.ndarray) -> bool:
    """A driver that polls a little faster than its IMU finds nothing at regular intervals. Losses come at random."""
    spacings = np.diff(np.flatnonzero(steps > 1))
    if len(spacings) < LEAST_TICKING * len(steps):
        return False
    return bool((np.abs(spacings - np.median(spacings)) <= 1).mean() >= EVENLY_SPACED)


def _by_pace(times: np.ndarray) -> Timing:
    """For stamps that come late, by any amount. The promptest sample of each stretch is a checkpoint."""
    period, length = times[-1] / (len(times) - 1), len(times) // CHECKPOINTS
    if length < 2:
        return Timing(float(1 / period), exact=False)
    rows = np.arange(len(times) - length * CHECKPOINTS, len(times)).reshape(CHECKPOINTS, length)
    checkpoints = rows[:, 0] + (times[rows] - period * rows).argmin(axis=1)
    counts, seconds = checkpoints[1:] - checkpoints[:-1], times[checkpoints[1:]] - times[checkpoints[:-1]]

    usual = _weighted_median(seconds / counts, counts)
    excess, tolerance = seconds - usual * counts, max(2 * usual, PACE_JITTER)
    on_pace = np.abs(excess) < tolerance
    # Where most samples share their stamp with the one before, no pace is usual.
    period = seconds[on_pace].sum() / counts[on_pace].sum() if usual > NO_TIME else period
    # Delays are made up. Losses add up like a random walk, with the root of the samples.
    wander = _weighted_median(np.abs(excess), counts) / (period * length**0.5)
    return Timing(float(1 / period), _lasting_delays(times, checkpoints, period, tolerance), False, float(wander))


def _lasting_delays(times: np.ndarray, checkpoints: np.ndarray, period: float, tolerance: float) -> np.ndarray | None:
    """Steps, with each delay that is never made up put down to samples lost in the longest wait."""
    lateness = times[checkpoints] - period * checkpoints
    # The last checkpoint may lie in a burst that has not ended, so it can only clear the others.
    rises = np.diff(np.minimum.accumulate(lateness[::-1])[:0:-1])
    if rises.max() < tolerance:
        return None
    steps = np.ones(len(times) - 1, dtype=int)
    for place in np.flatnonzero(rises >= tolerance):
        first, last = checkpoints[place : place + 2]
        steps[first + np.diff(times[first : last + 1]).argmax()] += round(min(rises[place] / period, len(times)))
    return steps


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = values.argsort()
    reached = weights[order].cumsum()
    return float(values[order[reached.searchsorted(reached[-1] / 2)]])


def steps_back(stamps: np.ndarray) -> np.ndarray:
    """The samples after which the stamps fall by more than an overtaken message explains."""
    falls = np.flatnonzero(stamps[1:] < stamps[:-1])
    return falls[stamps[falls + 1] < stamps[falls] - FORWARD_JUMP]


def jumps(stamps: np.ndarray) -> np.ndarray:
    """Indices of the samples that follow a jump in time, either way."""
    intervals = stamps[1:] - stamps[:-1]
    forward = FORWARD_JUMP
    if len(intervals) and intervals.max() > forward:
        # A very slow stream has the wrong rate; it does not jump at every sample.
        forward = max(forward, 5 * float(np.median(intervals)))
    return np.flatnonzero((intervals > forward) | (intervals < -BACKWARD_JUMP)) + 1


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


def usual_rate(stamps: np.ndarray) -> float:
    """Hz, of a whole recording's (n,) stamps, whatever its gaps and bursts. 0 if they give none."""
    timings = _piece_by_piece(stamps, PIECE)
    if not timings:
        return 0.0
    rate = float(np.median(np.repeat([each.rate for each, _ in timings], [count for _, count in timings])))
    if all(each.exact for each, _ in timings):
        return rate
    # Long pieces are more precise, but any loss in them lowers the rate.
    short = _piece_by_piece(stamps[: PIECE * MOST_PIECES], max(int(MEASURED_OVER * rate), 2 * CHECKPOINTS))
    unspoilt = _at_better_moments(each for each, _ in short).rate if short else 0.0
    return unspoilt if unspoilt > (1 + RATIO_SLACK) * rate else rate


def _piece_by_piece(stamps: np.ndarray, length: int) -> list[tuple[Timing, int]]:
    """Each piece's timing and number of samples."""
    runs = np.split(stamps, jumps(stamps))
    pieces = [piece for run in runs for piece in np.array_split(run, max(1, len(run) // length))]
    return [(measure(each), len(each)) for each in pieces if len(each) > 2 and 0 < each[-1] - each[0] < np.inf]


def _at_better_moments(timings: Iterable[Timing]) -> Timing:
    """The upper quartile of the rates and the lower one of the wanders, since losses come and go."""
    rates, wanders = map(sorted, zip(*((each.rate, each.wander) for each in timings), strict=True))
    quartile = (len(rates) - 1) // 4
    return Timing(rates[-1 - quartile], exact=False, wander=wanders[quartile])


class Rate:
    """The rate of one run of samples, from the stamps of its windows so far."""

    def __init__(self, model_rate: float) -> None:
        self.model_rate = model_rate
        self.ratio: float = 1
        self._recent: deque[tuple[float, Timing]] = deque()
        self._timing = Timing(0.0)
        self._last_usable = 0.0
        self._counted_until = -math.inf

    def follow(self, now: float, timing: Timing) -> float:
        """Returns the rate. Exact stamps prove one at once, and late ones are judged together with those before."""
        self._recent.append((now, timing))
        while self._recent[0][0] < now - REMEMBERED_FOR:
            self._recent.popleft()
        self._timing = timing if timing.exact else _at_better_moments(each for _, each in self._recent)
        if abs(self._timing.rate / (self.ratio * self.model_rate) - 1) > RATIO_SLACK:
            self.ratio = resampling_ratio(self._timing.rate, self.model_rate)
        return self._timing.rate

    def newly_lost(self, stamps: np.ndarray, steps: np.ndarray) -> int:
        """The samples that are missing between (n,) stamps, but for those that an earlier window showed."""
        new = (steps > 1) & (stamps[1:] > self._counted_until)
        self._counted_until = stamps[1:][new].max(initial=self._counted_until)
        return int((steps[new] - 1).sum())

    def out_of_range(self) -> Fault | None:
        rate = self._timing.rate
        if can_resample(rate, self.model_rate, RATE_TOLERANCE if self._timing.exact else MOST_HIDDEN_LOSS):
            self._last_usable = rate
            return None
        if rate < self._last_usable:
            return Reason.RATE_FELL.fault(before=self._last_usable, rate=rate)
        return Reason.WRONG_RATE.fault(rate=rate, model_rate=self.model_rate)

    def uneven(self, stamps: np.ndarray) -> Fault | None:
        """Why one window's (n,) stamps are too far from n samples at the measured rate, if they are."""
        due = (stamps.item(-1) - stamps.item(0)) * self._timing.rate + 1
        if len(stamps) < (1 - MOST_MISSING) * due:
            return Reason.GAP.fault(lost=round(due) - len(stamps))
        if len(stamps) > (1 + MOST_MISSING) * due or self._timing.wander > MOST_WANDER:
            return Reason.RATE_UNSTEADY.fault(rate=self._timing.rate)
        return None
