"""Fits the ensembles that some blueprints need: each one's own, and one without each of its inner folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from joblib import delayed

from ..dataset.examples import Examples
from ..dataset.folds import Split
from ..dataset.holdout import Blueprint
from ..options import TrainOptions
from ..parallel import run_in_threads
from .ensemble import Ensemble, Judged, fit_ensemble, judge
from .held_out import some_runs

# The runs of windows that tuning reads, at most.
MOST_RUNS = 300


@dataclass(frozen=True)
class Fit:
    """What a blueprint's model is assembled from."""

    ensemble: Ensemble
    inner: Judged
    """Its training side, with each inner fold judged by an ensemble of the others."""


def cross_fit(examples: Examples, blueprints: Sequence[Blueprint], options: TrainOptions) -> list[Fit]:
    own = [Split(blueprint.split.train, ~examples.everything) for blueprint in blueprints]
    inner = [_tuning_splits(examples, blueprint) for blueprint in blueprints]
    merged, kept = _merged([*own, *chain(*inner)]), set(map(_training_side, own))

    tasks = [delayed(_fit_and_judge)(examples, split, options, side in kept) for side, split in merged.items()]
    ensembles, judgements = zip(*run_in_threads(tasks, options.jobs, "fitting the members on each fold"), strict=True)
    ensemble_of, judged_by = dict(zip(merged, ensembles, strict=True)), dict(zip(merged, judgements, strict=True))

    def judged(split: Split) -> Judged:
        whole = judged_by[_training_side(split)]
        return whole.at(split.test[whole.rows])

    return [
        Fit(ensemble_of[_training_side(split)], Judged.joined([judged(each) for each in splits]))
        for split, splits in zip(own, inner, strict=True)
    ]


def _tuning_splits(examples: Examples, blueprint: Blueprint) -> list[Split]:
    """The inner folds, with only the rows that tuning reads left to judge."""
    rows = some_runs(examples, blueprint.split.train, MOST_RUNS)
    return [Split(split.train, split.test & rows) for split in blueprint.inner.splits() if (split.test & rows).any()]


def _merged(splits: Sequence[Split]) -> dict[bytes, Split]:
    """Splits with the same training side share one fit, which judges the test sides of them all."""
    merged: dict[bytes, Split] = {}
    for split in splits:
        side = _training_side(split)
        merged[side] = Split(split.train, split.test | merged.get(side, split).test)
    return merged


def _fit_and_judge(
    examples: Examples, split: Split, options: TrainOptions, keep: bool
) -> tuple[Ensemble | None, Judged | None]:
    """An ensemble that only judges is dropped at once, to spare the memory."""
    ensemble, rows = fit_ensemble(examples, split.train, options, checked=keep), np.flatnonzero(split.test)
    judged = judge(ensemble, examples, rows, options) if len(rows) else None
    return replace(ensemble, library=[]) if keep else None, judged


def _training_side(split: Split) -> bytes:
    return np.packbits(split.train).tobytes()
