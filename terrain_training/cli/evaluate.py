"""`terrain evaluate`."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from terrain_classifier.errors import InputError
from terrain_classifier.files import replacing
from terrain_classifier.model import Model

from ..options import TrainOptions
from ..recordings import ReadOptions
from ..recordings.fold_table import read_folds
from ..report.text import describe
from ..scoring.evaluation import Evaluation, cross_validate, learning_curve, score_model
from ..workflow import load_recordings, say, scoring_examples, training_examples
from .arguments import chosen
from .outputs import check_report


def run(arguments: Namespace) -> None:
    check_report(arguments.report, arguments.force)
    options = chosen(arguments, TrainOptions)
    if arguments.model is None:
        evaluation = cross_validated(arguments, options)
    elif arguments.folds or replace(options, jobs=-1, seed=0) != TrainOptions():
        raise InputError("--model scores a finished model: leave out --folds, --split and the training options")
    else:
        model = Model.load(arguments.model)
        recordings = load_recordings(arguments.data, chosen(arguments, ReadOptions))
        evaluation = score_model(model, scoring_examples(recordings, model, options.jobs), options)
    print(json.dumps(evaluation.summary, indent=2) if arguments.json else describe(evaluation, options))
    write_report(arguments.report, evaluation, options)


def cross_validated(arguments: Namespace, options: TrainOptions, final: bool = False) -> Evaluation:
    if arguments.folds and options.split == "windows":
        raise InputError("--folds holds out recordings and --split windows shuffles them: choose one")
    examples = training_examples(load_recordings(arguments.data, chosen(arguments, ReadOptions)), options)
    given = read_folds(arguments.folds, examples.recordings) if arguments.folds else None
    return cross_validate(examples, options, given, final)


def write_report(folder: Path | None, evaluation: Evaluation, options: TrainOptions) -> None:
    if folder is None:
        return
    from ..report.page import render  # Matplotlib is slow to load.

    page = render(evaluation, learning_curve(evaluation, options) if evaluation.trained else {})
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / "report.html") as stream:
        stream.write(page.encode())
    say(f"wrote {folder / 'report.html'}")
