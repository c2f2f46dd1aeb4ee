"""The four public data sets, and their nested evaluations."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from terrain_classifier.model import Model
from terrain_training.dataset.examples import Examples, training_examples
from terrain_training.dataset.folds import FOLDS, NestedSplit, Split, by_drive, read_folds
from terrain_training.dataset.splicing import Route, joined, spliced_drives
from terrain_training.fitting.models import fit_models
from terrain_training.options import ReadOptions, TrainOptions
from terrain_training.recordings import Recording
from terrain_training.recordings.collect import collect, screened
from terrain_training.scoring.evaluation import Evaluation
from terrain_training.train import cross_validate

from .common import cached

NAMES = {"borealtc": "BorealTC", "dogsurf": "DogSurf", "shinwalk": "shinwalk", "lodz": "lodz"}
# The costliest benchmarks leave out lodz, with its ten easy floors.
HARD_NAMES = {name: title for name, title in NAMES.items() if name != "lodz"}
DEFAULTS = TrainOptions()

Routes = list[tuple[Model, Route]]


@cache
def recordings(data: Path, name: str) -> list[Recording]:
    return screened(collect([data / name], ReadOptions())).recordings


def evaluate(data: Path, name: str, options: TrainOptions = DEFAULTS, shuffle: int = 0) -> Evaluation:
    """On the data set's folds file; or, with `shuffle`, on another assignment of drives to folds."""
    examples = training_examples(recordings(data, name), options)
    listed = data / f"{name}-folds.csv" if options.split == "recordings" else None
    return cross_validate(examples, options, random_folds(examples, shuffle) if shuffle else listed)


def evaluated(data: Path, name: str, shuffle: int = 0, **options: Any) -> Evaluation:
    """The same, cached. Tests never use it."""
    chosen = replace(DEFAULTS, **options)
    key = f"{name}-{shuffle}-{chosen.preset}-{chosen.split}-{chosen.search}-{chosen.discretize}"
    return cached(key, data, lambda: evaluate(data, name, chosen, shuffle))


def fold_of_each(data: Path, name: str, shuffle: int) -> dict[Recording, int]:
    """The folds that `evaluate` uses."""
    examples = training_examples(recordings(data, name), DEFAULTS, with_features=False)
    folds = random_folds(examples, shuffle) if shuffle else read_folds(data / f"{name}-folds.csv", examples.recordings)
    return dict(zip(examples.recordings, folds.tolist(), strict=True))


def random_folds(examples: Examples, seed: int) -> np.ndarray:
    """In random order, each drive goes to the fold that has the least of its commonest surface."""
    random, folds = np.random.default_rng(seed), np.zeros(len(examples.recordings), dtype=int)
    loads = random.random((len(examples.classes), FOLDS))
    for drive in random.permutation(np.unique(examples.drive)):
        rows = examples.drive == drive
        load = loads[np.bincount(examples.y[rows]).argmax()]
        folds[examples.recording[rows]] = load.argmin()
        load[load.argmin()] += rows.sum()
    return folds


def model_of(examples: Examples, mask: np.ndarray) -> Model:
    """Of the masked rows, and of their surfaces alone."""
    some = examples.numbered_by([examples.classes[label] for label in np.unique(examples.y[mask])])
    (model,) = fit_models(some, [NestedSplit(Split(mask, ~mask), by_drive(some, mask, FOLDS))], DEFAULTS)
    return model


def without_each_surface(evaluation: Evaluation) -> dict[str, Model]:
    examples = evaluation.examples
    return {surface: model_of(examples, examples.y != label) for label, surface in enumerate(examples.classes)}


def held_out(evaluation: Evaluation) -> list[tuple[Model, Recording]]:
    """Each recording, with the model that never saw its drive."""
    examples = evaluation.examples
    return [
        (model, examples.recordings[index])
        for model, test in _folds(evaluation)
        for index in np.unique(examples.recording[test])
    ]


def whole_routes(evaluation: Evaluation, seconds: float = 1e6) -> Routes:
    """The held-out recordings, or their first seconds."""
    pairs = held_out(evaluation)
    return [(model, joined([r.part(0, round(seconds * r.rate), r.name, r.label)])) for model, r in pairs]


def spliced_routes(evaluation: Evaluation) -> Routes:
    return [
        (model, route) for model, test in _folds(evaluation) for route in spliced_drives(evaluation.examples, test, 0)
    ]


def _folds(evaluation: Evaluation) -> list[tuple[Model, np.ndarray]]:
    assert evaluation.holdout
    return [
        (model, nested.split.test)
        for model, nested in zip(evaluation.models, evaluation.holdout.nested_splits, strict=True)
    ]
