"""What to record next: a few drives, those that unlock most first."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from terrain_classifier.gait.model_card import Cap, speed_caps
from terrain_classifier.labels import STATIONARY

from ..dataset.speeds import BAND_WIDTH, LEAST_SECONDS, Range, covered_speeds, holes
from .findings import Findings
from .moments import DANGEROUS, Moment
from .verdict import LEAST_DRIVES, LEAST_USEFUL, Flaw, Ruling

MOST_STEPS = 5
ENOUGH_DRIVES = 5
# A drive may go this much faster than any before it on that surface: in m/s, or as a share if that is more.
STEP, STEP_SHARE = 0.2, 0.25
SHORTEST_SECONDS = 60


class Purpose(IntEnum):
    """From the one that unlocks most. In lower case, the names are those of `--json`."""

    TEACH = auto()
    """The model lacks the surface."""
    SAFETY = auto()
    """Mistakes there make it unsafe, which holds every surface back."""
    SURE = auto()
    """It has too few drives to be sure there."""
    PROOF = auto()
    """Too few drives for a verdict."""
    SURER = auto()
    """It is seldom sure there."""
    SPEED = auto()
    """The surface's trained speeds cap some profile."""
    COVERAGE = auto()
    """Only other surfaces were driven at these speeds."""
    VARIETY = auto()


class PlannedDrive(NamedTuple):
    surface: str
    from_speed: float | None
    speed: float | None
    """In m/s. The drive rises from the one to the other. None without odometry or profiles to go by."""
    seconds: int
    purpose: Purpose
    unlocks: dict[str, float]
    """The top speeds that this drive raises, once those before it are driven."""
    above_profile: bool
    """Whether it is faster than the surface's own profile. The robot may enter the surface that fast."""


def drive_plan(findings: Findings, ruling: Ruling, moments: Sequence[Moment]) -> list[PlannedDrive]:
    planner, steps = _Planner(findings, ruling, moments), list[PlannedDrive]()
    while len(steps) < MOST_STEPS and (needs := list(planner.needs())):
        purpose, _, surface = min(needs)
        steps.append(planner.drive(surface, purpose))
    return steps


def _misleading(ruling: Ruling, moments: Sequence[Moment]) -> dict[str, float | None]:
    """The surfaces that make the model unsafe, each with the speed of its longest error."""
    errors = [moment for moment in moments if moment.kind == DANGEROUS]
    speeds = {error.surface: error.speed for error in reversed(errors)}
    mistakes = [each for each in ruling.objections if each.flaw in (Flaw.TOO_LOOSE, Flaw.SURE_AND_WRONG)]
    surfaces = [name for each in mistakes for name in each.surfaces or [error.surface for error in errors[:2]]]
    return {surface: speeds.get(surface) for surface in surfaces}


class _Planner:
    """The recordings as they will be once the drives so far are made."""

    def __init__(self, findings: Findings, ruling: Ruling, moments: Sequence[Moment]) -> None:
        self._findings, self._profiles, self._misleading = findings, findings.profiles, _misleading(ruling, moments)
        not_cleared = (name for each in ruling.objections if each.flaw is Flaw.NOT_CLEARED for name in each.surfaces)
        self._unproven = {*findings.untested, *findings.bolder, *not_cleared}
        self._surfaces = [label for label in (*findings.labels, *findings.lacking) if label != STATIONARY]
        self._speeds = _driven_speeds(findings, list(findings.lacking)) | findings.model.speeds
        self._planned = Counter[str]()
        self._drives_to_be_sure = LEAST_DRIVES if findings.model.modest == findings.labels else 2

    def needs(self) -> Iterator[tuple[Purpose, tuple[float, ...], str]]:
        """Each with its place among those of the same purpose."""
        findings, caps = self._findings, self._caps(self._speeds)
        with_holes = {hole.surface for hole in holes(self._speeds)}
        for surface in self._surfaces:
            drives, is_first = self._drives(surface), not self._planned[surface]
            scores = findings.by_surface.get(surface, {})
            sure = 0.0 if surface in findings.model.modest else scores.get("sure_and_right", 1.0)
            withheld = sum(self._wanted(held) - cap.speed for held, cap in caps.items() if cap.set_by == surface)
            holds = {
                Purpose.TEACH: surface in findings.lacking and drives < LEAST_DRIVES,
                Purpose.SAFETY: surface in self._misleading and is_first,
                Purpose.SURE: findings.trained_here and drives < self._drives_to_be_sure,
                Purpose.PROOF: drives < LEAST_DRIVES or (surface in self._unproven and is_first),
                Purpose.SURER: sure < LEAST_USEFUL and is_first,
                Purpose.SPEED: withheld > 0,
                Purpose.COVERAGE: surface in with_holes and self._hole(surface) is not None,
                Purpose.VARIETY: findings.trained_here and drives < ENOUGH_DRIVES,
            }
            for purpose in (purpose for purpose, held in holds.items() if held):
                place = (-withheld,) if purpose is Purpose.SPEED else (self._planned[surface], drives, -withheld, sure)
                yield purpose, place, surface

    def drive(self, surface: str, purpose: Purpose) -> PlannedDrive:
        self._planned[surface] += 1
        if (speeds := self._speeds_to_drive(surface, purpose)) is None:
            return PlannedDrive(surface, None, None, SHORTEST_SECONDS, purpose, {}, False)
        (low, high), before = speeds, self._top_speeds()
        if surface in self._speeds:
            self._speeds[surface] = sorted([*self._speeds[surface], speeds])
        unlocks = {label: speed for label, speed in self._top_speeds().items() if speed > before[label]}
        # Twice what makes each band of speeds count, in half minutes.
        seconds = max(SHORTEST_SECONDS, 30 * math.ceil(2 * LEAST_SECONDS * round((high - low) / BAND_WIDTH) / 30))
        above = self._profiles is not None and high > self._wanted(surface)
        return PlannedDrive(surface, low, high, seconds, purpose, unlocks, above)

    def _speeds_to_drive(self, surface: str, purpose: Purpose) -> Range | None:
        if not (ranges := self._speeds.get(surface)):
            return self._without_odometry(surface)
        (low, high), fastest = self._worth_driving(surface, purpose), max(high for _, high in ranges)
        # A gap below the fastest speed is filled before that is passed.
        low = min(low, fastest)
        high = min(high, max(fastest, _step_above(low)))
        return min(low, high), high

    def _worth_driving(self, surface: str, purpose: Purpose) -> Range:
        """A drive that is needed anyway also takes the next step in speed, as far as its own profile allows."""
        if purpose is Purpose.SAFETY and (at_fault := self._misleading[surface]):
            return at_fault, at_fault
        if capping := self._capping(surface, self._speeds):
            return capping
        ranges, hole = self._speeds[surface], self._hole(surface)
        if purpose is Purpose.COVERAGE and hole:
            return hole
        low, high = self._capping(surface, {surface: ranges}) or hole or (ranges[0][0], max(top for _, top in ranges))
        return low, min(high, self._wanted(surface))

    def _without_odometry(self, surface: str) -> Range | None:
        """Nothing is capped then, so the robot will use every speed of the surface's own profile."""
        if self._profiles is None:
            return None
        return min(self._profiles.cautious.max_speed, self._wanted(surface)), self._wanted(surface)

    def _capping(self, surface: str, speeds: Mapping[str, Sequence[Range]]) -> Range | None:
        """From the lowest cap that this surface sets, to the fastest profile that it holds back."""
        caps = {held: cap.speed for held, cap in self._caps(speeds).items() if cap.set_by == surface}
        return (min(caps.values()), max(map(self._wanted, caps))) if caps else None

    def _hole(self, surface: str) -> Range | None:
        """The slowest one, as far as any profile goes."""
        limit = max(map(self._wanted, self._surfaces))
        missing = dict(holes(self._speeds)).get(surface, [])
        return next(((low, min(high, limit)) for low, high in missing if low < limit), None)

    def _drives(self, surface: str) -> int:
        """Drives that a finished model was trained on test nothing."""
        spent = self._findings.evaluation.optimistic and not self._findings.trained_here
        return self._planned[surface] + (0 if spent else self._findings.drives_of(surface))

    def _wanted(self, surface: str) -> float:
        return self._profiles.of(surface).max_speed if self._profiles else math.inf

    def _caps(self, speeds: Mapping[str, Sequence[Range]]) -> dict[str, Cap]:
        caps = speed_caps(self._profiles, speeds) if self._profiles else {}
        return {surface: cap for surface, cap in caps.items() if surface in self._surfaces}

    def _top_speeds(self) -> dict[str, float]:
        caps = self._caps(self._speeds)
        return {label: caps[label].speed if label in caps else self._wanted(label) for label in self._surfaces}


def _step_above(speed: float) -> float:
    """A slow robot at most doubles its speed. Rounded down to a twentieth, so that surfaces rise to the same speeds."""
    step = max(min(STEP, speed), STEP_SHARE * speed, BAND_WIDTH)
    return math.floor((speed + step) * 20 + 1e-6) / 20


def _driven_speeds(findings: Findings, labels: Sequence[str]) -> dict[str, list[Range]]:
    examples = findings.evaluation.examples
    y = np.array([labels.index(each.label) if each.label in labels else -1 for each in examples.recordings])
    moving = examples.moving
    return covered_speeds(
        y[examples.recording[moving]], examples.facts["speed"][moving], examples.cutter.hop_seconds, labels
    )
