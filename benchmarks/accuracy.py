"""Per-window accuracy beside the peers, with whole drives held out."""

from pathlib import Path

import numpy as np

from terrain_training.scoring.evaluation import Evaluation, bootstrap, window_scores

from . import peers
from .common import show
from .datasets import NAMES, evaluated

OTHER_ASSIGNMENTS = (1, 2)


def run(data: Path) -> None:
    ours, header = [evaluated(data, name) for name in NAMES], list(NAMES.values())
    rows = [["terrain_classifier", *(_figures(e.truth, e.predicted, e.examples.drive[e.rows]) for e in ours)]]
    rows += [[peer, *(_figures(*peers.held_out(data, name, peer)) for name in NAMES)] for peer in peers.PEERS]
    show("Accuracy / macro-F1 on the folds files, with 95% intervals", ["method", *header], rows)

    shuffles = (0, *OTHER_ASSIGNMENTS)
    each_of_ours = [evaluated(data, "borealtc", shuffle) for shuffle in shuffles]
    rows = [["terrain_classifier", *_with_mean([(each.truth, each.predicted) for each in each_of_ours])]]
    for peer in peers.PEERS:
        rows.append([peer, *_with_mean([peers.held_out(data, "borealtc", peer, shuffle)[:2] for shuffle in shuffles])])
    seeds = [f"seed {seed}" for seed in OTHER_ASSIGNMENTS]
    show("BorealTC under three assignments of folds", ["method", "the folds file", *seeds, "mean"], rows)

    def member(each: Evaluation, name: str) -> str:
        return f"{each.member_scores[name].macro_f1:.3f} ({each.weights[name]:.2f})"

    rows = [[name, *(member(each, name) for each in ours)] for name in ours[0].weights]
    rows.append(["vote", *(f"{each.scores.macro_f1:.3f}" for each in ours)])
    show("Macro-F1 (mean weight) of each member", ["member", *header], rows)


def _figures(truth: np.ndarray, predicted: np.ndarray, drives: np.ndarray) -> str:
    truth, predicted, classes = _numbered(truth, predicted)
    scores = window_scores(truth, predicted, classes)
    intervals = bootstrap(truth, predicted, drives, len(classes))
    return " / ".join(f"{getattr(scores, key):.3f} ({low:.2f}–{high:.2f})" for key, (low, high) in intervals.items())


def _with_mean(results: list[tuple[np.ndarray, np.ndarray]]) -> list[str]:
    scores = [window_scores(*_numbered(truth, predicted)) for truth, predicted in results]
    pairs = [(each.accuracy, each.macro_f1) for each in scores]
    return [f"{accuracy:.3f} / {macro_f1:.3f}" for accuracy, macro_f1 in (*pairs, np.mean(pairs, axis=0))]


def _numbered(truth: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
    classes, numbers = np.unique([truth, predicted], return_inverse=True)
    truth, predicted = numbers.reshape(2, -1)
    return truth, predicted, classes.tolist()
