"""The part of a recording's path that can be believed, in steps of equal length."""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array

from ..recordings import Pose

# The pose is looked at this often, in seconds, and averaged over so many ticks either side against jitter.
TICK, STEADYING = 0.05, 4
# Metres.
STEP = 0.2
# At this many times the pose's usual top speed, and at least these m/s, it is the localisation that moves.
LEAP_FACTOR, SLOWEST_LEAP = 3, 5.0
# Metres. A smaller leap is an ordinary correction, and less than a patch's margin.
JUMP = 1.5
# Seconds. A robot that is lost does not drive on for this long.
PROVEN = 300.0
# A jump may lead back to any of this many localisations.
_RECENT = 10


class Path(NamedTuple):
    frame: str
    ticks: Array
    """(t,) the samples at which the pose is believed."""
    starts: Array
    """(n,) the first of each step's ticks. However long the robot stands, that is one step."""
    xy: Array
    """(n, 2) the middle of each step."""
    tick: float
    """Seconds."""
    notes: list[str]


class _Piece(NamedTuple):
    """Ticks between two jumps."""

    ticks: Array
    jump: float = 0.0
    """Metres, at its start."""
    localisation: int = 0
    """Pieces share one if the jumps between them cancel out."""


def believed_path(pose: Pose, seconds: Array, rate: float) -> Path:
    """`seconds` is each sample's time from the start of the recording."""
    stride = max(1, round(TICK * rate))
    every = np.arange(0, len(seconds), stride)
    known = every[np.isfinite(pose.xy[every]).all(axis=1)]
    notes = []
    if (lacking := 1 - len(known) / len(every)) > 0.1:
        notes.append(f"{lacking:.0%} of it has no pose, and is left out")
    if not len(known):
        return Path(pose.frame, known, known, np.empty((0, 2)), TICK, notes)

    pieces = _between_jumps(known, pose.xy, seconds)
    believed = _believed(pieces)
    if len(pieces) > 1:
        notes.append(_about_jumps(pieces, believed, seconds))
    ticks = np.concatenate([piece.ticks for piece in compress(pieces, believed)])
    unbroken = np.flatnonzero(np.hypot(*np.diff(pose.xy[ticks], axis=0).T) > JUMP) + 1
    xy = np.concatenate([_steadied(part) for part in np.split(pose.xy[ticks], unbroken)])
    starts = _step_starts(xy)
    middles = np.add.reduceat(xy, starts) / np.diff(starts, append=len(xy))[:, None]
    return Path(pose.frame, ticks, starts, middles, stride / rate, notes)


def _between_jumps(ticks: Array, xy: Array, seconds: Array) -> list[_Piece]:
    speeds = np.hypot(*np.diff(xy[ticks], axis=0).T) / np.maximum(np.diff(seconds[ticks]), TICK)
    drivable = speeds[speeds <= JUMP / TICK]
    if len(drivable) < len(speeds) / 10:
        raise InputError(f"its pose moves at {np.median(speeds):,.0f} m/s: check that it is in metres")
    leaping = speeds > max(LEAP_FACTOR * np.quantile(np.append(drivable, 0), 0.9), SLOWEST_LEAP)
    pieces, shifts = [_Piece(ticks)], [np.zeros(2)]
    # Between two sparse poses, one jump is spread over several ticks.
    for first, last in np.flatnonzero(np.diff(leaping, prepend=False, append=False)).reshape(-1, 2):
        visited = xy[ticks[first : last + 1]] - xy[ticks[first]]
        if (jump := float(np.hypot(*visited.T).max())) > JUMP:
            before = pieces.pop()
            shift = shifts[before.localisation] + visited[-1]
            # The robot drove on while it was lost, so the way back is not quite the way out.
            nearest = min(range(len(shifts))[-_RECENT:], key=lambda each: math.dist(shifts[each], shift))
            if math.dist(shifts[nearest], shift) > max(JUMP, math.hypot(*visited[-1]) / 2):
                nearest = len(shifts)
                shifts.append(shift)
            pieces.append(before._replace(ticks=before.ticks[: before.ticks.searchsorted(ticks[first]) + 1]))
            pieces.append(_Piece(ticks[last:], jump, nearest))
    return pieces


def _believed(pieces: list[_Piece]) -> Array:
    """One side of a jump is wrong, and nothing says which. The localisation that held for longest is taken."""
    localisations = np.array([piece.localisation for piece in pieces])
    held = np.bincount(localisations, [len(piece.ticks) for piece in pieces])[localisations] * TICK
    return (localisations == localisations[held.argmax()]) | (held >= PROVEN)


def _about_jumps(pieces: list[_Piece], believed: Array, seconds: Array) -> str:
    jumps = [f"{piece.jump:.3g} m at {seconds[piece.ticks[0]]:.1f} s" for piece in pieces[1:]]
    lost = [f"{seconds[each.ticks[0]]:.1f} to {seconds[each.ticks[-1]]:.1f} s" for each in compress(pieces, ~believed)]
    outcome = f"so {_first_few(lost)} is left out" if lost else "and only the jump itself is left out"
    return f"its localisation jumps ({_first_few(jumps)}), {outcome}"


def _first_few(texts: list[str]) -> str:
    return ", ".join(texts[:4]) + (f" and {len(texts) - 4} more" if len(texts) > 4 else "")


def _steadied(xy: Array) -> Array:
    index = np.arange(len(xy))
    reach = np.minimum(STEADYING, np.minimum(index, index[::-1]))
    sums = np.cumsum(np.vstack([[0, 0], xy - xy[0]]), axis=0)
    return xy[0] + (sums[index + reach + 1] - sums[index - reach]) / (2 * reach + 1)[:, None]


def _step_starts(xy: Array) -> Array:
    starts, anchor = [], [math.inf, math.inf]
    for tick, point in enumerate(xy.tolist()):
        if math.dist(point, anchor) >= STEP:
            starts.append(tick)
            anchor = point
    return np.array(starts)
