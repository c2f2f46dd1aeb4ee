"""Fits the views and every candidate member on one set of windows, and predicts each inner fold from the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from terrain_classifier import InputError
from terrain_classifier.arrays import Arrays, prefixed
from terrain_classifier.certainty.gate import Signature
from terrain_classifier.certainty.novelty import Centres
from terrain_classifier.certainty.sensor import Baseline, sensor_traits
from terrain_classifier.features import BLOCKS, CORE, Features
from terrain_classifier.model import BATCH
from terrain_classifier.model.members import MEMBERS
from terrain_classifier.model.voter import Views, discretiser

from ..dataset.examples import Examples
from ..dataset.folds import NestedSplit, Split
from ..options import TrainOptions
from ..parallel import run_tasks
from ..presets import Preset
from .certainty import fit_baseline, fit_centres, fit_signature
from .members import LibraryMember, check_export, exported, fit_member
from .sampling import capped, evenly, some_runs
from .views import fit_intervals, fit_views

CHECKED_WINDOWS = 100
# A surface with fewer windows than this share of the commonest one's keeps every hop, not every other.
RARE_SHARE = 0.1
FEW_WINDOWS = 8


@dataclass(frozen=True)
class Ensemble:
    shared: dict[str, np.ndarray]
    """The arrays of the views, the gate and the sensor check."""
    centres: list[dict[str, np.ndarray]]
    """For each kind of model, from the views that it has."""
    candidates: list[dict[str, np.ndarray]]
    """Each candidate's arrays, in the preset's order, as is `library`."""
    library: list[LibraryMember]

    def shared_by(self, kind: int, blocks: Sequence[str]) -> dict[str, np.ndarray]:
        """All but the members, for a model of this kind and its blocks. The robot then computes no other."""
        width, views = Views(self.shared, blocks).width, tuple(f"view.{block}." for block in blocks)
        kept = {name: each for name, each in self.shared.items() if name.startswith(views) or "view." not in name}
        if "intervals.cuts" in kept:
            inside = kept["intervals.columns"] < width
            kept |= {name: kept[name][inside] for name in ("intervals.columns", "intervals.cuts")}
        return kept | self.centres[kind]


class Predictions(NamedTuple):
    """What an ensemble says of rows that it was not fitted on."""

    rows: np.ndarray
    opinions: np.ndarray
    """(rows, candidates, classes), not calibrated."""
    distances: np.ndarray
    offsets: np.ndarray
    """(rows, kinds, classes, directions)"""
    departures: np.ndarray

    def at(self, positions: np.ndarray) -> "Predictions":
        return Predictions(*(each[positions] for each in self))

    @staticmethod
    def joined(parts: list["Predictions"]) -> "Predictions":
        """In the order of the rows."""
        whole = Predictions(*map(np.concatenate, zip(*parts, strict=True)))
        return whole.at(whole.rows.argsort())


def fit_ensemble(examples: Examples, mask: np.ndarray, options: TrainOptions, checked: bool = True) -> Ensemble:
    """`checked` compares each exported member with its library, which any that will be saved must be."""
    preset, rows = options.recipe, training_rows(examples, mask, options)
    features, y = examples.features_of(rows), examples.y[rows]
    recording, drive = examples.recording[rows], examples.drive[rows]

    fitted = fit_views(features, y, recording, drive, preset)
    views = Views(fitted.arrays, preset.blocks)
    table = views(features)
    shared = fitted.arrays | prefixed("gate", fit_signature(features[CORE]))
    shared |= prefixed("sensor", fit_baseline(sensor_traits(features, examples.facts["gravity"][rows]), recording))
    load, widths = _response_to_load(views, features), _widths_by_kind(shared, preset)
    centres = [prefixed("ground", fit_centres(table[:, :width], y, recording, load[:width])) for width in widths]

    read = [fitted.read_by(candidate) for _, candidate in preset.candidates]
    if options.discretize:
        intervals, read = fit_intervals(table, y, fitted, preset, options.seed)
        shared |= prefixed("intervals", intervals)
    discretised, _ = discretiser(shared, views.width)
    table, ensemble = discretised(table), Ensemble(shared, centres, [], [])
    for (name, candidate), own in zip(preset.candidates, read, strict=True):
        ensemble.library.append(fit_member(name, candidate, own, table, y, drive, options))
        ensemble.candidates.append(exported(name, ensemble.library[-1]))
    if checked:
        # From all the data, so that most were not fitted on. They are compared, never learnt from.
        some = discretised(views(examples.features_of(evenly(len(examples.y), CHECKED_WINDOWS))))
        for (name, _), member, arrays in zip(preset.candidates, ensemble.library, ensemble.candidates, strict=True):
            check_export(name, member, arrays, some)
    return ensemble


def predict(ensemble: Ensemble, examples: Examples, rows: np.ndarray, options: TrainOptions) -> Predictions:
    """With the exported arrays and the robot's own code."""
    preset, classes = options.recipe, len(examples.classes)
    views = Views(ensemble.shared, preset.blocks)
    discretised, width = discretiser(ensemble.shared, views.width)
    named = zip(preset.candidates, ensemble.candidates, strict=True)
    members = [MEMBERS[name](Arrays(arrays, name), width, classes) for (name, _), arrays in named]
    widths = _widths_by_kind(ensemble.shared, preset)
    signature, baseline = Signature(Arrays(ensemble.shared, "gate")), Baseline(Arrays(ensemble.shared, "sensor"))
    grounds = [
        Centres(Arrays(own, "ground"), size, classes) for own, size in zip(ensemble.centres, widths, strict=True)
    ]

    def predicted(batch: np.ndarray) -> Predictions:
        features = examples.features_of(batch)
        table = views(features)
        opinions = np.stack([member(discretised(table)) for member in members], axis=1).astype(np.float32)
        offsets = [centres.offsets(table[:, :size]) for centres, size in zip(grounds, widths, strict=True)]
        departures = baseline.departures(sensor_traits(features, examples.facts["gravity"][batch]))
        return Predictions(batch, opinions, signature.distances(features[CORE]), np.stack(offsets, axis=1), departures)

    return Predictions.joined([predicted(rows[start : start + BATCH]) for start in range(0, len(rows), BATCH)])


def _widths_by_kind(arrays: dict[str, np.ndarray], preset: Preset) -> list[int]:
    return [Views(arrays, blocks).width for blocks in preset.blocks_by_kind]


def _response_to_load(views: Views, features: Features) -> np.ndarray:
    """How each column of the table changes with a load. Views are linear, so the features' changes pass through."""
    responses = {name: np.outer([0, 1], BLOCKS[name].response_to_load(own)) for name, own in features.items()}
    return np.diff(views(responses), axis=0)[0]


def training_rows(examples: Examples, mask: np.ndarray, options: TrainOptions) -> np.ndarray:
    """The masked windows that move, thinned to the preset's overlap."""
    usable, spaced = mask & examples.moving, examples.disjoint
    if options.recipe.overlapping:
        spaced = spaced | np.roll(spaced, examples.cutter.per_window // 2)
    counts = np.bincount(examples.y[usable & spaced], minlength=len(examples.classes))
    rare = counts < max(FEW_WINDOWS, RARE_SHARE * counts.max() * options.recipe.overlapping)
    rows = np.flatnonzero(usable & (spaced | rare[examples.y]))
    if missing := [label for i, label in enumerate(examples.classes) if i not in examples.y[rows]]:
        raise InputError(f"too little of {missing[0]} is left to train on when a fold is held out: record more of it")
    return rows[capped(examples.y[rows], options.recipe.most_windows)]


# The runs of windows that tuning reads, at most.
MOST_RUNS = 300


def cross_fit(
    examples: Examples, nested_splits: Sequence[NestedSplit], options: TrainOptions
) -> list[tuple[Ensemble, Predictions]]:
    """For each training side: its ensemble, and its inner folds, each as predicted by an ensemble of the others."""
    own = [Split(nested.split.train, ~examples.everything) for nested in nested_splits]
    inner = [_tuning_splits(examples, nested) for nested in nested_splits]
    merged, kept = _merged([*own, *chain(*inner)]), set(map(_training_side, own))

    tasks = [partial(_fit_and_predict, examples, split, options, side in kept) for side, split in merged.items()]
    ensembles, predictions = zip(*run_tasks(tasks, options.jobs, "fitting the members on each fold"), strict=True)
    ensemble_of, predicted_by = dict(zip(merged, ensembles, strict=True)), dict(zip(merged, predictions, strict=True))

    def predicted(split: Split) -> Predictions:
        whole = predicted_by[_training_side(split)]
        return whole.at(split.test[whole.rows])

    return [
        (ensemble_of[_training_side(split)], Predictions.joined([predicted(each) for each in splits]))
        for split, splits in zip(own, inner, strict=True)
    ]


def _tuning_splits(examples: Examples, nested: NestedSplit) -> list[Split]:
    """The inner folds, with only the rows that tuning reads left to predict."""
    rows = some_runs(examples, nested.split.train, MOST_RUNS)
    return [Split(split.train, split.test & rows) for split in nested.inner.splits() if (split.test & rows).any()]


def _merged(splits: Sequence[Split]) -> dict[bytes, Split]:
    """Splits with the same training side share one fit, which predicts the test sides of them all."""
    merged: dict[bytes, Split] = {}
    for split in splits:
        side = _training_side(split)
        merged[side] = Split(split.train, split.test | merged.get(side, split).test)
    return merged


def _fit_and_predict(
    examples: Examples, split: Split, options: TrainOptions, keep: bool
) -> tuple[Ensemble | None, Predictions | None]:
    """An ensemble that only predicts is dropped at once, to spare the memory."""
    ensemble, rows = fit_ensemble(examples, split.train, options, checked=keep), np.flatnonzero(split.test)
    predicted = predict(ensemble, examples, rows, options) if len(rows) else None
    return replace(ensemble, library=[]) if keep else None, predicted


def _training_side(split: Split) -> bytes:
    return np.packbits(split.train).tobytes()
