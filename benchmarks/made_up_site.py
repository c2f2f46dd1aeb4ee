"""A made-up site: a winding loop over firm ground and patches, driven with real vibration and an imperfect pose."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from terrain_classifier.numerics import runs
from terrain_training.recordings import Pose, Recording
from terrain_training.recordings.recording import Span

RATE = 100
FIRM, PATCHES = ("asphalt", "flooring"), ("ice", "snow", "ice", "sandy_loam", "snow")
# Metres: the loop's mean radius, the radii of patches, and how far a pass strays from the loop.
RADIUS, SMALLEST, LARGEST, STRAYING = 25.0, 1.5, 5.0, 0.15
# Seconds over which the pose's error and the straying change.
WANDER = 3.0

Vibrations = Mapping[str, Sequence[np.ndarray]]
"""For each surface, recordings of (n, 6) samples at RATE."""


class Patch(NamedTuple):
    surface: str
    centre: np.ndarray
    radius: float

    def distance(self, xy: np.ndarray) -> np.ndarray:
        """From its edge; negative inside."""
        return np.hypot(*(xy - self.centre).T) - self.radius


def surfaces_at(xy: np.ndarray, patches: Sequence[Patch]) -> np.ndarray:
    ground = np.where(xy[:, 1] > 0, *FIRM).astype(object)
    for patch in patches:
        ground[patch.distance(xy) < 0] = patch.surface
    return ground


class Site:
    def __init__(self, seed: int) -> None:
        self._random = random = np.random.default_rng(seed)
        angles = np.linspace(0, 2 * np.pi, 4000)
        radii = RADIUS * (1 + 0.12 * np.sin(np.outer(angles, [2, 3]) + random.uniform(0, 7, 2)).sum(axis=1))
        self._loop = radii[:, None] * np.column_stack([1.3 * np.cos(angles), 0.75 * np.sin(angles)])
        self._along = np.cumsum(np.hypot(*np.diff(self._loop, axis=0, prepend=self._loop[:1]).T))
        self.length = float(self._along[-1])
        places = (np.arange(len(PATCHES)) + random.uniform(0.35, 0.65, len(PATCHES))) / len(PATCHES) * self.length
        self.patches = [
            Patch(surface, centre + random.normal(0, 0.3, 2), random.uniform(SMALLEST, LARGEST))
            for surface, centre in zip(random.permutation(PATCHES).tolist(), self.loop(places), strict=True)
        ]

    def loop(self, metres: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(metres % self.length, self._along, each) for each in self._loop.T])

    def route(self, speed: float, backwards: bool, laps: float = 1) -> np.ndarray:
        """(n, 2) true positions at RATE."""
        metres = np.arange(0, laps * self.length, speed / RATE)
        return self.loop(-metres if backwards else metres) + self._wandering(len(metres), STRAYING)

    def drive(
        self, day: int, speed: float, pose_error: float, vibrations: Vibrations, patches: Sequence[Patch]
    ) -> Recording:
        """One labelled lap; on odd days the other way. Each stretch shakes as a random piece of a recording does."""
        xy = self.route(speed, backwards=day % 2 == 1)
        ground = surfaces_at(xy, patches)
        samples = np.concatenate([self.piece(vibrations[ground[r.start]], r.stop - r.start) for r in runs(ground)])
        pose = Pose(self.localised(xy, pose_error), np.zeros(len(xy), np.float32), "map", lasts=True)
        stamps = 86_400.0 * day + np.arange(len(xy)) / RATE
        spans = [Span(ground[run.start], run.start, run.stop) for run in runs(ground)]
        return Recording(Path(f"day{day}"), stamps, samples, spans, name=f"day{day}", pose=pose)

    def localised(self, xy: np.ndarray, pose_error: float) -> np.ndarray:
        return xy + self._wandering(len(xy), pose_error)

    def piece(self, recordings: Sequence[np.ndarray], length: int) -> np.ndarray:
        lengths = np.array([len(each) for each in recordings])
        samples = recordings[self._random.choice(len(recordings), p=lengths / lengths.sum())]
        start = self._random.integers(max(1, len(samples) - length))
        return np.resize(samples[start:], (length, samples.shape[1]))

    def _wandering(self, length: int, spread: float) -> np.ndarray:
        """(length, 2) with this standard deviation on each axis."""
        knots = gaussian_filter1d(self._random.standard_normal((length // RATE + 2, 2)), WANDER, axis=0)
        knots *= spread / np.sqrt(np.mean(knots**2))
        return np.column_stack([np.interp(np.arange(length) / RATE, np.arange(len(knots)), each) for each in knots.T])
