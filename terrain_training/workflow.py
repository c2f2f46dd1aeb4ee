"""From the user's folders to examples, and from an evaluation to a finished model."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import scipy
import sklearn
import xgboost
from threadpoolctl import threadpool_limits

import terrain_classifier
from terrain_classifier.errors import InputError
from terrain_classifier.labels import STATIONARY
from terrain_classifier.model import Model

from .dataset.examples import Examples, make_examples, require_enough, shortfalls
from .dataset.rate import model_rate
from .fitting.vibration import fit_vibration
from .options import TrainOptions
from .recordings import ReadOptions, Recording
from .recordings.collect import collect
from .recordings.consistency import screened
from .scoring.evaluation import Evaluation

SCORES_KEPT = ("windows", "accuracy", "macro_f1", "optimistic", "untestable", "surfaces", "smoothed")


def say(message: str) -> None:
    print(message, file=sys.stderr)


def load_recordings(data: Sequence[Path], reading: ReadOptions) -> list[Recording]:
    found = screened(collect(data, reading))
    for line in found.skipped:
        say(f"skipped {line}")
    return found.recordings


def training_examples(recordings: Sequence[Recording], options: TrainOptions) -> Examples:
    rate = model_rate(recordings, options.rate)
    examples = make_examples(recordings, rate, options.window, options.features, options.stillness, options.jobs)
    if STATIONARY in shortfalls(examples) and len(examples.classes) > 1:
        say("stationary: too few windows with motion to learn idling from; standing still is recognised anyway")
        return training_examples([r for r in recordings if r.label != STATIONARY], options)
    for note in examples.notes:
        say(note)
    require_enough(examples)
    still = int((examples.scored & ~examples.moving).sum())
    say(
        f"{len(examples.recordings)} recordings of {', '.join(examples.classes)} at {rate:g} Hz: "
        f"{examples.scored.sum()} windows, of which {still} are still and left out of training"
    )
    return examples


def scoring_examples(recordings: Sequence[Recording], model: Model, jobs: int) -> Examples:
    known = [recording for recording in recordings if recording.label in model.classes]
    if not known:
        raise InputError(f"no recording is of a surface that the model knows ({', '.join(model.labels)})")
    for label in sorted({recording.label for recording in recordings} - set(model.classes)):
        say(f"skipped the recordings of {label}: the model does not know that surface")
    rate = model_rate(known, model.rate)
    examples = make_examples(known, rate, model.window, model.header["features"], model.stillness, jobs)
    for note in examples.notes:
        say(note)
    numbers = np.array([model.classes.index(label) for label in examples.classes])
    return replace(examples, classes=list(model.classes), y=numbers[examples.y])


def finished_model(evaluation: Evaluation, options: TrainOptions) -> Model:
    """The model of all the data, with its provenance and what the simulator needs."""
    model, examples = evaluation.final, evaluation.examples
    assert model is not None
    libraries = (terrain_classifier, np, scipy, sklearn, xgboost)
    provenance = {
        "scores": {key: evaluation.summary[key] for key in SCORES_KEPT},
        "search": evaluation.search,
        "options": {key: value for key, value in asdict(options).items() if key != "jobs"},
        "libraries": {library.__name__: library.__version__ for library in libraries},
        "recordings": [{"name": r.name, "label": r.label, "hash": r.digest} for r in examples.recordings],
    }
    with threadpool_limits(1):
        return Model(model.header | provenance, model.arrays | fit_vibration(model, examples))
