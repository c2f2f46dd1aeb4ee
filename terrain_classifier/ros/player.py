"""Publishes recorded or synthetic samples on `imu/data`, but never beside a real IMU."""

import time
from collections.abc import Callable, Iterable

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Imu

from ..errors import InputError
from .common import DISCOVERY, FAREWELL, SURVEY_PERIOD, spinning, to_imu
from .main import Running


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
        time.sleep(SURVEY_PERIOD)


# Seconds for a listener to match. A new DDS participant may go unnoticed until an announcement, which comes every 3 s.
LISTENER_PATIENCE = 5.0

Schedule = Iterable[tuple[float, float, np.ndarray | None]]
"""Seconds from the start, the stamp, and the sample or None for silence."""


def publish_samples(node: Node, frame_id: str, schedule: Schedule, running: Running) -> None:
    """First gives discovery time to show a rival publisher, and a listener time to appear."""
    publisher, deadline = node.create_publisher(Imu, "imu/data", 1000), time.monotonic() + LISTENER_PATIENCE
    topic = publisher.topic_name
    with spinning(node):
        wait_until_clear(
            node, topic, 1, lambda: publisher.get_subscription_count() or time.monotonic() > deadline, running
        )
        node.get_logger().info(f"playing {frame_id} on {topic}")
        started = checked = time.monotonic()
        for offset, stamp, sample in schedule:
            while running() and (early := started + offset - time.monotonic()) > 0:
                time.sleep(min(early, 0.1))
            if not running():
                return
            if time.monotonic() - checked > SURVEY_PERIOD:
                refuse_rivals(node, topic, own_publishers=1)
                checked = time.monotonic()
            if sample is not None:
                publisher.publish(to_imu(stamp, sample, frame_id))
        time.sleep(FAREWELL)


def replay(schedule: Schedule, running: Running) -> None:
    publish_samples(Node("terrain_replay"), "replayed_imu", schedule, running)
