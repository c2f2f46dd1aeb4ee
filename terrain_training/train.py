"""From the user's recordings to a scored model: load, cut, fit, score, judge."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path

import numpy as np
import scipy
import sklearn
import xgboost

import terrain_classifier
from terrain_classifier.gait.profiles import Profiles
from terrain_classifier.imu import Array
from terrain_classifier.model import Model

from .dataset.drives import marks
from .dataset.examples import Examples, training_examples
from .dataset.holdout import Holdout, hold_out
from .dataset.load import load_recordings
from .fitting.models import fit_models
from .fitting.vibration import fit_vibration
from .options import TrainOptions
from .recordings import ReadOptions
from .scoring.assessment import Assessment, assess
from .scoring.evaluation import Evaluation, score_folds
from .scoring.findings import Findings

SCORES_KEPT = ("windows", "accuracy", "macro_f1", "optimistic", "untestable", "surfaces", "smoothed")


def train(
    data: Sequence[Path],
    reading: ReadOptions,
    options: TrainOptions,
    folds: Path | None = None,
    profiles: Profiles | None = None,
) -> tuple[Model, Assessment]:
    """The model to save, with its verdict, and what lies behind that."""
    evaluation = fit_and_score(data, reading, options, folds)
    assert evaluation.final
    model = finished(evaluation.final, evaluation.examples, options, evaluation)
    assessment = assess(Findings(replace(evaluation, final=model), profiles))
    return Model(model.header | {"verdict": assessment.ruling.verdict}, model.arrays), assessment


def fit_and_score(
    data: Sequence[Path], reading: ReadOptions, options: TrainOptions, folds: Path | None = None
) -> Evaluation:
    """The score is the procedure's: each fold's model is made as the final one is, without the drives that score it."""
    examples, holdout = _held_out(training_examples(load_recordings(data, reading), options), options, folds)
    model, *fold_models = fit_models(examples, [holdout.everything, *holdout.blueprints], options)
    return score_folds(examples, holdout, fold_models, options, final=model)


def cross_validate(examples: Examples, options: TrainOptions, folds: Path | Array | None = None) -> Evaluation:
    """The same score, without making the model of all the data."""
    examples, holdout = _held_out(examples, options, folds)
    return score_folds(examples, holdout, fit_models(examples, holdout.blueprints, options), options)


def _held_out(examples: Examples, options: TrainOptions, folds: Path | Array | None) -> tuple[Examples, Holdout]:
    holdout = hold_out(examples, options, folds)
    return replace(examples, drive=holdout.drive), holdout


def finished(model: Model, examples: Examples, options: TrainOptions, evaluation: Evaluation | None = None) -> Model:
    """The model with its provenance, the marks by which it knows its drives, and what the simulator needs."""
    libraries = (terrain_classifier, np, scipy, sklearn, xgboost)
    provenance = {
        "trained_on": date.today().isoformat(),
        "scores": {key: evaluation.summary[key] for key in SCORES_KEPT} if evaluation else {},
        "options": {key: value for key, value in asdict(options).items() if key not in ("jobs", "adapted")},
        "libraries": {library.__name__: library.__version__ for library in libraries},
        "recordings": [{"name": r.name, "label": r.label, "hash": r.digest} for r in examples.recordings],
    }
    return Model(model.header | provenance, model.arrays | marks(examples.recordings) | fit_vibration(model, examples))
