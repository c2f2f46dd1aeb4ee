"""What the adapter knows of the model that the classifier runs."""

from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import String

from ..errors import InputError
from ..gait.model_card import Cap, ModelCard, caps, held_back
from ..gait.profiles import Profiles
from ..gait.settings import AdapterSettings
from ..labels import RESERVED
from .adapter_status import AdapterStatus
from .common import LATCHED, OK, WARN, model_topic

# A publisher that invents labels must not fill the memory.
MOST_LABELS = 64


class AnnouncedModel:
    """An announcement holds until the next, so a classifier that ends lifts no cap."""

    def __init__(self, node: Node, status: AdapterStatus, on_change: Callable[[], None]) -> None:
        self._node, self._topic, self._note, self._on_change = node, model_topic(node), status.note, on_change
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

    def survey(self, profiles: Profiles, settings: AdapterSettings) -> None:
        """Notes whatever about the model holds a limit back, or fails to."""
        card = self._card
        if names := ", ".join(profiles.lacking(self._labels_heard if card is None else card.labels)):
            self._note(OK, "without_profile", f"there is no profile for {names}, which get the cautious one")
        if self._error and self.card(settings) is None:
            self._note(
                WARN, "bad_announcement", f"raising no limit, as the model's announcement is unreadable: {self._error}"
            )
        if self._foreign and settings.cap_to_trained_speeds:
            self._note(
                OK,
                "not_announced",
                f"the classifier announces no model on {self._topic}, so no limit is held to trained speeds",
            )
        if card is None:
            return
        self._note_mistakes(profiles, settings, card)
        if names := ", ".join(profiles.unused(card.labels)):
            self._note(OK, "not_in_model", f"the model lacks {names}, so these profiles are never used")
        if names := ", ".join(card.modest):
            self._note(
                OK,
                "modest",
                f"the model is never sure of {names}, so only a trusted map raises the limit there: record more drives",
            )
        if settings.cap_to_trained_speeds:
            self._note_caps(profiles, card)

    def _note_mistakes(self, profiles: Profiles, settings: AdapterSettings, card: ModelCard) -> None:
        if card.is_unsafe and settings.allow_unsafe_model:
            self._note(
                OK,
                "unsafe_allowed",
                f"the verdict on model {card.id} is unsafe, and allow_unsafe_model lets it raise limits",
            )
        elif card.is_unsafe:
            self._note(
                WARN,
                "unsafe_model",
                f"raising no limit, as the verdict on model {card.id} is unsafe: "
                "train a better one, or set allow_unsafe_model",
            )
        elif held := held_back(profiles, settings.heeded(card)):
            self._note(
                OK,
                "held_back",
                "slower ground is often taken for these, so off a trusted map they get its profile: "
                + ", ".join(f"{name} (by {', '.join(by)})" for name, by in held.items()),
            )

    def _note_caps(self, profiles: Profiles, card: ModelCard) -> None:
        if names := ", ".join(label for label in card.labels if not card.speeds.get(label)):
            self._note(
                OK,
                "without_speeds",
                f"the model knows no trained speeds for {names}, so they cap no limit: train with odometry",
            )
        listed, remedy = _in_words(caps(profiles, card.speeds), card, "m/s")
        if listed:
            self._note(
                OK,
                "capped",
                f"held to the trained speeds: {listed}. On a trusted map, only a surface's own count. "
                f"To lift that, drive {remedy} and train again, or set cap_to_trained_speeds to false",
            )
        listed, remedy = _in_words(caps(profiles, card.turn_rates, "max_turn_rate"), card, "rad/s")
        if listed:
            self._note(
                OK,
                "turns_capped",
                f"held to the trained turn rates: {listed}. To lift that, turn {remedy} and train again",
            )

    def _receive(self, message: String) -> None:
        self._foreign = False
        try:
            self._card, self._error = ModelCard.from_json(message.data), ""
        except InputError as error:
            self._card, self._error = None, str(error)
        self._on_change()


def _in_words(found: dict[str, Cap], card: ModelCard, unit: str) -> tuple[str, str]:
    """The caps on the model's surfaces, and the drives that would lift them."""
    found = {name: cap for name, cap in found.items() if name in card.labels}
    listed = (f"{name} {cap.speed:.2f} {unit} (by {cap.set_by})" for name, cap in found.items())
    steps = {cap.set_by: cap.next_step for cap in sorted(found.values())}
    remedy = (f"on {name} at {low:.3g} to {high:.3g} {unit}" for name, (low, high) in steps.items())
    return ", ".join(listed), ", ".join(remedy)
