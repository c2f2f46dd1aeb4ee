"""What a model is worth: the speed that it gains, the verdict that follows, and which drives would make it better."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from terrain_classifier import Model
from terrain_classifier.gait.model_card import (
    TOLERATED_MISTAKES,
    WIDEST_STEP,
    Cap,
    ModelCard,
    capped_profiles,
    caps,
    held_back,
)
from terrain_classifier.labels import STATIONARY
from terrain_classifier.model import VERDICTS

from ..dataset.speeds import Range, holes
from .driving import Driven, Sureness
from .evaluation import Evaluation
from .forecast import AdapterSetup, Gain, GaitShares, Replay
from .moments import Moment, moments

UNSAFE, UNPROVEN, TIMID, LIMITED, READY = VERDICTS
# Shares of a surface's settled time. The adapter keeps a gait through doubt, so a tolerated mistake lasts longer there.
MOST_TOO_FAST, MOST_FOOLED = 2 * TOLERATED_MISTAKES, 0.25
# Under this gain a model is of little use. Without profiles, the share of being sure and right stands in for it.
LEAST_USEFUL = 0.25
# Fewer drives of a surface say little about the next one.
LEAST_DRIVES = 3
DRIVE_SECONDS = 60


class Gains(NamedTuple):
    alone: Gain
    """With the model as it is, and no map."""
    all_ground_taught: Gain
    mapped: Gain


class Recorded(NamedTuple):
    drives: int
    minutes: float


class TopSpeed(NamedTuple):
    speed: float | None
    """In m/s, as the adapter allows. Without profiles, the fastest that it was trained at, if that is known."""
    share: float | None
    """Of the surface's settled time: at that speed, or without profiles sure and right. None if it was not scored."""
    profile_speed: float | None
    held_by: str | None
    """The surface whose trained speeds set the cap, or which is too often taken for this one."""
    never_sure: bool


class Flaw(Enum):
    """The reasons for a verdict, from the worst."""

    FILE_IS_UNSAFE = auto()
    TOO_FAST = auto()
    FOOLED = auto()
    OPTIMISTIC = auto()
    FEW_DRIVES = auto()
    LITTLE_GAIN = auto()
    HELD_BACK = auto()
    UNTAUGHT_GROUND = auto()


class Purpose(Enum):
    """What a drive mends. In lower case, the names are those of `--json`."""

    TEACH = auto()
    """The model lacks the surface."""
    PROOF = auto()
    """It has too few drives."""
    SAFETY = auto()
    """It is too often taken for a faster one."""
    SPEED = auto()
    """Its trained speeds cap some profile."""
    SURER = auto()
    """The model is seldom sure there."""
    COVERAGE = auto()
    """Only other surfaces were driven at these speeds."""


class PlannedDrive(NamedTuple):
    surface: str
    from_speed: float | None
    speed: float | None
    """In m/s. None where any usual speed will do."""
    seconds: int
    purpose: Purpose
    unlocks: dict[str, float]
    """The caps that this drive raises, and to what."""
    above_profile: bool
    """Whether it is faster than the surface's own profile. The robot may enter the surface that fast."""


def is_worse(verdict: str | None, other: str | None) -> bool:
    """A model that was never judged is unproven."""
    return VERDICTS.index(verdict or UNPROVEN) < VERDICTS.index(other or UNPROVEN)


@dataclass
class Assessment:
    evaluation: Evaluation
    adapter: AdapterSetup | None = None
    name: str = ""
    """The model file's, or empty if none was saved."""

    @property
    def model(self) -> Model:
        """The one to deploy."""
        assert self.evaluation.final
        return self.evaluation.final

    @property
    def trained_here(self) -> bool:
        """Whether the recordings are the training data, or else a test of a finished model."""
        return self.evaluation.holdout is not None

    @cached_property
    def card(self) -> ModelCard:
        """What the adapter goes by."""
        card = ModelCard.of(self.model)
        return self.adapter.settings.heeded(card) if self.adapter else card

    @cached_property
    def recorded(self) -> dict[str, Recorded]:
        """Of each surface in the recordings, untaught ones too."""
        examples, recorded = self.evaluation.examples, {}
        for label in sorted({recording.label for recording in examples.recordings}):
            own = [index for index, recording in enumerate(examples.recordings) if recording.label == label]
            drives = len(np.unique(examples.drive[np.isin(examples.recording, own)]))
            recorded[label] = Recorded(drives, sum(examples.recordings[index].seconds for index in own) / 60)
        return recorded

    @property
    def by_surface(self) -> dict[str, Sureness]:
        return self.evaluation.settled.surfaces if self.evaluation.settled else {}

    @property
    def sure_on_untaught(self) -> dict[str, float]:
        """On the test's surfaces that the model lacks; without any, as training found by leaving each surface out."""
        driven = {label: each.sure_and_wrong for label, each in self.evaluation.on_untaught.items()}
        left_out = {} if self.model.all_ground_taught else self.model.header.get("untaught", {})
        never_sure = len(self.model.modest) == len(self.model.labels)
        return driven or (dict.fromkeys(left_out, 0.0) if never_sure else left_out)

    @cached_property
    def replays(self) -> list[Replay]:
        """Of the evaluation's runs, then of its untaught ones. Empty without profiles."""
        return self._replayed([*self.evaluation.runs, *self.evaluation.untaught_runs])

    @cached_property
    def gait(self) -> GaitShares:
        return GaitShares([each for replay in self.replays[: len(self.evaluation.runs)] for each in replay])

    @cached_property
    def untaught_gait(self) -> GaitShares:
        return GaitShares([each for replay in self.replays[len(self.evaluation.runs) :] for each in replay])

    @cached_property
    def gains(self) -> Gains | None:
        """On the spliced drives. None without profiles, or if no held-out piece was long enough."""
        if (adapter := self.adapter) is None:
            return None
        runs, labels = self.evaluation.spliced or self.evaluation.whole, self.model.labels
        taught = self.model.all_ground_taught
        # The folds' models may be held back less than the one to deploy.
        tops = {label: top.speed or 0.0 for label, top in self.top_speeds.items()}
        if (alone := adapter.gain(self.replays[: len(runs)], labels, tops)) is None:
            return None
        surer = [run.otherwise()._replace(model=run.model.assuming(True)) for run in runs if not taught]
        replays = self._replayed(surer), self._replayed(runs, adapter.map_that_misses_the_slowest(labels))
        return Gains(alone, *(adapter.gain(each, labels) or alone for each in replays))

    @cached_property
    def caps(self) -> dict[str, Cap]:
        found = caps(self.adapter.profiles, self.card.speeds) if self.adapter else {}
        return {label: cap for label, cap in found.items() if label in self.model.labels}

    @cached_property
    def top_speeds(self) -> dict[str, TopSpeed]:
        return {label: self._top_speed(label) for label in self.model.labels}

    @cached_property
    def verdict(self) -> str:
        """The worst for which there is a reason."""
        return next((verdict for verdict, flaws in self._findings.items() if any(flaws.values())), READY)

    @property
    def flaws(self) -> dict[Flaw, list[str]]:
        """The reasons for the verdict."""
        return {flaw: surfaces for flaw, surfaces in self._findings.get(self.verdict, {}).items() if surfaces}

    @cached_property
    def moments(self) -> list[Moment]:
        return moments(self.evaluation, self.replays if self.adapter else None)

    @cached_property
    def plan(self) -> list[PlannedDrive]:
        """A drive for each surface that lacks something. What costs most comes first."""
        first: dict[str, Purpose] = {}
        for surface, purpose in self._needs():
            first.setdefault(surface, purpose)
        return [self._drive(surface, purpose) for surface, purpose in first.items()]

    @property
    def usefulness(self) -> float:
        if self.gains:
            return self.gains.alone.gain or 0.0
        return self.evaluation.settled.sure_and_right if self.evaluation.settled else 0.0

    @cached_property
    def too_fast(self) -> dict[str, float]:
        """For each taught surface, the share of its settled time in too loose a gait.

        Without profiles, that of sure mistakes which the file does not list, so that no adapter guards against them.
        """
        if self.adapter:
            return {label: each.share("looser", settled=True) or 0.0 for label, each in self.gait.surfaces.items()}
        listed = self.model.mistakes or {}
        return {
            label: each.sure_and_wrong
            for label, each in self.by_surface.items()
            if sum(listed.get(label, {}).values()) <= TOLERATED_MISTAKES
        }

    def _replayed(self, runs: Sequence[Driven], site: dict[str, float] | None = None) -> list[Replay]:
        """Under the caps of the model to deploy, and the mistakes of the fold's model, which never saw the run."""
        if (adapter := self.adapter) is None:
            return []
        cards = (replace(self.card, mistakes=run.model.mistakes, modest=run.model.modest) for run in runs)
        return [adapter.replay(card, run.estimates, run.truth, site) for card, run in zip(cards, runs, strict=True)]

    def _top_speed(self, label: str) -> TopSpeed:
        never_sure = label in self.model.modest
        if self.adapter is None:
            fastest = max((high for _, high in self.model.speeds.get(label, [])), default=None)
            share = self.by_surface[label].sure_and_right if label in self.by_surface else None
            return TopSpeed(fastest, 0.0 if never_sure else share, None, None, never_sure)
        profiles = self.adapter.profiles
        speed = capped_profiles(profiles, self.card)[label].trained_speed
        speed = min(speed, profiles.cautious.max_speed) if never_sure else speed
        mistaken = held_back(profiles, self.card).get(label, [])
        slowest_mistake = min(mistaken, key=lambda name: profiles.of(name).limits, default=None)
        cap, own = self.caps.get(label), self.gait.surfaces.get(label, GaitShares([]))
        at_speed = [each.max_speed >= speed for each in own.intervals if each.settled and each.moving]
        held_by = cap.set_by if cap and cap.speed <= speed else slowest_mistake
        share = float(np.mean(at_speed)) if at_speed else None
        return TopSpeed(speed, share, profiles.of(label).max_speed, held_by, never_sure)

    @cached_property
    def _findings(self) -> dict[str, dict[Flaw, list[str]]]:
        """Each verdict from the worst, with its flaws and the surfaces that have them."""
        labels, evaluation = list(self.model.labels), self.evaluation
        fooled = {label: each.sure_and_wrong for label, each in evaluation.on_untaught.items()}
        if self.adapter:
            fooled = {label: each.share("looser") or 0.0 for label, each in self.untaught_gait.surfaces.items()}
        untried = [] if self.sure_on_untaught or self.model.all_ground_taught else labels
        return {
            UNSAFE: {
                Flaw.FILE_IS_UNSAFE: labels if self.card.is_unsafe else [],
                Flaw.TOO_FAST: _above(MOST_TOO_FAST, self.too_fast),
                Flaw.FOOLED: _above(MOST_FOOLED, fooled),
            },
            UNPROVEN: {
                Flaw.OPTIMISTIC: labels if evaluation.optimistic else [],
                Flaw.FEW_DRIVES: self._thinly_tested(),
            },
            TIMID: {Flaw.LITTLE_GAIN: labels if self.usefulness < LEAST_USEFUL else []},
            LIMITED: {
                Flaw.HELD_BACK: [step.surface for step in self.plan if step.surface in labels],
                Flaw.UNTAUGHT_GROUND: _above(MOST_FOOLED, self.sure_on_untaught) or untried,
            },
        }

    def _thinly_tested(self) -> list[str]:
        scored = [label for label in self.by_surface if self.recorded[label].drives >= LEAST_DRIVES]
        return [label for label in self.model.labels if label not in scored]

    def _needs(self) -> Iterator[tuple[str, Purpose]]:
        yield from ((label, Purpose.TEACH) for label in self.evaluation.untaught if label != STATIONARY)
        yield from ((label, Purpose.SAFETY) for label in _above(MOST_TOO_FAST, self.too_fast))
        spent = self.evaluation.optimistic and not self.trained_here
        yield from ((label, Purpose.PROOF) for label in (self.model.labels if spent else self._thinly_tested()))
        if self.gains:
            losses = self._speed_lost(self.gains.alone)
            yield from sorted(losses, key=losses.__getitem__, reverse=True)
        elif self.adapter is None:
            mistaken = {label: sum(claims.values()) for label, claims in (self.model.mistakes or {}).items()}
            yield from ((label, Purpose.SAFETY) for label in _above(TOLERATED_MISTAKES, mistaken))
            yield from ((label, Purpose.SURER) for label in self.seldom_sure)
            yield from ((hole.surface, Purpose.COVERAGE) for hole in holes(self.model.speeds, self.model.labels))

    def _speed_lost(self, alone: Gain) -> dict[tuple[str, Purpose], float]:
        """In m/s, summed over the surfaces that each need holds back."""
        lost: dict[tuple[str, Purpose], float] = {}
        for label, top in self.top_speeds.items():
            speed, wanted = top.speed or 0.0, top.profile_speed or 0.0
            if top.held_by:
                need = top.held_by, Purpose.SPEED if self.is_capped(label) else Purpose.SAFETY
                lost[need] = lost.get(need, 0.0) + wanted - speed
            if label in self.seldom_sure:
                lost[label, Purpose.SURER] = speed - alone.mean_speeds.get(label, speed)
        return lost

    def is_capped(self, label: str) -> bool:
        """Whether it is the trained speeds that set this surface's top speed."""
        return label in self.caps and self.caps[label].speed == self.top_speeds[label].speed

    @cached_property
    def seldom_sure(self) -> list[str]:
        shares = {label: top.share for label, top in self.top_speeds.items() if top.share is not None}
        return sorted((label for label, share in shares.items() if share < 0.5), key=shares.__getitem__)

    def _drive(self, surface: str, purpose: Purpose) -> PlannedDrive:
        """A drive that is needed anyway also takes the next step in speed."""
        step = self._next_speeds(surface)
        if step is None or self.adapter is None:
            low, high = step or (None, None)
            return PlannedDrive(surface, low, high, DRIVE_SECONDS, purpose, {}, False)
        profiles = self.adapter.profiles
        after = caps(profiles, {**self.card.speeds, surface: [*self.card.speeds[surface], step]})
        raised = {name: after[name].speed if name in after else profiles.of(name).max_speed for name in self.caps}
        unlocks = {name: speed for name, speed in raised.items() if speed > self.caps[name].speed}
        return PlannedDrive(surface, *step, DRIVE_SECONDS, purpose, unlocks, step[1] > profiles.of(surface).max_speed)

    def _next_speeds(self, surface: str) -> Range | None:
        if self.adapter:
            return max((cap.next_step for cap in self.caps.values() if cap.set_by == surface), default=None)
        missing, driven = dict(holes(self.model.speeds)).get(surface), self.model.speeds.get(surface)
        if not (missing and driven):
            return None
        (low, high), fastest = missing[0], driven[-1][1]
        return min(low, fastest), min(high, WIDEST_STEP * fastest) or high


def _above(limit: float, shares: Mapping[str, float]) -> list[str]:
    """The largest first."""
    return sorted((label for label, share in shares.items() if share > limit), key=shares.__getitem__, reverse=True)
