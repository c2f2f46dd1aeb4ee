"""Tells people how the classifier is doing, in `/diagnostics` and in the log."""

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ..classifier import Classifier, Estimate
from ..labels import NO_DATA, RESERVED, UNKNOWN
from ..reasons import Reason

PERIOD = 1.0
LOG_THROTTLE = 2.0
LOG_REMINDER = 30.0
CLASSIFYING = "classifying"
_LEVELS = {NO_DATA: DiagnosticStatus.ERROR, UNKNOWN: DiagnosticStatus.WARN}


class Status:
    def __init__(self, node: Node, classifier: Classifier, receive_path: str) -> None:
        self._node, self._classifier, self._receive_path = node, classifier, receive_path
        self._name = node.get_fully_qualified_name()
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._latest = Estimate.reserved(0.0, Reason.FILLING.fault())
        self._logged: tuple[str, Reason | None] = ("", None)
        self._logged_at = self._next_report = float("-inf")
        self._busy, self._windows = 0.0, 0
        self.samples_received = 0

    def count_work(self, seconds: float, windows: int) -> None:
        self._busy += seconds
        self._windows += windows

    def note(self, now: float, estimate: Estimate) -> None:
        self._latest = estimate
        state, waited = (self._state, estimate.cause), now - self._logged_at
        due = waited > LOG_THROTTLE if state != self._logged else waited > LOG_REMINDER and state[0] == NO_DATA
        if not due:
            return
        self._logged, self._logged_at = state, now
        if estimate.reason:
            self._node.get_logger().warning(f"{estimate.label}: {estimate.reason}")
        else:
            self._node.get_logger().info(f"{CLASSIFYING}: {estimate.label}")

    def report(self, now: float, silent: bool) -> None:
        """Publishes if a period has passed."""
        if now < self._next_report:
            return
        self._next_report = max(self._next_report, now - PERIOD / 2) + PERIOD
        stream, model, latest = self._classifier.stream, self._classifier.model, self._latest
        values = {
            "state": self._state,
            "label": latest.label,
            "reason": latest.reason,
            "measured_rate_hz": f"{0 if silent else stream.measured_rate:.1f}",
            "model_rate_hz": f"{model.rate:g}",
            "received_samples": self.samples_received,
            "lost_samples": stream.lost_samples,
            "resets": stream.resets,
            "time_per_window_ms": f"{1000 * self._busy / max(self._windows, 1):.2f}",
            "model": model.path,
            "receive_path": self._receive_path,
        }
        self._busy, self._windows = 0.0, 0
        status = DiagnosticStatus(
            level=_LEVELS.get(latest.label, DiagnosticStatus.OK),
            name=f"{self._name.lstrip('/')}: terrain",
            message=f"{latest.label}: {latest.reason}" if latest.reason else latest.label,
            hardware_id=self._name,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    @property
    def _state(self) -> str:
        return self._latest.label if self._latest.label in RESERVED else CLASSIFYING
