"""RLGA against the plain GA, equal-frequency bins and entropy-based cuts."""

import io
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
from joblib import delayed

from terrain_classifier.imu import Array
from terrain_training.dataset.examples import Examples
from terrain_training.dataset.folds import Split
from terrain_training.fitting.ensemble import feature_channels, fit_ensemble, judge, training_rows
from terrain_training.fitting.views import discrete_view
from terrain_training.options import TrainOptions
from terrain_training.parallel import run_all
from terrain_training.scoring.evaluation import Evaluation
from terrain_training.search.cuts import DecisionTable, entropy_scheme
from terrain_training.search.rlga import RLGA

from .common import cached, show
from .datasets import evaluated

SEEDS = 10
# RLGA also evaluates its scheme, so the plain GA runs a tenth longer to get no fewer evaluations.
GENETIC = {"RLGA": {"reinforced": True, "iterations": 500}, "plain GA": {"reinforced": False, "iterations": 550}}
METHODS = (*GENETIC, "equal frequency", "entropy", "not discretised")


def run(data: Path) -> None:
    evaluation, rows = evaluated(data, "borealtc"), []
    for method in METHODS:
        results = cached(f"discretizer-{method}", partial(_over_folds, evaluation, method))
        mean, spread = results.mean(axis=0), results.std(axis=0)
        rows.append([method, *(f"{mean[i]:.{d}f} ± {spread[i]:.{d}f}" for i, d in enumerate((0, 1, 3, 2)))])
    show("BorealTC, equal weights", ["method", "cuts", "inconsistencies", "held-out accuracy", "members' MB"], rows)

    x, y = small_table()
    fewest, rows = fewest_cuts(x, y), []
    for method, settings in GENETIC.items():
        searches = [_search(settings, seed, cuts_per_feature=99) for seed in range(SEEDS)]
        histories = [search.fit(x, y).history_[:500] for search in searches]
        needed = np.array([history.index(fewest) + 1 if fewest in history else 500 for history in histories])
        found = sum(fewest in history for history in histories)
        rows.append([method, f"{found}/{SEEDS}", f"{needed.mean():.0f} ± {needed.std():.0f}", 1 - needed.mean() / 500])
    show(f"A small table whose optimum is {fewest} cuts", ["method", "found", "iterations", "efficiency"], rows)


def small_table() -> tuple[Array, Array]:
    """Three classes that four planted cuts separate, among 36 candidates."""
    x = np.random.default_rng(0).integers(0, 10, (120, 4)).astype(float)
    return x, ((x[:, 0] > 2).astype(int) + (x[:, 0] > 6) + (x[:, 1] > 4) + 2 * (x[:, 2] > 5)) % 3


def fewest_cuts(x: Array, y: Array) -> int:
    """By enumeration."""
    table = DecisionTable(x, y, 99)
    everything = np.arange(len(table.cuts))
    choices = (chosen for count in range(1, len(everything) + 1) for chosen in combinations(everything, count))
    return len(next(chosen for chosen in choices if table.inconsistencies(np.isin(everything, chosen)) == 0))


def _search(settings: dict, seed: int, **more: int) -> RLGA:
    return RLGA(**settings, **more, seed=seed)  # type: ignore[arg-type]


def _over_folds(evaluation: Evaluation, method: str) -> Array:
    """One run per fold; for the searches two, so that each of ten seeds runs once."""
    splits = evaluation.splits * (SEEDS // len(evaluation.splits) if method in GENETIC else 1)
    tasks = [delayed(_fit)(evaluation.examples, split, method, seed) for seed, split in enumerate(splits)]
    return np.array(run_all(tasks, -1, method))


def _fit(examples: Examples, split: Split, method: str, seed: int) -> list[float]:
    options = TrainOptions()
    rows = training_rows(examples, split.train, options)
    x, y, view, counts = examples.features[rows], examples.y[rows], None, [0, 0]
    if method in GENETIC:
        found = _search(GENETIC[method], seed).fit(x, y, feature_channels(examples, options))
        view, counts = discrete_view(found.features_, found.cuts_), [len(found.cuts_), found.inconsistencies_]
    elif method != "not discretised":
        table = DecisionTable(x, y, RLGA.cuts_per_feature)
        chosen = entropy_scheme(table) if method == "entropy" else np.ones(len(table.cuts), dtype=bool)
        view = discrete_view(table.features[chosen], table.cuts[chosen])
        counts = [int(chosen.sum()), table.inconsistencies(chosen)]
    arrays, test = (
        fit_ensemble(examples, split.train, options, view).arrays,
        np.flatnonzero(split.test & examples.scored),
    )
    predicted = judge(arrays, examples, test)[0].mean(axis=1).argmax(axis=1)
    members: dict = {name: array for name, array in arrays.items() if not name.startswith("gate.")}
    np.savez_compressed(packed := io.BytesIO(), **members)
    return [*counts, float((predicted == examples.y[test]).mean()), packed.tell() / 1e6]
