"""Makes models: fits the members, chooses and weighs them, then sets the thresholds of certainty."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from terrain_classifier.arrays import Arrays, prefixed
from terrain_classifier.certainty.smoothing import Calibration
from terrain_classifier.imu import Array
from terrain_classifier.labels import STATIONARY
from terrain_classifier.model import Model
from terrain_classifier.model.voter import calibrated

from ..dataset.examples import Examples
from ..dataset.folds import NestedSplit
from ..dataset.speeds import covered_speeds
from ..options import TrainOptions
from ..parallel import run_tasks
from .ensemble import Ensemble, Fit, Predictions, cross_fit, fit_ensemble, judge
from .gate import gate_limits
from .novelty import novelty_arrays, novelty_threshold, trace
from .sampling import HeldOut, evenly, some_runs
from .sensor import sensor_limits
from .smoothing import calibration
from .voting import Vote, choose_members, search_weights

# These bound the time: the surfaces that are tried, the windows of each fit, and the runs that it is shown.
MOST_SURFACES, MOST_WINDOWS, MOST_RUNS = 10, 2000, 20


def leave_surfaces_out(examples: Examples, mask: Array, vote: Vote, options: TrainOptions) -> dict[str, HeldOut]:
    """The strongest member stands for the vote. Empty with two surfaces, since one is no model."""
    surfaces = _surfaces(examples)
    if len(surfaces) < 3:
        return {}
    name = options.recipe.strongest
    member = replace(options.recipe.members[name], swarm=False)
    preset = replace(options.recipe, members={**options.recipe.members, name: member}, most_windows=MOST_WINDOWS)
    small = replace(options, adapted=preset.only({name: vote.chosen[name]}), discretize=None)

    def tried(surface: str) -> HeldOut:
        others = examples.numbered_by([label for label in examples.classes if label != surface])
        ensemble = fit_ensemble(others, mask & (others.y >= 0), small, checked=False)
        judged = judge(ensemble, others, np.flatnonzero(some_runs(examples, mask & (others.y < 0), MOST_RUNS)), small)
        votes, place = calibrated(judged.opinions[:, 0], *vote.calibrations[name]), examples.classes.index(surface)
        # With an empty column in its own place, the classes keep their numbers.
        judged = replace(judged, offsets=np.insert(judged.offsets, place, 0, axis=2))
        return judged.held_out(examples, np.insert(votes, place, 0, axis=1))

    return {surfaces[index]: tried(surfaces[index]) for index in evenly(len(surfaces), MOST_SURFACES)}


def fit_models(examples: Examples, nested_splits: Sequence[NestedSplit], options: TrainOptions) -> list[Model]:
    fits = cross_fit(examples, nested_splits, options)
    tasks = [partial(_assemble, examples, *each, options) for each in zip(nested_splits, fits, strict=True)]
    return run_tasks(tasks, options.jobs, "finding the weights and thresholds")


def _assemble(examples: Examples, nested: NestedSplit, fit: Fit, options: TrainOptions) -> Model:
    """Every choice is made on the inner folds, so on drives that the members never saw."""
    unsplittable, train = nested.inner.unsplittable, nested.split.train

    opinions, y, drive = search_inputs(examples, fit.inner)
    vote = choose_members(opinions, y, options.recipe, unsplittable=len(unsplittable) == len(examples.classes))
    weights, search = search_weights(vote.opinions(opinions), y, drive, options)
    by_member = dict(zip(options.recipe.members, weights.tolist(), strict=True))

    taught = fit.inner.held_out(examples, vote.weighted(fit.inner.opinions, weights), vote.kind, unsplittable)
    certainty, findings = _certainty(taught, leave_surfaces_out(examples, train, vote, options), examples, options.seed)
    blocks = options.recipe.blocks_by_kind[vote.kind]
    found = {"features": list(blocks), "weights": by_member, "search": search, **findings}
    header = _header(examples, train, vote, options) | found
    members = _voting_members(fit.ensemble, vote, by_member)
    return Model(header, fit.ensemble.shared_by(vote.kind, blocks) | members | certainty)


def search_inputs(examples: Examples, inner: Predictions) -> tuple[Array, Array, Array]:
    """The candidates' opinions, the labels and the drives. Every other window is enough, since they overlap."""
    some = inner.at(evenly(len(inner.rows), max(1000, len(inner.rows) // 2)))
    return some.opinions, examples.y[some.rows], examples.drive[some.rows]


def _voting_members(ensemble: Ensemble, vote: Vote, weights: Mapping[str, float]) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for name in (name for name, weight in weights.items() if weight > 0):
        arrays |= ensemble.candidates[vote.chosen[name]] | prefixed(name, vote.calibrations[name]._asdict())
    return arrays


def _certainty(
    taught: HeldOut, left_out: Mapping[str, HeldOut], examples: Examples, seed: int
) -> tuple[dict[str, Array], dict[str, Any]]:
    """The arrays, and for the header what they give: on the surfaces that were left out, and in sure mistakes."""
    arrays = prefixed("gate", gate_limits(taught)) | prefixed("sensor", sensor_limits(taught))
    arrays |= prefixed("calibration", calibration(taught, seed))
    calibrated = Calibration(Arrays(arrays, "calibration"), taught.votes.shape[1])
    known, untaught = trace(taught, calibrated), {name: trace(each, calibrated) for name, each in left_out.items()}
    threshold, labels = novelty_threshold(list(untaught.values())), _surfaces(examples)
    return arrays | prefixed("ground", novelty_arrays(known, threshold)), {
        "untaught": {name: float(each.is_sure(threshold).mean()) for name, each in untaught.items()},
        "mistakes": {"alone": known.mistakes(threshold, labels), "all_ground_taught": known.mistakes(-np.inf, labels)},
    }


def _surfaces(examples: Examples) -> list[str]:
    return [label for label in examples.classes if label != STATIONARY]


def _header(examples: Examples, train: Array, vote: Vote, options: TrainOptions) -> dict[str, Any]:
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
        "views": {name: list(candidates[index][1].blocks) for name, index in vote.chosen.items()},
        "speeds": covered("speed"),
        "turn_rates": covered("turn_rate"),
        "all_ground_taught": options.all_ground_taught,
    }
