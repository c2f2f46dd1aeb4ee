"""Takes other sources' speed limits, and tells Nav2's controller the lowest, so that it plans for what it will get."""

import math
from collections import deque
from typing import Any

from rclpy.node import Node

from ..errors import InputError
from ..gait.adapter import Adapter
from ..gait.governor import SiteLimit
from .adapter_status import AdapterStatus
from .common import ERROR, OK, QUEUE, WARN

INPUT, SITE, OUTPUT = "speed_limit_in", "site_limit", "speed_limit"
# The topic is volatile and MPPI can forget a limit, so it is repeated. Seconds.
PERIOD = 0.5
# To Nav2, 0 means no limit.
LEAST_PERCENT = 1.0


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
    def __init__(self, node: Node, adapter: Adapter, status: AdapterStatus, nav2_max_speed: float) -> None:
        """Publishes only if `nav2_max_speed` is above 0."""
        self._node, self._adapter, self._status, self._nav2_max_speed = node, adapter, status, nav2_max_speed
        self._site = IncomingLimit(node, SITE)
        self._incoming = {INPUT: IncomingLimit(node, INPUT), SITE: self._site}
        self._output = node.resolve_topic_name(OUTPUT)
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

    def enforce(self, now: float) -> None:
        """Gives the adapter the lowest incoming limit, and tells Nav2 the result."""
        # Without `nav2_max_speed`, a percentage is of the cautious speed.
        top = self._nav2_max_speed or self._adapter.governor.profiles.cautious.max_speed
        lowest, self._status.limiting_topic = min((each.speed(top), each.topic) for each in self._incoming.values())
        self._adapter.limit_from_outside(lowest, self._site_limit())
        if self._nav2_max_speed:
            own_percent = max(100 * self._adapter.governor.profile.max_speed / top, LEAST_PERCENT)
            self._publish(now, min(own_percent, lowest / top * 100, 100.0))

    def survey(self) -> None:
        """Follows the graph, and notes the limits that are lost or misread."""
        has_publisher = self._node.count_publishers(self._site.topic) > 0
        self._site.is_current &= has_publisher
        if has_publisher and not self._site.was_heard:
            self._status.note(
                OK,
                "no_site_limit",
                f"no value has come on {self._site.topic}. "
                "If Nav2 is active and the robot is on its map, restart Nav2: it sends each only once",
            )
        for limit in self._incoming.values():
            if limit.is_percent and limit.value < math.inf and not self._nav2_max_speed:
                self._status.note(
                    ERROR,
                    "percent_of_what",
                    f"{limit.topic} gives a percentage, which is taken of the cautious speed: set nav2_max_speed",
                )
            if limit.refused is not None:
                self._status.note(
                    WARN,
                    "bad_speed_limit",
                    f"ignored the limit {limit.refused} on {limit.topic}: it must be 0 or more",
                )
        if self._rival_limit:
            publishers = {each.node_name for each in self._node.get_publishers_info_by_topic(OUTPUT)}
            rivals = ", ".join(sorted(publishers - {self._node.get_name()})) or "another node"
            self._status.note(
                WARN,
                "rival_speed_limit",
                f"the limits that {rivals} publishes on {self._output} get erased: "
                f"send them to {self._incoming[INPUT].topic} instead",
            )

    def _site_limit(self) -> SiteLimit | None:
        """What the map says of this place, if anything."""
        site, top = self._site, self._nav2_max_speed
        if not site.is_current or site.value == math.inf or (site.is_percent and not top):
            return None
        return SiteLimit(site.speed(top), top or math.inf)

    def _publish(self, now: float, percent: float) -> None:
        if percent != self._message.speed_limit or now - self._sent_at >= PERIOD:
            self._message.header.stamp, self._message.speed_limit = self._node.get_clock().now().to_msg(), percent
            self._own_stamps.append(self._message.header.stamp)
            self._publisher.publish(self._message)
            self._sent_at = now

    def _overhear(self, message: Any) -> None:
        """Nav2's route server holds a publisher here even when idle, so only a real limit of another node counts."""
        if message.header.stamp not in self._own_stamps:
            self._rival_limit = 0 < message.speed_limit < (100 if message.percentage else self._nav2_max_speed)
