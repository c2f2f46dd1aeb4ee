"""Recorded or synthetic samples must never be mixed with those of a real IMU."""

import time
from collections.abc import Callable

from rclpy.node import Node

from ..errors import InputError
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
