"""Chooses the rate that a model runs at."""

import sys
from collections.abc import Sequence

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.stream import clock

from ..recordings import Recording

USUAL_RATE = 100.0
LEAST_RATE = 10.0


def model_rate(recordings: Sequence[Recording], wanted: float | None) -> float:
    """The wanted rate, or the whole fraction of the recordings' rates that is nearest 100 Hz."""
    slowest = min(recordings, key=lambda recording: recording.rate)
    alike = float(np.median([r.rate for r in recordings if r.rate < 1.1 * slowest.rate]))
    divisor = 1 if any(r.ready_cut for r in recordings) else clock.nearest_factor(alike, USUAL_RATE)
    rate = wanted or _tidy(alike / divisor)
    if rate < LEAST_RATE:
        raise InputError(f"{slowest.path}: {rate:.3g} Hz is too slow to sense terrain: record at 100 Hz or more")
    for recording in recordings:
        undecimated = not recording.ready_cut or clock.nearest_factor(recording.rate, rate) == 1
        if not (clock.is_multiple(recording.rate, rate) and undecimated):
            origin = "" if wanted else f" (from {slowest.name})"
            raise InputError(
                f"{recording.path}: {recording.rate:.4g} Hz cannot be decimated to the model's {rate:g} Hz{origin}: "
                "leave it out, or use a model rate (--rate) that divides every recording's"
            )
    usual = float(np.median([recording.rate for recording in recordings]))
    if not wanted and rate < 0.7 * min(usual, USUAL_RATE):
        print(f"{slowest.name} holds the model down to {rate:g} Hz: leave it out for a faster one", file=sys.stderr)
    return rate


def _tidy(rate: float) -> float:
    """99.8 is a drifting 100."""
    rounded = float(f"{rate:.2g}")
    return rounded if abs(rounded / rate - 1) < 0.01 else float(f"{rate:.3g}")
