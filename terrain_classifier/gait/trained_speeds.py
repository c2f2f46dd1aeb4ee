"""Keeps profiles within the speeds that the model was trained at. Beyond them, it cannot be trusted to notice ice."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from ..errors import InputError
from .profiles import Profiles

Speeds = Mapping[str, Sequence[Sequence[float]]]
"""For each surface, the (low, high) ranges in m/s that training covered. A surface may be missing."""


@dataclass(frozen=True)
class ModelCard:
    """What the adapter needs to know of the model that the classifier runs."""

    labels: Sequence[str]
    speeds: Speeds

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "ModelCard":
        try:
            content = json.loads(text)
            ranges = content["speeds"].items()
            speeds = {label: [(float(low), float(high)) for low, high in covered] for label, covered in ranges}
            if not all(low <= high for covered in speeds.values() for low, high in covered):
                raise ValueError("a range is not [low, high]")
            return cls([str(label) for label in content["labels"]], speeds)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"it is not JSON with `labels` and `speeds` ({error!r})") from error


class Cap(NamedTuple):
    speed: float
    set_by: str
    """The surface whose training goes no faster."""


def speed_caps(profiles: Profiles, speeds: Speeds) -> dict[str, Cap]:
    """For each surface whose profile goes faster than training covered, the speed to keep to instead."""
    caps = {}
    for surface, profile in profiles.surfaces.items():
        to_notice = [other for other in speeds if other == surface or profiles.of(other).is_stricter_than(profile)]
        covered = _highest_covered(profile.max_speed, {other: speeds[other] for other in to_notice})
        speed = max(covered.speed, profiles.cautious.max_speed)
        if speed < profile.max_speed:
            caps[surface] = Cap(speed, covered.set_by)
    return caps


def slowed(profiles: Profiles, max_speeds: Mapping[str, float]) -> Profiles:
    """The profiles, with each listed surface no faster than its speed."""
    surfaces = {
        surface: replace(profile, max_speed=min(profile.max_speed, max_speeds.get(surface, profile.max_speed)))
        for surface, profile in profiles.surfaces.items()
    }
    return Profiles(profiles.cautious, surfaces)


def _highest_covered(limit: float, speeds: Speeds) -> Cap:
    """Steps down from `limit` until it lies neither above any surface's ranges nor in a gap between them."""
    for surface, ranges in speeds.items():
        reach = max((high for low, high in ranges if low <= limit), default=limit)
        if reach < limit:
            lower = _highest_covered(reach, speeds)
            return lower if lower.set_by else Cap(reach, surface)
    return Cap(limit, "")
