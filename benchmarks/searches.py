"""GA-CG against other ways to weigh the members, at equal numbers of fitness evaluations."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from joblib import delayed
from scipy.optimize import differential_evolution
from terrain_training.training import genetic_search, search_inputs

from terrain_classifier.imu import Array
from terrain_classifier.probability import normalised
from terrain_training.options import TrainOptions
from terrain_training.parallel import run_all
from terrain_training.scoring import metrics
from terrain_training.scoring.evaluation import Evaluation
from terrain_training.search.fitness import VoteFitness
from terrain_training.search.ga_cg import GACG
from terrain_training.search.whave import Whave

from .common import cached, show
from .datasets import NAMES, evaluated

SEEDS, BUDGET = 10, 600
# "Needed" is the evaluations until a search is this close to the best that it finds.
NEAR = 0.001

# Weights, their fitness, and the evaluations needed.
Found = tuple[Array, float, int]


def _best_within_budget(trace: VoteFitness) -> Found:
    assert trace.evaluations >= BUDGET
    steps = [step for step in trace.improvements if step[0] <= BUDGET]
    _, fitness, weights = steps[-1]
    return weights, fitness, next(count for count, value, _ in steps if value >= fitness - NEAR)


def _genetic(search: GACG, opinions: Array, y: Array, unit: Array, seed: int) -> Found:
    search.seed = seed
    return _best_within_budget(search.fit(opinions, y, unit).trace_)


def _as_shipped(opinions: Array, y: Array, unit: Array, seed: int) -> Found:
    search = genetic_search(TrainOptions(seed=seed)).fit(opinions, y, unit)
    return search.weights_, search.fitness_, search.trace_.evaluations


def _random(opinions: Array, y: Array, unit: Array, seed: int) -> Found:
    trace = VoteFitness(opinions, y)
    for weights in np.random.default_rng(seed).dirichlet(np.ones(trace.members), BUDGET):
        trace(weights)
    return _best_within_budget(trace)


def _differential(opinions: Array, y: Array, unit: Array, seed: int) -> Found:
    trace = VoteFitness(opinions, y)
    settings = {"popsize": 5, "maxiter": BUDGET // 30, "tol": 0, "polish": False, "seed": seed}
    differential_evolution(lambda genes: -trace(normalised(genes)), [(1e-6, 1)] * trace.members, **settings)
    return _best_within_budget(trace)


def _whave(opinions: Array, y: Array, unit: Array, seed: int) -> Found:
    search = Whave().fit(opinions, y)
    return search.weights_, VoteFitness(opinions, y)(search.weights_), search.trace_.evaluations


def _equal(opinions: Array, y: Array, unit: Array, seed: int) -> Found:
    weights = normalised(np.ones(opinions.shape[1]))
    return weights, VoteFitness(opinions, y)(weights), 0


def _best_member(opinions: Array, y: Array, unit: Array, seed: int) -> Found:
    scores = VoteFitness(opinions, y).of_members()
    return np.eye(len(scores))[scores.argmax()], float(scores.max()), len(scores)


SEARCHES: dict[str, Callable[[Array, Array, Array, int], Found]] = {
    "GA-CG": partial(_genetic, GACG()),
    "plain GA": partial(_genetic, GACG(refine_every=0, adaptive=False, generations=25)),
    "random search": _random,
    "differential evolution": _differential,
    "WHAVE": _whave,
    "equal weights": _equal,
    "best single member": _best_member,
    "GA-CG as shipped: all generations, noise guard": _as_shipped,
}


def run(data: Path) -> None:
    for name, title in NAMES.items():
        evaluation, rows = evaluated(data, name), []
        for number, search in enumerate(SEARCHES):
            results = cached(f"{name}-search-{number}", partial(_over_seeds, evaluation, search))
            mean, spread = results.mean(axis=0), results.std(axis=0)
            cells = [f"{mean[i]:.{digits}f} ± {spread[i]:.{digits}f}" for i, digits in enumerate((4, 0, 4))]
            rows.append([search, *cells])
        show(f"{title}: {BUDGET} evaluations, {SEEDS} seeds", ["search", "fitness", "needed", "held-out F1"], rows)


def _over_seeds(evaluation: Evaluation, search: str) -> Array:
    examples = evaluation.examples
    inputs = [search_inputs(examples, trained.inner) for trained in evaluation.trained]
    tests = [trained.test.only(examples.scored).opinions for trained in evaluation.trained]
    tasks = [delayed(SEARCHES[search])(*fold, seed) for seed in range(SEEDS) for fold in inputs]
    found, results = iter(run_all(tasks, -1, search)), []
    for _ in range(SEEDS):
        weights, fitness, needed = zip(*(next(found) for _ in inputs), strict=True)
        predicted = np.concatenate([(each @ test).argmax(axis=1) for each, test in zip(weights, tests, strict=True)])
        held_out = metrics.scores(evaluation.truth, predicted, examples.classes)["macro_f1"]
        results.append([np.mean(fitness), np.mean(needed), held_out])
    return np.array(results)
