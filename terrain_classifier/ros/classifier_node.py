"""`classifier_node`: IMU messages in, the surface out."""

import time
from dataclasses import dataclass, replace

from rclpy.node import Node
from std_msgs.msg import Float32, String
from vision_msgs.msg import Classification

from ..classifier import DEFAULT_HOP, Classifier, Estimate
from ..labels import NO_DATA
from ..model import Model
from ..reasons import Fault, Reason
from ..smoothing import DEFAULT_SMOOTHING
from . import imu_input
from .background import spinning
from .main import Running
from .messages import to_classification
from .parameters import declare, parameter
from .status import Status

# Seconds. Silence is noticed at most two naps after SILENCE, and so within half a second.
SILENCE = 0.25
# Samples that only trickle in are not silence, yet no answer may stand for longer than this, or three hops.
STALE = 1.0
SHORTEST_NAP, LONGEST_NAP = 0.004, 0.1


@dataclass(frozen=True)
class Settings:
    model: str = parameter("", "Path of a model from `terrain train`; empty for the shipped Husky A200 model")
    hop: int = parameter(DEFAULT_HOP, "Samples between estimates, at the model's rate", within=(1, 1024))
    smoothing: float = parameter(
        DEFAULT_SMOOTHING, "Seconds; more gives a steadier but later label, 0 none", within=(0, 3600)
    )
    mounting_rpy: tuple[float, ...] = parameter(
        (0.0, 0.0, 0.0), "The IMU's roll, pitch and yaw in the frame that the model was trained in, in degrees"
    )
    receive: str = parameter("auto", "drain (cheap), subscription (public rclpy API only) or auto")


class ClassifierNode(Node):
    def __init__(self) -> None:
        super().__init__("terrain_classifier")
        settings = declare(self, Settings)
        model = Model.load(settings.model)
        self._classifier = Classifier(model, settings.hop, settings.smoothing, settings.mounting_rpy)
        self._classification = self.create_publisher(Classification, "terrain/classification", 10)
        self._label = self.create_publisher(String, "terrain/label", 10)
        self._confidence = self.create_publisher(Float32, "terrain/confidence", 10)
        self._input = imu_input.subscribe(self, settings.receive)
        self._topic = self._input.subscription.topic_name
        self._status = Status(self, self._classifier, type(self._input).__name__)
        self._pending: list[tuple[float, ...]] = []
        self._stale_after = max(STALE, 3 * settings.hop / model.rate)
        self._latest = Estimate.reserved(0.0, Reason.FILLING.fault())
        self._heard_at = self._published_at = float("-inf")
        self.get_logger().info(f"model {model.path}: {', '.join(model.labels)} at {model.rate:g} Hz")
        # classifier.launch.py starts a bag on these words.
        self.get_logger().info(f"listening on {self._topic}")

    def step(self) -> float:
        """Handles what has arrived; returns the seconds until there will be more to do."""
        now, stream = time.monotonic(), self._classifier.stream
        if rows := self._input.take():
            self._heard_at = now
            self._pending += rows
            self._status.samples_received += len(rows)
        if len(self._pending) >= stream.samples_due:
            self._classify(now)
        silent = now - self._heard_at > SILENCE
        if silent and (now - self._published_at > SILENCE or self._published_at <= self._heard_at):
            self._publish_now(now, Estimate.reserved(0.0, self._silence()))
        elif now - self._published_at > self._stale_after:
            trickle = Estimate.reserved(0.0, Reason.TRICKLE.fault(topic=self._topic))
            self._publish_now(now, self._latest if self._latest.label == NO_DATA else trickle)
        self._status.report(now, silent)
        if silent:
            return LONGEST_NAP
        due_in = (stream.samples_due - len(self._pending)) / (stream.measured_rate or self._classifier.model.rate)
        return min(max(due_in - (time.monotonic() - now), SHORTEST_NAP), LONGEST_NAP)

    def _classify(self, now: float) -> None:
        started = time.perf_counter()
        estimates = self._classifier.push(*imu_input.to_arrays(self._pending))
        self._status.count_work(time.perf_counter() - started, len(estimates))
        self._pending = []
        for estimate in estimates:
            self._latest = estimate
            self._publish(now, estimate)

    def _silence(self) -> Fault:
        reason = Reason.FELL_SILENT if self._status.samples_received else Reason.NEVER_HEARD
        return reason.fault(topic=self._topic)

    def _publish_now(self, now: float, estimate: Estimate) -> None:
        self._publish(now, replace(estimate, stamp=self.get_clock().now().nanoseconds / 1e9))

    def _publish(self, now: float, estimate: Estimate) -> None:
        self._classification.publish(to_classification(estimate))
        self._label.publish(String(data=estimate.label))
        self._confidence.publish(Float32(data=estimate.confidence))
        self._published_at = now
        self._status.note(now, estimate)


def serve(running: Running) -> None:
    node = ClassifierNode()
    with spinning(node):
        while running():
            time.sleep(node.step())
