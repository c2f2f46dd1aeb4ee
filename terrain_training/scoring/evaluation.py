"""Scores models on windows and drives that they never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import repeat
from typing import Any

import numpy as np
from sklearn.metrics import multilabel_confusion_matrix, precision_recall_fscore_support

from terrain_classifier import Model
from terrain_classifier.model import BATCH

from ..dataset.cutter import cutter_for
from ..dataset.drives import seen_before
from ..dataset.examples import Examples, make_examples
from ..dataset.folds import Holdout
from ..dataset.splicing import joined, spliced_drives
from ..options import TrainOptions
from ..recordings import Recording
from .driving import Driven, Settled, Smoothed, Sureness, drive_all, drive_scores, settled_scores, sureness

RESAMPLES = 1000


@dataclass(frozen=True)
class SurfaceScores:
    precision: float
    recall: float
    f1: float
    specificity: float
    windows: int


@dataclass(frozen=True)
class WindowScores:
    """Averages are over the classes that occur."""

    accuracy: float
    macro_f1: float
    weighted_precision: float
    weighted_recall: float
    weighted_f1: float
    sensitivity: float
    specificity: float
    surfaces: dict[str, SurfaceScores]


def window_scores(truth: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> WindowScores:
    present = np.unique(truth)
    precision, recall, f1, windows = precision_recall_fscore_support(
        truth, predicted, labels=present, average=None, zero_division=0
    )
    others = multilabel_confusion_matrix(truth, predicted, labels=present)[:, 0]
    specificity = 1 - others[:, 1] / np.maximum(others.sum(axis=1), 1)
    columns = (column.tolist() for column in (precision, recall, f1, specificity, windows))
    return WindowScores(
        accuracy=float((truth == predicted).mean()),
        macro_f1=float(f1.mean()),
        weighted_precision=float(np.average(precision, weights=windows)),
        weighted_recall=float(np.average(recall, weights=windows)),
        weighted_f1=float(np.average(f1, weights=windows)),
        sensitivity=float(recall.mean()),
        specificity=float(specificity.mean()),
        surfaces=dict(zip((classes[label] for label in present), map(SurfaceScores, *columns), strict=True)),
    )


def bootstrap(
    truth: np.ndarray, predicted: np.ndarray, drive: np.ndarray, classes: int, seed: int = 0
) -> dict[str, list[float]]:
    """95% intervals from resampling whole drives, among those that are mostly of the same surface."""
    drives = np.unique(drive, return_inverse=True)[1]
    matrices = np.zeros((drives.max() + 1, classes, classes))
    np.add.at(matrices, (drives, truth, predicted), 1)
    surface, random = matrices.sum(axis=2).argmax(axis=1), np.random.default_rng(seed)
    drawn = np.zeros((RESAMPLES, classes, classes))
    for label in np.unique(surface):
        own = matrices[surface == label]
        drawn += np.tensordot(random.multinomial(len(own), np.full(len(own), 1 / len(own)), RESAMPLES), own, 1)
    hits = drawn.diagonal(axis1=1, axis2=2)
    f1 = 2 * hits / np.maximum(drawn.sum(axis=1) + drawn.sum(axis=2), 1)
    samples = {"accuracy": hits.sum(axis=1) / drawn.sum(axis=(1, 2)), "macro_f1": f1[:, np.unique(truth)].mean(axis=1)}
    return {name: np.quantile(values, [0.025, 0.975]).tolist() for name, values in samples.items()}


@dataclass(frozen=True)
class Evaluation:
    examples: Examples
    """Numbered by the models' classes. Rows of surfaces that they lack have y = -1."""
    models: list[Model]
    """One for each outer fold, or the one finished model."""
    rows: np.ndarray
    """The scored windows. There are none if no recording is of a surface that the model knows."""
    opinions: dict[str, np.ndarray]
    votes: np.ndarray
    spliced: list[Driven]
    optimistic: str = ""
    """Why the scores flatter, if they do."""
    holdout: Holdout | None = None
    final: Model | None = None
    """The model that these scores speak for, if there is one."""
    untaught: dict[str, list[Driven]] = field(default_factory=dict)
    """The recordings of each surface that a finished model lacks."""
    whole: list[Driven] = field(default_factory=list)
    """A finished model is also run on every second of its test."""
    seen: Sequence[int] = ()
    """The recordings of drives that a finished model was trained on."""

    @property
    def runs(self) -> list[Driven]:
        """On taught ground."""
        return [*self.spliced, *self.whole]

    @property
    def untaught_runs(self) -> list[Driven]:
        return [run for runs in self.untaught.values() for run in runs]

    @property
    def truth(self) -> np.ndarray:
        return self.examples.y[self.rows]

    @property
    def predicted(self) -> np.ndarray:
        return self.votes.argmax(axis=1)

    @property
    def untestable(self) -> list[str]:
        return [self.examples.classes[label] for label in self.holdout.untestable] if self.holdout else []

    @property
    def weights(self) -> dict[str, float]:
        """The final model's, or else the mean over the folds."""
        models = [self.final] if self.final else self.models
        return {name: float(np.mean([model.weights[name] for model in models])) for name in models[0].weights}

    @property
    def search(self) -> dict[str, Any]:
        return (self.final or self.models[-1]).header.get("search", {})

    @cached_property
    def smoothed(self) -> Smoothed | None:
        return drive_scores(self.spliced)

    @cached_property
    def settled(self) -> Settled | None:
        return settled_scores(self.runs)

    @cached_property
    def settled_otherwise(self) -> Settled | None:
        """The same, had `all_ground_taught` been chosen the other way."""
        return settled_scores([run.otherwise() for run in self.runs])

    @cached_property
    def on_untaught(self) -> dict[str, Sureness]:
        """Every label is wrong there, so `sure_and_wrong` is the share of being sure."""
        return {label: sureness(runs) for label, runs in self.untaught.items()}

    @cached_property
    def scores(self) -> WindowScores:
        """Of the vote on single windows. It needs some `rows`."""
        return window_scores(self.truth, self.predicted, self.examples.classes)

    @cached_property
    def member_scores(self) -> dict[str, WindowScores]:
        classes = self.examples.classes
        return {name: window_scores(self.truth, own.argmax(axis=1), classes) for name, own in self.opinions.items()}

    @cached_property
    def intervals(self) -> dict[str, list[float]]:
        return bootstrap(self.truth, self.predicted, self.examples.drive[self.rows], len(self.examples.classes))


def score_models(models: Sequence[Model], recordings: Sequence[Recording], options: TrainOptions) -> list[Evaluation]:
    """Finished models on other recordings. Surfaces that one lacks are scored as untaught ground."""

    @cache
    def examples_for(rate: float, window: int, blocks: tuple[str, ...], stillness: float) -> Examples:
        return make_examples(recordings, cutter_for(recordings, rate, window), blocks, stillness, options.jobs)

    return [
        _score_finished(model, examples_for(model.rate, model.window, model.blocks, model.stillness), options)
        for model in models
    ]


def drive_untaught(model: Model, examples: Examples, jobs: int) -> dict[str, list[Driven]]:
    """The whole recordings of each surface that the model lacks."""
    routes = [(model, joined([each])) for each in examples.recordings if each.label not in model.classes]
    runs = drive_all(routes, jobs, "driving on untaught ground")
    lacking = [label for label in examples.classes if label not in model.classes]
    return {surface: [run for run in runs if run.legs[0].label == surface] for surface in lacking}


def _score_finished(model: Model, examples: Examples, options: TrainOptions) -> Evaluation:
    untaught = drive_untaught(model, examples, options.jobs)
    taught = [each for each in examples.recordings if each.label in model.labels and examples.cutter.can_drive]
    whole = drive_all([(model, joined([each])) for each in taught], options.jobs, "driving", both_ways=True)

    examples = examples.numbered_by(model.classes)
    hashes = {str(entry.get("hash")) for entry in model.header.get("recordings", [])}
    seen = np.flatnonzero(seen_before(model.arrays, examples.recordings, hashes)).tolist()
    optimistic = f"the model was trained on the drives of {len(seen)} of these recordings" if seen else ""
    scored = score(examples, [model], [examples.y >= 0], options, splice=True)
    return replace(scored, optimistic=optimistic, final=model, untaught=untaught, whole=whole, seen=seen)


def score(
    examples: Examples, models: Sequence[Model], masks: Sequence[np.ndarray], options: TrainOptions, splice: bool
) -> Evaluation:
    """Each model on the rows of its mask: on single windows, and with `splice` on drives joined from them."""
    rows = [np.flatnonzero(mask & examples.disjoint) for mask in masks]
    opinions, votes = zip(*map(_opinions_and_votes, models, repeat(examples), rows), strict=True)
    # WHAVE may drop a member in one fold and keep it in another.
    always_voting = [name for name in opinions[0] if all(name in own for own in opinions)]
    routes = [
        (model, route)
        for model, mask in zip(models, masks, strict=True)
        for route in (spliced_drives(examples, mask, options.seed) if splice else [])
    ]
    return Evaluation(
        examples,
        list(models),
        rows=np.concatenate(rows),
        opinions={name: np.concatenate([own[name] for own in opinions]) for name in always_voting},
        votes=np.concatenate(votes),
        spliced=drive_all(routes, options.jobs, "scoring changes of surface", both_ways=True),
    )


def _opinions_and_votes(model: Model, examples: Examples, rows: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each voting member's (rows, classes) probabilities, and the vote's."""
    voter = model.voter
    raw = np.empty((len(rows), len(voter.members), len(model.classes)))
    for batch in (slice(start, start + BATCH) for start in range(0, len(rows), BATCH)):
        raw[batch] = voter.raw(model.views(examples.features_of(rows[batch])))
    return dict(zip(voter.members, voter.soft_vote.opinions(raw).swapaxes(0, 1), strict=True)), voter.soft_vote(raw)
