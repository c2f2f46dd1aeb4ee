"""Forecasts what the gait adapter would do, by running estimates through its own logic."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from terrain_classifier.gait.evidence import ranked
from terrain_classifier.gait.governor import Governor
from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.gait.policy import Thresholds
from terrain_classifier.gait.profiles import Profile, Profiles
from terrain_classifier.gait.trained_speeds import speed_caps

from .driving import Driven
from .settled import is_settled


class Moment(NamedTuple):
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
    moments = [moment for run in runs for moment in replay(profiles, run, thresholds or Thresholds())]
    return summarised(profiles, model, moments)


def summarised(profiles: Profiles, model: ModelCard, moments: list[Moment]) -> dict[str, Any]:
    """A summary that JSON can hold. Shares are of time, before the speed cap; None where there is no such time."""
    by_surface = defaultdict(list)
    for moment in moments:
        by_surface[moment.surface].append(moment)
    return {
        "dangerous": _dangerous(by_surface),
        **_shares(moments),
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


def replay(profiles: Profiles, run: Driven, thresholds: Thresholds) -> Iterator[Moment]:
    """A true surface without a profile, such as untaught ground, needs the cautious one."""
    if len(run.estimates) < 2:
        return
    # The verdict follows from what the model would do, so it must not hold the model back here.
    governor = Governor(profiles, thresholds, replace(ModelCard.of(run.model), verdict=None))
    # The usual step, so that a gap in a recording adds no time.
    step = float(np.median(np.diff([estimate.stamp for estimate in run.estimates])))
    for estimate, surface, settled in zip(run.estimates, run.truth.tolist(), is_settled(run).tolist(), strict=True):
        governor.observe(estimate.stamp, ranked(estimate))
        yield Moment(step, surface, settled, profiles.of(surface), governor.uncapped, governor.profile.max_speed)


def _dangerous(by_surface: dict[str, list[Moment]]) -> list[dict[str, Any]]:
    """Each gait that was too loose for a surface; the largest excess of speed first."""
    errors = []
    for surface, own in by_surface.items():
        for gait in sorted({moment.chosen.gait for moment in own if moment.looser}):
            wrong = [moment for moment in own if moment.looser and moment.chosen.gait == gait]
            errors.append(
                {
                    "surface": surface,
                    "gait": gait,
                    "safe_speed": own[0].needed.max_speed,
                    "max_speed": max(moment.chosen.max_speed for moment in wrong),
                    "capped_speed": max(moment.max_speed for moment in wrong),
                    "seconds": _seconds(wrong),
                    "settled_seconds": _seconds(moment for moment in wrong if moment.settled),
                    "share": _share(wrong, own),
                }
            )
    return sorted(errors, key=lambda error: (error["safe_speed"] - error["max_speed"], -error["seconds"]))


def _on_surface(moments: list[Moment]) -> dict[str, Any]:
    gaits = Counter(moment.chosen.gait for moment in moments)
    return {
        "gait": moments[0].needed.gait,
        **_shares(moments),
        "gaits": {gait: _share([m for m in moments if m.chosen.gait == gait], moments) for gait in gaits},
        "highest_speed": max(moment.max_speed for moment in moments),
    }


def _shares(moments: list[Moment]) -> dict[str, float | None]:
    settled = [moment for moment in moments if moment.settled]
    return {
        "seconds": _seconds(moments),
        "looser": _share([moment for moment in moments if moment.looser], moments),
        "looser_settled": _share([moment for moment in settled if moment.looser], settled),
        "stricter": _share([moment for moment in moments if moment.stricter], moments),
        "stricter_settled": _share([moment for moment in settled if moment.stricter], settled),
        "capped": _share([moment for moment in moments if moment.max_speed < moment.chosen.max_speed], moments),
    }


def _share(part: list[Moment], whole: list[Moment]) -> float | None:
    return _seconds(part) / total if (total := _seconds(whole)) else None


def _seconds(moments: Iterable[Moment]) -> float:
    return float(sum(moment.seconds for moment in moments))
