"""The cheap way to receive: leave messages in the middleware's queue and take them in batches, undecoded.

`handle.take_message` is not public rclpy API, and this is the only place that calls it.
"""

import struct
from functools import lru_cache
from importlib.metadata import distributions
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Imu

# Major versions of rclpy that the tests run on: Jazzy and Kilted.
TESTED_RCLPY = ("7", "9")


def is_tested() -> bool:
    """Whether the installed rclpy is one on which this path is tested."""
    # ROS installs it as `rclpy`, the community wheels as `ros-rclpy`.
    installed = [*distributions(name="rclpy"), *distributions(name="ros-rclpy")]
    return bool(installed) and installed[0].version.split(".")[0] in TESTED_RCLPY


class _NeverExecuted(CallbackGroup):
    """Keeps its subscription out of the executor's wait set."""

    def can_execute(self, entity: Any) -> bool:
        return False

    def beginning_execution(self, entity: Any) -> bool:
        return False

    def ending_execution(self, entity: Any) -> None:
        pass


class DrainedSubscription:
    def __init__(self, node: Node, topic: str, qos: QoSProfile) -> None:
        self.subscription = node.create_subscription(
            Imu, topic, lambda _: None, qos, callback_group=_NeverExecuted(), raw=True
        )
        self._depth = qos.depth

    def take(self) -> list[tuple[float, ...]]:
        """Rows as in `imu_input.FIELDS`."""
        rows: list[tuple[float, ...]] = []
        handle = self.subscription.handle
        with handle:
            while len(rows) < self._depth and (taken := handle.take_message(Imu, True)) is not None:
                rows.append(unpack(taken[0]))
        return rows


def unpack(message: bytes) -> tuple[float, ...]:
    return _layout(message[1], message[12:16]).unpack_from(message)


@lru_cache(maxsize=8)
def _layout(encoding: int, frame_id_length: bytes) -> struct.Struct:
    """An Imu in CDR: stamp, frame_id, padding to 8, then 37 doubles, of which the first 13 are orientation."""
    order = "<" if encoding & 1 else ">"
    text = 4 + struct.unpack(f"{order}I", frame_id_length)[0]
    return struct.Struct(f"{order}4x iI {text + -text % 8}x 104x 4d 64x 4d")
