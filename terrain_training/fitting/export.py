"""Turns library members into the robot's arrays, and proves that they still say the same."""

import json
from collections.abc import Iterable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from terrain_classifier.arrays import Arrays, prefixed
from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array
from terrain_classifier.model.members import MEMBERS
from terrain_classifier.probability import normalised

from .members import LibraryMember

TOLERANCE = 2e-3


class ExportMismatch(InputError):
    """An exported member disagrees with its library, most likely after a change in that library."""


def exported(name: str, member: LibraryMember) -> dict[str, Array]:
    return prefixed(name, _EXPORTERS[name](member))


def check_export(name: str, member: LibraryMember, arrays: dict[str, Array], view: Array) -> None:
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


def _tied_share(member: LibraryMember, view: Array) -> Array:
    """Neighbours as far away as the first one left out may be picked either way."""
    k = member.estimator.n_neighbors
    if k == len(member.points):
        return np.zeros(len(view))
    inputs = member.inputs(view).astype(float)
    squares = member.estimator.kneighbors(inputs, k + 1)[0] ** 2
    rounding = 1e-5 * ((inputs**2).sum(axis=1, keepdims=True) + squares[:, k:])
    return (squares[:, k:] - squares[:, :k] <= rounding).mean(axis=1)


def _naive_bayes(member: LibraryMember) -> dict[str, Array]:
    fitted = member.estimator
    variances = np.maximum(fitted.var_, 2e-12)
    return {"columns": member.columns, "means": fitted.theta_, "variances": variances, "priors": fitted.class_prior_}


def _svm(member: LibraryMember) -> dict[str, Array]:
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


def _knn(member: LibraryMember) -> dict[str, Array]:
    k, labels = np.array(member.estimator.n_neighbors), member.y.astype(np.uint8)
    points = {"columns": member.columns, "gains": member.gains, "points": _compact(member.points)}
    return points | {"labels": labels, "k": k}


def _compact(points: Array) -> Array:
    is_byte = ((points >= 0) & (points < 256) & (points % 1 == 0)).all()
    # Column by column, bytes compress better, since each column has few values.
    return points.astype(np.uint8, order="F") if is_byte else points.astype(np.float16)


class _Tree(NamedTuple):
    """Per node; `left` is -1 at a leaf. A row goes left if its value is at most the threshold."""

    left: Array
    right: Array
    feature: Array
    threshold: Array
    value: Array


def _forest(member: LibraryMember) -> dict[str, Array]:
    def converted(tree: Any) -> _Tree:
        rounded = tree.threshold.astype(np.float32)
        threshold = np.where(rounded > tree.threshold, _just_below(rounded), rounded)
        return _Tree(tree.children_left, tree.children_right, tree.feature, threshold, normalised(tree.value[:, 0]))

    estimators = getattr(member.estimator, "estimators_", [member.estimator])
    arrays, shares = _node_table((converted(estimator.tree_) for estimator in estimators), member.columns)
    return {**arrays, "shares": shares}


def _boosted(member: LibraryMember) -> dict[str, Array]:
    def converted(tree: dict[str, Any]) -> _Tree:
        # At a leaf XGBoost keeps the value in place of the condition, which is a strict "less than".
        conditions = np.array(tree["split_conditions"], dtype=np.float32)
        links = (np.array(tree[key]) for key in ("left_children", "right_children", "split_indices"))
        return _Tree(next(links), next(links), next(links), _just_below(conditions), conditions)

    model = json.loads(member.estimator.get_booster().save_raw("json"))["learner"]["gradient_booster"]["model"]
    arrays, values = _node_table(map(converted, model["trees"]), member.columns)
    return {**arrays, "values": values, "classes": np.array(model["tree_info"], dtype=np.uint8)}


def _just_below(values: Array) -> Array:
    return np.nextafter(values, np.float32(-np.inf))


def _node_table(trees: Iterable[_Tree], columns: Array) -> tuple[dict[str, Array], Array]:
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
    arrays: dict[str, Array] = {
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
