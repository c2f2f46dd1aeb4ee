"""What the classifier publishes: its estimates, markers, the announcement of its model, and its status."""

from collections.abc import Callable, Sequence
from itertools import cycle

from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Float32, Header, String
from vision_msgs.msg import Classification, ObjectHypothesis
from visualization_msgs.msg import Marker, MarkerArray

from ..classifier import Classifier, Estimate
from ..gait.evidence import ranked
from ..gait.model_card import ModelCard
from ..labels import NO_DATA, RESERVED, STATIONARY, UNKNOWN, palette
from ..model import Model
from ..numerics import SURE, has_halved
from ..reasons import Reason
from .common import (
    CLASSIFICATION,
    ERROR,
    LATCHED,
    OK,
    QUEUE,
    WARN,
    Diagnostics,
    RecentShares,
    model_topic,
    to_seconds,
    to_time,
)

# Estimates. The next one takes the place of the oldest, after ten minutes of driving at the default hop.
TRAIL_LENGTH = 2000
# Metres.
DOT_SIZE, TEXT_SIZE, TEXT_HEIGHT = 0.2, 0.25, 0.8
# Seconds. A node that was killed cannot take its label back.
LABEL_LIFETIME = 5
# Seconds by which a dot is dated back, to about its window's middle. RViz hides one that is newer than the last tf.
DOT_AGE = 0.6


class Markers:
    """They are in the IMU's frame, so the viewer's tf places them."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._dot_ids = cycle(range(TRAIL_LENGTH))
        self.colours = palette(labels)

    def of(self, estimate: Estimate, header: Header) -> MarkerArray:
        label = _marker(self.colours[estimate.label], header, "label", Marker.TEXT_VIEW_FACING, TEXT_SIZE)
        label.text = estimate.label if estimate.label in RESERVED else f"{estimate.label}\n{estimate.confidence:.2f}"
        label.pose.position.z, label.frame_locked, label.lifetime = TEXT_HEIGHT, True, Duration(sec=LABEL_LIFETIME)
        # These say nothing of the ground, and a long stop must not use up the trail.
        if estimate.label in (STATIONARY, NO_DATA):
            return MarkerArray(markers=[label])
        earlier = Header(stamp=to_time(max(to_seconds(header.stamp) - DOT_AGE, 0)), frame_id=header.frame_id)
        dot = _marker(self.colours[estimate.label], earlier, "trail", Marker.SPHERE, DOT_SIZE)
        dot.id = next(self._dot_ids)
        return MarkerArray(markers=[label, dot])


def _marker(hex_colour: str, header: Header, namespace: str, kind: int, size: float) -> Marker:
    red, green, blue = (part / 255 for part in bytes.fromhex(hex_colour[1:]))
    colour, scale = ColorRGBA(r=red, g=green, b=blue, a=1.0), Vector3(x=size, y=size, z=size)
    return Marker(header=header, ns=namespace, type=kind, action=Marker.ADD, color=colour, scale=scale)


class Outputs:
    def __init__(self, node: Node, model: Model) -> None:
        self._logger = node.get_logger()
        # Made first: whoever hears a classification has then discovered that an announcement exists.
        self._model = node.create_publisher(String, model_topic(node), LATCHED)
        self._classification = node.create_publisher(Classification, CLASSIFICATION, QUEUE)
        self._label = node.create_publisher(String, "terrain/label", QUEUE)
        self._confidence = node.create_publisher(Float32, "terrain/confidence", QUEUE)
        self._roughness = node.create_publisher(Float32, "terrain/roughness", QUEUE)
        self._markers, self._drawing = node.create_publisher(MarkerArray, "terrain/markers", 100), Markers(model.labels)
        self.announce(model)

    def announce(self, model: Model) -> None:
        self._drawing.colours = palette(model.labels)
        self._model.publish(String(data=ModelCard.of(model).to_json()))
        worth = f"id {model.id}, verdict {model.verdict or 'not recorded'}, date {model.trained_on or 'not recorded'}"
        self._logger.info(f"model {model.path}: {', '.join(model.labels)} at {model.rate:g} Hz; {worth}")
        if model.verdict == "unsafe":
            self._logger.warning("training found this model unsafe: it too often lets the robot go too fast")

    def publish(self, estimate: Estimate, header: Header) -> None:
        results = [ObjectHypothesis(class_id=label, score=score) for label, score in ranked(estimate)]
        self._classification.publish(Classification(header=header, results=results))
        # These topics keep nothing for late subscribers, so without one a message would only cost CPU.
        if self._label.get_subscription_count():
            self._label.publish(String(data=estimate.label))
        if self._confidence.get_subscription_count():
            self._confidence.publish(Float32(data=estimate.confidence))
        if estimate.roughness is not None and self._roughness.get_subscription_count():
            self._roughness.publish(Float32(data=estimate.roughness))
        if self._markers.get_subscription_count():
            self._markers.publish(self._drawing.of(estimate, header))


LOG_THROTTLE = 2.0
LOG_REMINDER = 30.0
CLASSIFYING = "classifying"
# Seconds of motion before the share of sure estimates is compared with training's.
LEAST_JUDGED = 120.0
_LEVELS = {NO_DATA: ERROR, UNKNOWN: WARN}


class Status:
    def __init__(self, node: Node, receive_path: str, stamp_now: Callable[[], Time]) -> None:
        self._logger, self._receive_path, self._stamp_now = node.get_logger(), receive_path, stamp_now
        self._diagnostics = Diagnostics(node, "terrain")
        self._latest = Estimate.reserved(0.0, Reason.FILLING.fault())
        self._logged: tuple[str, Reason | None] = ("", None)
        self._logged_at = float("-inf")
        self._busy, self._windows = 0.0, 0
        self.samples_received = 0
        self.forget_shares()

    def forget_shares(self) -> None:
        """As for another model."""
        self._sure_for, self._warned = RecentShares[bool](), False

    def count_motion(self, estimate: Estimate, seconds: float) -> None:
        if estimate.is_in_motion:
            self._sure_for.add(seconds, estimate.confidence >= SURE)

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
        stream, model, latest = classifier.stream, classifier.model, self._latest
        sure, held_out = self._sure_for.shares().get(True, 0.0), model.held_out_sure_share
        slowed = ""
        if held_out and self._sure_for.seconds >= LEAST_JUDGED and has_halved(sure, held_out):
            slowed = f"sure {sure:.0%} of the time, against {held_out:.0%} in training: record drives and train again"
            if not self._warned:
                self._logger.warning(slowed)
            self._warned = True
        if not self._diagnostics.is_due(now):
            return
        values = {
            "state": self._state,
            "label": latest.label,
            "reason": latest.reason,
            "sure_share": f"{sure:.2f}" if self._sure_for.seconds else "",
            "held_out_sure_share": "" if held_out is None else f"{held_out:.2f}",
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
        level = _LEVELS.get(latest.label, WARN if slowed else OK)
        self._diagnostics.publish(self._stamp_now(), level, f"{message}; {slowed}" if slowed else message, values)

    @property
    def _state(self) -> str:
        return self._latest.label if self._latest.label in RESERVED else CLASSIFYING
