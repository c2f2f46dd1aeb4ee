"""What stamps say about a stream: its rate, its lost samples and its jumps."""

from typing import NamedTuple

import numpy as np

from ..extremes import largest, least
from ..imu import Array

RATE_TOLERANCE = 0.05
# USB stalls of 0.1 s are normal, and host stamps can cross by a few milliseconds.
FORWARD_JUMP = 0.25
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
    steps: Array | None = None
    """Sample periods in each interval; None when no sample is known to be lost."""
    exact: bool = True
    """Whether each stamp is its sample's time. Late stamps hide single losses, and place the others roughly."""
    wander: float = 0.0
    """How far the pace strays, scaled to be about half the root of the share of samples that are lost unseen."""


def measure(stamps: Array) -> Timing:
    """The timing of (n,) stamps that span some time and hold no jump."""
    intervals = stamps[1:] - stamps[:-1]
    mean = (stamps[-1] - stamps[0]) / len(intervals)
    if least(intervals) <= 0.5 * mean:
        return _by_pace(stamps - stamps[0])
    # A long last interval may be a stall whose burst is still to come; the next window will tell.
    settled = intervals[:-1] if len(intervals) > 1 else intervals
    longest = largest(settled)
    # Just under 1 kHz, stamps in whole milliseconds often step by two.
    rounded = longest < 2 * ROUNDING and mean > ROUNDING
    if longest < 1.5 * mean or rounded:
        return without_loss(stamps)
    usual = settled[settled < 1.6 * np.median(settled)].mean()
    steps = np.ones(len(intervals), dtype=int)
    steps[: len(settled)] = np.maximum(1, settled / usual + 0.4)
    if _ticks(steps):
        return _by_pace(stamps - stamps[0])
    return Timing(float(steps[: len(settled)].sum() / settled.sum()), steps if steps.max() > 1 else None)


def without_loss(stamps: Array) -> Timing:
    """What `measure` gives for (n,) stamps that are known to be even."""
    settled = max(len(stamps) - 2, 1)
    return Timing(settled / (stamps.item(settled) - stamps.item(0)))


def _ticks(steps: Array) -> bool:
    """A driver that polls a little faster than its IMU finds nothing at regular intervals. Losses come at random."""
    spacings = np.diff(np.flatnonzero(steps > 1))
    if len(spacings) < LEAST_TICKING * len(steps):
        return False
    return bool((np.abs(spacings - np.median(spacings)) <= 1).mean() >= EVENLY_SPACED)


def _by_pace(times: Array) -> Timing:
    """For stamps that come late, by any amount. The promptest sample of each stretch is a checkpoint."""
    period, length = times[-1] / (len(times) - 1), len(times) // CHECKPOINTS
    if length < 2:
        return Timing(float(1 / period), exact=False)
    rows = np.arange(len(times) - length * CHECKPOINTS, len(times)).reshape(CHECKPOINTS, length)
    checkpoints = rows[:, 0] + (times[rows] - period * rows).argmin(axis=1)
    counts, seconds = checkpoints[1:] - checkpoints[:-1], times[checkpoints[1:]] - times[checkpoints[:-1]]

    usual = _middle(seconds / counts, counts)
    excess, tolerance = seconds - usual * counts, max(2 * usual, PACE_JITTER)
    on_pace = np.abs(excess) < tolerance
    # Where most samples share their stamp with the one before, no pace is usual.
    period = seconds[on_pace].sum() / counts[on_pace].sum() if usual > NO_TIME else period
    # Delays are made up. Losses add up like a random walk, with the root of the samples.
    wander = _middle(np.abs(excess), counts) / (period * length**0.5)
    return Timing(float(1 / period), _lasting_delays(times, checkpoints, period, tolerance), False, float(wander))


def _lasting_delays(times: Array, checkpoints: Array, period: float, tolerance: float) -> Array | None:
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


def _middle(values: Array, weights: Array) -> float:
    order = values.argsort()
    reached = weights[order].cumsum()
    return float(values[order[reached.searchsorted(reached[-1] / 2)]])


def jumps(stamps: Array) -> Array:
    """Indices of the samples that follow a jump in time, either way."""
    intervals = stamps[1:] - stamps[:-1]
    forward = FORWARD_JUMP
    if len(intervals) and intervals.max() > forward:
        # A very slow stream has the wrong rate; it does not jump at every sample.
        forward = max(forward, 5 * float(np.median(intervals)))
    return np.flatnonzero((intervals > forward) | (intervals < -BACKWARD_JUMP)) + 1
