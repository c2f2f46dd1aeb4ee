"""Receives `imu/data` and hands it on as arrays.

The cheap way leaves messages in the middleware's queue and takes them in batches, undecoded. Its `take_message` is
not public rclpy API, so there is a plain subscription too.
"""

import os
import struct
import time
from collections import deque
from functools import lru_cache
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Imu
from std_msgs.msg import Header

from ..errors import InputError
from .common import DISCOVERY

Row = tuple[Any, ...]
"""sec, nanosec, frame_id in UTF-8, gyro x y z and its first covariance, acceleration x y z and its first covariance."""

# The first two bytes of a message. Plain CDR only: XCDR2 and parameter lists place the fields elsewhere.
BYTE_ORDERS = {b"\x00\x00": ">", b"\x00\x01": "<"}


class _NeverExecuted(ReentrantCallbackGroup):
    """Keeps its subscription out of the executor's wait set."""

    def can_execute(self, entity: Any) -> bool:
        return False


class DrainedSubscription:
    def __init__(self, node: Node, topic: str, qos: QoSProfile) -> None:
        self.subscription = node.create_subscription(
            Imu, topic, lambda _: None, qos, callback_group=_NeverExecuted(), raw=True
        )
        self._depth = qos.depth

    def take(self) -> list[Row]:
        """Raises InputError, and drops the batch, if a message cannot be read."""
        messages: list[bytes] = []
        handle = self.subscription.handle
        with handle:
            while len(messages) < self._depth and (taken := handle.take_message(Imu, True)) is not None:
                messages.append(taken[0])
        return list(map(unpack, messages))


def unpack(message: bytes) -> Row:
    try:
        return _layout(message[:2], message[12:16]).unpack_from(message)
    except struct.error as error:
        raise InputError(f"not an Imu message in CDR: {error}") from error


@lru_cache(maxsize=8)
def _layout(encoding: bytes, frame_id_length: bytes) -> struct.Struct:
    """An Imu in CDR: stamp, frame_id and its NUL, padding to 8, then 37 doubles, of which 13 are orientation."""
    if encoding not in BYTE_ORDERS:
        raise InputError(f"the CDR encoding {encoding.hex()} is not plain CDR")
    order = BYTE_ORDERS[encoding]
    (length,) = struct.unpack(f"{order}I", frame_id_length)
    letters = max(length - 1, 0)
    padding = length - letters + -(4 + length) % 8
    return struct.Struct(f"{order}4x iI 4x {letters}s {padding}x 104x 4d 64x 4d 64x")


def row_of(message: Imu) -> Row:
    """What `unpack` gives, from a decoded message."""
    header, w, a = message.header, message.angular_velocity, message.linear_acceleration
    gyro = w.x, w.y, w.z, message.angular_velocity_covariance[0]
    acceleration = a.x, a.y, a.z, message.linear_acceleration_covariance[0]
    return header.stamp.sec, header.stamp.nanosec, header.frame_id.encode(), *gyro, *acceleration


def works(beside: Node) -> bool:
    """Sends a message to itself, to see that this rclpy and middleware hand it over as `take` expects."""
    node = Node(
        f"_receive_check_{os.getpid()}",
        context=beside.context,
        namespace=beside.get_namespace(),
        use_global_arguments=False,
        enable_rosout=False,
        start_parameter_services=False,
    )
    executor = SingleThreadedExecutor(context=beside.context)
    try:
        executor.add_node(node)
        return _hears_itself(node, executor)
    except Exception:  # A private API can change in any way.
        return False
    finally:
        executor.shutdown()
        node.destroy_node()


def _hears_itself(node: Node, executor: SingleThreadedExecutor) -> bool:
    sent = Imu()
    sent.header.stamp.sec, sent.header.stamp.nanosec, sent.header.frame_id = 1, 2, "check"
    sent.angular_velocity.x, sent.linear_acceleration.z, sent.linear_acceleration_covariance[0] = 3.0, 4.0, 5.0
    kept = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    drained = DrainedSubscription(node, "~/imu", kept)
    node.create_publisher(Imu, "~/imu", kept).publish(sent)
    deadline = time.monotonic() + DISCOVERY
    while time.monotonic() < deadline:
        # An executor must leave the message alone. Its first turn may only wake it.
        for _ in range(2):
            executor.spin_once(timeout_sec=0.005)
        if rows := drained.take():
            return rows == [row_of(sent)]
    return False


# Best effort hears reliable publishers too. The depth holds two seconds at 2 kHz.
QOS = QoSProfile(depth=4000, reliability=ReliabilityPolicy.BEST_EFFORT)


class PlainSubscription:
    def __init__(self, node: Node, topic: str, qos: QoSProfile) -> None:
        self._rows: deque[Row] = deque(maxlen=qos.depth)
        self.subscription = node.create_subscription(Imu, topic, lambda imu: self._rows.append(row_of(imu)), qos)

    def take(self) -> list[Row]:
        return [self._rows.popleft() for _ in range(len(self._rows))]


def subscribe(node: Node, receive: str) -> PlainSubscription | DrainedSubscription:
    if receive == "drain" or (receive == "auto" and works(beside=node)):
        return DrainedSubscription(node, "imu/data", QOS)
    return PlainSubscription(node, "imu/data", QOS)


def to_arrays(rows: list[Row]) -> tuple[np.ndarray, np.ndarray]:
    """(n,) seconds and (n, 6) samples. A sensor marked absent reads NaN."""
    seconds, nanoseconds, _, *columns = zip(*rows, strict=True)
    sensors = np.array(columns).T.reshape(-1, 2, 4)
    samples = np.where(sensors[..., 3:] == -1, np.nan, sensors[..., :3])
    return np.array(seconds) + np.array(nanoseconds) / 1e9, samples.reshape(-1, 6)


def header_of(row: Row) -> Header:
    header = Header(frame_id=row[2].decode(errors="replace"))
    header.stamp.sec, header.stamp.nanosec = row[:2]
    return header
