"""The speeds at which each surface was really driven, and the speeds still to record."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from terrain_classifier.labels import STATIONARY

Range = tuple[float, float]
"""From and to, in m/s."""

# Seconds of driving that make one band of speeds count as covered.
LEAST_SECONDS = 5.0
# A band is this wide in m/s, or this share of its speed if that is more.
BAND_WIDTH, BAND_SHARE = 0.1, 0.15
TABLE_HEADER = ("surface", "driven at (m/s)", "not driven at (m/s)")


class Hole(NamedTuple):
    """Speeds at which other surfaces were driven, but not this one."""

    surface: str
    missing: list[Range]


def covered_speeds(y: np.ndarray, speeds: np.ndarray, seconds: float, classes: Sequence[str]) -> dict[str, list[Range]]:
    """Rising ranges for each surface, from each window's class index and mean speed (or NaN), `seconds` apart.

    A surface is left out if its speed is known for less than LEAST_SECONDS.
    """
    known = {surface: speeds[(y == index) & np.isfinite(speeds)] for index, surface in enumerate(classes)}
    return {
        surface: _ranges(np.sort(np.abs(own)), seconds)
        for surface, own in known.items()
        if surface != STATIONARY and len(own) * seconds >= LEAST_SECONDS
    }


def holes(covered: Mapping[str, Sequence[Range]], surfaces: Iterable[str] = ()) -> list[Hole]:
    """One for each surface that lacks some speeds. Name `surfaces` to include those whose speed is unknown."""
    driven = _joined((low, high) for ranges in covered.values() for low, high in ranges)
    found = []
    for surface in sorted({*covered, *surfaces} - {STATIONARY}):
        missing = driven
        for low, high in covered.get(surface, ()):
            missing = _without(missing, low, high)
        if missing:
            found.append(Hole(surface, missing))
    return found


def table_rows(covered: Mapping[str, Sequence[Range]], surfaces: Iterable[str] = ()) -> list[list[str]]:
    """The rows under TABLE_HEADER; none if no speed is known."""
    missing = dict(holes(covered, surfaces))
    return [
        [surface, _in_words(covered.get(surface, ())) or "unknown", _in_words(missing.get(surface, ())) or "none"]
        for surface in sorted({*covered, *missing})
    ]


def _ranges(speeds: np.ndarray, seconds: float) -> list[Range]:
    """Of rising speeds, each driven for so many seconds."""
    elapsed = np.append(0, np.full(len(speeds), seconds).cumsum())
    band_ends = np.searchsorted(speeds, speeds + _band(speeds), side="right")
    well_driven = elapsed[band_ends] - elapsed[:-1] >= LEAST_SECONDS
    bands = _joined(zip(speeds[well_driven].tolist(), speeds[band_ends[well_driven] - 1].tolist(), strict=True))

    def speed_at(moment: float) -> float:
        """Rounded down, so that a cap never lies above what was driven. In float32, 0.9 is a hair less."""
        return math.floor(speeds[np.searchsorted(elapsed, moment) - 1] * 100 + 1e-3) / 100

    if not bands:
        # No speed was ever held. Half of the driving was at least as fast as this.
        return [(speed_at(elapsed[-1] / 2),) * 2]
    # A band's edges are its stragglers: a ramp, an overshoot, a slipping wheel.
    stragglers, ranges = LEAST_SECONDS / 2, []
    for low, high in bands:
        first, stop = np.searchsorted(speeds, low), np.searchsorted(speeds, high, side="right")
        top = speed_at(elapsed[stop] - stragglers)
        ranges.append((min(speed_at(elapsed[first] + stragglers), top), top))
    return ranges


def _band(speed: np.ndarray | float) -> np.ndarray:
    return np.maximum(BAND_WIDTH, BAND_SHARE * speed)


def _joined(ranges: Iterable[Range]) -> list[Range]:
    joined: list[Range] = []
    for low, high in sorted(ranges):
        if joined and low <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(high, joined[-1][1]))
        else:
            joined.append((low, high))
    return joined


def _without(ranges: Sequence[Range], low: float, high: float) -> list[Range]:
    """What lies outside `low` to `high`, but for slivers that reach less than a band beyond it."""
    below = [(start, min(stop, low)) for start, stop in ranges if start + _band(start) < low]
    above = [(max(start, high), stop) for start, stop in ranges if stop > high + _band(high)]
    return below + above


def _in_words(ranges: Sequence[Range]) -> str:
    return ", ".join(f"{low:.2f}" if low == high else f"{low:.2f} to {high:.2f}" for low, high in ranges)
