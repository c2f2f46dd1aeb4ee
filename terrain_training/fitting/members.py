"""Fits the six members with their libraries, exports them as arrays, and checks that both say the same."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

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

from ..options import TrainOptions
from ..presets import Candidate
from ..search.pso import particle_swarm
from .sampling import capped, interleaved_folds

SWARM_WINDOWS, SWARM_FOLDS = 450, 3
# Keeps a few windows of a rare surface from ruling.
MOST_CLASS_WEIGHT = 10
# They measure distances, so the gains of their columns matter, and they store points.
BY_DISTANCE = (SVC, KNeighborsClassifier)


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


def fit_member(
    name: str,
    candidate: Candidate,
    read: tuple[np.ndarray, np.ndarray],
    table: np.ndarray,
    y: np.ndarray,
    drive: np.ndarray,
    options: TrainOptions,
) -> LibraryMember:
    """`read` is the candidate's columns of the table, and their gains."""
    member = options.recipe.members[name]
    columns, gains = read
    rows = capped(y, member.most_windows)
    inputs, y = table[rows][:, columns], y[rows]
    counts = np.bincount(y)
    settings = {**member.settings, **candidate.settings}
    estimator = _ESTIMATORS[name](len(counts), options.seed)

    if isinstance(estimator, BY_DISTANCE):
        # Points are stored at half precision, so they are fitted at it.
        inputs = (inputs * gains).astype(np.float16)
    else:
        gains = np.ones_like(gains)
    if isinstance(estimator, (*BY_DISTANCE, GaussianNB)):
        inputs = inputs.astype(float)
    chosen = _swarm(inputs, y, drive[rows], options.seed) if member.swarm else _sized(settings, inputs)
    estimator.set_params(**(settings | chosen))

    weights = np.minimum(counts.mean() / counts, MOST_CLASS_WEIGHT)[y] ** candidate.balance
    estimator.fit(inputs, y, **({"sample_weight": weights} if candidate.balance else {}))
    return LibraryMember(estimator, columns, gains, inputs, y)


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

    best = particle_swarm(correct, np.array([-1.0, -2.0]), np.array([2.5, 1.0]), seed)
    return {"C": float(10 ** best[0]), "gamma": float(10 ** best[1] / spread)}


TOLERANCE = 2e-3


def exported(name: str, member: LibraryMember) -> dict[str, np.ndarray]:
    return prefixed(name, _EXPORTERS[name](member))


def check_export(name: str, member: LibraryMember, arrays: dict[str, np.ndarray], view: np.ndarray) -> None:
    """On (n, width) rows of the views' table. A mismatch most likely follows a change in the library."""
    expected = member.predict_proba(view)
    actual = MEMBERS[name](Arrays(arrays, name), view.shape[1], expected.shape[1])(view)
    slack = TOLERANCE + (_tied_share(member, view) if name == "knn" else 0)
    difference = np.abs(actual - expected).max(axis=1)
    if not (difference <= slack).all():
        raise InputError(
            f"the exported {name} differs from its library by {difference.max():.3g}, so no model was written: "
            "install the versions of scikit-learn and XGBoost in requirements/dev.lock"
        )


def _tied_share(member: LibraryMember, view: np.ndarray) -> np.ndarray:
    """Neighbours as far away as the first one left out may be picked either way."""
    k = member.estimator.n_neighbors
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


def _forest(member: LibraryMember) -> dict[str, np.ndarray]:
    trees = []
    for tree in (each.tree_ for each in getattr(member.estimator, "estimators_", [member.estimator])):
        rounded = tree.threshold.astype(np.float32)
        threshold = np.where(rounded > tree.threshold, _just_below(rounded), rounded)
        trees.append(_breadth_first(tree.children_left, tree.children_right, tree.feature, threshold, tree.value[:, 0]))
    arrays, counts = _node_table(trees, member.columns)
    return {**arrays, "shares": normalised(counts).astype(np.float32)}


def _boosted(member: LibraryMember) -> dict[str, np.ndarray]:
    model = json.loads(member.estimator.get_booster().save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees = []
    for tree in model["trees"]:
        left, right, feature = (np.array(tree[key]) for key in ("left_children", "right_children", "split_indices"))
        # At a leaf XGBoost keeps the value in place of the condition, which is a strict "less than".
        conditions = np.array(tree["split_conditions"], dtype=np.float32)
        trees.append(_breadth_first(left, right, feature, _just_below(conditions), conditions))
    arrays, values = _node_table(trees, member.columns)
    return {**arrays, "values": values, "classes": np.array(model["tree_info"], dtype=np.uint8)}


def _just_below(values: np.ndarray) -> np.ndarray:
    return np.nextafter(values, np.float32(-np.inf))


def _breadth_first(
    left: np.ndarray, right: np.ndarray, feature: np.ndarray, threshold: np.ndarray, value: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """One tree in the robot's order: each node's left child, feature and threshold, and each leaf's value.

    The arguments are by node, and `left` is -1 at a leaf. A row goes left if its value is at most the threshold.
    """
    levels = [np.array([0])]
    while len(inner := levels[-1][left[levels[-1]] >= 0]):
        levels.append(np.column_stack([left[inner], right[inner]]).ravel())
    order = np.concatenate(levels)
    leaf = left[order] < 0
    child = np.where(leaf, np.arange(len(order)), 2 * np.cumsum(~leaf) - 1)
    return child, np.where(leaf, 0, feature[order]), np.where(leaf, 0, threshold[order]), value[order[leaf]]


def _node_table(trees: Sequence[Sequence[np.ndarray]], columns: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Breadth-first trees in one table, and the values of its leaves."""
    left, feature, threshold, value = map(np.concatenate, zip(*trees, strict=True))
    sizes = [len(tree[0]) for tree in trees]
    roots = np.cumsum(sizes) - sizes
    return {
        "roots": roots.astype(np.uint32),
        "left": (left + roots.repeat(sizes)).astype(np.uint32),
        "columns": columns[feature].astype(np.uint16),
        "thresholds": threshold.astype(np.float32),
    }, value


_EXPORTERS = {
    "naive_bayes": _naive_bayes,
    "svm": _svm,
    "knn": _knn,
    "decision_tree": _forest,
    "random_forest": _forest,
    "xgboost": _boosted,
}
