"""Where the robot was at each IMU sample, from poses with their own times, and how much of that can be believed."""

import math
import re
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from terrain_classifier.numerics import true_runs
from terrain_classifier.stream.rate import usual_rate

from ..messages import listed

USUAL_FRAME = "map"
WHAT_TO_RECORD = "record /tf and /tf_static while the robot is localised in a saved map, as by AMCL"
# Seconds. Poses are worked out about this often, and the samples between get straight lines.
_KNOT_SECONDS = 0.04
# Metres. Positions this close are one place. A pose that stays there stood, however long it was silent, as AMCL's is.
SAME_PLACE = 0.5
# Seconds between the positions that are compared to find jumps.
_CHECK_SECONDS = 0.05
# At this many times the pose's usual top speed, and at least these m/s, it is the localisation that moves.
_JUMP_SPEED_FACTOR, _LEAST_JUMP_SPEED = 3, 5.0
# Metres. A smaller jump is an ordinary correction, and less than a patch's margin on the site map.
LEAST_JUMP = 1.5
# Metres. A robot that is lost does not drive this far.
_PROVEN_DISTANCE = 200.0
# A jump may lead back to any of this many localisations. It bounds the cost of a pose that jumps all the time.
_RECENT = 10


@dataclass(frozen=True, eq=False)
class Pose:
    xy: np.ndarray
    """(n, 2) metres; NaN where it is unknown."""
    heading: np.ndarray
    """(n,) float32 radians from x towards y, within ±π; NaN where it is unknown."""
    frame: str
    lasts: bool
    """Whether the same x and y are the same place in another recording with this frame."""
    notes: tuple[str, ...] = ()
    """What `checked` found, for the reader to add to the recording's notes."""
    remedy: str = ""
    """What to do if its frame does not last, where the reader knows better than `remedy_for`."""

    def __getitem__(self, samples: slice | np.ndarray) -> "Pose":
        return replace(self, xy=self.xy[samples], heading=self.heading[samples])

    @property
    def known(self) -> np.ndarray:
        """(n,) which samples have a position."""
        return np.isfinite(self.xy[:, 0])


class NoPose(Exception):
    """Why a recording has no pose, and what to do about it."""


class MaxGaps(NamedTuple):
    """Seconds without a reading for which the pose is still known."""

    between: float = 2.5
    beyond: float = 0.25


def starts_afresh(frame: str) -> bool:
    """Whether it begins wherever the robot was switched on. camera_init is the odom of LOAM and FAST-LIO."""
    return re.search(r"odom|camera_init", frame, re.IGNORECASE) is not None


def is_map(frame: str, map_frame: str | None) -> bool:
    """In any namespace."""
    return f"/{frame}".endswith("/" + (map_frame or USUAL_FRAME).strip("/"))


def remedy_for(frame: str) -> str:
    """For a pose in a frame that is not known to last."""
    if starts_afresh(frame) or not frame:
        return WHAT_TO_RECORD
    return f"if it does not, give --map-frame {frame}; otherwise {WHAT_TO_RECORD}"


def knots(*clocks: np.ndarray) -> np.ndarray:
    """The numbers of the samples at which to work out the pose. Both sides of a gap in any clock are among them."""
    is_knot = np.zeros(len(clocks[0]), dtype=bool)
    for times in clocks:
        gaps = ~(np.abs(np.diff(times)) <= _KNOT_SECONDS)
        is_knot[1:] |= gaps
        is_knot[:-1] |= gaps
    seconds = np.nansum(np.abs(np.diff(clocks[0])).clip(max=_KNOT_SECONDS)) + _KNOT_SECONDS
    is_knot[:: max(1, round(len(is_knot) * _KNOT_SECONDS / seconds))] = is_knot[-1] = True
    return np.flatnonzero(is_knot)


def neighbours(
    at: np.ndarray, times: np.ndarray, positions: np.ndarray, gaps: MaxGaps
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each time: the readings before and after it, and the later one's share, NaN in too long a gap."""
    following = times.searchsorted(at, side="right")
    before, after = np.maximum(following - 1, 0), np.minimum(following, len(times) - 1)
    gap = times[after] - times[before]
    share = (at - times[before]) / np.where(gap > 0, gap, np.inf)
    silent = (gap > gaps.between) & (np.linalg.norm(positions[after] - positions[before], axis=1) > SAME_PLACE)
    share[silent | (at < times[0] - gaps.beyond) | (at > times[-1] + gaps.beyond)] = np.nan
    return before, after, share


def from_knots(numbers: np.ndarray, xy: np.ndarray, heading: np.ndarray, frame: str, map_frame: str | None) -> Pose:
    if np.isnan(xy).all():
        raise NoPose("the times of its poses lie outside the IMU's: record both at once")
    lasts = is_map(frame, map_frame) and not starts_afresh(frame)
    # A source that is dead would put all the ground on one spot.
    if lasts and (np.nanmin(xy, axis=0) == np.nanmax(xy, axis=0)).all():
        raise NoPose("its position never changes: if the robot moved, check what gives the pose")
    samples = np.arange(numbers[-1] + 1)
    positions = np.column_stack([np.interp(samples, numbers, each) for each in xy.T])
    # As a unit vector, which has no step at ±π.
    directions = np.interp(samples, numbers, np.exp(1j * heading))
    return Pose(positions, np.angle(directions).astype(np.float32), frame, lasts)


def from_readings(stamps: np.ndarray, times: np.ndarray, places: np.ndarray, frame: str, map_frame: str | None) -> Pose:
    """`places` are (m, 3): x, y and heading, at `times` on the clock of `stamps`."""
    usable = np.flatnonzero(np.isfinite(times) & np.isfinite(places[:, :2]).all(axis=1))
    if not len(usable):
        raise NoPose("its x and y columns hold no plain numbers: export the pose again")
    usable = usable[np.argsort(times[usable], kind="stable")]
    xy, heading, numbers = places[usable, :2], places[usable, 2], knots(stamps)
    before, after, share = neighbours(stamps[numbers], times[usable], xy, MaxGaps())
    turn = (heading[after] - heading[before] + np.pi) % (2 * np.pi) - np.pi
    between = xy[before] + share[:, None] * (xy[after] - xy[before])
    return from_knots(numbers, between, heading[before] + share * turn, frame, map_frame)


class _Piece(NamedTuple):
    """The path between two jumps."""

    samples: np.ndarray
    """The numbers of those that were compared."""
    jump: float
    """Metres, at its start."""
    localisation: int
    """Pieces share one if the jumps between them cancel out."""


def checked(pose: Pose, stamps: np.ndarray) -> Pose:
    """With NaN wherever it cannot be believed, and notes that say where."""
    seconds = np.maximum.accumulate(stamps) - stamps[0]
    compared = np.arange(0, len(stamps), max(1, round(_CHECK_SECONDS * usual_rate(stamps))))
    known = pose.known[compared]
    notes = list(pose.notes)
    if known.mean() < 0.9:
        gaps = [(compared[run.start], compared[run.stop - 1]) for run in true_runs(~known)]
        notes.append(f"{1 - known.mean():.0%} of it has no pose: {_periods(gaps, seconds)}")
    pieces = _between_jumps(compared[known], pose.xy, seconds)
    if len(pieces) == 1:
        return replace(pose, notes=tuple(notes))

    believed = _believed(pieces, pose.xy)
    kept = np.zeros(len(stamps), dtype=bool)
    for piece in compress(pieces, believed):
        kept[piece.samples[0] : None if piece is pieces[-1] else piece.samples[-1] + 1] = True
    jumps = [f"{piece.jump:.3g} m at {seconds[piece.samples[0]]:.1f} s" for piece in pieces[1:]]
    lost = _periods([(piece.samples[0], piece.samples[-1]) for piece in compress(pieces, ~believed)], seconds)
    outcome = f"so {lost}" if lost else "and only the jump itself"
    notes.append(f"its localisation jumps ({listed(jumps)}), {outcome} is left out of its path")
    xy, heading = np.where(kept[:, None], pose.xy, np.nan), np.where(kept, pose.heading, np.nan)
    return replace(pose, xy=xy, heading=heading, notes=tuple(notes))


def _between_jumps(samples: np.ndarray, xy: np.ndarray, seconds: np.ndarray) -> list[_Piece]:
    speeds = np.hypot(*np.diff(xy[samples], axis=0).T) / np.maximum(np.diff(seconds[samples]), _CHECK_SECONDS)
    drivable = speeds[speeds <= LEAST_JUMP / _CHECK_SECONDS]
    if len(drivable) < len(speeds) / 10:
        raise NoPose(f"it would move at {np.median(speeds):,.0f} m/s: check that its positions are in metres")
    too_fast = speeds > max(_JUMP_SPEED_FACTOR * np.quantile(np.append(drivable, 0), 0.9), _LEAST_JUMP_SPEED)
    pieces, shifts = [_Piece(samples, jump=0.0, localisation=0)], [np.zeros(2)]
    # Between two sparse poses, one jump is spread over several samples.
    for run in true_runs(too_fast):
        first, last = run.start, run.stop
        visited = xy[samples[first : last + 1]] - xy[samples[first]]
        if (jump := float(np.hypot(*visited.T).max())) > LEAST_JUMP:
            before = pieces.pop()
            shift = shifts[before.localisation] + visited[-1]
            # The robot drove on while it was lost, so the way back is not quite the way out.
            nearest = min(range(len(shifts))[-_RECENT:], key=lambda each: math.dist(shifts[each], shift))
            if math.dist(shifts[nearest], shift) > max(LEAST_JUMP, math.hypot(*visited[-1]) / 2):
                nearest = len(shifts)
                shifts.append(shift)
            pieces.append(before._replace(samples=before.samples[: before.samples.searchsorted(samples[first]) + 1]))
            pieces.append(_Piece(samples[last:], jump, nearest))
    return pieces


def _believed(pieces: list[_Piece], xy: np.ndarray) -> np.ndarray:
    """One side of a jump is wrong, and nothing says which. The one on which the robot drove furthest is taken."""
    localisations = np.array([piece.localisation for piece in pieces])
    driven = np.bincount(localisations, [_distance(xy[piece.samples]) for piece in pieces])[localisations]
    return (localisations == localisations[driven.argmax()]) | (driven >= _PROVEN_DISTANCE)


def _distance(xy: np.ndarray) -> float:
    """In strides too long for the jitter of a standing robot to add up."""
    total, last = 0.0, xy[0].tolist()
    for point in xy.tolist():
        if (stride := math.dist(last, point)) > SAME_PLACE:
            total, last = total + stride, point
    return total + math.dist(last, xy[-1])


def _periods(bounds: list[tuple[int, int]], seconds: np.ndarray) -> str:
    return listed([f"{seconds[first]:.1f} to {seconds[last]:.1f} s" for first, last in bounds])
