"""Receives `imu/data` by either path and hands it on as arrays."""

from collections import deque

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Imu

from ..errors import InputError
from ..imu import Array
from . import drained

FIELDS = ("sec", "nanosec", "wx", "wy", "wz", "gyro covariance", "ax", "ay", "az", "acceleration covariance")
# Best effort hears reliable publishers too. The depth holds two seconds at 2 kHz.
QOS = QoSProfile(depth=4000, reliability=ReliabilityPolicy.BEST_EFFORT)


class PlainSubscription:
    def __init__(self, node: Node, topic: str, qos: QoSProfile) -> None:
        self._rows: deque[tuple[float, ...]] = deque(maxlen=qos.depth)
        self.subscription = node.create_subscription(Imu, topic, self._receive, qos)

    def take(self) -> list[tuple[float, ...]]:
        return [self._rows.popleft() for _ in range(len(self._rows))]

    def _receive(self, message: Imu) -> None:
        stamp, w, a = message.header.stamp, message.angular_velocity, message.linear_acceleration
        w_mark, a_mark = message.angular_velocity_covariance[0], message.linear_acceleration_covariance[0]
        self._rows.append((stamp.sec, stamp.nanosec, w.x, w.y, w.z, w_mark, a.x, a.y, a.z, a_mark))


def subscribe(node: Node, receive: str) -> PlainSubscription | drained.DrainedSubscription:
    if receive not in ("auto", "drain", "subscription"):
        raise InputError(f"parameter receive must be auto, drain or subscription, not {receive!r}")
    if receive == "drain" or (receive == "auto" and drained.is_tested()):
        return drained.DrainedSubscription(node, "imu/data", QOS)
    return PlainSubscription(node, "imu/data", QOS)


def to_arrays(rows: list[tuple[float, ...]]) -> tuple[Array, Array]:
    """Rows of FIELDS -> (n,) seconds and (n, 6) samples. A sensor marked absent reads NaN."""
    table = np.array(rows)
    sensors = table[:, 2:].reshape(-1, 2, 4)
    samples = np.where(sensors[..., 3:] == -1, np.nan, sensors[..., :3])
    return table[:, 0] + table[:, 1] / 1e9, samples.reshape(-1, 6)
