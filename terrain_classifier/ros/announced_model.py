"""What the adapter knows of the model that the classifier runs."""

from collections.abc import Callable, Iterator

from rclpy.node import Node
from std_msgs.msg import String

from ..errors import InputError
from ..gait.model_card import ModelCard, caps, held_back
from ..gait.profiles import Profiles
from ..gait.settings import AdapterSettings
from ..labels import RESERVED
from .adapter_status import Finding, Problem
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

    def card(self, settings: AdapterSettings) -> ModelCard | None:
        """What to go by, less what the settings waive. None while an announcement that matters is awaited."""
        if self._card is None:
            matters = settings.cap_to_trained_speeds or not settings.allow_unsafe_model
            return None if matters and not self._foreign else ModelCard()
        return settings.heeded(self._card)

    def note_classification(self, labels: list[str]) -> None:
        if self._card is not None or self._error:
            return
        self._labels_heard = sorted({*self._labels_heard[:MOST_LABELS], *labels} - set(RESERVED))
        foreign = self._node.count_publishers(self._topic) == 0
        if foreign != self._foreign:
            self._foreign = foreign
            self._on_change()

    def problems(self, profiles: Profiles, settings: AdapterSettings) -> Iterator[Finding]:
        card = self._card
        if names := profiles.lacking(self._labels_heard if card is None else card.labels):
            yield Problem.WITHOUT_PROFILE, {"names": ", ".join(names)}
        if self._error and self.card(settings) is None:
            yield Problem.BAD_ANNOUNCEMENT, {"error": self._error}
        if self._foreign and settings.cap_to_trained_speeds:
            yield Problem.NOT_ANNOUNCED, {"topic": self._topic}
        if card is None:
            return
        if card.is_unsafe:
            yield Problem.UNSAFE_ALLOWED if settings.allow_unsafe_model else Problem.UNSAFE_MODEL, {"id": card.id}
        elif held := held_back(profiles, settings.heeded(card)):
            yield Problem.HELD_BACK, {"names": ", ".join(f"{name} (by {', '.join(by)})" for name, by in held.items())}
        if names := profiles.unused(card.labels):
            yield Problem.NOT_IN_MODEL, {"names": ", ".join(names)}
        if card.modest:
            yield Problem.MODEST, {"names": ", ".join(card.modest)}
        if settings.cap_to_trained_speeds:
            yield from _caps(profiles, card)

    def _receive(self, message: String) -> None:
        self._foreign = False
        try:
            self._card, self._error = ModelCard.from_json(message.data), ""
        except InputError as error:
            self._card, self._error = None, str(error)
        self._on_change()


def _caps(profiles: Profiles, card: ModelCard) -> Iterator[Finding]:
    if names := [label for label in card.labels if not card.speeds.get(label)]:
        yield Problem.WITHOUT_SPEEDS, {"names": ", ".join(names)}
    for problem, found, unit in [
        (Problem.CAPPED, caps(profiles, card.speeds), "m/s"),
        (Problem.TURNS_CAPPED, caps(profiles, card.turn_rates, "max_turn_rate"), "rad/s"),
    ]:
        if found := {name: cap for name, cap in found.items() if name in card.labels}:
            listed = (f"{name} {cap.speed:.2f} {unit} (by {cap.set_by})" for name, cap in found.items())
            steps = {cap.set_by: cap.next_step for cap in sorted(found.values())}
            remedy = (f"on {name} at {low:.3g} to {high:.3g} {unit}" for name, (low, high) in steps.items())
            yield problem, {"caps": ", ".join(listed), "remedy": ", ".join(remedy)}
