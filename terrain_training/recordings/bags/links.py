"""One frame's motion within another, and chains of those, in three dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from terrain_classifier.imu import Array

from ..pose import Reach, neighbours, starts_afresh
from ..recording import Growing

# Seconds by which a pose may come late, or be dated ahead as AMCL's is. A stamp further off is on another clock.
_LONGEST_LAG = 2.0
_CLOCKS_AGREE = 0.05
# A localiser corrects the odometry's drift, which is slow.
_CORRECTIONS_REACH = Reach(between=20.0, beyond=10.0)
# Metres and radians. A correction that changes by more has jumped: the robot was at no place between.
_JUMP, _JUMP_TURN = 0.5, 0.1
_LEVEL = (0.0, 0.0, 0.0, 1.0)


class Moments(NamedTuple):
    """Some of the IMU's samples, by both of their clocks."""

    received: Array
    stamps: Array


@dataclass
class Link:
    parent: str
    child: str
    fixed: bool = False
    readings: Growing = field(default_factory=lambda: Growing(9))
    """The time of receipt, the stamp, the position and the quaternion."""

    def at(self, moments: Moments, is_correction: bool) -> tuple[Array, Array, Array]:
        """The child's positions, which are NaN where unknown, its quaternions, and which of those are known."""
        readings = self.readings.finished()
        if self.fixed or (is_correction and len(readings) == 1):
            quaternions = readings[-1:, 5:]
            positions = np.repeat(readings[-1:, 2:5], len(moments.stamps), axis=0)
        else:
            at, times = _on_one_clock(moments, readings[:, 0], readings[:, 1])
            order = np.argsort(times, kind="stable")
            positions, quaternions = _interpolated(at, times[order], readings[order, 2:], is_correction)
        # A source that knows no orientation, such as a GNSS, leaves the quaternion 0.
        sizes = np.linalg.norm(quaternions, axis=1, keepdims=True)
        return positions, np.where(sizes > 0.5, quaternions / np.maximum(sizes, 0.5), _LEVEL), sizes[:, 0] > 0.5


def along(path: Sequence[Link], start: str, moments: Moments) -> tuple[Array, Array]:
    """(n, 2) positions and (n,) headings of the frame `start`, within the frame at the path's other end."""
    frame, is_correction = start, False
    position, forward = np.zeros((len(moments.stamps), 3)), np.tile([1.0, 0.0, 0.0], (len(moments.stamps), 1))
    has_heading = np.ones(len(position), dtype=bool)
    for link in path:
        is_correction |= frame != start and starts_afresh(frame)
        offset, rotation, oriented = link.at(moments, is_correction)
        if link.child == frame:
            position, frame = _rotated(position, rotation) + offset, link.parent
        else:
            rotation = rotation * (-1, -1, -1, 1)
            position, frame = _rotated(position - offset, rotation), link.child
        forward = _rotated(forward, rotation)
        has_heading &= oriented
    has_heading &= np.isfinite(position[:, 0])
    return position[:, :2], np.where(has_heading, np.arctan2(forward[:, 1], forward[:, 0]), np.nan)


def _rotated(vectors: Array, quaternions: Array) -> Array:
    """SciPy's Rotation takes longer to load than an hour's poses take to work out."""
    twice = 2 * np.cross(quaternions[:, :3], vectors)
    return vectors + quaternions[:, 3:] * twice + np.cross(quaternions[:, :3], twice)


def _on_one_clock(moments: Moments, received: Array, stamps: Array) -> tuple[Array, Array]:
    """The times of the samples and of the poses. Stamps are exact, but an IMU's often count on a clock of its own."""

    def lag(clock: Array) -> float:
        during = (received >= moments.received[0]) & (received <= moments.received[-1])
        return float(np.quantile(np.abs(clock - stamps)[during], 0.9)) if during.any() else np.inf

    behind_imu, behind_bag = lag(np.interp(received, *moments)), lag(received)
    starts_over = (np.diff(moments.stamps) < -_LONGEST_LAG).any()
    if behind_imu <= min(behind_bag + _CLOCKS_AGREE, _LONGEST_LAG) and not starts_over:
        return moments.stamps, stamps
    return moments.received, stamps if behind_bag <= _LONGEST_LAG else received


def _interpolated(at: Array, times: Array, poses: Array, is_correction: bool) -> tuple[Array, Array]:
    before, after, share = neighbours(at, times, poses[:, :3], _CORRECTIONS_REACH if is_correction else Reach())
    first, second = poses[before], poses[after]
    # q and -q are one rotation.
    alike = np.einsum("ij,ij->i", first[:, 3:], second[:, 3:])
    second[alike < 0, 3:] *= -1
    step = second - first
    if is_correction:
        share *= (np.linalg.norm(step[:, :3], axis=1) <= _JUMP) & (np.abs(alike) >= np.cos(_JUMP_TURN / 2))
    between = first + share[:, None] * step
    return between[:, :3], between[:, 3:]
