"""`classifier_node`: IMU messages in, the surface out."""

import math
import time
from collections.abc import Collection
from dataclasses import dataclass

from rclpy.node import Node
from std_msgs.msg import Header

from ..certainty.smoothing import DEFAULT_SMOOTHING
from ..classifier import AS_TRAINED, DEFAULT_HOP, Classifier, Estimate
from ..errors import InputError
from ..gait.adapter import StallWatch
from ..labels import NO_DATA
from ..model import Model
from ..reasons import Fault, Reason
from ..settings import parameter
from ..stream.second_imu import TopicWatch
from . import imu_input
from .common import declare, on_parameter_change, spinning, uses_sim_time
from .imu_input import Row
from .main import Running
from .outputs import Outputs, Status

# Seconds. The last sample is heard of at most one nap late, so silence is noticed within half a second.
SILENCE = 0.25
# Samples that only trickle in are not silence, yet no answer may stand for longer than this, or three hops.
# Nor are samples used that waited this long for a stalled node.
STALE = 1.0
# Each waking costs CPU. The longest nap is just over half of the default hop.
SHORTEST_NAP, LONGEST_NAP = 0.004, 0.17
# Samples kept from earlier batches: where they came out of order, a window's last one may be among them.
HEADERS_KEPT = 1000
# Estimates take their time from the samples. rclpy would still wake for every tick of a simulator's clock.
WITHOUT_CLOCK = ["--ros-args", "--remap", "/clock:=~/_no_clock"]


@dataclass(frozen=True)
class ClassifierSettings:
    model: str = parameter("", "A model from `terrain train`; empty for the shipped Husky A200 model", live=True)
    hop: int = parameter(DEFAULT_HOP, "Samples between estimates, at the model's rate; at most one window", live=True)
    smoothing: float = parameter(
        DEFAULT_SMOOTHING, "Seconds; more gives a steadier but later label, 0 none", within=(0, 3600), live=True
    )
    mounting_rpy: tuple[float, ...] = parameter(
        AS_TRAINED, "The IMU's roll, pitch and yaw in the frame that the model was trained in, degrees", live=True
    )
    receive: str = parameter(
        "auto", "drain is cheap; subscription uses public rclpy API only", choices=("auto", "drain", "subscription")
    )


class BufferedClassifier:
    """A classifier, and the messages that it was fed, so that each estimate finds its sample's header."""

    def __init__(self, model: Model, settings: ClassifierSettings) -> None:
        self.classifier = Classifier(model, settings.hop, settings.smoothing, settings.mounting_rpy)
        self.stale_after = max(STALE, 3 * settings.hop / model.rate)
        self.pending: list[Row] = []
        self._recent: list[Row] = []
        self._pushed = 0

    @property
    def samples_missing(self) -> int:
        return self.classifier.stream.samples_due - len(self.pending)

    def classify(self) -> list[tuple[Estimate, Header]]:
        rows, self.pending = self.pending, []
        estimates = self.classifier.push(*imu_input.to_arrays(rows))
        rows, self._pushed = self._recent + rows, self._pushed + len(rows)
        self._recent = rows[-HEADERS_KEPT:]
        places = (max((each.stamp_index or 0) - self._pushed, -len(rows)) for each in estimates)
        return [(each, imu_input.header_of(rows[place])) for each, place in zip(estimates, places, strict=True)]


class ClassifierNode(Node):
    def __init__(self) -> None:
        super().__init__("terrain_classifier", cli_args=WITHOUT_CLOCK)
        settings = declare(self, ClassifierSettings)
        model = Model.load(settings.model)
        # Parameters are served on another thread, which only ever replaces `_wanted`.
        self._buffered = self._wanted = BufferedClassifier(model, settings)
        self._input = imu_input.subscribe(self, settings.receive)
        self._topic = self._input.subscription.topic_name
        self._second_imu = TopicWatch(lambda: self.count_publishers(self._topic))
        self._outputs = Outputs(self, model)
        self._status = Status(self, type(self._input).__name__, lambda: self._header_now().stamp)
        self._stalls = StallWatch()
        self._latest = Estimate.reserved(0.0, Reason.FILLING.fault())
        self._last_row: Row = (0, 0, b"")
        self._refusal: Fault | None = None
        self._heard_at = self._published_at = -math.inf
        on_parameter_change(self, settings, self._apply)
        self.get_logger().info(f"listening on {self._topic}")

    def step(self) -> float:
        """Handles what has arrived; returns the seconds until there will be more to do."""
        now = time.monotonic()
        if self._wanted is not self._buffered:
            self._buffered = self._wanted
            self._outputs.announce(self._buffered.classifier.model)
            self._status.forget_shares()
        self._receive(now)
        if self._buffered.samples_missing <= 0:
            self._classify(now)
        silent = now - self._heard_at > SILENCE
        if (no_data := self._overdue(now, silent)) is not None:
            self._publish(now, no_data, self._header_now())
        classifier = self._buffered.classifier
        self._status.report(now, classifier, silent)
        if silent:
            return LONGEST_NAP
        due_in = self._buffered.samples_missing / (classifier.stream.measured_rate or classifier.model.rate)
        wake_at = min(now + due_in, now + LONGEST_NAP, self._heard_at + SILENCE)
        return max(wake_at - time.monotonic(), SHORTEST_NAP)

    def _apply(self, settings: ClassifierSettings, names: Collection[str]) -> None:
        # Setting the same path again reads the file again, as after training anew.
        model = Model.load(settings.model) if "model" in names else self._wanted.classifier.model
        self._wanted = BufferedClassifier(model, settings)

    def _receive(self, now: float) -> None:
        try:
            rows = self._input.take()
        except InputError:
            rows, self._refusal = [], Reason.UNREADABLE.fault(topic=self._topic)
        self._status.samples_received += len(rows)
        # Asked after taking, since a stall may end anywhere in this step.
        if self._stalls.in_backlog(time.monotonic(), STALE):
            self._buffered.pending, self._refusal, self._heard_at = [], Reason.STALLED.fault(), -math.inf
        elif rows:
            self._buffered.pending += rows
            self._heard_at, self._last_row, self._refusal = now, rows[-1], None
        elif self._refusal is not None and self._refusal.reason is Reason.STALLED:
            self._refusal = None

    def _classify(self, now: float) -> None:
        started, rows, classifier = time.perf_counter(), self._buffered.pending, self._buffered.classifier
        estimates = self._buffered.classify()
        self._status.count_work(time.perf_counter() - started, len(estimates))
        frames = (row[2] for row in rows)
        mixed = self._second_imu.is_mixed(now, frames, classifier.stream.measured_rate, classifier.model.rate)
        for estimate, header in estimates:
            self._latest = Estimate.reserved(estimate.stamp, Reason.SECOND_IMU.fault()) if mixed else estimate
            self._publish(now, self._latest, header)
            self._status.count_motion(self._latest, classifier.hop_seconds)

    def _overdue(self, now: float, silent: bool) -> Estimate | None:
        """The `no_data` to publish, if the last answer has stood for too long."""
        waited = now - self._published_at
        if silent and (waited > SILENCE or self._published_at <= self._heard_at):
            reason = Reason.FELL_SILENT if self._status.samples_received else Reason.NEVER_HEARD
            return Estimate.reserved(0.0, self._refusal or reason.fault(topic=self._topic))
        # A slow simulation is no trickle, and its consumers time out on its own clock.
        if waited > self._buffered.stale_after and not uses_sim_time(self):
            trickle = Estimate.reserved(0.0, Reason.TRICKLE.fault(topic=self._topic))
            return self._latest if self._latest.label == NO_DATA else trickle
        return None

    def _header_now(self) -> Header:
        """For what no sample gave rise to. In a simulation, the last sample tells the time."""
        header = imu_input.header_of(self._last_row)
        if not uses_sim_time(self):
            header.stamp = self.get_clock().now().to_msg()
        return header

    def _publish(self, now: float, estimate: Estimate, header: Header) -> None:
        self._outputs.publish(estimate, header)
        self._published_at = now
        self._status.note(now, estimate)


def serve(running: Running) -> None:
    node = ClassifierNode()
    with spinning(node):
        while running():
            time.sleep(node.step())
