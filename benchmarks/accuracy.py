"""Per-window accuracy beside the peers, with whole recordings held out."""

from functools import partial
from pathlib import Path

import numpy as np
from terrain_training.workflow import training_examples

from terrain_classifier.imu import Array
from terrain_training.options import TrainOptions
from terrain_training.scoring import metrics
from terrain_training.scoring.evaluation import Evaluation, cross_validate

from . import peers
from .common import cached, show
from .datasets import NAMES, evaluated, recordings

OTHER_ASSIGNMENTS = (1, 2, 3)


def run(data: Path) -> None:
    ours = {name: evaluated(data, name) for name in NAMES}
    rows = [["terrain_classifier", *(_figures(each, each.predicted) for each in ours.values())]]
    for peer in peers.PEERS:
        rows.append([peer, *(_peer(data, name, peer) for name in NAMES)])
    papers = [evaluated(data, name, "paper") for name in NAMES]
    rows.append(["`--preset paper`", *(_figures(each, each.predicted) for each in papers)])
    show("Accuracy / macro-F1, with 95% intervals", ["method", *NAMES.values()], rows)

    def member(each: Evaluation, name: str) -> str:
        return f"{each.summary['members'][name]['macro_f1']:.3f} ({each.weights[name]:.2f})"

    rows = [[name, *(member(each, name) for each in ours.values())] for name in ours["borealtc"].weights]
    rows.append(["vote", *(f"{each.summary['macro_f1']:.3f}" for each in ours.values())])
    show("Macro-F1 (mean weight) of each member", ["member", *NAMES.values()], rows)

    rows = [[str(seed), *(_lead(evaluated(data, name, shuffle=seed)) for name in NAMES)] for seed in OTHER_ASSIGNMENTS]
    show("Other folds: accuracy / macro-F1 (the vote's lead over its best member)", ["seed", *NAMES.values()], rows)

    accuracy = cached("authors-protocol", partial(_authors_protocol, data))
    show("BorealTC, 1.7 s windows, shuffled 5 s pieces (optimistic)", ["input", "accuracy"], [["IMU only", accuracy]])


def _figures(evaluation: Evaluation, predicted: Array) -> str:
    examples = evaluation.examples
    return _with_intervals(evaluation.truth, predicted, examples.unit[evaluation.rows], examples.classes)


def _with_intervals(truth: Array, predicted: Array, drives: Array, classes: list[str]) -> str:
    scores = metrics.scores(truth, predicted, classes)
    intervals = metrics.bootstrap(truth, predicted, drives, len(classes))
    return " / ".join(f"{scores[key]:.3f} ({low:.2f}–{high:.2f})" for key, (low, high) in intervals.items())


def _lead(evaluation: Evaluation) -> str:
    summary = evaluation.summary
    lead = summary["macro_f1"] - max(member["macro_f1"] for member in summary["members"].values())
    return f"{summary['accuracy']:.3f} / {summary['macro_f1']:.3f} ({lead:+.3f})"


def _peer(data: Path, name: str, peer: str) -> str:
    truth, predicted, files = peers.held_out(data, name, peer)
    classes, drives = np.unique(truth), np.unique(files, return_inverse=True)[1]
    return _with_intervals(classes.searchsorted(truth), classes.searchsorted(predicted), drives, classes.tolist())


def _authors_protocol(data: Path) -> float:
    pieces = [
        recording.part(start, start + 500, f"{recording.name}#{start}", recording.label)
        for recording in recordings(data, "borealtc")
        for start in range(0, len(recording.stamps) - 499, 500)
    ]
    options = TrainOptions(window=170)
    examples = training_examples(pieces, options)
    shuffled = np.random.default_rng(0).permutation(len(examples.recordings)) % 5
    return cross_validate(examples, options, shuffled).summary["accuracy"]
