"""`cmd_vel_in`, `cmd_vel` and `cmd_vel_applied`, as Twist or as TwistStamped."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header

from ..errors import InputError
from ..gait.limiter import Velocity
from .common import to_seconds

INPUT, OUTPUT, APPLIED = "cmd_vel_in", "cmd_vel", "cmd_vel_applied"
KINDS = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}
# Best effort hears reliable publishers too.
ANY_PUBLISHER = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)


class Commands:
    def __init__(
        self,
        node: Node,
        stamped: bool | None,
        accepts: Callable[[float, bool], bool],
        on_command: Callable[[Velocity], None],
        on_applied: Callable[[Velocity], None],
    ) -> None:
        """With `stamped` None, the type follows the graph.

        `accepts` judges each command by its age in seconds, and by whether it has the stamp of the last one accepted.
        """
        self._node, self._automatic = node, stamped is None
        self._accepts, self._on_command, self._on_applied = accepts, on_command, on_applied
        self.input, self.output, self.applied = map(node.resolve_topic_name, (INPUT, OUTPUT, APPLIED))
        if self.input == self.output:
            raise InputError("cmd_vel_in and cmd_vel are remapped to one topic: the adapter would feed itself")
        if self.input == self.applied:
            raise InputError("cmd_vel_applied is remapped to cmd_vel_in: it must be the topic that the base takes")
        self._header, self._accepted_stamp = Header(), 0.0
        self.kind = TwistStamped if stamped else Twist
        self._publisher: Any = None
        self._subscriptions: dict[str, Any] = {}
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
        kinds = _kinds(self._senders(INPUT)) or _kinds(self._receivers())
        return kinds.pop() if len(kinds) == 1 else self.kind

    def connect(self, kind: Any) -> None:
        """Does nothing if both ends have this type already. May need a second call, after the executor has turned."""
        if kind is not self.kind:
            # A DDS participant holds one type for each topic, so the old ends go first.
            if self._publisher is not None:
                self._node.destroy_publisher(self._publisher)
            for subscription in self._subscriptions.values():
                self._node.destroy_subscription(subscription)
            self.kind, self._publisher, self._subscriptions = kind, None, {}
        # rclpy frees an old end only once the executor has let go of it.
        with suppress(RuntimeError):
            self._open()

    def unheard_publishers(self, topic: str) -> str:
        return self._of_another_type(self._senders(topic))

    def hears_applied(self) -> bool:
        return self.kind in _kinds(self._senders(APPLIED))

    def deaf_subscribers(self) -> str:
        return self._of_another_type(self._receivers())

    # These two calls apply the remappings themselves, so a resolved name would be remapped twice.
    def _senders(self, topic: str) -> list[Any]:
        return self._node.get_publishers_info_by_topic(topic)

    def _receivers(self) -> list[Any]:
        return self._node.get_subscriptions_info_by_topic(OUTPUT)

    def _of_another_type(self, endpoints: Iterable[Any]) -> str:
        others = [each for each in endpoints if KINDS.get(each.topic_type) is not self.kind]
        return ", ".join(sorted({f"{each.node_name} ({each.topic_type.split('/')[-1]})" for each in others}))

    def _open(self) -> None:
        if self._publisher is None:
            self._publisher = self._node.create_publisher(self.kind, OUTPUT, 10)
        for topic, receive in {INPUT: self._receive, APPLIED: self._receive_applied}.items():
            if topic not in self._subscriptions:
                self._subscriptions[topic] = self._node.create_subscription(self.kind, topic, receive, ANY_PUBLISHER)

    def _receive_applied(self, message: Twist | TwistStamped) -> None:
        self._on_applied(_velocity(message))

    def _receive(self, message: Twist | TwistStamped) -> None:
        if not isinstance(message, self.kind):  # Taken just before the type changed.
            return
        header, wish = message.header if isinstance(message, TwistStamped) else Header(), _velocity(message)
        now, stamp = self._node.get_clock().now().to_msg(), to_seconds(header.stamp)
        age = to_seconds(now) - stamp
        # Without a stamp it is as new as a Twist. With one from the future, it would never time out downstream.
        if stamp == 0 or age < 0:
            header.stamp, age = now, 0.0
        if self._accepts(age, stamp == self._accepted_stamp):
            self._header, self._accepted_stamp = header, stamp
            self._on_command(wish)


def _velocity(message: Twist | TwistStamped) -> Velocity:
    twist = message.twist if isinstance(message, TwistStamped) else message
    return Velocity(twist.linear.x, twist.linear.y, twist.angular.z)


def _kinds(endpoints: Iterable[Any]) -> set[Any]:
    return {KINDS[each.topic_type] for each in endpoints if each.topic_type in KINDS}
