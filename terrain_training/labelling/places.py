"""Carries labels from the drives that have them to all others that pass over the same places."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from terrain_classifier.labels import STATIONARY
from terrain_classifier.numerics import runs

from ..recordings import Recording, Span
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
    """Indices into the names. The first is empty, and stands for no surface."""
    free: np.ndarray
    """For every sample of the drive: whether a label may be carried to it."""


def lasting_frame(recording: Recording) -> str | None:
    """The frame in which its path can be laid over others, if there is one."""
    return recording.pose.frame if recording.pose and recording.pose.lasts else None


def carried_by_place(own: Mapping[Windowed, Sequence[Span]]) -> dict[Windowed, list[Span]]:
    """New spans between their own, for the drives that share a lasting frame with a labelled one.

    An own span without a label stays empty.
    """
    names = sorted({"", *(span.label for spans in own.values() for span in spans)})
    carried = {}
    for frame in {lasting_frame(drive.recording) for drive in own} - {None}:
        paths = {drive: _path(drive, own[drive], names) for drive in own if lasting_frame(drive.recording) == frame}
        if any(path.labels.any() for path in paths.values()):
            for (drive, path), labels in zip(paths.items(), _labels_by_place(paths.values()), strict=True):
                carried[drive] = _spans(path, labels, names, drive.recording.rate)
    return carried


def _path(drive: Windowed, spans: Sequence[Span], names: list[str]) -> _Path:
    pose = drive.recording.pose
    assert pose is not None
    free = pose.known & np.repeat(drive.moving, np.diff(drive.starts))
    samples, labels = np.flatnonzero(free), np.zeros(len(free), dtype=int)
    steps = np.linalg.norm(np.diff(pose.xy[samples], axis=0, prepend=pose.xy[samples[:1]]), axis=1)
    samples = samples[np.diff(steps.cumsum() // _SPACING, prepend=-1) > 0]
    for label, start, stop in spans:
        labels[start:stop] = 0 if label == STATIONARY else names.index(label)
        free[start:stop] = False
    return _Path(samples, pose.xy[samples], labels[samples], free)


def _labels_by_place(paths: Collection[_Path]) -> list[np.ndarray]:
    """For the points of each path, the label that all paths agree on there, or 0."""
    xy, labels = np.vstack([path.xy for path in paths]), np.concatenate([path.labels for path in paths])
    padded = (np.pad(path.labels, 1) for path in paths)
    is_end = np.concatenate([(each[:-2] != each[1:-1]) | (each[2:] != each[1:-1]) for each in padded])
    # The labels, less the ends of their stretches. Beyond those, nobody has said what the ground is.
    inner, surfaces = labels.copy(), np.unique(labels[labels > 0])
    for label in surfaces:
        ends = KDTree(xy[is_end & (labels == label)])
        inner[labels == label] *= np.isinf(ends.query(xy[labels == label], distance_upper_bound=END_MARGIN)[0])
    nearest, points = KDTree(xy[labels > 0]).query(xy, distance_upper_bound=REACH)
    found = np.append(inner[labels > 0], 0)[points]
    for label in surfaces:
        distances, _ = KDTree(xy[inner == label]).query(xy, distance_upper_bound=REACH + LEAD)
        found[(found != label) & (distances <= np.maximum(CLEARANCE, nearest + LEAD))] = 0
    return np.split(found, np.cumsum([len(path.xy) for path in paths])[:-1])


def _spans(path: _Path, labels: np.ndarray, names: list[str], rate: float) -> list[Span]:
    """The label at each point holds until the next point."""
    found = np.repeat(np.append(0, labels), np.diff([0, *path.samples, len(path.free)])) * path.free
    long_enough = (run for run in runs(found) if run.stop - run.start >= SHORTEST * rate)
    return [Span(names[found[run.start]], run.start, run.stop) for run in long_enough if found[run.start]]
