"""The robot's pose from a bag: the chain of transforms, on /tf or a pose topic, that leads from it to the map."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from terrain_classifier import InputError

from ...options import ReadOptions
from .. import pose
from ..pose import LEAST_JUMP, SAME_PLACE, USUAL_FRAME, WHAT_TO_RECORD, MaxGaps, NoPose, Pose, starts_afresh
from . import decode
from .storage import (
    ODOMETRY,
    TRANSFORMS,
    USUAL_ODOMETRY,
    Message,
    Topic,
    absolute,
    innermost,
    is_static,
    namespace,
    of_own_robot,
    of_type,
    robots_of,
)

_POSES = (ODOMETRY, "geometry_msgs/PoseStamped", "geometry_msgs/PoseWithCovarianceStamped")
# Topics of poses that are not where the robot is.
_ELSEWHERE = "goal|initial|target|setpoint|waypoint|carrot|dock|staging|detect|marker|tag|object|desired"
# The robot's own frame, in any namespace, the likeliest first.
_BASES = ("base_link", "base_footprint", "base", "body")
# Seconds by which a pose may come late, or be dated ahead as AMCL's is. A stamp further off is on another clock.
_LONGEST_LAG = 2.0
# Seconds. Two clocks that are this close are one.
_CLOCKS_AGREE = 0.05
# A localiser corrects the odometry's drift, which is slow.
_CORRECTION_GAPS = MaxGaps(between=20.0, beyond=10.0)
# Radians. A correction that turns by more, or leaves its place, is a step: the robot was at no place between.
_STEP_TURN = 0.1
# A transform that jumps to and fro for this share of the time has two publishers.
_ALTERNATING_SHARE = 0.1


class SampleTimes(NamedTuple):
    """Some of the IMU's samples, by both of their clocks."""

    received: np.ndarray
    stamps: np.ndarray


@dataclass(eq=False)
class Link:
    """One frame's motion within another. A pose topic's name stands for the frame whose pose it tells."""

    parent: str
    child: str
    static: bool = True
    readings: list[np.ndarray] = field(default_factory=list)
    """Blocks of rows, as `decode.poses` gives them."""

    def at(self, samples: SampleTimes, is_correction: bool) -> tuple[np.ndarray, np.ndarray]:
        """The child's (n, 3) positions, which are NaN where unknown, and its (n, 4) quaternions."""
        readings = np.concatenate(self.readings)
        readings = readings[np.argsort(readings[:, 0], kind="stable")]
        if self.static or (is_correction and len(readings) == 1):
            # Each holds until the next. The first was latched, so it also held before the recorder got it.
            latest = readings[readings[1:, 0].searchsorted(samples.received, side="right")]
            return latest[:, 2:5], latest[:, 5:]
        at, times = _on_one_clock(samples, readings[:, 0], readings[:, 1])
        order = np.argsort(times, kind="stable")
        self._refuse_two_publishers(times[order], readings[order, 2:5])
        return _interpolated(at, times[order], readings[order, 2:], is_correction)

    def _refuse_two_publishers(self, times: np.ndarray, positions: np.ndarray) -> None:
        """A bag does not say who sent a message, but each jump to one publisher's pose is soon undone by the other."""
        steps = np.diff(positions, axis=0)
        jumps = np.flatnonzero(np.linalg.norm(steps, axis=1) > LEAST_JUMP)
        sizes, waits = np.linalg.norm(steps[jumps[1:]], axis=1), np.diff(times[jumps])
        undone = np.linalg.norm(steps[jumps[1:]] + steps[jumps[:-1]], axis=1) < sizes / 2
        undone &= waits < MaxGaps().between
        # Once is a localiser's slip, of which `pose.checked` leaves out no more than it must.
        if waits[1:][undone[1:] & undone[:-1]].sum() > _ALTERNATING_SHARE * np.ptp(times):
            raise NoPose(
                f"{self.parent} to {self.child} alternates between places {np.median(sizes[undone]):.2g} m apart, "
                "as it does with two publishers: let only one node publish it, or give --pose-topic"
            )


class Chain(NamedTuple):
    start: str
    end: str
    links: list[Link]

    def at(self, samples: SampleTimes) -> tuple[np.ndarray, np.ndarray]:
        """(n, 2) positions and (n,) headings of the frame `start` within `end`, composed in three dimensions."""
        frame, is_correction, count = self.start, False, len(samples.stamps)
        position, forward = np.zeros((count, 3)), np.tile([1.0, 0.0, 0.0], (count, 1))
        for link in self.links:
            is_correction |= frame != self.start and starts_afresh(frame)
            offset, rotation = link.at(samples, is_correction)
            # A source that knows no orientation, such as a GNSS, leaves the quaternion 0.
            size = np.linalg.norm(rotation, axis=1, keepdims=True)
            rotation = np.where(size > 0.5, rotation / np.maximum(size, 0.5), (0, 0, 0, 1))
            if link.child == frame:
                position, frame = _rotated(position, rotation) + offset, link.parent
            else:
                rotation = rotation * (-1, -1, -1, 1)
                position, frame = _rotated(position - offset, rotation), link.child
            forward = np.where(size > 0.5, _rotated(forward, rotation), np.nan)
        heading = np.arctan2(forward[:, 1], forward[:, 0])
        return position[:, :2], np.where(np.isfinite(position[:, 0]), heading, np.nan)


class Frames:
    """Gathers the transforms and poses of the robot that carries the IMU."""

    def __init__(self, available: Collection[Topic], imu: Topic, options: ReadOptions) -> None:
        self._options = options
        self._links: dict[tuple[str, str], Link] = {}
        self._on_the_robot: set[str] = set()
        self._damaged: set[str] = set()
        self._offered = sorted(of_type(available, *_POSES))
        if options.pose_topic:
            poses = [each for each in available if each.name == absolute(options.pose_topic)]
        else:
            poses = [each for each in of_own_robot(available, imu) if not re.search(_ELSEWHERE, each.name)]
        self._pose_topics = sorted(of_type(poses, *_POSES).values())
        self._all_tf = of_type(available, *TRANSFORMS)
        robot = _own_namespace(robots_of(available), imu.name, of_type(available, imu.type))
        # /tf_static comes first, as it tells which frames are parts of the robot.
        self._own_tf = [each for name, each in reversed(self._all_tf.items()) if namespace(name) == robot]
        self.topics = [*self._own_tf, *self._pose_topics]

    def add(self, messages: list[Message]) -> None:
        topic = messages[0][0].name
        try:
            decoded = list(decode.poses(messages))
        except InputError:
            self._damaged.add(topic)
            return
        for parent, child, readings in decoded:
            if not self._is_robot_part(parent, child):
                link = self._links.setdefault((parent, child), Link(parent, child))
                link.static &= is_static(topic)
                link.readings.append(readings)

    def pose(self, imus: decode.Imus) -> Pose:
        """Not yet checked."""
        received, stamps = imus.received.finished(), imus.stamps.finished()
        chain, map_frame = self._chain(imus.frame), self._options.map_frame
        self._refuse_two_ways(chain)
        knots = pose.knots(received, stamps)
        xy, heading = chain.at(SampleTimes(received[knots], stamps[knots]))
        found = pose.from_knots(knots, xy, heading, chain.end, map_frame)
        if not found.lasts:
            return replace(found, remedy=self._remedy(chain.end))
        if not map_frame and (utm := [each for each in self._paths(chain.end) if _short(each) == "utm"]):
            return replace(
                found,
                lasts=False,
                remedy=(
                    f"a GPS robot puts it at its first fix, so give --map-frame {utm[0]}; "
                    f"or --map-frame {chain.end} if it has a fixed datum or a saved map"
                ),
            )
        notes, last = [], chain.links[-1]
        if _is_topic(chain.start) and not self._options.pose_topic:
            notes.append(f"its pose is taken from {chain.start}")
        if last.static and starts_afresh(last.child):
            notes.append(
                f"{last.child} is fixed in {chain.end}, so nothing localises the robot: "
                "its places match another recording's only if both began on the same spot"
            )
        return replace(found, notes=tuple(notes))

    def _is_robot_part(self, parent: str, child: str) -> bool:
        """Wheels and legs are most of /tf, and lead to no map. Some robots hang odom below their body, though."""
        if parent not in self._on_the_robot and _short(parent) not in _BASES:
            return False
        if _short(child) in _BASES or starts_afresh(child) or self._is_map(child):
            return False
        self._on_the_robot.add(child)
        return True

    def _is_map(self, frame: str) -> bool:
        return not _is_topic(frame) and pose.is_map(frame, self._options.map_frame)

    def _chain(self, imu_frame: str) -> Chain:
        """To the map if anything leads there: by /tf, or else by a pose topic. Otherwise as far as it goes."""
        by_topic = [chain for topic in self._pose_topics if (chain := self._furthest(topic.name))]
        by_tf = None if self._options.pose_topic else self._furthest(self._base(imu_frame))
        mapped = [chain for chain in by_topic if self._is_map(chain.end)]
        if by_tf and (self._is_map(by_tf.end) or not mapped):
            return by_tf
        candidates = mapped or by_topic
        usual = [chain for chain in candidates if chain.start.endswith(USUAL_ODOMETRY)]
        if len(candidates) == 1 or len(usual) == 1:
            return (usual or candidates)[0]
        if candidates:
            names = ", ".join(chain.start for chain in candidates)
            raise NoPose(f"several topics could give it: choose one of {names} with --pose-topic")
        raise NoPose(self._why_none())

    def _base(self, imu_frame: str) -> str:
        """Of several robots on one /tf, the one that carries the IMU."""
        frames = sorted({frame for pair in self._links for frame in pair if not _is_topic(frame)})
        bases = [frame for name in _BASES for frame in frames if _short(frame) == name and self._furthest(frame)]
        robot = _own_namespace({namespace(frame) for frame in bases}, imu_frame)
        bases = [frame for frame in bases if namespace(frame) == robot]
        if bases or imu_frame in frames:
            return [*bases, imu_frame][0]
        moving = {link.child for link in self._links.values() if not link.static and link.child in frames}
        leaves = moving - {link.parent for link in self._links.values()}
        return leaves.pop() if len(leaves) == 1 and not starts_afresh(min(leaves)) else ""

    def _paths(self, start: str, without: Link | None = None) -> dict[str, list[Link]]:
        """The shortest to each frame that can be reached. A pose topic may be of anything, so none leads to one."""
        paths: dict[str, list[Link]] = {start: []}
        for frame in (reached := [start]):
            for pair, link in self._links.items():
                other = link.parent if link.child == frame else link.child
                if frame in pair and link is not without and other not in paths and not _is_topic(other):
                    paths[other] = [*paths[frame], link]
                    reached.append(other)
        return paths

    def _furthest(self, start: str) -> Chain | None:
        """To the map, or else to the root, or else to odom. None if nothing on the way moves."""
        paths, children = self._paths(start), {child for _, child in self._links}
        moving = [frame for frame, path in paths.items() if not all(link.static for link in path)]
        roots = [frame for frame in moving if frame not in children]
        ends = [*filter(self._is_map, moving), *roots, *filter(starts_afresh, moving)]
        return Chain(start, ends[0], paths[ends[0]]) if ends else None

    def _refuse_two_ways(self, chain: Chain) -> None:
        """Nothing says which of them is right."""
        for link in chain.links:
            if other := self._paths(chain.start, without=link).get(chain.end):
                loop = set(chain.links) ^ set(other)
                child = max(sorted(children := [each.child for each in loop]), key=children.count)
                parents = " and ".join(sorted(each.parent for each in loop if each.child == child))
                cause = f"{child} has two parents, {parents}" if children.count(child) > 1 else "its frames form a loop"
                raise NoPose(f"{cause}: publish one transform to each frame, or give --pose-topic")

    def _remedy(self, frame: str) -> str:
        wanted = self._options.map_frame
        maps = [each for pair in self._links for each in pair if self._is_map(each) and each != frame]
        if maps:
            return f"its frames do not join, as nothing links {maps[0]} to {frame}: {WHAT_TO_RECORD}"
        if wanted and not self._is_map(frame):
            return f"it has no frame {wanted} to join that to: check --map-frame, or {WHAT_TO_RECORD}"
        return pose.remedy_for(frame)

    def _why_none(self) -> str:
        choose = f"choose one of {', '.join(self._offered)} with --pose-topic" if self._offered else WHAT_TO_RECORD
        if self._damaged:
            return f"the messages on {', '.join(sorted(self._damaged))} are damaged: record it again"
        if self._options.pose_topic:
            return f"it has none on {absolute(self._options.pose_topic)}: {choose}"
        if self._links:
            target = self._options.map_frame or USUAL_FRAME
            return f"its frames do not join, as no moving transform leads from {target} to base_link: {choose}"
        if self._all_tf and not self._own_tf:
            return f"its IMU is not in the namespace of {' or '.join(self._all_tf)}: {choose}"
        return f"no /tf, pose or odometry tells where the robot was: {choose}"


def _own_namespace(namespaces: set[str], imu: str, all_imus: Iterable[str] = ()) -> str | None:
    """The one that holds the IMU. Or else the only one, unless that has an IMU of its own."""
    if len(namespaces) == 1 and not any(innermost(namespaces, each) for each in all_imus):
        return min(namespaces)
    return innermost(namespaces, imu)


def _is_topic(frame: str) -> bool:
    return frame.startswith("/")


def _short(name: str) -> str:
    return name.rpartition("/")[2]


def _rotated(vectors: np.ndarray, quaternions: np.ndarray) -> np.ndarray:
    """SciPy's Rotation takes longer to load than an hour's poses take to work out."""
    twice = 2 * np.cross(quaternions[:, :3], vectors)
    return vectors + quaternions[:, 3:] * twice + np.cross(quaternions[:, :3], twice)


def _on_one_clock(samples: SampleTimes, received: np.ndarray, stamps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The times of the samples and of the poses. Stamps are exact, but an IMU's often count on a clock of its own."""

    def lag(clock: np.ndarray) -> float:
        during = (received >= samples.received[0]) & (received <= samples.received[-1])
        return float(np.quantile(np.abs(clock - stamps)[during], 0.9)) if during.any() else np.inf

    behind_imu, behind_bag = lag(np.interp(received, *samples)), lag(received)
    starts_over = (np.diff(samples.stamps) < -_LONGEST_LAG).any()
    if behind_imu <= min(behind_bag + _CLOCKS_AGREE, _LONGEST_LAG) and not starts_over:
        return samples.stamps, stamps
    return samples.received, stamps if behind_bag <= _LONGEST_LAG else received


def _interpolated(
    at: np.ndarray, times: np.ndarray, poses: np.ndarray, is_correction: bool
) -> tuple[np.ndarray, np.ndarray]:
    before, after, share = pose.neighbours(at, times, poses[:, :3], _CORRECTION_GAPS if is_correction else MaxGaps())
    first, second = poses[before], poses[after]
    # q and -q are one rotation.
    alike = np.einsum("ij,ij->i", first[:, 3:], second[:, 3:])
    second[alike < 0, 3:] *= -1
    step = second - first
    if is_correction:
        share *= (np.linalg.norm(step[:, :3], axis=1) <= SAME_PLACE) & (np.abs(alike) >= np.cos(_STEP_TURN / 2))
    between = first + share[:, None] * step
    return between[:, :3], between[:, 3:]
