"""Which passes came by each step. Two passes never follow quite the same line, so those nearby count too."""

from collections.abc import Iterator, Sequence

import numpy as np

from terrain_classifier.imu import Array

from .path import STEP

# Metres. It allows for the error of two poses.
NEARBY = 0.75
# A robot that is out of reach for more steps than this, and returns, makes another pass.
_AWAY = 3
# It bounds the memory. Where a track is cut, every 20 km, one pass counts twice for a metre.
_STEPS_AT_ONCE = 100_000
# Cells are numbered along y first. No site is this many cells high.
_COLUMN = 1 << 20


class Passes:
    """Steps within one small square share a place, so the work grows with the passes and not with their square."""

    def __init__(self, xy: Array, tracks: Sequence[slice]) -> None:
        """Takes (steps, 2) in the order of time, and which of them each track has."""
        self._corner = xy.min(axis=0) - 2 * NEARBY
        self._cells, self._place_of = np.unique(self._cell_of(xy), return_inverse=True)
        sums = np.column_stack([np.bincount(self._place_of, each) for each in xy.T])
        self._middles = sums / np.bincount(self._place_of)[:, None]
        visits = [
            self._visits(xy[start : min(start + _STEPS_AT_ONCE, track.stop)], start)
            for track in tracks
            for start in range(track.start, track.stop, _STEPS_AT_ONCE)
        ]
        self._places, self._steps = map(np.concatenate, zip(*visits, strict=True))
        self.count = np.bincount(self._places)[self._place_of]

    def sum(self, values: Array) -> Array:
        """(steps,) -> at each step, the sum over the passes that came by there."""
        return np.bincount(self._places, values[self._steps])[self._place_of]

    def mean(self, values: Array) -> Array:
        return self.sum(values) / self.count

    def latest(self, chosen: Array) -> Array:
        """At each step, the step of the last pass that came by there and is chosen; -1 if none is."""
        latest, visits = np.full(len(self._cells), -1), chosen[self._steps]
        np.maximum.at(latest, self._places[visits], self._steps[visits])
        return latest[self._place_of]

    def _visits(self, xy: Array, first_step: int) -> tuple[Array, Array]:
        """For each time that one track came by a place: the place, and the step that came closest."""
        place, step, distance = map(np.concatenate, zip(*self._near(xy), strict=True))
        order = np.argsort(place * len(xy) + step)
        place, step, distance = place[order], step[order], distance[order]
        begins = (np.diff(place, prepend=-1) > 0) | (np.diff(step, prepend=0) > _AWAY)
        visit = np.cumsum(begins) - 1
        closest = np.flatnonzero(distance == np.minimum.reduceat(distance, np.flatnonzero(begins))[visit])
        closest = closest[np.diff(visit[closest], prepend=-1) > 0]
        return place[closest], first_step + step[closest]

    def _near(self, xy: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Pairs of a place and a step near it, with their distance, for one column of cells at a time."""
        reach, cells = int(np.ceil(NEARBY / STEP)), self._cell_of(xy)
        for column in range(-reach, reach + 1):
            firsts = np.searchsorted(self._cells, cells + column * _COLUMN - reach)
            counts = np.searchsorted(self._cells, cells + column * _COLUMN + reach, side="right") - firsts
            step = np.repeat(np.arange(len(xy)), counts)
            place = np.arange(len(step)) + (firsts + counts - np.cumsum(counts))[step]
            distance = np.hypot(*(self._middles[place] - xy[step]).T).astype(np.float32)
            near = distance <= NEARBY
            yield place[near], step[near], distance[near]

    def _cell_of(self, xy: Array) -> Array:
        return ((xy - self._corner) // STEP).astype(np.int64) @ [_COLUMN, 1]
