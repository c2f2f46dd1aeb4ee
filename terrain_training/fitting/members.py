"""Fits the six members with their libraries, exports them as arrays, and checks that both say the same."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from terrain_classifier import InputError
from terrain_classifier.arrays import Arrays, prefixed
from terrain_classifier.model.members import MAX_DEPTH, MEMBERS, couple
from terrain_classifier.numerics import normalised

from ..presets import Candidate, Member
from ..search.pso import ParticleSwarm
from .sampling import capped, interleaved_folds

SWARM_WINDOWS, SWARM_FOLDS = 450, 3
# Keeps a few windows of a rare surface from ruling.
MOST_CLASS_WEIGHT = 10
# They measure distances, so the gains of their columns matter, and they store points.
BY_DISTANCE = (SVC, KNeighborsClassifier)


@dataclass(frozen=True)
class TrainingSet:
    """What one candidate is fitted on."""

    table: np.ndarray
    columns: np.ndarray
    gains: np.ndarray
    y: np.ndarray
    drive: np.ndarray


@dataclass(frozen=True)
class LibraryMember:
    estimator: Any
    columns: np.ndarray
    """The columns of the table that it was fitted on, and their gains."""
    gains: np.ndarray
    points: np.ndarray
    y: np.ndarray

    def inputs(self, table: np.ndarray) -> np.ndarray:
        return table[:, self.columns] * self.gains

    def predict_proba(self, table: np.ndarray) -> np.ndarray:
        if not isinstance(self.estimator, SVC):
            return self.estimator.predict_proba(self.inputs(table))
        margins = self.estimator.decision_function(self.inputs(table))
        # With two classes scikit-learn drops an axis and flips the sign.
        return couple(-margins[:, None] if margins.ndim == 1 else margins, len(self.estimator.classes_))


def fit_member(name: str, member: Member, candidate: Candidate, training: TrainingSet, seed: int) -> LibraryMember:
    rows = capped(training.y, member.most_windows)
    inputs, y = training.table[rows][:, training.columns], training.y[rows]
    counts = np.bincount(y)
    settings = {**member.settings, **candidate.settings}
    estimator = _ESTIMATORS[name](len(counts), seed).set_params(**settings)

    gains = training.gains if isinstance(estimator, BY_DISTANCE) else np.ones_like(training.gains)
    if isinstance(estimator, BY_DISTANCE):
        # Points are stored at half precision, so they are fitted at it.
        inputs = (inputs * gains).astype(np.float16)
    if isinstance(estimator, (*BY_DISTANCE, GaussianNB)):
        inputs = inputs.astype(float)
    estimator.set_params(
        **(_swarm(inputs, y, training.drive[rows], seed) if member.swarm else _sized(settings, inputs))
    )

    weights = np.minimum(counts.mean() / counts, MOST_CLASS_WEIGHT)[y] ** candidate.balance
    estimator.fit(inputs, y, **({"sample_weight": weights} if candidate.balance else {}))
    return LibraryMember(estimator, training.columns, gains, inputs, y)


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


def _sized(settings: dict[str, Any], inputs: np.ndarray) -> dict[str, float]:
    """The settings that depend on the data: gamma is given against its spread, and no count may outgrow it."""
    most = {"n_neighbors": len(inputs) // 4, "max_samples": len(inputs), "min_samples_leaf": len(inputs) // 16}
    sized = {key: min(settings[key], max(most[key], 1)) for key in most if key in settings}
    return sized | ({"gamma": settings["gamma"] / _spread(inputs)} if "gamma" in settings else {})


def _spread(inputs: np.ndarray) -> float:
    return max(float(inputs.var(axis=0).sum()), 1e-6)


def _swarm(inputs: np.ndarray, y: np.ndarray, drive: np.ndarray, seed: int) -> dict[str, float]:
    """C and gamma by particle swarm, scored by cross-validation over drives, on a subsample."""
    spread, rows = _spread(inputs), capped(y, SWARM_WINDOWS)
    distances, y = euclidean_distances(inputs[rows], squared=True) / spread, y[rows]
    folds = interleaved_folds(y, drive[rows], SWARM_FOLDS)
    tests = [folds == fold for fold in np.unique(folds) if len(set(y[folds != fold])) > 1]

    def correct(exponents: np.ndarray) -> float:
        kernel = np.exp(-(10 ** exponents[1]) * distances)
        svm = SVC(C=10 ** exponents[0], kernel="precomputed")
        predictions = (svm.fit(kernel[~test][:, ~test], y[~test]).predict(kernel[test][:, ~test]) for test in tests)
        return float(sum((predicted == y[test]).sum() for predicted, test in zip(predictions, tests, strict=True)))

    best = ParticleSwarm(seed=seed).fit(correct, np.array([-1.0, -2.0]), np.array([2.5, 1.0])).best_
    return {"C": float(10 ** best[0]), "gamma": float(10 ** best[1] / spread)}


TOLERANCE = 2e-3


class ExportMismatch(InputError):
    """An exported member disagrees with its library, most likely after a change in that library."""


def exported(name: str, member: LibraryMember) -> dict[str, np.ndarray]:
    return prefixed(name, _EXPORTERS[name](member))


def check_export(name: str, member: LibraryMember, arrays: dict[str, np.ndarray], view: np.ndarray) -> None:
    """On (n, width) rows of the views' table."""
    expected = member.predict_proba(view)
    actual = MEMBERS[name](Arrays(arrays, name), view.shape[1], expected.shape[1])(view)
    slack = TOLERANCE + (_tied_share(member, view) if name == "knn" else 0)
    difference = np.abs(actual - expected).max(axis=1)
    if not (difference <= slack).all():
        raise ExportMismatch(
            f"the exported {name} differs from its library by {difference.max():.3g}, so no model was written: "
            "install the versions of scikit-learn and XGBoost in requirements/dev.lock"
        )


def _tied_share(member: LibraryMember, view: np.ndarray) -> np.ndarray:
    """Neighbours as far away as the first one left out may be picked either way."""
    k = member.estimator.n_neighbors
    if k == len(member.points):
        return np.zeros(len(view))
    inputs = member.inputs(view).astype(float)
    squares = member.estimator.kneighbors(inputs, k + 1)[0] ** 2
    rounding = 1e-5 * ((inputs**2).sum(axis=1, keepdims=True) + squares[:, k:])
    return (squares[:, k:] - squares[:, :k] <= rounding).mean(axis=1)


def _naive_bayes(member: LibraryMember) -> dict[str, np.ndarray]:
    fitted = member.estimator
    variances = np.maximum(fitted.var_, 2e-12)
    return {"columns": member.columns, "means": fitted.theta_, "variances": variances, "priors": fitted.class_prior_}


def _svm(member: LibraryMember) -> dict[str, np.ndarray]:
    fitted = member.estimator
    owner = member.y[fitted.support_]
    pairs = list(combinations(range(len(fitted.classes_)), 2))
    # libsvm packs the coefficients: a vector's rows are the other classes, in order.
    coefficients = np.column_stack(
        [(owner == i) * fitted.dual_coef_[j - 1] + (owner == j) * fitted.dual_coef_[i] for i, j in pairs]
    )
    sign = -1 if len(pairs) == 1 else 1
    return {
        "columns": member.columns,
        "gains": member.gains,
        "points": _compact(fitted.support_vectors_),
        "gamma": np.array(fitted.gamma),
        "coefficients": sign * coefficients,
        "intercepts": sign * fitted.intercept_,
    }


def _knn(member: LibraryMember) -> dict[str, np.ndarray]:
    k, labels = np.array(member.estimator.n_neighbors), member.y.astype(np.uint8)
    points = {"columns": member.columns, "gains": member.gains, "points": _compact(member.points)}
    return points | {"labels": labels, "k": k}


def _compact(points: np.ndarray) -> np.ndarray:
    is_byte = ((points >= 0) & (points < 256) & (points % 1 == 0)).all()
    # Column by column, bytes compress better, since each column has few values.
    return points.astype(np.uint8, order="F") if is_byte else points.astype(np.float16)


class _Tree(NamedTuple):
    """Per node; `left` is -1 at a leaf. A row goes left if its value is at most the threshold."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray


def _forest(member: LibraryMember) -> dict[str, np.ndarray]:
    def converted(tree: Any) -> _Tree:
        rounded = tree.threshold.astype(np.float32)
        threshold = np.where(rounded > tree.threshold, _just_below(rounded), rounded)
        return _Tree(tree.children_left, tree.children_right, tree.feature, threshold, normalised(tree.value[:, 0]))

    estimators = getattr(member.estimator, "estimators_", [member.estimator])
    arrays, shares = _node_table((converted(estimator.tree_) for estimator in estimators), member.columns)
    return {**arrays, "shares": shares}


def _boosted(member: LibraryMember) -> dict[str, np.ndarray]:
    def converted(tree: dict[str, Any]) -> _Tree:
        # At a leaf XGBoost keeps the value in place of the condition, which is a strict "less than".
        conditions = np.array(tree["split_conditions"], dtype=np.float32)
        links = (np.array(tree[key]) for key in ("left_children", "right_children", "split_indices"))
        return _Tree(next(links), next(links), next(links), _just_below(conditions), conditions)

    model = json.loads(member.estimator.get_booster().save_raw("json"))["learner"]["gradient_booster"]["model"]
    arrays, values = _node_table(map(converted, model["trees"]), member.columns)
    return {**arrays, "values": values, "classes": np.array(model["tree_info"], dtype=np.uint8)}


def _just_below(values: np.ndarray) -> np.ndarray:
    return np.nextafter(values, np.float32(-np.inf))


def _node_table(trees: Iterable[_Tree], columns: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """All trees breadth first in one table, and the values of its leaves."""
    parts, roots, start = [], [], 0
    for tree in trees:
        levels = [np.array([0])]
        while len(inner := levels[-1][tree.left[levels[-1]] >= 0]):
            levels.append(np.column_stack([tree.left[inner], tree.right[inner]]).ravel())
        order = np.concatenate(levels)
        leaf = tree.left[order] < 0
        left = start + np.where(leaf, np.arange(len(order)), 2 * np.cumsum(~leaf) - 1)
        read = columns[np.where(leaf, 0, tree.feature[order])]
        parts.append((left, read, np.where(leaf, 0, tree.threshold[order]), tree.value[order[leaf]]))
        roots.append(start)
        start += len(order)
    left, read, thresholds, values = map(np.concatenate, zip(*parts, strict=True))
    arrays: dict[str, np.ndarray] = {
        "roots": np.array(roots, dtype=np.uint32),
        "left": left.astype(np.uint32),
        "columns": read.astype(np.uint16),
        "thresholds": thresholds.astype(np.float32),
    }
    return arrays, values.astype(np.float32)


_EXPORTERS = {
    "naive_bayes": _naive_bayes,
    "svm": _svm,
    "knn": _knn,
    "decision_tree": _forest,
    "random_forest": _forest,
    "xgboost": _boosted,
}
