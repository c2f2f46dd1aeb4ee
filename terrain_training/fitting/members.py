"""The six members in their libraries."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from terrain_classifier.imu import Array
from terrain_classifier.model.members.svm import couple
from terrain_classifier.model.members.trees import MAX_DEPTH

from ..presets import Candidate, Member
from ..search.pso import ParticleSwarm
from .sampling import capped, interleaved_folds

SWARM_WINDOWS, SWARM_FOLDS = 450, 3
# Keeps a few windows of a rare surface from ruling.
MOST_CLASS_WEIGHT = 10
# They measure distances, so the gains of their columns matter, and they store points.
BY_DISTANCE = (SVC, KNeighborsClassifier)


@dataclass(frozen=True)
class Lesson:
    """What one candidate is fitted on."""

    table: Array
    columns: Array
    gains: Array
    y: Array
    drive: Array


@dataclass(frozen=True)
class LibraryMember:
    estimator: Any
    columns: Array
    """The columns of the table that it was fitted on, and their gains."""
    gains: Array
    points: Array
    y: Array

    def inputs(self, table: Array) -> Array:
        return table[:, self.columns] * self.gains

    def predict_proba(self, table: Array) -> Array:
        if not isinstance(self.estimator, SVC):
            return self.estimator.predict_proba(self.inputs(table))
        margins = self.estimator.decision_function(self.inputs(table))
        # With two classes scikit-learn drops an axis and flips the sign.
        return couple(-margins[:, None] if margins.ndim == 1 else margins, len(self.estimator.classes_))


def fit_member(name: str, member: Member, candidate: Candidate, lesson: Lesson, seed: int) -> LibraryMember:
    rows = capped(lesson.y, member.most_windows)
    inputs, y = lesson.table[rows][:, lesson.columns], lesson.y[rows]
    counts = np.bincount(y)
    settings = {**member.settings, **candidate.settings}
    estimator = _ESTIMATORS[name](len(counts), seed).set_params(**settings)

    gains = lesson.gains if isinstance(estimator, BY_DISTANCE) else np.ones_like(lesson.gains)
    if isinstance(estimator, BY_DISTANCE):
        # Points are stored at half precision, so they are fitted at it.
        inputs = (inputs * gains).astype(np.float16)
    if isinstance(estimator, (*BY_DISTANCE, GaussianNB)):
        inputs = inputs.astype(float)
    estimator.set_params(**(_swarm(inputs, y, lesson.drive[rows], seed) if member.swarm else _sized(settings, inputs)))

    weights = np.minimum(counts.mean() / counts, MOST_CLASS_WEIGHT)[y] ** candidate.balance
    estimator.fit(inputs, y, **({"sample_weight": weights} if candidate.balance else {}))
    return LibraryMember(estimator, lesson.columns, gains, inputs, y)


def _boosted_trees(classes: int, seed: int) -> XGBClassifier:
    # One margin per class even for two, and a fixed base score, which cancels in the softmax.
    shape = {"objective": "multi:softprob", "num_class": classes, "base_score": 0.5}
    return XGBClassifier(**shape, min_child_weight=1.2, subsample=0.8, max_bin=32, n_jobs=1, random_state=seed)


# Each takes the number of classes and a seed.
_ESTIMATORS: dict[str, Callable[[int, int], Any]] = {
    "naive_bayes": lambda classes, seed: GaussianNB(),
    "svm": lambda classes, seed: SVC(decision_function_shape="ovo", cache_size=150),
    "knn": lambda classes, seed: KNeighborsClassifier(algorithm="brute", n_jobs=1),
    "decision_tree": lambda classes, seed: DecisionTreeClassifier(max_depth=MAX_DEPTH, random_state=seed),
    "random_forest": lambda classes, seed: RandomForestClassifier(max_depth=MAX_DEPTH, random_state=seed),
    "xgboost": _boosted_trees,
}


def _sized(settings: dict[str, Any], inputs: Array) -> dict[str, float]:
    """The settings that depend on the data: gamma is given against its spread, and no count may outgrow it."""
    most = {"n_neighbors": len(inputs) // 4, "max_samples": len(inputs), "min_samples_leaf": len(inputs) // 16}
    sized = {key: min(settings[key], max(most[key], 1)) for key in most if key in settings}
    return sized | ({"gamma": settings["gamma"] / _spread(inputs)} if "gamma" in settings else {})


def _spread(inputs: Array) -> float:
    return max(float(inputs.var(axis=0).sum()), 1e-6)


def _swarm(inputs: Array, y: Array, drive: Array, seed: int) -> dict[str, float]:
    """C and gamma by particle swarm, scored by cross-validation over drives, on a subsample."""
    spread, rows = _spread(inputs), capped(y, SWARM_WINDOWS)
    distances, y = euclidean_distances(inputs[rows], squared=True) / spread, y[rows]
    folds = interleaved_folds(y, drive[rows], SWARM_FOLDS)
    tests = [folds == fold for fold in np.unique(folds) if len(set(y[folds != fold])) > 1]

    def correct(exponents: Array) -> float:
        kernel = np.exp(-(10 ** exponents[1]) * distances)
        svm = SVC(C=10 ** exponents[0], kernel="precomputed")
        predictions = (svm.fit(kernel[~test][:, ~test], y[~test]).predict(kernel[test][:, ~test]) for test in tests)
        return float(sum((predicted == y[test]).sum() for predicted, test in zip(predictions, tests, strict=True)))

    best = ParticleSwarm(seed=seed).fit(correct, np.array([-1.0, -2.0]), np.array([2.5, 1.0])).best_
    return {"C": float(10 ** best[0]), "gamma": float(10 ** best[1] / spread)}
