"""What stamps say about a stream: its rate, its lost samples and its jumps."""

from typing import NamedTuple

import numpy as np

from ..imu import Array

RATE_TOLERANCE = 0.05
MAX_FACTOR = 40
# USB stalls of 0.1 s are normal, and host stamps can cross by a few milliseconds.
FORWARD_JUMP = 0.25
BACKWARD_JUMP = 0.05
LONGEST_BRIDGED_GAP = 0.055


class Timing(NamedTuple):
    rate: float
    steps: Array | None
    """Sample periods in each interval; None when no sample is known to be lost."""
    even: bool = True
    """False if samples come in bursts, where single losses cannot be seen."""


def measure(stamps: Array) -> Timing:
    """The timing of (n,) stamps that span some time and hold no jump."""
    intervals = stamps[1:] - stamps[:-1]
    mean = (stamps[-1] - stamps[0]) / len(intervals)
    # A long last interval may be a stall whose burst is still to come; the next window will tell.
    settled = intervals[:-1] if len(intervals) > 1 else intervals
    if intervals.min() <= 0.5 * mean:
        return _measure_bursts(stamps - stamps[0], intervals, mean)
    if settled.max() < 1.5 * mean:
        return Timing(float(len(settled) / settled.sum()), None)
    usual = settled[settled < 1.6 * np.median(settled)].mean()
    steps = np.ones(len(intervals), dtype=int)
    steps[: len(settled)] = np.maximum(1, settled / usual + 0.4)
    return Timing(float(steps[: len(settled)].sum() / settled.sum()), steps if steps.max() > 1 else None)


def _measure_bursts(times: Array, intervals: Array, mean: float) -> Timing:
    """A late sample looks like a lost one, so only the overall slope counts, and a delay that is never made up."""
    split = int(intervals.argmax()) + 1
    # Until the burst after the longest wait has ended, it may yet make up for the wait.
    if intervals[split - 1] > LONGEST_BRIDGED_GAP and (intervals[split:] > 0.5 * mean).any():
        period = _slope(times[:split], times[split:]) or mean
        lateness = times - period * np.arange(len(times))
        lasting = lateness[split:].min() - lateness[:split].min()
        if lasting > max(LONGEST_BRIDGED_GAP, 2 * period):
            steps = np.ones(len(intervals), dtype=int)
            steps[split - 1] += round(min(lasting / period, len(times)))
            return Timing(1 / period, steps, even=False)
    return Timing(1 / (_slope(times) or float(mean)), None, even=False)


def _slope(*runs: Array) -> float:
    """Seconds per sample, by least squares with an offset for each run; 0 if time does not rise."""
    indices = [np.arange(len(run)) - (len(run) - 1) / 2 for run in runs]
    rise = sum(float(index @ run) for index, run in zip(indices, runs, strict=True))
    return rise / sum(float(index @ index) for index in indices) if rise > 1e-9 else 0.0


def jumps(stamps: Array) -> Array:
    """Indices of the samples that follow a jump in time, either way."""
    intervals = stamps[1:] - stamps[:-1]
    forward = FORWARD_JUMP
    if len(intervals) and intervals.max() > forward:
        # A very slow stream has the wrong rate; it does not jump at every sample.
        forward = max(forward, 5 * float(np.median(intervals)))
    return np.flatnonzero((intervals > forward) | (intervals < -BACKWARD_JUMP)) + 1


def nearest_factor(rate: float, model_rate: float) -> int:
    return max(1, round(min(rate / model_rate, MAX_FACTOR)))


def is_multiple(rate: float, model_rate: float) -> bool:
    """Whether a stream at `rate` can be decimated to the model's."""
    return abs(rate / (nearest_factor(rate, model_rate) * model_rate) - 1) <= RATE_TOLERANCE + 1e-9
