"""`cmd_vel_in` and `cmd_vel`, as Twist or as TwistStamped."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header

from ..errors import InputError
from ..gait.limiter import Velocity
from .messages import to_seconds

INPUT, OUTPUT = "cmd_vel_in", "cmd_vel"
KINDS = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}
# Best effort hears reliable publishers too.
ANY_PUBLISHER = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)


class Commands:
    def __init__(
        self, node: Node, stamped: bool | None, accepts: Callable[[float], bool], on_command: Callable[[Velocity], None]
    ) -> None:
        """With `stamped` None, the type follows the graph. `accepts` judges each command by its age in seconds."""
        self._node, self._automatic = node, stamped is None
        self._accepts, self._on_command = accepts, on_command
        self.input, self.output = node.resolve_topic_name(INPUT), node.resolve_topic_name(OUTPUT)
        if self.input == self.output:
            raise InputError("cmd_vel_in and cmd_vel are remapped to one topic: the adapter would feed itself")
        self._header = Header()
        self.kind = TwistStamped if stamped else Twist
        self._publisher: Any = None
        self._subscription: Any = None
        self._open()

    def send(self, velocity: Velocity) -> None:
        """Under the header of the last command, so that limiting or resending it never makes it look newer."""
        message = twist = Twist()
        twist.linear.x, twist.linear.y, twist.angular.z = velocity
        if self.kind is TwistStamped:
            message = TwistStamped(header=self._header, twist=twist)
        self._publisher.publish(message)

    def stop(self) -> None:
        self._header.stamp = self._node.get_clock().now().to_msg()
        self.send(Velocity())

    def wanted_kind(self) -> Any:
        """The type that the publishers of the input agree on; until there is one, that of the output's subscribers."""
        if not self._automatic:
            return self.kind
        kinds = _kinds(self._senders()) or _kinds(self._receivers())
        return kinds.pop() if len(kinds) == 1 else self.kind

    def connect(self, kind: Any) -> None:
        """Does nothing if both ends have this type already. May need a second call, after the executor has turned."""
        if kind is not self.kind:
            # A DDS participant holds one type for each topic, so the old ends go first.
            if self._publisher is not None:
                self._node.destroy_publisher(self._publisher)
            if self._subscription is not None:
                self._node.destroy_subscription(self._subscription)
            self.kind, self._publisher, self._subscription = kind, None, None
        # rclpy frees an old end only once the executor has let go of it.
        with suppress(RuntimeError):
            self._open()

    def unheard_publishers(self) -> str:
        return self._of_another_type(self._senders())

    def deaf_subscribers(self) -> str:
        return self._of_another_type(self._receivers())

    # These two calls apply the remappings themselves, so a resolved name would be remapped twice.
    def _senders(self) -> list[Any]:
        return self._node.get_publishers_info_by_topic(INPUT)

    def _receivers(self) -> list[Any]:
        return self._node.get_subscriptions_info_by_topic(OUTPUT)

    def _of_another_type(self, endpoints: Iterable[Any]) -> str:
        others = [each for each in endpoints if KINDS.get(each.topic_type) is not self.kind]
        return ", ".join(sorted({f"{each.node_name} ({each.topic_type.split('/')[-1]})" for each in others}))

    def _open(self) -> None:
        if self._publisher is None:
            self._publisher = self._node.create_publisher(self.kind, OUTPUT, 10)
        if self._subscription is None:
            self._subscription = self._node.create_subscription(self.kind, INPUT, self._receive, ANY_PUBLISHER)

    def _receive(self, message: Twist | TwistStamped) -> None:
        if not isinstance(message, self.kind):  # Taken just before the type changed.
            return
        header, twist = (message.header, message.twist) if isinstance(message, TwistStamped) else (Header(), message)
        now, stamp = self._node.get_clock().now().to_msg(), to_seconds(header.stamp)
        age = to_seconds(now) - stamp
        # Without a stamp it is as new as a Twist. With one from the future, it would never time out downstream.
        if stamp == 0 or age < 0:
            header.stamp, age = now, 0.0
        if self._accepts(age):
            self._header = header
            self._on_command(Velocity(twist.linear.x, twist.linear.y, twist.angular.z))


def _kinds(endpoints: Iterable[Any]) -> set[Any]:
    return {KINDS[each.topic_type] for each in endpoints if each.topic_type in KINDS}
