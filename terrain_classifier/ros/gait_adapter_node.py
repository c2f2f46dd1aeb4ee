"""`gait_adapter_node`: limits `cmd_vel_in` onto `cmd_vel` by the surface, and names the gait."""

import time
from dataclasses import dataclass, fields
from pathlib import Path

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import String
from vision_msgs.msg import Classification

from ..errors import InputError
from ..files import shipped
from ..gait.limiter import Limiter, Velocity
from ..gait.policy import Policy, Thresholds
from ..gait.profiles import load_profiles
from .main import Running
from .parameters import declare, parameter

WATCH_PERIOD = 0.05
_SHARE, _SECONDS = (0, 1), (0.05, 600)


@dataclass(frozen=True)
class Settings:
    profiles: str = parameter("", "Path of the YAML file of gait profiles; empty for the shipped example")
    stamped: bool = parameter(False, "Commands are TwistStamped instead of Twist")
    plausible: float = parameter(Thresholds.plausible, "A stricter surface this probable tightens", within=_SHARE)
    low_confidence: float = parameter(Thresholds.low_confidence, "Below this, be cautious", within=_SHARE)
    high_confidence: float = parameter(Thresholds.high_confidence, "Confidence needed to relax", within=_SHARE)
    relax_after: float = parameter(Thresholds.relax_after, "Seconds of high confidence to relax", within=(0, 600))
    classifier_timeout: float = parameter(
        Thresholds.classifier_timeout, "Seconds without an estimate before being cautious", within=_SECONDS
    )
    command_timeout: float = parameter(0.5, "Seconds without a command before one zero is sent", within=_SECONDS)


class GaitAdapterNode(Node):
    def __init__(self) -> None:
        super().__init__("gait_adapter")
        settings = declare(self, Settings)
        if settings.low_confidence > settings.high_confidence:
            raise InputError("parameter low_confidence must not be above high_confidence")
        if self.resolve_topic_name("cmd_vel_in") == self.resolve_topic_name("cmd_vel"):
            raise InputError("cmd_vel_in and cmd_vel are remapped to one topic: the adapter would feed itself")
        path = Path(settings.profiles).expanduser() if settings.profiles else shipped("config/gait_profiles.yaml")
        thresholds = Thresholds(**{field.name: getattr(settings, field.name) for field in fields(Thresholds)})
        self._policy = Policy(load_profiles(path), thresholds)
        self._profile = self._policy.profile
        self._limiter = Limiter(settings.command_timeout)
        self._stamped, self._frame_id = settings.stamped, ""

        kind = TwistStamped if settings.stamped else Twist
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        any_publisher = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._commands = self.create_publisher(kind, "cmd_vel", 10)
        self._gait = self.create_publisher(String, "terrain/gait", latched)
        self.create_subscription(kind, "cmd_vel_in", self._on_command, any_publisher)
        self.create_subscription(Classification, "terrain/classification", self._on_estimate, 10)
        self._gait.publish(String(data=self._profile.gait))

    def watch(self, now: float) -> None:
        self._policy.check_silence(now)
        if self._limiter.expired(now):
            self._send(Velocity())
        self._follow_policy(now)

    def _on_estimate(self, message: Classification) -> None:
        now = time.monotonic()
        self._policy.observe(now, [(result.class_id, result.score) for result in message.results])
        self._follow_policy(now)

    def _on_command(self, message: Twist | TwistStamped) -> None:
        if isinstance(message, TwistStamped):
            self._frame_id, message = message.header.frame_id, message.twist
        wish = Velocity(message.linear.x, message.linear.y, message.angular.z)
        self._send(self._limiter.command(time.monotonic(), wish, self._profile))

    def _follow_policy(self, now: float) -> None:
        before, self._profile = self._profile, self._policy.profile
        if self._profile == before:
            return
        tighter = any(new < old for new, old in zip(self._profile.limits, before.limits, strict=True))
        if tighter and (velocity := self._limiter.rescaled(now, self._profile)) is not None:
            self._send(velocity)
        if self._profile.gait != before.gait:
            self._gait.publish(String(data=self._profile.gait))

    def _send(self, velocity: Velocity) -> None:
        message = twist = Twist()
        twist.linear.x, twist.linear.y, twist.angular.z = velocity
        if self._stamped:
            message = TwistStamped(twist=twist)
            message.header.stamp, message.header.frame_id = self.get_clock().now().to_msg(), self._frame_id
        self._commands.publish(message)


def serve(running: Running) -> None:
    node, executor = GaitAdapterNode(), SingleThreadedExecutor()
    executor.add_node(node)
    while running():
        executor.spin_once(timeout_sec=WATCH_PERIOD)
        node.watch(time.monotonic())
    # No command will ever come again, so a moving robot gets its zero now.
    node.watch(float("inf"))
    time.sleep(WATCH_PERIOD)
    executor.shutdown()
    node.destroy_node()
