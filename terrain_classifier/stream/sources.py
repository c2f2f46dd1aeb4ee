"""Notices a second IMU on the topic. In stamp order, two of them look like one with the sum of their rates."""

import math
from enum import Enum, auto

import numpy as np

from ..imu import Array
from ..reasons import Fault, Reason
from .beats import has_extra_beats
from .clock import RATE_TOLERANCE, keeps_pace, skips_beats

# Windows. Two IMUs do not show in every window, so a finding stands this long. One IMU must show for as long.
PATIENCE = 3
# Fewer bunches than this tell nothing about their values.
LEAST_BUNCHES = 8
# Steps differ in size if their mean log ratio is this large, and this many standard errors.
LEAST_LOG_RATIO, STANDARD_ERRORS = 0.15, 4.5
# An offset is lasting if its mean over these parts of the window is this many times its spread.
PARTS, OFFSET_STEADINESS = 8, 4.0
# rad/s and m/s². A driver that upsamples leaves smaller offsets than these.
LEAST_OFFSETS = np.array([0.002] * 3 + [0.03] * 3)
# Correlations between samples: what noise stays below, and what the changes of two IMUs reach by chance.
LEAST_LIKENESS, CHANCE_LIKENESS = 0.1, 0.2
# Between two IMUs, neighbours are at most this share as alike as each one's own samples.
NEIGHBOUR_SHARE = 0.7


class Senders(Enum):
    ONE = auto()
    TWO = auto()
    UNCLEAR = auto()


class SecondImuWatch:
    """Stamps are watched always. Values are watched only while a rate is new, since another sender changes the rate."""

    def __init__(self, model_rate: float, window: int) -> None:
        self._longest_period = 1 / (model_rate * (1 - RATE_TOLERANCE))
        self._window_seconds = window / model_rate
        self._patience = PATIENCE * self._window_seconds
        self.restart()

    def restart(self) -> None:
        self._ratio: float = 1
        self._two_until = self._doubt_until = self._unclear_at = -math.inf
        self._next_look = math.inf

    def fault(self, stamps: Array, samples: Array, ratio: float) -> Fault | None:
        """Judges one window's (n,) stamps in order and its finite (n, 6) samples."""
        now = float(stamps[-1])
        if ratio != self._ratio:
            self._ratio, self._doubt_until = ratio, now + self._patience
            self._next_look = now if ratio > 1 else math.inf
        if has_extra_beats(stamps, self._longest_period):
            self._two_until = now + self._patience
        elif now >= self._next_look:
            self._note(now, _senders(stamps, samples, ratio))
        return Reason.SECOND_IMU.fault() if now <= self._two_until else None

    def _note(self, now: float, senders: Senders) -> None:
        if senders is Senders.TWO:
            self._two_until = now + self._patience
        elif senders is Senders.UNCLEAR:
            self._unclear_at = now
        if now > max(self._doubt_until, self._two_until):
            # A parked robot shows only noise, so it is looked at again now and then.
            cleared = now > self._unclear_at + self._patience
            self._next_look = math.inf if cleared else now + self._window_seconds


def _senders(stamps: Array, samples: Array, ratio: float) -> Senders:
    intervals = stamps[1:] - stamps[:-1]
    mean = (stamps[-1] - stamps[0]) / len(intervals)
    # Values leap across lost samples too, but then the stamps show the loss.
    leaping = _values_follow_bunches(intervals < mean / 2, samples)
    if leaping and keeps_pace(stamps, 1 / mean) and not skips_beats(intervals):
        return Senders.TWO
    # Taking turns, each would have less than the model's rate.
    return Senders.ONE if ratio < 2 else _taking_turns(samples[len(samples) % 2 :])


def _values_follow_bunches(bunched: Array, samples: Array) -> bool:
    """One IMU's values know nothing of how they were bunched. Two IMUs' values leap where the sender changes."""
    before_starts = np.flatnonzero(~bunched[:-1] & bunched[1:])
    before_ends = np.flatnonzero(bunched[:-1] & ~bunched[1:])
    if len(before_starts) < LEAST_BUNCHES:
        return False
    steps = samples[1:] - samples[:-1]
    if any(_differ_in_size(steps[edges], steps[edges + 1]) for edges in (before_starts, before_ends)):
        return True
    in_pairs = not (bunched[1:] & bunched[:-1]).any()
    return in_pairs and _lasting(steps[bunched])


def _differ_in_size(steps: Array, others: Array) -> bool:
    """Whether (n, 6) steps are larger than the others, or smaller, beyond chance. Repeated values have no say."""
    ratios = np.divide(steps, others, out=np.ones_like(steps), where=np.abs(steps * others) > 1e-30)
    log_ratios = np.log(np.abs(ratios)).mean(axis=1)
    standard_error = log_ratios.std(ddof=1) / math.sqrt(len(log_ratios))
    return bool(abs(log_ratios.mean()) > max(LEAST_LOG_RATIO, STANDARD_ERRORS * standard_error))


def _taking_turns(samples: Array) -> Senders:
    """Two IMUs differ by an offset, or each sample is like the one before last and unlike its neighbour."""
    if _lasting(samples[1::2] - samples[::2]):
        return Senders.TWO
    pairs = samples.reshape(len(samples) // 2, -1)
    centred = (pairs - _mean(pairs)).reshape(samples.shape)
    like_neighbour, like_own = _correlations(centred, lags=(1, 2))
    if _rms(like_neighbour) > max(NEIGHBOUR_SHARE * _rms(like_own), LEAST_LIKENESS):
        return Senders.ONE
    if like_own.mean() < LEAST_LIKENESS:
        return Senders.UNCLEAR
    # Slow drifts of two IMUs can agree by chance; their changes hardly can.
    changes = centred[2:] - centred[:-2]
    return Senders.TWO if _rms(_correlations(changes, lags=(1, 3))) < CHANCE_LIKENESS else Senders.ONE


def _lasting(differences: Array) -> bool:
    """Whether (n, 6) differences keep one size and sign on some channel. Vibration never does."""
    length = len(differences) // PARTS
    parts = _mean(differences[: PARTS * length].reshape(PARTS, length, -1))
    offsets = np.abs(_mean(parts))
    large = offsets > LEAST_OFFSETS
    if not large.any():
        return False
    # The parts of a steady tone can agree too, but only on a mean far below its height.
    spread = np.maximum(parts.std(axis=0), differences.std(axis=0) / length)
    return bool((large & (offsets > OFFSET_STEADINESS * spread)).any())


def _correlations(centred: Array, lags: tuple[int, ...]) -> Array:
    """(n, 6) -> (lags, 6): how like each channel is to itself, so many samples later."""
    power = _mean(centred * centred) + 1e-30
    return np.array([_mean(centred[lag:] * centred[:-lag]) for lag in lags]) / power


def _rms(values: Array) -> float:
    return math.sqrt(np.vdot(values, values) / values.size)


def _mean(values: Array) -> Array:
    """Down the samples of (..., n, channels). A product costs a fifth of `mean` on arrays this small."""
    return np.full(values.shape[-2], 1 / values.shape[-2]) @ values
