"""The frames of a bag, as /tf and the pose topics link them, and the way from the robot to the map."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from terrain_classifier.imu import Array

from .. import pose
from ..pose import USUAL_FRAME, WHAT_TO_RECORD, NoPose, Pose
from ..recording import ReadOptions
from . import decode, topics
from .links import Link, Moments, along
from .storage import Topic, absolute

# The robot's own frame, in any namespace, the likeliest first.
_BASES = ("base_link", "base_footprint", "base", "body")


class Route(NamedTuple):
    start: str
    """A frame, or the name of a pose topic, which stands for the frame whose pose it tells."""
    end: str
    path: list[Link]


class Frames:
    def __init__(self, available: Collection[Topic], options: ReadOptions) -> None:
        self._options = options
        self._links: dict[tuple[str, str], Link] = {}
        self._on_the_robot: set[str] = set()
        self._damaged: set[str] = set()
        self._pose_topics = topics.pose_topics(available)
        self._chosen = topics.own_pose_topics(self._pose_topics, options.pose_topic)
        self.topics = [*topics.transform_topics(available), *self._chosen]

    def add(self, topic: Topic, times: Array, messages: list[bytes]) -> None:
        try:
            if topic.type in topics.POSES:
                placed = [decode.poses(messages, topic.encoding, topic.type == topics.ODOMETRY)]
            else:
                placed = list(decode.transforms(messages, topic.encoding))
        except decode.Undecodable:
            self._damaged.add(topic.name)
            return
        for rows, stamps, parents, children, values in placed:
            readings = np.column_stack([times[rows], stamps, values])
            sound = np.isfinite(values[:, :3]).all(axis=1)
            for parent, child, chosen in decode.pairs(parents, children):
                child = topic.name if topic.type in topics.POSES else child
                if (chosen := chosen & sound).any() and not self._is_limb(parent, child):
                    fixed = topic.name.endswith(topics.STATIC_TF)
                    self._links.setdefault((parent, child), Link(parent, child, fixed)).readings.extend(
                        readings[chosen]
                    )

    def pose(self, received: Array, stamps: Array, imu_frame: str, notes: list[str]) -> tuple[Pose, str]:
        """With the remedy, if its frame does not last."""
        route = self._route(imu_frame)
        numbers = pose.knots(received, stamps)
        xy, heading = along(route.path, route.start, Moments(received[numbers], stamps[numbers]))
        found = pose.from_knots(numbers, xy, heading, route.end, self._options.map_frame)
        if not found.lasts:
            return found, self._remedy(route.end)
        if route.start.startswith("/") and not self._options.pose_topic:
            notes.append(f"its pose is taken from {route.start}")
        if route.path[-1].fixed and pose.starts_afresh(route.path[-1].child):
            notes.append(
                f"{route.path[-1].child} is fixed in {route.end}, so nothing localises the robot: "
                "its places match another recording's only if both began on the same spot"
            )
        return found, ""

    def _is_limb(self, parent: str, child: str) -> bool:
        """Wheels and legs are most of /tf, and lead to no map. Some robots hang odom below their body, though."""
        if parent not in self._on_the_robot and _short(parent) not in _BASES:
            return False
        if _short(child) in _BASES or pose.starts_afresh(child) or self._is_map(child):
            return False
        self._on_the_robot.add(child)
        return True

    def _is_map(self, frame: str) -> bool:
        return not frame.startswith("/") and pose.is_map(frame, self._options.map_frame)

    def _route(self, imu_frame: str) -> Route:
        """To the map if anything leads there: by /tf, or else by a pose topic. Otherwise as far as it goes."""
        by_topic = [route for topic in self._chosen if (route := self._furthest(topic.name))]
        by_tf = None if self._options.pose_topic else self._furthest(self._base(imu_frame))
        if by_tf and self._is_map(by_tf.end):
            return by_tf
        mapped = [route for route in by_topic if self._is_map(route.end)]
        if by_tf and not mapped:
            return by_tf
        rivals = mapped or by_topic
        usual = [route for route in rivals if route.start.endswith(topics.USUAL_ODOMETRY)]
        if len(rivals) == 1 or len(usual) == 1:
            return (usual or rivals)[0]
        if rivals:
            names = ", ".join(route.start for route in rivals)
            raise NoPose(f"several topics could give it: choose one of {names} with --pose-topic")
        raise NoPose(self._why_none())

    def _base(self, imu_frame: str) -> str:
        """Of several robots, the one that carries the IMU."""
        frames = sorted({frame for pair in self._links for frame in pair if not frame.startswith("/")})
        bases = [frame for name in _BASES for frame in frames if _short(frame) == name and self._furthest(frame)]
        robots = {_namespace(frame) for frame in bases}
        if len(robots) > 1:
            bases = [frame for frame in bases if _namespace(frame) == _namespace(imu_frame)]
        if bases or imu_frame in frames:
            return [*bases, imu_frame][0]
        moving = {link.child for link in self._links.values() if not link.fixed and link.child in frames}
        ends = moving - {link.parent for link in self._links.values()}
        return ends.pop() if len(ends) == 1 and not pose.starts_afresh(min(ends)) else ""

    def _furthest(self, start: str) -> Route | None:
        """To the map, or else to odom, or else to the root. None if nothing on the way moves."""
        paths: dict[str, list[Link]] = {start: []}
        for frame in (reached := [start]):
            for link in self._links.values():
                other = link.parent if link.child == frame else link.child
                # A pose topic may be of anything, so no way leads through one.
                if frame in (link.parent, link.child) and other not in paths and not other.startswith("/"):
                    paths[other] = [*paths[frame], link]
                    reached.append(other)
        children = {link.child for link in self._links.values()}
        moving = [frame for frame, path in paths.items() if not all(link.fixed for link in path)]
        ends = [
            *(frame for frame in moving if self._is_map(frame)),
            *(frame for frame in moving if frame not in children),
            *(frame for frame in moving if pose.starts_afresh(frame)),
        ]
        return Route(start, ends[0], paths[ends[0]]) if ends else None

    def _remedy(self, frame: str) -> str:
        wanted = self._options.map_frame
        maps = [each for pair in self._links for each in pair if self._is_map(each) and each != frame]
        if maps:
            return f"its frames do not join, as nothing links {maps[0]} to {frame}: {WHAT_TO_RECORD}"
        if wanted and not self._is_map(frame):
            return f"it has no frame {wanted} to join that to: check --map-frame, or {WHAT_TO_RECORD}"
        return pose.remedy_for(frame)

    def _why_none(self) -> str:
        others = ", ".join(topic.name for topic in self._pose_topics)
        choose = f"choose one of {others} with --pose-topic" if others else WHAT_TO_RECORD
        if self._damaged:
            return f"the messages on {', '.join(sorted(self._damaged))} are damaged: record it again"
        if self._options.pose_topic:
            return f"it has none on {absolute(self._options.pose_topic)}: {choose}"
        if self._links:
            target = self._options.map_frame or USUAL_FRAME
            return f"its frames do not join, as no moving transform leads from {target} to base_link: {choose}"
        return f"no /tf, pose or odometry tells where the robot was: {choose}"


def _short(frame: str) -> str:
    return frame.rpartition("/")[2]


def _namespace(frame: str) -> str:
    return frame.rpartition("/")[0]
