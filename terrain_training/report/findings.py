"""The facts that the text, the JSON and the page all draw on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from terrain_classifier.gait.profiles import Profiles
from terrain_classifier.gait.trained_speeds import ModelCard
from terrain_classifier.labels import STATIONARY

from ..dataset.speeds import Hole, Range, covered_speeds, holes
from ..dataset.splicing import joined
from ..options import TrainOptions
from ..scoring.drives import Driven, drive_all
from ..scoring.evaluation import Evaluation
from ..scoring.gait import forecast
from ..scoring.settled import settled_scores
from .model import modest_surfaces, views_of

Scores = dict[str, Any]


@dataclass(frozen=True)
class Findings:
    evaluation: Evaluation
    options: TrainOptions
    model_name: str = ""
    """Empty if the procedure was scored and no model saved."""
    profiles: Profiles | None = None

    @property
    def trained_here(self) -> bool:
        """Whether the recordings are the training data, or else a test of a finished model."""
        return self.evaluation.holdout is not None

    @property
    def labels(self) -> list[str]:
        """The surfaces that the model knows."""
        return [label for label in self.evaluation.examples.classes if label != STATIONARY]

    def marked(self, text: str) -> str:
        """For every title and sentence that gives a score."""
        return f"{text} (optimistic)" if self.evaluation.optimistic else text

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

    @cached_property
    def speeds(self) -> dict[str, list[Range]]:
        if self.evaluation.final:
            return self.evaluation.final.speeds
        examples = self.evaluation.examples
        y, speeds = examples.y[examples.moving], examples.windows["speed"][examples.moving]
        return covered_speeds(y, speeds, examples.cutter.hop_seconds, examples.classes)

    @property
    def speed_holes(self) -> list[Hole]:
        return holes(self.speeds, self.labels)

    @property
    def modest(self) -> list[str]:
        """Surfaces on which the model to deploy is never sure."""
        if (holdout := self.evaluation.holdout) is None:
            return modest_surfaces(self.evaluation.models[0])
        return [label for index, label in enumerate(self.labels) if index in holdout.everything.inner.leaky]

    @property
    def modest_in_the_test(self) -> list[str]:
        """Surfaces that holding a drive out made modest. The model to deploy is bolder there than those scored."""
        in_a_fold = {label for model in self.evaluation.models for label in modest_surfaces(model)}
        return sorted(in_a_fold - set(self.modest))

    @cached_property
    def runs(self) -> list[Driven]:
        """Drives on taught ground: the spliced ones. A finished model is also run on every second of its test."""
        evaluation = self.evaluation
        if self.trained_here or not evaluation.examples.cutter.continuous:
            return evaluation.spliced
        taught = [recording for recording in evaluation.examples.recordings if recording.label in self.labels]
        whole = drive_all([(evaluation.models[0], joined([each])) for each in taught], self.options.jobs, "driving")
        return [*evaluation.spliced, *whole]

    @cached_property
    def settled(self) -> Scores | None:
        return settled_scores(self.runs)

    @property
    def untested(self) -> list[str]:
        """Surfaces of the model that no scored drive stayed on."""
        return [label for label in self.labels if not self.settled or label not in self.settled["surfaces"]]

    @property
    def untaught(self) -> dict[str, Scores]:
        """Every label on such ground is wrong, so `sure_and_wrong` is the share on which the model is sure."""
        return self.evaluation.summary["untaught"]

    @property
    def untaught_sure(self) -> dict[str, float] | None:
        shares = [entry["sure_and_wrong"] for entry in self.untaught.values()]
        return {"mean": float(np.mean(shares)), "worst": max(shares)} if shares else None

    @cached_property
    def gait(self) -> Scores | None:
        if self.profiles is None:
            return None
        model = ModelCard(self.labels, self.speeds)
        untaught = [run for runs in self.evaluation.untaught.values() for run in runs]
        return forecast(self.profiles, model, self.runs) | {
            "untaught": forecast(self.profiles, model, untaught) if untaught else None
        }

    @property
    def views(self) -> dict[str, list[str]]:
        """The final model's, or else whatever a member read in any fold."""
        views: dict[str, list[str]] = {}
        for model in [self.evaluation.final] if self.evaluation.final else self.evaluation.models:
            for name, blocks in views_of(model).items():
                views[name] = list(dict.fromkeys([*views.get(name, []), *blocks]))
        return views

    @property
    def summary(self) -> Scores:
        return self.evaluation.summary | {
            "recorded": self.recorded,
            "settled": self.settled,
            "untaught_sure": self.untaught_sure,
            "modest": self.modest,
            "speeds": self.speeds,
            "speed_holes": dict(self.speed_holes),
            "views": self.views,
            "gait": self.gait,
        }
