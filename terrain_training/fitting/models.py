"""Makes models: chooses, calibrates and weighs the members on the inner folds, then sets the thresholds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.metrics import accuracy_score, f1_score

from terrain_classifier import Model
from terrain_classifier.arrays import Arrays, prefixed
from terrain_classifier.certainty.smoothing import Calibration
from terrain_classifier.labels import STATIONARY
from terrain_classifier.model.voter import calibrated
from terrain_classifier.numerics import normalised

from ..dataset.examples import Examples
from ..dataset.folds import NestedSplit
from ..dataset.speeds import covered_speeds
from ..options import TrainOptions
from ..parallel import run_tasks
from ..presets import WEIGHT_BOUNDS, Preset
from ..search.weights import GACG, VoteFitness, bounded, shrunk, whave
from .certainty import calibration, gate_limits, novelty_arrays, novelty_threshold, sensor_limits, trace
from .ensemble import Ensemble, Predictions, cross_fit, fit_ensemble, predict
from .sampling import HeldOut, as_live, evenly, some_runs

# Added to a member's probabilities, so that one confident mistake does not decide its calibration.
FLOOR = 0.005
LEAST_POWER, MOST_POWER = 0.2, 2.0
# A richer candidate must beat a simpler one by this, in accuracy and in macro-F1. Among a few drives, less is luck.
CLEAR_GAIN = 0.025
# Or, where there is little left to gain, it must mend this share of the mistakes.
CLEAR_SHARE = 0.25


@dataclass(frozen=True)
class MemberChoice:
    kind: int
    """An index into each member's `candidates`, and into the preset's `blocks_by_kind`."""
    chosen: dict[str, int]
    """By member: its position among the preset's candidates."""
    floor: float
    powers: dict[str, float]
    """By member. With the floor, they calibrate its probabilities."""

    def opinions(self, candidates: np.ndarray) -> np.ndarray:
        """(n, candidates, classes) -> calibrated (n, members, classes)."""
        raw = candidates[:, list(self.chosen.values())].astype(float)
        return calibrated(raw, self.floor, np.array(list(self.powers.values()))[:, None])


def choose_members(opinions: np.ndarray, y: np.ndarray, preset: Preset, unsplittable: bool = False) -> MemberChoice:
    """The member with the highest prior tells best which kind of view suits this robot, so it chooses for all.

    If the drives were `unsplittable`, the opinions are of those that were fitted on, so the richest kind stays.
    """
    positions = {
        name: [i for i, (owner, _) in enumerate(preset.candidates) if owner == name] for name in preset.members
    }
    predictions = opinions[:, positions[preset.strongest]].argmax(axis=2)
    kind = predictions.shape[1] - 1 if unsplittable else _simplest_unbeaten(predictions, y)
    chosen = {name: own[min(kind, len(own) - 1)] for name, own in positions.items()}
    if not preset.calibrated:
        return MemberChoice(kind, chosen, 0.0, dict.fromkeys(chosen, 1.0))
    return MemberChoice(
        kind, chosen, FLOOR, {name: _best_power(opinions[:, i].astype(float), y) for name, i in chosen.items()}
    )


def search_weights(
    opinions: np.ndarray, y: np.ndarray, drive: np.ndarray, options: TrainOptions
) -> tuple[np.ndarray, dict[str, Any]]:
    """The weights for (n, members, classes) opinions, and how they were found."""
    names = list(options.recipe.members)
    if options.search == "equal":
        return np.full(len(names), 1 / len(names)), {"method": "equal"}
    if options.search == "whave":
        best, steps = whave(VoteFitness(opinions, y, "accuracy"))
        path = [
            {"exponent": step.exponent, "members": [names[i] for i in step.members], "accuracy": step.accuracy}
            for step in steps
        ]
        return best.weights, {"method": "whave", "fitness": best.accuracy, "exponent": best.exponent, "path": path}
    fitness = VoteFitness(opinions, y, options.recipe.metric)
    weights, history = genetic_search(fitness, drive, options.recipe, options.seed)
    return weights, {
        "method": "ga-cg",
        "fitness": fitness(weights),
        "guarded": options.recipe.guarded,
        "history": history,
    }


def genetic_search(
    fitness: VoteFitness, drive: np.ndarray, preset: Preset, seed: int
) -> tuple[np.ndarray, list[list[float]]]:
    if not preset.guarded:
        return GACG(fitness, seed).run()
    weights, history = GACG(fitness, seed, WEIGHT_BOUNDS).run()
    prior = bounded(np.array([member.prior for member in preset.members.values()]), *WEIGHT_BOUNDS)
    return shrunk(weights, prior, fitness, drive, seed), history


def _simplest_unbeaten(predictions: np.ndarray, y: np.ndarray) -> int:
    """Of (n, candidates) predictions, the simplest first."""
    scores = np.array([[accuracy_score(y, each), f1_score(y, each, average="macro")] for each in predictions.T])
    best = 0
    for richer in range(1, len(scores)):
        if (scores[richer] > scores[best] + np.minimum(CLEAR_GAIN, CLEAR_SHARE * (1 - scores[best]))).all():
            best = richer
    return best


def _best_power(opinions: np.ndarray, y: np.ndarray) -> float:
    """Only sharpens or softens. A tilt towards some classes would give rare surfaces away to common ones."""

    def log_loss(power: float) -> float:
        return float(-np.log(calibrated(opinions, FLOOR, power)[np.arange(len(y)), y] + 1e-12).mean())

    return float(minimize_scalar(log_loss, bounds=(LEAST_POWER, MOST_POWER), options={"xatol": 1e-3}).x)


# These bound the time: the surfaces that are tried, the windows of each fit, and the runs that it is shown.
MOST_SURFACES, MOST_WINDOWS, MOST_RUNS = 10, 2000, 20


def leave_surfaces_out(
    examples: Examples, mask: np.ndarray, choice: MemberChoice, options: TrainOptions
) -> dict[str, HeldOut]:
    """The strongest member stands for the vote. Empty with two surfaces, since one is no model."""
    surfaces = _surfaces(examples)
    if len(surfaces) < 3:
        return {}
    name = options.recipe.strongest
    preset = replace(options.recipe.only(choice.chosen[name]), most_windows=MOST_WINDOWS)
    small = replace(options, adapted=preset, discretize=None)

    def tried(surface: str) -> HeldOut:
        others = examples.numbered_by([label for label in examples.classes if label != surface])
        ensemble = fit_ensemble(others, mask & (others.y >= 0), small, checked=False)
        predicted = predict(
            ensemble, others, np.flatnonzero(some_runs(examples, mask & (others.y < 0), MOST_RUNS)), small
        )
        votes = calibrated(predicted.opinions[:, 0], choice.floor, choice.powers[name])
        # With an empty column in its own place, the classes keep their numbers.
        with_gap = partial(np.insert, obj=examples.classes.index(surface), values=0, axis=1)
        return as_live(examples, predicted.rows, with_gap(votes), with_gap(predicted.offsets[:, 0]))

    return {surfaces[index]: tried(surfaces[index]) for index in evenly(len(surfaces), MOST_SURFACES)}


def fit_models(examples: Examples, nested_splits: Sequence[NestedSplit], options: TrainOptions) -> list[Model]:
    fits = cross_fit(examples, nested_splits, options)
    tasks = [
        partial(_assemble, examples, nested, *fit, options) for nested, fit in zip(nested_splits, fits, strict=True)
    ]
    return run_tasks(tasks, options.jobs, "finding the weights and thresholds")


def _assemble(
    examples: Examples, nested: NestedSplit, ensemble: Ensemble, inner: Predictions, options: TrainOptions
) -> Model:
    """Every choice is made on the inner folds, so on drives that the members never saw."""
    unsplittable, train = np.isin(np.arange(len(examples.classes)), nested.inner.unsplittable), nested.split.train

    opinions, y, drive = search_inputs(examples, inner)
    choice = choose_members(opinions, y, options.recipe, bool(unsplittable.all()))
    weights, search = search_weights(choice.opinions(opinions), y, drive, options)
    by_member = dict(zip(options.recipe.members, weights.tolist(), strict=True))
    blocks = options.recipe.blocks_by_kind[choice.kind]
    arrays = ensemble.shared_by(choice.kind, blocks) | _voting_members(ensemble, choice, by_member)

    votes = normalised(weights) @ choice.opinions(inner.opinions)
    taught = as_live(examples, inner.rows, votes, inner.offsets[:, choice.kind])
    arrays |= prefixed("gate", gate_limits(inner.distances, examples.facts["gravity"][inner.rows]))
    arrays |= prefixed("sensor", sensor_limits(inner.departures, taught, unsplittable))
    arrays |= prefixed("calibration", calibration(taught, unsplittable, options.seed))
    ground, findings = _novelty(
        taught, leave_surfaces_out(examples, train, choice, options), arrays, _surfaces(examples)
    )
    found = {"features": list(blocks), "weights": by_member, "search": search, **findings}
    return Model(_header(examples, train, choice, options) | found, arrays | prefixed("ground", ground))


def search_inputs(examples: Examples, inner: Predictions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The candidates' opinions, the labels and the drives. Every other window is enough, since they overlap."""
    some = inner.at(evenly(len(inner.rows), max(1000, len(inner.rows) // 2)))
    return some.opinions, examples.y[some.rows], examples.drive[some.rows]


def _voting_members(ensemble: Ensemble, choice: MemberChoice, weights: Mapping[str, float]) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for name in (name for name, weight in weights.items() if weight > 0):
        tempering = {"floor": choice.floor, "power": choice.powers[name]}
        arrays |= ensemble.candidates[choice.chosen[name]] | prefixed(name, tempering)
    return arrays


def _novelty(
    taught: HeldOut, left_out: Mapping[str, HeldOut], arrays: Mapping[str, np.ndarray], labels: Sequence[str]
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Its arrays, and for the header what they give: on the surfaces that were left out, and in sure mistakes."""
    calibrated = Calibration(Arrays(arrays, "calibration"), taught.votes.shape[1])
    known, untaught = trace(taught, calibrated), {name: trace(each, calibrated) for name, each in left_out.items()}
    threshold = novelty_threshold(list(untaught.values()))
    return novelty_arrays(known, threshold), {
        "untaught": {name: float(each.is_sure(threshold).mean()) for name, each in untaught.items()},
        "mistakes": {"alone": known.mistakes(threshold, labels), "all_ground_taught": known.mistakes(-np.inf, labels)},
    }


def _surfaces(examples: Examples) -> list[str]:
    return [label for label in examples.classes if label != STATIONARY]


def _header(examples: Examples, train: np.ndarray, choice: MemberChoice, options: TrainOptions) -> dict[str, Any]:
    rows, cutter, candidates = train & examples.moving, examples.cutter, options.recipe.candidates

    def covered(column: str) -> dict[str, list[list[float]]]:
        found = covered_speeds(examples.y[rows], examples.facts[column][rows], cutter.hop_seconds, examples.classes)
        return {label: [list(each) for each in ranges] for label, ranges in found.items()}

    return {
        "labels": _surfaces(examples),
        "idling": STATIONARY in examples.classes,
        "rate": cutter.rate,
        "window": cutter.window,
        "stillness": options.stillness,
        "views": {name: list(candidates[index][1].blocks) for name, index in choice.chosen.items()},
        "speeds": covered("speed"),
        "turn_rates": covered("turn_rate"),
        "all_ground_taught": options.all_ground_taught,
    }
