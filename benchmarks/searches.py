"""GA-CG against other ways to weigh the members, at equal numbers of fitness evaluations."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import differential_evolution

from terrain_classifier.numerics import normalised
from terrain_training.fitting.ensemble import cross_fit, predict
from terrain_training.fitting.models import choose_members, genetic_search, search_inputs
from terrain_training.scoring.evaluation import Evaluation, window_scores
from terrain_training.search.weights import GACG, VoteFitness, whave

from .common import cached, show
from .datasets import DEFAULTS, HARD_NAMES, evaluated

SEEDS, BUDGET = 5, 600
# "Needed" is the evaluations until a search is this close to the best that it finds.
NEAR = 0.001

# Weights, their fitness, and the evaluations needed.
Found = tuple[np.ndarray, float, int]


def _best_within_budget(trace: VoteFitness) -> Found:
    assert trace.evaluations >= BUDGET
    steps = [step for step in trace.improvements if step[0] <= BUDGET]
    _, fitness, weights = steps[-1]
    return weights, fitness, next(count for count, value, _ in steps if value >= fitness - NEAR)


def _genetic(
    opinions: np.ndarray, y: np.ndarray, drive: np.ndarray, seed: int, plain: bool = False, **length: int
) -> Found:
    trace = VoteFitness(opinions, y)
    GACG(trace, seed, plain=plain).run(**length)
    return _best_within_budget(trace)


def _as_shipped(opinions: np.ndarray, y: np.ndarray, drive: np.ndarray, seed: int) -> Found:
    trace = VoteFitness(opinions, y)
    weights, _ = genetic_search(trace, drive, DEFAULTS.recipe, seed)
    return weights, trace(weights), trace.evaluations


def _random(opinions: np.ndarray, y: np.ndarray, drive: np.ndarray, seed: int) -> Found:
    trace = VoteFitness(opinions, y)
    for weights in np.random.default_rng(seed).dirichlet(np.ones(trace.members), BUDGET):
        trace(weights)
    return _best_within_budget(trace)


def _differential(opinions: np.ndarray, y: np.ndarray, drive: np.ndarray, seed: int) -> Found:
    trace = VoteFitness(opinions, y)
    settings = {"popsize": 5, "maxiter": BUDGET // 30, "tol": 0, "polish": False, "seed": seed}
    differential_evolution(lambda genes: -trace(normalised(genes)), [(1e-6, 1)] * trace.members, **settings)
    return _best_within_budget(trace)


def _whave(opinions: np.ndarray, y: np.ndarray, drive: np.ndarray, seed: int) -> Found:
    trace = VoteFitness(opinions, y, "accuracy")
    best, _ = whave(trace)
    return best.weights, VoteFitness(opinions, y)(best.weights), trace.evaluations


def _equal(opinions: np.ndarray, y: np.ndarray, drive: np.ndarray, seed: int) -> Found:
    weights = normalised(np.ones(opinions.shape[1]))
    return weights, VoteFitness(opinions, y)(weights), 0


def _best_member(opinions: np.ndarray, y: np.ndarray, drive: np.ndarray, seed: int) -> Found:
    scores = VoteFitness(opinions, y).of_members()
    return np.eye(len(scores))[scores.argmax()], float(scores.max()), len(scores)


SEARCHES: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray, int], Found]] = {
    "GA-CG": _genetic,
    "plain GA": partial(_genetic, plain=True, generations=25),
    "random search": _random,
    "differential evolution": _differential,
    "WHAVE": _whave,
    "equal weights": _equal,
    "best single member": _best_member,
    "GA-CG as shipped: bounds, prior, all generations": _as_shipped,
}


def run(data: Path) -> None:
    rows: list[list[str]] = [[search] for search in SEARCHES]
    for name in HARD_NAMES:
        evaluation = evaluated(data, name)
        folds = cached(f"{name}-opinions", data, partial(_opinions, evaluation))
        for row, search in zip(rows, SEARCHES, strict=True):
            fitness, needed, held_out = _over_seeds(evaluation, folds, search)
            row.append(f"{fitness:.3f} / {needed:.0f} / {held_out:.3f}")
    show(
        f"Fitness / evaluations needed / held-out macro-F1; means of {SEEDS} seeds",
        ["search", *HARD_NAMES.values()],
        rows,
    )


class _Fold(NamedTuple):
    """The calibrated members' opinions."""

    inner: tuple[np.ndarray, np.ndarray, np.ndarray]
    test: np.ndarray


def _opinions(evaluation: Evaluation) -> list[_Fold]:
    assert evaluation.holdout
    examples, nested_splits, folds = evaluation.examples, evaluation.holdout.nested_splits, []
    for nested, (ensemble, inner) in zip(nested_splits, cross_fit(examples, nested_splits, DEFAULTS), strict=True):
        opinions, y, drive = search_inputs(examples, inner)
        vote = choose_members(opinions, y, DEFAULTS.recipe)
        test = predict(ensemble, examples, np.flatnonzero(nested.split.test & examples.disjoint), DEFAULTS)
        folds.append(_Fold((vote.opinions(opinions), y, drive), vote.opinions(test.opinions)))
    return folds


def _over_seeds(evaluation: Evaluation, folds: list[_Fold], search: str) -> np.ndarray:
    results = []
    for seed in range(SEEDS):
        weights, fitness, needed = zip(*(SEARCHES[search](*fold.inner, seed) for fold in folds), strict=True)
        votes = np.concatenate([each @ fold.test for each, fold in zip(weights, folds, strict=True)])
        held_out = window_scores(evaluation.truth, votes.argmax(axis=1), evaluation.examples.classes).macro_f1
        results.append([np.mean(fitness), np.mean(needed), held_out])
    return np.mean(results, axis=0)
