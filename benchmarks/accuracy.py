"""Per-window accuracy beside the peers, with whole recordings held out."""

from functools import partial
from pathlib import Path

import numpy as np
from joblib import delayed

from terrain_classifier.imu import Array
from terrain_training.options import TrainOptions
from terrain_training.parallel import run_all
from terrain_training.scoring import metrics
from terrain_training.scoring.evaluation import Evaluation, cross_validate
from terrain_training.workflow import training_examples

from . import peers
from .common import cached, show
from .datasets import NAMES, evaluated, recordings, windows_of

OTHER_ASSIGNMENTS = (1, 2, 3)


def run(data: Path) -> None:
    ours = {name: evaluated(data, name) for name in NAMES}
    rows = [["terrain_classifier", *(_figures(each, each.predicted) for each in ours.values())]]
    for peer in peers.PEERS:
        found = {name: cached(f"{name}-{peer}", partial(_peer, peer, ours[name])) for name in NAMES}
        rows.append([peer, *(_figures(ours[name], found[name]) for name in NAMES)])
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
    truth, classes = evaluation.truth, evaluation.examples.classes
    scores = metrics.scores(truth, predicted, classes)
    intervals = metrics.bootstrap(truth, predicted, evaluation.examples.unit[evaluation.rows], len(classes))
    return " / ".join(f"{scores[key]:.3f} ({low:.2f}–{high:.2f})" for key, (low, high) in intervals.items())


def _lead(evaluation: Evaluation) -> str:
    summary = evaluation.summary
    lead = summary["macro_f1"] - max(member["macro_f1"] for member in summary["members"].values())
    return f"{summary['accuracy']:.3f} / {summary['macro_f1']:.3f} ({lead:+.3f})"


def _peer(name: str, ours: Evaluation) -> Array:
    """Predictions for the same windows in the same order, from the same folds' moving windows."""
    examples, tasks = ours.examples, []
    for split in ours.splits:
        train = np.flatnonzero(split.train & examples.scored & examples.moving)
        test = windows_of(examples, np.flatnonzero(split.test & examples.scored))
        tasks.append(delayed(peers.predictions)(name, windows_of(examples, train), examples.y[train], test))
    return np.concatenate(run_all(tasks, -1, name))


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
