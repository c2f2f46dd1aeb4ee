"""Chooses the rate that a model runs at."""

from collections.abc import Sequence

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.stream.clock import RATE_TOLERANCE
from terrain_classifier.stream.rate import can_resample

from ..messages import say
from ..recordings import Recording

USUAL_RATE = 100.0
LEAST_RATE = 10.0


def model_rate(recordings: Sequence[Recording], wanted: float | None) -> float:
    """The wanted rate; or 100 Hz if every recording allows it; or else the slowest recording's rate."""
    fast_enough = [recording for recording in recordings if nominal(recording.rate) >= LEAST_RATE]
    slowest = min(fast_enough if _are_most(fast_enough, recordings) else recordings, key=lambda each: each.rate)
    rate = wanted or (USUAL_RATE if slowest.rate >= USUAL_RATE * (1 - RATE_TOLERANCE) else nominal(slowest.rate))
    if rate < LEAST_RATE:
        raise InputError(f"{slowest.path}: {rate:.3g} Hz is too slow to sense terrain: record at 100 Hz or more")
    # A few that do not fit give no window, and are named and left out when they are cut.
    fitting = [recording for recording in recordings if can_resample(recording.rate, rate)]
    for recording in fitting if _are_most(fitting, recordings) else recordings:
        _require_usable(recording, rate)
    usual = float(np.median([recording.rate for recording in recordings]))
    if not wanted and rate < 0.7 * min(usual, USUAL_RATE):
        say(f"{slowest.name} holds the model down to {rate:g} Hz: leave it out for a faster one")
    return rate


def _are_most(some: Sequence[Recording], recordings: Sequence[Recording]) -> bool:
    return 2 * len(some) > len(recordings)


def _require_usable(recording: Recording, rate: float) -> None:
    if not can_resample(recording.rate, rate):
        problem = "slow" if recording.rate < rate else "fast"
        raise InputError(
            f"{recording.path}: {recording.rate:.4g} Hz is too {problem} for a model at {rate:g} Hz: "
            "leave it out, or train at another --rate"
        )


def nominal(rate: float) -> float:
    """99.8 is a drifting 100."""
    rounded = float(f"{rate:.2g}")
    return rounded if abs(rounded / rate - 1) < 0.01 else float(f"{rate:.3g}")
