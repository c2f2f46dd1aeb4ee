"""Carries labels from the drives that have them to all others that pass over the same places."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from terrain_classifier.imu import Array
from terrain_classifier.labels import STATIONARY
from terrain_classifier.numerics import runs

from ..recordings.recording import Span
from .ticks import Ticks

# Metres. A labelled pass speaks for the ground within `REACH`, unless another label is within `CLEAR`, or is less
# than `LEAD` farther away.
REACH, CLEAR, LEAD = 0.7, 0.5, 0.3
# Metres at each end of a labelled stretch, which speak neither for a label nor against one.
FRINGE = 0.15
# Seconds. A label that holds for less is more likely a jump of the localisation than ground.
SHORTEST = 1.0
# Metres between the points of a path, at least.
_SPACING = 0.03
_NONE = -1


class _Path(NamedTuple):
    """The points at which a drive was moving and placed."""

    samples: Array
    xy: Array
    labels: Array
    """Indices into the names, or `_NONE`."""


def labelled_by_place(drives: Sequence[Ticks]) -> list[list[Span]]:
    """Each drive's own spans, and new ones between them. Drives are compared only within a frame that lasts."""
    names = sorted({span.label for drive in drives for span in drive.recording.spans})
    in_frame: dict[str, dict[Ticks, _Path]] = defaultdict(dict)
    for drive in drives:
        if drive.recording.pose is not None and drive.recording.why_not_placed is None:
            in_frame[drive.recording.pose.frame][drive] = _path(drive, names)
    spans = {drive: drive.recording.spans for drive in drives}
    for paths in in_frame.values():
        ground = _Ground(list(paths.values()), [label for label, name in enumerate(names) if name != STATIONARY])
        for drive, path in paths.items():
            spans[drive] = _filled(drive, path.samples, ground.at(path.xy), names)
    return list(spans.values())


class _Surface:
    """The points that have one label."""

    def __init__(self, xy: Array, is_end: Array) -> None:
        self.all = KDTree(xy)
        self.is_inner = np.isinf(KDTree(xy[is_end]).query(xy, distance_upper_bound=FRINGE)[0])
        self.inner = KDTree(xy[self.is_inner])


class _Ground:
    def __init__(self, paths: Sequence[_Path], surfaces: Sequence[int]) -> None:
        xy, labels = np.vstack([path.xy for path in paths]), np.concatenate([path.labels for path in paths])
        is_end = np.concatenate([_is_end(path.labels) for path in paths])
        self._surfaces = {label: _Surface(xy[labels == label], is_end[labels == label]) for label in surfaces}

    def at(self, xy: Array) -> Array:
        """The label at each point, or `_NONE`."""
        found, nearest = np.full(len(xy), _NONE), np.full(len(xy), np.inf)
        for label, surface in self._surfaces.items():
            distances, points = surface.all.query(xy, distance_upper_bound=REACH)
            nearer = distances < nearest
            # Beyond the end of a labelled stretch, nobody has said what the ground is.
            found[nearer], nearest[nearer] = np.where(surface.is_inner[points[nearer]], label, _NONE), distances[nearer]
        for label, surface in self._surfaces.items():
            distances, _ = surface.inner.query(xy, distance_upper_bound=REACH + LEAD)
            found[(found != label) & (distances <= np.maximum(CLEAR, nearest + LEAD))] = _NONE
        return found


def _path(drive: Ticks, names: list[str]) -> _Path:
    pose = drive.recording.pose
    assert pose is not None
    samples = np.flatnonzero(pose.known & _is_moving(drive))
    steps = np.linalg.norm(np.diff(pose.xy[samples], axis=0, prepend=pose.xy[samples[:1]]), axis=1)
    samples = samples[np.diff(steps.cumsum() // _SPACING, prepend=-1) > 0]
    return _Path(samples, pose.xy[samples], _own_labels(drive, names)[samples])


def _filled(drive: Ticks, points: Array, labels: Array, names: list[str]) -> list[Span]:
    """`labels` are those at the samples `points`. Each holds until the next."""
    recording, own = drive.recording, _own_labels(drive, names)
    assert recording.pose is not None
    found = np.repeat(np.append(_NONE, labels), np.diff([0, *points, len(own)]))
    found[(own != _NONE) | ~recording.pose.known | ~_is_moving(drive)] = _NONE
    long_enough = [run for run in runs(found) if run.stop - run.start >= SHORTEST * recording.rate]
    new = [Span(names[found[run.start]], run.start, run.stop) for run in long_enough if found[run.start] != _NONE]
    return sorted(recording.spans + new, key=lambda span: span.start)


def _is_end(labels: Array) -> Array:
    padded = np.pad(labels, 1, constant_values=_NONE)
    return (padded[:-2] != labels) | (padded[2:] != labels)


def _is_moving(drive: Ticks) -> Array:
    return np.repeat(drive.moving, np.diff(drive.starts))


def _own_labels(drive: Ticks, names: list[str]) -> Array:
    labels = np.full(len(drive.recording.stamps), _NONE)
    for label, start, stop in drive.recording.spans:
        labels[start:stop] = names.index(label)
    return labels
