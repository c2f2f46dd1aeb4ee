"""Tells Nav2's controller the speed limit, so that it plans for what the adapter will let through."""

import math

from rclpy.node import Node

from ..errors import InputError

# The topic is volatile and MPPI can forget a limit, so it is repeated. Seconds.
PERIOD = 0.5
# To Nav2, 0 means no limit.
LEAST_PERCENT = 1.0


class SpeedLimit:
    def __init__(self, node: Node, nav2_max_speed: float) -> None:
        try:
            from nav2_msgs.msg import SpeedLimit as Message
        except ImportError as error:
            raise InputError("nav2_max_speed needs nav2_msgs: sudo apt install ros-$ROS_DISTRO-nav2-msgs") from error
        self._clock, self._nav2_max_speed = node.get_clock(), nav2_max_speed
        self._publisher = node.create_publisher(Message, "speed_limit", 10)
        # An absolute limit above a controller's own maximum would raise that maximum; a percentage cannot.
        self._message = Message(percentage=True)
        self._sent_at = -math.inf

    def update(self, now: float, max_speed: float) -> None:
        percent = min(max(100 * max_speed / self._nav2_max_speed, LEAST_PERCENT), 100.0)
        if percent != self._message.speed_limit or now - self._sent_at >= PERIOD:
            self._message.header.stamp, self._message.speed_limit = self._clock.now().to_msg(), percent
            self._publisher.publish(self._message)
            self._sent_at = now
