"""`cmd_vel_in`, `cmd_vel` and `cmd_vel_applied`, as Twist or as TwistStamped."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header

from ..errors import InputError
from ..gait.adapter import Adapter
from ..gait.limiter import Velocity
from .adapter_status import AdapterStatus
from .common import ERROR, FAREWELL, QUEUE, WARN, to_seconds

INPUT, OUTPUT, APPLIED = "cmd_vel_in", "cmd_vel", "cmd_vel_applied"
KINDS = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}
# Best effort hears reliable publishers too.
ANY_PUBLISHER = QoSProfile(depth=QUEUE, reliability=ReliabilityPolicy.BEST_EFFORT)
# Seconds for which Nav2's velocity smoother, by default, repeats its last command and stamp before it ramps down.
SMOOTHER_REPEATS = 1.0


class Commands:
    def __init__(
        self, node: Node, adapter: Adapter, status: AdapterStatus, stamped: bool | str, advance: Callable[[], None]
    ) -> None:
        """With `stamped` "auto", the type follows the graph. `advance` tells the adapter the time."""
        self._node, self._adapter, self._status, self._advance = node, adapter, status, advance
        self._input, self._output, self._applied = map(node.resolve_topic_name, (INPUT, OUTPUT, APPLIED))
        if self._input == self._output:
            raise InputError("cmd_vel_in and cmd_vel are remapped to one topic: the adapter would feed itself")
        if self._input == self._applied:
            raise InputError("cmd_vel_applied is remapped to cmd_vel_in: it must be the topic that the base takes")
        self._header, self._accepted_stamp, self._sent_at = Header(), 0.0, -math.inf
        self._kind, self._automatic = TwistStamped if stamped is True else Twist, stamped == "auto"
        self._publisher: Any = None
        self._subscriptions: dict[str, Any] = {}
        self._open()

    def send(self, velocity: Velocity) -> None:
        """Under the header of the last command, so that limiting or resending it never makes it look newer."""
        twist = Twist()
        twist.linear.x, twist.linear.y, twist.angular.z = velocity
        self._publisher.publish(twist if self._kind is Twist else TwistStamped(header=self._header, twist=twist))
        self._sent_at = time.monotonic()

    def stop(self) -> None:
        self._header.stamp = self._node.get_clock().now().to_msg()
        self.send(Velocity())

    def survey(self) -> None:
        """Follows the graph, and notes what keeps commands from the base."""
        # These two calls apply the remappings themselves, so a resolved name would be remapped twice.
        senders, receivers = self._node.get_publishers_info_by_topic, self._node.get_subscriptions_info_by_topic
        # The type that the publishers of the input agree on; until there is one, that of the output's subscribers.
        kinds = _kinds(senders(INPUT)) or _kinds(receivers(OUTPUT))
        if self._automatic and len(kinds) == 1 and self._kind not in kinds:
            self._adapter.stop_robot()
            # The last zero could be lost with its publisher, so a later survey makes the change.
            if time.monotonic() - self._sent_at < FAREWELL:
                return
            self._change_kind(*kinds)
        # rclpy frees an old end only once the executor has let go of it, so the next survey may have to try again.
        with suppress(RuntimeError):
            self._open()
        self._status.command_type = self._kind.__name__
        self._adapter.follow_applied(self._kind in _kinds(senders(APPLIED)))
        self._note_mismatches(senders(INPUT), senders(APPLIED), receivers(OUTPUT))
        self._note_hindrances()

    def _change_kind(self, kind: Any) -> None:
        self._node.get_logger().info(f"commands are {kind.__name__}")
        # A DDS participant holds one type for each topic, so the old ends go first.
        if self._publisher is not None:
            self._node.destroy_publisher(self._publisher)
        for subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)
        self._kind, self._publisher, self._subscriptions = kind, None, {}

    def _open(self) -> None:
        if self._publisher is None:
            self._publisher = self._node.create_publisher(self._kind, OUTPUT, QUEUE)
        for topic, receive in {INPUT: self._receive, APPLIED: self._receive_applied}.items():
            if topic not in self._subscriptions:
                self._subscriptions[topic] = self._node.create_subscription(self._kind, topic, receive, ANY_PUBLISHER)

    def _note_mismatches(self, on_input: list[Any], on_applied: list[Any], on_output: list[Any]) -> None:
        kind = self._kind.__name__
        for topic, publishers in [(self._input, on_input), (self._applied, on_applied)]:
            if nodes := self._of_another_type(publishers):
                self._status.note(
                    ERROR,
                    "input_type",
                    f"type mismatch on {topic}: the adapter takes {kind}, so it cannot hear {nodes}; see `stamped`",
                )
                break
        if nodes := self._of_another_type(on_output):
            self._status.note(
                ERROR,
                "output_type",
                f"type mismatch on {self._output}: the adapter sends {kind}, which cannot reach {nodes}; "
                "give both ends one type",
            )

    def _of_another_type(self, endpoints: Iterable[Any]) -> str:
        others = [each for each in endpoints if KINDS.get(each.topic_type) is not self._kind]
        return ", ".join(sorted({f"{each.node_name} ({each.topic_type.split('/')[-1]})" for each in others}))

    def _note_hindrances(self) -> None:
        if self._adapter.limiter.is_starved(self._adapter.now):
            self._status.note(
                WARN,
                "slow_commands",
                f"commands come more than command_timeout ({self._adapter.limiter.timeout:g} s) apart, so each starts "
                "from rest: publish them at a higher rate, or raise command_timeout",
            )
        if self._adapter.is_stopped_downstream:
            self._status.note(
                WARN,
                "stopped_downstream",
                f"the base gets no motion on {self._applied}, so commands stay at the start of their ramp: "
                "clear the collision monitor's zone, or check that this is the base's topic",
            )

    def _receive_applied(self, message: Twist | TwistStamped) -> None:
        self._advance()
        self._adapter.hear_applied(_velocity(message))

    def _receive(self, message: Twist | TwistStamped) -> None:
        if not isinstance(message, self._kind):  # Taken just before the type changed.
            return
        # Before the command's header is taken, since a timeout's zero would restamp it.
        self._advance()
        header = message.header if isinstance(message, TwistStamped) else Header()
        now, stamp = self._node.get_clock().now().to_msg(), to_seconds(header.stamp)
        age, repeated = to_seconds(now) - stamp, stamp == self._accepted_stamp
        # Without a stamp it is as new as a Twist. With one from the future, it would never time out downstream.
        if stamp == 0 or age < 0:
            header.stamp, age = now, 0.0
        if age <= self._adapter.limiter.timeout + (SMOOTHER_REPEATS if repeated else 0):
            self._header, self._accepted_stamp = header, stamp
            self._adapter.command(_velocity(message))
        elif repeated:
            self._status.note(
                WARN,
                "stuck_command",
                "dropped a command that keeps coming under one stamp: if Nav2's velocity smoother repeats it, set its "
                "velocity_timeout to 1 s or less",
            )
        else:
            self._status.note(
                WARN,
                "stale_command",
                f"dropped a stale command, stamped {age:.1f} s ago: synchronise the clocks, and check use_sim_time",
                varying=True,
            )


def _velocity(message: Twist | TwistStamped) -> Velocity:
    twist = message.twist if isinstance(message, TwistStamped) else message
    return Velocity(twist.linear.x, twist.linear.y, twist.angular.z)


def _kinds(endpoints: Iterable[Any]) -> set[Any]:
    return {KINDS[each.topic_type] for each in endpoints if each.topic_type in KINDS}
