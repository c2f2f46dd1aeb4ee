"""Where the robot was at each IMU sample, from poses that have their own times."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from terrain_classifier.imu import Array

USUAL_FRAME = "map"
WHAT_TO_RECORD = "record /tf and /tf_static while the robot is localised in a saved map, as by AMCL"
# Seconds. Poses are worked out about this often, and the samples between get straight lines.
_KNOT_SECONDS = 0.04
# Metres. A pose that moved less between two readings stood, however long it was silent: AMCL's is, at rest.
_STANDING = 0.5
_BLOCK = 1 << 17


@dataclass(frozen=True, eq=False)
class Pose:
    xy: Array
    """(n, 2) metres; NaN where it is unknown."""
    heading: Array
    """(n,) float32 radians from x towards y, within ±π; NaN where it is unknown."""
    frame: str
    lasts: bool
    """Whether the same x and y are the same place in another recording with this frame."""

    def __getitem__(self, samples: slice | Array) -> "Pose":
        return replace(self, xy=self.xy[samples], heading=self.heading[samples])

    @property
    def known(self) -> Array:
        """(n,) which samples have a position."""
        return np.isfinite(self.xy[:, 0])


class NoPose(Exception):
    """Why a recording has no pose, and what to do about it."""


class Reach(NamedTuple):
    """How far readings speak for the time around them, in seconds."""

    between: float = 2.5
    beyond: float = 0.25


def starts_afresh(frame: str) -> bool:
    """Whether it begins wherever the robot was switched on. camera_init is the odom of LOAM and FAST-LIO."""
    return re.search(r"odom|camera_init", frame, re.IGNORECASE) is not None


def is_map(frame: str, map_frame: str | None) -> bool:
    """In any namespace."""
    return f"/{frame}".endswith("/" + (map_frame or USUAL_FRAME).strip("/"))


def lasts(frame: str, map_frame: str | None) -> bool:
    return is_map(frame, map_frame) and not starts_afresh(frame)


def remedy_for(frame: str) -> str:
    """For a pose in a frame that is not known to last."""
    if starts_afresh(frame) or not frame:
        return WHAT_TO_RECORD
    return f"if it does not, give --map-frame {frame}; otherwise {WHAT_TO_RECORD}"


def knots(*clocks: Array) -> Array:
    """The numbers of the samples at which to work out the pose. Both sides of a gap in any clock are among them."""
    is_knot = np.zeros(len(clocks[0]), dtype=bool)
    for times in clocks:
        gaps = ~(np.abs(np.diff(times)) <= _KNOT_SECONDS)
        is_knot[1:] |= gaps
        is_knot[:-1] |= gaps
    seconds = np.nansum(np.abs(np.diff(clocks[0])).clip(max=_KNOT_SECONDS)) + _KNOT_SECONDS
    is_knot[:: max(1, round(len(is_knot) * _KNOT_SECONDS / seconds))] = is_knot[-1] = True
    return np.flatnonzero(is_knot)


def neighbours(at: Array, times: Array, positions: Array, reach: Reach) -> tuple[Array, Array, Array]:
    """For each time: the readings before and after it, and the later one's share, which is NaN beyond their reach."""
    following = times.searchsorted(at, side="right")
    before, after = np.maximum(following - 1, 0), np.minimum(following, len(times) - 1)
    gap = times[after] - times[before]
    share = (at - times[before]) / np.where(gap > 0, gap, np.inf)
    silent = (gap > reach.between) & (np.linalg.norm(positions[after] - positions[before], axis=1) > _STANDING)
    share[silent | (at < times[0] - reach.beyond) | (at > times[-1] + reach.beyond)] = np.nan
    return before, after, share


def from_knots(numbers: Array, xy: Array, heading: Array, frame: str, map_frame: str | None) -> Pose:
    if np.isnan(xy).all():
        raise NoPose("the times of its poses lie outside the IMU's: record both at once")
    # A source that is dead would put all the ground on one spot.
    if lasts(frame, map_frame) and (np.nanmin(xy, axis=0) == np.nanmax(xy, axis=0)).all():
        raise NoPose("its position never changes: if the robot moved, check what gives the pose")
    pose = Pose(np.empty((numbers[-1] + 1, 2)), np.empty(numbers[-1] + 1, np.float32), frame, lasts(frame, map_frame))
    places, turns = numbers.astype(float), np.nan_to_num(np.diff(heading, prepend=0))
    # Without its steps of a whole turn, which are put back below.
    unwound = heading - 2 * np.pi * np.cumsum(np.round(turns / (2 * np.pi)))
    x, y = np.ascontiguousarray(xy.T)
    for start in range(0, len(pose.xy), _BLOCK):
        block = pose[start : start + _BLOCK]
        samples = start + np.arange(len(block.xy), dtype=float)
        block.xy[:, 0], block.xy[:, 1], angles = (np.interp(samples, places, each) for each in (x, y, unwound))
        block.heading[:] = angles - 2 * np.pi * np.round(angles / (2 * np.pi))
    return pose


def from_readings(stamps: Array, times: Array, places: Array, frame: str, map_frame: str | None) -> Pose:
    """`places` are (m, 3): x, y and heading, at `times` on the clock of `stamps`."""
    usable = np.flatnonzero(np.isfinite(times) & np.isfinite(places[:, :2]).all(axis=1))
    if not len(usable):
        raise NoPose("its x and y columns hold no plain numbers: export the pose again")
    usable = usable[np.argsort(times[usable], kind="stable")]
    xy, heading, numbers = places[usable, :2], places[usable, 2], knots(stamps)
    before, after, share = neighbours(stamps[numbers], times[usable], xy, Reach())
    turn = (heading[after] - heading[before] + np.pi) % (2 * np.pi) - np.pi
    between = xy[before] + share[:, None] * (xy[after] - xy[before])
    return from_knots(numbers, between, heading[before] + share * turn, frame, map_frame)
