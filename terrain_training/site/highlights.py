"""What a person should look at: the slow patches, and where a pass disagrees with the map."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from terrain_classifier.imu import Array
from terrain_classifier.numerics import runs

from .ground import Ground

# Metres. Over less, two passes differ only about where a border lies.
LEAST_DISAGREEMENT = 1.5
# Metres. A crossing this close to a patch is that patch, or its fringe.
_BESIDE = 1.0


class Highlight(NamedTuple):
    """Steps of one recording."""

    recording: str
    start: float
    end: float
    """Seconds, as in a table of labels."""
    steps: slice
    middle: int
    metres: float


def patches(ground: Ground, most: int) -> list[Highlight]:
    """The longest crossing of each slow patch, the slowest first."""
    speed = ground.speeds[ground.surface]
    crossings = [each for each in _stretches(ground, speed) if speed[each.middle] < ground.robot.top_speed]
    crossings.sort(key=lambda each: (speed[each.middle], -each.metres))
    found: list[Highlight] = []
    while crossings and len(found) < most:
        found.append(first := crossings[0])
        apart = np.hypot(*(ground.xy[[each.middle for each in crossings]] - ground.xy[first.middle]).T)
        crossings = list(compress(crossings, apart > first.metres / 2 + _BESIDE))
    return found


def disagreements(ground: Ground) -> list[Highlight]:
    """Where one pass by itself would give another speed than the map has. The longest first."""
    differs = (ground.speeds[ground.felt] != ground.speeds[ground.surface]) & (ground.passes.count > 1)
    found = (each for each in _stretches(ground, differs) if differs[each.middle])
    return sorted((each for each in found if each.metres >= LEAST_DISAGREEMENT), key=lambda each: -each.metres)


def _stretches(ground: Ground, values: Array) -> Iterator[Highlight]:
    for track, span in zip(ground.tracks, ground.spans, strict=True):
        for run in runs(values[span]):
            steps = slice(span.start + run.start, span.start + run.stop)
            times = float(track.at[run.start]), float(track.at[run.stop - 1])
            yield Highlight(
                track.name, *times, steps, (steps.start + steps.stop) // 2, float(ground.metres[steps].sum())
            )
