"""Nested cross-validation of the whole training procedure, and the scoring of a finished model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from joblib import delayed

from terrain_classifier.classifier import Classifier, Estimate
from terrain_classifier.imu import Array
from terrain_classifier.model import BATCH, Model
from terrain_classifier.model.members import MEMBERS

from ..dataset import folds
from ..dataset.examples import Examples
from ..dataset.folds import Split
from ..dataset.splicing import Drive, spliced_drive
from ..options import TrainOptions
from ..parallel import run_all
from ..training import Plan, Trained, fit_and_judge, train_models
from . import metrics

PAPER_FOLDS = 10
LEARNING_SHARES = (0.25, 0.5, 0.75)


@dataclass
class Evaluation:
    examples: Examples
    rows: Array
    """The scored windows."""
    opinions: dict[str, Array]
    votes: Array
    weights: dict[str, float]
    smoothed: dict[str, Any] | None
    optimistic: str = ""
    """Why the scores flatter, if they do."""
    untestable: list[str] = field(default_factory=list)
    search: dict[str, Any] = field(default_factory=dict)
    splits: list[Split] = field(default_factory=list)
    trained: list[Trained] = field(default_factory=list)
    """One for each split."""
    final: Model | None = None

    @property
    def truth(self) -> Array:
        return self.examples.y[self.rows]

    @property
    def predicted(self) -> Array:
        return self.votes.argmax(axis=1)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        classes, truth, predicted = self.examples.classes, self.truth, self.predicted
        return {
            "windows": len(self.rows),
            **metrics.scores(truth, predicted, classes),
            "ece": metrics.calibration_error(self.votes.max(axis=1), predicted == truth),
            "intervals": metrics.bootstrap(truth, predicted, self.examples.unit[self.rows], len(classes)),
            "optimistic": bool(self.optimistic),
            "optimistic_because": self.optimistic,
            "untestable": self.untestable,
            "members": {name: metrics.scores(truth, o.argmax(axis=1), classes) for name, o in self.opinions.items()},
            "weights": self.weights,
            "search": self.search,
            "smoothed": self.smoothed,
        }


def cross_validate(
    examples: Examples, options: TrainOptions, given_folds: Array | None = None, final: bool = False
) -> Evaluation:
    """With `final`, also makes the model of all the data, which shares the folds' fits."""
    everything = np.ones(len(examples.y), dtype=bool)
    outer = folds.by_recording(examples, everything, folds.FOLDS, given_folds)
    splits, optimistic, untestable = outer.splits(), "", outer.blocked
    if options.split == "windows":
        splits, untestable = folds.shuffled_splits(examples, options.seed), []
        optimistic = "windows are shuffled, so neighbours of each scored window were trained on"
    elif len(examples.classes) - len(outer.blocked) < 2:
        cause = "too few recordings to hold one out" if given_folds is None else "--folds keeps surfaces in one fold"
        optimistic, untestable = f"{cause}, so blocks of the same drives were scored", []

    def inner(rows: Array) -> list[Split]:
        count = PAPER_FOLDS if options.preset == "paper" else folds.FOLDS
        if options.split == "windows":
            return folds.by_window(examples, rows & examples.moving, count, options.seed).splits()
        if options.preset == "paper":
            return folds.by_recording(examples, rows, count).splits()
        return folds.without(examples, outer, rows).splits()

    wanted = [*splits, Split(everything, ~everything)] if final else splits
    made = train_models(examples, [Plan(split, inner(split.train)) for split in wanted], options)
    trained, testable = made[: len(splits)], ~np.isin(examples.y, untestable)
    tests = [each.test.only(examples.scored & testable) for each in trained]
    weights = np.array([list(each.model.weights.values()) for each in made])
    opinions = np.concatenate([test.opinions for test in tests])
    drives = [(each.model, split.test & testable) for each, split in zip(trained, splits, strict=True)]
    return Evaluation(
        examples,
        rows=np.concatenate([test.rows for test in tests]),
        opinions=dict(zip(MEMBERS, opinions.swapaxes(0, 1), strict=True)),
        votes=np.concatenate([fold @ test.opinions for fold, test in zip(weights, tests, strict=False)]),
        weights=dict(zip(MEMBERS, (weights[-1] if final else weights.mean(axis=0)).tolist(), strict=True)),
        smoothed=_score_drives(examples, drives, options) if options.split == "recordings" else None,
        optimistic=optimistic,
        untestable=[examples.classes[label] for label in untestable],
        search=made[-1].search,
        splits=splits,
        trained=trained,
        final=made[-1].model if final else None,
    )


def score_model(model: Model, examples: Examples, options: TrainOptions) -> Evaluation:
    """`examples` must be cut for this model, and numbered by its classes."""
    rows = np.flatnonzero(examples.scored)
    batches = np.array_split(examples.features[rows], len(rows) // BATCH + 1)
    opinions = np.concatenate([model.voter.opinions(batch) for batch in batches])
    seen = {str(entry.get("hash")) for entry in model.header.get("recordings", [])}
    repeats = sum(recording.digest in seen for recording in examples.recordings)
    return Evaluation(
        examples,
        rows=rows,
        opinions=dict(zip(model.voter.members, opinions.swapaxes(0, 1), strict=True)),
        votes=np.concatenate([model.voter(batch) for batch in batches]),
        weights=model.weights,
        smoothed=_score_drives(examples, [(model, np.ones(len(examples.y), dtype=bool))], options),
        optimistic=f"the model was trained on {repeats} of these recordings" if repeats else "",
        search=model.header.get("search", {}),
    )


def learning_curve(evaluation: Evaluation, options: TrainOptions) -> dict[float, float]:
    """Held-out accuracy by the share of each surface's recordings trained on, under each fold's weights."""
    examples, scored = evaluation.examples, np.isin(np.arange(len(evaluation.examples.y)), evaluation.rows)
    cases = [
        (share, Split(_thinned(examples, split.train, share, options.seed), split.test & scored), trained.model)
        for share in LEARNING_SHARES
        for split, trained in zip(evaluation.splits, evaluation.trained, strict=True)
        if (split.test & scored).any()
    ]
    tasks = [delayed(fit_and_judge)(examples.without_recordings(), split, options) for _, split, _ in cases]
    right = dict.fromkeys(LEARNING_SHARES, 0)
    for (share, _, model), (_, test) in zip(cases, run_all(tasks, options.jobs, "learning curve"), strict=True):
        votes = np.array(list(model.weights.values())) @ test.opinions
        right[share] += int((votes.argmax(axis=1) == examples.y[test.rows]).sum())
    curve = {share: count / len(evaluation.rows) for share, count in right.items()}
    return curve | {1.0: evaluation.summary["accuracy"]}


def _thinned(examples: Examples, mask: Array, share: float, seed: int) -> Array:
    """A share of each surface's recordings, or of its time where it has only one."""
    kept, random = np.zeros(len(mask), dtype=bool), np.random.default_rng(seed)
    for label in range(len(examples.classes)):
        own = np.flatnonzero(mask & examples.moving & (examples.y == label))
        units = random.permutation(np.unique(examples.unit[own]))
        chosen = np.isin(examples.unit[own], units[: max(1, round(share * len(units)))])
        kept[own[chosen] if len(units) > 1 else own[: int(np.ceil(share * len(own)))]] = True
    return kept


def run_drive(model: Model, drive: Drive) -> tuple[Drive, list[Estimate]]:
    return drive, Classifier(model).push(drive.stamps, drive.samples)


def _score_drives(
    examples: Examples, held_out: Sequence[tuple[Model, Array]], options: TrainOptions
) -> dict[str, Any] | None:
    drives = [(model, spliced_drive(examples, mask, options.seed)) for model, mask in held_out]
    tasks = [delayed(run_drive)(model, drive) for model, drive in drives if drive is not None]
    return metrics.drive_scores(run_all(tasks, options.jobs, "driving spliced drives")) if tasks else None
