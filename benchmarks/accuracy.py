"""Per-window accuracy beside the peers, with whole drives held out."""

from pathlib import Path

import numpy as np

from terrain_classifier.imu import Array
from terrain_training.scoring import metrics
from terrain_training.scoring.evaluation import Evaluation

from . import peers
from .common import show
from .datasets import NAMES, evaluated

OTHER_ASSIGNMENTS = (1, 2)


def run(data: Path) -> None:
    ours, header = [evaluated(data, name) for name in NAMES], list(NAMES.values())
    rows = [["terrain_classifier", *(_figures(e.truth, e.predicted, e.examples.drive[e.rows]) for e in ours)]]
    rows += [[peer, *(_figures(*peers.held_out(data, name, peer)) for name in NAMES)] for peer in peers.PEERS]
    show("Accuracy / macro-F1, with 95% intervals", ["method", *header], rows)

    def member(each: Evaluation, name: str) -> str:
        return f"{each.summary['members'][name]['macro_f1']:.3f} ({each.weights[name]:.2f})"

    rows = [[name, *(member(each, name) for each in ours)] for name in ours[0].weights]
    rows.append(["vote", *(f"{each.summary['macro_f1']:.3f}" for each in ours)])
    show("Macro-F1 (mean weight) of each member", ["member", *header], rows)

    rows = [["the folds files", *map(_lead, ours)]]
    rows += [[f"seed {seed}", *(_lead(evaluated(data, name, seed)) for name in NAMES)] for seed in OTHER_ASSIGNMENTS]
    show("Accuracy / macro-F1 (the vote's lead over its best member)", ["folds", *header], rows)


def _figures(truth: Array, predicted: Array, drives: Array) -> str:
    classes, numbers = np.unique([truth, predicted], return_inverse=True)
    truth, predicted = numbers.reshape(2, -1)
    scores = metrics.scores(truth, predicted, classes.tolist())
    intervals = metrics.bootstrap(truth, predicted, drives, len(classes))
    return " / ".join(f"{scores[key]:.3f} ({low:.2f}–{high:.2f})" for key, (low, high) in intervals.items())


def _lead(evaluation: Evaluation) -> str:
    summary = evaluation.summary
    lead = summary["macro_f1"] - max(member["macro_f1"] for member in summary["members"].values())
    return f"{summary['accuracy']:.3f} / {summary['macro_f1']:.3f} ({lead:+.3f})"
