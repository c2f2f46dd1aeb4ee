"""What the adapter knows of the model that the classifier runs."""

from collections.abc import Callable, Iterator
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String

from ..errors import InputError
from ..gait.governor import Governor
from ..gait.trained_speeds import ModelCard, Speeds
from ..labels import RESERVED
from .adapter_status import Problem
from .outputs import LATCHED, model_topic

# A publisher that invents labels must not fill the memory.
MOST_LABELS = 64


class AnnouncedModel:
    """An announcement holds until the next, so a classifier that ends lifts no cap."""

    def __init__(self, node: Node, on_change: Callable[[], None]) -> None:
        self._node, self._topic, self._on_change = node, model_topic(node), on_change
        self._card: ModelCard | None = None
        self._error = ""
        self._foreign = False
        self._labels_heard: list[str] = []
        node.create_subscription(String, self._topic, self._receive, LATCHED)

    @property
    def speeds(self) -> Speeds | None:
        """None while an announcement is awaited; empty for a classifier that makes none."""
        if self._card is not None:
            return self._card.speeds
        return {} if self._foreign else None

    def note_classification(self, labels: list[str]) -> None:
        if self._card is not None or self._error:
            return
        self._labels_heard = sorted({*self._labels_heard[:MOST_LABELS], *labels} - set(RESERVED))
        foreign = self._node.count_publishers(self._topic) == 0
        if foreign != self._foreign:
            self._foreign = foreign
            self._on_change()

    def problems(self, governor: Governor, capping: bool) -> Iterator[tuple[Problem, dict[str, Any]]]:
        profiles = governor.profiles
        labels = self._labels_heard if self._card is None else self._card.labels
        if names := profiles.lacking(labels):
            yield Problem.WITHOUT_PROFILE, {"names": ", ".join(names)}
        if self._card is not None and (names := profiles.unused(labels)):
            yield Problem.NOT_IN_MODEL, {"names": ", ".join(names)}
        if not capping:
            return
        if self._error:
            yield Problem.BAD_ANNOUNCEMENT, {"error": self._error}
        if self._foreign:
            yield Problem.NOT_ANNOUNCED, {"topic": self._topic}
        if self._card is not None and (names := [label for label in labels if not self._card.speeds.get(label)]):
            yield Problem.WITHOUT_SPEEDS, {"names": ", ".join(names)}
        caps = [(name, cap) for name, cap in governor.caps.items() if name in labels]
        if caps:
            listed = (f"{name} {cap.speed:.2f} m/s (by {cap.set_by})" for name, cap in caps)
            yield Problem.CAPPED, {"caps": ", ".join(listed)}

    def _receive(self, message: String) -> None:
        self._foreign = False
        try:
            self._card, self._error = ModelCard.from_json(message.data), ""
        except InputError as error:
            self._card, self._error = None, str(error)
        self._on_change()
