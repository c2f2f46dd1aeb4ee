"""`terrain evaluate`."""

from argparse import Namespace
from dataclasses import replace

from terrain_classifier.errors import InputError
from terrain_classifier.model import Model

from ..dataset.examples import training_examples
from ..dataset.load import load_recordings
from ..options import TrainOptions
from ..recordings import ReadOptions
from ..report.findings import Findings
from ..report.text import as_json, describe
from ..scoring.evaluation import score_model
from ..train import cross_validate
from .arguments import chosen
from .reporting import check_first, tell


def run(arguments: Namespace) -> None:
    options, reading = chosen(arguments, TrainOptions), chosen(arguments, ReadOptions)
    if arguments.model and (arguments.folds or replace(options, jobs=-1, seed=0) != TrainOptions()):
        raise InputError("--model scores a finished model: leave out --folds, --split and the training options")
    profiles = check_first(arguments)
    if arguments.model:
        model = Model.load(arguments.model)
        evaluation = score_model(model, load_recordings(arguments.data, reading), options)
    else:
        examples = training_examples(load_recordings(arguments.data, reading), options)
        evaluation = cross_validate(examples, options, arguments.folds)
    findings = Findings(evaluation, options, arguments.model.name if arguments.model else "", profiles)
    tell(arguments, findings, as_json if arguments.json else describe)
