"""A node's one status on `/diagnostics`."""

import math
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

PERIOD = 1.0


class Diagnostics:
    def __init__(self, node: Node, subject: str) -> None:
        self._node_name, self._subject = node.get_fully_qualified_name(), subject
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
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
