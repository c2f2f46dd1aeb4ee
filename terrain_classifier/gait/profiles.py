"""Gait profiles and the YAML file that maps surfaces to them."""

import math
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import yaml

from ..errors import InputError
from ..labels import RESERVED, normalise

P = TypeVar("P", bound="Profile")


@dataclass(frozen=True)
class Profile:
    gait: str
    max_speed: float
    max_sideways_speed: float
    max_turn_rate: float
    max_acceleration: float
    max_turn_acceleration: float
    max_deceleration: float = math.inf
    """How fast a falling limit may slow the robot."""

    @cached_property
    def limits(self) -> tuple[float, ...]:
        """Every field after the gait's name."""
        return tuple(getattr(self, field.name) for field in fields(self)[1:])

    def is_stricter_than(self, other: "Profile") -> bool:
        """In any one limit."""
        return any(own < others for own, others in zip(self.limits, other.limits, strict=True))

    def with_limits(self: P, limits: Iterable[float]) -> P:
        return type(self)(self.gait, *limits)


# The same few profiles are combined several times for each estimate.
@lru_cache(maxsize=1024)
def strictest(*profiles: P) -> P:
    """The lowest of each limit, under the gait name of the slowest profile."""
    slowest = min(profiles, key=lambda profile: profile.limits)
    return slowest.with_limits(map(min, zip(*(profile.limits for profile in profiles), strict=True)))


@lru_cache(maxsize=1024)
def loosest(*profiles: P) -> P:
    """The highest of each limit, under the gait name of the fastest profile."""
    fastest = max(profiles, key=lambda profile: profile.limits)
    return fastest.with_limits(map(max, zip(*(profile.limits for profile in profiles), strict=True)))


@dataclass(frozen=True)
class Profiles:
    cautious: Profile
    surfaces: dict[str, Profile]

    def of(self, surface: str) -> Profile:
        return self.surfaces.get(surface, self.cautious)

    def lacking(self, labels: Iterable[str]) -> list[str]:
        """The labels that have no profile."""
        return [label for label in labels if label not in self.surfaces]

    def unused(self, labels: Collection[str]) -> list[str]:
        """The profiles of none of the labels."""
        return [name for name in self.surfaces if name not in labels]


class _Loader(yaml.BaseLoader):
    """Leaves every value as text, so a gait named `off` stays one, and refuses a key given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping: dict[Any, Any] = {}
        for key_node, value_node in node.value:
            key = normalise(str(key_node.value)) or str(key_node.value)
            if key in mapping:
                raise InputError(f"line {key_node.start_mark.line + 1}: {key} is given twice")
            mapping[key] = self.construct_object(value_node, deep)
        inherited = mapping.pop("<<", {})
        return inherited | mapping if isinstance(inherited, dict) else mapping


def load_profiles(path: Path) -> Profiles:
    try:
        content = yaml.load(path.read_bytes(), _Loader)
        if not isinstance(content, dict) or set(content) != {"cautious", "surfaces"}:
            raise InputError("it needs exactly the sections `cautious` and `surfaces`")
        if not isinstance(content["surfaces"], dict):
            raise InputError("`surfaces` must map surface names to profiles")
        if reserved := [name for name in content["surfaces"] if name in RESERVED]:
            raise InputError(f"{reserved[0]} is not a surface; the cautious profile covers it")
        cautious = _profile("cautious", content["cautious"], math.inf)
        if cautious.max_speed == 0:
            raise InputError("cautious: max_speed must be above 0, or a standing robot could never move off")
        surfaces = content["surfaces"].items()
        return Profiles(cautious, {name: _profile(name, entry, cautious.max_deceleration) for name, entry in surfaces})
    except (InputError, OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot use the gait profiles {path}: {' '.join(str(error).split())}") from error


def _profile(name: str, entry: Any, max_deceleration: float) -> Profile:
    """`max_deceleration` holds unless the entry has its own."""
    keys = [field.name for field in fields(Profile)]
    given = list(entry) if isinstance(entry, dict) else []
    problems = [f"{key} is not a setting" for key in given if key not in keys]
    problems += [f"{key} is missing" for key in keys[:-1] if key not in given]
    if problems:
        raise InputError(f"{name}: {', '.join(problems)}")
    if not isinstance(entry["gait"], str) or not entry["gait"]:
        raise InputError(f"{name}: gait must be a name")
    limits = {key: _limit(name, key, entry[key]) for key in keys[1:] if key in entry}
    return Profile(entry["gait"], **{"max_deceleration": max_deceleration} | limits)


def _limit(name: str, key: str, text: Any) -> float:
    may_be_zero = "celeration" not in key
    with suppress(TypeError, ValueError):
        if 0 < float(text) < 1e6 or (float(text) == 0 and may_be_zero):
            return float(text)
    least = "0 or more" if may_be_zero else "above 0"
    raise InputError(f"{name}: {key} must be a number {least}, such as 0.5, not {text!r}")
