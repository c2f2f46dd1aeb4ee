"""Finds samples that fall between the steady beats of one IMU's stamps."""

import numpy as np

from ..imu import Array
from .clock import ROUNDING, skips_beats

# Seconds. Messages closer than this may be one burst from one IMU.
BURST_SPACING = 0.0005
# The share of its period by which a stamp may miss a beat.
TOLERANCE = 0.12
# The share of intervals that a pattern must explain; the rest may be losses.
MOST = 0.9


def has_extra_beats(stamps: Array, longest_period: float) -> bool:
    """Whether (n,) ordered stamps are a steady beat of `longest_period` or less, with further samples between."""
    intervals = stamps[1:] - stamps[:-1]
    mean = (stamps[-1] - stamps[0]) / len(intervals)
    if intervals.min() > (1 - TOLERANCE) * mean:
        return False
    # The faster of two IMUs sends at least half of the samples, so half of the intervals are not bursts.
    if np.count_nonzero(intervals < 0.5 * mean) > 0.5 * len(intervals) + 1:
        return False
    by_size, tenth = np.sort(intervals), len(intervals) // 10
    short, long = by_size[tenth], by_size[-1 - tenth]
    # Shorter beats cannot be told from the rounding of stamps.
    if not max(mean, 2 * ROUNDING) <= long <= longest_period:
        return False
    # Stamps in whole milliseconds alternate too, but by less. So does the loss of every third sample.
    wide_apart = short > BURST_SPACING and long - short > ROUNDING and 2 * mean <= longest_period
    if wide_apart and _alternate(intervals - mean, long - short):
        return not skips_beats(intervals)
    return _are_split(intervals / long, BURST_SPACING / long)


def _alternate(deviations: Array, swing: float) -> bool:
    """Whether each interval makes up for the one before, as those of two IMUs at about one rate do."""
    return bool(np.count_nonzero(np.abs(deviations[1:] + deviations[:-1]) < swing / 4) > MOST * len(deviations))


def _are_split(beats: Array, burst_spacing: float) -> bool:
    """Whether intervals, in periods of the faster IMU, are whole or else split in two by a sample of the slower."""
    whole = np.abs(beats - 1) < TOLERANCE
    # What comes before the first whole one may be a driver catching up after a stall.
    first = int(whole.argmax())
    beats, whole = beats[first:], whole[first:]
    parts = beats[~whole]
    # A sample that is merely late shortens one interval by as much as it lengthens another.
    extra_samples = len(parts) - parts.sum()
    if extra_samples < 1.5 or np.count_nonzero(parts < burst_spacing) > len(parts) / 2:
        return False
    split = np.abs(beats[1:] + beats[:-1] - 1) < TOLERANCE
    if np.count_nonzero(whole[1:-1] | split[1:] | split[:-1]) < MOST * (len(beats) - 2):
        return False
    # Losses from a beat twice as fast look alike, but also leave odd numbers of parts between the whole intervals.
    runs = np.diff(np.cumsum(~whole & (beats > TOLERANCE))[whole])
    return bool(np.count_nonzero(runs % 2) <= 2 * (1 - MOST) * np.count_nonzero(runs))
