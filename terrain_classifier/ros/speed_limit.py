"""Takes other sources' speed limits, and tells Nav2's controller the lowest, so that it plans for what it will get."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

from rclpy.node import Node

from ..errors import InputError
from ..gait.governor import SiteLimit
from .adapter_status import Finding, Problem

INPUT, SITE, OUTPUT = "speed_limit_in", "site_limit", "speed_limit"
# The topic is volatile and MPPI can forget a limit, so it is repeated. Seconds.
PERIOD = 0.5
# To Nav2, 0 means no limit.
LEAST_PERCENT = 1.0
QUEUE = 10


class IncomingLimit:
    """The last limit on one topic. It holds until the next."""

    def __init__(self, node: Node, name: str) -> None:
        self.topic = node.resolve_topic_name(name)
        self.value, self.is_percent = math.inf, False
        self.refused: float | None = None
        self.is_current = False
        """Whether its publisher is still there."""
        self.was_heard = False

    def receive(self, message: Any) -> None:
        self.was_heard = True
        if message.speed_limit >= 0:
            self.value, self.is_percent = message.speed_limit or math.inf, message.percentage
            self.refused, self.is_current = None, True
        else:
            self.refused, self.is_current = message.speed_limit, False

    def speed(self, top_speed: float) -> float:
        """In m/s; infinite for none."""
        return self.value / 100 * top_speed if self.is_percent else self.value


class SpeedLimits:
    def __init__(self, node: Node, nav2_max_speed: float) -> None:
        """Publishes only if `nav2_max_speed` is above 0."""
        self._node, self._nav2_max_speed = node, nav2_max_speed
        self._site = IncomingLimit(node, SITE)
        self._incoming = {INPUT: IncomingLimit(node, INPUT), SITE: self._site}
        self._output = node.resolve_topic_name(OUTPUT)
        self._publisher: Any = None
        self._sent_at = -math.inf
        self._own_stamps: deque[Any] = deque(maxlen=2 * QUEUE)
        self._rival_limit = False
        try:
            from nav2_msgs.msg import SpeedLimit
        except ImportError as error:
            if not nav2_max_speed:
                return
            raise InputError("nav2_max_speed needs nav2_msgs: sudo apt install ros-$ROS_DISTRO-nav2-msgs") from error
        for name, limit in self._incoming.items():
            node.create_subscription(SpeedLimit, name, limit.receive, QUEUE)
            if nav2_max_speed and limit.topic == self._output:
                raise InputError(f"{name} and speed_limit are remapped to one topic: no limit would ever lift")
        if nav2_max_speed:
            self._publisher = node.create_publisher(SpeedLimit, OUTPUT, QUEUE)
            node.create_subscription(SpeedLimit, OUTPUT, self._overhear, QUEUE)
            # An absolute limit above a controller's own maximum would raise that maximum; a percentage cannot.
            self._message = SpeedLimit(percentage=True)

    def lowest(self, cautious_speed: float) -> tuple[float, str]:
        """In m/s, with its topic. Without `nav2_max_speed`, a percentage is of the cautious speed."""
        return min((each.speed(self._nav2_max_speed or cautious_speed), each.topic) for each in self._incoming.values())

    def site_limit(self) -> SiteLimit | None:
        """What the map says of this place, if anything."""
        site, top = self._site, self._nav2_max_speed
        if not site.is_current or site.value == math.inf or (site.is_percent and not top):
            return None
        return SiteLimit(site.speed(top), top or math.inf)

    def check_site_publisher(self) -> None:
        self._site.is_current &= self._node.count_publishers(self._site.topic) > 0

    def publish(self, now: float, max_speed: float) -> None:
        """The lowest of this speed and the incoming limits."""
        if self._publisher is None:
            return
        top = self._nav2_max_speed
        incoming = (each.value if each.is_percent else 100 * each.value / top for each in self._incoming.values())
        percent = min(max(100 * max_speed / top, LEAST_PERCENT), *incoming, 100.0)
        if percent != self._message.speed_limit or now - self._sent_at >= PERIOD:
            self._message.header.stamp, self._message.speed_limit = self._node.get_clock().now().to_msg(), percent
            self._own_stamps.append(self._message.header.stamp)
            self._publisher.publish(self._message)
            self._sent_at = now

    def problems(self) -> Iterator[Finding]:
        for limit in self._incoming.values():
            if limit.is_percent and limit.value < math.inf and not self._nav2_max_speed:
                yield Problem.PERCENT_OF_WHAT, {"topic": limit.topic}
            if limit.refused is not None:
                yield Problem.BAD_SPEED_LIMIT, {"value": limit.refused, "topic": limit.topic}
        if not self._site.was_heard and self._node.count_publishers(self._site.topic):
            yield Problem.NO_SITE_LIMIT, {"topic": self._site.topic}
        if self._rival_limit:
            nodes = {each.node_name for each in self._node.get_publishers_info_by_topic(OUTPUT)} - {
                self._node.get_name()
            }
            names = ", ".join(sorted(nodes)) or "another node"
            yield (
                Problem.RIVAL_SPEED_LIMIT,
                {"nodes": names, "topic": self._output, "remedy": self._incoming[INPUT].topic},
            )

    def _overhear(self, message: Any) -> None:
        """Nav2's route server holds a publisher here even when idle, so only a real limit of another node counts."""
        if message.header.stamp not in self._own_stamps:
            self._rival_limit = 0 < message.speed_limit < (100 if message.percentage else self._nav2_max_speed)
