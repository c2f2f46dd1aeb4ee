"""What the robot gains: each surface's top speed, and how often it gets it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from terrain_classifier.gait.model_card import speed_caps
from terrain_classifier.gait.profiles import Profiles

from .findings import Findings


class TopSpeed(NamedTuple):
    speed: float | None
    """In m/s, after the caps. Without profiles, the fastest that the surface was trained at, if that is known."""
    share: float | None
    """Of the surface's settled time: at that speed, or without profiles sure and right. None if it was not scored."""
    profile_speed: float | None
    held_by: str | None
    """The surface whose trained speeds set the cap."""
    never_sure: bool


def top_speeds(findings: Findings) -> dict[str, TopSpeed]:
    return _without_profiles(findings) if findings.profiles is None else _under(findings.profiles, findings)


def _without_profiles(findings: Findings) -> dict[str, TopSpeed]:
    never_sure, found = findings.never_sure, {}
    for label in findings.labels:
        fastest = max((high for _, high in findings.model.speeds.get(label, [])), default=None)
        share = 0.0 if label in findings.model.modest else findings.by_surface.get(label, {}).get("sure_and_right")
        found[label] = TopSpeed(fastest, share, None, None, label in never_sure)
    return found


def _under(profiles: Profiles, findings: Findings) -> dict[str, TopSpeed]:
    limits = defaultdict(list)
    for interval in (interval for _, intervals in findings.replays for interval in intervals if interval.settled):
        limits[interval.surface].append(interval.max_speed)

    caps, never_sure, found = speed_caps(profiles, findings.model.speeds), findings.never_sure, {}
    for label in findings.labels:
        wanted, cap = profiles.of(label).max_speed, caps.get(label)
        speed = cap.speed if cap else wanted
        if label in findings.model.modest:
            speed = min(speed, profiles.cautious.max_speed)
        share = float(np.mean(np.array(limits[label]) >= speed)) if limits[label] else None
        found[label] = TopSpeed(speed, share, wanted, cap.set_by if cap else None, label in never_sure)
    return found
