"""Starts a paused `ros2 bag play` once its messages are known to reach the classifier."""

import time
from collections.abc import Callable
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rosbag2_interfaces.srv import PlayNext, Resume, Seek

from ..errors import InputError
from .diagnostics import PERIOD
from .main import Running

# Seconds: for an answer from either node, and for the two to find each other.
ANSWER_PATIENCE, PATIENCE = 2.5 * PERIOD, 60.0


class PausedBag:
    """That this node has discovered both does not mean that they have discovered each other.

    So the first sample is played alone, until the classifier's diagnostics count it.
    """

    def __init__(self, node: Node, player: str, classifier: str, running: Running) -> None:
        self._node, self._classifier, self._running = node, classifier, running
        self._received: int | None = None
        services = {Seek: "seek", PlayNext: "play_next", Resume: "resume"}
        self._clients = {kind: node.create_client(kind, f"/{player}/{name}") for kind, name in services.items()}
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)

    def start(self) -> None:
        self._insist(lambda: self._waited(lambda: self._received is not None))
        before = self._received
        # An empty request seeks to time 0, which is the start of the bag.
        self._insist(
            lambda: self._called(Seek) and self._called(PlayNext) and self._waited(lambda: self._received != before)
        )
        self._insist(lambda: self._called(Resume))

    def _insist(self, attempt: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while self._running() and not attempt():
            if time.monotonic() > deadline:
                raise InputError(f"the bag's messages did not reach {self._classifier} within {PATIENCE:g} s")

    def _called(self, kind: Any) -> bool:
        client = self._clients[kind]
        return self._waited(client.service_is_ready) and self._waited(client.call_async(kind.Request()).done)

    def _waited(self, condition: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + ANSWER_PATIENCE
        while not condition() and self._running() and time.monotonic() < deadline:
            rclpy.spin_once(self._node, timeout_sec=0.05)
        return condition()

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            values = {entry.key: entry.value for entry in status.values}
            if status.hardware_id == self._classifier and "received_samples" in values:
                self._received = int(values["received_samples"])
