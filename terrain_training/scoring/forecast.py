"""Forecasts the speed that the gait adapter would allow, by running estimates through its own logic."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from terrain_classifier import Estimate, InputError
from terrain_classifier.gait.evidence import ranked
from terrain_classifier.gait.governor import Governor, SiteLimit
from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.gait.profiles import Profile, Profiles, load_profiles
from terrain_classifier.gait.settings import AdapterSettings
from terrain_classifier.labels import STATIONARY
from terrain_classifier.numerics import runs, true_runs

# Errors in the first seconds on a surface are the delay of noticing it.
SETTLING_SECONDS = 5.0


class Interval(NamedTuple):
    """The time from one estimate to the next."""

    seconds: float
    surface: str
    """The true one, or empty."""
    settled: bool
    moving: bool
    needed: Profile
    """A surface without a profile, such as untaught ground, needs the cautious one."""
    chosen: Profile
    """Before the caps."""
    max_speed: float
    """After them."""

    @property
    def looser(self) -> bool:
        return self.needed.is_stricter_than(self.chosen)

    @property
    def capped(self) -> bool:
        return self.max_speed < self.chosen.max_speed

    @property
    def stricter(self) -> bool:
        return not self.looser and self.chosen.is_stricter_than(self.needed)


Replay = list[Interval]


@dataclass(frozen=True)
class Gain:
    gain: float | None
    """0 is always cautious, and 1 a perfect classifier. None if no scored surface allows more than caution."""
    too_fast: float | None
    """The share of the slowest surface's time in which more than its speed is allowed. None if it was not driven."""
    too_fast_metres: float | None
    """The distance so driven at each entry."""
    times_cautious: float
    """The mean speed against the cautious one, with equal time on each surface."""
    ideal_times_cautious: float
    mean_speeds: dict[str, float]
    """Allowed on each surface, up to its own."""
    changes_per_minute: float


@dataclass(frozen=True)
class AdapterSetup:
    profiles: Profiles
    settings: AdapterSettings = AdapterSettings()

    @classmethod
    def load(cls, profiles: Path | None, parameters: Path | None) -> "AdapterSetup | None":
        """From --gait-profiles and --gait-params. Without the first, the second must name the profiles."""
        settings = AdapterSettings.from_file(parameters) if parameters else AdapterSettings()
        if parameters and not (profiles or settings.profiles):
            raise InputError(f"{parameters} names no `profiles`: give --gait-profiles too")
        if not (profiles or parameters):
            return None
        return cls(load_profiles(profiles) if profiles else settings.load_profiles(), settings)

    def replay(
        self, card: ModelCard, estimates: Sequence[Estimate], truth: np.ndarray, site: dict[str, float] | None = None
    ) -> Replay:
        """`truth` is the surface at each estimate. `site` is the speed at which a trusted map has each surface."""
        thresholds = replace(self.settings.thresholds, trust_site_map=site is not None)
        governor, intervals = Governor(self.profiles, thresholds, self.settings.heeded(card)), []
        stamps = np.array([estimate.stamp for estimate in estimates])
        # The usual step, so that a gap in a recording adds no time.
        step = float(np.median(np.diff(stamps))) if len(stamps) > 1 else 0.0
        for estimate, surface, settled in zip(estimates, truth.tolist(), is_settled(stamps, truth), strict=True):
            limit = (site or {}).get(surface)
            governor.note_site_limit(SiteLimit(limit) if limit else None)
            governor.observe(estimate.stamp, ranked(estimate))
            speed, moving = (
                min(governor.profile.max_speed, limit or np.inf),
                STATIONARY not in (estimate.label, surface),
            )
            intervals.append(
                Interval(step, surface, settled, moving, self.profiles.of(surface), governor.uncapped, speed)
            )
        return intervals

    def gain(
        self, replays: Sequence[Replay], labels: Sequence[str], tops: dict[str, float] | None = None
    ) -> Gain | None:
        """Of the labelled time in motion; None if there is none. No surface gains beyond its entry in `tops`."""
        profiles, slowest = self.profiles, self.slowest(labels)
        intervals = [each for replay in replays for each in replay if each.moving and each.surface and each.seconds]
        if not intervals:
            return None
        surfaces, seconds, speeds = map(
            np.array, zip(*((m.surface, m.seconds, m.max_speed) for m in intervals), strict=True)
        )
        own = {surface: profiles.of(surface).max_speed for surface in sorted(set(surfaces.tolist()))}
        means = {
            name: float(
                np.average(np.minimum(speeds, (tops or own).get(name, top)), weights=seconds * (surfaces == name))
            )
            for name, top in own.items()
        }
        cautious = sum(min(top, profiles.cautious.max_speed) for top in own.values()) or profiles.cautious.max_speed
        allowed, ideal = sum(means.values()), sum(own.values())

        on_slowest = np.isin(surfaces, slowest)
        too_fast = on_slowest & (speeds > profiles.of(slowest[0]).max_speed)
        entries = sum(len(true_runs(np.isin([each.surface for each in replay], slowest))) for replay in replays)
        changes = sum(len(runs(np.array([each.chosen.gait for each in replay]))[1:]) for replay in replays)
        return Gain(
            gain=max(0.0, (allowed - cautious) / (ideal - cautious)) if ideal > cautious else None,
            too_fast=float(seconds[too_fast].sum() / seconds[on_slowest].sum()) if on_slowest.any() else None,
            too_fast_metres=float((seconds * speeds)[too_fast].sum() / entries) if on_slowest.any() else None,
            times_cautious=allowed / cautious,
            ideal_times_cautious=ideal / cautious,
            mean_speeds=means,
            changes_per_minute=60 * changes / float(seconds.sum()),
        )

    def slowest(self, surfaces: Sequence[str]) -> list[str]:
        least = min(self.profiles.of(surface).max_speed for surface in surfaces)
        return [surface for surface in surfaces if self.profiles.of(surface).max_speed == least]

    def map_that_misses_the_slowest(self, surfaces: Sequence[str]) -> dict[str, float]:
        """A map that is right, but has the slowest surface as the fastest: that ice is new."""
        speeds = {surface: self.profiles.of(surface).max_speed for surface in surfaces}
        return speeds | dict.fromkeys(self.slowest(surfaces), max(speeds.values()))


def is_settled(stamps: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """A mask of the estimates that come SETTLING_SECONDS or more after the last change of surface."""
    settled = np.ones(len(stamps), dtype=bool)
    for run in runs(truth)[1:]:
        settled[run] = stamps[run] - stamps[run.start] >= SETTLING_SECONDS
    return settled


@dataclass(frozen=True)
class TooLoose:
    """One gait on one surface that it does not suit."""

    surface: str
    gait: str
    safe_speed: float
    max_speed: float
    capped_speed: float
    seconds: float
    settled_seconds: float
    share: float | None


@dataclass(frozen=True)
class GaitShares:
    """The gait against the true surface's profile, before the caps. A share is None where there is no such time."""

    intervals: Sequence[Interval]

    @property
    def seconds(self) -> float:
        return sum(each.seconds for each in self.intervals)

    def share(self, holds: str, settled: bool = False) -> float | None:
        """Of the time in which the gait is "looser", "stricter" or "capped"."""
        counted = [each for each in self.intervals if each.settled or not settled]
        total = sum(each.seconds for each in counted)
        return sum(each.seconds for each in counted if getattr(each, holds)) / total if total else None

    @property
    def gaits(self) -> dict[str, float]:
        counts = Counter(each.chosen.gait for each in self.intervals)
        return {gait: count / len(self.intervals) for gait, count in counts.items()}

    @cached_property
    def surfaces(self) -> dict[str, "GaitShares"]:
        names = sorted({each.surface for each in self.intervals})
        return {name: GaitShares([each for each in self.intervals if each.surface == name]) for name in names}

    @property
    def dangerous(self) -> list[TooLoose]:
        """The largest excess of speed first."""
        found = []
        for surface, own in self.surfaces.items():
            for gait in sorted({each.chosen.gait for each in own.intervals if each.looser}):
                wrong = [each for each in own.intervals if each.looser and each.chosen.gait == gait]
                speeds = max(each.chosen.max_speed for each in wrong), max(each.max_speed for each in wrong)
                seconds, settled = GaitShares(wrong).seconds, sum(each.seconds for each in wrong if each.settled)
                share = seconds / own.seconds if seconds else None
                found.append(TooLoose(surface, gait, wrong[0].needed.max_speed, *speeds, seconds, settled, share))
        return sorted(found, key=lambda error: (error.safe_speed - error.max_speed, -error.seconds))
