"""What stamps say about a stream: its rate, its lost samples and its jumps."""

from typing import NamedTuple

import numpy as np

from ..imu import Array
from ..reasons import Fault, Reason

RATE_TOLERANCE = 0.05
# USB stalls of 0.1 s are normal, and host stamps can cross by a few milliseconds.
FORWARD_JUMP = 0.25
BACKWARD_JUMP = 0.05
LONGEST_BRIDGED_GAP = 0.055
LARGEST_LOST_SHARE = 0.1
NO_TIME = 1e-6
# Stamps in whole milliseconds make even intervals differ by up to this.
ROUNDING = 0.0011
# A stream's pace is checked at this many points, and may stray by one period and this many seconds.
CHECKPOINTS, PACE_JITTER = 8, 0.004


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
    if intervals.min() <= 0.5 * mean:
        return _measure_bursts(stamps - stamps[0], intervals, mean)
    # A long last interval may be a stall whose burst is still to come; the next window will tell.
    settled = intervals[:-1] if len(intervals) > 1 else intervals
    longest = settled.max()
    # Just under 1 kHz, stamps in whole milliseconds often step by two.
    rounded = longest < 2 * ROUNDING and mean > ROUNDING
    if longest < 1.5 * mean or rounded:
        return Timing(float(len(settled) / (stamps[len(settled)] - stamps[0])), None)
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


def gap(steps: Array | None, rate: float) -> Fault | None:
    """GAP if a window's (n - 1,) steps lose too much to bridge."""
    if steps is None:
        return None
    lost, most = int(steps.sum()) - len(steps), int(steps.max())
    too_long = most > 2 and (most - 1) / rate > LONGEST_BRIDGED_GAP
    return Reason.GAP.fault(lost=lost) if too_long or lost > LARGEST_LOST_SHARE * len(steps) else None


def skips_beats(intervals: Array) -> bool:
    """Whether (n,) intervals are whole multiples of the shortest, with many beats left out."""
    shortest = intervals.min()
    if shortest <= ROUNDING or intervals.max() < 1.7 * shortest:
        return False
    beats = intervals / intervals[intervals < 1.5 * shortest].mean()
    return bool(np.abs(beats - beats.round()).max() < 0.2 and beats.mean() > 1 + LARGEST_LOST_SHARE)


def keeps_pace(stamps: Array, rate: float) -> bool:
    """Whether (n,) bunched stamps keep returning to one steady pace. Delays are made up; losses never are."""
    length = len(stamps) // CHECKPOINTS
    times = stamps[-length * CHECKPOINTS :] - stamps[0]
    lateness = times - np.arange(len(times)) / rate
    promptest = lateness.reshape(CHECKPOINTS, length).argmin(axis=1) + length * np.arange(CHECKPOINTS)
    # A stall may fill the last stretch, with its burst still to come.
    places = promptest[:-1] - promptest[:-1].mean()
    delays = lateness[promptest[:-1]]
    strays = delays - places * (places @ delays) / (places @ places)
    return bool(strays.max() - strays.min() < 1 / rate + PACE_JITTER)
