"""What one recording felt at each step of its path."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from terrain_classifier.certainty.novelty import STRANGE_PATIENCE
from terrain_classifier.classifier import Estimate
from terrain_classifier.imu import Array
from terrain_classifier.labels import STATIONARY, UNKNOWN
from terrain_classifier.model import Model
from terrain_classifier.numerics import normalised
from terrain_classifier.reasons import Reason

from ..recordings import Recording
from .path import Path

# m/s². Less roughness is the sensor's noise, and more is its fault.
SMOOTHEST, ROUGHEST = 0.02, 100.0
_BY_STEP = ("xy", "at", "seconds", "votes", "unknown", "roughness", "given")


@dataclass(frozen=True, eq=False)
class Track:
    name: str
    began: tuple[float, float]
    """By the recorder's clock, if there is one, and by the IMU's."""
    frame: str
    surfaces: tuple[str, ...]
    """The model's."""
    xy: Array
    """(n, 2)"""
    at: Array
    """(n,) seconds from the start of the recording."""
    seconds: Array
    """(n,) for how long the ground was felt; at most a window, so that a stop counts once."""
    votes: Array
    """(n, surfaces). The sum falls short of 1 by the share of that time in which the members had no say."""
    unknown: Array
    """(n,) the share of that time in which the classifier said `unknown`."""
    roughness: Array
    """(n,) m/s²; NaN where only a label is known."""
    given: Array
    """(n,) objects: the label that a person gave, or an empty text."""

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, steps: Array) -> "Track":
        return replace(self, **{name: getattr(self, name)[steps] for name in _BY_STEP})


def track_of(recording: Recording, path: Path, estimates: Sequence[Estimate], model: Model) -> Track:
    """Only the steps at which the ground was felt or labelled."""
    window_seconds, rate = model.window / model.rate, recording.rate
    counts = np.diff(path.starts, append=len(path.ticks))
    middles = path.ticks[path.starts + counts // 2]
    given = np.full(len(middles), "", dtype=object)
    for label, start, stop in recording.spans:
        if label != STATIONARY:
            given[slice(*np.searchsorted(middles, [start, stop]))] = label

    ends, windows = _windows_in_motion(estimates, model, rate)
    felt, covered = _at_ticks(path.ticks, ends, windows, window_seconds * rate)
    sums, ticks_felt = np.add.reduceat(felt, path.starts), np.add.reduceat(covered, path.starts, dtype=int)
    means = (sums / np.maximum(ticks_felt, 1)[:, None]).astype(np.float32)
    # A clock that began with the recording says nothing of which came first.
    first_stamp = recording.stamps[0] if recording.stamps[0] >= recording.seconds else 0.0
    return Track(
        name=recording.name,
        began=(recording.logged_at or first_stamp, first_stamp),
        frame=path.frame,
        surfaces=model.labels,
        xy=path.xy,
        at=recording.elapsed[middles],
        seconds=np.minimum(np.where(given == "", ticks_felt, counts) * path.tick, window_seconds),
        votes=means[:, :-2],
        unknown=means[:, -2],
        roughness=np.where(ticks_felt > 0, means[:, -1], np.nan),
        given=given,
    )[(ticks_felt > 0) | (given != "")]


def _at_ticks(ticks: Array, ends: Array, windows: Array, length: float) -> tuple[Array, Array]:
    """The mean of the windows that hold each tick, and whether there are any.

    A window across a border feels like its rougher side, which would shrink every patch of ice. So smooth windows
    count far more: a tick on ice lies in one, and a tick beyond the ice in none.
    """
    weights = windows[:, -1] ** -2
    sums = np.cumsum(np.pad(np.column_stack([windows * weights[:, None], weights]), [(1, 0), (0, 0)]), axis=0)
    firsts, stops = np.searchsorted(ends, ticks), np.searchsorted(ends, ticks + length)
    held, covered = sums[stops] - sums[firsts], stops > firsts
    return held[:, :-1] / np.where(covered, held[:, -1], 1)[:, None], covered


def _windows_in_motion(estimates: Sequence[Estimate], model: Model, rate: float) -> tuple[Array, Array]:
    """Each one's last sample, and a row of its votes, whether it is `unknown`, and its roughness."""
    moving = [each for each in estimates if each.cause is None or each.label == UNKNOWN]
    rows = np.zeros((len(moving), len(model.labels) + 2))
    ends = np.array([each.stamp_index for each in moving])
    strange = np.array([each.cause is Reason.STRANGE_GROUND for each in moving], dtype=bool)
    # After any other refusal the vote means nothing.
    voted = np.flatnonzero(strange | np.array([each.cause is None for each in moving], dtype=bool))
    if len(voted):
        rows[voted, :-2] = normalised(np.array([moving[row].vote for row in voted])[:, : len(model.labels)] + 1e-9)
    rows[:, -2] = [each.label == UNKNOWN for each in moving]
    rows[:, -1] = np.clip([each.roughness or 0 for each in moving], SMOOTHEST, ROUGHEST)
    # The classifier waits before it calls ground strange. By then it has been so for a while.
    for row in np.flatnonzero(np.diff(strange.astype(int), prepend=0) > 0):
        rows[np.searchsorted(ends, ends[row] - STRANGE_PATIENCE * rate) : row, -2] = 1
    return ends, rows
