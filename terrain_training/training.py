"""The training procedure: fit the members, then weigh, gate and calibrate them on what they did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import delayed

from terrain_classifier.imu import Array
from terrain_classifier.labels import STATIONARY
from terrain_classifier.model import Model
from terrain_classifier.model.arrays import prefixed
from terrain_classifier.model.members import MEMBERS

from .dataset.examples import Examples
from .dataset.folds import Split
from .fitting.ensemble import fit_ensemble, judge
from .fitting.sampling import evenly
from .fitting.trust import fit_calibration, gate_limits
from .options import TrainOptions
from .parallel import run_all
from .search.ga_cg import GACG
from .search.whave import Whave

MAX_SEARCH_WINDOWS = 12_000


@dataclass(frozen=True)
class Plan:
    """One model to make: its rows, the folds inside them, and the rows that will score it."""

    split: Split
    inner: list[Split]


@dataclass(frozen=True)
class Judged:
    """What members say of rows that they were not fitted on."""

    rows: Array
    opinions: Array
    distances: Array

    def only(self, mask: Array) -> "Judged":
        keep = mask[self.rows]
        return Judged(self.rows[keep], self.opinions[keep], self.distances[keep])


@dataclass(frozen=True)
class Trained:
    model: Model
    inner: Judged
    test: Judged
    search: dict[str, Any]
    """How the weights were found."""


def train_models(examples: Examples, plans: Sequence[Plan], options: TrainOptions) -> list[Trained]:
    """Plans that need the same fit share it."""
    examples = examples.without_recordings()
    wanted: dict[bytes, Split] = {}
    for split in [plan.split for plan in plans] + [split for plan in plans for split in plan.inner]:
        known = wanted.get(_key(split), split)
        wanted[_key(split)] = Split(split.train, split.test | known.test)
    kept = {_key(plan.split) for plan in plans}
    tasks = [delayed(fit_and_judge)(examples, split, options, key in kept) for key, split in wanted.items()]
    fits = dict(zip(wanted, run_all(tasks, options.jobs, "fitting the six members on each fold"), strict=True))

    inners = [_joined([fits[_key(split)][1].only(split.test) for split in plan.inner]) for plan in plans]
    tasks = [delayed(_tune)(examples, inner, options) for inner in inners]
    trained = []
    for plan, inner, tuned in zip(plans, inners, run_all(tasks, options.jobs, "searching weights"), strict=True):
        (arrays, judged), (weights, search, trust) = fits[_key(plan.split)], tuned
        voting = {name: array for name, array in arrays.items() if weights.get(name.partition(".")[0], 1) > 0}
        model = Model(_header(examples, options, weights), voting | trust)
        trained.append(Trained(model, inner, judged.only(plan.split.test), search))
    return trained


def fit_and_judge(
    examples: Examples, split: Split, options: TrainOptions, keep_arrays: bool = False
) -> tuple[dict[str, Array], Judged]:
    arrays, rows = fit_ensemble(examples, split.train, options).arrays, np.flatnonzero(split.test)
    judged = judge(arrays, examples, rows) if len(rows) else (np.empty((0, 0, 0)), np.empty(0))
    return arrays if keep_arrays else {}, Judged(rows, *judged)


def search_inputs(examples: Examples, inner: Judged) -> tuple[Array, Array, Array]:
    """The opinions, labels and recordings that a search for weights sees."""
    moving = inner.only(examples.moving)
    rows = evenly(len(moving.rows), min(MAX_SEARCH_WINDOWS, max(1000, len(moving.rows) // 2)))
    return moving.opinions[rows], examples.y[moving.rows[rows]], examples.unit[moving.rows[rows]]


def genetic_search(options: TrainOptions) -> GACG:
    if options.preset == "paper":
        return GACG(metric="weighted", seed=options.seed)
    # On the default view the SVM is the strongest member, and on a few dozen drives most gains over it are luck.
    return GACG(anchor=None if options.discretize else list(MEMBERS).index("svm"), seed=options.seed)


def _tune(
    examples: Examples, inner: Judged, options: TrainOptions
) -> tuple[dict[str, float], dict[str, Any], dict[str, Array]]:
    weights, search = _search(*search_inputs(examples, inner), options)
    moving = inner.only(examples.moving)
    limits = gate_limits(moving.distances, examples.gravity[moving.rows])
    calibration = fit_calibration(examples, moving.rows, weights @ moving.opinions, options.seed)
    trust = prefixed("gate", limits) | prefixed("calibration", calibration)
    return dict(zip(MEMBERS, weights.tolist(), strict=True)), search, trust


def _search(opinions: Array, y: Array, unit: Array, options: TrainOptions) -> tuple[Array, dict[str, Any]]:
    names = list(MEMBERS)
    if options.search == "equal":
        return np.full(len(names), 1 / len(names)), {"method": "equal"}
    if options.search == "whave":
        whave = Whave().fit(opinions, y)
        path = [step._asdict() | {"members": [names[i] for i in step.members]} for step in whave.path_]
        return whave.weights_, {"method": "whave", "fitness": whave.fitness_, "exponent": whave.exponent_, "path": path}
    ga = genetic_search(options).fit(opinions, y, unit)
    found = {"method": "ga-cg", "fitness": ga.fitness_, "anchored": ga.anchor is not None}
    return ga.weights_, found | {"history": [list(row) for row in ga.history_]}


def _header(examples: Examples, options: TrainOptions, weights: dict[str, float]) -> dict[str, Any]:
    return {
        "labels": [label for label in examples.classes if label != STATIONARY],
        "idling": STATIONARY in examples.classes,
        "rate": examples.rate,
        "window": examples.window,
        "features": options.features,
        "stillness": options.stillness,
        "weights": weights,
    }


def _key(split: Split) -> bytes:
    return np.packbits(split.train).tobytes()


def _joined(parts: list[Judged]) -> Judged:
    rows = np.concatenate([part.rows for part in parts])
    order = rows.argsort()
    opinions, distances = np.concatenate([p.opinions for p in parts]), np.concatenate([p.distances for p in parts])
    return Judged(rows[order], opinions[order], distances[order])
