"""Tells people how the classifier is doing, in `/diagnostics` and in the log."""

from collections.abc import Callable

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from ..classifier import Classifier, Estimate
from ..labels import NO_DATA, RESERVED, UNKNOWN
from ..reasons import Reason
from .diagnostics import Diagnostics

LOG_THROTTLE = 2.0
LOG_REMINDER = 30.0
CLASSIFYING = "classifying"
_LEVELS = {NO_DATA: DiagnosticStatus.ERROR, UNKNOWN: DiagnosticStatus.WARN}


class Status:
    def __init__(self, node: Node, receive_path: str, stamp_now: Callable[[], Time]) -> None:
        self._logger, self._receive_path, self._stamp_now = node.get_logger(), receive_path, stamp_now
        self._diagnostics = Diagnostics(node, "terrain")
        self._latest = Estimate.reserved(0.0, Reason.FILLING.fault())
        self._logged: tuple[str, Reason | None] = ("", None)
        self._logged_at = float("-inf")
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
            self._logger.warning(f"{estimate.label}: {estimate.reason}")
        else:
            self._logger.info(f"{CLASSIFYING}: {estimate.label}")

    def report(self, now: float, classifier: Classifier, silent: bool) -> None:
        """Publishes if a period has passed."""
        if not self._diagnostics.is_due(now):
            return
        stream, model, latest = classifier.stream, classifier.model, self._latest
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
            "model_id": model.id,
            "model_verdict": model.verdict or "",
            "model_trained_on": model.trained_on or "",
            "receive_path": self._receive_path,
        }
        self._busy, self._windows = 0.0, 0
        message = f"{latest.label}: {latest.reason}" if latest.reason else latest.label
        self._diagnostics.publish(self._stamp_now(), _LEVELS.get(latest.label, DiagnosticStatus.OK), message, values)

    @property
    def _state(self) -> str:
        return self._latest.label if self._latest.label in RESERVED else CLASSIFYING
