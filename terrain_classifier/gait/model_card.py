"""What the classifier announces of its model, and how that holds the profiles back.

Two things do. A model may miss ice at a speed at which it never met ice, so speeds are capped to what training covered.
And a surface that slower ground is too often taken for gets no more than that ground's profile.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import NamedTuple

from ..errors import InputError
from ..model.file import are_ranges_by_label, are_shares
from ..model.model import Model, as_ranges
from .profiles import Profile, Profiles, strictest

Speeds = Mapping[str, Sequence[Sequence[float]]]
"""For each surface, the (low, high) ranges that training covered. A surface may be missing."""

# A robot passes through every speed below its limit. So training counts only as far as it rises from the cautious
# limit without a gap, and a gap is a step to more than this multiple.
WIDEST_STEP = 2.0
# The share of a surface's time for which the model may be sure that it is a faster one.
TOLERATED_MISTAKES = 0.05


@dataclass(frozen=True)
class ModelCard:
    """The fields are those of `Model`. The empty card stands for a classifier that announces nothing."""

    labels: Sequence[str] = ()
    speeds: Speeds = field(default_factory=dict)
    turn_rates: Speeds = field(default_factory=dict)
    modest: Sequence[str] = ()
    verdict: str | None = None
    id: str | None = None
    trained_on: str | None = None
    mistakes: Mapping[str, Mapping[str, float]] | None = None

    @property
    def is_unsafe(self) -> bool:
        """Only a model that does not list its mistakes is judged as a whole, by its verdict."""
        return self.verdict == "unsafe" and self.mistakes is None

    @classmethod
    def of(cls, model: "Model | ModelCard") -> "ModelCard":
        return cls(*(getattr(model, each.name) for each in fields(cls)))

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "ModelCard":
        """Only `labels` and `speeds` are required."""
        try:
            content = json.loads(text)
            card = cls(**{each.name: content[each.name] for each in fields(cls) if each.name in content})
            if not (
                all(map(are_ranges_by_label, (content["speeds"], card.turn_rates)))
                and are_shares(card.mistakes or {}, 2)
            ):
                raise ValueError("a range is not [low, high], or a mistake's share is not 0 to 1")
            card = replace(card, speeds=as_ranges(card.speeds), turn_rates=as_ranges(card.turn_rates))
            return replace(card, labels=tuple(map(str, content["labels"])), modest=tuple(map(str, card.modest)))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"it is not JSON with `labels` and `speeds` ({error!r})") from error


class Cap(NamedTuple):
    speed: float
    """In m/s, or in rad/s for turning."""
    set_by: str
    """The surface whose training goes no faster."""
    next_step: tuple[float, float]
    """The speeds to drive on that surface to lift the cap."""


@dataclass(frozen=True)
class CappedProfile(Profile):
    """A profile with its caps as two more limits. They are weighed like the others, so the speed does not hunt."""

    trained_speed: float = math.inf
    trained_turn_rate: float = math.inf

    @classmethod
    def of(cls, profile: Profile, speed: Cap | None = None, turn: Cap | None = None) -> "CappedProfile":
        trained_speed = min(profile.max_speed, speed.speed if speed else math.inf)
        trained_turn_rate = min(profile.max_turn_rate, turn.speed if turn else math.inf)
        return cls(profile.gait, *(*profile.limits, trained_speed, trained_turn_rate))

    @cached_property
    def uncapped(self) -> Profile:
        return Profile(self.gait, *self.limits[:-2])

    @cached_property
    def capped(self) -> Profile:
        return replace(self.uncapped, max_speed=self.trained_speed, max_turn_rate=self.trained_turn_rate)


def caps(profiles: Profiles, covered: Speeds, limit: str = "max_speed", own_only: bool = False) -> dict[str, Cap]:
    """For each surface whose `limit` goes beyond what training covered, on it or on a surface that it is too fast for.

    No cap is below the cautious profile. With `own_only`, other surfaces set none.
    """
    cautious, found = getattr(profiles.cautious, limit), {}
    reached = {surface: _reach(ranges, cautious) for surface, ranges in covered.items() if ranges}
    for surface in (*profiles.surfaces, *covered):
        wanted = getattr(profiles.of(surface), limit)
        bounds = [
            (reach if other == surface else max(reach, getattr(profiles.of(other), limit)), other)
            for other, reach in reached.items()
            if other == surface or not own_only
        ]
        speed, set_by = min(bounds, default=(wanted, ""))
        if speed < wanted:
            reach = reached[set_by]
            found[surface] = Cap(speed, set_by, (reach, min(wanted, WIDEST_STEP * reach) or wanted))
    return found


def _reach(ranges: Sequence[Sequence[float]], reach: float) -> float:
    for low, high in sorted(map(tuple, ranges)):
        if low <= WIDEST_STEP * reach:
            reach = max(reach, high)
    return reach


def held_back(profiles: Profiles, card: ModelCard) -> dict[str, list[str]]:
    """Each surface that stricter ground is too often taken for, with that ground. An `unsafe` model names none."""
    if card.is_unsafe:
        return {surface: [] for surface in (*profiles.surfaces, *card.labels)}
    found: dict[str, list[str]] = {}
    for true, claims in (card.mistakes or {}).items():
        dangerous = {
            name: share for name, share in claims.items() if profiles.of(true).is_stricter_than(profiles.of(name))
        }
        # The commonest claims are held back, until the rest are tolerable.
        while sum(dangerous.values()) > TOLERATED_MISTAKES:
            claimed = max(dangerous, key=dangerous.__getitem__)
            found.setdefault(claimed, []).append(true)
            del dangerous[claimed]
    return found


def capped_profiles(profiles: Profiles, card: ModelCard, mapped: bool = False) -> dict[str, CappedProfile]:
    """What each surface allows under this model. On `mapped` ground, only its own trained speeds hold it back."""
    speeds, turns = (
        caps(profiles, card.speeds, own_only=mapped),
        caps(profiles, card.turn_rates, "max_turn_rate", mapped),
    )
    allowed = {surface: profiles.of(surface) for surface in (*profiles.surfaces, *card.labels)}
    for surface, mistaken in ({} if mapped else held_back(profiles, card)).items():
        allowed[surface] = strictest(
            *(map(profiles.of, mistaken) if mistaken else [profiles.cautious]), profiles.of(surface)
        )
    return {name: CappedProfile.of(profile, speeds.get(name), turns.get(name)) for name, profile in allowed.items()}
