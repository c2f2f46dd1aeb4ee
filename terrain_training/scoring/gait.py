"""Forecasts what the gait adapter would do, by running estimates through its own logic."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from terrain_classifier.gait.evidence import ranked
from terrain_classifier.gait.governor import Governor, Thresholds
from terrain_classifier.gait.model_card import ModelCard, speed_caps
from terrain_classifier.gait.profiles import Profile, Profiles

from .driving import Driven
from .settled import is_settled


class Interval(NamedTuple):
    """The time from one estimate to the next."""

    seconds: float
    surface: str
    settled: bool
    needed: Profile
    chosen: Profile
    """Before the speed cap."""
    max_speed: float
    """After it."""

    @property
    def looser(self) -> bool:
        return self.needed.is_stricter_than(self.chosen)

    @property
    def stricter(self) -> bool:
        return not self.looser and self.chosen.is_stricter_than(self.needed)


def forecast(
    profiles: Profiles, model: ModelCard, runs: Iterable[Driven], thresholds: Thresholds | None = None
) -> dict[str, Any]:
    """`model` is the one to deploy. Each run is capped by the speeds of the model that judged it."""
    intervals = [each for run in runs for each in replay(profiles, run, thresholds or Thresholds())]
    return summarised(profiles, model, intervals)


def summarised(profiles: Profiles, model: ModelCard, intervals: list[Interval]) -> dict[str, Any]:
    """A summary that JSON can hold. Shares are of time, before the speed cap; None where there is no such time."""
    by_surface = defaultdict(list)
    for each in intervals:
        by_surface[each.surface].append(each)
    return {
        "dangerous": _dangerous(by_surface),
        **_shares(intervals),
        "surfaces": {surface: _on_surface(own) for surface, own in sorted(by_surface.items())},
        "beyond_training": [
            {"surface": surface, "max_speed": profiles.of(surface).max_speed, "held_to": speed, "set_by": set_by}
            for surface, (speed, set_by) in speed_caps(profiles, model.speeds).items()
            if surface in model.labels
        ],
        "without_speeds": sorted(surface for surface in model.labels if not model.speeds.get(surface)),
        "without_profile": sorted(profiles.lacking({*model.labels, *by_surface})),
        "unused_profiles": sorted(profiles.unused(model.labels)),
    }


def replay(profiles: Profiles, run: Driven, thresholds: Thresholds) -> Iterator[Interval]:
    """A true surface without a profile, such as untaught ground, needs the cautious one."""
    if len(run.estimates) < 2:
        return
    # The verdict follows from what the model would do, so it must not hold the model back here.
    governor = Governor(profiles, thresholds, replace(ModelCard.of(run.model), verdict=None))
    # The usual step, so that a gap in a recording adds no time.
    step = float(np.median(np.diff([estimate.stamp for estimate in run.estimates])))
    for estimate, surface, settled in zip(run.estimates, run.truth.tolist(), is_settled(run).tolist(), strict=True):
        governor.observe(estimate.stamp, ranked(estimate))
        yield Interval(step, surface, settled, profiles.of(surface), governor.uncapped, governor.profile.max_speed)


def _dangerous(by_surface: dict[str, list[Interval]]) -> list[dict[str, Any]]:
    """Each gait that was too loose for a surface; the largest excess of speed first."""
    errors = []
    for surface, own in by_surface.items():
        for gait in sorted({each.chosen.gait for each in own if each.looser}):
            wrong = [each for each in own if each.looser and each.chosen.gait == gait]
            errors.append(
                {
                    "surface": surface,
                    "gait": gait,
                    "safe_speed": own[0].needed.max_speed,
                    "max_speed": max(each.chosen.max_speed for each in wrong),
                    "capped_speed": max(each.max_speed for each in wrong),
                    "seconds": _seconds(wrong),
                    "settled_seconds": _seconds(each for each in wrong if each.settled),
                    "share": _share(wrong, own),
                }
            )
    return sorted(errors, key=lambda error: (error["safe_speed"] - error["max_speed"], -error["seconds"]))


def _on_surface(intervals: list[Interval]) -> dict[str, Any]:
    gaits = Counter(each.chosen.gait for each in intervals)
    return {
        "gait": intervals[0].needed.gait,
        **_shares(intervals),
        "gaits": {gait: _share([each for each in intervals if each.chosen.gait == gait], intervals) for gait in gaits},
        "highest_speed": max(each.max_speed for each in intervals),
    }


def _shares(intervals: list[Interval]) -> dict[str, float | None]:
    settled = [each for each in intervals if each.settled]
    return {
        "seconds": _seconds(intervals),
        "looser": _share([each for each in intervals if each.looser], intervals),
        "looser_settled": _share([each for each in settled if each.looser], settled),
        "stricter": _share([each for each in intervals if each.stricter], intervals),
        "stricter_settled": _share([each for each in settled if each.stricter], settled),
        "capped": _share([each for each in intervals if each.max_speed < each.chosen.max_speed], intervals),
    }


def _share(part: list[Interval], whole: list[Interval]) -> float | None:
    return _seconds(part) / total if (total := _seconds(whole)) else None


def _seconds(intervals: Iterable[Interval]) -> float:
    return float(sum(each.seconds for each in intervals))
