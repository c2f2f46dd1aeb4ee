"""What discretising by RLGA costs and saves, and RLGA against the plain GA."""

import io
from itertools import combinations
from pathlib import Path

import numpy as np

from terrain_classifier.model import Model
from terrain_training.scoring.evaluation import Evaluation
from terrain_training.search.rlga import RLGA, DecisionTable

from .common import show
from .datasets import HARD_NAMES, evaluated

SEEDS = 10
# Whether each is reinforced.
GENETIC = {"RLGA": True, "plain GA": False}


def run(data: Path) -> None:
    rows = []
    for name, title in HARD_NAMES.items():
        rows.append([title, "none", *_cells(evaluated(data, name))])
        rows.append([title, "RLGA", *_cells(evaluated(data, name, discretize="rlga"))])
    show("Discretising", ["data set", "method", "cuts", "accuracy / macro-F1", "members' kB"], rows)

    x, y = small_table()
    table = DecisionTable(x, y, 99)
    fewest, rows = fewest_cuts(table), []
    for method, reinforced in GENETIC.items():
        searches = [RLGA(table, np.arange(x.shape[1]), seed, reinforced) for seed in range(SEEDS)]
        histories = [[int(best.sum()) for best in search.run(500)] for search in searches]
        needed = np.array([history.index(fewest) + 1 if fewest in history else 500 for history in histories])
        found = sum(fewest in history for history in histories)
        rows.append([method, f"{found}/{SEEDS}", f"{needed.mean():.0f} ± {needed.std():.0f}", 1 - needed.mean() / 500])
    show(f"A small table whose optimum is {fewest} cuts", ["method", "found", "iterations", "efficiency"], rows)


def small_table() -> tuple[np.ndarray, np.ndarray]:
    """Three classes that four planted cuts separate, among 36 candidates."""
    x = np.random.default_rng(0).integers(0, 10, (120, 4)).astype(float)
    return x, ((x[:, 0] > 2).astype(int) + (x[:, 0] > 6) + (x[:, 1] > 4) + 2 * (x[:, 2] > 5)) % 3


def fewest_cuts(table: DecisionTable) -> int:
    """By enumeration."""
    everything = np.arange(len(table.cuts))
    choices = (chosen for count in range(1, len(everything) + 1) for chosen in combinations(everything, count))
    feasible = (each for each in choices if table.kept_approximations(np.isin(everything, each)) == 2 * table.classes)
    return len(next(feasible))


def _cells(evaluation: Evaluation) -> list[str]:
    cuts = np.mean([len(model.arrays.get("intervals.cuts", ())) for model in evaluation.models])
    figures = f"{evaluation.scores.accuracy:.3f} / {evaluation.scores.macro_f1:.3f}"
    return [f"{cuts:.0f}", figures, f"{np.mean([_member_bytes(model) for model in evaluation.models]) / 1e3:.0f}"]


def _member_bytes(model: Model) -> int:
    members: dict = {name: array for name, array in model.arrays.items() if name.partition(".")[0] in model.weights}
    np.savez_compressed(packed := io.BytesIO(), **members)
    return packed.tell()
