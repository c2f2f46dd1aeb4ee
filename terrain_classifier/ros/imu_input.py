"""Receives `imu/data` by either path and hands it on as arrays."""

from collections import deque

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Imu
from std_msgs.msg import Header

from ..imu import Array
from . import drained
from .drained import Row

# Best effort hears reliable publishers too. The depth holds two seconds at 2 kHz.
QOS = QoSProfile(depth=4000, reliability=ReliabilityPolicy.BEST_EFFORT)


class PlainSubscription:
    def __init__(self, node: Node, topic: str, qos: QoSProfile) -> None:
        self._rows: deque[Row] = deque(maxlen=qos.depth)
        self.subscription = node.create_subscription(Imu, topic, self._receive, qos)

    def take(self) -> list[Row]:
        return [self._rows.popleft() for _ in range(len(self._rows))]

    def _receive(self, message: Imu) -> None:
        self._rows.append(drained.row_of(message))


def subscribe(node: Node, receive: str) -> PlainSubscription | drained.DrainedSubscription:
    if receive == "drain" or (receive == "auto" and drained.works(beside=node)):
        return drained.DrainedSubscription(node, "imu/data", QOS)
    return PlainSubscription(node, "imu/data", QOS)


def to_arrays(rows: list[Row]) -> tuple[Array, Array]:
    """(n,) seconds and (n, 6) samples. A sensor marked absent reads NaN."""
    seconds, nanoseconds, _, *columns = zip(*rows, strict=True)
    sensors = np.array(columns).T.reshape(-1, 2, 4)
    samples = np.where(sensors[..., 3:] == -1, np.nan, sensors[..., :3])
    return np.array(seconds) + np.array(nanoseconds) / 1e9, samples.reshape(-1, 6)


def header_of(row: Row) -> Header:
    header = Header(frame_id=row[2].decode(errors="replace"))
    header.stamp.sec, header.stamp.nanosec = row[:2]
    return header
