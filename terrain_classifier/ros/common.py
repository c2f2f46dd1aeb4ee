"""What the nodes share: a background executor, the status on `/diagnostics`, and conversions of messages."""

import math
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Generic, TypeVar

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Imu

from ..imu import Array


@contextmanager
def spinning(node: Node) -> Iterator[None]:
    executor, done = SingleThreadedExecutor(), threading.Event()
    # `spin_once` returns only after a callback, so stopping needs one.
    stop = node.create_guard_condition(done.set)
    executor.add_node(node)

    def spin() -> None:
        while not done.is_set():
            executor.spin_once()

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.trigger()
        thread.join()
        executor.shutdown()
        node.destroy_node()


PERIOD = 1.0
# Seconds of motion over which a status gives shares.
RECENT = 600.0

State = TypeVar("State")


class RecentShares(Generic[State]):
    """How the latest RECENT seconds were spent."""

    def __init__(self) -> None:
        self._spans: deque[tuple[float, State]] = deque()
        self._totals: dict[State, float] = defaultdict(float)
        self.seconds = 0.0

    def add(self, seconds: float, state: State) -> None:
        self._spans.append((seconds, state))
        self._count(seconds, state)
        while self.seconds - self._spans[0][0] > RECENT:
            oldest, its_state = self._spans.popleft()
            self._count(-oldest, its_state)

    def shares(self) -> dict[State, float]:
        return {state: total / self.seconds for state, total in self._totals.items() if total > 1e-6}

    def _count(self, seconds: float, state: State) -> None:
        self._totals[state] += seconds
        self.seconds += seconds


class Diagnostics:
    def __init__(self, node: Node, subject: str) -> None:
        self._node_name, self._subject = node.get_fully_qualified_name(), subject
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._next_at = -math.inf

    def is_due(self, now: float) -> bool:
        """True once in each period, if anyone listens."""
        if now < self._next_at:
            return False
        self._next_at = max(self._next_at, now - PERIOD / 2) + PERIOD
        return bool(self._publisher.get_subscription_count())

    def publish(self, stamp: object, level: bytes, message: str, values: Mapping[str, object]) -> None:
        status = DiagnosticStatus(
            level=level,
            name=f"{self._node_name.lstrip('/')}: {self._subject}",
            message=message,
            hardware_id=self._node_name,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = stamp
        self._publisher.publish(array)


def to_time(seconds: float) -> Time:
    if not abs(seconds) < 2**31 - 1:
        return Time()
    whole = math.floor(seconds)
    return Time(sec=whole, nanosec=min(round((seconds - whole) * 1e9), 999_999_999))


def to_seconds(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def to_imu(stamp: float, sample: Array, frame_id: str) -> Imu:
    message = Imu()
    message.header.stamp, message.header.frame_id = to_time(stamp), frame_id
    message.orientation_covariance[0] = -1.0
    w, a = message.angular_velocity, message.linear_acceleration
    w.x, w.y, w.z, a.x, a.y, a.z = sample.tolist()
    return message
