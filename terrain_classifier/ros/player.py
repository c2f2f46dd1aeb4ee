"""Publishes recorded or synthetic samples on `imu/data`, but never beside a real IMU."""

import time
from collections.abc import Callable, Iterable

from rclpy.node import Node
from sensor_msgs.msg import Imu

from ..errors import InputError
from ..imu import Array
from .common import spinning, to_imu
from .main import Running

# Seconds: for discovery to show a rival publisher, and between looks for one.
DISCOVERY = 2.0
RIVAL_CHECK = 0.25


def refuse_rivals(node: Node, topic: str, own_publishers: int) -> None:
    if node.count_publishers(topic) > own_publishers:
        raise InputError(
            f"{topic} already has a publisher, perhaps a real IMU: stop it, or use a namespace "
            "(--ros-args -r __ns:=/trial; namespace:=trial in a launch) or another ROS_DOMAIN_ID"
        )


def wait_until_clear(node: Node, topic: str, own_publishers: int, ready: Callable[[], bool], running: Running) -> None:
    """Returns once discovery has had its time without showing a rival, and `ready` holds."""
    started, was_ready = time.monotonic(), False
    while running():
        refuse_rivals(node, topic, own_publishers)
        if was_ready and time.monotonic() - started > DISCOVERY:
            return
        was_ready = ready()
        # Also lets a listener's side finish matching, or it would miss the first samples.
        time.sleep(RIVAL_CHECK)


# Seconds.
LISTENER_PATIENCE = 5.0


class Player:
    def __init__(self, node: Node, frame_id: str, running: Running) -> None:
        self._node, self._frame_id, self._running = node, frame_id, running
        self._publisher = node.create_publisher(Imu, "imu/data", 1000)
        self.topic = self._publisher.topic_name

    def wait_until_clear(self) -> None:
        """Gives discovery time to show a rival publisher, and a listener time to appear."""
        deadline = time.monotonic() + LISTENER_PATIENCE

        def ready() -> bool:
            return self._publisher.get_subscription_count() > 0 or time.monotonic() > deadline

        wait_until_clear(self._node, self.topic, 1, ready, self._running)

    def play(self, schedule: Iterable[tuple[float, float, Array | None]]) -> None:
        """Takes (seconds from now, stamp, sample or None for silence)."""
        started = checked = time.monotonic()
        for offset, stamp, sample in schedule:
            while self._running() and (early := started + offset - time.monotonic()) > 0:
                time.sleep(min(early, 0.1))
            if not self._running():
                return
            if time.monotonic() - checked > RIVAL_CHECK:
                refuse_rivals(self._node, self.topic, own_publishers=1)
                checked = time.monotonic()
            if sample is not None:
                self._publisher.publish(to_imu(stamp, sample, self._frame_id))
        time.sleep(0.2)  # The last messages leave before the publisher goes.


def replay(schedule: Iterable[tuple[float, float, Array]], running: Running) -> None:
    node = Node("terrain_replay")
    with spinning(node):
        player = Player(node, "replayed_imu", running)
        player.wait_until_clear()
        node.get_logger().info(f"replaying on {player.topic}")
        player.play(schedule)
