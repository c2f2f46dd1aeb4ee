"""Makes a model from each blueprint: fit the members, choose and weigh them, then set the limits of certainty."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from joblib import delayed

from terrain_classifier.arrays import Arrays, prefixed
from terrain_classifier.certainty.belief import Calibration
from terrain_classifier.imu import Array
from terrain_classifier.labels import STATIONARY
from terrain_classifier.model import Model

from ..dataset.examples import Examples
from ..dataset.holdout import Blueprint
from ..dataset.speeds import covered_speeds
from ..options import TrainOptions
from ..parallel import run_in_threads
from .belief import calibration
from .cross_fitting import Fit, cross_fit
from .ensemble import Ensemble, Judged
from .gate import gate_limits
from .ground import ground_limits
from .held_out import HeldOut
from .left_out import leave_surfaces_out
from .sampling import evenly
from .sensor import sensor_limits
from .voting import Vote, choose_members, search_weights


def fit_models(examples: Examples, blueprints: Sequence[Blueprint], options: TrainOptions) -> list[Model]:
    fits = cross_fit(examples, blueprints, options)
    tasks = [delayed(_assemble)(examples, *each, options) for each in zip(blueprints, fits, strict=True)]
    return run_in_threads(tasks, options.jobs, "weighing the members and calibrating")


def _assemble(examples: Examples, blueprint: Blueprint, fit: Fit, options: TrainOptions) -> Model:
    """Every choice is made on the inner folds, so on drives that the members never saw."""
    leaky, train = blueprint.inner.leaky, blueprint.split.train

    opinions, y, drive = search_inputs(examples, fit.inner)
    vote = choose_members(opinions, y, options.recipe, leaky=len(leaky) == len(examples.classes))
    weights, search = search_weights(vote.opinions(opinions), y, drive, options)
    by_member = dict(zip(options.recipe.members, weights.tolist(), strict=True))

    taught = fit.inner.held_out(examples, vote.weighted(fit.inner.opinions, weights), vote.kind, leaky)
    untaught = leave_surfaces_out(examples, train, vote, options)
    certainty, sure_on_untaught = _certainty(taught, untaught, len(np.unique(examples.drive[train])), options.seed)

    blocks = options.recipe.blocks_by_kind[vote.kind]
    found = {"features": list(blocks), "weights": by_member, "search": search, "untaught": sure_on_untaught}
    header = _header(examples, train, vote, options) | found
    members = _voting_members(fit.ensemble, vote, by_member)
    return Model(header, fit.ensemble.shared_by(vote.kind, blocks) | members | certainty)


def search_inputs(examples: Examples, inner: Judged) -> tuple[Array, Array, Array]:
    """The candidates' opinions, the labels and the drives. Every other window is enough, since they overlap."""
    some = inner.at(evenly(len(inner.rows), max(1000, len(inner.rows) // 2)))
    return some.opinions, examples.y[some.rows], examples.drive[some.rows]


def _voting_members(ensemble: Ensemble, vote: Vote, weights: Mapping[str, float]) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for name in (name for name, weight in weights.items() if weight > 0):
        arrays |= ensemble.candidates[vote.chosen[name]] | prefixed(name, vote.calibrations[name]._asdict())
    return arrays


def _certainty(
    taught: HeldOut, untaught: Mapping[str, HeldOut], drives: int, seed: int
) -> tuple[dict[str, Array], dict[str, float]]:
    """The arrays, and the share of each left-out surface on which they would have been sure."""
    arrays = prefixed("gate", gate_limits(taught)) | prefixed("sensor", sensor_limits(taught))
    arrays |= prefixed("calibration", calibration(taught, seed))
    calibrated = Calibration(Arrays(arrays, "calibration"), taught.votes.shape[1])
    ground, sure = ground_limits(taught, untaught, calibrated, drives)
    return arrays | prefixed("ground", ground), sure


def _header(examples: Examples, train: Array, vote: Vote, options: TrainOptions) -> dict[str, Any]:
    rows, cutter, candidates = train & examples.moving, examples.cutter, options.recipe.candidates

    def covered(column: str) -> dict[str, list[list[float]]]:
        found = covered_speeds(examples.y[rows], examples.facts[column][rows], cutter.hop_seconds, examples.classes)
        return {label: [list(each) for each in ranges] for label, ranges in found.items()}

    return {
        "labels": [label for label in examples.classes if label != STATIONARY],
        "idling": STATIONARY in examples.classes,
        "rate": cutter.rate,
        "window": cutter.window,
        "stillness": options.stillness,
        "views": {name: list(candidates[index][1].blocks) for name, index in vote.chosen.items()},
        "speeds": covered("speed"),
        "turn_rates": covered("turn_rate"),
        "all_ground_taught": options.all_ground_taught,
    }
