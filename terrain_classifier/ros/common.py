"""What the nodes share: topics and timing, a background executor, `/diagnostics`, messages, and parameters."""

import dataclasses
import difflib
import math
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Generic, TypeVar

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Imu

from ..errors import InputError
from ..settings import checked, constraint

# Seconds: for discovery to show a publisher, and between looks at the ROS graph.
DISCOVERY, SURVEY_PERIOD = 2.0, 0.25
# Seconds for the last messages to leave before their publisher goes.
FAREWELL = 0.2
# The depth of an ordinary topic.
QUEUE = 10
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
CLASSIFICATION = "terrain/classification"


def model_topic(node: Node) -> str:
    """Below the classification's resolved name, so that a remapping of that topic cannot part the two."""
    return f"{node.resolve_topic_name(CLASSIFICATION)}/model"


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


OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
# Seconds between statuses.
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
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", QUEUE)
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


def to_imu(stamp: float, sample: np.ndarray, frame_id: str) -> Imu:
    message = Imu()
    message.header.stamp, message.header.frame_id = to_time(stamp), frame_id
    message.orientation_covariance[0] = -1.0
    w, a = message.angular_velocity, message.linear_acceleration
    w.x, w.y, w.z, a.x, a.y, a.z = sample.tolist()
    return message


T = TypeVar("T")


def declare(node: Node, settings: type[T]) -> T:
    fields = dataclasses.fields(settings)  # type: ignore[arg-type]
    _refuse_misspellings(node, [field.name for field in fields])
    values = {}
    for field in fields:
        descriptor = ParameterDescriptor(
            description=field.metadata["description"],
            additional_constraints=constraint(field),
            read_only=not field.metadata["live"],
            # Typed here instead, so that `smoothing:=3` is as good as `3.0`.
            dynamic_typing=True,
        )
        default = list(field.default) if isinstance(field.default, tuple) else field.default
        values[field.name] = checked(field, node.declare_parameter(field.name, default, descriptor).value)
    return settings(**values)


def on_parameter_change(node: Node, settings: T, apply: Callable[[T, Collection[str]], None]) -> None:
    """On `ros2 param set`, calls `apply` with the new settings and the names that were set.

    `apply` must raise before it changes anything; the request is then rejected with its message.
    """
    fields = {field.name: field for field in dataclasses.fields(settings)}  # type: ignore[arg-type]

    # Humble has no callback for after a set, so this one both validates and applies.
    def on_set(parameters: list[Parameter]) -> SetParametersResult:
        nonlocal settings
        try:
            given = {each.name: checked(fields[each.name], each.value) for each in parameters if each.name in fields}
            if given:
                changed = dataclasses.replace(settings, **given)  # type: ignore[type-var]
                apply(changed, given.keys())
                settings = changed
        except Exception as error:  # No request may end a node that a moving robot relies on.
            node.get_logger().warning(f"kept the old settings: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)


def uses_sim_time(node: Node) -> bool:
    return node.get_parameter("use_sim_time").value is True


def _refuse_misspellings(node: Node, names: list[str]) -> None:
    # Only near misses: a `/**` parameter file may hold other nodes' settings. rclpy has no public list.
    for given in getattr(node, "_parameter_overrides", {}):
        if given not in names and (close := difflib.get_close_matches(given.lower(), names, 1, 0.79)):
            raise InputError(f"there is no parameter {given}: did you mean {close[0]}?")
