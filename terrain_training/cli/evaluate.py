"""`terrain evaluate`."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from terrain_classifier.errors import InputError
from terrain_classifier.files import replacing
from terrain_classifier.model import Model

from ..dataset.examples import training_examples
from ..dataset.load import load_recordings
from ..messages import say
from ..options import TrainOptions
from ..recordings import ReadOptions
from ..report.text import describe
from ..scoring.evaluation import Evaluation, score_model
from ..scoring.learning import learning_curve
from ..train import cross_validate
from .arguments import chosen
from .outputs import check_report


def run(arguments: Namespace) -> None:
    check_report(arguments.report, arguments.force)
    options, reading = chosen(arguments, TrainOptions), chosen(arguments, ReadOptions)
    if arguments.model is None:
        examples = training_examples(load_recordings(arguments.data, reading), options)
        evaluation = cross_validate(examples, options, arguments.folds)
    elif arguments.folds or replace(options, jobs=-1, seed=0) != TrainOptions():
        raise InputError("--model scores a finished model: leave out --folds, --split and the training options")
    else:
        model = Model.load(arguments.model)
        evaluation = score_model(model, load_recordings(arguments.data, reading), options)
    print(json.dumps(evaluation.summary, indent=2) if arguments.json else describe(evaluation, options))
    write_report(arguments.report, evaluation, options)


def write_report(folder: Path | None, evaluation: Evaluation, options: TrainOptions) -> None:
    if folder is None:
        return
    from ..report.page import render  # Matplotlib is slow to load.

    page = render(evaluation, learning_curve(evaluation, options))
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / "report.html") as stream:
        stream.write(page.encode())
    say(f"wrote {folder / 'report.html'}")
