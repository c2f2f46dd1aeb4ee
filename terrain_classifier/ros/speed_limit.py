"""Takes other sources' speed limits, and tells Nav2's controller the lowest, so that it plans for what it will get."""

import math
from collections.abc import Iterator
from typing import Any

from rclpy.node import Node

from ..errors import InputError
from .adapter_status import Finding, Problem

INPUT, OUTPUT = "speed_limit_in", "speed_limit"
# The topic is volatile and MPPI can forget a limit, so it is repeated. Seconds.
PERIOD = 0.5
# To Nav2, 0 means no limit.
LEAST_PERCENT = 1.0


class SpeedLimits:
    def __init__(self, node: Node, nav2_max_speed: float) -> None:
        """Publishes only if `nav2_max_speed` is above 0."""
        self._node, self._nav2_max_speed = node, nav2_max_speed
        self.input, self._output = node.resolve_topic_name(INPUT), node.resolve_topic_name(OUTPUT)
        self._limit, self._is_percent = math.inf, False
        self._refused: float | None = None
        self._publisher: Any = None
        self._sent_at = -math.inf
        try:
            from nav2_msgs.msg import SpeedLimit
        except ImportError as error:
            if not nav2_max_speed:
                return
            raise InputError("nav2_max_speed needs nav2_msgs: sudo apt install ros-$ROS_DISTRO-nav2-msgs") from error
        node.create_subscription(SpeedLimit, INPUT, self._receive, 10)
        if nav2_max_speed:
            if self.input == self._output:
                raise InputError("speed_limit_in and speed_limit are remapped to one topic: no limit would ever lift")
            self._publisher = node.create_publisher(SpeedLimit, OUTPUT, 10)
            # An absolute limit above a controller's own maximum would raise that maximum; a percentage cannot.
            self._message = SpeedLimit(percentage=True)

    def incoming(self, cautious_speed: float) -> float:
        """In m/s; infinite for none. Without `nav2_max_speed`, a percentage is of the cautious speed."""
        return self._limit / 100 * (self._nav2_max_speed or cautious_speed) if self._is_percent else self._limit

    def publish(self, now: float, max_speed: float) -> None:
        """The lower of this speed and the incoming limit."""
        if self._publisher is None:
            return
        incoming = self._limit if self._is_percent else 100 * self._limit / self._nav2_max_speed
        percent = min(max(100 * max_speed / self._nav2_max_speed, LEAST_PERCENT), incoming, 100.0)
        if percent != self._message.speed_limit or now - self._sent_at >= PERIOD:
            self._message.header.stamp, self._message.speed_limit = self._node.get_clock().now().to_msg(), percent
            self._publisher.publish(self._message)
            self._sent_at = now

    def problems(self) -> Iterator[Finding]:
        if self._is_percent and self._limit < math.inf and not self._nav2_max_speed:
            yield Problem.PERCENT_OF_WHAT, {}
        if self._refused is not None:
            yield Problem.BAD_SPEED_LIMIT, {"value": self._refused, "topic": self.input}
        if self._publisher is not None and len(publishers := self._node.get_publishers_info_by_topic(OUTPUT)) > 1:
            nodes = ", ".join(sorted({each.node_name for each in publishers} - {self._node.get_name()}))
            yield (
                Problem.RIVAL_SPEED_LIMIT,
                {"nodes": nodes or "another adapter", "topic": self._output, "remedy": self.input},
            )

    def _receive(self, message: Any) -> None:
        if message.speed_limit >= 0:
            self._limit, self._is_percent, self._refused = message.speed_limit or math.inf, message.percentage, None
        else:
            self._refused = message.speed_limit
