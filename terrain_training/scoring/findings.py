"""What was measured of one model. The verdict, the top speeds, the plan and the moments all draw on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from terrain_classifier.gait.governor import Thresholds
from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.gait.profiles import Profiles
from terrain_classifier.labels import STATIONARY
from terrain_classifier.model import Model

from ..dataset.speeds import Hole, holes
from . import gait
from .driving import Driven
from .evaluation import Evaluation
from .settled import settled_scores

Scores = dict[str, Any]
Replay = tuple[Driven, list[gait.Interval]]
"""A run, and what the gait adapter does at each of its estimates."""

# Sure and right for less of a surface's time than this is as good as never.
HARDLY_EVER = 0.05


@dataclass(frozen=True)
class Findings:
    evaluation: Evaluation
    profiles: Profiles | None = None

    @property
    def model(self) -> Model:
        """The one to deploy."""
        assert self.evaluation.final
        return self.evaluation.final

    @property
    def trained_here(self) -> bool:
        """Whether the recordings are the training data, or else a test of a finished model."""
        return self.evaluation.holdout is not None

    @property
    def labels(self) -> list[str]:
        """The surfaces that the model knows."""
        return list(self.model.labels)

    @cached_property
    def recorded(self) -> dict[str, Scores]:
        """The drives and minutes of each surface in the recordings, untaught ones too."""
        examples, recorded = self.evaluation.examples, {}
        for label in sorted({recording.label for recording in examples.recordings}):
            own = [index for index, recording in enumerate(examples.recordings) if recording.label == label]
            recorded[label] = {
                "drives": len(np.unique(examples.drive[np.isin(examples.recording, own)])),
                "minutes": sum(examples.recordings[index].seconds for index in own) / 60,
            }
        return recorded

    def drives_of(self, label: str) -> int:
        return self.recorded[label]["drives"] if label in self.recorded else 0

    @property
    def speed_holes(self) -> list[Hole]:
        return holes(self.model.speeds, self.labels)

    @property
    def never_sure(self) -> list[str]:
        """By the model's own word, or as measured."""
        measured = {label for label, each in self.by_surface.items() if each["sure_and_right"] < HARDLY_EVER}
        return [label for label in self.labels if label in {*self.model.modest, *measured - set(self.bolder)}]

    @property
    def bolder(self) -> list[str]:
        """Surfaces of which holding a drive out left too few to be sure. The model to deploy can be sure there."""
        in_a_fold = {label for model in self.evaluation.models for label in model.modest}
        return [label for label in self.labels if label in in_a_fold and label not in self.model.modest]

    @cached_property
    def settled(self) -> Scores | None:
        return settled_scores(self.evaluation.runs)

    @cached_property
    def settled_otherwise(self) -> Scores | None:
        """The same, had `all_ground_taught` been chosen the other way."""
        return settled_scores([run.otherwise() for run in self.evaluation.runs])

    @property
    def by_surface(self) -> dict[str, Scores]:
        return self.settled["surfaces"] if self.settled else {}

    @property
    def untested(self) -> list[str]:
        """Surfaces of the model that no scored drive stayed on."""
        return [label for label in self.labels if label not in self.by_surface]

    @property
    def untaught(self) -> dict[str, Scores]:
        """From drives on such ground. Every label is wrong there, so `sure_and_wrong` is the share of being sure."""
        return self.evaluation.summary["untaught"]

    @property
    def lacking(self) -> dict[str, float]:
        """Each surface of a test that the model was never taught, with the share of being sure there."""
        return {} if self.trained_here else {label: each["sure_and_wrong"] for label, each in self.untaught.items()}

    @property
    def left_out(self) -> dict[str, float]:
        """The same share, as training measured it with each surface left out."""
        return self.model.header.get("untaught", {})

    @property
    def tried_untaught(self) -> bool:
        return bool(self.left_out or self.lacking.keys() - {STATIONARY})

    @property
    def untaught_sure(self) -> dict[str, float] | None:
        shares = [each["sure_and_wrong"] for each in self.untaught.values()]
        if self.trained_here and not shares and not self.model.all_ground_taught:
            shares = list(self.left_out.values())
        return {"mean": float(np.mean(shares)), "worst": max(shares)} if shares else None

    @cached_property
    def replays(self) -> list[Replay]:
        """Of the runs on taught ground. Empty without profiles."""
        return self._replayed(self.evaluation.runs)

    @cached_property
    def untaught_replays(self) -> list[Replay]:
        return self._replayed(self.evaluation.untaught_runs)

    @cached_property
    def gait(self) -> Scores | None:
        if self.profiles is None:
            return None
        card = ModelCard.of(self.model)
        taught, untaught = (
            gait.summarised(self.profiles, card, [each for _, intervals in replays for each in intervals])
            for replays in (self.replays, self.untaught_replays)
        )
        return taught | {"untaught": untaught if self.untaught_replays else None}

    def _replayed(self, runs: list[Driven]) -> list[Replay]:
        """Under the caps of the model to deploy, whichever fold's model judged the run."""
        if self.profiles is None:
            return []
        return [(run, list(gait.replay(self.profiles, run._replace(model=self.model), Thresholds()))) for run in runs]
