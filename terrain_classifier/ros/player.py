"""Publishes recorded or synthetic samples on `imu/data`, but never beside a real IMU."""

import time
from collections.abc import Iterable

from rclpy.node import Node
from sensor_msgs.msg import Imu

from ..imu import Array
from .background import spinning
from .main import Running
from .messages import to_imu
from .rivals import RIVAL_CHECK, refuse_rivals, wait_until_clear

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
