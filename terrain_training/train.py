"""From the user's recordings to a scored model: load, cut, fit, score, save."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import scipy
import sklearn
import xgboost

import terrain_classifier
from terrain_classifier.model import Model

from .dataset.drives import marks
from .dataset.examples import Examples, training_examples
from .dataset.holdout import hold_out
from .dataset.load import load_recordings
from .fitting.models import fit_models
from .fitting.vibration import fit_vibration
from .options import TrainOptions
from .recordings import ReadOptions
from .scoring.evaluation import Evaluation, score_folds

SCORES_KEPT = ("windows", "accuracy", "macro_f1", "optimistic", "untestable", "surfaces", "smoothed")


def train(
    data: Sequence[Path], output: Path, reading: ReadOptions, options: TrainOptions, folds: Path | None = None
) -> Evaluation:
    """The score is the procedure's: each fold's model is made as the saved one is, without the drives that score it."""
    recordings = load_recordings(data, reading)
    examples = training_examples(recordings, options)
    holdout = hold_out(examples, options, folds)
    examples = replace(examples, drive=holdout.drive)

    model, *fold_models = fit_models(examples, [holdout.everything, *holdout.plans], options)
    evaluation = score_folds(examples, holdout, fold_models, options, final=model)
    finished(model, examples, options, evaluation).save(output)
    return evaluation


def cross_validate(examples: Examples, options: TrainOptions, folds: Path | np.ndarray | None = None) -> Evaluation:
    """The score that `train` would give, without making the model of all the data."""
    holdout = hold_out(examples, options, folds)
    examples = replace(examples, drive=holdout.drive)
    return score_folds(examples, holdout, fit_models(examples, holdout.plans, options), options)


def finished(model: Model, examples: Examples, options: TrainOptions, evaluation: Evaluation | None = None) -> Model:
    """The model with its provenance, the marks by which it knows its drives, and what the simulator needs."""
    libraries = (terrain_classifier, np, scipy, sklearn, xgboost)
    provenance = {
        "scores": {key: evaluation.summary[key] for key in SCORES_KEPT} if evaluation else {},
        "options": {key: value for key, value in asdict(options).items() if key != "jobs"},
        "libraries": {library.__name__: library.__version__ for library in libraries},
        "recordings": [{"name": r.name, "label": r.label, "hash": r.digest} for r in examples.recordings],
    }
    return Model(model.header | provenance, model.arrays | marks(examples.recordings) | fit_vibration(model, examples))
