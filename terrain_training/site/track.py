"""One recording as a track: its path in steps of equal length, and what was felt or labelled at each step."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import mode

import numpy as np
from scipy.ndimage import uniform_filter1d

from terrain_classifier import Estimate, InputError, Model
from terrain_classifier.certainty.novelty import STRANGE_PATIENCE
from terrain_classifier.labels import STATIONARY, UNKNOWN
from terrain_classifier.numerics import normalised
from terrain_classifier.reasons import Reason

from ..classify import summary
from ..recordings import Pose, Recording
from ..recordings.recording import is_unix_time

# Metres: the length of a step, and how far to each side a pass speaks for the ground, given the error of two poses.
STEP, NEARBY = 0.2, 0.75
# The pose is read this often, in seconds, and averaged over so many readings against jitter.
TICK, AVERAGED = 0.05, 9
# m/s². Less roughness is the sensor's noise, and more is its fault.
SMOOTHEST, ROUGHEST = 0.02, 100.0


@dataclass(frozen=True, eq=False)
class Track:
    name: str
    date: float
    """Seconds since 1970. 0 if its clock tells no date, as that of a simulation does not."""
    frame: str
    surfaces: tuple[str, ...]
    """The model's."""
    xy: np.ndarray
    """(n, 2) the middle of each step. However long the robot stands, that is one step."""
    at: np.ndarray
    """(n,) seconds from the start of the recording."""
    seconds: np.ndarray
    """(n,) for how long the ground was felt; at most a window, so that a stop counts once."""
    votes: np.ndarray
    """(n, surfaces). The sum falls short of 1 by the share of that time in which the model did not vote."""
    unknown: np.ndarray
    """(n,) the share of that time in which the classifier said `unknown`."""
    roughness: np.ndarray
    """(n,) m/s²; NaN where only a label is known."""
    given: np.ndarray
    """(n,) objects: the label that a person gave, or an empty text."""

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, steps: np.ndarray) -> "Track":
        return replace(
            self, **{name: getattr(self, name)[steps] for name, each in vars(self).items() if type(each) is np.ndarray}
        )


def track_of(recording: Recording, estimates: Sequence[Estimate], model: Model, notes: list[str]) -> Track:
    """The steps at which the ground was felt or labelled. What is left out is added to `notes`."""
    assert recording.pose
    window_seconds, stride = model.window / model.rate, max(1, round(TICK * recording.rate))
    ticks = stride * np.flatnonzero(recording.pose.known[::stride])
    starts, xy = _steps(recording.pose.xy[ticks])
    counts = np.diff(starts, append=len(ticks))
    middles = ticks[starts + counts // 2]
    given = np.full(len(middles), "", dtype=object)
    for label, start, stop in recording.spans:
        if label != STATIONARY:
            given[slice(*np.searchsorted(middles, [start, stop]))] = label

    ends, windows = _windows_in_motion(estimates, model, recording.rate)
    felt, covered = _at_ticks(ticks, ends, windows, window_seconds * recording.rate)
    ticks_felt = np.add.reduceat(covered, starts, dtype=int)
    means = (np.add.reduceat(felt, starts) / np.maximum(ticks_felt, 1)[:, None]).astype(np.float32)
    track = Track(
        name=recording.name,
        date=next(filter(is_unix_time, (recording.logged_at or 0.0, recording.stamps[0])), 0.0),
        frame=recording.pose.frame,
        surfaces=model.labels,
        xy=xy,
        at=recording.elapsed[middles],
        seconds=np.minimum(np.where(given == "", ticks_felt, counts) * stride / recording.rate, window_seconds),
        votes=means[:, :-2],
        unknown=means[:, -2],
        roughness=np.where(ticks_felt > 0, means[:, -1], np.nan),
        given=given,
    )
    kept = (ticks_felt > 0) | (given != "")
    if not kept.any():
        raise InputError(summary(estimates))
    notes += _gaps(recording, recording.pose, ticks[np.repeat(kept, counts)], window_seconds)
    if (unknown := (track.unknown * (given == ""))[kept].mean()) > 0.5:
        reason = mode(each.reason for each in estimates if each.label == UNKNOWN)
        notes.append(f"{recording.name}: {unknown:.0%} of its ground is unknown, because {reason}")
    return track[kept]


def _steps(xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(ticks, 2) -> the first tick of each step, and the step's middle."""
    breaks = np.flatnonzero(np.hypot(*np.diff(xy, axis=0).T) > 2 * NEARBY) + 1
    xy = np.concatenate([uniform_filter1d(part, AVERAGED, axis=0, mode="nearest") for part in np.split(xy, breaks)])
    starts, anchor = [], [math.inf, math.inf]
    for tick, point in enumerate(xy.tolist()):
        if math.dist(point, anchor) >= STEP:
            starts.append(tick)
            anchor = point
    if len(starts) < 2:
        raise InputError("its pose does not move, where it is known: record it while the robot drives")
    return np.array(starts), np.add.reduceat(xy, starts) / np.diff(starts, append=len(xy))[:, None]


def _windows_in_motion(estimates: Sequence[Estimate], model: Model, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Each one's last sample, and a row of its votes, whether it is `unknown`, and its roughness."""
    moving = [each for each in estimates if each.cause is None or each.label == UNKNOWN]
    rows = np.zeros((len(moving), len(model.labels) + 2))
    ends = np.array([each.stamp_index for each in moving])
    novel = np.array([each.cause is Reason.STRANGE_GROUND for each in moving], dtype=bool)
    # After any other refusal the vote means nothing.
    voted = np.flatnonzero(novel | np.array([each.cause is None for each in moving], dtype=bool))
    if len(voted):
        rows[voted, :-2] = normalised(np.array([moving[row].vote for row in voted])[:, : len(model.labels)] + 1e-9)
    rows[:, -2] = [each.label == UNKNOWN for each in moving]
    rows[:, -1] = np.clip([each.roughness or 0 for each in moving], SMOOTHEST, ROUGHEST)
    # The classifier waits before it calls ground novel. By then it has been so for a while.
    for row in np.flatnonzero(np.diff(novel.astype(int), prepend=0) > 0):
        rows[np.searchsorted(ends, ends[row] - STRANGE_PATIENCE * rate) : row, -2] = 1
    return ends, rows


def _at_ticks(ticks: np.ndarray, ends: np.ndarray, windows: np.ndarray, length: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the windows that hold each tick, and whether there are any.

    A window across a border feels like its rougher side, which would shrink every patch of ice. So smooth windows
    count far more: a tick on ice lies in one, and a tick beyond the ice in none.
    """
    weights = windows[:, -1] ** -2
    sums = np.cumsum(np.pad(np.column_stack([windows * weights[:, None], weights]), [(1, 0), (0, 0)]), axis=0)
    firsts, stops = np.searchsorted(ends, ticks), np.searchsorted(ends, ticks + length)
    held, covered = sums[stops] - sums[firsts], stops > firsts
    return held[:, :-1] / np.where(covered, held[:, -1], 1)[:, None], covered


def _gaps(recording: Recording, pose: Pose, kept_ticks: np.ndarray, window_seconds: float) -> Iterator[str]:
    """Names each stretch that is missing from the track. A stop is none, since the robot stays where it is."""
    known, seconds = pose.known, recording.elapsed
    felt = np.concatenate([[0], kept_ticks, [len(known) - 1]])
    stays = np.hypot(*np.diff(pose.xy[felt], axis=0).T) <= 2 * NEARBY
    for hole in np.flatnonzero(np.diff(seconds[felt]) > window_seconds):
        first, last = felt[hole : hole + 2]
        unplaced = np.count_nonzero(~known[first:last]) / recording.rate > window_seconds
        if unplaced or not stays[hole]:
            cause = "it has no usable pose" if unplaced else "the IMU felt no ground"
            yield f"{recording.name}: {seconds[first]:.1f} to {seconds[last]:.1f} s is left out, because {cause} there"
