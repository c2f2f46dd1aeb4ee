"""The six members in their libraries, with each preset's settings."""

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

from ..search.pso import ParticleSwarm
from .sampling import capped, interleaved_folds

MAX_NEIGHBOURS = 3000
SWARM_WINDOWS, SWARM_FOLDS = 450, 3


@dataclass(frozen=True)
class LibraryMember:
    estimator: Any
    columns: Array
    """The columns of the view that it was fitted on."""
    points: Array
    y: Array

    def predict_proba(self, view: Array) -> Array:
        inputs = view[:, self.columns]
        if not isinstance(self.estimator, SVC):
            return self.estimator.predict_proba(inputs)
        margins = self.estimator.decision_function(inputs)
        # With two classes scikit-learn drops an axis and flips the sign.
        return couple(-margins[:, None] if margins.ndim == 1 else margins, len(self.estimator.classes_))


def fit_member(name: str, view: Array, columns: Array, y: Array, unit: Array, preset: str, seed: int) -> LibraryMember:
    inputs = view[:, columns]
    if name == "knn":
        rows = capped(y, MAX_NEIGHBOURS)
        inputs, y = inputs[rows], y[rows]
    if name in ("svm", "knn"):
        # They are stored at half precision, so they are fitted at it.
        inputs = inputs.astype(np.float16)
    if name in ("svm", "knn", "naive_bayes"):
        inputs = inputs.astype(float)

    counts = np.bincount(y)
    estimator = _estimator(name, len(y), len(counts), seed)
    weights = {}
    if preset == "paper":
        estimator.set_params(**(_swarm(inputs, y, unit, seed) if name == "svm" else _PAPER.get(name, {})))
    else:
        sized: dict[str, dict[str, Any]] = {
            "svm": {"gamma": 0.7 / _spread(inputs)},
            "random_forest": {"max_samples": max(len(y) // 4, min(len(y), 200))},
        }
        estimator.set_params(**sized.get(name, {}), **_DEFAULT.get(name, {}))
        # Surfaces count equally, however long each was recorded; the cap keeps a few windows from ruling.
        weights = {} if name == "knn" else {"sample_weight": np.minimum(counts.mean() / counts, 10)[y]}
    return LibraryMember(estimator.fit(inputs, y, **weights), columns, inputs, y)


def _estimator(name: str, rows: int, classes: int, seed: int) -> Any:
    if name == "xgboost":
        # One margin per class even for two, and a fixed base score, which cancels in the softmax.
        shape = {"objective": "multi:softprob", "num_class": classes, "base_score": 0.5}
        sizes = {"max_depth": 5, "min_child_weight": 1.2, "subsample": 0.8, "max_bin": 32}
        return XGBClassifier(**shape, **sizes, n_jobs=1, random_state=seed)
    return {
        "naive_bayes": GaussianNB(),
        "svm": SVC(decision_function_shape="ovo", cache_size=300),
        "knn": KNeighborsClassifier(min(10, rows), algorithm="brute"),
        "decision_tree": DecisionTreeClassifier(max_depth=MAX_DEPTH, random_state=seed),
        "random_forest": RandomForestClassifier(300, max_depth=MAX_DEPTH, random_state=seed),
    }[name]


# Table 4 of the NHEL paper, where it differs from the above.
_PAPER: dict[str, dict[str, Any]] = {"xgboost": {"n_estimators": 150, "learning_rate": 0.025}}
_DEFAULT: dict[str, dict[str, Any]] = {
    "naive_bayes": {"var_smoothing": 1e-3},
    "svm": {"C": 3.0},
    "decision_tree": {"max_depth": 7, "min_samples_leaf": 10},
    "random_forest": {"max_depth": 10, "max_leaf_nodes": 128, "min_samples_leaf": 2},
    "xgboost": {"n_estimators": 60, "learning_rate": 0.2, "colsample_bytree": 0.2},
}


def _spread(inputs: Array) -> float:
    return max(float(inputs.var(axis=0).sum()), 1e-6)


def _swarm(inputs: Array, y: Array, unit: Array, seed: int) -> dict[str, float]:
    """C and gamma by particle swarm, scored by cross-validation over recordings, on a subsample."""
    spread, rows = _spread(inputs), capped(y, SWARM_WINDOWS)
    distances, y = euclidean_distances(inputs[rows], squared=True) / spread, y[rows]
    folds = interleaved_folds(y, unit[rows], SWARM_FOLDS)
    tests = [folds == fold for fold in np.unique(folds) if len(set(y[folds != fold])) > 1]

    def correct(exponents: Array) -> float:
        kernel = np.exp(-(10 ** exponents[1]) * distances)
        svm = SVC(C=10 ** exponents[0], kernel="precomputed")
        predictions = (svm.fit(kernel[~test][:, ~test], y[~test]).predict(kernel[test][:, ~test]) for test in tests)
        return float(sum((predicted == y[test]).sum() for predicted, test in zip(predictions, tests, strict=True)))

    best = ParticleSwarm(seed=seed).fit(correct, np.array([-1.0, -2.0]), np.array([2.5, 1.0])).best_
    return {"C": float(10 ** best[0]), "gamma": float(10 ** best[1] / spread)}
