"""Carries labels from the drives that have them to all others that pass over the same places."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from terrain_classifier.labels import STATIONARY
from terrain_classifier.numerics import runs

from ..recordings import Span
from .windows import Windowed

# Metres. A labelled pass speaks for the ground within `REACH`, unless another label is within `CLEARANCE`, or is less
# than `LEAD` farther away.
REACH, CLEARANCE, LEAD = 0.7, 0.5, 0.3
# Metres at each end of a labelled stretch, which speak neither for a label nor against one.
END_MARGIN = 0.15
# Seconds. A label that holds for less is more likely an error of the localisation than ground.
SHORTEST = 1.0
# Metres between the points of a path, at least.
_SPACING = 0.03


class _Path(NamedTuple):
    """The points at which a drive was moving and had a pose."""

    samples: np.ndarray
    xy: np.ndarray
    labels: np.ndarray
    """Indices into the names, of which the first is empty."""
    free: np.ndarray
    """For every sample of the drive: whether a label may be carried to it."""


def carried_by_place(own: Mapping[Windowed, Sequence[Span]]) -> dict[Windowed, list[Span]]:
    """New spans between their own, for the drives that share a lasting frame with a labelled one.

    An own span without a label stays empty.
    """
    names = sorted({"", *(span.label for spans in own.values() for span in spans)})
    in_frame: dict[str, dict[Windowed, _Path]] = defaultdict(dict)
    for drive, spans in own.items():
        if drive.recording.pose is not None and drive.recording.why_not_placed is None:
            in_frame[drive.recording.pose.frame][drive] = _path(drive, spans, names)
    carried = {}
    for paths in in_frame.values():
        if surfaces := _surfaces(list(paths.values()), names):
            for drive, path in paths.items():
                carried[drive] = _spans(path, _labels_at(path.xy, surfaces), names, drive.recording.rate)
    return carried


def _path(drive: Windowed, spans: Sequence[Span], names: list[str]) -> _Path:
    pose = drive.recording.pose
    assert pose is not None
    free = pose.known & np.repeat(drive.moving, np.diff(drive.starts))
    samples, labels = np.flatnonzero(free), np.zeros(len(free), dtype=int)
    steps = np.linalg.norm(np.diff(pose.xy[samples], axis=0, prepend=pose.xy[samples[:1]]), axis=1)
    samples = samples[np.diff(steps.cumsum() // _SPACING, prepend=-1) > 0]
    for label, start, stop in spans:
        labels[start:stop], free[start:stop] = names.index(label), False
    return _Path(samples, pose.xy[samples], labels[samples], free)


class _Surface:
    """The points that have one label. The inner ones are away from the ends of their stretches."""

    def __init__(self, xy: np.ndarray, is_end: np.ndarray) -> None:
        self.all = KDTree(xy)
        self.is_inner = np.isinf(KDTree(xy[is_end]).query(xy, distance_upper_bound=END_MARGIN)[0])
        self.inner = KDTree(xy[self.is_inner])


def _surfaces(paths: Sequence[_Path], names: list[str]) -> dict[int, _Surface]:
    xy, labels = np.vstack([path.xy for path in paths]), np.concatenate([path.labels for path in paths])
    padded = (np.pad(path.labels, 1) for path in paths)
    is_end = np.concatenate([(each[:-2] != each[1:-1]) | (each[2:] != each[1:-1]) for each in padded])
    surfaces = (label for label in np.unique(labels).tolist() if names[label] not in ("", STATIONARY))
    return {label: _Surface(xy[labels == label], is_end[labels == label]) for label in surfaces}


def _labels_at(xy: np.ndarray, surfaces: Mapping[int, _Surface]) -> np.ndarray:
    found, nearest = np.zeros(len(xy), dtype=int), np.full(len(xy), np.inf)
    for label, surface in surfaces.items():
        distances, points = surface.all.query(xy, distance_upper_bound=REACH)
        nearer = distances < nearest
        # Beyond the end of a labelled stretch, nobody has said what the ground is.
        found[nearer], nearest[nearer] = np.where(surface.is_inner[points[nearer]], label, 0), distances[nearer]
    for label, surface in surfaces.items():
        distances, _ = surface.inner.query(xy, distance_upper_bound=REACH + LEAD)
        found[(found != label) & (distances <= np.maximum(CLEARANCE, nearest + LEAD))] = 0
    return found


def _spans(path: _Path, labels: np.ndarray, names: list[str], rate: float) -> list[Span]:
    """The label at each point holds until the next point."""
    found = np.repeat(np.append(0, labels), np.diff([0, *path.samples, len(path.free)])) * path.free
    long_enough = (run for run in runs(found) if run.stop - run.start >= SHORTEST * rate)
    return [Span(names[found[run.start]], run.start, run.stop) for run in long_enough if found[run.start]]
