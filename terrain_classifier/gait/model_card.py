"""What the classifier announces of its model, and how that holds the profiles back."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field, fields
from typing import Any, NamedTuple

from ..errors import InputError
from ..model import Model
from .profiles import Profile, Profiles

Speeds = Mapping[str, Sequence[Sequence[float]]]
"""For each surface, the (low, high) ranges that training covered. A surface may be missing."""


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

    @property
    def is_unsafe(self) -> bool:
        return self.verdict == "unsafe"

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
            return cls(
                _names(content["labels"]),
                _ranges(content["speeds"]),
                _ranges(content.get("turn_rates", {})),
                _names(content.get("modest", [])),
                *(content.get(key) for key in ("verdict", "id", "trained_on")),
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"it is not JSON with `labels` and `speeds` ({error!r})") from error


def _names(entry: Any) -> tuple[str, ...]:
    return tuple(str(name) for name in entry)


def _ranges(entry: Any) -> Speeds:
    ranges = {label: [(float(low), float(high)) for low, high in covered] for label, covered in entry.items()}
    if not all(low <= high for covered in ranges.values() for low, high in covered):
        raise ValueError("a range is not [low, high]")
    return ranges


# A robot passes through every speed below its limit. So training counts only as far as it rises from the cautious
# limit without a gap, and a gap is a step to more than this multiple.
WIDEST_STEP = 2.0


class Cap(NamedTuple):
    speed: float
    """In m/s, or in rad/s for turning."""
    set_by: str
    """The surface whose training goes no faster."""


@dataclass(frozen=True)
class CappedProfile(Profile):
    """A profile with its caps as two more limits. They are weighed like the others, so the speed does not hunt."""

    trained_speed: float
    trained_turn_rate: float

    @property
    def limits(self) -> tuple[float, ...]:
        return (*super().limits, self.trained_speed, self.trained_turn_rate)

    @classmethod
    def of(cls, profile: Profile, speed: Cap | None = None, turn: Cap | None = None) -> "CappedProfile":
        caps = speed.speed if speed else profile.max_speed, turn.speed if turn else profile.max_turn_rate
        return cls(*astuple(profile), *caps)  # type: ignore[call-arg]

    def as_profile(self, capped: bool) -> Profile:
        speed, turn = (self.trained_speed, self.trained_turn_rate) if capped else (self.max_speed, self.max_turn_rate)
        accelerations = self.max_acceleration, self.max_turn_acceleration
        return Profile(self.gait, speed, self.max_sideways_speed, turn, *accelerations)


def speed_caps(profiles: Profiles, speeds: Speeds) -> dict[str, Cap]:
    """For each surface whose profile goes faster than training covered, the speed to keep to instead."""
    return _caps(profiles, speeds, lambda profile: profile.max_speed)


def turn_caps(profiles: Profiles, turn_rates: Speeds) -> dict[str, Cap]:
    """The same for the rate of turn."""
    return _caps(profiles, turn_rates, lambda profile: profile.max_turn_rate)


def capped_profiles(profiles: Profiles, card: ModelCard) -> dict[str, CappedProfile]:
    """For each surface that the profiles or the model name."""
    speeds, turns = speed_caps(profiles, card.speeds), turn_caps(profiles, card.turn_rates)
    return {
        surface: CappedProfile.of(profiles.of(surface), speeds.get(surface), turns.get(surface))
        for surface in (*profiles.surfaces, *card.labels)
    }


def _caps(profiles: Profiles, covered: Speeds, limit_of: Callable[[Profile], float]) -> dict[str, Cap]:
    cautious, caps = limit_of(profiles.cautious), {}
    reached = {surface: list(_without_gap(ranges, cautious)) for surface, ranges in covered.items() if ranges}
    for surface in (*profiles.surfaces, *covered):
        profile = profiles.of(surface)
        to_notice = [other for other in reached if other == surface or profiles.of(other).is_stricter_than(profile)]
        highest = _highest_covered(limit_of(profile), {other: reached[other] for other in to_notice}, cautious)
        if highest.set_by:
            caps[surface] = highest
    return caps


def _without_gap(ranges: Iterable[Sequence[float]], reach: float) -> Iterator[Sequence[float]]:
    for low, high in sorted(map(tuple, ranges)):
        if low > WIDEST_STEP * reach:
            return
        reach = max(reach, high)
        yield low, high


def _highest_covered(limit: float, covered: Speeds, least: float) -> Cap:
    """Steps down from `limit`, but not below `least`, until it lies inside a range of every surface."""
    for surface, ranges in covered.items():
        reach = max([least, *(high for low, high in ranges if low <= limit)])
        if reach < limit:
            lower = _highest_covered(reach, covered, least)
            return lower if lower.set_by else Cap(reach, surface)
    return Cap(limit, "")
