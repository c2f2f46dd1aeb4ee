"""Makes a model for each plan: fit on its training side, then tune on what the inner folds say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import delayed

from terrain_classifier.arrays import Arrays, prefixed
from terrain_classifier.certainty.belief import Calibration
from terrain_classifier.imu import Array
from terrain_classifier.labels import STATIONARY
from terrain_classifier.model import Model

from ..dataset.examples import Examples
from ..dataset.folds import Split
from ..dataset.holdout import Plan
from ..dataset.speeds import covered_speeds
from ..options import TrainOptions
from ..parallel import run_in_threads
from .belief import calibration
from .ensemble import Ensemble, Judged, fit_ensemble, judge
from .gate import gate_limits
from .ground import ground_limits
from .held_out import some_runs
from .left_out import leave_surfaces_out
from .sampling import evenly
from .sensor import sensor_limits
from .voting import Vote, choose_members, search_weights

# The runs of windows that tuning reads, at most.
MOST_RUNS = 300


@dataclass(frozen=True)
class Fit:
    """What a plan's model is assembled from."""

    ensemble: Ensemble
    inner: Judged


def fit_models(examples: Examples, plans: Sequence[Plan], options: TrainOptions) -> list[Model]:
    fits = fit_plans(examples, plans, options)
    tasks = [delayed(assemble)(examples, plan, fit, options) for plan, fit in zip(plans, fits, strict=True)]
    return run_in_threads(tasks, options.jobs, "weighing the members and calibrating")


def fit_plans(examples: Examples, plans: Sequence[Plan], options: TrainOptions) -> list[Fit]:
    """Splits with the same training side share one fit."""
    wanted = {_key(plan.split): Split(plan.split.train, ~examples.everything) for plan in plans}
    final = set(wanted)
    tuned_on = [some_runs(examples, plan.split.train, MOST_RUNS) for plan in plans]
    inners = [
        [Split(split.train, split.test & rows) for split in plan.inner.splits() if (split.test & rows).any()]
        for plan, rows in zip(plans, tuned_on, strict=True)
    ]
    for split in (split for inner in inners for split in inner):
        wanted[_key(split)] = Split(split.train, split.test | wanted.get(_key(split), split).test)

    tasks = [delayed(_fit_and_judge)(examples, split, options, key in final) for key, split in wanted.items()]
    done = dict(zip(wanted, run_in_threads(tasks, options.jobs, "fitting the members on each fold"), strict=True))

    def judged(split: Split) -> Judged:
        whole = done[_key(split)][1]
        return whole.at(split.test[whole.rows])

    return [
        Fit(done[_key(plan.split)][0], Judged.joined([judged(split) for split in inner]))
        for plan, inner in zip(plans, inners, strict=True)
    ]


def assemble(examples: Examples, plan: Plan, fit: Fit, options: TrainOptions) -> Model:
    """Chooses and weighs the members, then sets the limits of certainty, all on drives that the members never saw."""
    opinions, y, drive = search_inputs(examples, fit.inner)
    vote = choose_members(opinions, y, options.recipe, leaky=len(plan.inner.leaky) == len(examples.classes))
    weights, search = search_weights(vote.opinions(opinions), y, drive, options)
    by_member = dict(zip(options.recipe.members, weights.tolist(), strict=True))
    arrays = dict(fit.ensemble.shared)
    for name in (name for name, weight in by_member.items() if weight > 0):
        arrays |= fit.ensemble.candidates[vote.chosen[name]] | prefixed(name, vote.calibrations[name]._asdict())

    taught = fit.inner.held_out(examples, vote.weighted(fit.inner.opinions, weights), plan.inner.leaky)
    arrays |= prefixed("gate", gate_limits(taught)) | prefixed("sensor", sensor_limits(taught))
    arrays |= prefixed("calibration", calibration(taught, options.seed))
    untaught = leave_surfaces_out(examples, plan.split.train, vote, options)
    drives = len(np.unique(examples.drive[plan.split.train]))
    ground, sure = ground_limits(
        taught, untaught, Calibration(Arrays(arrays, "calibration"), len(examples.classes)), drives
    )

    found = {"weights": by_member, "search": search, "untaught": sure}
    return Model(_header(examples, plan, vote, options) | found, arrays | prefixed("ground", ground))


def search_inputs(examples: Examples, inner: Judged) -> tuple[Array, Array, Array]:
    """The candidates' opinions, the labels and the drives. Every other window is enough, since they overlap."""
    some = inner.at(evenly(len(inner.rows), max(1000, len(inner.rows) // 2)))
    return some.opinions, examples.y[some.rows], examples.drive[some.rows]


def _fit_and_judge(
    examples: Examples, split: Split, options: TrainOptions, keep: bool
) -> tuple[Ensemble | None, Judged | None]:
    ensemble, rows = fit_ensemble(examples, split.train, options, checked=keep), np.flatnonzero(split.test)
    judged = judge(ensemble, examples, rows, options) if len(rows) else None
    return replace(ensemble, library=[]) if keep else None, judged


def _header(examples: Examples, plan: Plan, vote: Vote, options: TrainOptions) -> dict[str, Any]:
    rows, cutter, candidates = plan.split.train & examples.moving, examples.cutter, options.recipe.candidates

    def covered(column: str) -> dict[str, list[list[float]]]:
        found = covered_speeds(examples.y[rows], examples.windows[column][rows], cutter.hop_seconds, examples.classes)
        return {label: [list(each) for each in ranges] for label, ranges in found.items()}

    return {
        "labels": [label for label in examples.classes if label != STATIONARY],
        "idling": STATIONARY in examples.classes,
        "rate": cutter.rate,
        "window": cutter.window,
        "features": list(options.recipe.blocks),
        "stillness": options.stillness,
        "views": {name: list(candidates[index][1].blocks) for name, index in vote.chosen.items()},
        "speeds": covered("speed"),
        "turn_rates": covered("turn_rate"),
        "all_ground_taught": options.all_ground_taught,
    }


def _key(split: Split) -> bytes:
    return np.packbits(split.train).tobytes()
