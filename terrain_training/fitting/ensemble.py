"""One fit of the view, the six members and the gate's signature on a set of windows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.covariance import ledoit_wolf

from terrain_classifier.errors import InputError
from terrain_classifier.features.spectral import spectral_channels
from terrain_classifier.gate import Signature
from terrain_classifier.imu import Array
from terrain_classifier.model import BATCH
from terrain_classifier.model.arrays import Arrays, prefixed
from terrain_classifier.model.members import MEMBERS
from terrain_classifier.model.view import View
from terrain_classifier.model.voter import Voter

from ..dataset.examples import Examples
from ..options import TrainOptions
from ..search.rlga import RLGA
from . import views
from .export import export
from .members import LibraryMember, fit_member
from .sampling import capped, evenly

# The members' cap also bounds the support vectors.
MAX_VIEW_WINDOWS, MAX_MEMBER_WINDOWS, CHECKED_WINDOWS = 24_000, 8000, 200


@dataclass(frozen=True)
class Ensemble:
    arrays: dict[str, Array]
    library: dict[str, LibraryMember]


def training_rows(examples: Examples, mask: Array, options: TrainOptions) -> Array:
    """Moving windows: half overlapping by default, and side by side for the paper's preset."""
    overlapping = options.preset != "paper"
    spaced = examples.scored | (np.roll(examples.scored, examples.per_window // 2) & overlapping)
    usable = mask & examples.moving
    # A class that is down to a few rows keeps them all.
    rare = np.bincount(examples.y[usable & spaced], minlength=len(examples.classes)) < 4
    rows = np.flatnonzero(usable & (spaced | rare[examples.y]))
    if missing := [label for i, label in enumerate(examples.classes) if i not in examples.y[rows]]:
        raise InputError(f"too little of {missing[0]} is left to train on when a fold is held out: record more of it")
    return rows[capped(examples.y[rows], MAX_VIEW_WINDOWS)]


def fit_ensemble(
    examples: Examples, mask: Array, options: TrainOptions, fitted_view: views.FittedView | None = None
) -> Ensemble:
    rows = training_rows(examples, mask, options)
    member_rows = rows[capped(examples.y[rows], MAX_MEMBER_WINDOWS)]
    view_arrays, columns = fitted_view or _fit_view(examples, rows, member_rows, options)
    arrays = prefixed("view", view_arrays) | prefixed("gate", _fit_signature(examples.signatures[rows]))

    to_view = View(Arrays(arrays, "view"), examples.features.shape[1])
    view, y, unit = to_view(examples.features[member_rows]), examples.y[member_rows], examples.unit[member_rows]
    # From all the data, so that most were not fitted on. They are compared, never learnt from.
    checked = to_view(examples.features[evenly(len(examples.y), CHECKED_WINDOWS)])
    library = {name: fit_member(name, view, columns[name], y, unit, options.preset, options.seed) for name in MEMBERS}
    for name, member in library.items():
        arrays |= export(name, member, checked)
    return Ensemble(arrays, library)


def judge(arrays: Mapping[str, Array], examples: Examples, rows: Array) -> tuple[Array, Array]:
    """The exported members' (rows, members, classes) opinions and the gate's (rows,) distances."""
    voter = Voter(arrays, dict.fromkeys(MEMBERS, 1.0), examples.features.shape[1], len(examples.classes))
    signature = Signature(Arrays(arrays, "gate"))
    batches = np.array_split(rows, len(rows) // BATCH + 1)
    opinions = np.concatenate([voter.opinions(examples.features[batch]).astype(np.float32) for batch in batches])
    return opinions, np.concatenate([signature.distances(examples.signatures[batch]) for batch in batches])


def feature_channels(examples: Examples, options: TrainOptions) -> Array:
    paper_channels = np.repeat(np.arange(6), examples.features.shape[1] // 6)
    return spectral_channels() if options.features == "spectral" else paper_channels


def _fit_view(examples: Examples, rows: Array, member_rows: Array, options: TrainOptions) -> views.FittedView:
    if options.discretize:
        features, y = examples.features[member_rows], examples.y[member_rows]
        found = RLGA(seed=options.seed).fit(features, y, feature_channels(examples, options))
        return views.discrete_view(found.features_, found.cuts_)
    if options.preset == "paper":
        return views.standardising_view(examples.features[rows])
    return views.projecting_view(examples.features[rows], examples.y[rows], examples.unit[rows])


def _fit_signature(signatures: Array) -> dict[str, Array]:
    covariance, _ = ledoit_wolf(signatures.astype(float))
    whitener = np.linalg.inv(np.linalg.cholesky(covariance + 1e-6 * np.eye(len(covariance)))).T
    return {"mean": signatures.mean(axis=0), "whitener": np.triu(whitener).astype(np.float32)}
